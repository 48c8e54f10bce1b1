"""The exact methods, which plan every edit at once as an integer program.

Each sensitive itemset gives a constraint: it must lose enough transactions to be infrequent. Menon
minimises the transactions that are touched. The inline method of Gkoulalas-Divanis and Verykios
minimises the deleted cells, and adds a constraint for each border itemset that could be lost.
"""

import time
from collections import Counter

import numpy as np

from pparm_smc.errors import LimitError, RunError
from pparm_smc.limits import MAX_INLINE_CELLS
from pparm_smc.sanitize.hiding.algorithms.greedy import minimal
from pparm_smc.sanitize.hiding.algorithms.integer_program import DeletionProgram, IntegerProgram
from pparm_smc.sanitize.hiding.database import Target
from pparm_smc.sanitize.hiding.task import HidingTask


def menon(task: HidingTask) -> list[str]:
    """Touch the fewest rows, and clear each of every sensitive itemset."""
    db, seconds = task.db, task.options.time_limit
    targets = list(filter(db.excess, minimal(db.targets)))
    if not targets:
        return []
    rows = db.sensitive_transactions(*targets)
    full = np.array([db.holds_all(target.items)[rows] for target in targets])
    # Rows that hold the same targets are alike, so one variable counts those of a kind.
    kinds, kind_of, sizes = np.unique(full.T, axis=0, return_inverse=True, return_counts=True)
    program = IntegerProgram()
    taken = program.variables(np.ones(len(kinds)), sizes)
    for target, holders in zip(targets, kinds.T, strict=True):
        program.require([(taken[holders], 1)], least=db.excess(target))
    values, proven = program.solve(seconds)
    if values is None:
        raise _out_of_time(seconds)
    for kind in np.flatnonzero(values):
        held = [target for target, here in zip(targets, kinds[kind], strict=True) if here]
        for victim in _victims(held):
            db.delete(rows[kind_of.ravel() == kind][: values[kind]], victim)
    return [] if proven else ["the time limit passed: fewer rows may be enough"]


def inline(task: HidingTask) -> list[str]:
    """Delete the fewest cells, and keep the revised positive border frequent.

    Where that cannot be done, give up border itemsets, the longest and least supported first.
    """
    db, tracker, seconds = task.db, task.tracker, task.options.time_limit
    deadline = time.monotonic() + seconds
    targets = list(filter(db.excess, minimal(db.targets)))
    if not targets:
        return []
    cells = np.count_nonzero(db.candidate_cells(targets))
    if cells > MAX_INLINE_CELLS:
        raise LimitError(
            f"inline would have {cells:,} cells to choose from, and its limit is "
            f"{MAX_INLINE_CELLS:,}; the default algorithm has none"
        )
    program = DeletionProgram(tracker, targets, cost=1)
    for target in targets:
        program.require([(program.hits_on_items(target.items), 1)], least=db.excess(target))
    slack = tracker.original_counts - tracker.mined.min_count
    border = tracker.positive_border[(tracker.max_loss(targets) > slack)[tracker.positive_border]]
    lengths = tracker.mined.itemsets.starts.searchsorted(border, side="right")
    border = border[np.lexsort([slack[border], -lengths])]
    border_constraints = [
        program.require([(hits, 1)], most=most)
        for hits, most in zip(program.hits_on_itemsets(border), slack[border], strict=True)
    ]

    # Bisect for the fewest to give up. With all given up there is a solution, so start there.
    best, optimal = program.solve(deadline - time.monotonic(), ignore=border_constraints)
    if best is None:
        raise _out_of_time(seconds)
    too_few, enough, trial = -1, len(border_constraints), 0
    while enough - too_few > 1 and (remaining := deadline - time.monotonic()) > 0:
        values, proven = program.solve(remaining / 2, ignore=border_constraints[:trial])
        optimal &= proven
        if values is None:
            too_few = trial
        else:
            best, enough = values, trial
        trial = (too_few + enough) // 2
    db.delete(*program.chosen(best))
    notes = []
    if enough:
        notes.append(f"gave up {enough:,} of {len(tracker.positive_border):,} border itemsets")
    if not optimal or enough - too_few > 1:
        notes.append("the time limit passed: a better solution may exist")
    return notes


def _victims(targets: list[Target]) -> list[int]:
    """Items that break all the targets, taking each time the one that is in most."""
    victims = []
    while targets:
        ((victim, _),) = Counter(sorted(i for t in targets for i in t.items)).most_common(1)
        victims.append(victim)
        targets = [target for target in targets if victim not in target.items]
    return victims


def _out_of_time(seconds: float) -> RunError:
    return RunError(
        f"the solver found no solution in {seconds:g} s: raise --time-limit, or use the default "
        "algorithm"
    )
