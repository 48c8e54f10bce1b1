"""Which itemsets each deletion would hit: as matrices for dense data, as a list for sparse.

Both are built from `cover[itemset, row]` and `holds[itemset, item]`.
"""

import numpy as np

from pparm_smc.data.baskets import offsets_of, ranges
from pparm_smc.sanitize.hiding.database import Bools, Floats, Ints

_SPARSE = 1 / 16  # of the cover; an entry of a list takes about as long as that many of a matrix


class Matrices:
    def __init__(self, cover: Bools, holds: Bools) -> None:
        self._cover = cover.T.astype(np.float32, order="C")
        self._holds = holds.T.astype(np.float32, order="C")

    def costs(self, prices: Floats) -> Floats:
        """`[row, item]`: the summed prices of the itemsets that the deletion would hit."""
        return (self._cover @ (self._holds * prices.astype(np.float32)).T).astype(np.float64)

    def hits(self, rows: Ints, items: Ints) -> Floats:
        """How many of these deletions, in distinct rows, hit each itemset."""
        deleted = items == np.arange(len(self._holds))[:, None]
        by_item = deleted.astype(np.float32) @ self._cover[rows] * self._holds
        return np.asarray(by_item.sum(axis=0), dtype=np.float64)


class Entries:
    def __init__(self, cover: Bools, holds: Bools) -> None:
        self._size, self._shape = len(cover), (holds.shape[1], cover.shape[1])
        itemsets, rows = np.divmod(np.flatnonzero(cover), cover.shape[1])
        by_row = rows.astype(np.min_scalar_type(cover.shape[1])).argsort(kind="stable")
        itemsets, rows = itemsets[by_row], rows[by_row]
        items, entries = np.divmod(np.flatnonzero(holds.T[:, itemsets]), max(len(rows), 1))
        self._itemsets = itemsets[entries]
        self._lengths = np.bincount(
            items * cover.shape[1] + rows[entries], None, np.prod(self._shape)
        )
        self._starts = offsets_of(self._lengths)[:-1]
        self._hitting = np.flatnonzero(self._lengths)

    def costs(self, prices: Floats) -> Floats:
        costs = np.zeros(len(self._lengths))
        costs[self._hitting] = np.add.reduceat(prices[self._itemsets], self._starts[self._hitting])
        return costs.reshape(self._shape).T

    def hits(self, rows: Ints, items: Ints) -> Floats:
        cells = items * self._shape[1] + rows
        hit = self._itemsets[ranges(self._starts[cells], self._lengths[cells])]
        return np.bincount(hit, minlength=self._size).astype(np.float64)


Exposure = Matrices | Entries


def exposure(cover: Bools, holds: Bools) -> Exposure:
    form = Entries if np.count_nonzero(cover) < _SPARSE * cover.size else Matrices
    return form(cover, holds)
