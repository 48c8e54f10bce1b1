"""`kantarcioglu-clifton`: Kantarcioglu and Clifton's horizontal protocol (2004)."""

import secrets

import numpy as np

from pparm_smc.crypto import group
from pparm_smc.crypto.group import POINT_BYTES, Points
from pparm_smc.mining.itemsets import Mask
from pparm_smc.mpc.forecast import forecast
from pparm_smc.mpc.sets.commutative import (
    SECONDS_PER_MULTIPLICATION,
    decrypt_in_turn,
    distinct,
    encrypt_around,
    named_overlaps,
)
from pparm_smc.net.network import AtMost, Network
from pparm_smc.protocols.literature.announcements import announce_bits
from pparm_smc.protocols.literature.fdm import mine_with_pruning
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.util.cores import core_count

_FIRST, _SECOND = 0, 1


async def mine(party: Party) -> Findings:
    """Reveals, assumes and rounds: as `mine_with_pruning`, with `padded_union`."""
    return await mine_with_pruning(party, padded_union)


async def padded_union(net: Network, mine: Mask) -> Mask:
    """Which candidates any party has, by commutative encryption of lists padded with fakes.

    Reveals: the union; to the first two parties, the overlaps of the lists that they merge; and to
    all, from the length of the merged list, the number of duplicates.
    Assumes: semi-honest parties; DDH. Rounds: 2n + 1.
    """
    count, last = len(mine), net.size - 1
    multiplications = 2 * net.size**2 * count  # each party puts on, and takes off, each list's key
    seconds = multiplications * SECONDS_PER_MULTIPLICATION / core_count()
    forecast(net, f"uniting {count:,} candidates", seconds)

    # Every party encrypts every list. Fakes are random, so they match nothing.
    fakes = group.hash_to_points(secrets.token_bytes(32) for _ in range(count - int(mine.sum())))
    padded = np.concatenate([_points(np.flatnonzero(mine).tolist()), fakes])
    key = net.kept("union key", group.random_scalar())
    held = await encrypt_around(net, key, padded, [count] * net.size)

    held = await _merge(net, held)

    # Every party removes its key, and the last discards what is no candidate.
    decrypted = await decrypt_in_turn(net, key, held, net.size * count)
    union = None
    if decrypted is not None:
        union = np.isin(group.sort_keys(_points(list(range(count)))), group.sort_keys(decrypted))
    return await announce_bits(net, last, "union", union, count)


async def _merge(net: Network, held: Points) -> Points:
    """The first party collects from the third, fifth and so on, and the second from the rest.

    So neither is handed its own list under all keys, which the party before it ends with.
    """
    if net.me > _SECOND:
        net.send(_collector(net, net.me), "to merge", held)
        return held
    senders = [party for party in net.parties[2:] if _collector(net, party) == net.me]
    lists = [held, *[await net.receive(p, "to merge", np.uint8, held.shape) for p in senders]]
    owners = [net.names[(holder + 1) % net.size] for holder in (net.me, *senders)]
    if net.me == _FIRST:
        shape = (AtMost(net.size * len(held)), POINT_BYTES)
        lists.append(await net.receive(_SECOND, "merged", np.uint8, shape))
        owners.append("the rest")
    net.opened("overlaps", named_overlaps(owners, lists))
    merged = distinct(np.concatenate(lists))
    if net.me == _SECOND:
        net.send(_FIRST, "merged", merged)
    return merged


def _collector(net: Network, holder: int) -> int:
    # The last party ends with the first one's list, which must not go back to it.
    return _SECOND if holder % 2 or holder == net.size - 1 else _FIRST


def _points(candidates: list[int]) -> Points:
    return group.hash_to_points(b"candidate %d" % number for number in candidates)
