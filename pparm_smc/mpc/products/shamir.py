"""Scalar products on Shamir shares over a prime field.

The product of two shares lies on a polynomial of degree 2t, and so does a sum of such products.
So the last multiplication and the sum over all rows are local, and cost no message. Only the
products before it are shared afresh, as in Gennaro, Rabin and Rabin.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pparm_smc.crypto import bits, shamir
from pparm_smc.crypto.rings import MAX_PRIME_BITS, Elements, PrimeField
from pparm_smc.errors import PublicLimitError
from pparm_smc.limits import MAX_PARTIES
from pparm_smc.mpc.products.plan import Columns, Nodes, Pairs, Plan, ScalarProducts, distinct_codes
from pparm_smc.mpc.session import Session
from pparm_smc.net.progress import paced
from pparm_smc.util.arrays import slices
from pparm_smc.util.cores import core_count

_ELEMENTS_PER_BLOCK = 2**22
_ELEMENTS_PER_GATHER = 2**17
_CACHE_BYTES = 2**26
_GATHER_COSTS = 24  # multiply-adds of a matrix product, for each of a gathered dot product
_TILE_NODES = 2**11  # on each side

# Of one core at each computing party; only for estimates.
_SECONDS_PER_SHARE = 6e-9
_SECONDS_PER_TERM = 5e-11


class _Cache(NamedTuple):
    """The last batch's shares. The next level needs most of its parts again."""

    row: dict[frozenset[int], int]
    table: Elements


