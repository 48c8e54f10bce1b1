"""The pooled answer for the sample sites in parties/, read without the product's readers."""

import csv
from collections import defaultdict
from fractions import Fraction
from math import ceil
from operator import itemgetter
from pathlib import Path

from tests import oracle

ROOT = Path(__file__).parents[2]
SITES = {"horizontal": ["north", "south", "west"], "vertical": ["clinic", "pharmacy", "registry"]}


def _rows(site):
    with (ROOT / "parties" / site / f"{site}.csv").open(newline="") as stream:
        return list(csv.reader(stream))


def pooled_rows(partition):
    if partition == "horizontal":
        return [row for site in SITES[partition] for row in _rows(site)]
    people = defaultdict(list)
    for person, diagnosis in _rows("clinic")[1:]:
        people[person].append(diagnosis)
    (_, *drugs), *customers = _rows("pharmacy")
    for person, *cells in customers:
        people[person] += [drug for drug, cell in zip(drugs, cells, strict=True) if cell == "1"]
    for person, age, smoking in _rows("registry")[1:]:
        band = "[-inf,40)" if int(age) < 40 else "[40,65)" if int(age) < 65 else "[65,inf)"
        people[person] += [f"age={band}", f"smoking={smoking}"]
    return list(people.values())


def assert_pooled(result, partition):
    """`result` is the JSON of a job at 5% and a confidence of 0.7."""
    rows = pooled_rows(partition)
    itemsets = oracle.frequent_itemsets(rows, ceil(Fraction(5, 100) * len(rows)))
    rules = oracle.rules(itemsets, Fraction(7, 10))
    assert rules
    assert (result["transactions"], result["parties"]) == (len(rows), SITES[partition])
    assert {tuple(each["items"]): each["count"] for each in result["itemsets"]} == itemsets
    assert rules == {
        (tuple(rule["antecedent"]), tuple(rule["consequent"])): rule["count"]
        for rule in result["rules"]
    }


def assert_near_pooled(result, partition):
    """`result` is the JSON of a private job. The bounds are wide enough never to fail by chance."""
    rows = list(map(set, pooled_rows(partition)))
    assert result["estimated"] and result["parties"] == SITES[partition]
    commonest = max(oracle.frequent_itemsets(rows, len(rows) // 5).items(), key=itemgetter(1))[0]
    assert list(commonest) in [each["items"] for each in result["itemsets"]]
    for each in result["itemsets"]:
        count = sum(row.issuperset(each["items"]) for row in rows)
        assert abs(each["count"] - count) <= 10 * each["error"]
