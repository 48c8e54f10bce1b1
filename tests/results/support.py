"""A private result made by hand, whose every count has an error of its own."""

from dataclasses import replace

import numpy as np

from tests.mining.support import result_of

PRIVACY = {
    "epsilon": 0.5,
    "delta": 1e-6,
    "unit": "one record, added or removed",
    "transactions_error": 12.5,
    "warnings": [],
}


def error_of(items):
    return sum(ord(item[0]) ** 2 for item in items) / 700


def private_result(rows, min_count=1, confidence=None, warnings=(), **fields):
    privacy = PRIVACY | {"warnings": list(warnings)}
    result = result_of(rows, min_count, confidence, estimated=True, privacy=privacy, **fields)
    errors = np.array(list(map(error_of, result.found.as_dict())))
    return replace(result, found=replace(result.found, errors=errors))
