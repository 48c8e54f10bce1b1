"""A private result made by hand, whose every count has an error of its own."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from types import SimpleNamespace

import numpy as np

from pparm_smc.results.sentences import about_order
from tests.mining.support import result_of

PRIVACY = {
    "epsilon": 0.5,
    "delta": 1e-6,
    "unit": "one record, added or removed",
    "transactions_error": 12.5,
    "warnings": [],
}


def shown(result):
    """The table, less the order of rules that is lost when a result is saved with `only`."""
    if result.only is None:
        return result.table()
    order = about_order(result)
    return sorted(line for line in result.table(None).splitlines() if line not in order)


def redundant_among(rules, counts):
    """By the definition, for pairs of an antecedent and a consequent."""

    def confidence(left, right):
        return Fraction(counts[tuple(sorted(left + right))], counts[left])

    return {
        (left, right)
        for left, right in rules
        for size in range(1, len(left))
        for part in combinations(left, size)
        if confidence(part, right) >= confidence(left, right)
    }


def encoded(result):
    """What `submit` has of a result that it does not parse."""
    counts = {"itemsets": len(result.itemsets), "rules": len(result.rules)}
    return SimpleNamespace(
        write_json=result.write_json, size=len(result.to_json()), warnings=result.warnings, **counts
    )


def error_of(items):
    return sum(ord(item[0]) ** 2 for item in items) / 700


def private_result(rows, min_count=1, confidence=None, warnings=(), **fields):
    privacy = PRIVACY | {"warnings": list(warnings)}
    result = result_of(rows, min_count, confidence, estimated=True, privacy=privacy, **fields)
    errors = np.array(list(map(error_of, result.found.as_dict())))
    return replace(result, found=replace(result.found, errors=errors))
