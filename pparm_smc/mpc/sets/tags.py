"""The outer join of differing sets of ids, through tags that no party can work out alone.

An id's tag is its point times every party's key: an oblivious pseudorandom function, which the
owner evaluates by sending its blinded list round the ring. The union of the tags is public, and
its order is that of the rows. A party recognises only its own tags in it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto import group
from pparm_smc.crypto.group import POINT_BYTES, Points
from pparm_smc.errors import PublicLimitError
from pparm_smc.limits import MAX_UNALIGNED_IDS
from pparm_smc.mpc.sets.commutative import (
    SECONDS_PER_MULTIPLICATION,
    Keyed,
    Overlaps,
    apply_key,
    unite_points,
)
from pparm_smc.net.events import Note
from pparm_smc.net.network import Network
from pparm_smc.util.cores import core_count


class OuterJoin(NamedTuple):
    """The size of the union of the ids, the row of each own id, and how many each group has."""

    rows: int
    positions: NDArray[np.intp]
    overlaps: Overlaps


async def outer_join(net: Network, ids: Sequence[bytes]) -> OuterJoin:
    """Unite everyone's ids. Rows follow the sorted tags.

    Reveals: the sizes of the sets and of their overlaps.
    Assumes: semi-honest parties, any n - 1 of whom may collude; DDH. Rounds: 3n + 2.
    """
    told = await net.broadcast("records", np.array(len(ids), np.uint64))
    sizes = net.opened("records", [int(size) for size in told])
    if max(sizes) > MAX_UNALIGNED_IDS:
        raise PublicLimitError(
            f"a party has {max(sizes):,} ids, and sets that differ may have at most "
            f"{MAX_UNALIGNED_IDS:,}; give every party the same ids, which align at once"
        )
    if net.me == 0:
        per_id = 3 * net.size - 1  # multiplications: to tag it, to encrypt it and to decrypt it
        seconds = per_id * sum(sizes) * SECONDS_PER_MULTIPLICATION / core_count()
        net.report(Note(f"aligning {sum(sizes):,} ids takes about {max(seconds, 1):,.0f} s"))

    tags = await _tags(net, ids, sizes)
    union, overlaps = await unite_points(net, tags, sizes)
    rows, mine = group.sort_keys(union), group.sort_keys(tags.plain)
    positions = np.searchsorted(rows, mine)
    if (positions >= len(rows)).any() or (rows[positions] != mine).any():
        raise net.blame(0, "sent a union that lacks some of our records")
    return OuterJoin(len(rows), positions, overlaps)


async def _tags(net: Network, ids: Sequence[bytes], sizes: list[int]) -> Keyed:
    """Each id's point under everyone's key. The owner blinds its list for the trip around.

    The list comes back as the tags under one more key, blind / key, which the union then uses.
    """
    following, previous = (net.me + 1) % net.size, (net.me - 1) % net.size
    key = net.kept("tag key", group.random_scalar())
    blind = net.kept("blind", group.random_scalar())

    held = apply_key(net, blind, group.hash_to_points(ids), net.me, "blinding ids")
    order = _secret_order(held)
    held = held[order]
    for hop in range(1, net.size + 1):
        net.send(following, "blinded ids", held)
        owner = (net.me - hop) % net.size
        held = await net.receive(previous, "blinded ids", np.uint8, (sizes[owner], POINT_BYTES))
        if owner != net.me:
            held = apply_key(net, key, held, previous, f"tagging list {hop}")
    held = held[np.argsort(order)]
    left_on = group.multiply_scalars(blind, group.invert_scalar(key))
    tags = apply_key(net, group.invert_scalar(left_on), held, previous, "unblinding ids")
    return Keyed(net.kept("tags", tags), held, left_on)


def _secret_order(blinded: Points) -> NDArray[np.intp]:
    """The party before the owner sees these points again in the union, where it can tell which
    are shared. In the file's order, that would show it which records those are.
    """
    return np.argsort(group.sort_keys(blinded))
