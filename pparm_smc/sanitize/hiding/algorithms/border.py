"""The border methods: that of Sun and Yu, and Max-Min.

Ideally all frequent itemsets survive but the sensitive ones and their supersets. The maximal ones
among those are the revised positive border. While a border itemset stays frequent, so do all its
subsets, so these methods judge each deletion by its effect on the border alone.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pparm_smc.sanitize.arrays import Floats, Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import minimal
from pparm_smc.sanitize.hiding.database import UNTOUCHED, Target
from pparm_smc.sanitize.hiding.side_effects import SupportTracker
from pparm_smc.sanitize.hiding.task import HidingTask

_NO_LIMIT = np.iinfo(np.int64).max


class AffectedBorder:
    """The border itemsets that share an item with one target, over its sensitive transactions."""

    def __init__(self, tracker: SupportTracker, counts: Ints, target: Target) -> None:
        self.needed = tracker.db.excess(target)
        self.rows = tracker.db.sensitive_transactions(target)
        self.which = tracker.containing_any(tracker.positive_border, target.items)
        self.holds = tracker.holds(self.which, target.items)
        self.cover = tracker.cover(self.which, self.rows)
        self.counts = counts[self.which]
        self.victims = np.full(len(self.rows), UNTOUCHED)

    def delete(self, row: int, item: int) -> Ints:
        """Note a deletion, by positions in the rows and the target. Gives the itemsets hit."""
        hit = np.flatnonzero(self.cover[:, row] & self.holds[:, item])
        self.counts[hit] -= 1
        self.victims[row] = item
        return hit


def sun_yu(task: HidingTask) -> None:
    """Delete the cell whose border itemsets weigh least. They gain weight as they lose rows."""
    tracker = task.tracker
    min_count, heavy = tracker.mined.min_count, 2 * len(tracker.positive_border)

    def weigh(original: Ints, current: Ints) -> Floats:
        spent = (original - current + 1) / np.maximum(original - min_count, 1)
        return np.where(current > min_count, spent, heavy + min_count - current)

    for border in _each_border(tracker, lambda length, support: (-length, support)):
        original = tracker.original_counts[border.which]
        weights = weigh(original, border.counts)
        impact = tracker.impact(border.which, border.rows, border.holds * weights[:, None])
        for _ in range(border.needed):
            # Rounded, so that the order of additions does not decide a tie.
            row, item = divmod(int(impact.round(6).argmin()), impact.shape[1])
            hit = border.delete(row, item)
            gain = weigh(original[hit], border.counts[hit]) - weights[hit]
            weights[hit] += gain
            impact += border.cover[hit].astype(np.float64).T @ (border.holds[hit] * gain[:, None])
            impact[row] = np.inf


def max_min(task: HidingTask, *, spare_weakest: bool = False) -> None:
    """Delete the item whose weakest border itemset is strongest, from the first row."""
    for border in _each_border(task.tracker, lambda length, support: (support, -length)):
        for _ in range(border.needed):
            supports = np.where(border.holds, border.counts[:, None], _NO_LIMIT)
            weakest = supports.min(axis=0, initial=_NO_LIMIT)
            options = []
            for item in np.flatnonzero(weakest == weakest.max()).tolist():
                hits = np.where(border.victims == UNTOUCHED, 0, _NO_LIMIT)
                if spare_weakest:
                    spared = border.holds[:, item] & (border.counts == weakest[item])
                    hits = np.maximum(hits, border.cover[spared].sum(axis=0))
                options.append((int(hits.min()), int(hits.argmin()), item))
            _, row, item = min(options)
            border.delete(row, item)


def max_min_2(task: HidingTask) -> None:
    """As `max_min`, but from the row that supports the fewest of those weakest itemsets."""
    max_min(task, spare_weakest=True)


def _each_border(
    tracker: SupportTracker, rank: Callable[[int, int], tuple[int, int]]
) -> Iterator[AffectedBorder]:
    """Yield the border of the first frequent target, then make the deletions noted in it."""
    db, counts = tracker.db, tracker.original_counts.copy()
    targets = minimal(db.targets)
    while frequent := list(filter(db.excess, targets)):
        target = min(frequent, key=lambda t: rank(len(t.items), db.support(t.items)))
        border = AffectedBorder(tracker, counts, target)
        yield border
        counts[border.which] = border.counts
        edited = border.victims != UNTOUCHED
        db.delete(border.rows[edited], np.array(target.items)[border.victims[edited]])
