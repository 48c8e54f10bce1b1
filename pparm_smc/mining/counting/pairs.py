"""Counting pairs in sparse data, by listing the pairs that each row holds."""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.util.arrays import offsets_of, row_blocks, slices

TABLE_CELLS = 1 << 23  # counters held at once
_AT_ONCE = 1 << 16


def count_pairs(baskets: Baskets, candidates: Candidates) -> Counts:
    """Count in a triangular table of all pairs, a band of first items at a time."""
    width = len(baskets.names)
    low, high = int(candidates[:, 0].min()), int(candidates[:, 0].max()) + 1
    starts = offsets_of(width - 1 - np.arange(width))
    counts = np.empty(len(candidates), dtype=np.int64)
    for band in row_blocks(starts[low : high + 1], TABLE_CELLS):
        firsts = range(low + band.start, low + band.stop)
        # The pair (a, b) is counted in cell origins[a] + b.
        origins = starts[:-1] - starts[firsts.start] - np.arange(1, width + 1)
        table = np.zeros(starts[firsts.stop] - starts[firsts.start], dtype=np.int32)
        _add_pairs(baskets, firsts, origins, table)
        for part in slices(len(candidates), _AT_ONCE):
            first, second = candidates[part].T
            found = table.take(origins.take(first) + second, mode="clip")
            in_band = len(firsts) == high - low or (first >= firsts.start) & (first < firsts.stop)
            np.copyto(counts[part], found, where=in_band)
    return counts


def _add_pairs(
    baskets: Baskets, firsts: range, origins: NDArray[np.int64], table: NDArray[np.int32]
) -> None:
    one = np.int32(1)
    for _, offsets, block in baskets.blocks():
        items = block.astype(np.intp)
        places = ((block >= firsts.start) & (block < firsts.stop)).nonzero()[0]
        following = (offsets[1:] - 1).repeat(np.diff(offsets)).take(places) - places
        # Sorted by how many items follow in the row, the places that have a partner at some
        # distance are a tail of the list.
        narrow = following.astype(np.min_scalar_type(following.max(initial=0)))
        places = places.take(narrow.argsort(kind="stable"))
        cells = origins.take(items.take(places))
        for distance, tail in enumerate(np.bincount(following).cumsum()[:-1].tolist(), start=1):
            pairs = items[distance:].take(places[tail:])
            pairs += cells[tail:]
            np.add.at(table, pairs, one)
