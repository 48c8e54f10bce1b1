"""Deciding itemsets and rules from additive shares of their counts."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.mining.itemsets import Counts, Mask
from pparm_smc.mining.levels import Verdict
from pparm_smc.mining.thresholds import simplest_ratio
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sums import secure_sum
from pparm_smc.mpc.threshold import at_least
from pparm_smc.protocols.job import Job
from pparm_smc.protocols.party import Goal


def largest_share(job: Job, transactions: int) -> int:
    """What the ring of the shares must hold, so that every test of this job can be made in it."""
    return 2 * _confidence(job, transactions).denominator * transactions + 2


class Judge:
    """Opens one bit for each candidate, then the counts of the frequent ones unless hidden.

    Give it the itemsets in the order of the result, items first.
    Reveals: those bits and counts. Assumes: at most t parties collude.
    Rounds: those of `at_least`, and 1 to open counts.
    """

    def __init__(self, session: Session, job: Job, goal: Goal, ring: Ring) -> None:
        self._session = session
        self._job = job
        self._goal = goal
        self._ring = ring
        self._hidden = [np.zeros(0, ring.dtype)]  # shares of each frequent itemset's count

    async def test(self, shares: Elements) -> Verdict:
        transactions, min_count = self._goal
        frequent = await at_least(
            self._session, shares, min_count, transactions, self._ring, label="frequent"
        )
        return Verdict(frequent, await self.accept(shares[frequent]))

    async def accept(self, shares: Elements) -> Counts | None:
        """Take itemsets that are known to be frequent, and give their counts unless hidden."""
        if self._job.hide_supports:
            self._hidden.append(self._ring.reduce(shares))
            return None
        if not len(shares):
            return np.zeros(0, np.int64)
        return await secure_sum(self._session, shares, self._ring, "counts")

    async def holds(self, whole: NDArray[np.int32], antecedent: NDArray[np.int32]) -> Mask:
        """X -> Y holds at confidence a / b where b * count(XY) - a * count(X) is at least 0."""
        if len(self._hidden) > 1:
            self._hidden = [np.concatenate(self._hidden)]
        (counts,) = self._hidden
        transactions = self._goal.transactions
        a, b = _confidence(self._job, transactions).as_integer_ratio()
        margins = self._ring.combine([b, -a], [counts[whole], counts[antecedent]])
        return await at_least(
            self._session, margins, 0, b * transactions, self._ring, label="rules"
        )


def _confidence(job: Job, transactions: int) -> Fraction:
    """The confidence that shares are tested against. With counts shown, none is."""
    if not job.hide_supports or job.min_confidence is None:
        return Fraction(0)
    return simplest_ratio(job.min_confidence, transactions)
