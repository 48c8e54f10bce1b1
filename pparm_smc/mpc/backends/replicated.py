"""Shamir sharing of bits with t = 1, in the basis where an AND costs each computing party one bit.

A share over GF(4) is two bits. After a change of basis they are two of three bits whose XOR is
the secret: the replicated sharing of Araki, Furukawa, Lindell, Nof and Ohara.
"""

import numpy as np

from pparm_smc.mpc.backends.gates import Shared
from pparm_smc.mpc.backends.honest_majority import HonestMajorityGates
from pparm_smc.mpc.backends.seeds import Seeds
from pparm_smc.net.network import Array, Network


class ReplicatedGates(HonestMajorityGates):
    """The secret is z0 ^ z1 ^ z2, and party m holds z[m] and z[m + 1]."""

    def __init__(self, net: Network, seeds: Seeds) -> None:
        super().__init__(net, seeds, collusion=1, computing=3, one=[net.me == 0, net.me == 2])

    def _deal(self, label: str, secret: Array) -> Shared:
        me = self.net.me
        if self.computes:
            # The part that this computing party would not hold is zero, which saves a message.
            shared = np.empty((2, *secret.shape), secret.dtype)
            shared[0] = self._random(me, (me - 1) % 3, secret)
            self.net.send((me + 1) % 3, label, np.bitwise_xor(secret, shared[0], out=shared[1]))
            return shared
        z0, z1 = self._random(me, 0, secret), self._random(me, 0, secret)
        z2 = secret ^ z0 ^ z1
        self.net.send(1, label, np.stack([z1, z2]))
        self.net.send(2, label, np.stack([z2, z0]))
        return self.nothing(secret)

    async def _take(self, label: str, dealer: int, like: Array) -> Shared:
        me = self.net.me
        if dealer not in self.computing:
            if me == 0:
                return np.stack([self._random(dealer, me, like), self._random(dealer, me, like)])
            return await self.net.receive(dealer, label, like.dtype, (2, *like.shape))
        shared = np.zeros((2, *like.shape), like.dtype)
        if me == (dealer + 1) % 3:
            shared[0] = await self.net.receive(dealer, label, like.dtype, like.shape)
        else:
            shared[1] = self._random(dealer, me, like)
        return shared

    def _quorum_part(self, shared: Shared) -> Array:
        part: Array = shared[0] ^ shared[1] if self.net.me == 0 else shared[1]
        return part

    def _cofactors(self, right: Shared) -> list[Array]:
        return [right[0] ^ right[1], right[0]]

    async def _reshare(self, label: str, part: Array) -> Shared:
        masked = part ^ self.zero(self.computing, part)
        self.net.send((self.net.me - 1) % 3, label, masked)
        following = await self.net.receive((self.net.me + 1) % 3, label, part.dtype, part.shape)
        return np.stack([masked, following])
