"""Blocking, after Saygin and others: write "unknown" where other algorithms write a falsehood.

A support is then an interval. Hiding pushes its lower end, which is what an ordinary miner
counts, below the threshold. For a rule it pushes the ordinary confidence below the threshold, and
the lowest possible confidence is no higher than that.
"""

import numpy as np

from pparm_smc.sanitize.hiding.algorithms.greedy import (
    Choice,
    Strategy,
    as_listed,
    by,
    shortest_full,
)
from pparm_smc.sanitize.hiding.database import Sheet, Target


def blocking(sheet: Sheet) -> list[str]:
    """Block ones, and as many zeros, or else reading every unknown as present would undo it."""
    blocked = np.zeros_like(sheet.cells)
    ones = zeros = 0

    def choose(sheet: Sheet, target: Target) -> Choice:
        nonlocal ones, zeros
        victim = max(target.right, key=lambda item: sheet.original_supports[item])
        rows = shortest_full(sheet, target)[: sheet.need(target)]
        # A decoy passes for a blocked one only in a short row that has the rest of the pattern.
        others = [item for item in target.items if item != victim]
        lacking = np.flatnonzero(~sheet.original[victim] & ~blocked[victim])
        decoys = by(lacking, -sheet.cells[others].sum(axis=0), sheet.lengths)[: len(rows)]
        blocked[victim, decoys] = True
        ones += len(rows)
        zeros += int(np.count_nonzero(sheet.holds_all(others)[decoys]))
        return np.concatenate([rows, decoys]), victim

    Strategy(as_listed, choose, Sheet.block).run(sheet)
    if zeros == ones:
        return []
    return [
        f"only {zeros:,} rows could serve as decoys for {ones:,} blocked items, so an unknown "
        "beside a pattern's other items is more likely present than absent"
    ]
