"""Made-up ids that hide who is whose customer, in a vertical job.

Aligning ids reveals how many each group of parties has in common. When party i gains a person, one
id moves from some group S without i to S with i. So for each such S and i there is a public pool of
made-up ids. All parties of S bring the whole pool, and party i brings a secret, noisy part of it.
That moves a noisy number of ids between the same two groups, among which one person is lost.
A person who is gained by several parties takes one such step for each.

Dummy rows hold no items, and are left out of N.
"""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from pparm_smc.errors import PublicLimitError
from pparm_smc.limits import MAX_DUMMY_IDS
from pparm_smc.privacy.accounting import Accountant, Budget, gaussian_cost, sigma_for
from pparm_smc.privacy.noise import discrete_gaussian

_SHARE = Fraction(1, 50)  # of the job's rho. The pools shrink with its root
_MARK = b"\xff"  # no UTF-8 has this byte, so no real id is a dummy


class DummyIds:
    """This party's dummy ids, paid for as they are made.

    `parties` counts the owners. A helper has None for `me`: it pays too, and brings no ids.
    """

    def __init__(
        self, accountant: Accountant, failure: Fraction, me: int | None, parties: int
    ) -> None:
        self._parties = parties
        self.sigma = sigma_for(parties, _SHARE * accountant.budget.rho)
        accountant.pay(Budget(gaussian_cost(parties, self.sigma**2), failure))
        # A pool has twice this many. Noise that reaches either of its ends is what may fail.
        self.half = 2 + math.ceil(self.sigma * math.sqrt(2 * math.log(2 * parties / failure)))
        if (most := parties * 2 ** (parties - 1) * self.half) > MAX_DUMMY_IDS:
            raise PublicLimitError(
                f"each of {parties} vertical parties would need about {most:,} dummy ids, and the "
                f"limit is {MAX_DUMMY_IDS:,}: give a larger --epsilon, or have fewer parties"
            )

        self.ids: list[bytes] = []
        self.rows = 0
        if me is None:
            return
        groups = range(2**parties)  # as bit masks
        mine = [group for group in groups if not group >> me & 1]
        noise = discrete_gaussian(np.full(len(mine), self.sigma))
        parts = np.clip(self.half + noise, 0, 2 * self.half).tolist()
        brought = {(group, me): part for group, part in zip(mine, parts, strict=True)}
        for group in groups:
            for party in range(parties):
                if group >> me & 1 and not group >> party & 1:
                    brought[group, party] = 2 * self.half
        self.ids = [
            b"%b%d %d %d" % (_MARK, group, party, number)
            for (group, party), part in brought.items()
            for number in range(part)
        ]
        # The parties' values add up to the dummy rows. Only a pool of no group is not there whole.
        self.rows = parts[0] + (len(mine) - 1) * 2 * self.half

    def seem_to_overlap(self, overlaps: Mapping[tuple[int, ...], int]) -> bool:
        """Whether the parties share more real ids than noise explains. All of it is public."""
        pools: int = 2 ** (self._parties - 1)  # of each party
        dummies = self._parties * self.half * (self._parties * pools - (2 * pools - 1))
        repeated = sum((len(group) - 1) * size for group, size in overlaps.items())
        return repeated - dummies > 3 * self.sigma * math.sqrt(self._parties * (pools - 1))