class ShamirProducts(ScalarProducts):
    """Owners share their parts of the itemsets, and 2t + 1 computing parties multiply them.

    With two owners, the dot product of the shares times a Lagrange weight is already an additive
    share of the count. With more, pairs are first multiplied and shared again.

    Reveals: nothing. Assumes: semi-honest parties, of whom at most t < n / 2 collude.
    Rounds: for each block of rows, one less than the most owners of an itemset.
    """

    ring: PrimeField

    def __init__(self, session: Session, columns: Columns, largest: int) -> None:
        super().__init__(session, columns, largest)
        if largest.bit_length() >= MAX_PRIME_BITS:
            raise PublicLimitError(
                "with this many records, --min-confidence must have fewer digits"
            )
        self.ring = PrimeField(largest)
        self._computing = session.gates.computing
        self._computes = session.gates.computes
        # 1, -1, 2, -2, ...: with t = 1, every weight in dealing is then a small integer.
        self._points = [(party // 2 + 1) * (-1) ** party for party in self._computing]
        self._weights = shamir.lagrange(self.ring, self._points, 0)
        self._cache = _Cache({}, np.empty((0, columns.rows), self.ring.dtype))

    def cost(self, plan: Plan) -> tuple[float, float]:
        computing, rows = len(self._computing), self.columns.rows
        dealt = rows * (len(plan.leaves) + computing * plan.products)
        terms = rows * sum(tile.terms for tile in _Tile.all_of(plan))
        seconds = computing * (dealt * _SECONDS_PER_SHARE + terms * _SECONDS_PER_TERM)
        sent = dealt * self.session.collusion * self.ring.packed_bits / 8
        return seconds / min(core_count(), computing), sent

    async def multiply(self, plan: Plan) -> Elements:
        rows, field = self.columns.rows, self.ring
        fits = plan.nodes * rows * field.dtype.itemsize <= _CACHE_BYTES
        keys = plan.keys() if fits or self._cache.row else []
        cached = np.full(plan.nodes, -1)
        cached[: len(keys)] = [self._cache.row.get(key, -1) for key in keys]
        kept = np.empty((plan.nodes if fits and self._computes else 0, rows), field.dtype)
        tiles = _Tile.all_of(plan) if self._computes else []

        step = 64 * max(1, _ELEMENTS_PER_BLOCK // (64 * plan.nodes))
        for block in paced(self.net, "multiplying rows", rows, step):
            table = await self._share_nodes(plan, cached, block)
            if len(kept):
                kept[:, block] = table
            for tile in tiles:
                tile.add(field, table)
        if fits:
            self._cache = _Cache({key: row for row, key in enumerate(keys)}, kept)

        shares = np.zeros(len(plan.final.left), field.dtype)
        for tile in tiles:
            shares[tile.itemsets] = field.combine([self._weights[self.net.me]], [tile.sums()])
        return shares

    async def _share_nodes(self, plan: Plan, cached: Nodes, block: slice) -> Elements:
        """Degree-t shares of every node, over one block of rows."""
        width, field = block.stop - block.start, self.ring
        table = np.empty((plan.nodes if self._computes else 0, width), field.dtype)
        if self._computes:
            table[cached >= 0] = self._cache.table[cached[cached >= 0], block]

        new = cached[: len(plan.leaves)] < 0
        dealt = {p: np.flatnonzero(new & (plan.leaf_owner == p)) for p in self.net.parties}
        words = slice(block.start // 64, bits.word_count(block.stop))
        mine = bits.unpack(self.columns.conjunctions(plan.leaves[dealt[self.net.me]], words), width)
        sizes = {owner: len(nodes) for owner, nodes in dealt.items() if len(nodes)}
        for owner, shares in (await self._share("parts", mine, sizes)).items():
            table[dealt[owner]] = shares

        first = len(plan.leaves)
        for left, right in plan.layers if self._computes else []:
            needed = np.flatnonzero(cached[first : first + len(left)] < 0)
            if len(needed):
                products = field.multiply(table[left[needed]], table[right[needed]])
                sizes = dict.fromkeys(self._computing, len(needed))
                reshared = await self._share("products", products, sizes)
                table[first + needed] = field.combine(self._weights, list(reshared.values()))
            first += len(left)
        return table

    async def _share(
        self, label: str, mine: Elements, sizes: Mapping[int, int]
    ) -> dict[int, Elements]:
        """Each dealer shares `sizes[dealer]` vectors. Returns the shares held here, by dealer."""
        net, field = self.net, self.ring
        shares = {}
        if net.me in sizes:
            # t shares come from seeds. With the secret they fix the polynomial.
            seeded = self._seeded_by(net.me)
            fixed = {self._points[m]: self._seeded_share(net.me, m, mine.shape) for m in seeded}
            for party in sorted(set(self._computing) - set(seeded), key=lambda m: m == net.me):
                share = shamir.interpolate(field, {0: mine} | fixed, self._points[party])
                if party == net.me:
                    shares[party] = share
                else:
                    net.send(party, label, field.pack(share))
        if not self._computes:
            return {}
        for dealer in sorted(sizes.keys() - {net.me}):
            shape = (sizes[dealer], mine.shape[1])
            if net.me in self._seeded_by(dealer):
                shares[dealer] = self._seeded_share(dealer, net.me, shape)
            else:
                packed = (shape[0], field.packed_length(shape[1]))
                received = await net.receive(dealer, label, np.uint8, packed)
                shares[dealer] = field.unpack(received, shape[1])
        return net.kept("held shares", dict(sorted(shares.items())))

    def _seeded_by(self, dealer: int) -> list[int]:
        return [party for party in self._computing if party != dealer][: self.session.collusion]

    def _seeded_share(self, dealer: int, holder: int, shape: tuple[int, ...]) -> Elements:
        return self.ring.random(self.session.seeds.stream(dealer, holder, "field shares"), shape)


class _Tile:
    """Some of a plan's final dot products, summed over the blocks of rows.

    Where they pair most of their left nodes with most of their right ones, one matrix product
    takes them all.
    """

    def __init__(self, itemsets: Nodes, pairs: Pairs) -> None:
        self.itemsets = itemsets
        self._pairs = pairs
        self._lefts, self._left_of = distinct_codes(pairs.left)
        self._rights, self._right_of = distinct_codes(pairs.right)
        cells = len(self._lefts) * len(self._rights)
        self.terms = min(cells, _GATHER_COSTS * len(itemsets))  # for each row
        self._is_matrix = self.terms == cells
        self._sums: list[Elements] = []

    @classmethod
    def all_of(cls, plan: Plan) -> list["_Tile"]:
        """A tile's right-hand leaves have one owner, since no owner's parts pair with its own."""
        left, right = plan.final
        leaves = np.arange(len(plan.leaves))
        columns = plan.leaf_owner + MAX_PARTIES * (leaves // _TILE_NODES)
        _, tile = distinct_codes(left // _TILE_NODES * (columns.max() + 1) + columns[right])
        in_order = tile.astype(np.min_scalar_type(tile.max())).argsort(kind="stable")
        groups = np.split(in_order, np.bincount(tile).cumsum()[:-1])
        return [cls(group, Pairs(left[group], right[group])) for group in groups]

    def add(self, field: PrimeField, table: Elements) -> None:
        if self._is_matrix:
            sums = field.all_dot_products(table[self._lefts], table[self._rights])
        else:
            left, right = self._pairs
            pieces = slices(len(left), max(1, _ELEMENTS_PER_GATHER // table.shape[1]))
            sums = np.concatenate(
                [field.dot_products(table[left[p]], table[right[p]]) for p in pieces]
            )
        self._sums = [field.sum([*self._sums, sums])]

    def sums(self) -> Elements:
        (sums,) = self._sums
        return sums[self._left_of, self._right_of] if self._is_matrix else sums
