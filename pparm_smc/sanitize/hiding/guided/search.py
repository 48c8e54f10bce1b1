"""Sweep over the targets, and choose each one's deletions afresh in the light of all the others."""

import heapq
import time
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from pparm_smc.sanitize.arrays import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.database import Target
from pparm_smc.sanitize.hiding.guided.pricing import Exposure, Strain, exposure
from pparm_smc.sanitize.hiding.side_effects import Stakes, Watch

# For each sweep, a pattern's width as a share of the rows that it could lose. Wide strains settle
# which patterns to give up, and narrow ones fit the rest closely.
_WIDTHS = np.geomspace(0.1, 0.005, 8)
_LEAST_WIDTH = 0.1
_SWAPS = 8  # attempts for each target in each sweep
_STRONGEST_PULL = 3
_PULL_IN_ALL = 10  # shared by the lost patterns: a few may all be saved, but many cannot
_FEE = 1e-4  # for each deletion, so that fewer are better
_SHARING = 0.5  # of another target's marginal cost, for a deletion that serves it too
# Patterns are sampled where one selection would have more itemsets times rows than the first, or
# more of those that are supported than the second.
_CELLS, _SUPPORTED_CELLS = 100_000_000, 1_500_000
_SHARERS = 100  # the dearest targets, which alone are worth serving too
_FEWEST_SAMPLED = 128
_MOST_STAKES = 200_000
UNTOUCHED = -1


@dataclass
class _Aim:
    """A target, and the deletions that were made for it."""

    target: Target
    victims: tuple[int, ...]  # the items whose deletion serves it
    rows: Ints = field(default_factory=lambda: np.arange(0))
    items: Ints = field(default_factory=lambda: np.arange(0))
    marginal_cost: float = _FEE


