"""What the back ends for an honest majority have in common.

Multiplying two sharings of degree t locally gives one of degree 2t, which 2t + 1 parties can read
as XOR shares of the product. They then share that afresh, as in Ben-Or, Goldwasser and Wigderson.
A whole matrix product needs only one such resharing.
"""

from abc import abstractmethod

import numpy as np

from pparm_smc.crypto import bits, gf2
from pparm_smc.crypto.gf2 import Octets
from pparm_smc.mpc.backends.gates import Gates, Shared, xor_all
from pparm_smc.net.network import Array


class HonestMajorityGates(Gates):
    """2t + 1 parties compute. Assumes: at most t parties collude. Rounds: 1 or 2 for each AND."""

    small_batch = 2**17

    async def and_(self, left: Shared, right: Shared) -> Shared:
        if not self.computes:
            return left & right
        terms = zip(left, self._cofactors(right), strict=True)
        return await self._reshare("and", xor_all(mine & cofactor for mine, cofactor in terms))

    async def matrix_products(self, left: Octets, right: Octets, width: int) -> Shared:
        batch, rows, _ = left.shape
        parties = self.net.parties
        both = np.concatenate([left.reshape(-1), right.reshape(-1)])
        shares = await self.share("matrices", both, parties)
        if not self.computes:
            words = bits.word_count(batch * rows)
            return np.empty((0, width, len(parties), len(parties), words), np.uint64)

        lefts = np.concatenate([s[:, : left.size].reshape(-1, *left.shape) for s in shares], 2)
        rights = np.concatenate([s[:, left.size :].reshape(-1, *right.shape) for s in shares], 3)
        product = xor_all(map(gf2.multiply, lefts, self._cofactors(rights)))
        by_owners = product.reshape(batch, len(parties), rows, len(parties), -1)
        by_owners = by_owners.transpose(3, 1, 0, 2, 4)
        octets = by_owners.reshape(len(parties), len(parties), batch * rows, -1)
        return await self._reshare("matrix products", bits.planes_of_octets(octets, width))

    @abstractmethod
    def _cofactors(self, right: Shared) -> list[Array]:
        """What to multiply each component of a left share by, for an XOR share of the product."""

    @abstractmethod
    async def _reshare(self, label: str, part: Array) -> Shared:
        """Turn the computing parties' XOR shares into a fresh sharing."""
