"""Scalar products by correlated oblivious transfer (OT), in the manner of Gilboa.

For a bit b at the receiver and a number x at the sender, one OT leaves additive shares of b * x.
The sender keeps minus its first pad, and sends x plus the difference of its pads. A pad has 128
bits, so one OT serves several products with the same bit.
"""

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.iknp import Blocks
from pparm_smc.crypto.prg import AES_BLOCK_BYTES
from pparm_smc.crypto.rings import Elements, WordRing
from pparm_smc.mpc.backends.gmw import GmwGates
from pparm_smc.mpc.products.plan import Columns, Nodes, Pairs, Plan, ScalarProducts
from pparm_smc.mpc.session import Session
from pparm_smc.net.events import Progress
from pparm_smc.util.arrays import slices

_BYTES_PER_BLOCK = 2**23
_SECONDS_PER_BYTE = 4e-9  # that is sent; only for estimates


class OtProducts(ScalarProducts):
    """Owners multiply a shared column by their own bits, one after another.

    One transfer takes a row's bit of one part times that row's shares of every column that the
    part is paired with, and leaves additive shares of the products.

    Reveals: nothing. Assumes: semi-honest parties, any n - 1 of whom may collude.
    Rounds: for each block of rows, two for each owner of an itemset after its first.
    """

    most_parts_last = False  # transfers are counted by the receiver's parts

    def __init__(self, session: Session, columns: Columns, largest: int) -> None:
        super().__init__(session, columns, largest)
        assert isinstance(session.gates, GmwGates)
        self._ot = session.gates.ot
        self.ring = WordRing(largest)

    def vectors(self, plan: Plan) -> int:
        return plan.nodes + len(plan.final.left)

    def cost(self, plan: Plan) -> tuple[float, float]:
        holders = self._holders(plan).sum(axis=1)
        corrections = transfers = 0
        for left, right in [*plan.layers, plan.final]:
            senders = np.zeros(len(plan.leaves), np.intp)
            np.maximum.at(senders, right, holders[left])
            transfers += int(senders.sum())
            corrections += int(holders[left].sum()) * self.ring.dtype.itemsize
        sent = self.columns.rows * (transfers * AES_BLOCK_BYTES + corrections)
        return sent * _SECONDS_PER_BYTE, sent

    async def multiply(self, plan: Plan) -> Elements:
        net, dtype, holders = self.net, self.ring.dtype, self._holders(plan)
        steps = [self._batches(plan, holders, pairs) for pairs in [*plan.layers, plan.final]]
        my_leaves = np.flatnonzero(plan.leaf_owner == net.me)

        shares = np.zeros(len(plan.final.left), dtype)
        row_bytes = self.vectors(plan) * dtype.itemsize
        row_bytes += len(plan.leaves) * AES_BLOCK_BYTES
        step = max(1, _BYTES_PER_BLOCK // (64 * row_bytes))
        all_words = bits.word_count(self.columns.rows)
        for words in slices(all_words, step):
            net.report(Progress("multiplying rows", words.start, all_words))
            packed = np.zeros((len(plan.leaves), words.stop - words.start), np.uint64)
            packed[my_leaves] = self.columns.conjunctions(plan.leaves[my_leaves], words)
            table = bits.unpack(packed).astype(dtype)
            for pairs, batches in zip(plan.layers, steps, strict=False):
                table = np.concatenate([table, await self._transfer(pairs, batches, packed, table)])
            products = await self._transfer(plan.final, steps[-1], packed, table)
            shares += products.sum(axis=1, dtype=dtype)
        return shares

    def _holders(self, plan: Plan) -> Elements:
        """For each node and party, whether the party has a share of it."""
        holders: Elements = plan.leaf_owner[:, None] == np.arange(self.net.size)
        for left, right in plan.layers:
            holders = np.concatenate([holders, holders[left] | holders[right]])
        return holders

    def _batches(self, plan: Plan, holders: Elements, pairs: Pairs) -> list["_Batch"]:
        """The products that this party has a hand in, by sender and receiver."""
        me, lanes = self.net.me, AES_BLOCK_BYTES // self.ring.dtype.itemsize
        batches = []
        for peer in self.net.others:
            for sender, receiver in ((me, peer), (peer, me)):
                involved = holders[pairs.left, sender] & (plan.leaf_owner[pairs.right] == receiver)
                if involved.any():
                    batches.append(_Batch(sender, receiver, np.flatnonzero(involved), pairs, lanes))
        return batches

    async def _transfer(
        self, pairs: Pairs, batches: list["_Batch"], packed: Words, table: Elements
    ) -> Elements:
        net, ot, dtype = self.net, self._ot, self.ring.dtype
        products = np.zeros((len(pairs.left), table.shape[1]), dtype)
        chosen = [
            (batch, ot.choose(batch.sender, packed[batch.leaves], batch.spread))
            for batch in batches
            if batch.receiver == net.me
        ]
        for batch in batches:
            if batch.sender == net.me:
                words = len(batch.leaves) * packed.shape[1]
                pads = await ot.offer(batch.receiver, words, batch.spread)
                for_zero, for_one = (batch.lanes_of(pad, dtype) for pad in pads)
                net.send(batch.receiver, "corrections", table[batch.left] + for_zero - for_one)
                products[batch.products] -= for_zero
        for batch, pad in chosen:
            shape = (len(batch.products), table.shape[1])
            corrections = await net.receive(batch.sender, "corrections", dtype, shape)
            products[batch.products] += (
                batch.lanes_of(pad, dtype) + corrections * table[batch.right]
            )
        return products


class _Batch:
    """The products between one sender and one receiver. One pad serves several, a lane each."""

    def __init__(self, sender: int, receiver: int, products: Nodes, pairs: Pairs, lanes: int):
        self.sender, self.receiver = sender, receiver
        self.products = products[np.argsort(pairs.right[products], kind="stable")]
        self.left, self.right = pairs.left[self.products], pairs.right[self.products]
        self.leaves, first, leaf = np.unique(self.right, return_index=True, return_inverse=True)
        self._lane = (np.arange(len(products)) - first[leaf]) % lanes
        self._pad = np.cumsum(self._lane == 0) - 1
        self._leaf_of_pad = leaf[self._lane == 0]

    def spread(self, keys: Blocks) -> Blocks:
        repeated: Blocks = keys.reshape(len(self.leaves), -1, 2).take(self._leaf_of_pad, axis=0)
        return repeated

    def lanes_of(self, pads: Blocks, dtype: np.dtype[np.generic]) -> Elements:
        """[pad, row, 128 bits] as [product, row]."""
        return pads.view(dtype)[self._pad, :, self._lane]
