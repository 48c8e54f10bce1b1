"""Lining up records by id, so that no party learns whom the others know.

The parties first compare digests of their sets of ids in the gates. Equal sets need only be
sorted. Otherwise the rows follow the secure union of the ids' `tags`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from pparm_smc.mpc.circuits import all_equal
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.equality import digest_planes

OUTER_JOIN_LABELS = ("records", "overlaps", "union")  # of what each opens
ALIGNMENT_LABELS = ("same ids", *OUTER_JOIN_LABELS)


class Alignment(NamedTuple):
    """The joint table has `rows` rows, and this party's record i is its row `positions[i]`."""

    rows: int
    positions: NDArray[np.intp]
    overlaps: dict[tuple[int, ...], int]  # how many ids just each group of parties has

    @classmethod
    def of_same_ids(cls, positions: NDArray[np.intp], parties: int) -> "Alignment":
        return cls(len(positions), positions, {tuple(range(parties)): len(positions)})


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
        return Alignment.of_same_ids(positions, session.net.size)

    # The group library is slow to load, and equal sets do without it.
    from pparm_smc.mpc.sets.tags import outer_join

    return Alignment(*await outer_join(session.net, [str(one).encode() for one in ids]))


async def _everyone_has(session: Session, summary: bytes) -> bool:
    gates = session.gates
    planes = digest_planes(session, [summary])
    digests = await gates.share("digest of ids", planes, session.net.parties)
    return bool((await gates.open("same ids", await all_equal(gates, digests), 1))[0])
