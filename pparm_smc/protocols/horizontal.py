"""`shamir` and `ot` where each party has whole records. They differ only in their gates."""

from functools import partial
from itertools import compress

from pparm_smc.crypto.rings import WordRing
from pparm_smc.errors import PublicInputError
from pparm_smc.limits import MAX_DISTINCT_ITEMS
from pparm_smc.mining.apriori import Verdict
from pparm_smc.mining.itemsets import Candidates
from pparm_smc.mpc.secure_or import agree_bounds
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.names import NAME_UNION_LABELS, unite_names
from pparm_smc.mpc.sets.okvs import OkvsLayout, look_up
from pparm_smc.mpc.sets.spelling import differing_in_case
from pparm_smc.net.events import Progress
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.protocols.release import Goal

_TRUTHS = ("=true", "=false")


async def mine(party: Party) -> Findings:
    """Local counts are already additive shares of the joint counts, so test them as they are.

    Reveals: the result and N. Without a catalog, also the most distinct items and the most
    nominated items that any party has, rounded up to powers of four, and what
    `differing_in_case` does.
    Assumes: semi-honest parties, of whom at most t collude; private channels.
    Rounds: 2 to start (`ot`: 4), those of `Release.frequent` for each level, and without a catalog
    those of `differing_in_case`, `agree_bounds`, `look_up` and `unite_names`.
    """
    net, job, release = party.net, party.job, party.release
    session = await party.session()
    goal = await release.transactions(session, len(party.data))
    ring = WordRing(release.largest_share)

    net.report(Progress("finding the frequent items"))
    with net.phase("level", 1):
        if job.catalog is None:
            await _check_spelling(party, session)
            names = await _frequent_names(party, session, goal)
            counts = await release.counts(session, ring, party.item_counts(names))
        else:
            frequent, counts = await release.frequent(session, ring, party.item_counts(job.catalog))
            names = list(compress(job.catalog, frequent))
        count_locally = party.counter(names)

    async def decide(candidates: Candidates) -> Verdict:
        return await release.frequent(session, ring, count_locally(candidates))

    return await party.search(goal, names, counts, decide, partial(release.rules, session, ring))


async def _check_spelling(party: Party, session: Session) -> None:
    """One tool saves `smoker=True` and another `SMOKER=TRUE`, which would split the count."""
    header = party.data.header
    truths = [name for name in party.data.names if header and name.lower().endswith(_TRUTHS)]
    party.release.declare(
        "which parties, if any, write a column's name in different cases", "case clashes"
    )
    if clashes := await differing_in_case(session, {*header, *truths}):
        first, second = clashes[0]
        raise PublicInputError(
            f"{party.net.names[first]} and {party.net.names[second]} write a column's name, or "
            "true and false, in different cases, which would make different items. Make the files "
            "agree, or name the columns with --columns, whose spelling all parties then use"
        )


async def _frequent_names(party: Party, session: Session, goal: Goal) -> list[str]:
    """A frequent item has a count of at least T / n at some party, which nominates it."""
    net, names, counts = party.net, party.data.names, party.data.item_counts()
    nominated = counts * net.size >= goal.min_count
    with net.phase("lookup", 1):
        party.release.declare(
            "the most distinct items, and the most locally common items, that any party has, "
            "each rounded up to a power of four",
            "sizes",
        )
        sizes = [len(names), int(nominated.sum())]
        most_items, most_nominated = await agree_bounds(session, "sizes", sizes, MAX_DISTINCT_ITEMS)
        layout = OkvsLayout.plan(net.size, most_items, most_nominated, goal.transactions)
        party.release.declare_result("my frequent items", *NAME_UNION_LABELS)
        frequent = await look_up(session, layout, names, counts, nominated, goal.min_count)
    with net.phase("announce", 1):
        return await unite_names(session, list(compress(names, frequent)), most_nominated)
