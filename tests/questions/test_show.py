"""A stored result answers as a job would, or says why it cannot."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest

from pparm_smc import InputError, Result, show
from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.pruning import p_values, significant
from pparm_smc.mining.rules import Rules, confident_rules
from tests import oracle
from tests.command import pparm
from tests.protocols.cases import mine_in_memory
from tests.questions import cases

ROWS = cases.rows_for(random.Random(11), most=200)


def stored(rows=ROWS, **options):
    options = {"min_count": 4, "min_confidence": "1/2"} | options
    return Result.from_json(mine_in_memory(rows, parties=3, **options).to_json())


def unfiltered(rows):
    found, plain = mine_baskets(Baskets.of(rows), 1), {"parties": [], "revealed": [], "cost": {}}
    return Result(found=found, transactions=len(rows), min_count=1, protocol="plain", **plain)


@pytest.mark.parametrize("seed", range(150))
def test_a_second_cut_is_a_fresh_answer_or_a_refusal(seed):
    draw = random.Random(seed)
    rows = cases.rows_for(draw)
    first, second = (
        cases.question_for(draw, leave_out=["taxonomy", "across_parties"]) for _ in "12"
    )
    once = Result.from_json(show(unfiltered(rows), **first).to_json())
    assert cases.contents(once) == oracle.answer(rows, **first)

    second = {name: value for name, value in second.items() if draw.random() < 0.6} or first
    try:
        twice = show(once, **second)
    except InputError as error:
        assert "Run the job again" in str(error)
        return
    both = first | second | {"exclude": [*first.get("exclude", ()), *second.get("exclude", ())]}
    both |= {"min_count": max(once.min_count, both.get("min_count", 1)), "top": second.get("top")}
    assert cases.contents(twice) == oracle.answer(rows, **both)


def test_a_lift_of_zero_lifts_the_filter():
    strict = stored(min_lift=1.1)
    assert len(strict.rules) < len(stored().rules)
    assert cases.contents(show(strict, min_lift=0)) == cases.contents(stored())


def test_rules_can_be_made_at_a_lower_confidence():
    result = show(stored(target="a", min_length=3), min_confidence=0)
    asked = {"target": ["a"], "min_length": 3, "min_count": 4, "min_confidence": 0}
    assert cases.contents(result) == oracle.answer(ROWS, **asked) != ({}, {})


@pytest.mark.parametrize("options", [{"hide_supports": True}, {"only": "closed"}])
def test_stored_rules_are_filtered_where_none_can_be_made(options):
    whole = stored(**options)
    itemsets, rules = cases.contents(show(whole, contains="b", max_consequent=1))
    assert itemsets == {items: n for items, n in dict(whole.itemsets).items() if "b" in items}
    assert rules.keys() == {
        (left, right) for left, right, *_ in whole.rules if "b" in left + right and len(right) == 1
    }
    assert rules


@pytest.mark.parametrize(
    ("mined", "asked", "message"),
    [
        ({}, {"min_count": 3}, "minimum count of 4"),
        ({}, {"min_support": "0.1%"}, "minimum count of 4"),
        ({}, {"across_parties": True}, "does not name the owners"),
        ({"top": 5}, {"top": 500}, "only the top 5"),
        ({"top": 3}, {"top": 3, "min_length": 5}, "only the top 3"),
        ({"max_length": 2}, {"max_length": 3}, "more than 2 items"),
        ({"min_length": 3}, {"min_length": 2}, "fewer than 3 items"),
        ({"target": "k=*"}, {"target": "a"}, "only patterns for k=*"),
        ({"contains": "a"}, {"contains": "b"}, "only patterns with a"),
        ({"taxonomy": cases.TAXONOMY}, {"exclude": "a"}, "none can be excluded"),
        ({"only": "maximal"}, {"min_count": 9}, "only its maximal itemsets"),
        ({"only": "closed"}, {"non_redundant": True}, "only its closed itemsets"),
        ({"only": "closed"}, {"min_confidence": 0.1}, "of the confidence 0.5"),
        ({"only": "closed", "min_lift": 1.1}, {"min_lift": 0}, "of a lower lift"),
        ({"only": "closed"}, {"only": "maximal"}, "is fixed"),
        ({"hide_supports": True}, {"min_count": 9}, "another threshold"),
        ({"hide_supports": True}, {"min_confidence": 0.9}, "of the confidence 0.5"),
        ({"hide_supports": True}, {"min_lift": 2}, "supports are hidden"),
        ({"epsilon": 100}, {"significant": 0.05}, "needs exact counts"),
        ({"min_confidence": None}, {"min_lift": 2}, "min_confidence too"),
    ],
)
def test_what_a_result_cannot_answer(mined, asked, message):
    with pytest.raises(InputError) as refusal:
        show(stored(**mined), **asked)
    assert message in str(refusal.value)


@pytest.mark.parametrize("total", [7, 60, 3000])
def test_p_values_are_fishers(total):
    draw = random.Random(total)
    for _ in range(40):
        left, right = draw.randint(1, total), draw.randint(1, total)
        together = draw.randint(max(1, left + right - total), min(left, right))
        levels = [np.array([[0], [1]], np.int32), np.array([[0, 1]], np.int32)]
        itemsets = Itemsets(["a", "b"], levels, np.array([left, right, together]))
        rule = Rules(*np.array([[2], [0], [1]], np.int32))
        exact = oracle.p_value(together, left, right, total)
        assert p_values(itemsets, rule, total)[0] == pytest.approx(float(exact), 1e-9, 1e-300)
        if exact > 1e-100:
            assert significant(itemsets, rule, total, exact)[0]
            assert not significant(itemsets, rule, total, exact * (1 - Fraction(1, 10**30)))[0]


def test_the_lady_tasting_tea():
    """Fisher's own example: four cups of four, among eight, have odds of 1 in 70."""
    itemsets = mine_baskets(Baskets.of([["milk first", "said so"]] * 4 + [[]] * 4), 1)
    assert p_values(itemsets, confident_rules(itemsets, Fraction(1)), 8) == pytest.approx(1 / 70)


