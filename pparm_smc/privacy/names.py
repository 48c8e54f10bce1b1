"""Finding items without a catalog: the private set union of Gopi et al., at each party by itself.

Each record gives its unknown names votes of Euclidean length at most 1. The party adds noise to its
totals and tells the names that pass a bar. A name that only one record has would give that record
away, so the bar is one that all such names of a record together pass with negligible odds.
"""

import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.itemsets import Counts, Mask
from pparm_smc.privacy.accounting import Accountant, Budget, gaussian_cost, sigma_for
from pparm_smc.privacy.clipping import SCALE, truncated, weight
from pparm_smc.privacy.noise import discrete_gaussian

# Of the job's rho, for each round. The second is not swamped by the names that the first found.
ROUND_SHARES = (0.08, 0.27)
_MOST_VOTES = 128  # of one record


def votes(baskets: Baskets) -> Counts:
    """For each name, times `SCALE`."""
    short = truncated(baskets, _MOST_VOTES)
    lengths = np.diff(short.offsets)
    weights = np.array([weight(length, 1) for length in range(_MOST_VOTES + 1)])
    totals = np.zeros(len(baskets.names), np.int64)
    np.add.at(totals, short.items, weights[lengths].repeat(lengths))
    return totals


class NameSelection:
    """One round, paid for as it is made. A person has a record at up to `holders` parties."""

    def __init__(self, accountant: Accountant, share: float, failure: Fraction, holders: int):
        moved = holders * SCALE**2
        self.sigma = sigma_for(moved, Fraction(share) * accountant.budget.rho)
        accountant.pay(Budget(gaussian_cost(moved, self.sigma**2), failure))
        # A discrete Gaussian reaches m no more often than a normal one reaches m - 1. One more
        # step covers the rounding of floats.
        odds, noise = float(failure / holders), NormalDist(0, self.sigma)
        self.bar = 2 + max(
            weight(names, 1) + math.ceil(-noise.inv_cdf(odds / names))
            for names in range(1, _MOST_VOTES + 1)
        )

    def select(self, totals: Counts) -> Mask:
        """A name without a vote is never told, as in the neighbour that lacks it."""
        noise = discrete_gaussian(np.full(len(totals), self.sigma))
        return (totals > 0) & (totals + noise >= self.bar)
