import asyncio
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc import limits
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError, LimitError
from pparm_smc.job.thresholds import minimum_count
from pparm_smc.mining import apriori
from pparm_smc.mining.apriori import Verdict, find_itemsets, mine_baskets, run_now
from pparm_smc.util import arrays
from tests import oracle
from tests.mining.support import in_order, tables


def run_loop(rows, min_count, hidden=False, **options):
    """The loop over a brute-force `decide`: the itemsets, the batches and the reports."""
    truth = oracle.frequent_itemsets(rows, min_count)
    names = sorted(items[0] for items in truth if len(items) == 1)
    batches, reports = [], []

    async def decide(candidates):
        assert len(candidates) and candidates.dtype == np.int32
        batches.append([tuple(names[item] for item in row) for row in candidates])
        counts = np.array([truth.get(items, 0) for items in batches[-1]])
        return Verdict(counts > 0, None if hidden else counts[counts > 0])

    counts = None if hidden else np.array([truth[name,] for name in names], dtype=np.int64)
    search = find_itemsets(names, counts, len(rows), decide, on_level=reports.append, **options)
    return run_now(search), batches, reports


@given(tables, st.integers(1, 6), st.none() | st.integers(1, 4))
def test_mining_equals_brute_force_in_the_fixed_order(rows, min_count, max_length):
    expected = oracle.frequent_itemsets(rows, min_count, max_length)
    found = mine_baskets(Baskets.of(rows), min_count, max_length)
    assert found.as_dict() == expected
    assert list(found.as_dict()) == in_order(expected)
    assert len(found) == len(expected)


@given(tables, st.integers(1, 4), st.booleans())
def test_small_batches_and_bisection_give_the_same(rows, min_count, hidden):
    expected = oracle.frequent_itemsets(rows, min_count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(apriori, "BATCH", 7)
        patch.setattr(arrays, "BLOCK_ITEMS", 3)
        patch.setattr(arrays, "_LARGEST_TABLE", 0)
        found, batches, _ = run_loop(rows, min_count, hidden)
    assert list(found.as_dict()) == in_order(expected)
    assert hidden or found.as_dict() == expected
    assert all(len(batch) <= 7 for batch in batches)


@given(tables, st.integers(1, 6), st.sampled_from([{"hidden": True}, {"infer": False}]))
def test_without_inference_every_candidate_is_decided_in_order(rows, min_count, options):
    truth = oracle.frequent_itemsets(rows, min_count)
    found, batches, reports = run_loop(rows, min_count, **options)
    expected = [
        items
        for items in in_order(oracle.subsets("abcdefg"))
        if len(items) > 1 and all(part in truth for part in oracle.subsets(items, len(items) - 1))
    ]
    assert [items for batch in batches for items in batch] == expected
    assert list(found.as_dict()) == in_order(truth)
    assert reports == [
        (len(batch[0]), len(batch), len(batch), len(truth.keys() & batch)) for batch in batches
    ]


@given(tables, st.integers(1, 6))
def test_inference_asks_only_what_does_not_follow(rows, min_count):
    truth = oracle.frequent_itemsets(rows, min_count) | {(): len(rows)}

    def smaller(items):
        return [items[:place] + items[place + 1 :] for place in range(len(items))]

    _, everything, _ = run_loop(rows, min_count, hidden=True)
    needed = [
        items
        for batch in everything
        for items in batch
        if all(truth[part] < truth[less] for part in smaller(items) for less in smaller(part))
    ]
    _, batches, reports = run_loop(rows, min_count)
    assert [items for batch in batches for items in batch] == needed
    assert sum(report.tested for report in reports) == len(needed)


@given(tables, st.integers(1, 4))
def test_closed_and_maximal(rows, min_count):
    truth = oracle.frequent_itemsets(rows, min_count)
    above = {a: [truth[b] for b in truth if set(a) < set(b)] for a in in_order(truth)}
    found = mine_baskets(Baskets.of(rows), min_count)
    assert found.maximal().tolist() == [not counts for counts in above.values()]
    assert found.closed().tolist() == [truth[items] not in above[items] for items in above]


def test_closed_needs_supports():
    with pytest.raises(InputError, match="--show-supports"):
        run_loop(["ab"], 1, hidden=True)[0].closed()


@pytest.mark.parametrize("items", [0, 3, 300])
def test_itemsets_survive_pickling(items):
    found = mine_baskets(Baskets.of([[f"i{item}" for item in range(items)]]), 1, 2)
    copy = pickle.loads(pickle.dumps(found))
    assert copy.as_dict() == found.as_dict()
    assert all(level.dtype == np.int32 for level in copy.levels)


def test_a_support_that_floats_get_wrong():
    rows = ["xy"] * 7 + ["z"] * 93
    found = mine_baskets(Baskets.of(rows), minimum_count(100, Fraction("0.07"), None))
    assert found.as_dict() == {("x",): 7, ("y",): 7, ("z",): 93, ("x", "y"): 7}


def test_a_last_level_that_is_tested_in_vain_beside_inferred_itemsets():
    rows = ["ab", "ac", "bc", "de"]
    assert mine_baskets(Baskets.of(rows), 1).as_dict() == oracle.frequent_itemsets(rows, 1)


def test_many_rare_items():
    baskets = Baskets.of(["common", f"own {row}"] for row in range(100_000))
    assert mine_baskets(baskets, 50_000).as_dict() == {("common",): 100_000}
    with pytest.raises(LimitError, match=r"candidates.*--min-support"):
        mine_baskets(baskets, 1)


@pytest.mark.parametrize("items", [40, 60])
@pytest.mark.parametrize("other_rows", [0, 5])
def test_identical_baskets_are_refused_before_any_long_level(items, other_rows):
    names = [f"i{item:02}" for item in range(items)]

    async def decide(candidates):
        assert candidates.shape[1] == 2
        return Verdict(np.ones(len(candidates), dtype=bool), np.full(len(candidates), 5))

    with pytest.raises(LimitError, match=r"--min-support.*--min-count.*--max-length"):
        run_now(find_itemsets(names, np.full(items, 5), 5 + other_rows, decide))


def test_identical_baskets_fit_with_a_length():
    assert len(mine_baskets(Baskets.of([map(str, range(40))]), 1, 2)) == 820


def test_identical_baskets_are_refused_with_hidden_supports():
    async def decide(candidates):
        return Verdict(np.ones(len(candidates), dtype=bool), None)

    with pytest.raises(LimitError, match=r"--max-length \(4 fits\)"):
        run_now(find_itemsets([f"i{item:02}" for item in range(60)], None, 5, decide))


@given(tables, st.integers(1, 4), st.none() | st.integers(2, 4))
def test_the_limit_on_itemsets_is_exact(rows, min_count, max_length):
    rows = [*rows, *["ab"] * min_count]
    size = len(oracle.frequent_itemsets(rows, min_count, max_length))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_ITEMSETS", size)
        assert len(mine_baskets(Baskets.of(rows), min_count, max_length)) == size
        patch.setattr(limits, "MAX_ITEMSETS", size - 1)
        with pytest.raises(LimitError):
            mine_baskets(Baskets.of(rows), min_count, max_length)


def test_mining_inside_a_running_event_loop():
    async def notebook_cell():
        return mine_baskets(Baskets.of(["ab", "a"]), 1).as_dict()

    assert asyncio.run(notebook_cell()) == {("a",): 2, ("b",): 1, ("a", "b"): 1}


def test_run_now_refuses_a_coroutine_that_waits():
    with pytest.raises(RuntimeError, match="suspended"):
        run_now(asyncio.sleep(0))
