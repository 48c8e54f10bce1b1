"""Which parties hold different values? Asked without showing a value, or a hash of one."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto import bits
from pparm_smc.mpc.backends.gates import xor_all
from pparm_smc.mpc.circuits import all_equal
from pparm_smc.mpc.session import Session

_DIGEST_BYTES = 16


async def differ_from(
    session: Session, label: str, mine: Sequence[bytes], references: Sequence[int]
) -> NDArray[np.bool_]:
    """[value, party]: whether the party's value differs from that of the value's reference party.

    Reveals: those bits. Assumes: semi-honest parties, of whom at most t collude.
    Rounds: those of sharing and opening, and 7 layers of ANDs.
    """
    gates, parties = session.gates, session.net.parties
    shares = await gates.share("digests", digest_planes(session, mine), parties)
    reference = xor_all(shares[p] & bits.pack(np.equal(references, p)) for p in set(references))
    same = await all_equal(gates, [np.stack(shares, axis=2), reference[:, :, None]])
    return (await gates.open(label, gates.invert(same), len(mine))).T


def digest_planes(session: Session, values: Sequence[bytes]) -> bits.Words:
    """The bit planes of each value's digest, under the job's salt."""
    key = session.seeds.salt
    digests = [hashlib.blake2b(v, key=key, digest_size=_DIGEST_BYTES).digest() for v in values]
    octets = np.frombuffer(b"".join(digests), np.uint8).reshape(len(values), _DIGEST_BYTES)
    return bits.planes_of_octets(octets, 8 * _DIGEST_BYTES)
