"""Counting by bitmaps: one bit for each row that holds an item."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.itemsets import Counts
from pparm_smc.util.arrays import Indexes, fold, row_blocks, slices

Bitmaps = NDArray[np.uint64]

BITMAP_BYTES = 64 << 20  # held at once
_WORDS_AT_ONCE = 1 << 17
_WIDEST = 1 << 8  # words in a strip, whose bits a uint16 can count


def bitmaps(baskets: Baskets) -> Bitmaps:
    """One row of words an item. Row r of the baskets is bit r % 64 of word r // 64."""
    return _bitmaps(baskets, np.arange(len(baskets.names)), slice(0, len(baskets)))


def bitmap_blocks(baskets: Baskets, items: Indexes) -> Iterator[Bitmaps]:
    """The bitmaps of some items, over as many rows at a time as fit in `BITMAP_BYTES`."""
    for rows in slices(len(baskets), block_rows(len(items))):
        yield _bitmaps(baskets, items, rows)


def block_rows(items: int) -> int:
    """How many rows a block of bitmaps covers."""
    return 64 * max(1, BITMAP_BYTES // (8 * items))


def count_common(table: Bitmaps, rows: Indexes) -> Counts:
    """For each row of indexes into `table`, the number of bits that all those bitmaps have."""
    counts = np.zeros(len(rows), dtype=np.int64)
    for words in slices(table.shape[1], _WIDEST):
        strip = np.ascontiguousarray(table[:, words])
        for part in slices(len(rows), _WORDS_AT_ONCE // max(strip.shape[1], 4)):
            common = fold(np.bitwise_and, strip, rows[part])
            # On short rows einsum adds several times faster than sum.
            counts[part] += np.einsum("ij->i", np.bitwise_count(common).astype(np.uint16))
    return counts


def _bitmaps(baskets: Baskets, items: Indexes, rows: slice) -> Bitmaps:
    offsets = baskets.offsets[rows.start : rows.stop + 1]
    words = -(-(len(offsets) - 1) // 64)
    # Other items go to a spare last bitmap, which is cheaper than picking them out.
    table = np.zeros((len(items) + 1, words), dtype=np.uint64)
    starts = np.full(len(baskets.names), len(items) * words)
    starts[items] = np.arange(len(items)) * words
    for part in row_blocks(offsets):
        numbers = np.arange(part.start, part.stop)
        sizes = np.diff(offsets[part.start : part.stop + 1])
        cells = starts.take(baskets.items[offsets[part.start] : offsets[part.stop]])
        cells += (numbers >> 6).repeat(sizes)
        bits = np.uint64(1) << (numbers & 63).astype(np.uint64)
        # No bit is set twice, so adding is OR, and numpy has a fast path for adding.
        np.add.at(table.reshape(-1), cells, bits.repeat(sizes))
    return table[:-1]
