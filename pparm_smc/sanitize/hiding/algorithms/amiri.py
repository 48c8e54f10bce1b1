"""Amiri's three: make the edit that hits the most sensitive itemsets for each innocent one."""

from collections.abc import Callable

import numpy as np

from pparm_smc.sanitize.arrays import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy
from pparm_smc.sanitize.hiding.database import Sheet, Target
from pparm_smc.sanitize.hiding.side_effects import Watch

_NO_HARM = 1e-9  # stands in for a zero denominator, which ranks first


class Scores:
    """`scores[row, item]` for a deletion, and in the last column for dropping the row.

    Only itemsets that are still frequent count, on either side of the ratio.
    """

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.sheet = sheet = watch.sheet
        targets = list(dict.fromkeys(Target((), target.items) for target in sheet.targets))
        self.rows = sheet.full_rows(*targets)
        items = range(len(sheet.names))
        self._target_holds = _or_dropped(np.array([[i in t.items for i in items] for t in targets]))
        self._full = np.array([sheet.holds_all(t.items)[self.rows] for t in targets])
        self._target_counts = self._full.sum(axis=1)
        self._counts = watch.original_counts.copy()
        self._holds = _or_dropped(watch.holds(watch.everything, items))
        self._alive = np.zeros(len(self._counts), dtype=bool)
        self._visible = np.zeros(len(targets), dtype=bool)
        self._gain, self._harm, self.scores = np.zeros((3, len(self.rows), len(items) + 1))
        self.best_deletion = np.zeros(len(self.rows))
        self._follow_thresholds()

    def aims(self, sheet: Sheet) -> list["Scores"]:
        return [self] if self._visible.any() else []

    def edit(self, sheet: Sheet, rows: Ints, column: int) -> None:
        """Make the edit in one row, and bring the scores up to date."""
        at = int(self.rows.searchsorted(rows[0]))
        supported = self.watch.supported_by(int(rows[0]))
        hit = supported[self._holds[supported, column]]
        self._counts[hit] -= 1
        self._harm[at] -= self._holds[hit[self._alive[hit]]].sum(axis=0)
        broken = self._full[:, at] & self._target_holds[:, column]
        self._full[broken, at] = False
        self._target_counts -= broken
        self._gain[at] -= self._target_holds[broken & self._visible].sum(axis=0)
        if column == len(sheet.names):
            sheet.drop(rows)
        else:
            sheet.delete(rows, column)
        self._rescore(np.array([at]))
        self._follow_thresholds()

    def _follow_thresholds(self) -> None:
        """Count in or out the itemsets that have crossed the threshold, which drops can move."""
        min_count = self.watch.mined.thresholds.min_count(self.sheet.total)
        alive = self.watch.innocent & (self._counts >= min_count)
        visible = self._target_counts >= self.sheet.min_count
        crossed = np.flatnonzero(alive != self._alive)
        changed = np.flatnonzero(visible != self._visible)
        if len(crossed):
            rows = np.flatnonzero(self.sheet.kept[self.rows])
            weights = _signed(self._holds[crossed], alive[crossed])
            self._harm[rows] += self.watch.impact(crossed, self.rows[rows], weights)
        if len(changed):
            weights = _signed(self._target_holds[changed], visible[changed])
            self._gain += self._full[changed].T @ weights
        if len(crossed) or len(changed):
            self._alive, self._visible = alive, visible
            self._rescore(slice(None))

    def _rescore(self, at: Ints | slice) -> None:
        self.scores[at] = self._gain[at] / np.maximum(self._harm[at], _NO_HARM)
        self.best_deletion[at] = self.scores[at, :-1].max(axis=1)


def aggregate(watch: Watch) -> None:
    """Drop the best row."""
    _run(watch, lambda table: table.scores[:, -1], drop=True)


def disaggregate(watch: Watch) -> None:
    """Delete the best cell."""
    _run(watch, lambda table: table.best_deletion, drop=False)


def hybrid(watch: Watch) -> None:
    """Delete the best cell of the row that `aggregate` would drop."""
    _run(watch, lambda table: table.scores[:, -1], drop=False)


def _run(watch: Watch, row_scores: Callable[[Scores], Floats], *, drop: bool) -> None:
    def choose(sheet: Sheet, table: Scores) -> Choice:
        at = int(row_scores(table).argmax())
        column = len(sheet.names) if drop else int(table.scores[at, :-1].argmax())
        return table.rows[at : at + 1], column

    scores = Scores(watch)
    Strategy(scores.aims, choose, scores.edit).run(watch.sheet)


def _or_dropped(holds: Bools) -> Bools:
    """Add the column for dropping a row, which hits every itemset in it."""
    return np.pad(holds, ((0, 0), (0, 1)), constant_values=True)


def _signed(holds: Bools, added: Bools) -> Floats:
    return np.where(added, 1.0, -1.0)[:, None] * holds
