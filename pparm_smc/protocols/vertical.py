"""`shamir` and `ot` where each party has some of the columns."""

from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np

from pparm_smc.limits import MAX_DISTINCT_ITEMS
from pparm_smc.mining.apriori import Verdict
from pparm_smc.mining.itemsets import Candidates
from pparm_smc.mpc.products.plan import Columns, ScalarProducts
from pparm_smc.mpc.products.scalar import products_for
from pparm_smc.mpc.secure_or import agree_bounds
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.alignment import ALIGNMENT_LABELS, align
from pparm_smc.mpc.sets.names import broadcast_names
from pparm_smc.mpc.threshold import at_least
from pparm_smc.net.events import Progress
from pparm_smc.protocols.joint_table import JointItems, JointTable
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.protocols.release import Goal, Release

MakeProducts = Callable[[Session, Columns, int], ScalarProducts]

OVERLAPS = "each party's number of records, and how many each group of parties has in common"
OWNERS = "which party holds each frequent item"


async def mine(party: Party, make_products: MakeProducts = products_for) -> Findings:
    """Line up the records, count by secure scalar products, and test the shares of the counts.

    Reveals: the result, N, which party holds each frequent item, each party's number of records
    and the sizes of their overlaps. An inner join also reveals the most locally frequent items
    that any party has, rounded up to a power of four.
    Assumes: semi-honest parties, of whom at most t collude; private channels; DDH.
    Rounds: 1 to start (3 with oblivious transfer), those of `align`, 2 for the items, and those
    of `ScalarProducts` and `Release.frequent` for each further level.
    """
    net, release = party.net, party.release
    session = await party.session()
    table = await join_records(party, session)

    net.report(Progress("finding the frequent items"))
    with net.phase("level", 1):
        goal = await _count_records(release, session, table, make_products)
        # A join only drops records, so an item that is not frequent here is not frequent at all.
        mine = list(compress(party.baskets.names, party.baskets.item_counts() >= goal.min_count))
        if table.inner:
            mine = await _frequent_in_join(release, session, table, make_products, goal, mine)
        release.declare_result()
        release.declare(OWNERS, "frequent items")
        items = JointItems.of(net, await broadcast_names(net, "frequent items", mine))

        columns = table.columns(items.owner, items.mine)
        products = make_products(session, columns, release.largest_share)
        ring = products.ring
        singles = np.arange(len(items.names), dtype=np.int32)[:, None]
        shares = await products.count(table.itemsets(columns, singles))
        counts = await release.counts(session, ring, shares)

    async def decide(candidates: Candidates) -> Verdict:
        shares = await products.count(table.itemsets(columns, candidates))
        return await release.frequent(session, ring, shares)

    holds = partial(release.rules, session, ring)
    return table.described_in(await party.search(goal, items.names, counts, decide, holds))


async def join_records(party: Party, session: Session) -> JointTable:
    net, baskets = party.net, party.baskets
    net.report(Progress("aligning records"))
    party.release.declare(OVERLAPS, *ALIGNMENT_LABELS)
    with net.phase("alignment"):
        alignment = await align(
            session, range(len(baskets)) if baskets.ids is None else baskets.ids
        )
    return JointTable.of(party, alignment)


async def _count_records(
    release: Release, session: Session, table: JointTable, make_products: MakeProducts
) -> Goal:
    if not table.inner:
        return release.goal(table.alignment.rows)
    columns = table.columns([], [])
    products = make_products(session, columns, columns.rows)
    shares = await products.count(table.itemsets(columns, np.zeros((1, 0), np.int32)))
    return await release.transactions(session, shares, products.ring)


async def _frequent_in_join(
    release: Release,
    session: Session,
    table: JointTable,
    make_products: MakeProducts,
    goal: Goal,
    mine: list[str],
) -> list[str]:
    """Test everyone's locally frequent items, unnamed and padded. Only owners get the verdicts."""
    net = session.net
    release.declare(
        "the most locally frequent items that any party has, rounded up to a power of four", "sizes"
    )
    release.declare_result("my frequent items")
    (bound,) = await agree_bounds(session, "sizes", [len(mine)], MAX_DISTINCT_ITEMS)
    columns = table.columns([owner for owner in net.parties for _ in range(bound)], mine)
    products = make_products(session, columns, 2 * goal.transactions + 2)
    singles = np.arange(net.size * bound, dtype=np.int32)[:, None]
    shares = await products.count(table.itemsets(columns, singles))
    verdicts = [
        await at_least(
            session,
            its_shares,
            goal.min_count,
            goal.transactions,
            products.ring,
            label="my frequent items",
            to=[owner],
        )
        for owner, its_shares in enumerate(shares.reshape(net.size, bound))
    ]
    return list(compress(mine, verdicts[net.me]))
