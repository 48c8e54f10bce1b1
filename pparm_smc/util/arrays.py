"""Array idioms that the readers, the level loop, the counters and the writers share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_ITEMS = 2**16  # worked on at a time, so that temporaries stay in the processor's cache

Integers = NDArray[np.integer[Any]]
Indexes = NDArray[np.signedinteger[Any]]

_LARGEST_TABLE = 1 << 23
_TABLE_CELLS_PER_KEY = 1024


class KeyIndex:
    """Where keys lie in an ascending array: by a table where one is small, else by bisection."""

    def __init__(self, keys: Indexes, bound: int) -> None:
        self._keys = keys
        self._table = None
        if bound <= min(_LARGEST_TABLE, _TABLE_CELLS_PER_KEY * len(keys)):
            self._table = np.full(bound, -1, dtype=np.int32)
            self._table[keys] = np.arange(len(keys), dtype=np.int32)

    def find(self, keys: Indexes) -> NDArray[np.int32]:
        """The position of each key, or -1."""
        if self._table is not None:
            return self._table.take(keys)
        if not len(self._keys):
            return np.full(keys.shape, -1, dtype=np.int32)
        positions = self._keys.searchsorted(keys).astype(np.int32)
        positions[self._keys.take(positions, mode="clip") != keys] = -1
        return positions


def row_keys(rows: Indexes, width: int) -> NDArray[Any]:
    """A key for each row of numbers below `width`. Keys sort as the rows do."""
    if width ** rows.shape[1] < 2**63:
        keys: NDArray[Any] = rows @ width ** np.arange(rows.shape[1], dtype=np.int64)[::-1]
        return keys
    digits = np.ascontiguousarray(rows, np.min_scalar_type(width).newbyteorder(">"))
    return digits.view(f"S{digits.itemsize * rows.shape[1]}")[:, 0]


def slices(length: int, size: int) -> Iterator[slice]:
    """Cut 0..length into consecutive pieces of `size`."""
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))


def offsets_of(lengths: Integers) -> NDArray[np.int64]:
    """Where runs of these lengths start, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Integers, lengths: Integers) -> NDArray[np.int64]:
    """`range(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def row_blocks(offsets: NDArray[np.int64], most: int | None = None) -> Iterator[slice]:
    """Cut rows into runs of at most `most` rows and items. A longer row stands alone."""
    start, most = 0, most or BLOCK_ITEMS
    while start < len(offsets) - 1:
        ahead = offsets[start : start + most + 1]
        size = max(1, int(np.searchsorted(ahead, ahead[0] + most, side="right")) - 1)
        yield slice(start, start + size)
        start += size


def later_siblings(parents: Indexes) -> NDArray[np.int64]:
    """For each entry of an ascending array, how many after it are equal to it."""
    ends = np.cumsum(np.bincount(parents), dtype=np.int64)
    return ends.take(parents) - np.arange(1, len(parents) + 1)


def sibling_pairs(later: Indexes) -> Iterator[tuple[Indexes, Indexes]]:
    """Pair each i with i+1 .. i+later[i], in order, a block at a time."""
    offsets = offsets_of(later)
    for rows in row_blocks(offsets):
        firsts = np.arange(rows.start, rows.stop)
        seconds = (firsts + 1 - offsets[rows]).repeat(later[rows])
        seconds += np.arange(offsets[rows.start], offsets[rows.stop])
        yield firsts.repeat(later[rows]), seconds


def fold(
    combine: np.ufunc, values: NDArray[Any], rows: Indexes, first: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Combine `values[item]` over each row's items, once for a prefix that neighbours share.

    The first column is looked up in `first`, where that is given.
    """
    is_new = np.zeros(len(rows), dtype=np.bool_)
    is_new[:1] = True
    folded: NDArray[Any] | None = None
    heads = np.zeros(0, dtype=np.intp)
    for position, column in enumerate(rows.T):
        is_new[1:] |= column[1:] != column[:-1]
        if position == rows.shape[1] - 1:
            is_new[:] = True
        shorter_heads, heads = heads, is_new.nonzero()[0]
        if folded is None:
            folded = (values if first is None else first).take(column[heads], axis=0)
            continue
        if len(heads) > len(shorter_heads):
            starts_prefix = np.zeros(len(rows), dtype=np.bool_)
            starts_prefix[shorter_heads[1:]] = True
            folded = folded.take(starts_prefix[heads].cumsum(), axis=0)
        combine(folded, values.take(column[heads], axis=0), out=folded)
    assert folded is not None
    return folded


def objects(values: list[Any]) -> NDArray[np.object_]:
    """An array of Python objects, even if they are tuples."""
    return np.fromiter(values, dtype=object, count=len(values))
