"""Paillier keys and ciphertexts between parties. Whatever is not valid is blamed on its sender."""

from collections.abc import Iterable

import numpy as np

from pparm_smc.crypto.paillier import (
    Ciphertext,
    Packing,
    PrivateKey,
    PublicKey,
    seconds_per_power,
)
from pparm_smc.net.network import Network


class PaillierChannel:
    """One party's key, as a party sees it. Only the `holder` has the private half."""

    def __init__(
        self, net: Network, holder: int, public: PublicKey, private: PrivateKey | None
    ) -> None:
        self.net = net
        self.holder = holder
        self.public = public
        self._private = private

    @classmethod
    async def start(cls, net: Network, holder: int, bits: int) -> "PaillierChannel":
        """A fresh key. Reveals: its public half. Rounds: 1."""
        with net.phase("keys"):
            if net.me == holder:
                private = PrivateKey.generate(bits)
                net.kept("Paillier primes", private.primes)
                net.send_to(net.others, "public key", private.public.encode())
                return cls(net, holder, private.public, private)
            octets = await net.receive(holder, "public key", np.uint8, [bits // 8])
            with net.blaming(holder):
                return cls(net, holder, PublicKey.decode(octets), None)

    @property
    def private(self) -> PrivateKey:
        assert self._private is not None
        return self._private

    def encrypt(self, plaintexts: list[int]) -> list[Ciphertext]:
        self.net.count_public_key_operations(len(plaintexts))
        return (self._private or self.public).encrypt(plaintexts)

    def decrypt(self, ciphertexts: list[Ciphertext]) -> list[int]:
        self.net.count_public_key_operations(len(ciphertexts))
        return self.private.decrypt(ciphertexts)

    def send(self, receiver: int, label: str, ciphertexts: Iterable[Ciphertext]) -> None:
        self.net.send(receiver, label, self.public.encode_ciphertexts(ciphertexts))

    async def receive(self, sender: int, label: str, count: int) -> list[Ciphertext]:
        shape = (count, self.public.ciphertext_bytes)
        octets = await self.net.receive(sender, label, np.uint8, shape)
        with self.net.blaming(sender):
            return self.public.decode_ciphertexts(octets)


class PaillierCounts:
    """Each slot is just wide enough for a total of `bound`."""

    def __init__(self, link: PaillierChannel, bound: int) -> None:
        self._link = link
        self._packing = Packing(link.public.bits, max(bound, 1).bit_length())
        self.counts_per_ciphertext = self._packing.slots
        self.seconds_per_ciphertext = seconds_per_power(link.public.bits)
        self.send, self.receive = link.send, link.receive

    def encrypt(self, counts: list[int]) -> list[Ciphertext]:
        return self._link.encrypt(self._packing.pack(counts))

    def add(self, ciphertexts: Iterable[Ciphertext]) -> Ciphertext:
        return self._link.public.add(ciphertexts)

    def decrypt(self, ciphertexts: list[Ciphertext], counts: int, sender: int) -> list[int]:
        with self._link.net.blaming(sender):
            return self._packing.unpack(self._link.decrypt(ciphertexts), counts)
