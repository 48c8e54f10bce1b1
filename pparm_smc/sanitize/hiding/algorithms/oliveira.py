"""Oliveira and Zaïane's four. They edit a quota of a pattern's rows, whatever the threshold.

The disclosure is the share of each pattern's rows that is left alone. None stands for the largest
share that still hides the pattern.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Strategy, Victims, ranked, sort_rows
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase


def minfia(db: WorkingDatabase, disclosure: Fraction | None) -> None:
    support = db.original_supports.__getitem__
    _by_conflict(db, disclosure, lambda target: min(target.items, key=support), order=1)


def maxfia(db: WorkingDatabase, disclosure: Fraction | None) -> None:
    support = db.original_supports.__getitem__
    _by_conflict(db, disclosure, lambda target: max(target.items, key=support), order=1)


def iga(db: WorkingDatabase, disclosure: Fraction | None) -> None:
    """Patterns that share an item form a group. Each pattern goes with its largest group."""
    support = db.original_supports.__getitem__
    groups: dict[int, list[set[int]]] = {}
    for target in _frequent(db):
        for item in target.items:
            groups.setdefault(item, []).append(set(target.items))

    def label(target: Target) -> int:
        largest = max(len(groups[item]) for item in target.items)
        shared = [set.intersection(*groups[i]) for i in target.items if len(groups[i]) == largest]
        return min(sorted(set.union(*shared)), key=support)

    _by_conflict(db, disclosure, label, order=-1)


def swa(db: WorkingDatabase, disclosure: Fraction | None, window: int) -> None:
    """Window by window, delete each pattern's commonest item from its shortest rows."""
    targets = _frequent(db)
    sensitive = db.sensitive_transactions(*targets)
    steps = []
    for rows in np.split(sensitive, np.flatnonzero(np.diff(sensitive // window)) + 1):
        cells = db.cells[:, rows]
        frequency = cells.sum(axis=1)
        for target in targets:
            full = rows[cells[list(target.items)].all(axis=0)]
            spared = math.floor(_share(db, target, disclosure) * len(full))
            steps.append((target, full, spared, max(target.items, key=frequency.__getitem__)))

    def choose(db: WorkingDatabase, step: tuple[Target, Ints, int, int]) -> Victims:
        target, full, spared, victim = step
        still_full = full[db.cells[:, full][list(target.items)].all(axis=0)]
        return sort_rows(still_full, db.original_lengths)[
            : max(0, len(still_full) - spared)
        ], victim

    Strategy(lambda _: steps, choose).run(db)


def conflict_degrees(db: WorkingDatabase) -> Ints:
    """How many sensitive patterns each row holds."""
    degrees = np.zeros(len(db.kept), dtype=np.int64)
    for target in _frequent(db):
        degrees += db.holds_all(target.items)
    return degrees


def _by_conflict(
    db: WorkingDatabase, disclosure: Fraction | None, victim: Callable[[Target], int], order: int
) -> None:
    targets = _frequent(db)
    conflicts = order * conflict_degrees(db)
    spared = {t: math.floor(_share(db, t, disclosure) * db.support(t.items)) for t in targets}
    choose = ranked(
        rows=lambda db, target: sort_rows(db.sensitive_transactions(target), conflicts),
        victim=lambda _, target: victim(target),
        quota=lambda db, target, _: db.support(target.items) - spared[target],
    )
    Strategy(lambda _: targets, choose).run(db)


def _frequent(db: WorkingDatabase) -> list[Target]:
    return [target for target in db.targets if db.excess(target)]


def _share(db: WorkingDatabase, target: Target, disclosure: Fraction | None) -> Fraction:
    if disclosure is None:
        return Fraction(db.min_count - 1, db.support(target.items))
    return disclosure
