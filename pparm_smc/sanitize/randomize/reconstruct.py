"""Apriori on unbiased estimates of the true supports.

With keep probability p and q = 1 - p, a shown bit b stands for (b - q) / (p - q). Bits are flipped
independently, so the product of those over an itemset's k items, summed over the rows, is an
unbiased estimate of its count. Multiplied out, it is

    sum over j of  S_j * (-q)^(k - j) / (p - q)^k

where S_j adds up the shown counts of the subsets with j items, and S_0 is the number of rows. The
level below holds all that is needed for S_0 to S_(k-1), so each candidate is counted once.
"""

import math
from fractions import Fraction

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.apriori import Verdict, find_itemsets, run_now
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Itemsets
from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.differences import ItemsetIndex
from pparm_smc.util.arrays import slices

_CANDIDATES_PER_BATCH = 1 << 16
_FLOAT_TOLERANCE = 1e-9  # relative, and far above the rounding error
_MIN_DIVISOR = 1e-300  # for a keep so near 1/2 that 2 * keep - 1 is 0 as a float


def coefficients(length: int, keep: Fraction) -> list[Fraction]:
    """What the estimate multiplies S_0 to S_length by."""
    return [(keep - 1) ** (length - j) / (2 * keep - 1) ** length for j in range(length + 1)]


def standard_error(rows: int, keep: Fraction) -> float:
    """Of one item's estimated count, whatever its true count is."""
    return math.sqrt(rows * keep * (1 - keep)) / max(float(2 * keep - 1), _MIN_DIVISOR)


def mine_estimates(
    noisy: Baskets, keep: Fraction, min_count: int, max_length: int | None
) -> Itemsets:
    """The itemsets whose estimate, and each subset's, reaches `min_count`.

    Counts are rounded, and cut down to those of their subsets and to the number of rows, so that no
    confidence or support is above 1.
    """
    total = len(noisy)
    item_sums = np.column_stack([np.full(len(noisy.names), total), noisy.item_counts()])
    frequent, counts = _frequent(item_sums, keep, min_count, total)
    names = [noisy.names[item] for item in frequent]
    counter, index = SupportCounter(noisy.select(names)), ItemsetIndex(len(names))
    sums_below, counts_below = item_sums[frequent], counts
    survivors: list[tuple[Candidates, Ints, Ints]] = []

    async def decide(candidates: Candidates) -> Verdict:
        nonlocal sums_below, counts_below
        length = candidates.shape[1]
        if length > sums_below.shape[1]:
            level, sums_below, counts_below = map(np.concatenate, zip(*survivors, strict=True))
            index.add(level)
            survivors.clear()
        shown = counter.count(candidates)
        verdict, first = np.zeros(len(candidates), dtype=bool), len(survivors)
        for part in slices(len(candidates), _CANDIDATES_PER_BATCH):
            subsets = np.array(
                [index.find(np.delete(candidates[part], j, 1)) for j in range(length)]
            )
            # A subset of j items lies in length - j of the subsets that are one item shorter.
            lower = sums_below[subsets].sum(axis=0) // np.arange(length, 0, -1)
            sums = np.column_stack([lower, shown[part]])
            kept, counts = _frequent(sums, keep, min_count, total)
            counts = np.minimum(counts, counts_below[subsets[:, kept]].min(axis=0))
            verdict[part][kept] = True
            survivors.append((candidates[part][kept], sums[kept], counts))
        return Verdict(verdict, np.concatenate([counts for _, _, counts in survivors[first:]]))

    return run_now(find_itemsets(names, counts, total, decide, max_length, infer=False))


def _frequent(sums: Ints, keep: Fraction, min_count: int, total: int) -> tuple[Ints, Ints]:
    """Which rows of S_0 .. S_k give a frequent estimate, exactly, and those estimates."""
    exact = coefficients(sums.shape[1] - 1, keep)
    scale = math.lcm(*(each.denominator for each in exact))
    # Floats only rule out the estimates that are clearly too low.
    largest = max(map(abs, exact))
    rough = np.array([float(each / largest) for each in exact])
    upper_bounds = sums @ (rough + _FLOAT_TOLERANCE * np.abs(rough))
    near = np.flatnonzero(upper_bounds >= float(min_count / largest))
    factors = np.array([int(each * scale) for each in exact], dtype=object)
    scaled = sums[near].astype(object) @ factors
    scaled = np.minimum(scaled, np.array(total * scale, dtype=object))
    frequent = scaled >= min_count * scale
    return near[frequent], ((2 * scaled[frequent] + scale) // (2 * scale)).astype(np.int64)
