"""Text for people: figures, columns and paragraphs, in which users' names stay plain text."""

import re
import textwrap
from collections.abc import Sequence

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


def columns(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lines with each column padded to one width, and aligned by `<` or `>`."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    styles = [f"{alignment}{width}" for alignment, width in zip(alignments, widths, strict=True)]
    return ["  ".join(map(format, row, styles)).rstrip() for row in cells]


def wrapped(text: str, indent: str = "", hanging: str = "", width: int = 100) -> list[str]:
    """Later lines start under the text of the first, and then `hanging` further in."""
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=" " * len(indent) + hanging,
        break_on_hyphens=False,  # options and protocols have hyphens in their names
    )
