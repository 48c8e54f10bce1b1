"""Adding counts under homomorphic encryption, with an aggregator and a separate key holder."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

import numpy as np

from pparm_smc.crypto.rings import WordRing
from pparm_smc.mining.itemsets import Counts
from pparm_smc.mpc.forecast import forecast
from pparm_smc.net.network import Network
from pparm_smc.net.progress import paced

AGGREGATOR, KEY_HOLDER = 0, 1
Ciphertext = TypeVar("Ciphertext")

_SECONDS_PER_BLOCK = 0.5


class Cipher(Protocol[Ciphertext]):
    """An additive cipher for counts whose totals lie in 0..bound, under the key holder's key."""

    @property
    def counts_per_ciphertext(self) -> int: ...

    @property
    def seconds_per_ciphertext(self) -> float: ...

    def encrypt(self, counts: list[int]) -> list[Ciphertext]: ...

    def add(self, ciphertexts: Iterable[Ciphertext]) -> Ciphertext: ...

    def decrypt(self, ciphertexts: list[Ciphertext], counts: int, sender: int) -> list[int]: ...

    def send(self, receiver: int, label: str, ciphertexts: list[Ciphertext]) -> None: ...

    async def receive(self, sender: int, label: str, count: int) -> list[Ciphertext]: ...


async def encrypted_sum(
    net: Network, cipher: Cipher[Ciphertext], mine: Counts, bound: int
) -> Counts:
    """Everyone encrypts. Party 0 adds the ciphertexts, and party 1 decrypts only their sum.

    Reveals: the totals.
    Assumes: semi-honest parties; that the aggregator and the key holder do not collude. Rounds: 3.
    """
    slots, seconds = cipher.counts_per_ciphertext, cipher.seconds_per_ciphertext
    forecast(net, f"adding {len(mine):,} counts", 2 * len(mine) / slots * seconds)
    step = slots * max(1, int(_SECONDS_PER_BLOCK / seconds))

    sizes = []
    for block in paced(net, "encrypting counts", len(mine), step):
        encrypted = cipher.encrypt(mine[block].tolist())
        sizes.append(len(encrypted))
        if net.me == AGGREGATOR:
            theirs = [await cipher.receive(p, "encrypted counts", sizes[-1]) for p in net.others]
            sums = list(map(cipher.add, zip(encrypted, *theirs, strict=True)))
            cipher.send(KEY_HOLDER, "encrypted totals", sums)
        else:
            cipher.send(AGGREGATOR, "encrypted counts", encrypted)

    totals = np.zeros(len(mine), WordRing(bound).dtype)
    if net.me == KEY_HOLDER:
        for block, size in zip(paced(net, "decrypting", len(mine), step), sizes, strict=True):
            sums = await cipher.receive(AGGREGATOR, "encrypted totals", size)
            totals[block] = cipher.decrypt(sums, block.stop - block.start, AGGREGATOR)
    totals = await net.announce(KEY_HOLDER, "totals", totals, totals.dtype, totals.shape)
    return totals.astype(np.int64)
