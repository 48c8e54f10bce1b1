"""How many elements just each group of parties has. A group travels as a bit mask."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.net.network import AtMost, Network

Overlaps = dict[tuple[int, ...], int]
Groups = NDArray[np.uint64]


class Alignment(NamedTuple):
    """The joint table has `rows` rows, and this party's record i is its row `positions[i]`."""

    rows: int
    positions: NDArray[np.intp]
    overlaps: Overlaps


def holders_of(lists: dict[int, NDArray[np.intp]], elements: int) -> Groups:
    """The group that has each of some numbered elements, given the numbers in each party's list."""
    groups = np.zeros(elements, np.uint64)
    for party, numbers in lists.items():
        groups[numbers] |= np.uint64(1 << party)
    return groups


def count_groups(groups: Groups) -> Overlaps:
    masks, counts = np.unique(groups, return_counts=True)
    return _by_group(masks.tolist(), counts.tolist())


def send_overlaps(net: Network, receivers: Iterable[int], overlaps: Overlaps) -> None:
    table = [(sum(1 << party for party in group), size) for group, size in overlaps.items()]
    net.send_to(receivers, "overlaps", np.array(table, np.uint64).reshape(-1, 2))


async def receive_overlaps(net: Network, sender: int, most: int) -> Overlaps:
    """Of `most` elements or fewer."""
    table = await net.receive(sender, "overlaps", np.uint64, (AtMost(most), 2))
    masks, counts = table.T.tolist()
    if sum(counts) > most or max(masks, default=0) >> net.size:
        raise net.blame(sender, "sent overlaps that do not fit the parties' sizes")
    return _by_group(masks, counts)


async def announce_overlaps(
    net: Network, sender: int, groups: Groups | None, most: int
) -> Overlaps:
    """The sender tells everyone how often each of its `groups` occurs."""
    if net.me != sender:
        return await receive_overlaps(net, sender, most)
    assert groups is not None
    overlaps = count_groups(groups)
    send_overlaps(net, net.others, overlaps)
    return overlaps


def _by_group(masks: list[int], counts: list[int]) -> Overlaps:
    return {
        tuple(party for party in range(mask.bit_length()) if mask >> party & 1): count
        for mask, count in zip(masks, counts, strict=True)
    }
