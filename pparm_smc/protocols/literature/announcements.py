"""What the published protocols say openly, and how their views name it."""

from collections.abc import Sequence

import numpy as np

from pparm_smc.crypto.rings import Elements, WordRing
from pparm_smc.mining.itemsets import Candidates, Counts, Mask
from pparm_smc.net.network import Network


async def announce_bits(
    net: Network, sender: int, label: str, bits: Mask | None, count: int
) -> Mask:
    """One party tells the others `count` bits. Rounds: 1."""
    packed = None if bits is None else np.packbits(bits)
    packed = await net.announce(sender, label, packed, np.uint8, [-(-count // 8)])
    return np.unpackbits(packed, count=count).view(np.bool_)


async def announce_counts(
    net: Network, sender: int, counts: Elements | None, count: int, bound: int
) -> Counts:
    """One party tells the others `count` numbers in 0..bound. Rounds: 1."""
    dtype = WordRing(bound).dtype
    narrow = None if counts is None else counts.astype(dtype)
    return (await net.announce(sender, "totals", narrow, dtype, [count])).astype(np.int64)


def spelled(net: Network, names: Sequence[str], itemsets: Candidates) -> list[tuple[str, ...]]:
    """The itemsets by name, for a view. Where none is recorded, nothing."""
    if net.view is None:
        return []
    return [tuple(names[item] for item in itemset) for itemset in itemsets.tolist()]


def singles(count: int) -> Candidates:
    return np.arange(count, dtype=np.int32)[:, None]
