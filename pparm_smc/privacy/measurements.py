"""Measuring batches of itemsets, and pooling all that has been measured. It is all public.

An itemset may have been counted several times, and its subsets' parities may have been measured
too. All of these have independent noise, so their mean, weighted by precision, is its estimate.
A clipped count is scaled up by the share that clipping should have kept. Part of that correction
is taken to be wrong, which adds to the count's variance, and does not average out.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import numpy as np

from pparm_smc.mining.itemsets import Mask
from pparm_smc.privacy import planning
from pparm_smc.privacy.accounting import Accountant
from pparm_smc.privacy.lattice import Floats, Itemset, Lattice, padded
from pparm_smc.privacy.queries import Domain, Query
from pparm_smc.util.arrays import Indexes

Ask = Callable[[Sequence[Query]], Awaitable[list[Floats]]]  # the answers are in records

_SMALL_SHARE = 0.003  # of the job's rho: for N, and for the histograms of a batch
_LEAST_OF_A_BATCH = 0.05  # of its rho, even where less would be enough
_MOST_PARITIES = 20_000
_DENSE = 0.25  # a threshold, as a share of N, from which clipping loses to parities
_UNMEASURED = 1e-30  # as a precision


class Reading(NamedTuple):
    """One measurement of a batch. `errors` also allow for the clipping, and `noise` does not."""

    values: Floats
    noise: Floats
    errors: Floats
    is_clipped: bool


class _Evidence:
    """Independent measurements for the positions of a lattice, pooled by precision."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice = lattice
        self._sums = np.zeros((2, 0))

    def add(self, positions: Indexes, values: Floats, variances: Floats) -> None:
        self._grown()[:, positions] += np.stack([values, np.ones(len(values))]) / variances

    def read(self) -> tuple[Floats, Floats]:
        """The values and their precisions."""
        sums, precisions = self._grown()
        precisions = np.maximum(precisions, _UNMEASURED)
        return sums / precisions, precisions

    def _grown(self) -> Floats:
        if missing := len(self._lattice) - self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, missing)])
        return self._sums


