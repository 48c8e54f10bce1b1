"""The search of a private job: which itemsets to measure, and the result that follows.

It sees nothing but noisy answers, so nothing that it does can weaken the guarantee.

1. Measure the items, and then round after round the candidates above the *live* itemsets: those
   that, with all their subsets, may well reach the threshold. A round takes a shrinking share of
   the budget. Counts that could be noise around zero are dropped, or noise would breed candidates.
2. Spend the rest on the live itemsets, and then on those that are too near the threshold to call.
3. Make the counts monotone, and cut at the threshold.

With `top`, the threshold is the K-th largest count so far. Until K are known, it is a guess. With
targets, the only candidates are those that have one, and their antecedents.
"""

import math
from collections import defaultdict
from itertools import chain, combinations, compress, product
from statistics import NormalDist

import msgspec
import numpy as np

from pparm_smc import limits
from pparm_smc.errors import InvalidValueError
from pparm_smc.mining.constraints import Constraints
from pparm_smc.mining.itemsets import Mask
from pparm_smc.privacy.lattice import Floats, Itemset, lengths_of, padded
from pparm_smc.privacy.measurements import Measurements, Reading
from pparm_smc.privacy.queries import MAX_LENGTH, Domain
from pparm_smc.util.arrays import Indexes

# One setting serves all data. Shares are of the rho that is left.
_SCREENING_SHARE = 0.1  # for the owners' own counts of items, before an inner join
_FIRST_LOOK_SHARE = 0.04  # for the items, with `top`
_SEARCH_PARTS = 5  # round r = 0, 1, ... gets at most 1 / (r + 5)
_SEARCH_NOISE = 0.05  # and no more than brings its noise down to this share of the threshold
_FINAL_SHARES = (0.5, 0.5, 1.0)  # for all live itemsets, and then twice for the doubtful ones

_MARGIN = 2.0  # deviations within which an itemset is live, or doubtful
_WIDE_MARGIN = 3.0  # the same for an item that would never be measured again
_FALSE_DISCOVERIES = 0.25
_PLAUSIBLE = 0.75  # of the threshold: a candidate that is expected to reach it is never dropped

_SEARCH_WEIGHT = 0.3  # of a round's noise, in judging the result: it need only tell from zero

_MOST_ROUNDS = 20
_MOST_CANDIDATES = 250_000  # of one round
_SPARE = 200  # live itemsets below the threshold, or as many as there are above it


class Estimate(msgspec.Struct):
    """What the search found. The itemsets are closed under subsets, and their counts monotone.

    `noise` is the deviation that decided which itemsets are here. With `cut_short`, there were
    more candidates than the search follows up.
    """

    itemsets: list[Itemset]
    counts: list[int]
    errors: list[float]
    transactions: int
    transactions_error: float
    min_count: int
    noise: float
    cut_short: bool

    def check(self, domain: Domain) -> None:
        """Refuse one that is not as described. Another party has made it."""
        count = dict(zip(self.itemsets, self.counts, strict=False)) | {(): self.transactions}
        if not (
            len(self.itemsets) == len(self.counts) == len(self.errors) == len(count) - 1
            and 0 <= self.transactions <= limits.MAX_ROWS
            and all(0 <= error < math.inf for error in (*self.errors, self.transactions_error))
            and all(
                list(itemset) == sorted(set(itemset))
                and 0 <= itemset[0] <= itemset[-1] < domain.items
                and 1 <= self.min_count <= count[itemset] <= count.get(subset, 0)
                for itemset in self.itemsets
                for subset in combinations(itemset, len(itemset) - 1)
            )
        ):
            raise InvalidValueError("a result that is not valid")


