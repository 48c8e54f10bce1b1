"""What is asked of the data: the thresholds, and which patterns are wanted. Imports nothing heavy.

A job and `pparm show` take the same options, and `results.filters` applies them for both.
"""

import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, get_args

from pparm_smc import limits
from pparm_smc.errors import InputError
from pparm_smc.job.thresholds import exact_number, minimum_count, parse_confidence, parse_support
from pparm_smc.util.options import (
    Axis,
    flag,
    option,
    parse_options,
    take_options,
    truth,
    whole_number,
)

Match = Literal["loose", "exact"]

ITEM_OPTIONS = ("target", "exclude", "contains")
_count = whole_number(1, limits.MAX_ROWS)
_ABOUT_RULES = ("max_consequent", "min_lift", "non_redundant", "significant")
_NEED_COUNTS = {
    "top": "ranks itemsets by their counts",
    "min_lift": "compares counts",
    "non_redundant": "compares the confidences of rules",
    "significant": "tests counts",
}


def _items(typed: Any) -> tuple[str, ...] | None:
    """One item, or a list of them. A comma is part of a name."""
    several = typed if isinstance(typed, list | tuple | set | frozenset) else [typed]
    if not all(type(item) is int or isinstance(item, str) for item in several):
        raise ValueError("must be an item, or a list of items")
    names = {unicodedata.normalize("NFC", str(item).strip()) for item in several}
    if "" in names or any(len(name) > limits.MAX_NAME_BYTES for name in names):
        raise ValueError(f"needs a name of 1 to {limits.MAX_NAME_BYTES:,} characters")
    if len(names) > limits.MAX_NAMED_ITEMS:
        raise ValueError(f"names more than {limits.MAX_NAMED_ITEMS:,} items")
    return tuple(sorted(names)) or None


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """What counts as a pattern, for a job and for sanitising alike. Shares are exact fractions."""

    min_support: Fraction | None = option(
        "The least share of transactions: 0.01 or 1%.",
        "S",
        parse_support,
        axis=Axis("support", "Minimum support", lambda share: f"{float(share * 100):g}%"),
    )
    min_count: int | None = option(
        "The least number of transactions.",
        "K",
        _count,
        axis=Axis("count", "Minimum count", "{:,}".format),
    )
    min_confidence: Fraction | None = option(
        "Also take rules, of at least this confidence.", "C", parse_confidence
    )
    max_length: int | None = option("The most items in an itemset.", "K", _count)

    @staticmethod
    def take(typed: dict[str, Any]) -> "Thresholds":
        """Remove these options from a function's keywords, and parse them."""
        thresholds = Thresholds(**parse_options(Thresholds, take_options(Thresholds, typed)))
        thresholds.check()
        return thresholds

    def check(self) -> None:
        if (self.min_support is None) == (self.min_count is None):
            raise InputError("give either --min-support or --min-count")

    def count_for(self, transactions: int) -> int:
        """The least count that is frequent among this many transactions."""
        return minimum_count(transactions, self.min_support, self.min_count)


@dataclass(frozen=True, kw_only=True)
class Question(Thresholds):
    """Which of the frequent itemsets and confident rules are wanted."""

    target: tuple[str, ...] | None = option(
        "Only rules that predict this item. Repeatable, and column=* is every value.",
        "ITEM",
        _items,
        repeatable=True,
    )
    exclude: tuple[str, ...] | None = option(
        "Mine as if nobody had this item. Repeatable.", "ITEM", _items, repeatable=True
    )
    contains: tuple[str, ...] | None = option(
        "Only patterns that have one of these items. Repeatable.", "ITEM", _items, repeatable=True
    )
    top: int | None = option(
        "The K commonest itemsets, and all that tie with the last. It needs no threshold, but "
        "keeps to one.",
        "K",
        whole_number(1, limits.MAX_TOP),
    )
    min_length: int | None = option("The fewest items in an itemset or a rule.", "K", _count)
    max_consequent: int | None = option("The most items in a rule's consequent.", "K", _count)
    min_lift: Fraction | None = option(
        "Only rules of at least this lift.", "L", exact_number(0, limits.MAX_ROWS)
    )
    non_redundant: bool | None = option(
        "Drop a rule if one with fewer of its conditions is as confident.", convert=truth
    )
    significant: Fraction | None = option(
        "Only rules whose p-value in Fisher's test, times the number of rules, is at most ALPHA.",
        "ALPHA",
        exact_number(limits.MIN_ALPHA, 1),
    )
    across_parties: bool | None = option(
        "Vertical: only patterns with items of two owners or more.", convert=truth
    )
    match: Match | None = option(
        "Whether Yes is yes, and 007 is 7 and 7.0.  [default: items are exact, and a job stops "
        "where that would matter; vertical ids, catalogs and private jobs are loose]",
        choices=get_args(Match),
    )

    def count_for(self, transactions: int) -> int:
        """Without a threshold, as `top` allows, any count will do."""
        return super().count_for(transactions) if self.min_support or self.min_count else 1

    def summary(self) -> dict[str, Any]:
        """Plain values for results and tables. What does not apply is None."""
        plain: dict[type, Any] = {Fraction: float, tuple: list}
        return {
            name: plain.get(type(value), lambda same: same)(value)
            for name, value in vars(self).items()
        }

    def check_question(self, *, hidden: bool, estimated: bool) -> None:
        """Refuse what makes no sense, or cannot be told from `hidden` or `estimated` counts."""
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError("--min-length is above --max-length, which leaves nothing")
        for name in _ABOUT_RULES if self.min_confidence is None else ():
            if getattr(self, name) not in (None, False):
                raise InputError(f"{flag(name)} chooses among rules: give --min-confidence too")
        for name, reason in _NEED_COUNTS.items() if hidden else ():
            if getattr(self, name) not in (None, False):
                raise InputError(
                    f"{flag(name)} {reason}, and supports are hidden: mine with --show-supports"
                )
        if estimated and self.significant is not None:
            raise InputError(
                "--significant needs exact counts. Fisher's test takes no account of noise, so "
                "its p-values would be too small"
            )
