"""The frequent itemsets that deletions can harm, and which rows support them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pparm_smc.mining.arrays import fold, slices
from pparm_smc.mining.bitsets import Bitmaps, bitmaps, count_common
from pparm_smc.mining.itemsets import Lattice
from pparm_smc.sanitize.hiding.database import Bools, Floats, Ints, Sheet, Target
from pparm_smc.sanitize.hiding.mined import Mined

_CELLS_AT_ONCE = 1 << 22
_TARGETS_ONE_BY_ONE = 200


class Watch:
    """Looks at a sheet through the itemsets that were frequent before any edit.

    `which` always indexes those itemsets. Answers follow the sheet as it now stands.
    """

    def __init__(self, sheet: Sheet, mined: Mined) -> None:
        assert mined.itemsets.counts is not None
        self.sheet = sheet
        self.mined = mined
        self.original_counts: Ints = mined.itemsets.counts
        self.everything = np.arange(len(mined.table))
        self._baskets = mined.baskets.select(mined.itemsets.names)
        self._codes = np.array([mined.code.get(name, -1) for name in sheet.names], dtype=np.int32)
        self._frequent = np.flatnonzero(self._codes >= 0)

    def supersets(self, targets: Sequence[Target]) -> Bools:
        return self.mined.supersets([self.sheet.names[i] for i in t.items] for t in targets)

    @cached_property
    def innocent(self) -> Bools:
        """Which itemsets can stay frequent when every target becomes infrequent."""
        return ~self.supersets(self.sheet.targets)

    @cached_property
    def border(self) -> Ints:
        """The revised positive border: the innocent itemsets that have no innocent superset."""
        maximal = self.innocent.copy()
        for wholes, subsets in Lattice(self.mined.itemsets).edges():
            maximal[subsets[self.innocent[wholes]]] = False
        return np.flatnonzero(maximal)

    def holds(self, which: Ints, items: Sequence[int]) -> Bools:
        """`[itemset, item]`: whether the itemset has the item."""
        found = [self.mined.has(self.sheet.names[item])[which] for item in items]
        return np.array(found, dtype=bool).reshape(len(items), len(which)).T

    def sharing(self, which: Ints, items: Sequence[int]) -> Ints:
        """Those of the itemsets that have any of the items."""
        return which[self.holds(which, items).any(axis=1)]

    def count(self, which: Ints, rows: Ints) -> Ints:
        """How many of the rows support each itemset."""
        return count_common(self._bitmaps(rows), self.mined.table[which])

    def reach(self, targets: Sequence[Target]) -> Ints:
        """A bound on the rows that each itemset can lose, if no deletion is made needlessly."""
        which = self.sharing(self.everything, range(len(self.sheet.names)))
        reach = np.zeros_like(self.original_counts)
        reach[which] = self.count(which, self.sheet.full_rows(*targets))
        if len(targets) > _TARGETS_ONE_BY_ONE:
            return reach
        tighter = np.zeros_like(reach)
        for target in targets:
            near = self.sharing(which, target.items)
            exposed = self.count(near, self.sheet.full_rows(target))
            tighter[near] += np.minimum(exposed, self.sheet.excess(target))
        return np.minimum(reach, tighter)

    def cover(self, which: Ints, rows: Ints) -> Bools:
        """`[itemset, row]`: whether the row supports the itemset."""
        common = fold(np.bitwise_and, self._bitmaps(rows), self.mined.table[which])
        bits = np.unpackbits(common.view(np.uint8), axis=1, count=len(rows), bitorder="little")
        return bits.view(bool)

    def supported_by(self, row: int) -> Ints:
        offsets = self._baskets.offsets
        held = np.zeros(len(self._baskets.names), dtype=bool)
        held[self._baskets.items[offsets[row] : offsets[row + 1]]] = True
        held[self._codes[self._frequent]] = self.sheet.cells[self._frequent, row]
        which = self.everything
        for column in self.mined.table.T:
            which = which[held[column[which]]]
        return which

    def impact(self, which: Ints, rows: Ints, weights: Floats) -> Floats:
        """`[row, column]`: `weights[itemset, column]` summed over the itemsets of each row."""
        total = np.zeros((len(rows), weights.shape[1]))
        for part in slices(len(rows), max(64, _CELLS_AT_ONCE // max(len(which), 1))):
            total[part] = self.cover(which, rows[part]).astype(np.float64).T @ weights
        return total

    def _bitmaps(self, rows: Ints) -> Bitmaps:
        table = bitmaps(self._baskets.take(rows))
        cells = self.sheet.cells.take(rows, axis=1)[self._frequent]
        packed = np.packbits(cells, axis=1, bitorder="little")
        table.view(np.uint8)[self._codes[self._frequent], : packed.shape[1]] = packed
        return table
