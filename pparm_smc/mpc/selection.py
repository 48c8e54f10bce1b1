"""Selection: a threshold that about so many of the shared sums reach, and no more.

The sums are compared with several trial thresholds at once, the verdicts are added up in the
gates, and only those totals are opened. The next trials lie between the two that came closest.
"""

from typing import NamedTuple

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.mpc.backends.gates import Gates, Shared
from pparm_smc.mpc.circuits import count_ones
from pparm_smc.mpc.threshold import SharedSums

LABEL = "numbers that reach"

_COMPARISONS_AT_ONCE = 2**17  # which take about as long as the rounds of one trial
_FEWEST_TRIALS, _MOST_TRIALS = 4, 48


class Selection(NamedTuple):
    threshold: int
    size: int  # how many sums reach it, and not the ceiling
    reached: Shared


async def select(
    gates: Gates, sums: SharedSums, most: int, floor: int, ceiling: int, guess: int
) -> Selection:
    """A threshold from `floor` to just under `ceiling` that lets in `most` further sums at most.

    It lets in at least half as many, unless it is the floor or the next lower one lets in too
    many. If the largest sums tie and are too many, it lets in just those.

    Reveals: how many sums reach each threshold that is tried.
    Assumes: semi-honest parties, of whom at most t collude.
    Rounds: those of `SharedSums.reach` and `count_ones`, and 1; once if the guess is good.
    """
    values = 64 * int(np.prod(sums.addends[0].shape[2:]))
    width = min(max(_COMPARISONS_AT_ONCE // values, _FEWEST_TRIALS), _MOST_TRIALS)
    tried: dict[int, tuple[int, Shared]] = {}
    trials = sorted({floor, ceiling, *_around(guess, floor, ceiling, width)})
    while True:
        reached = await sums.reach(gates, trials)
        sizes = await _open_sizes(gates, reached)
        tried |= {one: (sizes[at], reached[:, at]) for at, one in enumerate(trials)}
        further = {one: size - tried[ceiling][0] for one, (size, _) in tried.items()}
        high = min(one for one in tried if further[one] <= most)
        low = max((one for one in tried if one < high), default=high)
        if high - low <= 1 or 2 * further[high] >= most:
            chosen = high if further[high] else low
            return Selection(chosen, further[chosen], tried[chosen][1])
        trials = sorted({low + (high - low) * i // (width + 1) for i in range(width + 1)} - {low})


def _around(guess: int, floor: int, ceiling: int, count: int) -> list[int]:
    """Thresholds at steps from the guess that grow by half. All parties must find the same."""
    steps = [0]
    while steps[-1] < ceiling:
        steps.append(steps[-1] * 3 // 2 + 1)
    near = sorted({guess + sign * step for step in steps for sign in (-1, 1)})
    inside = [one for one in near if floor < one < ceiling]
    return inside[:: -(-len(inside) // count) or 1]


async def _open_sizes(gates: Gates, reached: Shared) -> list[int]:
    """The trials go side by side in one word, so that one tree of adders serves them all."""
    components, trials, *shape = reached.shape
    verdicts = bits.unpack(reached.reshape(components, trials, int(np.prod(shape))))
    planes = await count_ones(gates, bits.pack(verdicts.swapaxes(1, 2)))
    opened = await gates.open(LABEL, planes, trials)
    return list(((1 << np.arange(len(opened))) @ opened).tolist())
