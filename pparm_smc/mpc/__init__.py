"""Building blocks of secure multiparty computation, for semi-honest parties.

Counts travel as additive shares. To compare them, the parties share their bits and evaluate an
adder, which is written once in `circuits` against the `Gates` of any of the `backends/`.
`products/` makes shares of vertical counts, and `sets/` works on item names and ids.
A `Session` holds the seeds and gates that the blocks of one job have in common.
"""
