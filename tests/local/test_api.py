"""The forms that `mine` takes its data in."""

import pandas as pd
import pytest

from pparm_smc import InputError
from tests.protocols.cases import mine_in_memory

ROWS = [["x", "y"]] * 7 + [["z"]] * 93
EXPECTED = {("x",): 7, ("y",): 7, ("z",): 93, ("x", "y"): 7}


def test_a_tie_that_floats_would_miss():
    assert mine_in_memory(ROWS, parties=3, min_support=0.07).found.as_dict() == EXPECTED


@pytest.mark.parametrize(
    ("data", "parties"),
    [
        (lambda: [ROWS], 3),
        (lambda: iter(ROWS), 4),
        (lambda: [set(row) for row in ROWS], 3),
        (lambda: [ROWS[:50], iter(ROWS[50:]), []], None),
        (lambda: [ROWS[:50], ROWS[50:], []], 3),
        (lambda: pd.DataFrame([{i: i in row for i in "xyz"} for row in ROWS]), 3),
        (lambda: [pd.DataFrame({"x": [True] * 7, "y": True}), ROWS[7:], []], None),
    ],
)
def test_forms_of_data(data, parties):
    assert mine_in_memory(data(), parties=parties, min_count=7).found.as_dict() == EXPECTED


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 2.5}, "whole number"),
        ({"min_count": 2, "min_support": 0.5}, "either"),
        ({"min_count": 2, "min_suport": 0.5}, "min_suport"),
        ({"min_count": 2, "partition": "diagonal"}, "horizontal, vertical"),
        ({"min_count": 2, "hide_supports": True, "show_supports": True}, "not both"),
        ({"min_count": 2, "only": "open"}, "closed or maximal"),
        ({"min_count": 2, "names": ["a", "a", "b"]}, "different names"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(InputError, match=message):
        mine_in_memory(ROWS, parties=3, **options)
