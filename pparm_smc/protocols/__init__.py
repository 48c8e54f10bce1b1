"""The mining protocols. Each is one async function of a `Party`, which every party runs.

`horizontal` and `vertical` are the defaults, and `literature/` has the published ones. A protocol
finds N and the frequent items, and then gives `Party.search` a way to decide candidates. All that
it opens goes through the party's `Release`.
"""
