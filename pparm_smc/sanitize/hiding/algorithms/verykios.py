"""The five algorithms of Verykios and others: 1.a, 1.b and 2.a hide rules, 2.b and 2.c itemsets."""

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import (
    Choice,
    Strategy,
    as_listed,
    by,
    ranked,
    shortest_full,
    until_infrequent,
)
from pparm_smc.sanitize.hiding.algorithms.wang import completing_left, lacking_part_of_each_side
from pparm_smc.sanitize.hiding.database import Sheet, Target


def _nearest_to_left_side(sheet: Sheet, target: Target) -> Ints:
    held = sheet.cells[list(target.left)].sum(axis=0)
    return by(lacking_part_of_each_side(sheet, target), -held)


def _least_impact(sheet: Sheet, items: tuple[int, ...]) -> int:
    """Deleting an item spares only the subset without it, so spare the least supported one."""
    return min(items, key=lambda victim: sheet.count(tuple(i for i in items if i != victim)))


def _right_item(sheet: Sheet, target: Target) -> int:
    return _least_impact(sheet, target.right)


def _any_item(sheet: Sheet, target: Target) -> int:
    return _least_impact(sheet, target.items)


def _longest_then_most_supported(sheet: Sheet) -> list[Target]:
    return sorted(sheet.targets, key=lambda t: (-len(t.items), -sheet.count(t.items)))


def _most_supported_item(sheet: Sheet, target: Target) -> int:
    return max(target.items, key=lambda item: sheet.count((item,)))


def _round_robin(sheet: Sheet, target: Target) -> Choice:
    rows = sheet.full_rows(target)[: sheet.excess(target)]
    return rows, np.resize(target.items, len(rows))


ONE_A = Strategy(as_listed, completing_left(_nearest_to_left_side), Sheet.insert)
ONE_B = Strategy(as_listed, ranked(shortest_full, _right_item, Sheet.need))
TWO_A = Strategy(as_listed, ranked(shortest_full, _any_item, Sheet.need))
TWO_B = Strategy(
    _longest_then_most_supported, ranked(shortest_full, _most_supported_item, until_infrequent)
)
TWO_C = Strategy(_longest_then_most_supported, _round_robin)
