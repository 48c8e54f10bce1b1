"""Telling from the start of a text file what stands between its cells."""

import re
from collections.abc import Iterable
from itertools import takewhile

from pparm_smc.data.source import BLANK, file_type
from pparm_smc.errors import InputError

BLANK_TYPES = (".dat", ".txt")
_CANDIDATES = (",", ";", "\t")
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]++|"")*+"?')
_QUOTED_AMONG_BLANKS = re.compile(r"_( _)+")
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
_SAMPLE_LINES = 1000


def sample_lines(text: bytes) -> list[str]:
    """The first lines that are not blank, with each quoted cell cut down to one character."""
    lines = _QUOTED.sub("_", text.decode()).split("\n", _SAMPLE_LINES)[:-1]
    return [line for line in lines if line.strip()]


def find_separator(path: str, blocks: Iterable[bytes], *, headed: bool) -> str:
    """`headed` says that the file is known to have columns, and so is not baskets."""
    kind = file_type(path)
    if kind == ".tsv":
        return "\t"
    samples = filter(None, map(sample_lines, blocks))
    if kind in BLANK_TYPES and not headed:
        lines = next(samples, [])
        is_padded = any(line.endswith("\t") for line in lines)
        if is_padded and kind == ".txt" and _steady_run(lines, "\t") == len(lines) > 1:
            return "\t"  # what Excel saves as text
        _check_blanks(path, lines)
        return BLANK
    for lines in samples:  # a file may start with many rows of one cell
        if separator := _choose(path, lines, headed):
            return separator
        if any(_QUOTED_AMONG_BLANKS.fullmatch(line) for line in lines):  # as R and arules write
            return BLANK
        if headed:
            return BLANK if kind in BLANK_TYPES else ","
        if sum(bool(re.fullmatch(r" *\d+( +\d+)+ *", line)) for line in lines) > len(lines) / 2:
            raise _in_doubt(path, [BLANK, ","])
    return ","


def _choose(path: str, lines: list[str], headed: bool) -> str | None:
    if (
        headed
        and not re.search("[,;\\t|]", lines[0])
        and all(map(_DECIMAL_COMMA.fullmatch, lines[1:]))
    ):
        return ";" if "," in "".join(lines) else None  # one column of numbers
    lines_with = {mark: sum(mark in line for line in lines) for mark in _CANDIDATES}
    present = sorted(filter(lines_with.get, _CANDIDATES), key=lambda mark: -lines_with[mark])
    piped = sum("|" in line for line in lines)
    if piped > len(lines) / 2 and piped > 5 * max(lines_with.values()):
        return "|"
    if len(present) < 2 or lines_with[present[0]] > 5 * lines_with[present[1]]:
        return present[0] if present else None
    # Rows of columns, and padded baskets, have as many separators each, from the header on.
    # Decimal commas may be as steady, but start a line later.
    steady = {mark: _steady_run(lines, mark) for mark in present}
    best, second = sorted(present, key=lambda mark: -steady[mark])[:2]
    has_columns = headed or any(line.endswith(best) for line in lines)
    if has_columns and steady[best] > max(steady[second], len(lines) / 2 - 1):
        return best
    raise _in_doubt(path, present)


def _steady_run(lines: list[str], mark: str) -> int:
    """How many lines at the end have the mark equally often."""
    counts = [line.count(mark) for line in reversed(lines)]
    return len(list(takewhile(lambda count: count == counts[0] > 0, counts)))


def _check_blanks(path: str, lines: list[str]) -> None:
    for mark in ",;":
        if sum(mark in line for line in lines) > len(lines) / 4:
            raise _in_doubt(path, [mark, BLANK])
    text = "\n".join(lines)
    tabs_between_names = "\t" in text and re.search(r"[^\d\s] [^\s]", text)
    if tabs_between_names and file_type(path) == ".txt":  # what Excel saves as text
        raise _in_doubt(path, ["\t", BLANK])


def _in_doubt(path: str, marks: list[str]) -> InputError:
    names = [{"\t": "tab", BLANK: "blank"}.get(mark, repr(mark)) for mark in marks]
    options = " or ".join(f"--separator {name}" for name in names)
    return InputError(f"{path}: it is unclear what separates the cells. Give {options}")
