from itertools import combinations

import numpy as np
import pytest

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.counting import bitsets, pairs
from pparm_smc.mining.counting.bitsets import bitmaps
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.counting.projections import Projections
from pparm_smc.util.arrays import offsets_of

ITEMS = 14


def random_table(rows, density):
    """Items differ in how common they are. The last is in no row."""
    chances = np.append(density * np.linspace(0.1, 1, ITEMS - 1), 0)
    matrix = np.random.default_rng(rows).random((rows, ITEMS)) < chances
    names = [f"i{item:02}" for item in range(ITEMS)]
    items = matrix.nonzero()[1].astype(np.int32)
    return matrix, Baskets(names, offsets_of(matrix.sum(axis=1)), items)


def batches(*lengths):
    """Incomplete batches, in order and shuffled with repeats."""
    rng = np.random.default_rng(0)
    for length in lengths:
        everything = np.array(list(combinations(range(ITEMS), length)), dtype=np.int32)
        yield everything[-3:]
        yield everything[rng.random(len(everything)) < 0.7]
        yield everything[rng.integers(len(everything), size=40)]


def brute_force(matrix, candidates):
    return [int(matrix[:, items].all(axis=1).sum()) for items in candidates]


@pytest.fixture(params=["roomy", "cramped"])
def memory(request, monkeypatch):
    if request.param == "cramped":
        monkeypatch.setattr(bitsets, "block_rows", lambda items: 1024)
        monkeypatch.setattr("pparm_smc.mining.counting.counter.block_rows", lambda items: 1024)
        monkeypatch.setattr(pairs, "TABLE_CELLS", 20)


@pytest.mark.parametrize("density", [0.05, 0.95])
@pytest.mark.parametrize("rows", [0, 1, 64, 65, 3000, 40_000])
def test_any_batch_in_any_order(rows, density, memory):
    matrix, baskets = random_table(rows, density)
    counter = SupportCounter(baskets)
    for candidates in batches(3, 1, 2, 12, 2):
        counts = counter.count(candidates)
        assert counts.dtype == np.int64
        assert counts.tolist() == brute_force(matrix, candidates)
    assert counter.count(np.zeros((0, 2), dtype=np.int32)).tolist() == []


@pytest.mark.parametrize("rows", [1, 30_000])
def test_listing_pairs(rows, memory):
    matrix, baskets = random_table(rows, 0.6)
    for candidates in batches(2):
        assert pairs.count_pairs(baskets, candidates).tolist() == brute_force(matrix, candidates)


@pytest.mark.parametrize("density", [0.2, 0.95])
@pytest.mark.parametrize("rows", [1, 700, 5000])
def test_projecting_on_the_rarest_item(rows, density, memory):
    matrix, baskets = random_table(rows, density)
    projections = Projections(baskets, baskets.item_counts())
    for candidates in batches(3, 4, 3):
        assert projections.count(candidates, np.inf).tolist() == brute_force(matrix, candidates)


def test_projecting_gives_up_when_it_would_not_pay():
    _, baskets = random_table(5000, 0.5)
    assert Projections(baskets, baskets.item_counts()).count(next(batches(3)), 1000) is None


def test_counts_past_sixteen_bits():
    counter = SupportCounter(Baskets.of([["a", "b", "c"]] * 70_000))
    assert counter.count(np.array([[0, 1, 2]], dtype=np.int32)).tolist() == [70_000]


@pytest.mark.parametrize("rows", [0, 1, 64, 130])
def test_bitmaps_are_little_endian_and_padded_with_zeros(rows):
    matrix, baskets = random_table(rows, 0.9)
    table = bitmaps(baskets)
    assert table.shape == (ITEMS, -(-rows // 64))
    for words, column in zip(table.tolist(), matrix.T, strict=True):
        number = sum(word << 64 * place for place, word in enumerate(words))
        assert number == sum(1 << row for row in column.nonzero()[0].tolist())


def test_projections_wide_enough_to_be_sorted():
    matrix, baskets = random_table(20_000, 0.9)
    projections = Projections(baskets, baskets.item_counts())
    for candidates in batches(3):
        assert projections.count(candidates, np.inf).tolist() == brute_force(matrix, candidates)
