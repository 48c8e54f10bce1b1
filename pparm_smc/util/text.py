"""Text for people: figures, columns and paragraphs, in which users' names stay plain text."""

import os
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TextIO

_GAP = "  "  # between columns
_NARROWEST_TEXT = 24  # cells that a column of text may be wrapped to
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA_START = re.compile(r"^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[ \"]*[-=+@])")
_BREAKS_A_LIST = re.compile(r'[,"\r\n]|->')


def printable(text: str) -> str:
    """Write control and invisible characters as escapes, so that a terminal obeys none."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    return _FORMULA_START.sub("'", text)


def quoted(text: str) -> str:
    """Quote as in CSV."""
    return '"' + text.replace('"', '""') + '"'


def list_entry(name: str) -> str:
    """A name as part of `a, b -> c`: quoted where it could be taken for several."""
    return quoted(name) if _BREAKS_A_LIST.search(name) else name


def percent(share: float) -> str:
    return f"{share:.2%}"


def byte_size(count: float) -> str:
    """A number of bytes in decimal units, such as 1.2 MB."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f} B"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def screen_width(stream: TextIO | None = None) -> int | None:
    """The columns of the terminal that is standard output or `stream`. None for a file or pipe."""
    try:
        actual = os.get_terminal_size((stream or sys.stdout).fileno()).columns
    except (AttributeError, OSError, ValueError):
        return None
    wanted = os.environ.get("COLUMNS", "")
    return (int(wanted) if wanted.isdecimal() else 0) or actual or 80


def say(text: str) -> None:
    """Tell the user on standard error: in one line, unless a terminal is too narrow for that."""
    lines = _folded(printable(text), screen_width(sys.stderr) or sys.maxsize)
    if sys.stderr:  # or `print` would take standard output
        print("\n".join(lines), file=sys.stderr, flush=True)


def columns(rows: Sequence[Sequence[str]], alignments: str, width: int | None = None) -> list[str]:
    """Each row with its columns padded to one width, and aligned by `<` or `>`.

    Within `width`, or that of the terminal, a row may take several lines. Text, which is aligned to
    the left, wraps in its column, and columns that still lack room go on a line below.
    """
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_cells, column)) for column in zip(*cells, strict=True)]
    lines = _layout(widths, alignments, width or screen_width() or sys.maxsize)

    def padded(text: str, column: int, room: int) -> str:
        space = " " * (room - _cells(text))
        return text + space if alignments[column] == "<" else space + text

    def row_lines(row: list[str]) -> Iterator[str]:
        for number, rooms in enumerate(lines):
            folded = [_folded(row[column], room, "", _GAP) for column, room in rooms.items()]
            for parts in zip_longest(*folded, fillvalue=""):
                line = _GAP.join(map(padded, parts, rooms, rooms.values())).rstrip()
                if line or not number:
                    yield (_GAP if number else "") + line

    return ["\n".join(row_lines(row)) for row in cells]


def wrapped(text: str, indent: str = "", hanging: str = "", width: int = 100) -> list[str]:
    """Later lines start under the text of the first, and then `hanging` further in.

    Lines fit `width` and the terminal.
    """
    width = min(width, screen_width() or width)
    later = " " * len(indent) + hanging
    return _folded(printable(text).rstrip(), width, indent, later) if text.strip() else []


def _layout(widths: list[int], alignments: str, width: int) -> list[dict[int, int]]:
    """For each line of a row, the room of each of its columns."""
    lines: list[dict[int, int]] = [{}]

    def spare(number: int) -> int:
        gaps = len(lines[number]) - (number == 0)  # later lines are indented by one
        return width - sum(lines[number].values()) - len(_GAP) * gaps

    for column, (wanted, alignment) in enumerate(zip(widths, alignments, strict=True)):
        least = min(wanted, _NARROWEST_TEXT) if alignment == "<" else wanted
        if lines[-1] and spare(len(lines) - 1) < least + len(_GAP):
            lines.append({})
        lines[-1][column] = min(least, max(width - len(_GAP), 1))
    for number, rooms in enumerate(lines):
        for column in sorted(rooms, key=widths.__getitem__):
            rooms[column] = min(widths[column], rooms[column] + max(spare(number), 0))
    return lines


def _folded(text: str, width: int, indent: str = "", later: str = "") -> list[str]:
    """Printable text as lines of at most `width` cells."""
    if _cells(indent + text) <= width:
        return [indent + text]
    # textwrap counts characters, so a wide one gets a filler. A line may end between the two, and
    # is then a cell wider than it was counted.
    filled = "".join(char + "\0" * (_cells(char) - 1) for char in text)
    lines = textwrap.wrap(
        filled,
        max(width - (filled != text), 1),
        initial_indent=indent,
        subsequent_indent=later[: width // 2],
        break_on_hyphens=False,  # options and protocols have hyphens in their names
    )
    return [shown for line in lines if (shown := line.replace("\0", "")).strip()]


def _cells(text: str) -> int:
    """How wide a terminal prints it."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
