"""What a private job gives its users."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from pparm_smc import InputError, mine
from pparm_smc.privacy import dummy_ids, search
from pparm_smc.protocols.release import Bounds
from pparm_smc.runtime.local import party as local_party
from tests import oracle
from tests.privacy.jobs import DENSE, KINDS, SPARSE, count, deal, mine_privately, random_rows
from tests.protocols.cases import mine_in_memory, pooled
from tests.protocols.test_privacy import every_setting

every_kind = pytest.mark.parametrize("kind", KINDS)


def joined(kind, parts):
    return pooled(parts) if kind == "horizontal" else pooled(parts, "vertical", kind)


@every_setting
@every_kind
@pytest.mark.parametrize("catalog", [True, False])
@pytest.mark.usefixtures("open_join")
def test_with_little_noise_it_is_the_pooled_answer(protocol, parties, collusion, kind, catalog):
    odds = DENSE[:6] if catalog else SPARSE[:12]
    parts = deal(kind, random_rows(odds, 1200), parties)
    rows, job = joined(kind, parts), {"protocol": protocol, "collusion": collusion}
    result = mine_privately(
        kind, parts, odds if catalog else None, epsilon=1000, min_count=100, **job
    )
    found = result.found.as_dict()
    assert abs(result.transactions - len(rows)) <= 10
    assert found.keys() >= oracle.frequent_itemsets(rows, 112).keys() != set()
    assert all(abs(found[itemset] - count(rows, itemset)) <= 12 for itemset in found)


@every_kind
@pytest.mark.parametrize("odds", [DENSE, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize("goal", [{"top": 40}, {"min_support": "10%"}], ids=["top", "support"])
@pytest.mark.usefixtures("open_join")
def test_a_noisy_result_is_consistent_and_knows_its_errors(kind, odds, goal):
    parts = deal(kind, random_rows(odds, 3000), 2)
    result = mine_privately(kind, parts, odds, epsilon=2, min_confidence=0.5, **goal)
    found, rows = result.found.as_dict(), joined(kind, parts)
    counts = found | {(): result.transactions}
    for itemset, noisy in found.items():
        assert type(noisy) is int and noisy >= result.min_count
        assert all(counts[subset] >= noisy for subset in combinations(itemset, len(itemset) - 1))
    rules = {(rule.antecedent, rule.consequent): rule.count for rule in result.rules}
    assert rules == oracle.rules(found, Fraction(1, 2))
    if "top" in goal:
        assert sorted(found.values())[-40] == result.min_count
    else:
        assert result.min_count == -(-result.transactions // 10)
    scores = np.array([noisy - count(rows, each) for each, noisy in found.items()])
    assert scores.any() and np.sqrt(np.mean((scores / result.found.errors) ** 2)) < 4
    assert abs(result.transactions - len(rows)) < 7 * result.privacy["transactions_error"]
    assert result.estimated and (result.privacy["epsilon"], result.privacy["delta"]) == (2, 1e-6)


def test_top_keeps_to_a_threshold_and_a_length():
    rows = random_rows(DENSE, 3000)
    job = {"epsilon": 1000, "top": 100, "min_count": 2100, "max_length": 2}
    found = mine_in_memory(rows, parties=3, **job).found.as_dict()
    assert oracle.frequent_itemsets(rows, 2110, 2).keys() <= found.keys()
    assert found.keys() <= oracle.frequent_itemsets(rows, 2090, 2).keys()


@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
def test_a_split_file_over_grpc(partition):
    rows = random_rows(DENSE[:5], 3000)
    result = mine(rows, parties=3, partition=partition, epsilon=1000, min_count=500)
    assert result.found.as_dict().keys() == oracle.frequent_itemsets(rows, 500).keys()


def test_two_owners_of_one_name_are_told_apart():
    parts = [{n: ["a", "x"] for n in range(500)}, {n: ["a"] for n in range(300)}]
    job = {"partition": "vertical", "epsilon": 1000, "min_count": 100, "catalog": ["a", "x", "y"]}
    assert mine_in_memory(parts, **job).found.names == ["party-1:a", "party-2:a", "x"]


@every_kind
@pytest.mark.parametrize("odds", [DENSE, None], ids=["catalog", "no catalog"])
def test_parties_without_records_finish(kind, odds):
    parts = [[] if kind == "horizontal" else {} for _ in range(2)]
    result = mine_privately(kind, parts, odds, epsilon=20, min_count=1000, min_confidence=0.5)
    assert (len(result.itemsets), len(result.rules)) == (0, 0)
    assert result.transactions < 200


@pytest.mark.parametrize("epsilon", [0.01, 0.1])
@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
def test_too_much_noise_is_said_with_what_would_help(epsilon, partition):
    job = {"parties": 3, "partition": partition, "epsilon": epsilon, "min_count": 30}
    (warning, *_) = mine_in_memory(random_rows(SPARSE, 600), **job).privacy["warnings"]
    assert "noise is too large" in warning and "--epsilon" in warning and "--catalog" in warning


def test_little_noise_brings_no_warning():
    result = mine_in_memory(random_rows(SPARSE, 6000), parties=3, epsilon=100, min_count=400)
    assert result.privacy["warnings"] == []


def test_ids_that_are_written_differently_bring_a_warning(monkeypatch):
    monkeypatch.setattr(dummy_ids, "discrete_gaussian", lambda sigmas: 0 * sigmas)
    parts = [{f"{prefix}{n}": [prefix] for n in range(500)} for prefix in "ab"]
    job = {"partition": "vertical", "epsilon": 20, "min_count": 300}
    assert "write their ids alike" in mine_in_memory(parts, **job).privacy["warnings"][0]
    alike = [{n: [item] for n in range(500)} for item in "ab"]
    assert not any("ids" in line for line in mine_in_memory(alike, **job).privacy["warnings"])


def test_a_search_that_would_run_away_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr(search.limits, "MAX_PRIVATE_ITEMSETS", 500)
    result = mine_in_memory([list(range(40))] * 3000, parties=3, epsilon=10, min_support="50%")
    assert len(result.itemsets) == 500
    assert any("only the commonest" in line for line in result.privacy["warnings"])


def test_noisy_supersets_do_not_inflate_well_measured_counts():
    odds = np.full(30, 0.9)
    rows, catalog = random_rows(odds, 1000), [f"i{item:02}" for item in range(30)]
    job = {"partition": "vertical", "epsilon": 10, "min_support": "50%", "max_length": 3}
    result = mine_in_memory(rows, parties=3, catalog=catalog, **job)
    assert abs(result.transactions - 1000) <= 7 * result.privacy["transactions_error"] + 1


def test_top_finds_itemsets_that_everyone_has():
    catalog = list(map(str, range(12)))
    result = mine_in_memory([catalog] * 2000, parties=3, catalog=catalog, epsilon=1, top=100)
    assert len(result.itemsets) >= 100 and result.min_count > 1500


def test_too_many_dummy_ids_are_refused_before_they_are_made():
    parts = [{"one": [item]} for item in "abcdefgh"]
    with pytest.raises(InputError, match=r"dummy ids.*a larger `epsilon`"):
        mine_in_memory(parts, partition="vertical", epsilon=0.01, top=5)


def test_the_threshold_never_goes_below_a_partys_least_count(monkeypatch):
    monkeypatch.setattr(local_party, "Bounds", lambda: Bounds(min_count=700))
    result = mine_in_memory(random_rows(SPARSE, 3000), parties=3, epsilon=100, top=50)
    assert result.min_count == 700 <= min(result.found.counts)
    assert "the least that the parties' policies allow" in result.privacy["warnings"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "`epsilon` must be from 0.01 to 1000"),
        ({"epsilon": "nan"}, "must be from"),
        ({"epsilon": "5%"}, "must be from"),
        ({"epsilon": 1, "delta": 0.5}, "`delta` must be from 1e-15 to 0.01"),
        ({"delta": 1e-6}, "give `epsilon` too"),
        ({"epsilon": 1, "min_count": None}, "min_support or min_count"),
        ({"epsilon": 1, "hide_supports": True}, "cannot hide"),
        ({"epsilon": 1, "only": "closed"}, "needs exact counts"),
        ({"epsilon": 1, "protocol": "tassa"}, "exact results only. These would work: shamir, ot$"),
        ({"epsilon": 1, "partition": "vertical", "parties": 9}, "at most 8 parties"),
    ],
)
def test_impossible_private_jobs(options, message):
    with pytest.raises(InputError, match=message):
        mine_in_memory([["a"]] * 9, **{"parties": 3, "min_count": 2} | options)
