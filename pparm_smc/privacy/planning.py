"""Choosing how to measure a batch of itemsets with a given budget. It uses public values only.

Sparse data is best measured by clipped counts, and dense data by parities. Each plan comes with the
mean squared error that it should give, so that the search can take the better one. A plan only
affects accuracy: the cost of whatever it asks is worked out afresh by every party.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pparm_smc.privacy.clipping import LOAD_BINS
from pparm_smc.privacy.lattice import Floats, Lattice, Padded, items_of, lengths_of, padded
from pparm_smc.privacy.noise import MAX_SIGMA, MIN_SIGMA
from pparm_smc.privacy.queries import (
    Domain,
    Loads,
    Parities,
    Query,
    TruncatedCounts,
    WeightedCounts,
)
from pparm_smc.util.arrays import Indexes

RESIDUAL = 0.5  # the share of the loss from clipping that is taken to survive its correction
_TAIL = 0.3  # how a histogram is taken to fall from bin to bin, where noise hides it
_TRUSTED = 2.5  # deviations from which a bin of a histogram is believed
_TYPICAL_FLIP = 2.5  # how much more a vertical parity usually costs than a horizontal one
_FEWEST_TO_CUT = 8  # itemsets; fewer are counted whole, which spares their histograms
_MEAN_LOADS = (LOAD_BINS + np.concatenate([[0], LOAD_BINS[:-1]]) + 1) / 2
_UNIT_SIGMA = np.array([2**16])


def fitted(query: Query, domain: Domain, rho: float) -> Query:
    """The query with its noise scaled so that it costs at most rho, and as nearly that as can be.

    Past `MAX_SIGMA` it costs more, and would say nothing anyway.
    """
    wanted, cost = query.sigmas.astype(np.float64), float(query.cost(domain))
    while True:
        wanted = wanted * math.sqrt(cost / rho) * (1 + 1e-6)
        query = replace(query, sigmas=np.ceil(wanted.clip(MIN_SIGMA, MAX_SIGMA)).astype(np.int64))
        if (cost := float(query.cost(domain))) < rho or wanted.max() >= MAX_SIGMA:
            return query


def noisy_total(domain: Domain, rho: float) -> Query:
    return fitted(Parities(padded([()]), _UNIT_SIGMA), domain, rho)


class ParityPlan(NamedTuple):
    """`positions` says where the query's itemsets are in the lattice."""

    query: Query
    positions: Indexes
    error: float


def plan_parities(
    domain: Domain, lattice: Lattice, batch: Indexes, precisions: Floats, rho: float
) -> ParityPlan:
    """Top up each parity's precision towards the root of its weight in the batch's counts."""
    weights = lattice.weights(np.bincount(batch, minlength=len(lattice)) / len(batch))
    useful = np.flatnonzero(weights)
    roots, have = np.sqrt(weights[useful]), precisions[useful]
    affordable = 2 * rho * (1 - domain.collusion / domain.parties)
    if domain.owner is not None and not domain.inner:
        affordable /= _TYPICAL_FLIP
    # Water-filling: raise the lowest ratios of precision to root to one level.
    order = np.argsort(have / roots)
    level = ((affordable + have[order].cumsum()) / roots[order].cumsum()).min()
    added = level * roots - have
    chosen = np.flatnonzero(added >= added.max() * 1e-6)
    sigmas = (_UNIT_SIGMA * np.sqrt(added.max() / added[chosen])).astype(np.int64)
    itemsets = padded([lattice.itemsets[position] for position in useful[chosen].tolist()])
    query = fitted(Parities(itemsets, sigmas), domain, rho)
    have[chosen] += 1 / query.variances(domain)
    return ParityPlan(query, useful[chosen], float(weights[useful] @ (1 / np.maximum(have, 1e-30))))


@dataclass
class Group:
    """Those of a batch's itemsets that one query counts, and the histograms that choose its caps.

    `kept` is the share of a count that should survive the clipping.
    """

    members: Indexes
    query: Query
    loads: list[Query]
    kept: float = 1.0


