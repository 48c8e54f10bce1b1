"""Counting in sparse data by bitmaps that cover only the rows of a candidate's rarest item.

That item is the *pivot*. Each other item's bitmap is cut down to the pivot's rows once, which
makes it shorter by the pivot's rarity. Longer candidates consist of the same pairs, so later
levels find their bitmaps ready.
"""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.counting import bitsets
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.util.arrays import Indexes, KeyIndex, slices

# Costs are in units of one candidate's work on one word of its bitmaps.
_COST_OF_COPYING_A_WORD = 0.25
_COST_OF_LISTING_A_ROW = 8
_COST_OF_A_CALL = 15_000
_BITS_AT_ONCE = 1 << 20
_WORTH_SORTING = 128  # words in a bitmap, from which on sharing prefixes saves more than a sort


class Projections:
    """Bitmaps of pairs (pivot, other item). Items go by their rank, the rarest first."""

    def __init__(self, baskets: Baskets, item_counts: Counts) -> None:
        self._baskets = baskets
        self._by_rank = item_counts.argsort(kind="stable")
        self._rank = self._by_rank.argsort().astype(np.int32)
        self._rows = item_counts[self._by_rank]
        self._index = KeyIndex(np.zeros(0, dtype=np.int64), len(item_counts) ** 2)
        # Pairs are in order of their pivots, and those of one width share a table.
        self._tables: list[bitsets.Bitmaps] = []
        self._table_starts = np.zeros(0, dtype=np.intp)

    def count(self, candidates: Candidates, budget: float) -> Counts | None:
        """The counts, or None if they would cost more than `budget` operations on words."""
        ranks = np.sort(self._rank.take(candidates), axis=1)
        budget -= self._rows.take(ranks[:, 0]).sum() * (ranks.shape[1] - 1) / 64
        if budget < 0:
            return None
        keys = ranks[:, :1] * np.int64(len(self._rank)) + ranks[:, 1:]
        pairs = self._index.find(keys)
        if pairs.min() < 0:
            if not self._project(_distinct(keys), budget):
                return None
            pairs = self._index.find(keys)
        counts = np.empty(len(pairs), dtype=np.int64)
        leading = np.ascontiguousarray(pairs[:, 0])
        for start, table in zip(self._table_starts.tolist(), self._tables, strict=True):
            chosen = ((leading >= start) & (leading < start + len(table))).nonzero()[0]
            if table.shape[1] >= _WORTH_SORTING:
                chosen = chosen.take(np.lexsort(pairs.take(chosen, axis=0).T[::-1]))
            counts[chosen] = bitsets.count_common(table, pairs.take(chosen, axis=0) - start)
        return counts

    def _project(self, keys: Indexes, budget: float) -> bool:
        """Replace the bitmaps by those of `keys`, unless they cost too much time or memory."""
        pivots, others = np.divmod(keys, len(self._rank))
        ranks = _distinct(np.concatenate([pivots, others]))
        blocks = -(-len(self._baskets) // bitsets.block_rows(len(ranks)))
        firsts = np.diff(pivots, prepend=-1).nonzero()[0]
        rows, words = self._rows.take(pivots), len(self._baskets) / 64
        per_pair = rows + _COST_OF_COPYING_A_WORD * words
        per_pivot = _COST_OF_LISTING_A_ROW * rows[firsts] + words + _COST_OF_A_CALL * blocks
        cost = per_pair.sum() + per_pivot.sum()
        # Each block of rows starts on a new byte.
        widths = 1 << np.ceil(np.log2((rows // 8 + blocks + 7) // 8)).astype(np.int64)
        if cost > budget or 8 * widths.sum() > 2 * bitsets.BITMAP_BYTES:
            return False
        self._index = KeyIndex(keys, len(self._rank) ** 2)
        self._table_starts = np.diff(widths, prepend=0).nonzero()[0]
        self._tables = [
            np.zeros((len(same), same[0]), dtype=np.uint64)
            for same in np.split(widths, self._table_starts[1:])
        ]
        pivots, others = ranks.searchsorted(pivots), ranks.searchsorted(others)
        unfilled = [
            part
            for start, table in zip(self._table_starts, self._tables, strict=True)
            for part in np.split(
                table.view(np.uint8),
                firsts[(firsts > start) & (firsts < start + len(table))] - start,
            )
        ]
        for block in bitsets.bitmap_blocks(self._baskets, self._by_rank[ranks]):
            source = block.view(np.uint8)
            for number, (first, target) in enumerate(zip(firsts.tolist(), unfilled, strict=True)):
                partners = others[first : first + len(target)]
                filled = _copy_bits(source, pivots[first], partners, target)
                unfilled[number] = target[:, filled:]
        return True


def _copy_bits(
    source: NDArray[np.uint8], pivot: int, others: Indexes, target: NDArray[np.uint8]
) -> int:
    """Pack the bits that `others` have in the rows of `pivot`. Returns the bytes each takes."""
    occupied = (source[pivot] != 0).nonzero()[0]
    bits = (
        np.unpackbits(source[pivot].take(occupied), bitorder="little").view(np.bool_).nonzero()[0]
    )
    places = occupied.take(bits >> 3)
    masks = np.uint8(1) << (bits & 7).astype(np.uint8)
    filled = -(-len(bits) // 8)
    for part in slices(len(others), 1 + _BITS_AT_ONCE // max(len(bits), source.shape[1])):
        picked = source.take(others[part], axis=0).take(places, axis=1)
        picked &= masks
        target[part, :filled] = np.packbits(picked, axis=1)
    return filled


def _distinct(values: Indexes) -> Indexes:
    """As `np.unique`, which is several times slower on integers."""
    values = np.sort(values, axis=None)
    return values.compress(np.diff(values, prepend=-1) != 0)
