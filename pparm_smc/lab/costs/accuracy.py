"""How close a private result comes to the answer from the pooled data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from pparm_smc.job.spec import Job
from pparm_smc.lab.costs.pooled import PooledData
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Counts
from pparm_smc.mining.search import in_order
from pparm_smc.results.result import Result

Names = tuple[str, ...]
Estimates = Mapping[Names, float]


class Accuracy(NamedTuple):
    f1: float
    relative_error: float


def estimates_of(result: Result) -> Estimates:
    return {
        items: count for items, count in replace(result, labels={}).itemsets if count is not None
    }


class Truth:
    """What a job should find: `size` itemsets, each with a count of at least `threshold`.

    With `top`, the threshold is the K-th largest count, and any itemset that ties with it is right.
    """

    def __init__(self, pooled: PooledData, job: Job) -> None:
        self._pooled = pooled
        self.threshold = job.count_for(len(pooled.baskets))
        if job.top is None:
            self.size = int(pooled.mined(job, self.threshold)[1].sum())
        else:
            largest = pooled.largest_counts(job, self.threshold)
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
            return _count(counter, [[chosen[name] for name in each] for each in itemsets])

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
    """The counter takes one length at a time."""
    by_length = defaultdict(list)
    for position, itemset in enumerate(itemsets):
        by_length[len(itemset)].append(position)
    counts = np.zeros(len(itemsets), dtype=np.int64)
    for positions in by_length.values():
        rows = np.array([itemsets[position] for position in positions], np.int32)
        counts[positions] = in_order(counter.count, rows, int(rows.max()) + 1)
    return counts
