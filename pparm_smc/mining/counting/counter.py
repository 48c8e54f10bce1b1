"""The support counter, which chooses a method for each batch of candidates."""

from functools import cached_property

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.counting.bitsets import Bitmaps, bitmap_blocks, block_rows, count_common
from pparm_smc.mining.counting.pairs import count_pairs
from pparm_smc.mining.counting.projections import Projections
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.util.arrays import slices

# Costs are in units of one candidate's work on one word of its bitmaps.
_COST_OF_LISTING_A_PAIR = 4
_COST_OF_A_CANDIDATE = 20
_COST_OF_FINDING_A_PIVOT = 100
_LATER_GAIN = 1.5  # projecting may cost more than this level would, as the next ones gain too
_PROJECTED_AT_ONCE = 1 << 20


class SupportCounter:
    """Counts any batch of itemsets, by whichever method is cheapest for it."""

    def __init__(self, baskets: Baskets) -> None:
        self._baskets = baskets
        self._words = -(-len(baskets) // 64)
        self._bitmaps: Bitmaps | None = None
        self._bitmap_of = np.full(len(baskets.names), -1, dtype=np.int32)

    def count(self, candidates: Candidates) -> Counts:
        """How many rows hold each candidate."""
        size, length = candidates.shape
        if not size or not len(self._baskets.items):
            return np.zeros(size, dtype=np.int64)
        if length == 1:
            return self._item_counts[candidates[:, 0]]
        if length == 2 and self._listing_cost < size * (self._words + _COST_OF_A_CANDIDATE):
            return count_pairs(self._baskets, candidates)
        if length == 2 or self._words <= _COST_OF_FINDING_A_PIVOT:
            return self._count_by_bitmaps(candidates)
        parts = slices(size, _PROJECTED_AT_ONCE)
        return np.concatenate([self._count_by_pivots(candidates[part]) for part in parts])

    @cached_property
    def _item_counts(self) -> Counts:
        return self._baskets.item_counts()

    @cached_property
    def _projections(self) -> Projections:
        return Projections(self._baskets, self._item_counts)

    @cached_property
    def _listing_cost(self) -> float:
        sizes = np.diff(self._baskets.offsets).astype(np.float64)
        pairs = float(np.square(sizes).sum()) / 2
        return _COST_OF_LISTING_A_PAIR * pairs + len(self._baskets.names) ** 2 / 2

    def _count_by_pivots(self, candidates: Candidates) -> Counts:
        budget = _LATER_GAIN * len(candidates) * (self._words - _COST_OF_FINDING_A_PIVOT)
        counts = self._projections.count(candidates, budget)
        return self._count_by_bitmaps(candidates) if counts is None else counts

    def _count_by_bitmaps(self, candidates: Candidates) -> Counts:
        rows = self._bitmap_of.take(candidates)
        if self._bitmaps is not None and rows.min() >= 0:
            return count_common(self._bitmaps, rows)
        wanted = self._bitmap_of >= 0
        wanted[candidates] = True
        items = wanted.nonzero()[0]
        bitmap_of = np.where(wanted, wanted.cumsum() - 1, -1).astype(np.int32)
        rows = bitmap_of.take(candidates)
        self._bitmaps = None
        counts = np.zeros(len(rows), dtype=np.int64)
        for block in bitmap_blocks(self._baskets, items):
            counts += count_common(block, rows)
        if len(self._baskets) <= block_rows(len(items)):
            self._bitmaps, self._bitmap_of = block, bitmap_of
        return counts
