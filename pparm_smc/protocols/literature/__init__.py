"""Protocols from the literature, with their own structure and their own leaks.

`horizontal`, `vertical` and `fdm` hold what several have in common. Each docstring lists what its
protocol reveals beyond what all do: the result and N; horizontally and without a catalog, each
party's item names; vertically, the names of each party's locally frequent items, its number of
records, and the sizes of their overlaps.
"""
