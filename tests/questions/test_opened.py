"""What a steered job opens: no more than its question needs."""

import random
from collections import Counter

import pytest

from pparm_smc.mpc.selection import LABEL
from pparm_smc.protocols.release import Bounds, Release
from tests import oracle
from tests.protocols.cases import mine_in_memory, pooled
from tests.protocols.test_privacy import outline
from tests.questions import cases


def deal(rows, kind):
    if kind in ("outer", "inner"):
        parts = [
            {n: [i for i in row if sum(i.encode()) % 3 == party] for n, row in enumerate(rows)}
            | {f"only {party}": []}
            for party in range(3)
        ]
        return parts, {"partition": "vertical", "join": kind}, pooled(parts, "vertical", kind)
    catalog = sorted({item for row in rows for item in row} | {"spare"})
    options = {"catalog": catalog} if kind == "catalog" else {}
    return [rows[party::3] for party in range(3)], options, rows


def opened(result, label):
    return [value for entry in result.views[0].find("opened", label) for value in entry.value]


every_kind = pytest.mark.parametrize("kind", ["catalog", "no catalog", "outer", "inner"])


@every_kind
@pytest.mark.parametrize("taxonomy", [None, [("t", "above t"), ("a", "above a")]])
def test_a_target_job_tells_nothing_of_what_does_not_go_with_the_target(kind, taxonomy):
    def run(common_without_the_target):
        rows = [["t", "a", "b"]] * 6 + [["t", "a", "x"]] * 2 + [["t", "y"]] * 2
        rows += [["x", "y"]] * common_without_the_target
        rows += [["x"], ["y"]] * (20 - common_without_the_target)
        rows += [[]] * common_without_the_target
        parts, options, _ = deal(rows, kind)
        return mine_in_memory(
            parts, target="t", min_count=5, taxonomy=taxonomy, trace=True, **options
        )

    first, second = run(0), run(15)
    assert list(map(outline, first.views)) == list(map(outline, second.views))
    assert set(first.found.names) == {"t", "a", "b"} | ({"above a"} if taxonomy else set())
    for result in (first, second):
        assert not Counter(opened(result, "counts")) - Counter(result.found.counts.tolist())
        for view in result.views:
            told = repr([entry.value for entry in view.find("opened")])
            assert "'x'" not in told and "'y'" not in told and "above t" not in told


def cliff():
    """Ten itemsets stand a little above thousands, which a guessed threshold would open."""
    draw = random.Random(0)
    wide = [f"w{n}" for n in range(11)]
    rows = [[item for item in wide if draw.random() < 0.99] for _ in range(300)]
    return rows + [[f"s{n}"] for n in range(10) for _ in range(302 + n)]


def skewed():
    draw = random.Random(1)
    return [[f"i{n}" for n in range(60) if draw.random() < 0.6 / (1 + n / 3)] for _ in range(400)]


@every_kind
@pytest.mark.parametrize(("data", "top"), [(cliff, 10), (cliff, 60), (skewed, 3), (skewed, 150)])
def test_the_top_opens_at_most_twice_what_it_returns(kind, data, top):
    parts, options, rows = deal(data(), kind)
    result = mine_in_memory(parts, top=top, trace=True, **options)
    counts = oracle.frequent_itemsets(rows, 1, 4)
    least = sorted(counts.values())[-top]
    assert dict(result.itemsets) == {items: n for items, n in counts.items() if n >= least}
    assert result.min_count == least
    (stated,) = (fact for fact in result.revealed if "itemsets in all" in fact)
    total = int(stated.split()[-4])
    assert len(result.itemsets) <= total <= 2 * len(result.itemsets)
    # A later stage opens the good ones again, so only the others tell how many were wasted.
    assert sum(count < least for count in opened(result, "counts")) == total - len(result.itemsets)


@every_kind
def test_the_top_never_goes_below_any_partys_minimum_count(kind, monkeypatch):
    def release(net, job, bounds):
        return Release(net, job, Bounds(min_count=25 if net.me == 2 else 1))

    monkeypatch.setattr("pparm_smc.runtime.local.party.Release", release)
    parts, options, rows = deal(skewed(), kind)
    result = mine_in_memory(parts, top=10_000, trace=True, **options)
    assert cases.contents(result)[0] == oracle.frequent_itemsets(rows, 25, 5)
    assert result.min_count == 25 <= min(opened(result, "counts"))


@every_kind
def test_a_minimum_count_above_all_records_opens_no_item(kind, monkeypatch):
    def release(net, job, bounds):
        return Release(net, job, Bounds(min_count=10))

    monkeypatch.setattr("pparm_smc.runtime.local.party.Release", release)
    parts, options, _ = deal([["a"], ["a", "rare"], ["a"]], kind)
    result = mine_in_memory(parts, top=3, trace=True, **options)
    assert not result.itemsets and not opened(result, "counts")
    assert not any(opened(result, "frequent") + opened(result, "my frequent items"))


def test_a_top_that_nothing_can_meet_opens_only_items():
    parts, options, rows = deal(skewed(), "catalog")
    result = mine_in_memory(parts, top=1, contains="spare", trace=True, **options)
    assert not result.itemsets
    assert set(opened(result, "counts")) == set(oracle.frequent_itemsets(rows, 1, 1).values())


def test_the_top_does_not_tell_how_many_parties_have_an_item():
    apart, together = [[["x"]] * 10, [["y"]] * 10], [[["x"]] * 5 + [["y"]] * 5] * 2
    first, second = (
        mine_in_memory([[["y"]] * 3, *others], top=2, trace=True) for others in (apart, together)
    )
    assert opened(first, LABEL) == opened(second, LABEL)
    assert max(opened(first, LABEL)) == 2
