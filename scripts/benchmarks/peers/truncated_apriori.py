"""Apriori on truncated rows, after Zeng, Naughton and Cai (VLDB 2012), under pure epsilon.

Each level gets an equal part of epsilon. Rows are cut to a length that bounds how many candidates
one can hold, and the counts get Laplace noise for that bound. They are scaled up by the share that
survives the cut, and candidates grow from a lower threshold, which allows for its chance.

Rows are cut at random, not by the paper's heuristic. The length and the surviving share are read
from the true data, free of charge.
"""

import math
from collections.abc import Sequence
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from benchmarks.peers.curator import Estimates, Itemset, Records, commonest
from scipy.special import comb

# Where the noise dwarfs the threshold, half of all candidates pass it. So a level keeps its best.
_MOST_ITEMS, _MOST_ITEMSETS = 700, 3000


class Setting(NamedTuple):
    levels: int
    whole_rows: float  # the share that is not cut


def settings(true_lengths: Sequence[int]) -> list[Setting]:
    """The numbers of levels come from the lengths of the right itemsets."""
    levels = np.quantile(true_lengths, [0.2, 0.5, 0.75, 0.95, 1], method="lower")
    return [Setting(n, share) for n in np.unique(levels).tolist() for share in (0.6, 0.85, 0.97)]


def mine(
    records: Records,
    setting: Setting,
    random: np.random.Generator,
    *,
    epsilon: float,
    top: int,
    threshold: int,
) -> Estimates:
    """`threshold` is the true K-th count. Each row's items must be in a random order."""
    found: Estimates = {}
    candidates = np.arange(records.width)[:, None]
    for length in range(1, setting.levels + 1):
        records = records.only(np.unique(candidates))
        cap = max(length, int(np.quantile(records.lengths, setting.whole_rows)))
        counted, surviving, sensitivity = records, 1.0, len(candidates)
        if math.comb(cap, length) < sensitivity:
            counted, sensitivity = records.truncated(cap), math.comb(cap, length)
            surviving = _subsets(counted, length) / _subsets(records, length)
        scale = sensitivity * setting.levels / epsilon
        estimates = random.laplace(counted.counts(candidates), scale) / surviving

        best = np.argsort(-estimates)[: _MOST_ITEMS if length == 1 else _MOST_ITEMSETS]
        level = dict(zip(map(tuple, candidates[best].tolist()), estimates[best], strict=True))
        found |= level
        lowered = threshold - math.sqrt(2 * threshold * (1 / surviving - 1))
        if length < setting.levels:
            candidates = np.array(_joins({x for x, count in level.items() if count >= lowered}))
            if not len(candidates):
                break
    return commonest(found, top)


def _subsets(records: Records, length: int) -> float:
    """How many itemsets of a length all rows hold together, and at least 1."""
    rows = np.bincount(records.lengths)
    return max(1.0, float(rows @ comb(np.arange(len(rows)), length)))


def _joins(level: set[Itemset]) -> list[Itemset]:
    """The itemsets of one more item whose subsets are all in `level`."""
    return [
        (*prefix, *pair)
        for prefix, siblings in groupby(sorted(level), key=lambda itemset: itemset[:-1])
        for pair in combinations([itemset[-1] for itemset in siblings], 2)
        if not prefix or all(rest + pair in level for rest in combinations(prefix, len(prefix) - 1))
    ]
