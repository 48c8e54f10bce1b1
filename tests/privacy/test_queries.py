"""Answers and their stated sensitivities, against brute force."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.crypto.rings import PrimeField, WordRing
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InvalidValueError
from pparm_smc.privacy import clipping, queries
from pparm_smc.privacy.clipping import LOAD_BINS, SCALE
from pparm_smc.privacy.lattice import Lattice, padded
from pparm_smc.privacy.queries import Domain, Loads, Parities, TruncatedCounts, WeightedCounts

ITEMS = range(6)
OWNER = np.array([0, 0, 0, 1, 1, 2])
ALL_ROWS = [set(row) for size in range(7) for row in combinations(ITEMS, size)]
rows = st.lists(st.sets(st.sampled_from(ITEMS)), max_size=12)
batches = st.lists(
    st.sets(st.sampled_from(ITEMS), min_size=1).map(lambda items: tuple(sorted(items))),
    min_size=1,
    max_size=20,
    unique=True,
)


def baskets_of(rows):
    return Baskets.of([map(str, row) for row in rows]).select(list(map(str, ITEMS)))


def parity(itemset, row):
    return (-1) ** len(row.intersection(itemset))


@given(rows, batches, st.integers(1, 5), st.sampled_from([1, 2**22]))
def test_counts_loads_and_weights(rows, batch, cap, block):
    held = [[row.issuperset(itemset) for itemset in batch] for row in rows]
    held = np.array(held, int).reshape(len(rows), len(batch))
    loads, itemsets, baskets = held.sum(axis=1), padded(batch), baskets_of(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clipping, "_LOOKUPS_PER_BLOCK", block)
        weighted = clipping.weighted_counts(itemsets, cap, baskets)
        histogram = clipping.load_histogram(itemsets, baskets)
    assert clipping.plain_counts(itemsets, baskets).tolist() == held.sum(axis=0).tolist()
    weights = np.floor(SCALE * np.sqrt(cap / np.maximum(loads, cap)) + 1e-9)
    assert weighted.tolist() == (weights @ held).tolist()
    assert histogram.cumsum().tolist() == [
        ((loads > 0) & (loads <= top)).sum() for top in LOAD_BINS
    ]


@given(batches, st.integers(1, 8))
def test_no_record_moves_weighted_counts_further_than_stated(batch, cap):
    query = WeightedCounts(padded(batch), np.array([3]), (cap,))
    added = [clipping.weighted_counts(query.itemsets, cap, baskets_of([row])) for row in ALL_ROWS]
    longest = max(int(vector @ vector) for vector in added)
    stated = query.squared_sensitivity(Domain(3, 1, 6)) * SCALE**2
    assert 0.98 * stated <= longest <= stated


@given(st.data(), st.integers(1, 4), st.tuples(*[st.integers(1, 3)] * 3))
def test_no_truncated_row_holds_more_itemsets_than_stated(data, length, caps):
    batch = data.draw(
        st.lists(st.sampled_from(list(combinations(ITEMS, length))), min_size=1, unique=True)
    )
    short = [row for row in ALL_ROWS if (np.bincount(OWNER[list(row)], minlength=3) <= caps).all()]
    most = max(sum(map(row.issuperset, batch)) for row in short)
    query = TruncatedCounts(padded(batch), np.array([3]), caps)
    assert most <= query.squared_sensitivity(Domain(3, 1, 6, OWNER)) <= len(batch)


@given(st.data(), batches, st.sampled_from([2, 16]))
def test_no_erasure_moves_parities_further_than_stated(data, batch, tried):
    batch = [(), *batch]
    sigmas = data.draw(st.lists(st.integers(3, 40), min_size=len(batch), max_size=len(batch)))
    precisions = [Fraction(min(sigmas), sigma) ** 2 for sigma in sigmas]
    erasing = max(
        sum(
            4 * p for itemset, p in zip(batch, precisions, strict=True) if parity(itemset, gone) < 0
        )
        for gone in ALL_ROWS
    )
    query, worst = Parities(padded(batch), np.array(sigmas)), max(erasing, sum(precisions))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queries, "_ITEMS_TRIED", tried)
        stated = query.squared_sensitivity(Domain(3, 1, 6, OWNER))
    assert worst <= stated
    assert tried < len(ITEMS) or stated < worst + 1e-6
    for whole_rows in (Domain(3, 1, 6), Domain(3, 1, 6, OWNER, inner=True)):
        assert 0 <= query.squared_sensitivity(whole_rows) - sum(precisions) < 1e-6


@given(rows, st.integers(1, 4))
def test_truncation_keeps_some_of_a_records_own_items(rows, cap):
    short = clipping.truncated(baskets_of(rows), cap)
    for row, kept in zip(rows, short, strict=True):
        assert row.issuperset(map(int, kept)) and len(kept) == min(cap, len(row))
        assert kept == sorted(set(kept))


def test_truncation_favours_no_item():
    kept = clipping.truncated(baskets_of([set(ITEMS)] * 6000), 2).item_counts()
    assert np.abs(kept - 2000).max() < 250


@given(rows, batches, st.sampled_from([WordRing(2**64 - 1), PrimeField(1000)]))
def test_parities_and_counts_turn_into_each_other(rows, batch, ring):
    lattice = Lattice()
    lattice.add(batch)
    counts = np.array([sum(row.issuperset(each) for row in rows) for each in lattice.itemsets], int)
    parities = np.array([sum(parity(each, row) for row in rows) for each in lattice.itemsets], int)
    assert lattice.parities(ring, ring.reduce(counts)).tolist() == ring.reduce(parities).tolist()
    assert lattice.counts(parities.astype(float)).tolist() == counts.tolist()


@given(batches)
def test_the_other_transforms_of_the_lattice(batch):
    lattice = Lattice()
    lattice.add(batch)
    within = np.array([[set(a) <= set(b) for a in lattice.itemsets] for b in lattice.itemsets])
    values = np.random.default_rng(1).random(len(lattice))
    factors = 0.25 ** np.array(list(map(len, lattice.itemsets)))
    assert lattice.variances(values) == pytest.approx(factors * (within @ values))
    assert lattice.spread(values, 0.25) == pytest.approx((factors * values) @ within)
    assert lattice.least_below(values).tolist() == [values[row].min() for row in within]
    assert lattice.most_above(values).tolist() == [values[column].max() for column in within.T]


@pytest.mark.parametrize(
    ("kind", "itemsets", "sigmas", "caps"),
    [
        (Parities, [[0, 1], [0, 1]], [3], ()),
        (Parities, [[1, 0]], [3], ()),
        (Parities, [[0, 0]], [3], ()),
        (Parities, [[-1, 0]], [3], ()),
        (Parities, [[-2]], [3], ()),
        (Parities, [[6]], [3], ()),
        (Parities, [[0]], [2], ()),
        (Parities, [[0]], [2**31], ()),
        (Parities, [[0], [1], [2]], [3, 3], ()),
        (Parities, [[0]], [3], (1, 1, 1)),
        (Parities, np.zeros((0, 1)), [3], ()),
        (Loads, [[0], [3]], [3], ()),
        (Loads, [[-1]], [3], ()),
        (WeightedCounts, [[0]], [3], ()),
        (WeightedCounts, [[0]], [3], (0,)),
        (TruncatedCounts, [[0, 3]], [3], (1, 1)),
        (TruncatedCounts, [[0, 3], [1, -1]], [3], (1, 1, 1)),
    ],
)
def test_a_query_for_which_the_cost_would_not_hold_is_refused(kind, itemsets, sigmas, caps):
    query = kind(np.array(itemsets, np.int32), np.array(sigmas), caps)
    with pytest.raises(InvalidValueError):
        query.check(Domain(3, 1, 6, OWNER))


@pytest.mark.parametrize(("parties", "collusion"), [(4, 1), (4, 3)])
def test_only_noise_that_a_coalition_lacks_is_counted(parties, collusion):
    one = padded([(0,)]), np.array([10 * SCALE])
    shared, own = Domain(parties, collusion, 6), Domain(parties, collusion, 6, OWNER)
    assert float(Loads(*one).cost(shared)) == pytest.approx(1 / (200 * (parties - collusion)))
    assert float(Loads(*one).cost(own)) == pytest.approx(1 / 200)
