"""Counting itemsets in the joint table, where an item may be at several parties.

A record has an ancestor if any party has one of its items, which is 1 less the product of "this
party has none" over its holders. So a count with s such ancestors is a signed sum of 2^s scalar
products, and shares of those add up to shares of the count.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.rings import Elements
from pparm_smc.mining.itemsets import Candidates
from pparm_smc.mpc.products.plan import Columns, ScalarProducts
from pparm_smc.mpc.session import Session
from pparm_smc.protocols.joint_table import JointTable
from pparm_smc.util.arrays import row_keys

MakeProducts = Callable[[Session, Columns, int], ScalarProducts]


class JointCounter:
    def __init__(
        self,
        table: JointTable,
        make_products: Callable[[Columns, int], ScalarProducts],
        holders: Sequence[tuple[int, ...]],
        mine: Sequence[str],
        largest: int,
    ) -> None:
        """Item i is at `holders[i]`. This party's are `mine`, then empty ones as padding."""
        self._table, me = table, table.net.me
        self._columns = table.columns([party for its in holders for party in its], mine)
        sizes = np.array(list(map(len, holders)), np.int32)
        self._is_shared = sizes > 1
        # An item's columns, one for each holder, followed by -1.
        places = np.arange(sizes.max(initial=1), dtype=np.int32)
        first = (sizes.cumsum() - sizes).astype(np.int32)
        self._columns_of = np.where(places < sizes[:, None], first[:, None] + places, -1)
        own_shared = np.flatnonzero([len(its) > 1 for its in holders if me in its])
        self._columns.bitmaps[own_shared] ^= bits.pack(np.ones(self._columns.rows, np.bool_))
        self._products = make_products(self._columns, largest)
        self.ring = self._products.ring

    async def count(self, itemsets: Candidates) -> Elements:
        """This party's share of each count. Reveals: nothing. Rounds: those of `ScalarProducts`."""
        is_shared = self._is_shared[itemsets]
        if not is_shared.any():
            return await self._multiply(self._columns_of[itemsets, 0])
        owners, signs, terms = [], [], []
        for size in range(is_shared.sum(axis=1).max() + 1):
            for negated in map(list, combinations(range(itemsets.shape[1]), size)):
                chosen = np.flatnonzero(is_shared[:, negated].all(axis=1))
                used = ~is_shared[chosen]
                used[:, negated] = True
                columns = np.where(used[:, :, None], self._columns_of[itemsets[chosen]], -1)
                owners.append(chosen)
                signs.append((-1) ** size)
                terms.append(columns.reshape(len(chosen), self._columns_of[itemsets[0]].size))
        products = await self._multiply_ragged(np.concatenate(terms))

        shares = np.zeros(len(itemsets), self.ring.dtype)
        for chosen, sign in zip(owners, signs, strict=True):
            term, products = products[: len(chosen)], products[len(chosen) :]
            shares[chosen] = self.ring.combine([1, sign], [shares[chosen], term])
        return shares

    async def _multiply_ragged(self, rows: Candidates) -> Elements:
        """Rows of columns, with -1 for none. Each distinct one is multiplied once."""
        rows = np.sort(rows)
        keys = row_keys(rows + 1, len(self._columns.owner) + 1)
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        rows, products = rows[first], np.empty(len(first), self.ring.dtype)
        lengths = (rows >= 0).sum(axis=1)
        for length in np.unique(lengths):
            alike = lengths == length
            products[alike] = await self._multiply(rows[alike, rows.shape[1] - length :])
        return products[which]

    async def _multiply(self, rows: Candidates) -> Elements:
        rows = self._table.itemsets(self._columns, rows)
        if rows.shape[1]:
            return await self._products.count(rows)
        everything = self._columns.rows if self._table.net.me == 0 else 0
        return self.ring.reduce(np.full(len(rows), everything))