def count_groups(domain: Domain, batch: Padded, *, own_records: bool) -> list[Group]:
    """Horizontally there is one. Vertically, each length has one, and each owner's single items.

    With `own_records`, owners count their single items alone, which is wrong in an inner join.
    """

    def weighted(members: Indexes, itemsets: Padded) -> Group:
        query = WeightedCounts(itemsets, _UNIT_SIGMA, (len(itemsets),))
        return Group(members, query, [Loads(itemsets, _UNIT_SIGMA)])

    if domain.owner is None:
        return [weighted(np.arange(len(batch)), batch)]
    groups, lengths = [], lengths_of(batch)
    for length in np.unique(lengths).tolist():
        members = np.flatnonzero(lengths == length)
        itemsets = batch[members, :length]
        items = items_of(itemsets).astype(np.int32)
        if length == 1 and own_records:
            owners = domain.owner[itemsets[:, 0]]
            groups += [weighted(members[owners == o], itemsets[owners == o]) for o in set(owners)]
        else:
            owned = [items[domain.owner[items] == o, None] for o in set(domain.owner[items])]
            loads: list[Query] = [Loads(singles, _UNIT_SIGMA) for singles in owned]
            groups.append(Group(members, TruncatedCounts(itemsets, _UNIT_SIGMA), loads))
    for group in groups:
        if len(group.members) < _FEWEST_TO_CUT:
            group.loads = []
    return groups


def plan_counts(
    domain: Domain,
    groups: Sequence[Group],
    histograms: Sequence[Floats],
    threshold: float,
    rho: float,
) -> float:
    """Give each group the caps that balance noise against clipping, and its part of rho.

    `histograms` are the answers to the groups' `loads`, in order. Returns the mean squared error.
    """
    answers = iter(histograms)
    choices = [_choices(domain, group, [next(answers) for _ in group.loads]) for group in groups]
    # With one unit of rho, a choice has this variance. Its bias does not depend on rho.
    variances = [
        np.array([float(q.cost(domain)) * q.variances(domain)[0] / kept**2 for q, kept in each])
        for each in choices
    ]
    biases = [np.array([RESIDUAL * (1 - k) * threshold for _, k in each]) ** 2 for each in choices]
    sizes = np.array([len(group.members) for group in groups])
    parts = rho * sizes / sizes.sum()
    for _ in range(3):  # the best caps for these parts, and then the best parts for those caps
        errors = [v / part + b for v, b, part in zip(variances, biases, parts, strict=True)]
        best = [int(error.argmin()) for error in errors]
        roots = np.sqrt(sizes * [v[choice] for v, choice in zip(variances, best, strict=True)])
        parts = rho * roots / roots.sum()
    for group, each, choice, part in zip(groups, choices, best, parts, strict=True):
        query, group.kept = each[choice]
        group.query = fitted(query, domain, part)
    return float(np.average([error.min() for error in errors], weights=sizes))


def _choices(domain: Domain, group: Group, histograms: list[Floats]) -> list[tuple[Query, float]]:
    """The group's query under each sensible choice of caps, with the share that it keeps."""
    choices = [(group.query, 1.0)]
    if not histograms:
        return choices
    noise = math.sqrt(group.loads[0].variances(domain)[0])
    # A record matters to the counts in proportion to its load.
    mass = np.array([_denoised(bins, noise) for bins in histograms]) * _MEAN_LOADS
    survival = np.minimum(1, LOAD_BINS[:, None] / _MEAN_LOADS)  # [cap, load]
    if isinstance(group.query, WeightedCounts):
        kept = np.sqrt(survival) @ mass[0] / mass.sum()
        caps = [cap for cap in LOAD_BINS.tolist() if cap < group.query.size]
        return choices + [
            (replace(group.query, caps=(cap,)), share)
            for cap, share in zip(caps, kept, strict=False)
        ]
    kept = mass @ survival.T / mass.sum(axis=1, keepdims=True)  # [owner, cap]
    owners = [loads.sole_owner(domain) for loads in group.loads]
    length = group.query.itemsets.shape[1]
    for goal in np.unique(kept[kept < 0.9999]).tolist():
        places = (kept < goal).sum(axis=1)
        caps = dict(zip(owners, LOAD_BINS[places].tolist(), strict=True))
        query = replace(group.query, caps=tuple(caps.get(p, 1) for p in range(domain.parties)))
        choices.append((query, kept[np.arange(len(kept)), places].mean() ** length))
    return choices


def _denoised(bins: Floats, noise: float) -> Floats:
    """Trust a histogram until it sinks into the noise, and assume a quickly falling tail."""
    end = int(bins.argmax())
    while len(ahead := np.flatnonzero(bins[end + 1 : end + 4] > _TRUSTED * noise)):
        end += 1 + int(ahead[-1])
    beyond = np.arange(len(bins)) - end
    tail = min(bins[end], _TRUSTED * noise) * _TAIL ** np.maximum(beyond, 0)
    return np.maximum(np.where(beyond > 0, tail, bins), 1e-30)
