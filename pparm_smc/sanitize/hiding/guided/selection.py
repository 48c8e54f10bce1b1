"""Which rows of one target lose which item, with all other deletions held still."""

import numpy as np

from pparm_smc.sanitize.hiding.database import Floats, Ints
from pparm_smc.sanitize.hiding.guided.exposure import Exposure
from pparm_smc.sanitize.hiding.guided.pricing import Strain

UNTOUCHED = -1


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
