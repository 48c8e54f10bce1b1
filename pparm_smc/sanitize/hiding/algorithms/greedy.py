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
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase

TargetT = TypeVar("TargetT")  # a target, or a cluster of them
Victims = tuple[Ints, Ints | int]  # rows, and the item to edit in them


@dataclass(frozen=True)
class Strategy(Generic[TargetT]):
    """What to hide next, which cells to edit for it, and how."""

    pending: Callable[[WorkingDatabase], Iterable[TargetT]]
    choose: Callable[[WorkingDatabase, TargetT], Victims]
    edit: Callable[[WorkingDatabase, Ints, Any], None] = WorkingDatabase.delete

    def run(self, db: WorkingDatabase) -> None:
        """Edit until a pass changes nothing, because one edit can revive another rule."""
        before = None
        while db.edits != before:
            before = db.edits
            for target in self.pending(db):
                rows, items = self.choose(db, target)
                if len(rows):
                    self.edit(db, rows, items)


def ranked(
    rows: Callable[[WorkingDatabase, Target], Ints],
    victim: Callable[[WorkingDatabase, Target], int],
    quota: Callable[[WorkingDatabase, Target, int], int],
) -> Callable[[WorkingDatabase, Target], Victims]:
    """Choose one victim, and as many of the best rows as the quota asks for."""

    def choose(db: WorkingDatabase, target: Target) -> Victims:
        item = victim(db, target)
        wanted = quota(db, target, item)
        return rows(db, target)[:wanted] if wanted > 0 else np.arange(0), item

    return choose


def sort_rows(rows: Ints, *keys: NDArray[Any]) -> Ints:
    """Sort rows by keys that have a value for every row of the sheet; the first key leads."""
    return rows[np.lexsort([key[rows] for key in reversed(keys)])]


def as_listed(db: WorkingDatabase) -> list[Target]:
    return db.targets


def shortest_sensitive(db: WorkingDatabase, target: Target) -> Ints:
    return sort_rows(db.sensitive_transactions(target), db.lengths)


def until_infrequent(db: WorkingDatabase, target: Target, victim: int) -> int:
    return db.excess(target)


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