class Search:
    """`floor` is the least threshold that every party allows."""

    def __init__(self, constraints: Constraints, measurements: Measurements, floor: int) -> None:
        self._constraints, self._measurements, self._floor = constraints, measurements, floor
        self._job = constraints.question
        self._top = self._job.top or 0
        self._is_target = constraints.targets
        self._wanted = np.zeros(1, np.bool_)  # by position in the lattice
        self._lattice = measurements.lattice
        self._pool = np.zeros(0, np.intp)  # the positions of the itemsets that were not dropped
        self._asked: set[Itemset] = set()
        self._total = self._threshold = 1.0
        self._cut_short = False

    async def run(self) -> Estimate:
        await self._measurements.measure_total()
        self._review()
        if self._top:  # a count that the K-th might have, to choose the first caps by
            self._threshold = max(self._threshold, self._total * min(0.5, 2 / self._top))
        batch: list[Itemset] = [(item,) for item in range(self._measurements.domain.items)]
        if batch and self._measurements.domain.inner:
            batch = await self._screen(batch)
        if batch and self._top:
            reading = await self._explore(batch, _FIRST_LOOK_SHARE)
            self._review(self._guess_threshold())
            batch = list(compress(batch, self._may_reach(reading, self._threshold)))

        guess, noise = None, 0.0
        for parts in range(_SEARCH_PARTS, _SEARCH_PARTS + _MOST_ROUNDS):
            if not batch:
                break
            reading = await self._explore(batch, 1 / parts)
            noise = max(noise, _SEARCH_WEIGHT * float(np.median(reading.noise)))
            batch, guess = self._next_batch(self._guess_threshold() if guess is None else guess)
        self._cut_short |= bool(batch)

        for step, share in enumerate(_FINAL_SHARES):
            live, doubtful = self._review()
            if batch := self._itemsets(doubtful if step and len(doubtful) else live):
                rho = share * self._measurements.rho_left
                reading = await self._measurements.measure(batch, self._threshold, rho)
                self._measurements.keep(batch, reading, np.ones(len(batch), np.bool_))
        return self._estimate(noise)

    async def _screen(self, items: list[Itemset]) -> list[Itemset]:
        """An inner join only drops records, so an item that is rare at its owner is rare in it."""
        rho = _SCREENING_SHARE * self._measurements.rho_left
        reading = await self._measurements.count_at_owners(items, self._threshold, rho)
        likely = _stand_out(reading) & self._may_reach(reading, self._stated_threshold())
        commonest = np.argsort(-reading.values)
        most = 3 * self._top + _SPARE if self._top else None
        return sorted(items[item] for item in commonest[likely[commonest]][:most])

    async def _explore(self, batch: list[Itemset], share: float) -> Reading:
        """Measure new candidates, and pool those that are worth following up."""
        threshold, rho = self._threshold, share * self._measurements.rho_left
        enough = _SEARCH_NOISE * min(threshold, abs(self._total - threshold) + 1)
        reading = await self._measurements.measure(batch, threshold, rho, enough)
        plausible = self._expected(batch) >= _PLAUSIBLE * threshold
        # With noise of half of N, following candidates up would only breed more.
        kept = _stand_out(reading) | (plausible & (reading.noise < self._total / 2))
        self._pool = np.union1d(self._pool, self._measurements.keep(batch, reading, kept))
        self._asked.update(batch)
        return reading

    def _expected(self, candidates: list[Itemset]) -> Floats:
        """Their counts, if their last two items were independent given the rest."""
        if len(candidates[0]) == 1:
            return np.zeros(len(candidates))
        at = self._lattice.position
        parts = ((x[:-1], x[:-2] + x[-1:], x[:-2]) for x in map(self._target_first, candidates))
        subsets = np.array([[at[tuple(sorted(part))] for part in its] for its in parts])
        first, second, shared = self._measurements.pooled()[0][subsets.T]
        expected: Floats = first * second / np.maximum(shared, 1)
        return expected

    @staticmethod
    def _may_reach(reading: Reading, threshold: float) -> Mask:
        return reading.values + _WIDE_MARGIN * reading.errors >= threshold

    def _stated_threshold(self) -> float:
        support = float(self._job.min_support or 0)
        return max(self._floor, self._job.min_count or 0, support * self._total)

    def _capped_counts(self) -> Floats:
        """No itemset outnumbers a subset by more than the subset's deviation."""
        values, errors = self._measurements.pooled()
        bounds = np.full(len(values), np.inf)
        bounds[0], bounds[self._pool] = values[0] + errors[0], (values + errors)[self._pool]
        capped: Floats = np.minimum(values, self._lattice.least_below(bounds))
        return capped

    def _is_wanted(self, positions: Indexes) -> Mask:
        """Whether the question asks for each of these, so that it counts towards the top."""
        if new := self._lattice.itemsets[len(self._wanted) :]:
            rows = padded(new)
            lengths, wanted = lengths_of(rows), np.zeros(len(new), np.bool_)
            for length in np.unique(lengths):
                wanted[lengths == length] = self._constraints.wants(
                    rows[lengths == length, :length]
                )
            self._wanted = np.append(self._wanted, wanted)
        return self._wanted[positions]

    def _leading_counts(self) -> tuple[Floats, Mask]:
        """The pool's counts, largest first, down to the K-th wanted one; and which are wanted."""
        counts = self._capped_counts()[self._pool]
        order = np.argsort(-counts)
        wanted = self._is_wanted(self._pool[order])
        leading = wanted.cumsum() - wanted < self._top
        return counts[order[leading]], wanted[leading]

    def _guess_threshold(self) -> float:
        """With `top`, the K-th largest count if the items were independent."""
        if not self._top:
            return 0
        supports = (self._capped_counts()[self._pool] / self._total).clip(0, 1)
        best = np.ones(1)  # the supports of the commonest itemsets so far, the empty one included
        if self._is_target is not None:
            are_targets = self._is_target[[self._lattice.itemsets[at][0] for at in self._pool]]
            best, supports = np.sort(np.append(supports[are_targets], 0)), supports[~are_targets]
        for support in np.sort(supports)[::-1][: self._top]:
            if len(best) > self._top and support <= best[0]:
                break
            best = np.sort(np.concatenate([best, best * support]))[-self._top - 1 :]
        return float(best[0] * self._total)

    def _review(self, guess: float = 0) -> tuple[Indexes, Indexes]:
        """Update the threshold. Returns the live itemsets, likeliest first, and the doubtful."""
        (values, errors), pool = self._measurements.pooled(), self._pool
        self._total = max(values[0], 1.0)
        kth = self._leading_counts()[0][-1:]
        self._threshold = max([self._stated_threshold(), guess, *kth])
        scores = np.full(len(values), -np.inf)
        scores[0], scores[pool] = np.inf, (values[pool] - self._threshold) / errors[pool]
        # An itemset is no more likely to be frequent than any of its subsets.
        weakest = self._lattice.least_below(scores)
        above = int(np.count_nonzero(weakest[1:] >= 0))
        most = min(above + max(above, _SPARE), limits.MAX_PRIVATE_ITEMSETS)
        self._cut_short |= above > limits.MAX_PRIVATE_ITEMSETS
        # Subsets come earlier in the lattice, so a stable order keeps any first few closed.
        live = np.argsort(-weakest, kind="stable")[1 : 1 + most]
        live = live[weakest[live] >= -_MARGIN]
        return live, live[scores[live] <= _MARGIN]

    def _next_batch(self, guess: float) -> tuple[list[Itemset], float]:
        """The candidates at a guess of the threshold, and that guess, lowered if there are none.

        It is lowered in steps, since the K-th count so far may be that of a rare item.
        """
        batch = self._candidates(guess)
        if not batch:
            counts, wanted = self._leading_counts()
            reach = int(np.count_nonzero(counts >= guess))
            while guess and (not batch or wanted[:reach].sum() + len(batch) < self._top):
                reach += 1 + reach // 4
                guess = max(counts[reach - 1], 0) if reach < len(counts) else 0
                batch = self._candidates(guess)
        return batch, guess

    def _candidates(self, guess: float) -> list[Itemset]:
        """Apriori's new candidates above the live itemsets, or above the likeliest of very many."""
        live = self._review(guess)[0]
        while (joins := self._joins(self._itemsets(live))) is None:
            live = live[: len(live) * 9 // 10]
            self._cut_short |= bool(self._measurements.pooled()[0][live[-1]] >= self._threshold)
        if (may_pair := self._constraints.may_pair) and joins:
            joins = list(compress(joins, may_pair(*np.array([each[-2:] for each in joins]).T)))
        if self._is_target is not None:
            antecedents = {joined[1:] for joined in joins if len(joined) > 2}
            joins = sorted(antecedents.union(tuple(sorted(joined)) for joined in joins))
        return [joined for joined in joins if joined not in self._asked]

    def _joins(self, itemsets: list[Itemset]) -> list[Itemset] | None:
        """Those whose subsets are among `itemsets`, or None for too many. A target comes first,
        and subsets without it do not count.
        """
        longest = min(self._job.max_length or MAX_LENGTH, MAX_LENGTH)
        targets: list[int] = []
        others: list[int] = []
        if (is_target := self._is_target) is not None:
            for item in (each[0] for each in itemsets if len(each) == 1 < longest):
                (targets if is_target[item] else others).append(item)
            itemsets = sorted(map(self._target_first, itemsets))
            itemsets = [each for each in itemsets if len(each) > 1 and is_target[each[0]]]
        endings = defaultdict(list)
        for itemset in itemsets:
            if len(itemset) < longest:
                endings[itemset[:-1]].append(itemset[-1])
        size = sum(math.comb(len(last), 2) for last in endings.values())
        if size + len(targets) * len(others) > _MOST_CANDIDATES:
            return None
        known, fixed = set(itemsets), int(is_target is not None)
        joins = (start + pair for start, last in endings.items() for pair in combinations(last, 2))
        closed = (
            joined
            for joined in joins
            if all(joined[:j] + joined[j + 1 :] in known for j in range(fixed, len(joined) - 2))
        )
        return list(chain(product(targets, others), closed))

    def _target_first(self, itemset: Itemset) -> Itemset:
        if (is_target := self._is_target) is None:
            return itemset
        return tuple(sorted(itemset, key=lambda item: not is_target[item]))

    def _itemsets(self, positions: Indexes) -> list[Itemset]:
        return sorted(self._lattice.itemsets[position] for position in positions.tolist())

    def _estimate(self, search_noise: float) -> Estimate:
        live = self._review()[0]
        values, errors = self._capped_counts(), self._measurements.pooled()[1]
        # Lowering supersets would make the counts monotone, and so would raising subsets. The
        # mean of both is less biased. After capping, it raises none by more than half its error.
        chosen = np.isin(np.arange(len(values)), [0, *live])
        lowered = self._lattice.least_below(np.where(chosen, values, np.inf))
        raised = self._lattice.most_above(np.where(chosen, values, -np.inf))
        total = int(np.clip(np.rint((lowered[0] + raised[0]) / 2), 0, limits.MAX_ROWS))
        counts = np.rint((lowered[live] + raised[live]) / 2).clip(0, total).astype(np.int64)
        job = self._job
        least = max(self._floor, job.min_count or 0, math.ceil((job.min_support or 0) * total))
        # With no threshold, a result of fewer than K is complete only down to its own last count.
        ranked = np.sort(counts[self._is_wanted(live)])
        if self._top and len(ranked) >= (self._top if least > 1 else 1):
            least = max(least, int(ranked[-self._top :][0]))
        noise = float(np.median(errors[live if len(live) else [0]]))
        live, counts = live[counts >= least], counts[counts >= least]
        return Estimate(
            itemsets=[self._lattice.itemsets[position] for position in live.tolist()],
            counts=counts.tolist(),
            errors=errors[live].tolist(),
            transactions=total,
            transactions_error=float(errors[0]),
            min_count=least,
            noise=max(noise, search_noise),
            cut_short=self._cut_short,
        )


def _stand_out(reading: Reading) -> Mask:
    """The test of Benjamini and Hochberg, against a count of zero."""
    scores = reading.values / reading.noise
    positive = np.sort(scores[scores > 0])[::-1]
    odds = np.array(list(map(NormalDist().cdf, (-positive).tolist())))
    passed = positive[odds <= _FALSE_DISCOVERIES * np.arange(1, len(odds) + 1) / len(scores)]
    stand_out: Mask = scores >= passed.min(initial=np.inf)
    return stand_out
