import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.errors import InputError
from pparm_smc.job.thresholds import minimum_count, parse_confidence, parse_support, simplest_ratio

NOT_SHARES = ["10", 10, "-0.1", "101%", "", "%", "half", "0,5", "1/0", "1e-999999999", "9" * 9999]
NOT_SHARES += [True, None, math.nan, math.inf, Decimal("1e-999999999"), Fraction(3, 2)]


@pytest.mark.parametrize(
    "value",
    ["7%", " 7 % ", "0.07", ".07", "7e-2", "7/100", 0.07, Decimal("0.07"), Fraction(7, 100)],
)
def test_a_share_is_exact_as_typed(value):
    assert parse_support(value) == parse_confidence(value) == Fraction(7, 100)


@pytest.mark.parametrize("value", ["1", 1])
def test_a_bare_one_is_ambiguous_only_as_a_support(value):
    with pytest.raises(InputError, match=r"ambiguous.*1\.0.*1%"):
        parse_support(value)
    assert parse_confidence(value) == 1


@pytest.mark.parametrize("value", ["1.0", 1.0, "100%", Fraction(1)])
def test_full_support(value):
    assert parse_support(value) == 1


@pytest.mark.parametrize("value", [0, "0%", *NOT_SHARES], ids=lambda value: str(value)[:12])
def test_a_bad_support_gets_the_range_and_the_other_option(value):
    with pytest.raises(InputError, match=r"above 0 and at most 1.*--min-count"):
        parse_support(value)


@pytest.mark.parametrize("value", NOT_SHARES, ids=lambda value: str(value)[:12])
def test_a_bad_confidence_gets_the_range(value):
    with pytest.raises(InputError, match="from 0 to 1"):
        parse_confidence(value)


@pytest.mark.parametrize(
    ("total", "support", "count", "expected"),
    [
        (100, "0.07", None, 7),
        (101, "0.07", None, 8),
        (0, "0.5", None, 1),
        (100, None, 10**30, 101),
        (100, None, 0, 1),
    ],
)
def test_minimum_count(total, support, count, expected):
    assert minimum_count(total, support and Fraction(support), count) == expected


@given(st.fractions(0, 1), st.integers(0, 60))
def test_simplest_ratio_is_the_least_with_a_small_denominator(confidence, total):
    above = (Fraction(math.ceil(confidence * b), b) for b in range(1, max(total, 1) + 1))
    assert simplest_ratio(confidence, total) == min(above)
