"""The answer that one party with all the data would find, and how a result differs from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pparm_smc.data.baskets import Baskets, end_to_end
from pparm_smc.data.matching import as_listed
from pparm_smc.job.spec import Job
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.rules import Rules, confident_rules
from pparm_smc.protocols.agreement import with_loose_ids, with_matched_items
from pparm_smc.results.result import Result


class PooledData(NamedTuple):
    """All records in one place. Where files were `joined`, two digits for a party start each name.

    `parties` is empty in a horizontal job, whose items belong to nobody. Where spellings were
    `merged`, a result may show an item under another of them.
    """

    baskets: Baskets
    parties: Sequence[str] = ()
    joined: bool = False
    merged: bool = False

    @classmethod
    def of(cls, sets: Sequence[Baskets], names: Sequence[str], job: Job) -> "PooledData":
        """`sets` is the whole data, or else that of each of the parties in `names`."""
        if job.partition == "horizontal":
            sets, names = [end_to_end(sets)], ()
        sets = [with_matched_items(job, each) for each in sets]
        if job.catalog is not None:
            sets = [each.select(sorted(set(job.catalog) & set(each.names))) for each in sets]
        whole, joined = sets[0], len(sets) > 1
        if joined:
            whole = _side_by_side([with_loose_ids(job, each) for each in sets], job.join == "inner")
        return cls(whole, names, joined, job.has_loose_items and job.catalog is None)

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
    transactions: int
    itemsets: Itemsets
    rules: Rules | None
    job: Job

    @classmethod
    def of(cls, sets: Sequence[Baskets], names: Sequence[str], job: Job) -> "Pooled":
        data = PooledData.of(sets, names, job)
        transactions = len(data.baskets)
        itemsets = mine_baskets(data.baskets, job.count_for(transactions), job.max_length)
        if data.joined:
            itemsets = _named_as_in_results(itemsets, names)
        return cls(transactions, itemsets, _rules(itemsets, job), job)

    def difference(self, result: Result) -> str | None:
        """The first part of the result that is not as pooled, if there is one."""
        found, wanted, wanted_rules = result.found, self.itemsets, self.rules
        # Which spelling a result shows depends on who holds which, so any of them is right.
        if self.job.match == "loose" and (spellings := as_listed(wanted.names, found.names)):
            wanted = wanted.renamed([spellings.get(name, name) for name in wanted.names])[0]
            wanted_rules = _rules(wanted, self.job)
        if result.transactions != self.transactions:
            return f"{result.transactions:,} transactions, and pooled {self.transactions:,}"
        if found.names != wanted.names or not _equal(found.levels, wanted.levels):
            return f"other itemsets: {len(found):,}, and pooled {len(wanted):,}"
        if found.counts is not None and not _equal([found.counts], [wanted.counts]):
            return "other counts than pooled"
        ours, theirs = (
            [rules.whole, rules.antecedent] if rules else []
            for rules in (result.found_rules, wanted_rules)
        )
        return None if _equal(ours, theirs) else "other rules than pooled"


def _rules(itemsets: Itemsets, job: Job) -> Rules | None:
    return None if job.min_confidence is None else confident_rules(itemsets, job.min_confidence)


def _equal(left: Sequence[Any], right: Sequence[Any]) -> bool:
    return len(left) == len(right) and all(map(np.array_equal, left, right))


def _side_by_side(sets: Sequence[Baskets], inner: bool) -> Baskets:
    records: dict[str, list[list[str]]] = {}
    for party, baskets in enumerate(sets):
        tagged = replace(baskets, names=[f"{party:02}{name}" for name in baskets.names])
        for record, items in zip(baskets.ids or [], tagged, strict=True):
            records.setdefault(record, []).append(items)
    kept = (parts for parts in records.values() if not inner or len(parts) == len(sets))
    return Baskets.of([item for part in parts for item in part] for parts in kept)


def _named_as_in_results(itemsets: Itemsets, parties: Sequence[str]) -> Itemsets:
    bare = [name[2:] for name in itemsets.names]
    holders = Counter(bare)
    names = [
        _qualified(tagged, parties) if holders[name] > 1 else name
        for tagged, name in zip(itemsets.names, bare, strict=True)
    ]
    return itemsets.renamed(names)[0]


def _qualified(tagged: str, parties: Sequence[str]) -> str:
    return f"{parties[int(tagged[:2])]}:{tagged[2:]}"
