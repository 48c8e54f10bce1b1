"""Bit-sliced Shamir sharing over GF(2^k).

A secret bit is the constant term of a random polynomial of degree t, and a share is k bit planes.
Multiplying by a field constant is linear over GF(2), so dealing and opening are fixed patterns of
XORs of planes, which are worked out once.

A product is shared afresh in one of two ways. As in Gennaro, Rabin and Rabin, every computing party
deals its part, which takes one round and about 2t^2 k bits. As in Damgård and Nielsen, the product
is opened under a shared random mask through one party in turn, which takes two rounds and, with the
making of the mask, about (2k + 4) t bits.
"""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.binary_field import BinaryField
from pparm_smc.crypto.prg import Prg
from pparm_smc.mpc.backends.gates import Shared, xor_all
from pparm_smc.mpc.backends.honest_majority import HonestMajorityGates
from pparm_smc.mpc.backends.seeds import Seeds
from pparm_smc.net.network import Array, Network
from pparm_smc.util.arrays import slices

# Up to these, a round matters more than bytes and messages. The words are times t^2, as traffic is.
_MOST_WORDS_IN_ONE_ROUND = 2**15
_MOST_COLLUSION_IN_ONE_ROUND = 4

# Masks are made ahead, since making any number of them takes a message between most pairs.
_SPARE_MASK_WORDS = range(2**10, 2**15)
_WORDS_IN_CACHE = 2**16


class ShamirGates(HonestMajorityGates):
    """Party m holds each polynomial's value at the point m + 1, as k bit planes.

    A dealer takes t shares from seeds. With the secret they fix the polynomial, so it sends only
    the rest.
    """

    def __init__(self, net: Network, seeds: Seeds, collusion: int) -> None:
        field = BinaryField(2 * collusion + 1)
        one = [plane == 0 for plane in range(field.degree)]
        super().__init__(net, seeds, collusion, 2 * collusion + 1, one)
        self._planes = field.degree
        self._collusion = collusion
        self.bits_per_share = collusion * field.degree
        self.bits_per_and = self.bits_per_share * (2 - 1 / (collusion + 1)) + 4 * collusion

        # Each unseeded share, from the planes of the seeded ones followed by the secret bit.
        seeded = self._seeded_by(net.me)
        self._dealing = {}
        for party in set(self.computing) - set(seeded):
            weights = field.lagrange([*(holder + 1 for holder in seeded), 0], party + 1)
            pattern = np.hstack([field.matrix(weight) for weight in weights])
            self._dealing[party] = pattern[:, : collusion * field.degree + 1]

        # The generator of a Reed-Solomon code. Any t + 1 of its 2t + 1 columns of blocks are
        # invertible, so what it makes is random if t + 1 of the dealers' inputs are.
        points = [party + 1 for party in self.quorum]
        self._mixing = np.hstack(
            [
                np.vstack([field.matrix(weight) for weight in field.lagrange(points, party + 1)])
                for party in self.computing
            ]
        )
        self._masks = np.empty((field.degree, 0), np.uint64)
        self._mask_words_used = 0
        self._opener = 0

        # A secret is one bit, so only the lowest plane of a weighted share matters.
        if net.me in self.quorum:
            weight = field.lagrange([party + 1 for party in self.quorum], 0)[net.me]
            self._opening = field.matrix(weight)[:1]
        if self.computes:
            weight = field.lagrange([party + 1 for party in self.computing], 0)[net.me]
            shifted = (field.multiply(weight, 1 << plane) for plane in range(field.degree))
            self._multiplying = np.array([field.matrix(element)[0] for element in shifted])

    def _seeded_by(self, dealer: int) -> list[int]:
        return [(dealer + 1 + step) % len(self.computing) for step in range(self._collusion)]

    def _seeded_share(self, dealer: int, holder: int, like: Array) -> Shared:
        stream = self.seeds.stream(dealer, holder, "bit shares")
        return stream.array((self._planes, *like.shape), like.dtype)

    def _deal(self, label: str, secret: Array) -> Shared:
        me = self.net.me
        seeded = [self._seeded_share(me, holder, secret) for holder in self._seeded_by(me)]
        known = np.concatenate([*seeded, secret[None]])
        shares = {party: _apply(pattern, known) for party, pattern in self._dealing.items()}
        own = shares.pop(me, self.nothing(secret))
        for party, share in shares.items():
            self.net.send(party, label, share)
        return own

    async def _take(self, label: str, dealer: int, like: Array) -> Shared:
        if self.net.me in self._seeded_by(dealer):
            return self._seeded_share(dealer, self.net.me, like)
        return await self.net.receive(dealer, label, like.dtype, (self._planes, *like.shape))

    def quorum_part(self, shared: Shared) -> Array:
        part: Array = _apply(self._opening, shared)[0]
        return part

    def _cofactors(self, right: Shared) -> list[Array]:
        return list(_apply(self._multiplying, right))

    async def _reshare(self, label: str, part: Array) -> Shared:
        net, t = self.net, self._collusion
        if t <= _MOST_COLLUSION_IN_ONE_ROUND and part.size * t**2 <= _MOST_WORDS_IN_ONE_ROUND:
            return xor_all(await self.share(label, part, self.computing))
        mask = (await self._take_masks(part.size)).reshape(self._planes, *part.shape)
        # The sharing of zero leaves the opener nothing to learn but the XOR of all parts.
        masked = part ^ self.zero(self.computing, part)
        if net.me in self.quorum:
            masked ^= self.quorum_part(mask)
        self._opener = opener = (self._opener + 1) % len(self.computing)
        if net.me == opener:
            for party in self.computing:
                if party != opener:
                    masked ^= await net.receive(party, label, part.dtype, part.shape)
            net.send_to(self.computing, label, masked)
        else:
            net.send(opener, label, masked)
            masked = await net.receive(opener, label, part.dtype, part.shape)
        mask[0] ^= masked  # adding a public bit to a polynomial adds it to every share
        return mask

    async def _take_masks(self, words: int) -> Shared:
        """Shares of random bits that no t parties know anything of. Each is handed out once."""
        self._mask_words_used += words
        if (lacking := words - self._masks.shape[1]) > 0:
            spare = min(max(self._mask_words_used, _SPARE_MASK_WORDS.start), _SPARE_MASK_WORDS.stop)
            self._masks = np.hstack([self._masks, await self._make_masks(lacking + spare)])
        taken, self._masks = self._masks[:, :words].copy(), self._masks[:, words:]
        return taken

    async def _make_masks(self, words: int) -> Shared:
        """Each party deals k random planes, and mixing them gives (t + 1) k. Rounds: 1."""
        mine = Prg().array((self._planes, -(-words // len(self._mixing))), np.uint64)
        self.net.kept("random bits", mine)
        dealt = np.concatenate(await self.share("random bits", mine, self.computing), axis=1)
        return np.stack([_apply(self._mixing, plane).reshape(-1) for plane in dealt])


def _apply(pattern: NDArray[np.bool_], planes: Array) -> Array:
    """Each row of the pattern says which planes to XOR."""
    flat = planes.reshape(len(planes), -1)
    combined = np.empty((len(pattern), flat.shape[1]), planes.dtype)
    for columns in slices(flat.shape[1], max(_WORDS_IN_CACHE // len(planes), 2**9)):
        block = flat[:, columns]
        for plane, selected in zip(combined[:, columns], pattern, strict=True):
            np.bitwise_xor.reduce(block[selected], axis=0, out=plane)
    return combined.reshape(len(pattern), *planes.shape[1:])
