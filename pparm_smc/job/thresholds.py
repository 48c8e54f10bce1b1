"""Support and confidence as exact fractions, so that a tie is decided as it was typed."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from pparm_smc.errors import InputError

Threshold = str | int | float | Fraction | Decimal

# Exponents have at most three digits: 1e-999999999 would take minutes to expand.
_NUMBER = re.compile(r"[+-]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?)", re.IGNORECASE)
_LONGEST_NUMBER = 200


def parse_support(value: Threshold) -> Fraction:
    """Read a share of the transactions, such as "1%" or 0.01."""
    if not isinstance(value, Fraction) and str(value).strip() == "1":
        raise InputError(
            "--min-support 1 is ambiguous: write 1.0 for every transaction, 1% for one in a "
            "hundred, or --min-count 1 for a single transaction"
        )
    support = _exact(value)
    if support is None or not 0 < support <= 1:
        raise InputError(
            "--min-support must be above 0 and at most 1.0 (100%), such as 0.01 or 1%, not "
            f"{str(value)[:40]!r}; for a number of transactions use --min-count"
        )
    return support


def parse_confidence(value: Threshold) -> Fraction:
    """Read a confidence, such as "60%" or 0.6."""
    confidence = _exact(value)
    if confidence is None or not 0 <= confidence <= 1:
        raise InputError(
            "--min-confidence must be from 0 to 1 (100%), such as 0.6 or 60%, not "
            f"{str(value)[:40]!r}"
        )
    return confidence


def exact_number(least: float, most: float) -> Callable[[Threshold], Fraction]:
    """A parser of numbers such as 0.5 or 1e-6, which it keeps as they were typed."""

    def convert(typed: Threshold) -> Fraction:
        number = None if "%" in str(typed) else _exact(typed)
        if number is None or not Fraction(str(least)) <= number <= Fraction(str(most)):
            raise ValueError(f"must be from {least:g} to {most:g}, not {str(typed)[:40]!r}")
        return number

    return convert


def minimum_count(total: int, support: Fraction | None, count: int | None) -> int:
    """The least count that is frequent among `total` transactions, within 1..total+1."""
    if count is None:
        if support is None:
            raise InputError("give --min-support or --min-count")
        count = math.ceil(support * total)
    return max(1, min(count, total + 1))


def simplest_ratio(confidence: Fraction, total: int) -> Fraction:
    """The least fraction that is at least `confidence` and has a denominator up to `total`.

    A rule's confidence has such a denominator, so both fractions accept the same rules, and
    this one keeps products with counts within 64 bits.
    """
    largest = max(total, 1)
    nearest = confidence.limit_denominator(largest)
    if nearest >= confidence:
        return nearest
    # The next Farey fraction after p/q is the r/s with rq - ps = 1 and the largest s.
    p, q = nearest.as_integer_ratio()
    s = largest - (largest + pow(p, -1, q)) % q
    return Fraction((1 + p * s) // q, s)


def _exact(value: Threshold) -> Fraction | None:
    """None unless it is a number, and one that is short enough to send as a fraction."""
    text = str(value).strip()
    number = text.removesuffix("%").rstrip()
    if len(number) > _LONGEST_NUMBER or not _NUMBER.fullmatch(number):
        return None
    exact = Fraction(number) / (100 if text.endswith("%") else 1)
    return exact if len(str(exact)) < _LONGEST_NUMBER - 1 else None
