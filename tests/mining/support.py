"""Inputs and builders that the mining tests share."""

from fractions import Fraction

from hypothesis import strategies as st

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.rules import confident_rules
from pparm_smc.results.result import Result

# Repeated rows make equal counts, and with them ties and inferred candidates.
tables = st.lists(
    st.tuples(st.sets(st.sampled_from("abcdefg")), st.integers(1, 3)), max_size=12
).map(lambda groups: [sorted(row) for row, copies in groups for _ in range(copies)])
confidences = st.fractions(0, 1, max_denominator=6)


def in_order(itemsets):
    return sorted(itemsets, key=lambda items: (len(items), items))


def rule_order(rule):
    antecedent, consequent = rule[:2]
    whole = sorted(antecedent + consequent)
    return len(whole), whole, len(antecedent), antecedent


def result_of(rows, min_count=1, confidence=None, hidden=False, **fields):
    found = mine_baskets(Baskets.of(rows), min_count)
    confidence = None if confidence is None else Fraction(confidence)
    return Result(
        found=Itemsets(found.names, found.levels, None) if hidden else found,
        found_rules=None if confidence is None else confident_rules(found, confidence),
        transactions=len(rows),
        min_count=min_count,
        min_confidence=confidence,
        protocol="shamir",
        parties=["north", "south"],
        revealed=["the number of transactions"],
        cost={"seconds": 0.25, "bytes": 123456, "rounds": 42},
        **fields,
    )
