"""Secure scalar products: counting the rows in which columns of different parties are all 1."""

from abc import ABC, abstractmethod

import numpy as np

from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.mining.itemsets import Candidates
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.mpc.session import Session
from pparm_smc.util.arrays import slices

_ITEMSETS_PER_PLAN = 2**17
_LOCAL_WORDS_PER_BLOCK = 2**19


class ScalarProducts(ABC):
    """Counts itemsets of one table, and leaves each count as additive shares in `ring`."""

    ring: Ring

    def __init__(self, session: Session, columns: Columns, largest: int) -> None:
        """The ring must hold `largest`."""
        self.session = session
        self.net = session.net
        self.columns = columns

    async def count(self, itemsets: Candidates) -> Elements:
        """This party's share of each count. Reveals: nothing."""
        owners = self.columns.owner[itemsets]
        one_owner = (owners == owners[:, :1]).all(axis=1)
        shares = np.zeros(len(itemsets), self.ring.dtype)

        mine = np.flatnonzero(one_owner & (owners[:, 0] == self.net.me))
        step = max(1, _LOCAL_WORDS_PER_BLOCK // max(1, self.columns.bitmaps.shape[1]))
        for part in slices(len(mine), step):
            block = mine[part]
            shares[block] = np.bitwise_count(self.columns.conjunctions(itemsets[block])).sum(axis=1)

        joint = np.flatnonzero(~one_owner)
        for part in slices(len(joint) if self.columns.rows else 0, _ITEMSETS_PER_PLAN):
            block = joint[part]
            shares[block] = await self.count_across_owners(itemsets[block])
        return shares

    @abstractmethod
    async def count_across_owners(self, itemsets: Candidates) -> Elements:
        """`count`, for itemsets that each have two owners or more, in a table that has rows."""
