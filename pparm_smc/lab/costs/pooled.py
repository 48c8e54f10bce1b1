"""The answer that one party with all the data would find, and how a result differs from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pparm_smc.data.baskets import Baskets, end_to_end
from pparm_smc.data.matching import as_listed
from pparm_smc.job.spec import Job
from pparm_smc.mining.apriori import Verdict, run_now
from pparm_smc.mining.constraints import Constraints, Owners
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Counts, Itemsets, Mask
from pparm_smc.mining.search import search
from pparm_smc.protocols.agreement import with_loose_ids
from pparm_smc.protocols.party import Findings
from pparm_smc.protocols.preparation import prepared, with_commonest_spellings
from pparm_smc.protocols.release import Goal
from pparm_smc.protocols.runner import make_result
from pparm_smc.results.filters import kth_largest
from pparm_smc.results.result import Result

_SHARED = "~~"  # in place of a party's number, before an ancestor
_FIRST_ITEMS = 64  # the commonest, among which the search for the top K starts


class PooledData(NamedTuple):
    """All records in one place. Where files were `joined`, two digits for a party start each name.

    `parties` is empty in a horizontal job, whose items belong to nobody. Where spellings were
    `merged`, a result may show an item under another of them.
    """

    baskets: Baskets
    parties: Sequence[str] = ()
    joined: bool = False
    merged: bool = False
    owners: Owners | None = None  # by the names here

    @classmethod
    def of(
        cls, sets: Sequence[Baskets], names: Sequence[str], job: Job, owners: Owners | None = None
    ) -> "PooledData":
        """`sets` is the whole data, or else that of each of the parties in `names`.

        One file does not say who has which item, so that takes `owners`.
        """
        merged = job.has_loose_items and job.catalog is None
        if job.partition == "horizontal":
            sets, names = [end_to_end(sets)], ()
        if merged:
            sets = list(map(with_commonest_spellings, sets))
        if len(sets) == 1:
            return cls(prepared(job, sets[0]), names, False, merged, owners)
        shared = set(job.parents if job.epsilon is None else ())
        holders, parts = defaultdict(list), []
        for party, (name, records) in enumerate(zip(names, sets, strict=True)):
            records = prepared(job, with_loose_ids(job, records), name)
            tagged = [f"{_SHARED if n in shared else party:0>2}{n}" for n in records.names]
            parts.append(replace(records, names=tagged))
            for item in tagged:
                holders[item].append(name)
        owners = {
            item: its if item.startswith(_SHARED) else its[0] for item, its in holders.items()
        }
        return cls(_side_by_side(parts, job.join == "inner"), names, True, merged, owners)

    def constraints(self, job: Job, names: Sequence[str]) -> Constraints:
        """Those of the job, on some of the names here."""
        owners = self.owners or {}
        if self.joined:
            shown = [_qualified(name, self.parties) for name in names]
            names, owners = shown, dict(zip(shown, map(owners.__getitem__, names), strict=True))
        return Constraints(job, names, owners, job.ancestry)

    def mined(self, job: Job, min_count: int) -> tuple[Itemsets, Mask]:
        """What a search at this count finds, and which of it is wanted."""
        names = list(compress(self.baskets.names, self.baskets.item_counts() >= min_count))
        frequent = self.baskets.select(names)
        constraints, counter = self.constraints(job, names), SupportCounter(frequent)

        async def decide(candidates: Candidates) -> Verdict:
            counts = counter.count(candidates)
            return Verdict(counts >= min_count, counts[counts >= min_count])

        found = run_now(search(constraints, frequent.item_counts(), len(frequent), decide))
        here = dict(zip(constraints.names, names, strict=True))
        found = replace(found, names=[here[name] for name in found.names])
        return found, self.constraints(job, found.names).wanted(found)

    def threshold(self, job: Job) -> int:
        """The job's minimum count, or the K-th largest if that is higher."""
        least = job.count_for(len(self.baskets))
        return (
            max(least, kth_largest(self.largest_counts(job, least), job.top)) if job.top else least
        )

    def largest_counts(self, job: Job, least: int) -> Counts:
        """The `top` largest counts of wanted itemsets that reach `least`, in descending order.

        The commonest items alone give a lower bound on the last of them, which on sparse data
        rules out most of the other items.
        """
        assert job.top is not None
        item_counts = self.baskets.item_counts()
        commonest, items = np.argsort(-item_counts), _FIRST_ITEMS
        while True:
            chosen = np.sort(commonest[:items])
            names = [self.baskets.names[item] for item in chosen[item_counts[chosen] >= least]]
            constraints = self.constraints(job, names)
            largest = _rising_search(self.baskets.select(names), constraints, job.top, least)
            bar = _bar(largest, job.top, least)
            if items >= len(commonest) or item_counts[commonest[items]] < bar:
                return largest
            least, items = bar - (len(largest) == job.top), 4 * items

    def meanings(self, shown: Sequence[str]) -> dict[str, list[str]]:
        """The items that each of a result's names may stand for. Both go commonest first.

        With a catalog, noise can bring in an item that its party does not have. That gets a name
        that no record has here.
        """
        if not self.joined:
            return self._meanings_in_one_file(shown)
        bare, qualified = defaultdict(list), {}
        for item in np.argsort(-self.baskets.item_counts()):
            tagged = self.baskets.names[item]
            bare[tagged[2:]].append(tagged)
            qualified[_qualified(tagged, self.parties)] = tagged
        ours = self._spellings(shown, list({*bare, *qualified}))
        return {name: bare.get(own) or [qualified.get(own, f"--{own}")] for name, own in ours}

    def _spellings(self, shown: Sequence[str], listed: Sequence[str]) -> list[tuple[str, str]]:
        """Each of a result's names, and how it is spelled here."""
        spellings = as_listed(shown, listed) if self.merged else {}
        return [(name, spellings.get(name, name)) for name in shown]

    def _meanings_in_one_file(self, shown: Sequence[str]) -> dict[str, list[str]]:
        """One party has each item, so of several `party:item`, only the commonest is the item."""
        ours = self._spellings(shown, self.baskets.names)
        unclaimed, meanings = set(self.baskets.names).difference(own for _, own in ours), {}
        for name, own in ours:
            items = [own.removeprefix(f"{party}:") for party in self.parties]
            meanings[name] = [next((item for item in items if item in unclaimed), own)]
            unclaimed.discard(meanings[name][0])
        return meanings


