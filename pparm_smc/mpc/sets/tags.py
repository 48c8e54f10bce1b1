"""The outer join of differing sets of ids, through tags that no party can work out alone.

An id's tag is its point times every party's key: an oblivious pseudorandom function, which the
owner evaluates by sending its blinded list round the ring. The union of the tags is public, and
its order is that of the rows. A party recognises only its own tags in it.
"""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto import group
from pparm_smc.crypto.blocks import Blocks
from pparm_smc.crypto.group import POINT_BYTES, Points
from pparm_smc.mpc.sets.commutative import (
    SECONDS_PER_MULTIPLICATION,
    Keyed,
    apply_key,
    unite_points,
)
from pparm_smc.mpc.sets.overlaps import Alignment
from pparm_smc.net.network import Network


def cost_per_id(parties: int) -> tuple[float, int]:
    """About how many seconds of one core, and bytes, over all parties."""
    multiplications = 3 * parties - 1  # to tag it, to encrypt it and to decrypt it
    return multiplications * SECONDS_PER_MULTIPLICATION, multiplications * POINT_BYTES


async def outer_join(net: Network, digests: Blocks, sizes: list[int]) -> Alignment:
    """Unite the ids with these digests. `sizes` has each party's number.

    Reveals: the sizes of the sets' overlaps.
    Assumes: semi-honest parties, any n - 1 of whom may collude; DDH. Rounds: 3n + 1.
    """
    tags = await _tags(net, digests, sizes)
    union, overlaps = await unite_points(net, tags, sizes)
    rows, mine = group.sort_keys(union), group.sort_keys(tags.plain)
    positions = np.searchsorted(rows, mine)
    if (positions >= len(rows)).any() or (rows[positions] != mine).any():
        raise net.blame(0, "sent a union that lacks some of our records")
    return Alignment(len(rows), positions, overlaps)


async def _tags(net: Network, digests: Blocks, sizes: list[int]) -> Keyed:
    """Each id's point under everyone's key. The owner blinds its list for the trip around.

    The list comes back as the tags under one more key, blind / key, which the union then uses.
    """
    following, previous = (net.me + 1) % net.size, (net.me - 1) % net.size
    key = net.kept("tag key", group.random_scalar())
    blind = net.kept("blind", group.random_scalar())

    points = group.hash_to_points(digest.tobytes() for digest in digests)
    held = apply_key(net, blind, points, net.me, "blinding ids")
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
