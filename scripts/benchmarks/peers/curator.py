"""The pooled records, as a trusted curator has them. An itemset is a sorted tuple of columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Itemset = tuple[int, ...]
Estimates = dict[Itemset, float]
Integers = NDArray[np.int64]

_WORDS_AT_ONCE = 1 << 20


class Records:
    """Row r holds `items[offsets[r]:offsets[r + 1]]`, in any order."""

    def __init__(self, offsets: Integers, items: Integers, width: int) -> None:
        self.offsets, self.items, self.width = offsets, items, width
        self.lengths = np.diff(offsets)
        self.rows = np.arange(len(self.lengths)).repeat(self.lengths)  # of each entry of `items`
        self.item_counts = np.bincount(items, minlength=width)

    def __len__(self) -> int:
        return len(self.lengths)

    def shuffled(self, random: np.random.Generator) -> "Records":
        """With each row's items in a random order."""
        order = np.argsort(self.rows + random.random(len(self.items)), kind="stable")
        return Records(self.offsets, self.items[order], self.width)

    def only(self, items: Sequence[int]) -> "Records":
        wanted = np.zeros(self.width, np.bool_)
        wanted[items] = True
        return self._keep(wanted[self.items])

    def truncated(self, length: int) -> "Records":
        """With the first `length` items of each row."""
        return self._keep(np.arange(len(self.items)) - self.offsets[self.rows] < length)

    def _keep(self, entries: NDArray[np.bool_]) -> "Records":
        return Records(
            np.append(0, entries.cumsum())[self.offsets], self.items[entries], self.width
        )

    def columns(self, items: Sequence[int]) -> sparse.csc_array:
        entries = np.ones(len(self.items), np.int32), self.items, self.offsets
        return sparse.csr_array(entries, (len(self), self.width))[:, items].tocsc()

    def counts(self, itemsets: Integers) -> Integers:
        """Of itemsets of one length, one a row."""
        if itemsets.shape[1] == 1:
            return self.item_counts[itemsets[:, 0]]
        items = np.unique(itemsets)
        columns, places = self.columns(items), items.searchsorted(itemsets)
        if itemsets.shape[1] == 2:
            return (columns.T @ columns).toarray()[places[:, 0], places[:, 1]]
        cells = np.zeros((len(items), 64 * (len(self) // 64 + 1)), np.bool_)
        cells[columns.T.nonzero()] = True
        bitmaps = np.packbits(cells, axis=1).view(np.uint64)
        blocks = np.array_split(places, 1 + places.size * bitmaps.shape[1] // _WORDS_AT_ONCE)
        common = (np.bitwise_and.reduce(bitmaps[block], axis=1) for block in blocks)
        return np.concatenate([np.bitwise_count(w).sum(axis=1, dtype=np.int64) for w in common])


def commonest(estimates: Estimates, top: int) -> Estimates:
    return dict(sorted(estimates.items(), key=lambda entry: -entry[1])[:top])
