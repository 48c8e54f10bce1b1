import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc import limits
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import LimitError
from pparm_smc.mining import rules as rules_module
from pparm_smc.mining.apriori import mine_baskets, run_now
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.measures import measures
from pparm_smc.mining.rules import confident_rules, find_rules
from pparm_smc.util import arrays
from tests import oracle
from tests.mining.support import confidences, rule_order, tables


def named(found, rules):
    itemsets = list(found.as_dict())
    triples = zip(rules.whole, rules.antecedent, rules.consequent, strict=True)
    assert all(sorted(itemsets[a] + itemsets[c]) == list(itemsets[w]) for w, a, c in triples)
    return list(zip(found.tuples(rules.antecedent), found.tuples(rules.consequent), strict=True))


@given(tables, st.integers(1, 4), confidences, st.booleans())
def test_rules_equal_brute_force_in_the_fixed_order(rows, min_count, confidence, small_blocks):
    found = mine_baskets(Baskets.of(rows), min_count)
    expected = oracle.rules(oracle.frequent_itemsets(rows, min_count), confidence)
    with pytest.MonkeyPatch.context() as patch:
        if small_blocks:
            patch.setattr(rules_module, "BATCH", 9)
            patch.setattr(rules_module, "_AT_ONCE", 15)
            patch.setattr(arrays, "BLOCK_ITEMS", 4)
        rules = confident_rules(found, confidence)
    assert named(found, rules) == sorted(expected, key=rule_order)


@given(tables, confidences)
def test_hidden_supports_take_one_call_for_each_size_of_consequent(rows, confidence):
    found = mine_baskets(Baskets.of(rows), 1)
    itemsets, counts = list(found.as_dict()), found.counts
    sizes = []

    async def holds(whole, antecedent):
        (size,) = {len(itemsets[w]) - len(itemsets[a]) for w, a in np.c_[whole, antecedent]}
        sizes.append(size)
        return counts[whole] * confidence.denominator >= counts[antecedent] * confidence.numerator

    rules = run_now(find_rules(Itemsets(found.names, found.levels, None), holds))
    assert set(named(found, rules)) == set(oracle.rules(found.as_dict(), confidence))
    assert sizes == list(range(1, len(sizes) + 1))


@pytest.mark.parametrize(("excess", "expected"), [(0, 2), (Fraction(1, 10**40), 1)])
@pytest.mark.parametrize("scale", [1, 2**28])
def test_a_tie_holds_and_a_hair_more_does_not(excess, expected, scale):
    found = mine_baskets(Baskets.of(["ab"] * 3 + ["a", "c"]), 1)
    found = Itemsets(found.names, found.levels, found.counts * scale)
    assert len(confident_rules(found, Fraction(3, 4) + excess)) == expected


def test_too_many_rules(monkeypatch):
    found = mine_baskets(Baskets.of(["abcde"]), 1)
    every_rule = 3**5 - 2**6 + 1
    monkeypatch.setattr(limits, "MAX_RULES", every_rule)
    assert len(confident_rules(found, Fraction(1))) == every_rule
    monkeypatch.setattr(limits, "MAX_RULES", every_rule - 1)
    with pytest.raises(LimitError, match=r"--min-confidence.*--max-length"):
        confident_rules(found, Fraction(1))


def mlxtend_formulas(s, a, c):
    """The definitions of mlxtend's association_rules, on exact supports."""
    confidence, leverage = s / a, s - a * c
    zhang_scale = max(s * (1 - a), a * (c - s))
    return {
        "antecedent support": a,
        "consequent support": c,
        "support": s,
        "confidence": confidence,
        "lift": confidence / c,
        "representativity": 1,
        "leverage": leverage,
        "conviction": math.inf if confidence == 1 else (1 - c) / (1 - confidence),
        "zhangs_metric": leverage / zhang_scale if zhang_scale else 0,
        "jaccard": s / (a + c - s),
        "certainty": 0 if c == 1 else (confidence - c) / (1 - c),
        "kulczynski": (s / a + s / c) / 2,
    }


@given(tables, st.sampled_from([1, 50_000_000]))
def test_measures_follow_their_formulas(rows, scale):
    found = mine_baskets(Baskets.of(row[:3] for row in rows), 1)
    rules = confident_rules(found, Fraction(0))
    scaled = Itemsets(found.names, found.levels, found.counts * scale)
    values = measures(scaled, rules, len(rows) * scale)
    for position, indexes in enumerate(np.c_[rules.whole, rules.antecedent, rules.consequent]):
        expected = mlxtend_formulas(*(Fraction(int(found.counts[i]), len(rows)) for i in indexes))
        assert list(values) == list(expected)
        for name, value in expected.items():
            assert values[name][position] == pytest.approx(float(value), rel=1e-12, abs=0), name
