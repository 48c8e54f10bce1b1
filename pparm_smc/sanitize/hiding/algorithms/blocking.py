"""Blocking, after Saygin and others: write "unknown" where other algorithms write a falsehood.

A support is then an interval. Hiding pushes its lower end, which is what an ordinary miner
counts, below the threshold. For a rule it pushes the ordinary confidence below the threshold, and
the lowest possible confidence is no higher than that.
"""

import numpy as np

from pparm_smc.sanitize.hiding.algorithms.greedy import sort_rows, until_stable
from pparm_smc.sanitize.hiding.task import HidingTask


def blocking(task: HidingTask) -> list[str]:
    """Block ones, and as many zeros, or else reading every unknown as present would undo it."""
    db = task.db
    blocked = np.zeros_like(db.cells)
    ones = zeros = 0
    for target in until_stable(db, lambda: db.targets):
        if not (needed := db.deletions_needed(target)):
            continue
        victim = max(target.consequent, key=lambda item: db.original_supports[item])
        rows = sort_rows(db.sensitive_transactions(target), db.lengths)[:needed]
        # A decoy passes for a blocked one only in a short row that has the rest of the pattern.
        others = [item for item in target.items if item != victim]
        lacking = np.flatnonzero(~db.original[victim] & ~blocked[victim])
        decoys = sort_rows(lacking, -db.cells[others].sum(axis=0), db.lengths)[: len(rows)]
        blocked[victim, decoys] = True
        ones += len(rows)
        zeros += int(np.count_nonzero(db.holds_all(others)[decoys]))
        db.block(np.concatenate([rows, decoys]), victim)
    if zeros == ones:
        return []
    return [
        f"only {zeros:,} rows could serve as decoys for {ones:,} blocked items, so an unknown "
        "beside a pattern's other items is more likely present than absent"
    ]
