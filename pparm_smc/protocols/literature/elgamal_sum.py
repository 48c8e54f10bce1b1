"""`elgamal-sum`: elliptic-curve counting, in the manner of Chahar et al. (2017)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pparm_smc.crypto import elgamal
from pparm_smc.crypto.elgamal import POINT_BYTES, Ciphertext, Point, PrivateKey
from pparm_smc.mining.itemsets import Counts
from pparm_smc.mpc.homomorphic.sums import KEY_HOLDER, encrypted_sum
from pparm_smc.net.network import Network
from pparm_smc.protocols.literature.horizontal import mine_by_sums
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.util.arrays import slices
from pparm_smc.util.cores import on_all_cores

_OPERATIONS_PER_TASK = 64


async def mine(party: Party) -> Findings:
    """The first party, the combiner, adds everyone's ciphertexts. The second, the miner, decrypts.

    Reveals: every candidate's total.
    Assumes: semi-honest parties; DDH on P-256; that those two do not collude, as together they
    decrypt any party's message. Rounds: 1 for the key, and 3 a level.
    """
    net = party.net
    with net.phase("keys"):
        public, private = await _share_key(net)

    async def add(counts: Counts, bound: int) -> Counts:
        return await encrypted_sum(net, _ElGamalCounts(net, public, private, bound), counts, bound)

    return await mine_by_sums(party, add)


async def _share_key(net: Network) -> tuple[Point, PrivateKey | None]:
    if net.me == KEY_HOLDER:
        private = PrivateKey()
        net.kept("ElGamal key", private.secret)
        net.send_to(net.others, "public key", elgamal.encode([private.public]))
        return private.public, private
    (public,) = await _receive_points(net, KEY_HOLDER, "public key", 1)
    if public.is_point_at_infinity():
        raise net.blame(KEY_HOLDER, "sent a key that hides nothing")
    return public, None


@dataclass
class _ElGamalCounts:
    """One count to a ciphertext, since decrypting is a search."""

    net: Network
    public: Point
    private: PrivateKey | None
    bound: int
    counts_per_ciphertext = 1
    seconds_per_ciphertext = elgamal.SECONDS_PER_ENCRYPTION

    def encrypt(self, counts: list[int]) -> list[Ciphertext]:
        self.net.count_public_key_operations(len(counts))
        return _on_all_cores(partial(elgamal.encrypt, self.public), counts)

    def add(self, ciphertexts: Iterable[Ciphertext]) -> Ciphertext:
        return elgamal.add_up(ciphertexts)

    def decrypt(self, ciphertexts: list[Ciphertext], counts: int, sender: int) -> list[int]:
        key = self.private
        assert key is not None
        self.net.count_public_key_operations(counts)
        points = _on_all_cores(key.unmask, ciphertexts)
        with self.net.blaming(sender):
            return [key.logarithm(point, self.bound) for point in points]

    def send(self, receiver: int, label: str, ciphertexts: list[Ciphertext]) -> None:
        self.net.send(receiver, label, elgamal.encode(chain.from_iterable(ciphertexts)))

    async def receive(self, sender: int, label: str, count: int) -> list[Ciphertext]:
        points = await _receive_points(self.net, sender, label, 2 * count)
        return list(map(Ciphertext, points[::2], points[1::2]))


def _on_all_cores(work: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    tasks = [items[task] for task in slices(len(items), _OPERATIONS_PER_TASK)]
    return list(chain.from_iterable(on_all_cores(lambda task: list(map(work, task)), tasks)))


async def _receive_points(net: Network, sender: int, label: str, count: int) -> list[Point]:
    octets = await net.receive(sender, label, np.uint8, (count, POINT_BYTES))
    with net.blaming(sender):
        return elgamal.decode(octets)
