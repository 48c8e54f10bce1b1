"""Which parties hold different values? Asked without showing a value, or a hash of one."""

import hashlib
from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.mpc.circuits import all_equal
from pparm_smc.mpc.session import Session

_DIGEST_BYTES = 16


async def differing_pairs(
    session: Session, label: str, mine: Sequence[bytes]
) -> list[list[tuple[int, int]]]:
    """For each value, the pairs of parties that disagree on it.

    Reveals: those pairs. Assumes: semi-honest parties, of whom at most t collude.
    Rounds: 2, and 7 layers of ANDs.
    """
    gates, pairs = session.gates, list(combinations(session.net.parties, 2))
    shares = await gates.share("digests", digest_planes(session, mine), session.net.parties)
    sides = [np.stack([shares[pair[side]] for pair in pairs], axis=2) for side in (0, 1)]
    differ = await gates.open(label, gates.invert(await all_equal(gates, sides)), len(mine))
    return [list(compress(pairs, column)) for column in differ.T]


def digest_planes(session: Session, values: Sequence[bytes]) -> bits.Words:
    """The bit planes of each value's digest, under the job's salt."""
    key = session.seeds.salt
    digests = [hashlib.blake2b(v, key=key, digest_size=_DIGEST_BYTES).digest() for v in values]
    octets = np.frombuffer(b"".join(digests), np.uint8).reshape(len(values), _DIGEST_BYTES)
    return bits.planes_of_octets(octets, 8 * _DIGEST_BYTES)