class Measurements:
    """With `ranking`, the order of the counts matters more than their level."""

    def __init__(self, domain: Domain, accountant: Accountant, ask: Ask, *, ranking: bool) -> None:
        self.domain = domain
        self.lattice = Lattice()
        self._accountant, self._ask, self._ranking = accountant, ask, ranking
        self._counts, self._parities = _Evidence(self.lattice), _Evidence(self.lattice)
        self._biases, self._noise_shares = _Evidence(self.lattice), _Evidence(self.lattice)

    @property
    def rho_left(self) -> float:
        return float(self._accountant.left.rho) * (1 - 1e-6)

    def pooled(self) -> tuple[Floats, Floats]:
        """The count of each itemset of the lattice, and its deviation. N comes first."""
        parities, parity_precisions = self._parities.read()
        counts, count_precisions = self._counts.read()
        precisions = 1 / self.lattice.variances(1 / parity_precisions)
        both = precisions + count_precisions
        values = self.lattice.counts(parities) * precisions + counts * count_precisions
        bias = self._biases.read()[0] * count_precisions
        noise = self._noise_shares.read()[0] * count_precisions + precisions
        return values / both, np.sqrt(noise + bias**2) / both

    async def measure_total(self) -> None:
        query = planning.noisy_total(self.domain, self._small_rho)
        await self._measure_parities(query, np.zeros(1, np.intp))

    async def measure(
        self, batch: list[Itemset], threshold: float, rho: float, enough: float | None = None
    ) -> Reading:
        """Spend up to rho on the batch, as parities or as counts, whichever should err less.

        A search gives the deviation that is `enough`, and no more is spent than that takes.
        """
        total = max(self.pooled()[0][0], 1)
        parity_error = count_error = math.inf
        if len(batch) <= _MOST_PARITIES:
            positions, precisions = self.lattice.add(batch), self._parities.read()[1]
            plan = planning.plan_parities(
                self.domain, self.lattice, positions, precisions, rho, ranking=self._ranking
            )
            parity_error = plan.error
        # Histograms cost budget, so they are skipped where counts cannot win: where the load of
        # frequent itemsets alone is too high, and in dense data, but for the items.
        least_load = 0 if enough else len(batch) * threshold / total
        may_be_sparse = threshold < _DENSE * total or max(map(len, batch)) == 1
        if parity_error == math.inf or (may_be_sparse and parity_error > least_load / rho):
            groups, rho, count_error = await self._plan_counts(
                batch, threshold, rho, own_records=not self.domain.inner
            )
        if enough:
            needed = min(parity_error, count_error) / enough**2
            rho *= float(np.clip(needed, _LEAST_OF_A_BATCH, 1))
        if count_error < parity_error:
            return await self._count(groups, threshold, rho)
        await self._measure_parities(planning.fitted(plan.query, self.domain, rho), plan.positions)
        values, errors = (each[positions] for each in self.pooled())
        return Reading(values, errors, errors, is_clipped=False)

    async def count_at_owners(self, items: list[Itemset], threshold: float, rho: float) -> Reading:
        """Each vertical owner's own counts of its items, whatever the join."""
        groups, rho, _ = await self._plan_counts(items, threshold, rho, own_records=True)
        return await self._count(groups, threshold, rho)

    def keep(self, batch: list[Itemset], reading: Reading, kept: Mask) -> Indexes:
        """Pool a reading for some of its batch, and return their positions."""
        positions = self.lattice.add(batch[place] for place in np.flatnonzero(kept).tolist())
        if reading.is_clipped:  # parities are pooled already, as they serve other itemsets too
            variances, noise = reading.errors[kept] ** 2, reading.noise[kept] ** 2
            self._counts.add(positions, reading.values[kept], variances)
            self._biases.add(positions, np.sqrt(np.maximum(variances - noise, 0)), variances)
            self._noise_shares.add(positions, noise / variances, variances)
        return positions

    @property
    def _small_rho(self) -> float:
        return _SMALL_SHARE * float(self._accountant.budget.rho)

    async def _measure_parities(self, query: Query, positions: Indexes) -> None:
        (values,) = await self._ask_or_skip([query])
        self._parities.add(positions, values, query.variances(self.domain))

    async def _plan_counts(
        self, batch: list[Itemset], threshold: float, rho: float, *, own_records: bool
    ) -> tuple[list[planning.Group], float, float]:
        """Ask for the histograms. Returns the groups, what is left of rho, and their error."""
        groups = planning.count_groups(self.domain, padded(batch), own_records=own_records)
        histograms: list[Floats] = []
        if queries := sum(len(group.loads) for group in groups):
            each = min(self._small_rho, rho / 4) / queries
            for group in groups:
                group.loads = [planning.fitted(loads, self.domain, each) for loads in group.loads]
            histograms = await self._ask_or_skip([q for group in groups for q in group.loads])
            rho -= each * queries
        known = np.append(self.pooled()[1] ** -2, _UNMEASURED)
        precisions = known[[self.lattice.position.get(itemset, -1) for itemset in batch]]
        error = planning.plan_counts(self.domain, groups, histograms, precisions, threshold, rho)
        return groups, rho, error

    async def _count(self, groups: list[planning.Group], threshold: float, rho: float) -> Reading:
        queries = [planning.fitted(each.query, self.domain, rho * each.share) for each in groups]
        values, noise, bias = np.empty((3, sum(query.size for query in queries)))
        answers = await self._ask_or_skip(queries)
        for group, query, answer in zip(groups, queries, answers, strict=True):
            values[group.members] = answer / group.clipping.kept
            noise[group.members] = np.sqrt(query.variances(self.domain)) / group.clipping.kept
            bias[group.members] = group.clipping.bias
        bias *= np.maximum(values, threshold)
        return Reading(values, noise, np.hypot(noise, bias), is_clipped=True)

    async def _ask_or_skip(self, queries: list[Query]) -> list[Floats]:
        """Only queries with the most noise there is can be too dear, and zeros say as much."""
        if sum(query.cost(self.domain) for query in queries) > self._accountant.left.rho:
            return [np.zeros(query.size) for query in queries]
        return await self._ask(queries)
