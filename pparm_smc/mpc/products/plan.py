"""What all scalar products have in common: the columns, and a public plan for multiplying them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.mining.itemsets import Candidates
from pparm_smc.mpc.session import Session
from pparm_smc.util.arrays import slices

Nodes = NDArray[np.intp]
_NO_ITEM = np.iinfo(np.int32).max

_ITEMSETS_PER_PLAN = 2**17
_LOCAL_WORDS_PER_BLOCK = 2**19


@dataclass(frozen=True)
class Columns:
    """A table whose columns are spread over the parties, as one party sees it.

    `owner` is public. `bitmaps` has a row for each of this party's own columns, in order.
    """

    me: int
    rows: int
    owner: NDArray[np.intp]
    bitmaps: Words

    def conjunctions(self, parts: Candidates, words: slice = slice(None)) -> Words:
        """The AND of the columns of each part, all of them this party's."""
        own_row = np.cumsum(self.owner == self.me) - 1
        bitmaps = self.bitmaps[:, words]
        together: Words = bitmaps[own_row[parts[:, 0]]]
        for items in parts.T[1:]:
            longer = items != _NO_ITEM
            together[longer] &= bitmaps[own_row[items[longer]]]
        return together


class Pairs(NamedTuple):
    """Products to take. The right-hand nodes are always leaves."""

    left: Nodes
    right: Nodes


@dataclass(frozen=True)
class Plan:
    """Nodes are columns of bits, numbered: first the leaves, then each layer's products.

    A leaf is one owner's part of an itemset, padded. Each itemset's count is the dot product of
    its pair in `final`.
    """

    leaves: Candidates
    leaf_owner: NDArray[np.intp]
    layers: list[Pairs]
    final: Pairs

    @classmethod
    def of(cls, itemsets: Candidates, owner: NDArray[np.intp], *, most_parts_last: bool) -> "Plan":
        """Multiply each itemset's parts in a chain, with the owners in one order for all.

        Chains that start with the owners of the fewest distinct parts share the most products.
        Every itemset must have two owners or more.
        """
        owners = owner[itemsets]
        parts = {int(o): _distinct_parts(itemsets, owners == o) for o in np.unique(owners)}
        order = sorted(parts, key=lambda o: len(parts[o][0]), reverse=not most_parts_last)
        leaf_owner = np.repeat(order, [len(parts[o][0]) for o in order])

        chains = np.full((len(itemsets), len(order)), -1)
        length = np.zeros(len(itemsets), np.intp)
        for o in order:
            involved = np.flatnonzero((owners == o).any(axis=1))
            chains[involved, length[involved]] = parts[o][1] + np.argmax(leaf_owner == o)
            length[involved] += 1

        layers, nodes, so_far = [], len(leaf_owner), chains[:, 0].copy()
        for depth in range(1, length.max() - 1):
            unfinished = length > depth + 1
            codes = so_far[unfinished] * nodes + chains[unfinished, depth]
            pairs, which = np.unique(codes, return_inverse=True)
            layers.append(Pairs(*np.divmod(pairs, nodes)))
            so_far[unfinished] = nodes + which
            nodes += len(pairs)
        final = Pairs(so_far, chains[np.arange(len(itemsets)), length - 1])
        return cls(np.concatenate([parts[o][0] for o in order]), leaf_owner, layers, final)

    @property
    def nodes(self) -> int:
        return len(self.leaves) + sum(len(layer.left) for layer in self.layers)

    def keys(self) -> list[frozenset[int]]:
        """The items of each node, which identify it from one batch to the next."""
        keys = [frozenset(leaf) - {_NO_ITEM} for leaf in self.leaves.tolist()]
        for left, right in self.layers:
            keys += [keys[a] | keys[b] for a, b in zip(left.tolist(), right.tolist(), strict=True)]
        return keys


def _distinct_parts(itemsets: Candidates, owned: NDArray[np.bool_]) -> tuple[Candidates, Nodes]:
    """One owner's distinct parts, and the part of each itemset that has one."""
    involved = owned.any(axis=1)
    parts = np.sort(np.where(owned[involved], itemsets[involved], _NO_ITEM), axis=1)
    which = np.zeros(len(parts), np.intp)
    for items in parts.T[: owned.sum(axis=1).max()]:
        _, first, which = np.unique(which * 2**31 + items, return_index=True, return_inverse=True)
    return parts[first], which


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
