"""The border methods: spare the maximal innocent itemsets, and all their subsets with them."""

from collections.abc import Callable

import numpy as np

from pparm_smc.sanitize.arrays import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Strategy, Victims, minimal
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase
from pparm_smc.sanitize.hiding.side_effects import SupportTracker


class AffectedBorder:
    """The border itemsets that share an item with one target, over that target's rows."""

    def __init__(self, tracker: SupportTracker, counts: Ints, target: Target) -> None:
        self.rows = tracker.db.sensitive_transactions(target)
        self.which = tracker.containing_any(tracker.positive_border, target.items)
        self.holds = tracker.holds(self.which, target.items)
        self.cover = tracker.cover(self.which, self.rows)
        self.counts = counts[self.which]
        self.unedited = np.ones(len(self.rows), dtype=bool)

    def delete(self, row: int, item: int) -> Ints:
        """Note a deletion, by positions in the rows and the target. Gives the itemsets hit."""
        hit = np.flatnonzero(self.cover[:, row] & self.holds[:, item])
        self.counts[hit] -= 1
        self.unedited[row] = False
        return hit


Chooser = Callable[[AffectedBorder, int], list[tuple[int, int]]]


def sun_yu(tracker: SupportTracker) -> None:
    """Delete the cell whose border itemsets weigh least. They gain weight as they lose rows."""
    min_count, heavy = tracker.mined.min_count, 2 * len(tracker.positive_border)

    def weigh(original: Ints, current: Ints) -> Floats:
        spent = (original - current + 1) / np.maximum(original - min_count, 1)
        return np.where(current > min_count, spent, heavy + min_count - current)

    def choose(border: AffectedBorder, need: int) -> list[tuple[int, int]]:
        original = tracker.original_counts[border.which]
        weights = weigh(original, border.counts)
        impact = tracker.impact(border.which, border.rows, border.holds * weights[:, None])
        cells = []
        for _ in range(need):
            # Rounded, so that the order of additions does not decide a tie.
            row, item = divmod(int(impact.round(6).argmin()), impact.shape[1])
            cells.append((row, item))
            hit = border.delete(row, item)
            gain = weigh(original[hit], border.counts[hit]) - weights[hit]
            weights[hit] += gain
            impact += border.cover[hit].astype(np.float64).T @ (border.holds[hit] * gain[:, None])
            impact[row] = np.inf
        return cells

    _hide(tracker, choose, lambda length, support: (-length, support))


def max_min(tracker: SupportTracker, *, spare: bool) -> None:
    """Delete the item whose weakest border itemset is strongest.

    Max-Min 1 takes the first row. Max-Min 2, with `spare`, takes the row that supports the fewest
    of those weakest itemsets.
    """

    def choose_one(border: AffectedBorder) -> tuple[int, int]:
        no_border = np.iinfo(np.int64).max
        supports = np.where(border.holds, border.counts[:, None], no_border)
        weakest = supports.min(axis=0, initial=no_border)
        options = []
        for item in np.flatnonzero(weakest == weakest.max()).tolist():
            spared: Bools = border.holds[:, item] & (border.counts == weakest[item]) & spare
            hits = np.where(border.unedited, border.cover[spared].sum(axis=0), no_border)
            options.append((int(hits.min()), int(hits.argmin()), item))
        _, row, item = min(options)
        border.delete(row, item)
        return row, item

    _hide(
        tracker,
        lambda border, need: [choose_one(border) for _ in range(need)],
        lambda length, support: (support, -length),
    )


def _hide(
    tracker: SupportTracker, chooser: Chooser, rank: Callable[[int, int], tuple[int, int]]
) -> None:
    counts = tracker.original_counts.copy()
    targets = minimal(tracker.db.targets)

    def first_visible(db: WorkingDatabase) -> list[Target]:
        visible = filter(db.excess, targets)
        return sorted(visible, key=lambda t: rank(len(t.items), db.support(t.items)))[:1]

    def choose(db: WorkingDatabase, target: Target) -> Victims:
        border = AffectedBorder(tracker, counts, target)
        rows, items = np.array(chooser(border, db.excess(target))).T
        counts[border.which] = border.counts
        return border.rows[rows], np.array(target.items)[items]

    Strategy(first_visible, choose).run(tracker.db)
