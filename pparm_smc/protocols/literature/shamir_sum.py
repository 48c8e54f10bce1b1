"""`shamir-sum`: Shamir-shared counts, as in the second protocol of Chahar et al. (2017)."""

from functools import partial

import numpy as np

from pparm_smc.crypto import shamir
from pparm_smc.crypto.rings import PrimeField
from pparm_smc.mining.itemsets import Counts
from pparm_smc.net.network import Network
from pparm_smc.protocols.literature.horizontal import mine_by_sums
from pparm_smc.protocols.party import Findings, Party


async def mine(party: Party) -> Findings:
    """Reveals: every candidate's total. Assumes, and rounds a level: as `shamir_sum`."""
    return await mine_by_sums(party, partial(shamir_sum, party.net, degree=party.job.collusion))


async def shamir_sum(net: Network, mine: Counts, bound: int, degree: int) -> Counts:
    """Each party deals its counts, adds the shares that it gets, and publishes that sum.

    Party p's share is the value at p + 1 of a polynomial over `PrimeField(bound)`.

    Reveals: the totals, which are at most `bound`.
    Assumes: semi-honest parties, of whom at most `degree` collude; private channels. Rounds: 2.
    """
    field = PrimeField(bound)  # even the smallest has a point for each party
    points = [party + 1 for party in net.parties]
    shares = net.kept(
        "shares", list(shamir.split(field, field.reduce(mine), degree, points).values())
    )
    held = await net.exchange("shares", shares)
    subtotals = await net.broadcast("subtotals", field.sum(held))
    enough = dict(zip(points[: degree + 1], subtotals, strict=False))
    return shamir.interpolate(field, enough).astype(np.int64)
