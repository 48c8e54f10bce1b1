"""Blocking, after Saygin and others: write "unknown" where other algorithms write a falsehood.

A support is then an interval. Hiding pushes its lower end, which is what an ordinary miner
counts, below the threshold. For a rule it pushes the ordinary confidence below the threshold, and
the lowest possible confidence is no higher than that.
"""

import numpy as np

from pparm_smc.sanitize.hiding.algorithms.greedy import (
    Strategy,
    Victims,
    as_listed,
    shortest_sensitive,
    sort_rows,
)
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase


def blocking(db: WorkingDatabase) -> list[str]:
    """Block ones, and as many zeros, or else reading every unknown as present would undo it."""
    blocked = np.zeros_like(db.cells)
    ones = zeros = 0

    def choose(db: WorkingDatabase, target: Target) -> Victims:
        nonlocal ones, zeros
        victim = max(target.consequent, key=lambda item: db.original_supports[item])
        rows = shortest_sensitive(db, target)[: db.deletions_needed(target)]
        # A decoy passes for a blocked one only in a short row that has the rest of the pattern.
        others = [item for item in target.items if item != victim]
        lacking = np.flatnonzero(~db.original[victim] & ~blocked[victim])
        decoys = sort_rows(lacking, -db.cells[others].sum(axis=0), db.lengths)[: len(rows)]
        blocked[victim, decoys] = True
        ones += len(rows)
        zeros += int(np.count_nonzero(db.holds_all(others)[decoys]))
        return np.concatenate([rows, decoys]), victim

    Strategy(as_listed, choose, WorkingDatabase.block).run(db)
    if zeros == ones:
        return []
    return [
        f"only {zeros:,} rows could serve as decoys for {ones:,} blocked items, so an unknown "
        "beside a pattern's other items is more likely present than absent"
    ]