def test_every_form_has_the_p_values(tmp_path):
    result = show(stored(), significant=0.05)
    result.save(tmp_path / "r.csv")
    values = [rule.p_value for rule in result.rules]
    assert values and values == result.rules_frame()["p_value"].tolist()
    assert values == [rule["p_value"] for rule in json.loads(result.to_json())["rules"]]
    header, *lines = (tmp_path / "r.csv").read_text().splitlines()
    assert header.endswith(",p_value")
    assert values == [float(line.rpartition(",")[2]) for line in lines if line.startswith("rule")]


@pytest.mark.parametrize(
    "edit",
    [
        lambda saved: saved["itemsets"].pop(0),
        lambda saved: saved["itemsets"].pop(len(cases.ITEMS)),
        lambda saved: saved.update(overlaps=[1]),
    ],
)
def test_an_edited_result_is_refused(edit):
    saved = json.loads(stored(min_confidence=None).to_json())
    edit(saved)
    with pytest.raises(InputError, match="is not a pparm result"):
        Result.from_json(json.dumps(saved))


def test_the_command(tmp_path):
    saved = tmp_path / "result.json"
    stored(labels={"a": "Apples"}).save(saved)
    cut = Result.from_json(pparm("show", saved, "--target=Apples", "--top=3", "--json").stdout)
    itemsets, _ = oracle.answer(ROWS, target=["a"], top=3, min_count=4)
    assert sorted(count for _, count in cut.itemsets) == sorted(itemsets.values())
    assert all(rule.consequent == ("Apples",) for rule in cut.rules)
    before = saved.read_bytes()
    assert pparm("show", saved, "--json").stdout.encode() == before
    pparm("show", saved, "-o", saved, status=2)
    assert saved.read_bytes() == before
