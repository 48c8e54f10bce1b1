"""Families of itemsets that are closed under subsets, and the parities of their counts.

The parity of S is the number of records with an even number of S's items, less those with an odd
number. It is the sum of (-2)^|X| count(X) over the subsets X of S, and in turn count(X) is the mean
of (-1)^|S| parity(S) over the subsets S of X. These are the Fourier coefficients of Barak et al.
A mean over many noisy parities has little noise, which is why dense data is measured that way.

Each transform is Yates's algorithm: step j combines every itemset with itself less its j-th item.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.util.arrays import Indexes

Itemset = tuple[int, ...]  # ascending item numbers
Padded = NDArray[np.int32]  # an itemset a row, followed by -1
Floats = NDArray[np.float64]


def padded(itemsets: Sequence[Itemset]) -> Padded:
    lengths = np.fromiter(map(len, itemsets), np.intp, len(itemsets))
    rows = np.full((len(itemsets), max(1, lengths.max(initial=0))), -1, np.int32)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = [i for each in itemsets for i in each]
    return rows


def unpadded(rows: Padded) -> list[Itemset]:
    return [tuple(row[:n]) for row, n in zip(rows.tolist(), lengths_of(rows).tolist(), strict=True)]


def lengths_of(rows: Padded) -> Indexes:
    lengths: Indexes = (rows >= 0).sum(axis=1)
    return lengths


def items_of(rows: Padded) -> Indexes:
    return np.flatnonzero(np.bincount(rows[rows >= 0]))


class Lattice:
    """It only grows. An itemset keeps its position, and the empty one is at 0."""

    def __init__(self) -> None:
        self.itemsets: list[Itemset] = [()]
        self.position: dict[Itemset, int] = {(): 0}
        self._pairs: list[list[tuple[int, int]]] = []  # [j]: an itemset, and it less its j-th item
        self._steps: list[tuple[Indexes, Indexes]] | None = None

    def __len__(self) -> int:
        return len(self.itemsets)

    def add(self, itemsets: Iterable[Itemset]) -> Indexes:
        """Add these and their subsets, and return the positions of these."""
        return np.array([self._add(itemset) for itemset in itemsets], np.intp)

    def parities(self, ring: Ring, counts: Elements) -> Elements:
        """It is linear, so it turns shares of the counts into shares of the parities."""
        return self._transform(counts, lambda own, subset: ring.combine([-2, 1], [own, subset]))

    def counts(self, parities: Floats) -> Floats:
        return self._transform(parities, lambda own, subset: (subset - own) / 2)

    def variances(self, of_parities: Floats) -> Floats:
        """Those of `counts`, for parities with independent noise."""
        return self._transform(of_parities, lambda own, subset: (subset + own) / 4)

    def spread(self, values: Floats, factor: float) -> Floats:
        """For each itemset, the sum of value(X) * factor^|X| over its supersets X.

        With 1 / 4, it is how much each parity's variance adds to a sum of counts' variances.
        """
        sums = values.copy()
        for itemsets, subsets in reversed(self.steps):
            sums[itemsets] *= factor
            sums += np.bincount(subsets, sums[itemsets], len(self))
        return sums

    def least_below(self, values: NDArray[Any]) -> NDArray[Any]:
        """The least value of each itemset's subsets, itself included."""
        return self._transform(values, np.minimum)

    def most_above(self, values: Floats) -> Floats:
        """The greatest value of each itemset's supersets, itself included."""
        most = values.copy()
        for itemsets, subsets in reversed(self.steps):
            np.maximum.at(most, subsets, most[itemsets])
        return most

    @property
    def steps(self) -> list[tuple[Indexes, Indexes]]:
        if self._steps is None:
            self._steps = [(both[:, 0], both[:, 1]) for both in map(np.array, self._pairs)]
        return self._steps

    def _transform(self, values: NDArray[Any], combine: Callable[..., Any]) -> NDArray[Any]:
        values = values.copy()
        for itemsets, subsets in self.steps:
            values[itemsets] = combine(values[itemsets], values[subsets])
        return values

    def _add(self, itemset: Itemset) -> int:
        if (position := self.position.get(itemset)) is None:
            subsets = [self._add(itemset[:j] + itemset[j + 1 :]) for j in range(len(itemset))]
            position = self.position[itemset] = len(self.itemsets)
            self.itemsets.append(itemset)
            if len(itemset) > len(self._pairs):
                self._pairs.append([])
            for pairs, subset in zip(self._pairs, subsets, strict=False):
                pairs.append((position, subset))
            self._steps = None
        return position
