"""What all scalar products have in common: the columns, and a public plan for multiplying them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.mining.counting.bitsets import count_common
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.mpc.forecast import FEWER_CANDIDATES, cheaper_trust, forecast
from pparm_smc.mpc.session import Session

Nodes = NDArray[np.intp]
_NO_ITEM = np.iinfo(np.int32).max

_VECTORS_PER_PLAN = 2**17  # held at once, each over 64 rows at least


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
        bitmaps, own_row = self.bitmaps[:, words], self._own_rows()
        together: Words = bitmaps[own_row[parts[:, 0]]]
        for items in parts.T[1:]:
            longer = items != _NO_ITEM
            together[longer] &= bitmaps[own_row[items[longer]]]
        return together

    def count(self, itemsets: Candidates) -> Counts:
        """The count of each itemset, all of whose columns are this party's."""
        return count_common(self.bitmaps, self._own_rows().take(itemsets))

    def _own_rows(self) -> Nodes:
        rows: Nodes = np.cumsum(self.owner == self.me) - 1
        return rows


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
        """Multiply each itemset's parts in a chain. Chains that start alike share products.

        The owners take their turns by their numbers of distinct parts, unless starting from the
        commonest parts saves a fifth of the products. Every itemset has two owners or more.
        """
        items = np.ascontiguousarray(itemsets.T)
        owners = owner.astype(np.uint8).take(items)
        present = np.flatnonzero(np.bincount(owners.ravel())).tolist()
        parts = {o: _Parts.of(items, owners == o) for o in present}
        order = sorted(parts, key=lambda o: len(parts[o].distinct), reverse=not most_parts_last)
        leaves = np.concatenate([parts[o].distinct for o in order])
        leaf_owner = np.repeat(order, [len(parts[o].distinct) for o in order])

        chains = np.full((len(itemsets), min(len(order), itemsets.shape[1])), -1)
        length = np.zeros(len(itemsets), np.intp)
        for o in order:
            _, involved, which = parts[o]
            chains[involved, length[involved]] = which + np.argmax(leaf_owner == o)
            length[involved] += 1
        plan = cls(leaves, leaf_owner, *_products(chains, length, len(leaves)))
        if not plan.layers:
            return plan
        other = cls(leaves, leaf_owner, *_products(_commonest_first(chains), length, len(leaves)))
        # The owners' order is much the same at every level, so more of its products are reused.
        return other if 5 * other.products < 4 * plan.products else plan

    @property
    def products(self) -> int:
        return sum(len(layer.left) for layer in self.layers)

    @property
    def nodes(self) -> int:
        return len(self.leaves) + self.products

    def keys(self) -> list[frozenset[int]]:
        """The items of each node, which identify it from one batch to the next."""
        keys = [frozenset(leaf) - {_NO_ITEM} for leaf in self.leaves.tolist()]
        for left, right in self.layers:
            keys += [keys[a] | keys[b] for a, b in zip(left.tolist(), right.tolist(), strict=True)]
        return keys


class _Parts(NamedTuple):
    """One owner's distinct parts, the itemsets that have one, and which each of those has."""

    distinct: Candidates
    involved: Nodes
    which: Nodes

    @classmethod
    def of(cls, items: Candidates, owned: NDArray[np.bool_]) -> "_Parts":
        """Both arrays have a column for each itemset."""
        involved = np.flatnonzero(owned.any(axis=0))
        parts = np.where(owned, items, _NO_ITEM).T[involved]
        parts.sort(axis=1)
        which, padding = np.zeros(len(parts), np.intp), int(items.max()) + 1
        for column in parts.T[: owned.sum(axis=0, dtype=np.int32).max()]:
            codes, which = distinct_codes(which * (padding + 1) + np.minimum(column, padding))
        example = np.empty(len(codes), np.intp)
        example[which] = np.arange(len(which))
        return cls(parts[example], involved, which)


def distinct_codes(codes: Nodes) -> tuple[Nodes, Nodes]:
    """`np.unique` with its inverse, for natural numbers. Small ones need no sorting."""
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    used = np.zeros(codes.max() + 1, np.bool_)
    used[codes] = True
    return np.flatnonzero(used), (used.cumsum() - 1)[codes]


def _commonest_first(chains: Nodes) -> Nodes:
    """Reorder the chains of three leaves or more, as an FP-tree orders items."""
    is_long = chains[:, 2] >= 0
    long = chains[is_long]
    uses = np.append(np.bincount(long[long >= 0]), 0)  # the last is the padding's
    order = np.argsort(-uses[long], axis=1, kind="stable")
    reordered = chains.copy()
    reordered[is_long] = np.take_along_axis(long, order, axis=1)
    return reordered


def _products(chains: Nodes, length: Nodes, nodes: int) -> tuple[list[Pairs], Pairs]:
    """The layers and the final pairs of chains over this many leaves."""
    layers, so_far = [], chains[:, 0].copy()
    for depth in range(1, length.max() - 1):
        unfinished = length > depth + 1
        pairs, which = distinct_codes(so_far[unfinished] * nodes + chains[unfinished, depth])
        layers.append(Pairs(*np.divmod(pairs, nodes)))
        so_far[unfinished] = nodes + which
        nodes += len(pairs)
    return layers, Pairs(so_far, chains[np.arange(len(chains)), length - 1])


class ScalarProducts(ABC):
    """Counts itemsets of one table, and leaves each count as additive shares in `ring`."""

    ring: Ring
    most_parts_last = True

    def __init__(self, session: Session, columns: Columns, largest: int) -> None:
        """The ring must hold `largest`."""
        self.session = session
        self.net = session.net
        self.columns = columns

    async def count(self, itemsets: Candidates) -> Elements:
        """This party's share of each count. Reveals: nothing."""
        owners = self.columns.owner.astype(np.uint8).take(itemsets.T)
        one_owner = (owners == owners[:1]).all(axis=0)
        shares = np.zeros(len(itemsets), self.ring.dtype)

        mine = np.flatnonzero(one_owner & (owners[0] == self.net.me))
        shares[mine] = self.columns.count(itemsets[mine])

        joint = np.flatnonzero(~one_owner)
        if len(joint) and self.columns.rows:
            plans = list(self._plans(itemsets[joint]))
            seconds, sent = np.sum([self.cost(plan) for plan in plans], axis=0)
            if sent:
                remedies = [*FEWER_CANDIDATES, *cheaper_trust(self.session)]
                forecast(self.net, f"counting {len(joint):,} candidates", seconds, sent, remedies)
            shares[joint] = np.concatenate([await self.multiply(plan) for plan in plans])
        return shares

    def _plans(self, itemsets: Candidates) -> Iterator[Plan]:
        """As few as fit in memory, since each plan deals its parts anew."""
        plan = Plan.of(itemsets, self.columns.owner, most_parts_last=self.most_parts_last)
        pieces = min(-(-self.vectors(plan) // _VECTORS_PER_PLAN), len(itemsets))
        if pieces == 1:
            yield plan
            return
        for piece in np.array_split(itemsets, pieces):
            yield from self._plans(piece)

    def vectors(self, plan: Plan) -> int:
        """How many values `multiply` holds for each row."""
        return plan.nodes

    def cost(self, plan: Plan) -> tuple[float, float]:
        """About how many seconds `multiply` takes and bytes it sends; zeros if it forecasts."""
        return 0, 0

    @abstractmethod
    async def multiply(self, plan: Plan) -> Elements:
        """This party's shares of the plan's final dot products, in a table that has rows."""
