"""Putting the numbers of a column between public cut points, exactly."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pparm_smc.data.names import shown
from pparm_smc.data.reading.arrow import (
    Texts,
    compute,
    flags,
    take,
    to_numpy,
    to_texts,
)
from pparm_smc.data.reading.table import Table
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

Answer = TypeVar("Answer")

_NUMBER = (
    r"[+-]?(?={mark}?\d)([1-9]\d{{0,2}}({group}\d{{3}})+|\d*)({mark}\d*)?([eE][+-]?\d{{1,4}})?"
)
_WITH_MARK = {
    ".": re.compile(_NUMBER.format(mark=r"\.", group=","), re.ASCII),
    ",": re.compile(_NUMBER.format(mark=",", group=r"\."), re.ASCII),
}


def bin_labels(cuts: Sequence[str]) -> list[str]:
    return [f"[{low},{high})" for low, high in pairwise(["-inf", *cuts, "inf"])]


class Bins:
    """A value shows its own decimal mark, but 1.234 and 1,234 can each be two numbers."""

    def __init__(self, cuts: Sequence[str], table: Table, source: Source, column: int) -> None:
        self._missing = to_texts(source.missing)
        self.labels = bin_labels(cuts)
        self._cuts = [Decimal(cut) for cut in cuts]
        self._marks: str = source.decimal or ".,"  # those that values may have
        self._known = "." if table.decimal else ""  # the one that is surely no mark of thousands
        if table.kinds and table.kinds[column] == "number":
            self._marks = "."
        elif source.decimal == "," and table.has_numbers:  # those have a point all the same
            self._marks, self._known = ".,", ","
        self.has_commas = False  # whether some value can only have a decimal comma
        self.assumed = ""  # a value such as 1.234, whose bin rests on the known mark

    def plain(self, texts: Texts) -> Integers:
        """The bin of each text that is plainly a number and no cut point, and -1 for the rest.

        Rounding to a float keeps the order, so only a tie with a cut point needs exact work.
        """
        decimals = r"\d+" if len(self._marks) == 1 else r"(\d\d?|\d{4,})"
        pattern = rf"^-?\d{{1,99}}([{self._marks}]{decimals})?$"
        is_plain = flags("match_substring_regex", texts, pattern=pattern)
        places = np.flatnonzero(is_plain & ~flags("is_in", texts, value_set=self._missing))
        numbers = take(texts, places)
        self.has_commas |= bool(flags("match_substring", numbers, pattern=",").any())
        numbers = compute("replace_substring", numbers, pattern=",", replacement=".")
        values = to_numpy(compute("cast", numbers, target_type=pa.float64()))
        cuts, bins = np.array(self._cuts, dtype=float), np.full(len(texts), -1)
        bins[places] = np.where(np.isin(values, cuts), -1, np.searchsorted(cuts, values))
        return bins

    def label(self, text: str) -> str:
        label = self.decide(text, lambda number: self.labels[bisect_right(self._cuts, number)])
        if label is None:
            raise InputError(
                f"{shown(text)} is not a number, and the column has --bins. If it stands for no "
                "value, name it with --missing; if its row is no record, give --skip-rows"
            )
        return label

    def decide(self, text: str, question: Callable[[Decimal], Answer]) -> Answer | None:
        """The answer for the number that a text spells, or None if it spells none."""
        found = {
            mark: question(_value(text, mark))
            for mark in self._marks
            if _WITH_MARK[mark].fullmatch(text)
        }
        self.has_commas |= list(found) == [","]
        if len(set(found.values())) <= 1:
            return next(iter(found.values()), None)
        if self._known != ("," if "," in text else "."):
            raise ambiguous(text)
        self.assumed = self.assumed or text
        return found[self._known]


def ambiguous(text: str) -> InputError:
    return InputError(
        f"{shown(text)} could have decimals or thousands. Name the decimal mark: --decimal . or "
        "--decimal ,"
    )


def _value(text: str, mark: str) -> Decimal:
    return Decimal(text.replace("," if mark == "." else ".", "").replace(",", "."))
