"""The border methods: spare the maximal innocent itemsets, and all their subsets with them."""

from collections.abc import Callable

import numpy as np

from pparm_smc.sanitize.arrays import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy, minimal
from pparm_smc.sanitize.hiding.database import Sheet, Target
from pparm_smc.sanitize.hiding.side_effects import Watch


class Vicinity:
    """The border itemsets that share an item with one target, over that target's rows."""

    def __init__(self, watch: Watch, counts: Ints, target: Target) -> None:
        self.rows = watch.sheet.full_rows(target)
        self.which = watch.sharing(watch.border, target.items)
        self.holds = watch.holds(self.which, target.items)
        self.cover = watch.cover(self.which, self.rows)
        self.counts = counts[self.which]
        self.open = np.ones(len(self.rows), dtype=bool)

    def delete(self, row: int, item: int) -> Ints:
        """Note a deletion, by positions in the rows and the target. Gives the itemsets hit."""
        hit = np.flatnonzero(self.cover[:, row] & self.holds[:, item])
        self.counts[hit] -= 1
        self.open[row] = False
        return hit


Chooser = Callable[[Vicinity, int], list[tuple[int, int]]]


def sun_yu(watch: Watch) -> None:
    """Delete the cell whose border itemsets weigh least. They gain weight as they lose rows."""
    min_count, heavy = watch.mined.min_count, 2 * len(watch.border)

    def weigh(original: Ints, current: Ints) -> Floats:
        spent = (original - current + 1) / np.maximum(original - min_count, 1)
        return np.where(current > min_count, spent, heavy + min_count - current)

    def choose(near: Vicinity, need: int) -> list[tuple[int, int]]:
        original = watch.original_counts[near.which]
        weights = weigh(original, near.counts)
        impact = watch.impact(near.which, near.rows, near.holds * weights[:, None])
        cells = []
        for _ in range(need):
            # Rounded, so that the order of additions does not decide a tie.
            row, item = divmod(int(impact.round(6).argmin()), impact.shape[1])
            cells.append((row, item))
            hit = near.delete(row, item)
            gain = weigh(original[hit], near.counts[hit]) - weights[hit]
            weights[hit] += gain
            impact += near.cover[hit].astype(np.float64).T @ (near.holds[hit] * gain[:, None])
            impact[row] = np.inf
        return cells

    _hide(watch, choose, lambda length, support: (-length, support))


def max_min(watch: Watch, *, spare: bool) -> None:
    """Delete the item whose weakest border itemset is strongest.

    Max-Min 1 takes the first row. Max-Min 2, with `spare`, takes the row that supports the fewest
    of those weakest itemsets.
    """

    def choose_one(near: Vicinity) -> tuple[int, int]:
        no_border = np.iinfo(np.int64).max
        supports = np.where(near.holds, near.counts[:, None], no_border)
        weakest = supports.min(axis=0, initial=no_border)
        options = []
        for item in np.flatnonzero(weakest == weakest.max()).tolist():
            spared: Bools = near.holds[:, item] & (near.counts == weakest[item]) & spare
            harm = np.where(near.open, near.cover[spared].sum(axis=0), no_border)
            options.append((int(harm.min()), int(harm.argmin()), item))
        _, row, item = min(options)
        near.delete(row, item)
        return row, item

    _hide(
        watch,
        lambda near, need: [choose_one(near) for _ in range(need)],
        lambda length, support: (support, -length),
    )


def _hide(watch: Watch, chooser: Chooser, rank: Callable[[int, int], tuple[int, int]]) -> None:
    counts = watch.original_counts.copy()
    targets = minimal(watch.sheet.targets)

    def first_visible(sheet: Sheet) -> list[Target]:
        visible = filter(sheet.excess, targets)
        return sorted(visible, key=lambda t: rank(len(t.items), sheet.count(t.items)))[:1]

    def choose(sheet: Sheet, target: Target) -> Choice:
        near = Vicinity(watch, counts, target)
        rows, items = np.array(chooser(near, sheet.excess(target))).T
        counts[near.which] = near.counts
        return near.rows[rows], np.array(target.items)[items]

    Strategy(first_visible, choose).run(watch.sheet)