class Search:
    def __init__(self, watch: Watch, targets: list[Target], stakes: Stakes, reach: Ints) -> None:
        self._watch = watch
        self._sheet = sheet = watch.sheet
        self._rng = np.random.default_rng(0)
        self._reach = reach
        self._counts = watch.original_counts.copy()
        self._stakes = stakes[:: 1 + len(stakes) // _MOST_STAKES]
        self._watched = self._stakes.itemsets()
        neediest_first = sorted(targets, key=sheet.need, reverse=True)
        self._aims = [_Aim(target, sheet.cheapest_way(target)[0]) for target in neediest_first]

    def run(self, deadline: float) -> bool:
        """Leave the best deletions of any sweep in the sheet. They hide every target.

        False if the deadline left no time for some sweeps.
        """
        sheet, aims = self._sheet, self._aims
        least, best, pull = np.inf, sheet.deletions(), float(_STRONGEST_PULL)
        finished = True
        for width in _WIDTHS:
            if least < np.inf and time.monotonic() > deadline:
                finished = False
                break
            for aim in aims:
                self._visit(aim, width, pull, afresh=True)
            # A deletion that was taken back may have served another target. These visits only
            # add deletions, so they come to an end.
            while visible := [aim for aim in aims if sheet.need(aim.target)]:
                for aim in visible:
                    self._visit(aim, width, pull, afresh=False)
            harm = self._stakes.harm(self._counts)
            if harm < least:
                least, best = harm, sheet.deletions()
            if not harm:
                break
            pull = min(_STRONGEST_PULL, _PULL_IN_ALL / harm)
            aims = [aims[index] for index in self._rng.permutation(len(aims))]
        sheet.undo_deletions()
        sheet.delete(*best)
        return finished

    def _visit(self, aim: _Aim, width: float, pull: float, *, afresh: bool) -> None:
        sheet, watch = self._sheet, self._watch
        if not len(aim.rows) and not sheet.need(aim.target):
            aim.marginal_cost /= 2
            return
        settled, earlier = self._counts.copy(), (aim.rows, aim.items)
        near = watch.sharing(self._watched, aim.target.items)
        in_play = np.concatenate([sheet.full_rows(aim.target), aim.rows])
        exposed = watch.count(near, in_play)
        elsewhere = self._counts[near] - exposed
        if afresh and len(aim.rows):
            sheet.insert(*earlier)
            aim.rows = aim.items = np.arange(0)
            exposed = watch.count(near, in_play)
            self._counts[near] = elsewhere + exposed
        items, need = sheet.cheapest_way(aim.target)
        if not need:
            aim.marginal_cost /= 2
            return
        near, elsewhere = near[exposed > 0], elsewhere[exposed > 0]
        rows, aim.victims = sheet.full_rows(aim.target), items
        strain = self._strain(near, width, pull)
        excess = max(len(near) * len(rows) / _CELLS, exposed.sum() / _SUPPORTED_CELLS, 1)
        size = max(_FEWEST_SAMPLED, int(len(strain.stakes) / excess))
        strain = strain.sample(settled, size, need / 5, self._rng)
        which, stakes = strain.stakes.compact()
        selection = Selection(
            replace(strain, stakes=stakes),
            self._counts[which],
            exposure(watch.cover(which, rows), watch.holds(which, items)),
            self._fees(aim, rows, items),
            _carried_over(*earlier, rows, items),
        )
        selection.resize(need)
        selection.improve(_SWAPS, self._rng)
        aim.marginal_cost = (aim.marginal_cost + selection.marginal_cost()) / 2
        chosen, victims = rows[selection.rows], np.array(items)[selection.victims[selection.rows]]
        sheet.delete(chosen, victims)
        aim.rows, aim.items = np.append(aim.rows, chosen), np.append(aim.items, victims)
        self._counts[near] = elsewhere + watch.count(near, in_play)

    def _strain(self, near: Ints, width: float, pull: float) -> Strain:
        """Of the patterns that depend on these itemsets."""
        is_near: Bools = np.zeros(len(self._counts) + 1, dtype=bool)  # the last is for no side
        is_near[near] = True
        stakes = self._stakes[is_near[self._stakes.whole] | is_near[self._stakes.left]]
        reach = self._reach[np.where(stakes.worth > 0, stakes.whole, stakes.left)]
        return Strain(stakes, width * reach + _LEAST_WIDTH, pull)

    def _fees(self, aim: _Aim, rows: Ints, items: tuple[int, ...]) -> Floats:
        fees = np.full((len(rows), len(items)), _FEE)
        cells = self._sheet.cells.take(rows, axis=1)
        for other in heapq.nlargest(_SHARERS, self._aims, key=attrgetter("marginal_cost")):
            shared = [at for at, item in enumerate(items) if item in other.victims]
            if shared and other is not aim:
                full = np.flatnonzero(cells[list(other.target.items)].all(axis=0))
                fees[full[:, None], shared] -= _SHARING * other.marginal_cost
        return fees


def _carried_over(old_rows: Ints, old_items: Ints, rows: Ints, items: tuple[int, ...]) -> Ints:
    """Earlier deletions as a selection's victims, where they are still among its choices."""
    victims = np.full(len(rows), UNTOUCHED)
    for position, item in enumerate(items):
        victims[np.isin(rows, old_rows[old_items == item], kind="table")] = position
    return victims


class Selection:
    """`victims[row]` is the position of the item that a full row loses, or `UNTOUCHED`.

    It starts from `counts` as they are with no deletion, and from the given victims.
    `fees[row, item]` is what a deletion costs apart from the itemsets that it hits.
    """

    def __init__(
        self, strain: Strain, counts: Ints, exposure: Exposure, fees: Floats, victims: Ints
    ) -> None:
        self.victims = victims
        self._strain = strain
        self._exposure = exposure
        self._fees = fees
        self._counts = counts - self._hits(self.rows)

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.victims != UNTOUCHED)

    def resize(self, size: int) -> None:
        """Make it that many deletions, in batches, since prices move as itemsets lose rows."""
        while missing := size - len(self.rows):
            batch = min(abs(missing), max(-(-abs(missing) // 3), size // 30))
            if missing > 0:
                self._add_cheapest(batch)
            else:
                rows = self.rows
                paid = self._costs(self._counts + 1)[rows, self.victims[rows]]
                self._undo(rows[np.argsort(-paid, kind="stable")[:batch]])

    def improve(self, attempts: int, rng: np.random.Generator) -> None:
        """Swap dear deletions for cheap ones, fewer at a time whenever that does not pay."""
        batch = max(1, len(self.rows) // 6)
        total = self._total()
        for _ in range(attempts):
            victims, counts, rows = self.victims.copy(), self._counts, self.rows
            costs = self._costs(counts + 1)
            cheapest = costs.min(axis=1)
            elsewhere = cheapest[victims == UNTOUCHED].min(initial=np.inf)
            saving = costs[rows, victims[rows]] - np.minimum(cheapest[rows], elsewhere)
            # Chance keeps the same failed swap from being tried again.
            saving = (saving + saving.mean() / 20 + 1e-12) * rng.random(len(rows))
            self._undo(rows[np.argsort(-saving, kind="stable")[:batch]])
            self._add_cheapest(batch)
            if (new_total := self._total()) < total:
                total = new_total
            else:
                self.victims, self._counts, batch = victims, counts, max(1, batch // 2)

    def marginal_cost(self) -> float:
        """What one deletion fewer would save. The very dearest are outliers."""
        rows = self.rows
        paid = np.sort(self._costs(self._counts)[rows, self.victims[rows]])
        return max(0.0, float(paid[(len(paid) - 1) * 9 // 10]))

    def _add_cheapest(self, size: int) -> None:
        costs = self._costs(self._counts)
        cheapest = np.where(self.victims == UNTOUCHED, costs.min(axis=1), np.inf)
        rows = np.argsort(cheapest, kind="stable")[:size]
        self.victims[rows] = costs[rows].argmin(axis=1)
        self._counts = self._counts - self._hits(rows)

    def _undo(self, rows: Ints) -> None:
        self._counts = self._counts + self._hits(rows)
        self.victims[rows] = UNTOUCHED

    def _costs(self, counts: Floats) -> Floats:
        return self._exposure.costs(self._strain.prices(counts)) + self._fees

    def _hits(self, rows: Ints) -> Floats:
        return self._exposure.hits(rows, self.victims[rows])

    def _total(self) -> float:
        rows = self.rows
        return self._strain.total(self._counts) + float(self._fees[rows, self.victims[rows]].sum())
