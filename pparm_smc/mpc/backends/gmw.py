"""GMW: XOR shares, with AND by oblivious transfer (Goldreich, Micali and Wigderson).

The AND of two XOR sharings is the XOR of all products of one party's left share and another's
right share. Each such product takes one random OT: the sender sends the difference of its two pads
plus its value, and the receiver adds that to its pad if it chose 1.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pparm_smc.crypto import bits, gf2
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.gf2 import Octets
from pparm_smc.crypto.iknp import BASE_OTS, Blocks
from pparm_smc.mpc.backends.gates import Estimate, Gates, Shared, xor_all
from pparm_smc.mpc.backends.ot import RandomOt
from pparm_smc.mpc.backends.seeds import Seeds
from pparm_smc.net.network import Array, Network
from pparm_smc.util.arrays import slices

_WORDS_PER_ROUND = 6000  # of choices, over all peers; each word costs a kilobyte on the wire


class GmwGates(Gates):
    """t + 1 parties compute. Assumes: one of them is honest. Rounds: 2 for each AND."""

    small_batch = 2**10
    bits_per_share = 0  # the computing parties draw theirs from seeds

    def __init__(self, net: Network, seeds: Seeds, collusion: int, ot: RandomOt) -> None:
        super().__init__(net, seeds, collusion, collusion + 1, one=[net.me == 0])
        self.ot = ot
        self.bits_per_and = collusion * (collusion + 1) * (BASE_OTS + 1)

    async def and_(self, left: Shared, right: Shared) -> Shared:
        product: Shared = np.ascontiguousarray(left & right)
        if not self.computes:
            return product
        peers = [party for party in self.computing if party != self.net.me]
        choices, values = (np.broadcast_to(x, product.shape).reshape(-1) for x in (left, right))
        for piece in slices(len(choices), _WORDS_PER_ROUND // len(peers)):
            as_receiver, as_sender = await self._multiply(
                peers, choices[piece], choices[piece], values[piece], _lowest_bits
            )
            product.reshape(-1)[piece] ^= xor_all([*as_receiver, *as_sender])
        return product

    async def matrix_products(self, left: Octets, right: Octets, width: int) -> Shared:
        net = self.net
        batch, rows, _ = left.shape
        inner, octets = right.shape[1:]
        # Pairs multiply their own matrices directly: products[right's owner, left's owner].
        products = np.zeros((net.size, net.size, batch * rows, octets), np.uint8)
        products[net.me, net.me] = gf2.multiply(left, right).reshape(-1, octets)
        queries = left.reshape(batch * rows, -1)
        step = max(1, 64 * _WORDS_PER_ROUND // (inner * len(net.others)))
        for block in slices(len(queries), step):
            piece = np.arange(block.start, block.stop)
            # The inner index goes first, so that summing over it adds whole rows.
            choices = bits.unpack(queries[piece]).T
            as_receiver, as_sender = await self._multiply(
                net.others,
                bits.pack(choices.reshape(-1)),
                np.repeat(choices[..., None] * np.uint8(255), octets, axis=2),
                _take_rows(right, piece // rows),
                partial(_first_octets, choices.shape, octets),
            )
            for peer, chosen, offered in zip(net.others, as_receiver, as_sender, strict=True):
                products[peer, net.me, piece] = np.bitwise_xor.reduce(chosen, axis=0)
                products[net.me, peer, piece] = np.bitwise_xor.reduce(offered, axis=0)
        planes = bits.planes_of_octets(products, width)
        return xor_all(await self.share("matrix products", planes, net.parties))

    def estimate_products(self, batch: int, rows: int, inner: int, width: int) -> Estimate:
        transfers = self.net.size * len(self.net.others) * batch * rows * inner
        return self.estimate(bits=transfers * (BASE_OTS + width))

    async def _multiply(
        self,
        peers: Sequence[int],
        choices: Words,
        choice_masks: Array,
        values: Array,
        truncate: Callable[[Blocks], Array],
    ) -> tuple[list[Array], list[Array]]:
        """XOR shares of our choices times each peer's values, and of its choices times ours."""
        chosen = [truncate(self.ot.choose(peer, choices)) for peer in peers]
        offered = []
        for peer in peers:
            for_zero, for_one = await self.ot.offer(peer, len(choices))
            for_one ^= for_zero
            self.net.send(peer, "corrections", truncate(for_one) ^ values)
            offered.append(truncate(for_zero))
        for peer, pads in zip(peers, chosen, strict=True):
            corrections = await self.net.receive(peer, "corrections", values.dtype, values.shape)
            pads ^= corrections & choice_masks
        return chosen, offered

    def _deal(self, label: str, secret: Array) -> Shared:
        me = self.net.me
        last = me if self.computes else 0
        masks = [self._random(me, party, secret) for party in self.computing if party != last]
        remainder = xor_all([secret, *masks])
        if self.computes:
            return remainder[None]
        self.net.send(last, label, remainder)
        return self.nothing(secret)

    async def _take(self, label: str, dealer: int, like: Array) -> Shared:
        if dealer not in self.computing and self.net.me == 0:
            return (await self.net.receive(dealer, label, like.dtype, like.shape))[None]
        return self._random(dealer, self.net.me, like)[None]

    def quorum_part(self, shared: Shared) -> Array:
        part: Array = shared[0]
        return part


def _lowest_bits(pads: Blocks) -> Words:
    return bits.pack(pads[:, 0].astype(np.uint8) & np.uint8(1))


def _first_octets(shape: tuple[int, ...], octets: int, pads: Blocks) -> Octets:
    """[*shape, octets]: the start of each pad, copied as one value because that is faster."""
    first = np.ndarray((shape[0] * shape[1],), f"V{octets}", pads.data, strides=(16,)).copy()
    return first.view(np.uint8).reshape(*shape, octets)


def _take_rows(matrices: Octets, which: Array) -> Octets:
    """[inner, len(which), octets]: the rows of the matrix that each query is multiplied by."""
    return matrices.transpose(1, 0, 2).take(which, axis=1)
