"""Lining up records by id, so that no party learns whom the others know.

The parties first compare digests of their sets of ids in the gates. Equal sets need only be
sorted. Otherwise the rows follow the secure union of the ids' `tags`.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto import bits
from pparm_smc.mpc.circuits import all_equal
from pparm_smc.mpc.session import Session

OUTER_JOIN_LABELS = ("records", "overlaps", "overlapping", "union")  # of what each opens
ALIGNMENT_LABELS = ("same ids", *OUTER_JOIN_LABELS)


class Alignment(NamedTuple):
    """The joint table has `rows` rows, and this party's record i is its row `positions[i]`."""

    rows: int
    positions: NDArray[np.intp]
    same_ids: bool


async def align(session: Session, ids: Sequence[str] | range) -> Alignment:
    """The outer join of everyone's distinct ids. A range stands for records without ids.

    Reveals: whether all the sets are equal; if not, their sizes and the sizes of their overlaps.
    Assumes: semi-honest parties, of whom at most t collude; DDH.
    Rounds: 2 and about 8 layers of ANDs for equal sets, and 3n + 2 more for others.
    """
    if isinstance(ids, range):
        order, summary = np.arange(len(ids)), msgspec.json.encode(len(ids))
    else:
        by_id = sorted(range(len(ids)), key=ids.__getitem__)
        order, summary = np.array(by_id, np.intp), msgspec.json.encode([ids[i] for i in by_id])
    if await _everyone_has(session, summary):
        positions = np.empty_like(order)
        positions[order] = np.arange(len(ids))
        return Alignment(len(ids), positions, same_ids=True)

    # The group library is slow to load, and equal sets do without it.
    from pparm_smc.mpc.sets.tags import outer_join

    rows, positions, _ = await outer_join(session.net, [str(one).encode() for one in ids])
    return Alignment(rows, positions, same_ids=False)


async def _everyone_has(session: Session, summary: bytes) -> bool:
    gates = session.gates
    digest = hashlib.blake2b(summary, key=session.seeds.salt, digest_size=16).digest()
    planes = bits.planes_of_octets(np.frombuffer(digest, np.uint8)[None], 8 * len(digest))
    digests = await gates.share("digest of ids", planes, session.net.parties)
    return bool((await gates.open("same ids", await all_equal(gates, digests), 1))[0])
