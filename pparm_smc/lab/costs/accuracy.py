"""How close a private result comes to the answer from the pooled data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.job.spec import Job
from pparm_smc.lab.costs.pooled import PooledData
from pparm_smc.mining.apriori import Verdict, find_itemsets, mine_baskets, run_now
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.results.result import Result

Names = tuple[str, ...]
Estimates = Mapping[Names, float]

_FIRST_ITEMS = 64  # the commonest, among which the search for the top K starts


class Accuracy(NamedTuple):
    f1: float
    relative_error: float


def estimates_of(result: Result) -> Estimates:
    return {items: count for items, count in result.found.as_dict().items() if count is not None}


class Truth:
    """What a job should find: `size` itemsets, each with a count of at least `threshold`.

    With `top`, the threshold is the K-th largest count, and any itemset that ties with it is right.
    """

    def __init__(self, pooled: PooledData, job: Job) -> None:
        self._pooled = pooled
        baskets = pooled.baskets
        has_threshold = job.min_support is not None or job.min_count is not None
        self.threshold = job.count_for(len(baskets)) if has_threshold else 1
        if job.top is None:
            self.size = len(mine_baskets(baskets, self.threshold, job.max_length))
        else:
            largest = largest_counts(baskets, job.top, self.threshold, job.max_length)
            self.size = len(largest)
            if self.size == job.top:
                self.threshold = int(largest[-1])

    def score(self, estimates: Estimates) -> Accuracy:
        """The error is the mean over all that is reported, relative to max(true count, threshold).

        So an itemset that should not be there counts, but does not divide by nearly nothing.
        """
        if not estimates:
            return Accuracy(0.0, 1.0) if self.size else Accuracy(1.0, 0.0)
        true = self.counts(estimates)
        right = int(np.count_nonzero(true >= self.threshold))
        errors = np.abs(np.array([*estimates.values()]) - true) / np.maximum(true, self.threshold)
        # With ties, more than K can be right.
        return Accuracy(2 * right / (len(true) + max(self.size, right)), float(errors.mean()))

    def counts(self, estimates: Estimates) -> Counts:
        """The true count of each itemset, frequent or not, under the names that a result uses."""
        baskets = self._pooled.baskets
        ranked = sorted(estimates, key=estimates.__getitem__, reverse=True)
        meanings = self._pooled.meanings(list(dict.fromkeys(chain.from_iterable(ranked))))
        columns = sorted({column for its in meanings.values() for column in its})
        counter = SupportCounter(baskets.select(columns))
        code = {column: position for position, column in enumerate(columns)}
        chosen = {name: code[its[0]] for name, its in meanings.items()}

        def count(itemsets: Sequence[Names]) -> Counts:
            return _count(counter, [sorted(chosen[name] for name in each) for each in itemsets])

        # A result does not say whose item an unqualified name is. Where several parties have one
        # of that name, it is the one whose counts fit.
        for name in (name for name, its in meanings.items() if len(its) > 1):
            itemsets = [itemset for itemset in estimates if name in itemset]
            reported, misfit = np.array([estimates[each] for each in itemsets]), {}
            for column in meanings[name]:
                chosen[name] = code[column]
                misfit[code[column]] = np.abs(count(itemsets) - reported).sum()
            chosen[name] = min(misfit, key=misfit.__getitem__)
        return count(list(estimates))


def _count(counter: SupportCounter, itemsets: Sequence[list[int]]) -> Counts:
    """The counter takes one length at a time, in lexicographic order."""
    by_length = defaultdict(list)
    for position in sorted(range(len(itemsets)), key=itemsets.__getitem__):
        by_length[len(itemsets[position])].append(position)
    counts = np.zeros(len(itemsets), dtype=np.int64)
    for positions in by_length.values():
        counts[positions] = counter.count(np.array([itemsets[p] for p in positions], np.int32))
    return counts


def largest_counts(baskets: Baskets, top: int, least: int, max_length: int | None) -> Counts:
    """The `top` largest counts of itemsets, in descending order, of those that reach `least`.

    The commonest items alone give a lower bound on the last of them, which on sparse data rules
    out most of the other items.
    """
    item_counts = baskets.item_counts()
    commonest, items = np.argsort(-item_counts), _FIRST_ITEMS
    while True:
        chosen = np.sort(commonest[:items])
        names = [baskets.names[item] for item in chosen[item_counts[chosen] >= least]]
        largest = _rising_search(baskets.select(names), top, least, max_length)
        bar = _bar(largest, top, least)
        if items >= len(commonest) or item_counts[commonest[items]] < bar:
            return largest
        least, items = bar - (len(largest) == top), 4 * items


def _bar(largest: Counts, top: int, least: int) -> int:
    """The count that it takes to change `largest`. A tie would not, so ties cannot multiply."""
    return int(largest[-1]) + 1 if len(largest) == top else least


def _rising_search(baskets: Baskets, top: int, least: int, max_length: int | None) -> Counts:
    """Apriori, with a threshold that rises as larger counts are found. No level keeps over K."""
    counter, item_counts = SupportCounter(baskets), baskets.item_counts()
    largest = np.sort(item_counts)[::-1][:top]

    async def decide(candidates: Candidates) -> Verdict:
        nonlocal largest
        counts = counter.count(candidates)
        better = counts[counts >= _bar(largest, top, least)]
        largest = np.sort(np.concatenate([largest, better]))[::-1][:top]
        return Verdict(counts >= _bar(largest, top, least), None)

    run_now(find_itemsets(baskets.names, None, len(baskets), decide, max_length))
    return largest
