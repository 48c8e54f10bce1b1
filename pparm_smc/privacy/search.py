"""The search of a private job: which noisy sums to ask for, and the result that follows from them.

It sees nothing but the answers, so nothing that it does can weaken the guarantee.

1. Measure the items, and then round after round the candidates above the *live* itemsets: those
   that, with all their subsets, may well reach the threshold. A round takes a shrinking share of
   the budget. Counts that could be noise around zero are dropped, or noise would breed candidates.
2. Spend the rest on the live itemsets, and then on those that are too near the threshold to call.
3. Pool all measurements by their precision, and make the counts monotone.
"""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from fractions import Fraction
from itertools import combinations, compress
from statistics import NormalDist

import msgspec
import numpy as np

from pparm_smc import limits
from pparm_smc.errors import InvalidValueError
from pparm_smc.job.spec import Job
from pparm_smc.mining.itemsets import Mask
from pparm_smc.privacy import planning
from pparm_smc.privacy.accounting import Accountant
from pparm_smc.privacy.lattice import Floats, Itemset, Lattice, padded
from pparm_smc.privacy.queries import MAX_LENGTH, Domain, Query
from pparm_smc.util.arrays import Indexes

Ask = Callable[[Sequence[Query]], Awaitable[list[Floats]]]  # answers are in records

# One setting serves all data. Shares are of the job's whole rho unless they say otherwise.
TOTAL_SHARE = 0.003  # for N, and for the histograms of a batch
_SEARCH_PARTS = 4  # round r = 0, 1, ... gets at most 1 / (r + 4) of what is left
_SEARCH_NOISE = 0.05  # and no more than brings its noise down to this share of the threshold
_LEAST_OF_A_ROUND = 0.05  # but at least this much of its share
_SCREENING_SHARE = 0.1  # for the owners' own counts of items, before an inner join
_FINAL_SHARES = (0.5, 0.5, 1.0)  # of what is left: all live itemsets, then twice the doubtful
_MARGIN = 2.0  # deviations within which an itemset is live, or doubtful
_FALSE_DISCOVERIES = 0.25
_MOST_ROUNDS = 20
_MOST_CANDIDATES = 250_000  # of one round
_MOST_PARITIES = 20_000
_LEAST_BELOW = 200  # live itemsets below the threshold, or as many as there are above it
_UNMEASURED = 1e-30  # a precision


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


