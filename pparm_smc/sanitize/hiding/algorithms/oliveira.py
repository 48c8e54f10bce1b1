"""Oliveira and Zaïane's four. They edit a quota of a pattern's rows, whatever the threshold.

The disclosure is the share of each pattern's rows that is left alone. None stands for the largest
share that still hides the pattern.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy, by, ranked
from pparm_smc.sanitize.hiding.database import Sheet, Target


def minfia(sheet: Sheet, disclosure: Fraction | None) -> None:
    support = sheet.original_supports.__getitem__
    _by_conflict(sheet, disclosure, lambda target: min(target.items, key=support), order=1)


def maxfia(sheet: Sheet, disclosure: Fraction | None) -> None:
    support = sheet.original_supports.__getitem__
    _by_conflict(sheet, disclosure, lambda target: max(target.items, key=support), order=1)


def iga(sheet: Sheet, disclosure: Fraction | None) -> None:
    """Patterns that share an item form a group. Each pattern goes with its largest group."""
    support = sheet.original_supports.__getitem__
    groups: dict[int, list[set[int]]] = {}
    for target in _frequent(sheet):
        for item in target.items:
            groups.setdefault(item, []).append(set(target.items))

    def label(target: Target) -> int:
        largest = max(len(groups[item]) for item in target.items)
        shared = [set.intersection(*groups[i]) for i in target.items if len(groups[i]) == largest]
        return min(sorted(set.union(*shared)), key=support)

    _by_conflict(sheet, disclosure, label, order=-1)


def swa(sheet: Sheet, disclosure: Fraction | None, window: int) -> None:
    """Window by window, delete each pattern's commonest item from its shortest rows."""
    targets = _frequent(sheet)
    sensitive = sheet.full_rows(*targets)
    aims = []
    for rows in np.split(sensitive, np.flatnonzero(np.diff(sensitive // window)) + 1):
        cells = sheet.cells[:, rows]
        frequency = cells.sum(axis=1)
        for target in targets:
            full = rows[cells[list(target.items)].all(axis=0)]
            spared = math.floor(_share(sheet, target, disclosure) * len(full))
            aims.append((target, full, spared, max(target.items, key=frequency.__getitem__)))

    def choose(sheet: Sheet, aim: tuple[Target, Ints, int, int]) -> Choice:
        target, full, spared, victim = aim
        still_full = full[sheet.cells[:, full][list(target.items)].all(axis=0)]
        return by(still_full, sheet.original_lengths)[: max(0, len(still_full) - spared)], victim

    Strategy(lambda _: aims, choose).run(sheet)


def conflict_degrees(sheet: Sheet) -> Ints:
    """How many sensitive patterns each row holds."""
    degrees = np.zeros(len(sheet.kept), dtype=np.int64)
    for target in _frequent(sheet):
        degrees += sheet.holds_all(target.items)
    return degrees


def _by_conflict(
    sheet: Sheet, disclosure: Fraction | None, victim: Callable[[Target], int], order: int
) -> None:
    targets = _frequent(sheet)
    conflicts = order * conflict_degrees(sheet)
    spared = {t: math.floor(_share(sheet, t, disclosure) * sheet.count(t.items)) for t in targets}
    choose = ranked(
        rows=lambda sheet, target: by(sheet.full_rows(target), conflicts),
        victim=lambda _, target: victim(target),
        quota=lambda sheet, target, _: sheet.count(target.items) - spared[target],
    )
    Strategy(lambda _: targets, choose).run(sheet)


def _frequent(sheet: Sheet) -> list[Target]:
    return [target for target in sheet.targets if sheet.excess(target)]


def _share(sheet: Sheet, target: Target, disclosure: Fraction | None) -> Fraction:
    if disclosure is None:
        return Fraction(sheet.min_count - 1, sheet.count(target.items))
    return disclosure
