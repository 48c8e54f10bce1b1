"""Right answers on public data, as two other miners give them."""

from fractions import Fraction
from functools import cache

import pytest

from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.job.thresholds import minimum_count
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.rules import confident_rules


@cache
def baskets_in(path):
    return read(make_source(path, layout="basket"))


@pytest.mark.parametrize(
    ("name", "support", "min_count", "itemsets", "sum_of_counts"),
    [
        ("chess.dat", "0.9", 2877, 622, 1_839_242),
        ("chess.dat", "0.7", 2238, 48_731, 117_572_401),
        ("chess.dat", "0.6", 1918, 254_944, 537_258_268),
        ("mushroom.dat", "0.4", 3250, 565, 2_252_092),
        ("mushroom.dat", "0.3", 2438, 2735, 8_192_060),
        ("mushroom.dat", "0.2", 1625, 53_583, 98_797_340),
        ("retail.dat", "0.01", 882, 159, 467_857),
        ("retail.dat", "0.001", 89, 7589, 1_859_296),
        ("T10I4D100K.dat", "0.01", 1000, 385, 807_396),
        ("T10I4D100K.dat", "0.001", 100, 27_532, 6_659_711),
        ("groceries.csv", "0.01", 99, 333, 82_103),
        ("groceries.csv", "0.001", 10, 13_492, 339_547),
    ],
)
def test_itemsets(public_data, name, support, min_count, itemsets, sum_of_counts):
    baskets = baskets_in(public_data / name)
    assert minimum_count(len(baskets), Fraction(support), None) == min_count
    found = mine_baskets(baskets, min_count)
    assert (len(found), found.counts.sum()) == (itemsets, sum_of_counts)


@pytest.mark.parametrize(
    ("confidence", "count", "simple"), [("0.5", 5829, 5668), ("0.8", 413, 410)]
)
def test_groceries_rules(public_data, confidence, count, simple):
    """R's arules prints the number of rules with one item as the consequent."""
    found = mine_baskets(baskets_in(public_data / "groceries.csv"), 10)
    rules = confident_rules(found, Fraction(confidence))
    assert (len(rules), (rules.consequent < len(found.names)).sum()) == (count, simple)
