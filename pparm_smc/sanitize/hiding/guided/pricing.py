"""The price of a deletion: how much it adds to a smooth penalty for side effects.

A pattern's margin is the number of rows that it can still lose. For a possible ghost rule, it is
the number that keeps it below the threshold. The penalty rises from 0 to 1 as the margin passes
zero, steeply if the pattern's width is small. So a deletion is dear when it brings a pattern near
to the threshold, and nearly free when the pattern is safe or is lost for good. Past zero the
penalty goes on rising by `recovery` times a logarithm, which draws a lost pattern back.

The penalty prices each itemset, and an incidence says which itemsets each deletion hits. It is
built from `cover[itemset, row]` and `holds[itemset, item]`.
"""

from dataclasses import dataclass, replace

import numpy as np

from pparm_smc.sanitize.arrays import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.side_effects import ProtectedPatterns
from pparm_smc.util.arrays import offsets_of, ranges

_SPARSE = 1 / 16  # of the cover; an entry of a list takes about as long as that many of a matrix
# In rows. A pattern exactly on a threshold is still found, so its margin must be above zero.
_SUPPORT_OFFSET, _CONFIDENCE_OFFSET = 0.5, 0.1


@dataclass(frozen=True)
class Penalty:
    protected: ProtectedPatterns
    widths: Floats
    recovery: float

    def total(self, counts: Floats) -> float:
        return float(self._per_pattern(np.minimum(*self._margins(counts))).sum())

    def prices(self, counts: Floats) -> Floats:
        """For each itemset, what losing one more row adds to the total."""
        protected = self.protected
        support, confidence = self._margins(counts)
        margins = np.minimum(support, confidence)
        now = self._per_pattern(margins)
        prices = np.bincount(protected.whole, self._per_pattern(margins - 1) - now, len(counts))
        if protected.confidence:
            eased = np.minimum(support, confidence + float(protected.confidence))
            raised = self._per_pattern(eased)
            prices += np.bincount(np.maximum(protected.antecedent, 0), raised - now, len(counts))
        return prices.astype(np.float64, copy=False)

    def sample(self, counts: Ints, size: int, spread: float, rng: np.random.Generator) -> "Penalty":
        """At most `size` patterns that stand for all, favouring those within `spread` rows.

        This is priority sampling (Duffield, Lund and Thorup), so totals stay unbiased.
        """
        if len(self.protected) <= size:
            return self
        widths = self.widths + spread
        distance = widths + np.abs(np.minimum(*self._margins(counts.astype(np.float64))))
        importance = np.abs(self.protected.weight) * widths / distance**2
        priority = importance / (1 - rng.random(len(importance)))
        order = np.argpartition(-priority, size)
        kept = np.sort(order[:size])
        protected = self.protected[kept]
        weight = protected.weight * np.maximum(1, priority[order[size]] / importance[kept])
        return Penalty(replace(protected, weight=weight), self.widths[kept], self.recovery)

    def _margins(self, counts: Floats) -> tuple[Floats, Floats]:
        """To each threshold, which is put between the last count that passes and the next."""
        protected = self.protected
        whole = counts[protected.whole]
        support = whole - (protected.min_count - _SUPPORT_OFFSET)
        if not protected.confidence:
            return support, support
        required = float(protected.confidence) * counts[protected.antecedent]
        confidence = whole - required + _CONFIDENCE_OFFSET
        return support, np.where(protected.antecedent < 0, np.inf, confidence)

    def _per_pattern(self, margins: Floats) -> Floats:
        weight = self.protected.weight
        safety = margins * np.sign(weight) / self.widths
        step = 0.5 - 0.5 * safety / (1 + np.abs(safety))
        each: Floats = np.abs(weight) * (step + self.recovery * np.log1p(np.maximum(-safety, 0)))
        return each


class DenseIncidence:
    """Two matrices, for data in which rows support many of the itemsets."""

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


class SparseIncidence:
    """For each cell, the list of itemsets that its deletion hits."""

    def __init__(self, cover: Bools, holds: Bools) -> None:
        self._size, self._shape = len(cover), (holds.shape[1], cover.shape[1])
        itemsets, rows = np.divmod(np.flatnonzero(cover), cover.shape[1])
        by_row = rows.astype(np.min_scalar_type(cover.shape[1])).argsort(kind="stable")
        itemsets, rows = itemsets[by_row], rows[by_row]
        items, entries = np.divmod(np.flatnonzero(holds.T[:, itemsets]), max(len(rows), 1))
        self._itemsets = itemsets[entries]
        cells = items * cover.shape[1] + rows[entries]
        self._lengths = np.bincount(cells, minlength=np.prod(self._shape))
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


Incidence = DenseIncidence | SparseIncidence


def incidence(cover: Bools, holds: Bools) -> Incidence:
    form = SparseIncidence if np.count_nonzero(cover) < _SPARSE * cover.size else DenseIncidence
    return form(cover, holds)
