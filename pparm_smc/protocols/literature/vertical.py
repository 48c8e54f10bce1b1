"""What the published vertical protocols share: public item names, and one owner's own counts."""

from collections.abc import Awaitable, Callable
from itertools import compress

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.rings import WordRing
from pparm_smc.mining.apriori import Verdict
from pparm_smc.mining.counting.bitsets import count_common
from pparm_smc.mining.itemsets import Candidates, Counts, Mask
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.mpc.sets.names import broadcast_names
from pparm_smc.net.events import Progress
from pparm_smc.net.network import Network
from pparm_smc.protocols.joint_table import JointItems, JointTable
from pparm_smc.protocols.literature.announcements import singles, spelled
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.protocols.release import Goal
from pparm_smc.protocols.vertical import OWNERS, join_records

# Gives everyone the counts of itemsets that each have two owners or more.
Count = Callable[[Columns, Candidates], Awaitable[Counts]]
IsFrequent = Callable[[Columns, Candidates], Awaitable[Mask]]


async def aligned(party: Party) -> JointTable:
    """The papers take the rows to be lined up. We do that as the default protocols do."""
    return await join_records(party, await party.session())


async def mine_by_products(
    party: Party, table: JointTable, count: Count, *, infer: bool = False
) -> Findings:
    """Open the count of every candidate that spans parties. Owners decide the rest alone.

    In an inner join every candidate spans parties, even a single item.
    """
    net = party.net
    goal = await count_records(party, table, count)

    async def test(columns: Columns, candidates: Candidates) -> Verdict:
        itemsets = table.itemsets(columns, candidates)
        counts, joint = (
            await _tell_own(net, columns, itemsets, goal),
            spans_parties(columns, itemsets),
        )
        if joint.any() and columns.rows:
            with net.phase("product", net.meter.current.level):
                counts[joint] = net.opened("totals", await count(columns, itemsets[joint]))
        frequent = counts >= goal.min_count
        return Verdict(frequent, counts[frequent])

    async def is_frequent(columns: Columns, candidates: Candidates) -> Mask:
        return (await test(columns, candidates)).frequent

    with net.phase("level", 1):
        items, columns = await frequent_items(party, table, goal, is_frequent)
        names = items.names
        _, counts = await test(columns, singles(len(names)))

    async def decide(candidates: Candidates) -> Verdict:
        net.kept("candidates", spelled(net, names, candidates))
        return await test(columns, candidates)

    findings = await party.search(
        goal, names, counts, decide, infer=infer, owners=items.owners(net)
    )
    return table.described_in(findings)


async def count_records(party: Party, table: JointTable, count: Count) -> Goal:
    """N is the number of rows, or in an inner join the count of the itemset with no items."""
    if not table.inner:
        return party.goal(table.alignment.rows)
    columns = table.columns([], [])
    (records,) = await count(columns, table.itemsets(columns, np.zeros((1, 0), np.int32)))
    return party.goal(party.net.opened("transactions", int(records)))


async def frequent_items(
    party: Party, table: JointTable, goal: Goal, is_frequent: IsFrequent
) -> tuple[JointItems, Columns]:
    """Owners name their locally frequent items. Only an inner join can then drop some."""
    net, baskets = party.net, party.baskets
    net.report(Progress("finding the frequent items"))
    mine = list(compress(baskets.names, baskets.item_counts() >= goal.min_count))
    party.release.declare(OWNERS)
    party.release.declare(
        "the names of each party's locally frequent items, united openly", "item names"
    )
    held = await broadcast_names(net, "item names", mine)
    if table.inner:
        owner = np.repeat(net.parties, list(map(len, held)))
        frequent = await is_frequent(table.columns(owner.tolist(), mine), singles(len(owner)))
        held = [list(compress(names, frequent[owner == p])) for p, names in enumerate(held)]
    items = JointItems.of(net, held)
    return items, table.columns([owner for (owner,) in items.holders], items.mine)


def spans_parties(columns: Columns, itemsets: Candidates) -> Mask:
    owners = columns.owner[itemsets]
    spans: Mask = (owners != owners[:, :1]).any(axis=1)
    return spans


def own_counts(columns: Columns, itemsets: Candidates) -> Counts:
    """The counts of itemsets that are wholly this party's."""
    return count_common(columns.bitmaps, (np.cumsum(columns.owner == columns.me) - 1)[itemsets])


def own_parts(columns: Columns, itemsets: Candidates) -> Candidates:
    """Each itemset, with a repeat of one of this party's items for each item of another's."""
    owned = columns.owner[itemsets] == columns.me
    first = np.take_along_axis(itemsets, owned.argmax(axis=1)[:, None], axis=1)
    return np.where(owned, itemsets, first)


def own_vectors(columns: Columns, itemsets: Candidates) -> Mask:
    """[itemset, row]: whether the row has all of this party's items of the itemset."""
    together: Words = columns.conjunctions(own_parts(columns, itemsets))
    return bits.unpack(together, columns.rows)


async def _tell_own(net: Network, columns: Columns, itemsets: Candidates, goal: Goal) -> Counts:
    """A sole owner tells the count of a frequent itemset, and zero for any other."""
    counts, dtype = np.zeros(len(itemsets), np.int64), WordRing(columns.rows).dtype
    owners = np.where(spans_parties(columns, itemsets), -1, columns.owner[itemsets[:, 0]])
    if (mine := owners == net.me).any():
        own = own_counts(columns, itemsets[mine])
        counts[mine] = np.where(own >= goal.min_count, own, 0)
        net.send_to(net.others, "own counts", counts[mine].astype(dtype))
    for party in net.others:
        if (theirs := owners == party).any():
            counts[theirs] = await net.receive(party, "own counts", dtype, [int(theirs.sum())])
    net.opened("counts", counts[counts > 0])
    return counts
