"""Do two parties write the same words in different cases? Asked without showing any word."""

import hashlib
from collections.abc import Collection
from itertools import combinations

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.mpc.circuits import all_of
from pparm_smc.mpc.session import Session

_SLOTS = 64


async def differing_in_case(session: Session, words: Collection[str]) -> list[tuple[int, int]]:
    """The pairs of parties that have a word in common, but for its case.

    Words are hashed to slots, ignoring case. Two parties clash where a slot's words are the same
    without their case and not with it. So a clash is missed if just one of them has another word
    in that slot.

    Reveals: which pairs clash, and not where.
    Assumes: semi-honest parties, of whom at most t collude. Rounds: 2, and 13 layers of ANDs.
    """
    net, gates = session.net, session.gates

    def digest(word: str) -> int:
        hashed = hashlib.blake2b(word.encode(), key=session.seeds.salt, digest_size=8).digest()
        return int.from_bytes(hashed)

    digests = np.zeros((2, _SLOTS), np.uint64)  # without case, and with it
    for word in words:
        # The slot needs no key, and without one the same words always give the same answer.
        slot = hashlib.blake2b(word.casefold().encode(), digest_size=1).digest()[0] % _SLOTS
        # A sum, as under XOR one party's two spellings would cancel and look like an empty slot.
        digests[:, slot] += np.array([digest(word.casefold()), digest(word)], np.uint64)
    shares = await gates.share("spellings", bits.planes_of(digests, 64), net.parties)

    pairs = list(combinations(net.parties, 2))
    differences = np.stack([shares[a] ^ shares[b] for a, b in pairs], axis=3)
    same = await all_of(gates, gates.invert(differences))
    fine = gates.invert(await gates.and_(same[:, 0], gates.invert(same[:, 1])))
    # A slot is part of a word's hash. So fold all slots into the lowest bit, and clear the rest.
    for shift in (32, 16, 8, 4, 2, 1):
        fine = await gates.and_(fine, fine >> np.uint64(shift))
    clashes = await gates.open("case clashes", gates.invert(fine) & np.uint64(1), 1)
    return [pair for pair, (clash,) in zip(pairs, clashes, strict=True) if clash]
