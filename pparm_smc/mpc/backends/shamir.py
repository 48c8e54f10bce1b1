"""Bit-sliced Shamir sharing over GF(2^k), with the multiplication of Gennaro, Rabin and Rabin.

A secret bit is the constant term of a random polynomial of degree t, and a share is k bit planes.
Multiplying by a field constant is linear over GF(2), so dealing and opening are fixed patterns of
XORs of planes, which are worked out once.
"""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.binary_field import BinaryField
from pparm_smc.mpc.backends.gates import Shared, xor_all
from pparm_smc.mpc.backends.honest_majority import HonestMajorityGates
from pparm_smc.mpc.backends.seeds import Seeds
from pparm_smc.net.network import Array, Network

_MOST_WORDS_IN_ONE_ROUND = 2**15  # times t^2, as traffic is; above it bytes matter more than rounds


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

        # Each unseeded share, from the planes of the seeded ones followed by the secret bit.
        seeded = self._seeded_by(net.me)
        self._dealing = {}
        for party in set(self.computing) - set(seeded):
            weights = field.lagrange([*(holder + 1 for holder in seeded), 0], party + 1)
            pattern = np.hstack([field.matrix(weight) for weight in weights])
            self._dealing[party] = pattern[:, : collusion * field.degree + 1]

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

    def _quorum_part(self, shared: Shared) -> Array:
        part: Array = _apply(self._opening, shared)[0]
        return part

    def _cofactors(self, right: Shared) -> list[Array]:
        return list(_apply(self._multiplying, right))

    async def _reshare(self, label: str, part: Array) -> Shared:
        if part.size * self._collusion**2 <= _MOST_WORDS_IN_ONE_ROUND:
            return xor_all(await self.share(label, part, self.computing))
        # For one more round, those outside the quorum hand their parts to it, which halves the
        # dealing. One mask at least is from a party outside any tolerated coalition.
        net, others = self.net, self.computing[len(self.quorum) :]
        if net.me in others:
            masks = (self._mask(net.me, holder, part) for holder in self.quorum[1:])
            net.send(0, label, xor_all([part, *masks]))
        elif net.me == 0:
            part = xor_all(
                [part, *[await net.receive(p, label, part.dtype, part.shape) for p in others]]
            )
        else:
            part = xor_all([part, *(self._mask(other, net.me, part) for other in others)])
        return xor_all(await self.share(label, part, self.quorum))

    def _mask(self, party: int, holder: int, like: Array) -> Array:
        return self._random(party, holder, like, "hand over")


def _apply(pattern: NDArray[np.bool_], planes: Array) -> Array:
    """Each row of the pattern says which planes to XOR."""
    combined = np.zeros((len(pattern), *planes.shape[1:]), planes.dtype)
    for plane, selected in zip(combined, pattern, strict=True):
        np.bitwise_xor.reduce(planes[selected], axis=0, out=plane)
    return combined
