"""Putting the numbers of a column between public cut points, exactly."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np

from pparm_smc.data.names import shown
from pparm_smc.data.reading.table import Numbers
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

_NUMBER = (
    r"[+-]?(?={mark}?\d)([1-9]\d{{0,2}}({group}\d{{3}})+|\d*)({mark}\d*)?([eE][+-]?\d{{1,4}})?"
)
_FLOAT = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_PLAIN = re.compile(r"-?\d+(\.(?!\d{3}$)\d+)?", re.ASCII)
_WITH_MARK = {
    ".": re.compile(_NUMBER.format(mark=r"\.", group=","), re.ASCII),
    ",": re.compile(_NUMBER.format(mark=",", group=r"\."), re.ASCII),
}


def bin_labels(cuts: Sequence[str]) -> list[str]:
    return [f"[{low},{high})" for low, high in pairwise(["-inf", *cuts, "inf"])]


class Bins:
    """1.234 and 1,234 can each be two numbers. The rest of their column decides, or the user."""

    def __init__(self, cuts: Sequence[str], mark: str | None, usual_mark: str | None) -> None:
        self._cuts = [Decimal(cut) for cut in cuts]
        self._labels = bin_labels(cuts)
        self._marks = [mark] if mark else list(_WITH_MARK)
        self._usual_mark = usual_mark
        self.seen: set[str] = set()  # marks that some value can only be read with
        self._doubts: dict[str, dict[str, str]] = {}
        self._first_doubt = ""

    def stand_ins(self, numbers: Numbers, missing: Iterable[str]) -> Integers:
        """For each cell, the first one that is sure to be read like it.

        A column of a million measurements then needs exact work on only a few. A value near a cut
        point, or near a number that stands for no value, stands for itself.
        """
        values, marked = numbers
        odd = [text.replace(",", ".") for text in missing]
        edges = np.sort([*map(float, self._cuts), *map(float, filter(_FLOAT.fullmatch, odd))])
        values = np.where(np.abs(values) < 1e300, values, np.nan)
        slack = np.abs(values) * 1e-3  # more than the shortest floats are rounded by
        below = np.searchsorted(edges, values - slack)
        sure = (below == np.searchsorted(edges, values + slack, "right")) & ~np.isnan(values)
        kinds, rows = (2 * below + marked)[sure], np.arange(len(values))
        first = np.full(2 * len(edges) + 2, len(values))
        np.minimum.at(first, kinds, rows[sure])
        rows[sure] = first[kinds]
        return rows

    def label(self, text: str, place: Callable[[], str]) -> str | None:
        """The bin of a value, or None if that must wait for `settle`."""
        if "." in self._marks and _PLAIN.fullmatch(text):  # a shortcut for most values
            if "." in text:
                self.seen.add(".")
            return self._labels[bisect_right(self._cuts, Decimal(text))]
        labels = {
            mark: self._labels[bisect_right(self._cuts, _value(text, mark))]
            for mark in self._marks
            if _WITH_MARK[mark].fullmatch(text)
        }
        if not labels:
            raise InputError(
                f"{place()}: {shown(text)} is not a number, and the column has --bins. "
                "If it stands for no value, name it with --missing"
            )
        if len(labels) == 1:
            self.seen.update(labels)
        elif labels["."] != labels[","]:
            self._doubts[text] = labels
            self._first_doubt = self._first_doubt or f"{place()}: {shown(text)}"
            return None
        return next(iter(labels.values()))

    def settle(self, text: str) -> str:
        """The bin of a doubtful value, once the whole column has been seen."""
        marks = self.seen or {mark for mark in self._marks if mark == self._usual_mark}
        if len(marks) != 1 or (not self.seen and "," in text):
            raise InputError(
                f"{self._first_doubt} could have decimals or thousands. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
        return self._doubts[text][next(iter(marks))]


def _value(text: str, mark: str) -> Decimal:
    return Decimal(text.replace("," if mark == "." else ".", "").replace(",", "."))
