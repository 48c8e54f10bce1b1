"""Set union and intersection by commutative encryption.

Elements are hashed to points of a prime-order group, and a key is a scalar. A list that has passed
every party is under all keys, whatever their order, so equal elements give equal points. Each
party shuffles what it passes on, so that nobody can follow an element. The union is that of
Clifton, Kantarcioglu, Vaidya, Lin and Zhu, and the intersection that of Vaidya and Clifton.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pparm_smc.crypto import group
from pparm_smc.crypto.group import POINT_BYTES, Points
from pparm_smc.mining.itemsets import Counts
from pparm_smc.mpc.sets.overlaps import (
    Groups,
    Overlaps,
    announce_overlaps,
    count_groups,
    holders_of,
)
from pparm_smc.net.events import Progress
from pparm_smc.net.network import AtMost, Network
from pparm_smc.util.cores import on_all_cores

SECONDS_PER_MULTIPLICATION = 5e-5  # on one core; only for estimates
_POINTS_PER_TASK = 512


def apply_key(net: Network, key: bytes, points: Points, sender: int, step: str) -> Points:
    """Multiply `sender`'s points by a key, on all cores, keeping their order."""

    def multiply(start: int) -> bytes:
        task = group.unstack(points[start : start + _POINTS_PER_TASK])
        return b"".join([group.multiply(key, point) for point in task])

    done = []
    with net.blaming(sender):
        for products in on_all_cores(multiply, range(0, len(points), _POINTS_PER_TASK)):
            done.append(products)
            net.report(Progress(step, min(len(done) * _POINTS_PER_TASK, len(points)), len(points)))
    net.count_public_key_operations(len(points))
    return group.stack(done)


def shuffled(points: Points) -> Points:
    """Sorted, which after a secret key is as good as a random order."""
    return points[np.argsort(group.sort_keys(points))]


def distinct(points: Points) -> Points:
    """Sorted, without repeats."""
    return points[np.unique(group.sort_keys(points), return_index=True)[1]]


async def encrypt_around(net: Network, key: bytes, mine: Points, sizes: list[int]) -> Points:
    """Pass every list around the ring, its owner first. Each party applies its key and shuffles.

    Returns the list of the next party in the ring, under all keys.
    Reveals: the lists' `sizes`; colluders can also count what their lists have in common.
    Assumes: DDH. Rounds: n - 1.
    """
    return await pass_around(net, key, apply_key(net, key, mine, net.me, "encrypting"), sizes)


async def pass_around(net: Network, key: bytes, encrypted: Points, sizes: list[int]) -> Points:
    """`encrypt_around`, for a list that is already under its owner's key."""
    following, previous = (net.me + 1) % net.size, (net.me - 1) % net.size
    held = shuffled(encrypted)
    for hop in range(1, net.size):
        net.send(following, "encrypted list", held)
        shape = (sizes[(net.me - hop) % net.size], POINT_BYTES)
        held = await net.receive(previous, "encrypted list", np.uint8, shape)
        held = shuffled(apply_key(net, key, held, previous, f"encrypting list {hop + 1}"))
    return held


async def decrypt_in_turn(
    net: Network, key: bytes, held: Points, most: int, *, back_to_first: bool = False
) -> Points | None:
    """Each party removes its key from the first party's list, and shuffles. The last returns it.

    With `back_to_first`, the first party takes the last turn instead of the first.
    Reveals: the list's length to all, its points to the last. Assumes: DDH.
    Rounds: n - 1, or n with `back_to_first`.
    """
    following, previous = (net.me + 1) % net.size, (net.me - 1) % net.size
    if net.me == 0 and back_to_first:
        net.send(following, "decrypting", held)
    if net.me > 0 or back_to_first:
        held = await net.receive(previous, "decrypting", np.uint8, (AtMost(most), POINT_BYTES))
    held = shuffled(apply_key(net, group.invert_scalar(key), held, previous, "decrypting"))
    if net.me == (0 if back_to_first else net.size - 1):
        return held
    net.send(following, "decrypting", held)
    return None


class Union(NamedTuple):
    """The sorted union, and for each group of parties how many points just they hold."""

    points: Points
    overlaps: Overlaps


class Keyed(NamedTuple):
    """A party's points, the same under a fresh secret key, and that key."""

    plain: Points
    encrypted: Points
    key: bytes