class _Evidence:
    """Independent measurements for the positions of a lattice, pooled by precision."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice = lattice
        self._sums = np.zeros((2, 0))

    def add(self, positions: Indexes, values: Floats, variances: Floats) -> None:
        self._grown()[:, positions] += np.stack([values, np.ones(len(values))]) / variances

    @property
    def precisions(self) -> Floats:
        precisions: Floats = np.maximum(self._grown()[1], _UNMEASURED)
        return precisions

    @property
    def values(self) -> Floats:
        values: Floats = self._grown()[0] / self.precisions
        return values

    def _grown(self) -> Floats:
        if missing := len(self._lattice) - self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, missing)])
        return self._sums


class Search:
    """`floor` is the least threshold that every party allows."""

    def __init__(self, job: Job, domain: Domain, accountant: Accountant, ask: Ask, floor: int):
        self._job, self._domain, self._accountant, self._ask = job, domain, accountant, ask
        self._floor = floor
        self._lattice = Lattice()
        self._counts, self._parities = _Evidence(self._lattice), _Evidence(self._lattice)
        self._pool = {0}  # the positions of the itemsets that stood out from zero
        self._total = 1.0
        self._threshold = 1.0
        self._search_noise = 0.0
        self._cut_short = False

    async def run(self, total: float, variance: float) -> Estimate:
        """`total` is a first, noisy N."""
        self._parities.add(np.zeros(1, np.intp), np.array([total]), np.array([variance]))
        self._total = max(total, 1.0)
        self._threshold = self._stated_threshold()
        if self._job.top:
            self._threshold = max(self._threshold, self._total * min(0.5, 2 / self._job.top))
        batch: list[Itemset] = [(item,) for item in range(self._domain.items)]
        if self._domain.inner and batch:
            batch = await self._screen(batch)

        asked, guess = set(batch), None
        for parts in range(_SEARCH_PARTS, _SEARCH_PARTS + _MOST_ROUNDS):
            if not batch:
                break
            await self._measure(batch, self._left / parts, searching=True)
            guess = self._guess_threshold() if guess is None else guess
            batch = self._candidates(guess, asked)
            if guess and not batch:  # the guess may have been too high
                guess = 0
                batch = self._candidates(guess, asked)
            asked.update(batch)
        self._cut_short |= bool(batch)

        for step, share in enumerate(_FINAL_SHARES):
            live, doubtful = self._review()
            if len(chosen := doubtful if step and len(doubtful) else live):
                await self._measure(self._itemsets(chosen), share * self._left, searching=False)
        return self._estimate()

    @property
    def _left(self) -> float:
        return float(self._accountant.left.rho) * (1 - 1e-6)

    def _itemsets(self, positions: Indexes) -> list[Itemset]:
        return sorted(self._lattice.itemsets[position] for position in positions.tolist())

    def _stated_threshold(self) -> float:
        support = float(self._job.min_support or 0)
        return max(self._floor, self._job.min_count or 0, support * self._total)

    def _pooled(self) -> tuple[Floats, Floats]:
        """Every itemset's count and its deviation, from both kinds of measurement."""
        lattice, parities, counts = self._lattice, self._parities, self._counts
        precisions = 1 / lattice.variances(1 / parities.precisions)
        both = precisions + counts.precisions
        values = lattice.counts(parities.values) * precisions + counts.values * counts.precisions
        return values / both, both**-0.5

    def _review(self, at_least: float = 0) -> tuple[Indexes, Indexes]:
        """Update the threshold. Returns the live itemsets, commonest first, and the doubtful."""
        values, errors = self._pooled()
        self._total = max(values[0], 1.0)
        pool = np.array(sorted(self._pool), np.intp)[1:]
        self._threshold = max(self._stated_threshold(), at_least)
        if self._job.top and len(pool):
            self._threshold = max(self._threshold, np.sort(values[pool])[-self._job.top :][0])
        scores = np.full(len(values), -np.inf)
        scores[0], scores[pool] = np.inf, (values[pool] - self._threshold) / errors[pool]
        # An itemset is no more likely to be frequent than any of its subsets.
        weakest = self._lattice.least_below(scores)
        above = int(np.count_nonzero(weakest[1:] >= 0))
        most = min(above + max(above, _LEAST_BELOW), limits.MAX_PRIVATE_ITEMSETS)
        self._cut_short |= above > limits.MAX_PRIVATE_ITEMSETS
        # Subsets come earlier in the lattice, so a stable order keeps any first few closed.
        live = np.argsort(-weakest, kind="stable")[1 : 1 + most]
        live = live[weakest[live] >= -_MARGIN]
        return live, live[scores[live] <= _MARGIN]

    def _guess_threshold(self) -> float:
        """With `top`, the K-th largest count if the items were independent."""
        if not (top := self._job.top):
            return 0
        values = self._pooled()[0][sorted(self._pool)[1:]]
        best = np.ones(1)  # the supports of the commonest itemsets so far, the empty one included
        for support in np.sort((values / self._total).clip(0, 1))[::-1]:
            if len(best) > top and support <= best[0]:
                break
            best = np.sort(np.concatenate([best, best * support]))[-top - 1 :]
        return float(best[0] * self._total)

    def _candidates(self, guess: float, asked: set[Itemset]) -> list[Itemset]:
        """Apriori's candidates above the live itemsets, or above the commonest of very many."""
        live = self._review(guess)[0]
        longest = min(self._job.max_length or MAX_LENGTH, MAX_LENGTH)
        while True:
            itemsets = self._itemsets(live)
            endings = defaultdict(list)
            for itemset in itemsets:
                if len(itemset) < longest:
                    endings[itemset[:-1]].append(itemset[-1])
            if sum(math.comb(len(last), 2) for last in endings.values()) <= _MOST_CANDIDATES:
                break
            live = live[: len(live) * 9 // 10]
            self._cut_short |= bool(self._pooled()[0][live[-1]] >= self._threshold)
        known = set(itemsets)
        joins = (
            prefix + pair for prefix, last in endings.items() for pair in combinations(last, 2)
        )
        return [
            joined
            for joined in joins
            if joined not in asked
            and (len(joined) == 2 or known.issuperset(combinations(joined, len(joined) - 1)))
        ]

    async def _screen(self, items: list[Itemset]) -> list[Itemset]:
        """An inner join only drops records, so an item that is rare at its owner is rare in it."""
        rho = _SCREENING_SHARE * self._left
        groups, rho, _ = await self._plan_counts(items, rho, own_records=True)
        values, variances = await self._count(groups, len(items), rho)
        likely = _stand_out(values, variances)
        likely &= values + _MARGIN * np.sqrt(variances) >= self._stated_threshold()
        most = 3 * self._job.top + _LEAST_BELOW if self._job.top else None
        commonest = np.argsort(-values)
        return sorted(items[item] for item in commonest[likely[commonest]][:most])

    async def _measure(self, batch: list[Itemset], rho: float, *, searching: bool) -> None:
        """Spend up to rho on the batch, as parities or as counts, whichever should err less."""
        domain, threshold, total = self._domain, self._threshold, self._total
        parity_error = count_error = math.inf
        if len(batch) <= _MOST_PARITIES:
            positions = self._lattice.add(batch)
            precisions = self._parities.precisions
            plan = planning.plan_parities(domain, self._lattice, positions, precisions, rho)
            parity_error = plan.error
        # Histograms cost budget, so they are skipped where counts cannot win: where even the load
        # of frequent itemsets is too high, and in dense data, but for a first look at the items.
        least_load = 0 if searching else len(batch) * threshold / total
        may_be_sparse = threshold < total / 4 or max(map(len, batch)) == 1
        if parity_error == math.inf or (may_be_sparse and parity_error > least_load / rho):
            groups, rho, count_error = await self._plan_counts(batch, rho, not domain.inner)
        if searching:
            error = min(parity_error, count_error)
            enough = (_SEARCH_NOISE * min(threshold, abs(total - threshold) + 1)) ** 2
            rho *= float(np.clip(error / enough, _LEAST_OF_A_ROUND, 1))

        if parity_error <= count_error:
            query = planning.fitted(plan.query, domain, rho)
            self._parities.add(plan.positions, *await self._answer(query))
            values, errors = (each[positions] for each in self._pooled())
            variances = errors**2
        else:
            values, variances = await self._count(groups, len(batch), rho)
        kept = np.ones(len(batch), np.bool_)
        if searching:
            kept = _stand_out(values, variances)
            self._search_noise = max(self._search_noise, math.sqrt(np.median(variances)))
        positions = self._lattice.add(compress(batch, kept))
        self._pool.update(positions.tolist())
        if count_error < parity_error:
            lost = np.empty(len(batch))
            for group in groups:
                lost[group.members] = 1 - group.kept
            bias = planning.RESIDUAL * lost * np.maximum(values, threshold)
            self._counts.add(positions, values[kept], (variances + bias**2)[kept])

    async def _plan_counts(
        self, batch: list[Itemset], rho: float, own_records: bool
    ) -> tuple[list[planning.Group], float, float]:
        """Ask for the histograms. Returns the groups, what is left of rho, and their error."""
        groups = planning.count_groups(self._domain, padded(batch), own_records=own_records)
        histograms: list[Floats] = []
        if queries := sum(len(group.loads) for group in groups):
            each = min(TOTAL_SHARE * float(self._accountant.budget.rho), rho / 4) / queries
            for group in groups:
                group.loads = [planning.fitted(loads, self._domain, each) for loads in group.loads]
            histograms = await self._ask_or_skip([q for group in groups for q in group.loads])
            rho -= each * queries
        return (
            groups,
            rho,
            planning.plan_counts(self._domain, groups, histograms, self._threshold, rho),
        )

    async def _count(
        self, groups: list[planning.Group], size: int, rho: float
    ) -> tuple[Floats, Floats]:
        """The counts of a batch and their variances, corrected for the clipping."""
        costs = [float(group.query.cost(self._domain)) for group in groups]
        queries = [
            planning.fitted(group.query, self._domain, rho * cost / sum(costs))
            for group, cost in zip(groups, costs, strict=True)
        ]
        values, variances = np.empty((2, size))
        answers = await self._ask_or_skip(queries)
        for group, query, answer in zip(groups, queries, answers, strict=True):
            values[group.members] = answer / group.kept
            variances[group.members] = query.variances(self._domain) / group.kept**2
        return values, variances

    async def _answer(self, query: Query) -> tuple[Floats, Floats]:
        return (await self._ask_or_skip([query]))[0], query.variances(self._domain)

    async def _ask_or_skip(self, queries: list[Query]) -> list[Floats]:
        """Only queries with the most noise there is can be too dear, and zeros say as much."""
        if (
            sum((query.cost(self._domain) for query in queries), Fraction())
            > self._accountant.left.rho
        ):
            return [np.zeros(query.size) for query in queries]
        return await self._ask(queries)

    def _estimate(self) -> Estimate:
        """Lowering supersets would make the counts monotone, and so would raising subsets. The
        mean of both is less biased.
        """
        live = self._review()[0]
        values, errors = self._pooled()
        chosen = np.isin(np.arange(len(values)), [0, *live])
        lowered = self._lattice.least_below(np.where(chosen, values, np.inf))
        raised = self._lattice.most_above(np.where(chosen, values, -np.inf))
        total = int(np.clip(np.rint((lowered[0] + raised[0]) / 2), 0, limits.MAX_ROWS))
        counts = np.rint((lowered[live] + raised[live]) / 2).clip(0, total).astype(np.int64)
        job = self._job
        least = max(self._floor, job.min_count or 0, math.ceil((job.min_support or 0) * total))
        if job.top and len(live) >= job.top:
            least = max(least, int(np.sort(counts)[-job.top]))
        noise = float(np.median(errors[live if len(live) else [0]]))
        live, counts = live[counts >= least], counts[counts >= least]
        return Estimate(
            itemsets=[self._lattice.itemsets[position] for position in live.tolist()],
            counts=counts.tolist(),
            errors=errors[live].tolist(),
            transactions=total,
            transactions_error=float(errors[0]),
            min_count=least,
            noise=max(noise, self._search_noise / 3),
            cut_short=bool(self._cut_short),
        )


def _stand_out(values: Floats, variances: Floats) -> Mask:
    """The test of Benjamini and Hochberg, against a count of zero."""
    scores = values / np.sqrt(variances)
    positive = np.sort(scores[scores > 0])[::-1]
    odds = np.array(list(map(NormalDist().cdf, (-positive).tolist())))
    passed = positive[odds <= _FALSE_DISCOVERIES * np.arange(1, len(odds) + 1) / len(scores)]
    stand_out: Mask = scores >= passed.min(initial=np.inf)
    return stand_out
