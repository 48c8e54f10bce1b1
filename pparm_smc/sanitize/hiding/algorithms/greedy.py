"""The one loop of the greedy algorithms, and the parts that they build strategies from.

Every order here is stable, so ties go to the earlier line of the sensitive file, then to the
earlier row, then to the item whose name sorts first.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.database import Sheet, Target

Aim = TypeVar("Aim")  # a target, or a cluster of them
Choice = tuple[Ints, Ints | int]  # rows, and the item to edit in them


@dataclass(frozen=True)
class Strategy(Generic[Aim]):
    """What to hide next, which cells to edit for it, and how."""

    aims: Callable[[Sheet], Iterable[Aim]]
    choose: Callable[[Sheet, Aim], Choice]
    edit: Callable[[Sheet, Ints, Any], None] = Sheet.delete

    def run(self, sheet: Sheet) -> None:
        """Edit until a pass changes nothing, because one edit can revive another rule."""
        before = None
        while sheet.edits != before:
            before = sheet.edits
            for aim in self.aims(sheet):
                rows, items = self.choose(sheet, aim)
                if len(rows):
                    self.edit(sheet, rows, items)


def ranked(
    rows: Callable[[Sheet, Target], Ints],
    victim: Callable[[Sheet, Target], int],
    quota: Callable[[Sheet, Target, int], int],
) -> Callable[[Sheet, Target], Choice]:
    """Choose one victim, and as many of the best rows as the quota asks for."""

    def choose(sheet: Sheet, target: Target) -> Choice:
        item = victim(sheet, target)
        wanted = quota(sheet, target, item)
        return rows(sheet, target)[:wanted] if wanted > 0 else np.arange(0), item

    return choose


def by(rows: Ints, *keys: NDArray[Any]) -> Ints:
    """Sort rows by keys that have a value for every row of the sheet; the first key leads."""
    return rows[np.lexsort([key[rows] for key in reversed(keys)])]


def as_listed(sheet: Sheet) -> list[Target]:
    return sheet.targets


def shortest_full(sheet: Sheet, target: Target) -> Ints:
    return by(sheet.full_rows(target), sheet.lengths)


def until_infrequent(sheet: Sheet, target: Target, victim: int) -> int:
    return sheet.excess(target)


def minimal(targets: Iterable[Target]) -> list[Target]:
    """The targets as itemsets, without those that become infrequent when a subset does."""
    itemsets = list(dict.fromkeys(target.items for target in targets))
    starting: dict[int, list[set[int]]] = {item: [] for items in itemsets for item in items}
    for items in itemsets:
        starting[items[0]].append(set(items))
    return [
        Target((), items)
        for items, whole in zip(itemsets, map(set, itemsets), strict=True)
        if not any(other < whole for item in items for other in starting[item])
    ]