async def unite_points(net: Network, mine: Points | Keyed, sizes: list[int]) -> Union:
    """The union of sets of distinct points, of these public sizes.

    Every list gets everyone's key and is shuffled at each step. The first party drops repeats and
    the points in its own list. Everyone's key comes off the rest, and it adds its own back.

    Reveals: the union, and how many points each group of parties has in common. Except as those
    sizes imply, nobody learns which of its points another holds.
    Assumes: semi-honest parties, any n - 1 of whom may collude; DDH.
    Rounds: 2n + 1.
    """
    if not isinstance(mine, Keyed):
        key = group.random_scalar()
        mine = Keyed(mine, apply_key(net, key, mine, net.me, "encrypting"), key)
    held = await pass_around(net, net.kept("union key", mine.key), mine.encrypted, sizes)

    groups = None
    if net.me == 0:
        lists = [held] * net.size
        for holder in net.others:
            owner = (holder + 1) % net.size
            lists[owner] = await net.receive(
                holder, "to merge", np.uint8, (sizes[owner], POINT_BYTES)
            )
        groups = _holders(lists)
        held = distinct(np.concatenate(lists[1:]))
        held = held[~np.isin(group.sort_keys(held), group.sort_keys(lists[0]))]
    else:
        net.send(0, "to merge", held)
    overlaps = await announce_overlaps(net, 0, groups, sum(sizes))

    rest = await decrypt_in_turn(net, mine.key, held, sum(sizes), back_to_first=True)
    union = None if rest is None else distinct(np.concatenate([mine.plain, rest]))
    union = await net.announce(0, "union", union, np.uint8, (AtMost(sum(sizes)), POINT_BYTES))
    return Union(net.opened("union", union), net.opened("overlaps", overlaps))


def _holders(lists: Sequence[Points]) -> Groups:
    """The group of parties that has each distinct point."""
    points, which = np.unique(group.sort_keys(np.concatenate(lists)), return_inverse=True)
    ends = np.cumsum([len(one) for one in lists])
    return holders_of(dict(enumerate(np.split(which, ends[:-1]))), len(points))


async def intersection_sizes(net: Network, mine: Points, sizes: Sequence[int]) -> Counts | None:
    """Many intersections at once. Party p has a set of `sizes[p]` points in each `mine[i]`.

    Every set passes everyone, who encrypts and shuffles it, under a fresh key for each
    intersection. Party 0 counts the points that are in all of them; the others get None.

    Reveals: to party 0, or to others who collude, how many points each group of two or more
    parties has in common.
    Assumes: semi-honest parties, any n - 1 of whom may collude; DDH. Rounds: n.
    """
    following, previous = (net.me + 1) % net.size, (net.me - 1) % net.size
    keys = net.kept("intersection keys", [group.random_scalar() for _ in mine])

    def encrypt(sets: Points, sender: int) -> Points:
        pairs = zip(keys, sets, strict=True)
        return np.stack([shuffled(apply_key(net, *pair, sender, "encrypting")) for pair in pairs])

    async def receive(sender: int, label: str, owner: int) -> Points:
        shape = (len(mine), sizes[owner % net.size], POINT_BYTES)
        return await net.receive(sender, label, np.uint8, shape)

    held = encrypt(mine, net.me)
    for hop in range(1, net.size):
        net.send(following, "encrypted sets", held)
        held = encrypt(await receive(previous, "encrypted sets", net.me - hop), previous)

    # Each party now has the sets of the next one, under all keys.
    if net.me != 0:
        net.send(0, "to intersect", held)
        return None
    theirs = [await receive(holder, "to intersect", holder + 1) for holder in net.others]
    by_owner = [theirs[-1], held, *theirs[:-1]]
    found = [named_overlaps(net.names, sets) for sets in zip(*by_owner, strict=True)]
    everyone = tuple(net.names)
    return np.array([its.get(everyone, 0) for its in net.opened("overlaps", found)], np.int64)


def named_overlaps(names: Sequence[str], sets: Sequence[Points]) -> dict[tuple[str, ...], int]:
    """For each group of two or more, how many points are in their sets and in no other."""
    groups = count_groups(_holders(sets)).items()
    return {tuple(names[p] for p in holders): size for holders, size in groups if len(holders) > 1}