class Pooled(NamedTuple):
    """The result that an exact job should have."""

    result: Result
    job: Job

    @classmethod
    def of(
        cls, sets: Sequence[Baskets], names: Sequence[str], job: Job, owners: Owners | None = None
    ) -> "Pooled":
        data = PooledData.of(sets, names, job, owners)
        goal = Goal(len(data.baskets), data.threshold(job))
        itemsets, owners = data.mined(job, goal.min_count)[0], data.owners
        if data.joined and owners:
            shown = _named_as_in_results(itemsets.names, names)
            owners = dict(zip(shown, map(owners.__getitem__, itemsets.names), strict=True))
            itemsets = itemsets.renamed(shown)[0]
        return cls(
            make_result(job, names, Findings(goal, itemsets, None, [], owners=owners), {}), job
        )

    def difference(self, result: Result) -> str | None:
        """The first part of the result that is not as pooled, if there is one."""
        pooled, found = self.result, result.found
        # Which spelling a result shows depends on who holds which, so any of them is right.
        if self.job.match == "loose":
            pooled = replace(pooled, labels=as_listed(pooled.found.names, found.names))
        ours, theirs = result.listing, pooled.listing
        if result.transactions != pooled.transactions:
            return f"{result.transactions:,} transactions, and pooled {pooled.transactions:,}"
        if found.names != theirs.itemsets.names or not _equal(
            [ours.listed, *found.levels], [theirs.listed, *theirs.itemsets.levels]
        ):
            return f"other itemsets: {len(ours.listed):,}, and pooled {len(theirs.listed):,}"
        if found.counts is not None and not _equal([found.counts], [theirs.itemsets.counts]):
            return "other counts than pooled"
        sides = ([each.rules.whole, each.rules.antecedent] for each in (ours, theirs))
        return None if _equal(*sides) else "other rules than pooled"


def _bar(largest: Counts, top: int, least: int) -> int:
    """The count that it takes to change `largest`. A tie would not, so ties cannot multiply."""
    return int(largest[-1]) + 1 if len(largest) == top else least


def _rising_search(baskets: Baskets, constraints: Constraints, top: int, least: int) -> Counts:
    """Apriori, with a threshold that rises as larger counts are found."""
    counter, singles = (
        SupportCounter(baskets),
        np.arange(len(baskets.names), dtype=np.int32)[:, None],
    )
    largest = np.sort(baskets.item_counts()[constraints.wants(singles)])[::-1][:top]

    async def decide(candidates: Candidates) -> Verdict:
        nonlocal largest
        counts = counter.count(candidates)
        better = counts[(counts >= _bar(largest, top, least)) & constraints.wants(candidates)]
        largest = np.sort(np.concatenate([largest, better]))[::-1][:top]
        return Verdict(counts >= _bar(largest, top, least), None)

    run_now(search(constraints, None, len(baskets), decide))
    return largest


def _equal(left: Sequence[Any], right: Sequence[Any]) -> bool:
    return len(left) == len(right) and all(map(np.array_equal, left, right))


def _side_by_side(sets: Sequence[Baskets], inner: bool) -> Baskets:
    records: dict[str, list[list[str]]] = {}
    for baskets in sets:
        for record, items in zip(baskets.ids or [], baskets, strict=True):
            records.setdefault(record, []).append(items)
    kept = (parts for parts in records.values() if not inner or len(parts) == len(sets))
    return Baskets.of([item for part in parts for item in part] for parts in kept)


def _named_as_in_results(names: Sequence[str], parties: Sequence[str]) -> list[str]:
    holders = Counter(name[2:] for name in names)
    return [_qualified(name, parties) if holders[name[2:]] > 1 else name[2:] for name in names]


def _qualified(tagged: str, parties: Sequence[str]) -> str:
    tag, name = tagged[:2], tagged[2:]
    return name if tag == _SHARED else f"{parties[int(tag)]}:{name}"
