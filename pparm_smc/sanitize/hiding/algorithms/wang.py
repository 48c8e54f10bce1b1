"""Wang's five: raise the support of a rule's left side, or lower that of its right side."""

from collections.abc import Callable

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy, by, ranked, shortest_full
from pparm_smc.sanitize.hiding.database import Sheet, Target


def completing_left(rows: Callable[[Sheet, Target], Ints]) -> Callable[[Sheet, Target], Choice]:
    """Choose the cells that put a rule's whole left side into the best rows."""

    def choose(sheet: Sheet, target: Target) -> Choice:
        chosen = rows(sheet, target)[: sheet.insertions_needed(target)]
        return np.repeat(chosen, len(target.left)), np.tile(target.left, len(chosen))

    return choose


def lacking_part_of_each_side(sheet: Sheet, target: Target) -> Ints:
    return np.flatnonzero(~sheet.holds_all(target.left) & ~sheet.holds_all(target.right))


def first_right_item(sheet: Sheet, target: Target) -> int:
    return target.right[0]


def _by_left_side(sheet: Sheet) -> list[Target]:
    return sorted(sheet.targets, key=lambda target: (len(target.items), target.left))


def _by_right_side(sheet: Sheet) -> list[Target]:
    return sorted(sheet.targets, key=lambda target: (len(target.items), target.right))


def _shortest_incomplete(sheet: Sheet, target: Target) -> Ints:
    return by(lacking_part_of_each_side(sheet, target), sheet.lengths)


def _shortest_with_neither_side(sheet: Sheet, target: Target) -> Ints:
    return by(np.flatnonzero(~sheet.holds_any(target.items)), sheet.lengths)


def _shortest_in_one_scan(sheet: Sheet, target: Target) -> Ints:
    return by(sheet.full_rows(target), sheet.original_lengths)


ISL = Strategy(_by_left_side, completing_left(_shortest_incomplete), Sheet.insert)
DCIS = Strategy(_by_right_side, completing_left(_shortest_with_neither_side), Sheet.insert)
DSR = Strategy(_by_left_side, ranked(shortest_full, first_right_item, Sheet.need))
DCDS = Strategy(_by_right_side, ranked(shortest_full, first_right_item, Sheet.need))
DSC = Strategy(_by_left_side, ranked(_shortest_in_one_scan, first_right_item, Sheet.need))
