"""Questions in private jobs, in comparisons and on the command line."""

import json
import random
from fractions import Fraction

import pytest

from pparm_smc import InputError, RefusedError, compare
from pparm_smc.job.spec import make_job
from pparm_smc.runtime.service.config.policy import Policy
from tests import oracle
from tests.command import pparm
from tests.protocols.cases import mine_in_memory, pooled
from tests.questions import cases

KINDS = [["a", "b", "k=x"], ["a", "c", "k=y"], ["b", "e", "k=x"], ["a", "b", "c", "e"], ["c"]]
# Counts that differ do so by 100 or more, which the noise of a large budget does not bridge.
ROWS = [row for number, row in enumerate(KINDS) for _ in range(100 << number)]


@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
@pytest.mark.parametrize(
    "asked",
    [
        {"target": ["k=*"], "min_count": 50},
        {"target": ["e"], "top": 2},
        {"exclude": ["a"], "min_length": 2, "top": 1},
        {"contains": ["k=x"], "max_consequent": 1, "min_count": 150},
    ],
)
def test_a_private_job_answers_the_question(partition, asked):
    asked = asked | {"min_confidence": 0.01}
    options = {"parties": 3, "partition": partition, "catalog": cases.ITEMS, "epsilon": 30}
    found = cases.contents(mine_in_memory(ROWS, **options, **asked))
    for noisy, exact in zip(found, oracle.answer(ROWS, **asked), strict=True):
        assert noisy == pytest.approx(exact, abs=40) != {}


def test_a_private_job_mines_ancestors():
    asked = {"taxonomy": cases.TAXONOMY, "min_count": 250, "max_length": 3}
    result = mine_in_memory(ROWS, parties=3, catalog=cases.ITEMS, epsilon=30, **asked)
    assert dict(result.itemsets) == pytest.approx(oracle.answer(ROWS, **asked)[0], abs=40)


@pytest.mark.parametrize(
    "options", [{}, {"match": "loose"}, {"catalog": ["milk", "Dairy"]}, {"epsilon": 100}]
)
def test_an_item_that_is_a_parent_in_another_case_is_that_parent(options):
    rows = [["milk"]] * 300 + [["Dairy"]] * 600
    result = mine_in_memory([rows] * 3, taxonomy={"milk": "dairy"}, min_count=200, **options)
    assert dict(result.itemsets) == pytest.approx({("dairy",): 2700, ("milk",): 900}, abs=10)


def test_private_owners_keep_their_ancestors_apart():
    parts = [dict.fromkeys(range(300), "a"), dict.fromkeys(range(300), "b"), {0: "z"}]
    parts = [{one: [item] for one, item in part.items()} for part in parts]
    options = {"partition": "vertical", "epsilon": 30, "min_count": 100, "max_length": 1}
    result = mine_in_memory(parts, taxonomy={"a": "food", "b": "food"}, **options)
    assert result.found.names == ["a", "b", "party-1:food", "party-2:food"]


@pytest.mark.parametrize("seed", range(6))
def test_a_comparison_checks_the_answer_to_the_question(seed):
    draw = random.Random(seed)
    rows, vertical = cases.rows_for(draw), seed % 3 > 0
    asked = cases.question_for(draw, leave_out=[] if vertical else ["across_parties"])
    asked |= {"across_parties": True, "taxonomy": cases.TAXONOMY} if vertical else {}
    data = {"data": rows, "parties": 3}
    if seed % 3 == 2:
        data = {"data": cases.dealt_vertically(draw, rows, 3)}
        rows = pooled(data["data"], "vertical")
    partition = "vertical" if vertical else "horizontal"
    (row,) = compare(**data, partition=partition, protocol="shamir", repeats=1, **asked).rows
    assert (row.status, row.note, row.checked) == ("ok", "", True)
    assert row.transactions == len(rows)


@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
def test_a_comparison_runs_on_the_subgroup(tmp_path, partition):
    file = tmp_path / "people.csv"
    file.write_text("age,x,y\n" + "".join(f"{age},u,{'pq'[age % 2]}\n" for age in range(20, 80)))
    options = {"layout": "table", "columns": "x,y", "partition": partition, "parties": 3}
    rows = compare(file, where="age >= 65", min_count=5, repeats=1, **options).rows
    assert [(row.status, row.transactions) for row in rows] == [("ok", 15)] * 2


def test_the_command_line(tmp_path):
    (tmp_path / "data.csv").write_text("".join(",".join(row) + "\n" for row in ROWS))
    links = "".join(f"{item};{parent}\n" for item, parent in cases.TAXONOMY)
    (tmp_path / "kinds.csv").write_text("Item;Parent\n\n" + links)
    words = ["--target=k=x", "--target=k=y", "--exclude=e", "--non-redundant", "--min-lift=1.5"]
    words += ["--min-count=50", "--min-confidence=0.2", "--taxonomy", tmp_path / "kinds.csv"]
    done = pparm("mine", tmp_path / "data.csv", "--parties=3", "--layout=basket", *words, "--json")
    asked = {"target": ["k=*"], "exclude": ["e"], "non_redundant": True, "min_lift": 1.5}
    asked |= {"min_count": 50, "min_confidence": Fraction(1, 5), "taxonomy": cases.TAXONOMY}
    _, rules = oracle.answer(ROWS, **asked)
    found = json.loads(done.stdout)["rules"]
    assert (
        {(tuple(r["antecedent"]), tuple(r["consequent"])): r["count"] for r in found} == rules != {}
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 3, "hide_supports": True}, "supports are hidden"),
        ({"non_redundant": True, "hide_supports": True}, "supports are hidden"),
        ({"significant": 0.05, "epsilon": 1}, "no account of noise"),
        ({"across_parties": True}, "vertical"),
        ({"min_length": 3, "max_length": 2}, "leaves nothing"),
        ({"top": 3, "protocol": "tassa"}, "needs a threshold"),
        ({"target": ""}, "needs a name"),
        ({"taxonomy": {"a": "b", "b": "c", "c": "a"}}, "its own ancestor"),
        ({"taxonomy": [(n, n + 1) for n in range(300)]}, "more than 200 ancestors"),
        ({"taxonomy": ["a", "b"]}, "a list of pairs"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        mine_in_memory(ROWS, parties=3, min_count=5, min_confidence=0.5, **options)


def test_a_taxonomy_with_a_column_for_each_level_is_refused(tmp_path):
    (tmp_path / "kinds.csv").write_text("item,kind,aisle\nmilk,dairy,fresh\n")
    with pytest.raises(InputError, match=r"kinds\.csv, line 1: has a third column"):
        mine_in_memory(ROWS, parties=3, min_count=5, taxonomy=tmp_path / "kinds.csv")


def test_a_submitters_taxonomy_cannot_take_unbounded_memory(monkeypatch):
    chain = [(f"p{n}", f"p{n + 1}") for n in range(30)]
    job = make_job(3, min_count=10, taxonomy=[*chain, ("a", "p0"), ("b", "p0")])
    assert job.ancestry["a"] is job.ancestry["b"]
    with pytest.raises(RefusedError, match="at most 20 ancestors"):
        Policy().check_job("north", job, 3)
    monkeypatch.setattr("pparm_smc.util.taxonomy.MAX_ANCESTRY", 100)
    with pytest.raises(InputError, match="over all its parents"):
        make_job(3, min_count=10, taxonomy=chain)
