"""PrivBasis, after Li, Qardaji, Su and Cao (VLDB 2012): the top K under pure epsilon.

The exponential mechanism picks the common items and pairs. Those are covered by a few sets of
items, the bases. Each gets a table of Laplace-noised counts, from which all its subsets' follow.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from benchmarks.peers.curator import Estimates, Integers, Itemset, Records, commonest
from numpy.typing import NDArray

MARGIN = 1.1  # the paper's eta: it aims at this many times K itemsets
_MERGES_TRIED = 32  # in each step. Trying all would take minutes

Bases = NDArray[np.bool_]  # a row for each basis, and a column for each chosen item


class Setting(NamedTuple):
    shares: tuple[float, float, float]  # of epsilon: the number of items, which, and the counts
    longest: int  # items in a basis


SETTINGS = [
    Setting(shares, longest)
    for shares in ((0.1, 0.4, 0.5), (0.05, 0.2, 0.75), (0.03, 0.62, 0.35))
    for longest in (9, 12, 16)
]


def mine(
    records: Records,
    setting: Setting,
    random: np.random.Generator,
    *,
    epsilon: float,
    top: int,
    margin_count: int,
) -> Estimates:
    """`margin_count` is the true count of the itemset of rank `MARGIN * top`."""
    for_number, for_choice, for_counts = (epsilon * share for share in setting.shares)

    def choose(scores: NDArray[np.number], number: int, budget: float) -> Integers:
        # Gumbel noise on the scores is the exponential mechanism, without replacement.
        return np.argsort(-random.gumbel(scores * budget / number))[:number]

    # This score can move either way with one record, unlike a count, so its weight is halved.
    distance = np.abs(np.sort(records.item_counts)[::-1][: 2 * top] - margin_count)
    wanted = 1 + int(choose(-distance, 1, for_number / 2)[0])
    if wanted <= setting.longest:
        items = choose(records.item_counts, wanted, for_choice)
        bases = np.ones((1, wanted), np.bool_)
    else:
        spare = max(0, MARGIN * top - wanted)
        edges = int(spare / math.sqrt(max(1, spare / wanted)))
        each = for_choice / (wanted + edges)
        items = choose(records.item_counts, wanted, each * wanted)
        pairs = np.transpose(np.triu_indices(wanted, 1))
        chosen = choose(records.counts(items[pairs]), edges, each * edges) if edges else []
        bases = _merged(_cover(wanted, pairs[chosen], setting.longest), pairs[chosen], setting)
    return _subset_counts(records, items, bases, len(bases) / for_counts, top, random)


def _cover(items: int, pairs: Integers, longest: int) -> Bases:
    """The maximal cliques of the graph of pairs, and the remaining items three at a time."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for left, right in [*pairs.tolist(), *pairs[:, ::-1].tolist()]:
        neighbours[left].add(right)
    cliques = _maximal_cliques(neighbours, [], set(neighbours), set())
    groups = sorted({tuple(sorted(clique)[:longest]) for clique in cliques if clique})
    rest = sorted(set(range(items)).difference(*groups))
    groups += [tuple(rest[start : start + 3]) for start in range(0, len(rest), 3)]
    return np.array([np.isin(np.arange(items), group) for group in groups])


def _maximal_cliques(
    neighbours: dict[int, set[int]], clique: list[int], candidates: set[int], done: set[int]
) -> Iterator[list[int]]:
    """Bron and Kerbosch's search, with a pivot."""
    if not candidates | done:
        yield clique
        return
    for item in candidates - neighbours[min(candidates | done)]:
        near = neighbours[item]
        yield from _maximal_cliques(neighbours, [*clique, item], candidates & near, done & near)
        candidates.remove(item)
        done.add(item)


def _merged(bases: Bases, pairs: Integers, setting: Setting) -> Bases:
    """Merge two bases at a time, while that lowers the mean variance of the items and pairs.

    In one of w bases with l items, a count of k items adds up 2^(l - k) cells of variance w^2.
    """

    def precisions(bases: Bases) -> NDArray[np.float64]:
        has_pair = bases[:, pairs[:, 0]] & bases[:, pairs[:, 1]]
        return np.hstack([2 * bases, 4 * has_pair]) * 0.5 ** bases.sum(axis=1, keepdims=True)

    pairs = pairs[bases[:, pairs].all(axis=2).any(axis=0)]  # a clique that was cut loses some
    while len(bases) > 1:
        own, lengths = precisions(bases), bases.sum(axis=1)
        left, right = np.triu_indices(len(bases), 1)
        shared = (bases.astype(np.float32) @ bases.T)[left, right]
        united = lengths[left] + lengths[right] - shared
        added_cells = 2.0**united - 2.0 ** lengths[left] - 2.0 ** lengths[right]
        fitting = np.flatnonzero(united <= setting.longest)
        tried = fitting[added_cells[fitting].argsort()[:_MERGES_TRIED]]
        left, right = left[tried], right[tried]
        unions, total = bases[left] | bases[right], own.sum(axis=0)
        variances = (1 / (total + precisions(unions) - own[left] - own[right])).sum(axis=1)
        now = (1 / total).sum() * (len(bases) / (len(bases) - 1)) ** 2
        if variances.min(initial=np.inf) >= now:
            break
        best = variances.argmin()
        bases = np.vstack([np.delete(bases, [left[best], right[best]], axis=0), unions[best]])
    return bases


def _subset_counts(
    records: Records,
    items: Integers,
    bases: Bases,
    scale: float,
    top: int,
    random: np.random.Generator,
) -> Estimates:
    """An itemset in several bases gets the mean of its counts, weighted by their precisions."""
    columns, tables = records.columns(items), []
    for basis in bases:
        places = np.flatnonzero(basis)
        cell_of_row = columns[:, places] @ (1 << np.arange(len(places)))
        cells = random.laplace(np.bincount(cell_of_row, minlength=1 << len(places)), scale)
        cube = cells.reshape([2] * len(places))
        for axis in range(len(places)):
            cube = np.flip(np.flip(cube, axis).cumsum(axis), axis)  # sums over supersets
        tables.append(
            ({item: 1 << n for n, item in enumerate(items[places].tolist())}, cube.ravel())
        )

    weighted: dict[Itemset, list[tuple[float, float]]] = defaultdict(list)
    for bits, counts in tables:
        for cell in (1 + np.argsort(-counts[1:])[: 3 * top]).tolist():
            itemset = tuple(sorted(item for item, bit in bits.items() if cell & bit))
            weighted[itemset].append((counts[cell], 2.0 ** (len(itemset) - len(bits))))
    means = {
        itemset: sum(count * weight for count, weight in its) / sum(weight for _, weight in its)
        for itemset, its in weighted.items()
    }
    return commonest(means, top)
