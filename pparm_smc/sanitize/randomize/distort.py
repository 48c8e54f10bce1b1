"""Keep each bit, the zeros too, with a stated probability, and otherwise flip it.

Reveals: the number and order of the rows, the items' names, and each bit up to the odds
keep : (1 - keep). The coins come from the operating system: whoever knew them could undo it all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError, LimitError
from pparm_smc.job.thresholds import Threshold
from pparm_smc.limits import MAX_RANDOMISED_BITS, MAX_RANDOMISED_ONES
from pparm_smc.sanitize.arrays import Bools
from pparm_smc.sanitize.options import parse_share
from pparm_smc.util.arrays import offsets_of, slices

WEIGHT_OF_ONES = 0.9
_BITS_PER_BATCH = 1 << 22

RandomBytes = Callable[[int], bytes]


@dataclass(frozen=True)
class MaskPrivacy:
    """MASK's own figure, an average over the data, and the worst case for a single bit."""

    keep: float
    privacy_percent: float
    epsilon_per_bit: float

    @classmethod
    def of(cls, baskets: Baskets, keep: Fraction) -> "MaskPrivacy":
        density = len(baskets.items) / max(len(baskets) * len(baskets.names), 1)
        epsilon = math.log(keep.numerator) - math.log(keep.denominator - keep.numerator)
        return cls(float(keep), float(privacy_percent(keep, Fraction(density))), epsilon)

    def __str__(self) -> str:
        return (
            f"Privacy {self.privacy_percent:.1f}% on average; "
            f"epsilon {self.epsilon_per_bit:.3f} for each bit"
        )


def parse_keep(value: Threshold) -> Fraction:
    try:
        if (keep := parse_share(value, "--keep")) > Fraction(1, 2):
            return keep
    except InputError:
        pass
    raise InputError(
        f"--keep must be above 0.5 and below 1, such as 0.9, not {str(value)[:40]!r}: at 0.5 "
        "nothing can be estimated, and at 1 nothing is hidden"
    )


def privacy_percent(keep: Fraction, support: Fraction) -> float:
    """100 times the chance that a bit is not reconstructed, for items of this mean support."""

    def reconstructed(share: Fraction) -> Fraction:
        chance = Fraction(0)
        for shown in (keep, 1 - keep):
            if share * shown:
                chance += share * shown**2 / (share * shown + (1 - share) * (1 - shown))
        return chance

    ones, zeros = reconstructed(support), reconstructed(1 - support)
    return 100 * (1 - WEIGHT_OF_ONES * ones - (1 - WEIGHT_OF_ONES) * zeros)


def distort(baskets: Baskets, keep: Fraction, random_bytes: RandomBytes) -> Baskets:
    """Rows come out sorted and without ids, so that a true item looks like a flipped one."""
    width = len(baskets.names)
    bits = len(baskets) * width
    ones = round(keep * len(baskets.items) + (1 - keep) * (bits - len(baskets.items)))
    if bits > MAX_RANDOMISED_BITS or ones > MAX_RANDOMISED_ONES:
        raise LimitError(
            f"{len(baskets):,} rows of {width:,} items are {bits:,} bits, of which about {ones:,} "
            f"would come out as ones; the limits are {MAX_RANDOMISED_BITS:,} and "
            f"{MAX_RANDOMISED_ONES:,}. Name fewer items with --catalog"
        )
    lengths = np.zeros(len(baskets), dtype=np.int64)
    blocks = [np.zeros(0, dtype=np.uint16)]
    for rows in slices(len(baskets), max(1, _BITS_PER_BATCH // max(width, 1))):
        bounds = baskets.offsets[rows.start : rows.stop + 1]
        starts = np.arange(len(bounds)) * width
        cells = coins(int(starts[-1]), 1 - keep, random_bytes)
        cells[starts[:-1].repeat(np.diff(bounds)) + baskets.items[bounds[0] : bounds[-1]]] ^= True
        held = np.flatnonzero(cells)
        lengths[rows] = np.diff(held.searchsorted(starts))
        blocks.append((held - starts[:-1].repeat(lengths[rows])).astype(np.min_scalar_type(width)))
    return Baskets(baskets.names, offsets_of(lengths), np.concatenate(blocks, dtype=np.int32))


def coins(count: int, chance: Fraction, random_bytes: RandomBytes) -> Bools:
    """True with exactly this chance. A coin reads random digits until one is not the chance's."""
    digit, rest = divmod(chance * 256, 1)
    drawn = np.frombuffer(random_bytes(count), dtype=np.uint8)
    heads = drawn < digit
    tied = np.flatnonzero(drawn == digit)
    if len(tied) and rest:
        heads[tied] = coins(len(tied), rest, random_bytes)
    return heads


def in_public_order(baskets: Baskets) -> Baskets:
    """Records by id. Their place in a long file can depend on their items."""
    if baskets.ids is None:
        return baskets
    return baskets.take(np.argsort(np.array(baskets.ids, dtype=object)))
