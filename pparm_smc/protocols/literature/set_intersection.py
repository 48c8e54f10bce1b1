"""`set-intersection`: support as the size of an intersection (Vaidya and Clifton, 2005)."""

import secrets

import numpy as np

from pparm_smc.crypto import group
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.mpc.forecast import forecast
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.mpc.sets.commutative import SECONDS_PER_MULTIPLICATION, intersection_sizes
from pparm_smc.net.network import Subnet
from pparm_smc.net.progress import paced
from pparm_smc.protocols.literature.announcements import announce_counts
from pparm_smc.protocols.literature.vertical import aligned, mine_by_products, own_vectors
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.util.cores import core_count

_POINTS_PER_BLOCK = 2**14


async def mine(party: Party) -> Findings:
    """Each owner of a candidate lists the rows that have its part, padded to N with fakes.

    Reveals: every joint candidate's count; to its first owner, or to other owners who collude,
    the count of the parts of any two or more owners. Assumes: semi-honest parties; DDH.
    Rounds: m + 1 for each block of candidates that have the same m owners.
    """
    net = party.net
    table = await aligned(party)
    rows = table.alignment.rows
    with net.phase("keys"):
        # Keys are fresh for each candidate, so the same points can serve them all.
        real = group.hash_to_points(b"row %d" % row for row in range(rows))
        fakes = group.hash_to_points(secrets.token_bytes(32) for _ in range(rows))

    async def count_among(owners: list[int], columns: Columns, itemsets: Candidates) -> Counts:
        sizes = None
        if net.me in owners:
            ring = Subnet(net, owners)
            ring.report = lambda event: None  # progress is told in candidates, not in points
            sets = np.where(own_vectors(columns, itemsets)[..., None], real, fakes)
            sizes = await intersection_sizes(ring, sets, [rows] * len(owners))
        return await announce_counts(net, owners[0], sizes, len(itemsets), rows)

    async def count(columns: Columns, itemsets: Candidates) -> Counts:
        involved = np.zeros((len(itemsets), net.size), np.bool_)
        np.put_along_axis(involved, columns.owner[itemsets], True, axis=1)
        multiplications = rows * float(np.square(involved.sum(axis=1)).sum())
        seconds = multiplications * SECONDS_PER_MULTIPLICATION / core_count()
        forecast(net, f"counting {len(itemsets):,} candidates", seconds)

        counts = np.empty(len(itemsets), np.int64)
        teams, team_of = np.unique(involved, axis=0, return_inverse=True)
        for number, team in enumerate(teams):
            owners, theirs = np.flatnonzero(team).tolist(), np.flatnonzero(team_of == number)
            step = f"intersecting for {', '.join(net.names[owner] for owner in owners)}"
            for block in paced(net, step, len(theirs), _POINTS_PER_BLOCK // rows):
                counts[theirs[block]] = await count_among(owners, columns, itemsets[theirs[block]])
        return counts

    return await mine_by_products(party, table, count)
