"""`shamir` and `ot` where each party has whole records. They differ only in their gates."""

from functools import partial
from itertools import compress

import numpy as np

from pparm_smc.crypto.rings import WordRing
from pparm_smc.data import matching
from pparm_smc.limits import MAX_DISTINCT_ITEMS
from pparm_smc.mining.apriori import Verdict
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.mpc.secure_or import agree_bounds
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.names import NAME_UNION_LABELS, unite_names
from pparm_smc.mpc.sets.okvs import OkvsLayout, look_up
from pparm_smc.net.events import Progress
from pparm_smc.protocols import agreement
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.protocols.release import Goal

_RARER = "\n"  # marks a rarer spelling in the lookup. No loose key has a blank


async def mine(party: Party) -> Findings:
    """Local counts are already additive shares of the joint counts, so test them as they are.

    Reveals: the result and N, and what `check_columns` does. Without a catalog, also the most
    distinct items and the most nominated items that any party has, rounded up to powers of four;
    and unless `match` is exact, the usual spellings of items that are frequent if taken loosely.
    Assumes: semi-honest parties, of whom at most t collude; private channels.
    Rounds: 2 to start (`ot`: 4), those of `check_columns`, those of `Release.frequent` for each
    level, and without a catalog those of `_frequent_names` and `check_spellings`.
    """
    net, job, release = party.net, party.job, party.release
    session = await party.session()
    await agreement.check_columns(party, session)
    goal = await release.transactions(session, len(party.data))
    ring = WordRing(release.largest_share)

    net.report(Progress("finding the frequent items"))
    with net.phase("level", 1):
        if job.catalog is None and job.match == "exact":
            names = party.data.names
            names = await _frequent_names(
                party, session, goal, names, names, party.item_counts(names)
            )
            counts = await release.counts(session, ring, party.item_counts(names))
        else:
            if job.catalog is None:
                party, names = await _loosely_frequent_names(party, session, goal)
            else:
                names = list(job.catalog)
            frequent, counts = await release.frequent(session, ring, party.item_counts(names))
            names = list(compress(names, frequent))
        count_locally = party.counter(names)

    async def decide(candidates: Candidates) -> Verdict:
        return await release.frequent(session, ring, count_locally(candidates))

    return await party.search(goal, names, counts, decide, partial(release.rules, session, ring))


async def _loosely_frequent_names(
    party: Party, session: Session, goal: Goal
) -> tuple[Party, list[str]]:
    """Names among which all frequent items are, and the party with its items spelled as those.

    A party's commonest spelling of an item is looked up by its loose key, with the count of all
    its spellings. Where the parties agree on that spelling, any other is rarer at all of them, and
    is looked up as it stands.
    """
    names = party.data.names
    commonest = matching.commonest_spellings(names, party.data.item_counts())
    merged = agreement.as_listed(party, sorted(commonest.values()))
    rarer = sorted(set(names).difference(commonest.values()))
    keys, spellings = (
        [*commonest, *(_RARER + name for name in rarer)],
        [*commonest.values(), *rarer],
    )
    counts = np.concatenate(
        [merged.item_counts(list(commonest.values())), party.item_counts(rarer)]
    )
    party.release.declare(
        "how the parties usually spell each item that is frequent, if case, blanks and the form "
        "of a number are ignored, and whether any party, even in one record, has only others",
        "spellings",
    )
    found = await _frequent_names(party, session, goal, keys, spellings, counts)
    if party.job.match == "loose":
        found = matching.first_spellings(found)
        return agreement.as_listed(party, found), found
    await agreement.check_spellings(party, session, found, commonest)
    return party, found


async def _frequent_names(
    party: Party, session: Session, goal: Goal, keys: list[str], names: list[str], counts: Counts
) -> list[str]:
    """The union of the `names` whose `keys` are frequent over all parties.

    A frequent item has a count of at least T / n at some party, which nominates it.
    Rounds: those of `agree_bounds`, `look_up` and `unite_names`.
    """
    net, nominated = party.net, counts * party.net.size >= goal.min_count
    party.release.declare(
        "the most distinct items, and the most locally common items, that any party has, each "
        "rounded up to a power of four",
        "sizes",
    )
    party.release.declare_result("my frequent items", *NAME_UNION_LABELS)
    with net.phase("lookup", 1):
        sizes = [len(keys), int(nominated.sum())]
        most_items, most_nominated = await agree_bounds(session, "sizes", sizes, MAX_DISTINCT_ITEMS)
        layout = OkvsLayout.plan(net.size, most_items, most_nominated, goal.transactions)
        frequent = await look_up(session, layout, keys, counts, nominated, goal.min_count)
    with net.phase("announce", 1):
        return await unite_names(session, list(compress(names, frequent)), most_nominated)
