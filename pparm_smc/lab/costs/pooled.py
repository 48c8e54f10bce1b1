"""The answer that one party with all the data would find, and how a result differs from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pparm_smc.data.baskets import Baskets, end_to_end
from pparm_smc.job.spec import Job
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.rules import Rules, confident_rules
from pparm_smc.results.result import Result


class PooledData(NamedTuple):
    """All records in one place. Where files were `joined`, two digits for a party start each name.

    `parties` is empty in a horizontal job, whose items belong to nobody.
    """

    baskets: Baskets
    parties: Sequence[str] = ()
    joined: bool = False

    @classmethod
    def of(cls, sets: Sequence[Baskets], names: Sequence[str], job: Job) -> "PooledData":
        """`sets` is the whole data, or else that of each of the parties in `names`."""
        if job.catalog is not None:
            sets = [each.select(sorted(set(job.catalog) & set(each.names))) for each in sets]
        if job.partition == "horizontal":
            return cls(end_to_end(sets))
        joined = len(sets) > 1
        return cls(_side_by_side(sets, job.join == "inner") if joined else sets[0], names, joined)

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
        return {name: bare.get(name) or [qualified.get(name, f"--{name}")] for name in shown}

    def _meanings_in_one_file(self, shown: Sequence[str]) -> dict[str, list[str]]:
        """One party has each item, so of several `party:item`, only the commonest is the item."""
        unclaimed, meanings = set(self.baskets.names).difference(shown), {}
        for name in shown:
            items = [name.removeprefix(f"{party}:") for party in self.parties]
            meanings[name] = [next((item for item in items if item in unclaimed), name)]
            unclaimed.discard(meanings[name][0])
        return meanings


class Pooled(NamedTuple):
    transactions: int
    itemsets: Itemsets
    rules: Rules | None

    @classmethod
    def of(cls, sets: Sequence[Baskets], names: Sequence[str], job: Job) -> "Pooled":
        whole, _, joined = PooledData.of(sets, names, job)
        itemsets = mine_baskets(whole, job.count_for(len(whole)), job.max_length)
        if joined:
            itemsets = _named_as_in_results(itemsets, names)
        rules = (
            None if job.min_confidence is None else confident_rules(itemsets, job.min_confidence)
        )
        return cls(len(whole), itemsets, rules)

    def difference(self, result: Result) -> str | None:
        """The first part of the result that is not as pooled, if there is one."""
        found, wanted = result.found, self.itemsets
        if result.transactions != self.transactions:
            return f"{result.transactions:,} transactions, and pooled {self.transactions:,}"
        if found.names != wanted.names or not _equal(found.levels, wanted.levels):
            return f"other itemsets: {len(found):,}, and pooled {len(wanted):,}"
        if found.counts is not None and not _equal([found.counts], [wanted.counts]):
            return "other counts than pooled"
        ours, theirs = (
            [rules.whole, rules.antecedent] if rules else []
            for rules in (result.found_rules, self.rules)
        )
        return None if _equal(ours, theirs) else "other rules than pooled"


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
