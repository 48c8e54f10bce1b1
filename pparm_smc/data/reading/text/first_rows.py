"""What the first rows of a text file say: where its header is, and whether it has one."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, clean, shown, unquote
from pparm_smc.errors import InputError

_MOST_TITLE_ROWS = 20
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtergebnis")
_FOOTNOTE = re.compile(r"(?i:sources?|notes?|quelle|stand|exported|generated)\b.* \S.*")
_DATED = re.compile(r"\b(19|20)\d\d\b|: ")
_COLUMN_NAME = re.compile(r"(?i:(items?|products?|baskets?|transactions?|t?id|v)[ _]?(id|\d+)?)")
_INVENTED_NAME = re.compile(r"0|[VX]1|(?i:column|item)[ _]?[01]")  # of a first column


@dataclass(frozen=True)
class TextRow:
    line: int
    next_line: int
    cells: list[str]  # clean, and without the empty ones at the end
    size: int  # with them
    quoted: bool  # every cell, as in a header from R
    is_note: bool  # starts as a comment does

    @property
    def margin(self) -> int:
        """How many empty cells it starts with."""
        return next((at for at, cell in enumerate(self.cells) if cell), self.size)

    @classmethod
    def of(cls, line: int, written: list[str], *, bare_na: bool = False) -> "TextRow":
        cells = ["" if bare_na and cell == "NA" else clean(unquote(cell)) for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        next_line = line + 1 + "".join(written).count("\n")
        quoted = all(cell.startswith('"') for cell in written)
        return cls(line, next_line, cells, len(written), quoted, written[0].startswith("# "))


def find_header(rows: list[TextRow], named: Collection[str]) -> int:
    """The number of rows above the header: titles, notes and the like."""
    widest = max(len(row.cells) for row in rows)
    top = rows[:_MOST_TITLE_ROWS]
    margin = min(row.margin for row in rows)  # tables often leave their first column empty
    is_title = [
        (len(row.cells) == margin + 1 < widest and not lacks_index_name(rows[at:]))
        or (row.is_note and row.size != rows[-1].size)
        for at, row in enumerate(top)
    ]
    wanted = {name.casefold() for name in named}
    for at, row in enumerate(top):
        if wanted and not is_title[at] and wanted <= {cell.casefold() for cell in row.cells}:
            return at
    start = 0
    for at, (above, row) in enumerate(pairwise(top), 1):
        narrower = all(len(title.cells) < len(row.cells) for title in top[:at])
        set_apart = row.line > above.next_line and len(row.cells) == widest
        if narrower and set_apart and not lacks_index_name(rows[at - 1 :]):
            start = at
    return next((at for at in range(start, len(top)) if not is_title[at]), 0)


def refuse_title_as_header(path: str, rows: list[TextRow]) -> None:
    """A title as wide as its table shows by an empty row, and then names that never recur."""
    gaps = _gaps(rows)
    if gaps[:1] == [1] and len(gaps) < len(rows) / 2 and len(rows) > 2:
        values = {cell for row in rows[2:] for cell in row.cells}
        if not any(cell in values or re.match(r"[-\d]", cell) for cell in rows[1].cells):
            raise InputError(
                f"{path}: the header could be line {rows[0].line} or line {rows[1].line}. "
                f"Give --skip {rows[0].line - 1} or --skip {rows[1].line - 1}"
            )


def lacks_index_name(rows: list[TextRow]) -> bool:
    """R's write.table gives the row numbers no cell in the header, which is `rows[0]`."""
    header, body = rows[0], rows[1:]
    one_more = all(row.size == header.size + 1 for row in body)
    return header.quoted and one_more and _is_index(body)


def can_only_be_baskets(rows: list[TextRow]) -> bool:
    """Whether the rows vary in length throughout, so that none of them can be a header."""
    if not rows or any(row.cells == [EMPTY_MARK] and row.size == 1 for row in rows):
        return True
    widths = Counter(len(row.cells) for row in rows)
    usual, share = widths.most_common(1)[0]
    if len(widths) == 1 or (usual > 1 and share >= 0.95 * len(rows)):
        return False
    if len({row.size for row in rows}) == 1 and sum("" in row.cells for row in rows) > 1:
        return False  # gaps between cells keep values in their columns
    occurrences = Counter(cell for row in rows for cell in set(row.cells) if cell)
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        body, width = rows[at + 1 :], len(row.cells)
        recurring = sum(occurrences[cell] > 1 for cell in row.cells)
        # Files that were joined end to end repeat their header, whole and seldom.
        repeats = {occurrences[cell] for cell in row.cells if cell}
        if 2 * recurring >= width and not (len(repeats) == 1 and max(repeats) < len(rows) / 20):
            return True  # neither a title nor a header
        fitting = sum(len(other.cells) <= width <= other.size for other in body)
        if all(len(title.cells) < width for title in rows[:at]) and (
            2 * fitting > len(body) or lacks_index_name(rows[at:])
        ):
            return False
    return True


def basket_header(path: str, rows: list[TextRow]) -> tuple[bool, bool]:
    """Whether baskets have a header such as pandas and R invent, and whether an index too."""
    if len(rows) < 2:
        return False, False
    first, body = rows[0], rows[1:]
    padded = any(len(row.cells) < row.size for row in body)
    named_index = first.cells[1:3] == ["0", "1"] and first.cells[0][:1].isalpha() and padded
    indexed = first.cells[:1] == [""] or named_index
    names = first.cells[indexed:]
    prefix = re.sub(r"\d+$", "", names[0]) if names else ""
    numbered = any(
        names == [f"{prefix}{number + start}" for number in range(len(names))] for start in (0, 1)
    )
    if not numbered or any(row.size != first.size for row in body):
        return False, False
    if indexed:
        labelled = all(row.cells and row.cells[0] for row in body)
        return labelled, labelled
    if len(names) != first.size or len(names) < 2:
        return False, False
    alike = re.compile(re.escape(prefix) + r"\d+")
    is_item_like = any(alike.fullmatch(cell) for row in body for cell in row.cells)
    if is_item_like and names[0] != "0":
        return False, False
    is_invented = bool(_INVENTED_NAME.fullmatch(names[0])) and not is_item_like
    has_floats = names[0] == "0" and any(row.cells[-1].endswith(".0") for row in body if row.cells)
    if (is_invented and first.quoted) or (padded and (is_invented or has_floats)):
        return True, False
    if is_invented or padded:
        raise _header_or_basket(path, first, first.next_line - 1)
    return False, False


def refuse_title(path: str, rows: list[TextRow]) -> None:
    """Baskets have no header to end a title, so one that looks like a title is asked about."""
    gaps = _gaps(rows)
    numeric = [all(cell.lstrip("?").isdigit() for cell in row.cells) for row in rows]
    wordy = [at for at, row in enumerate(rows) if not numeric[at] and row.cells != [EMPTY_MARK]]
    if notes := list(takewhile(lambda row: row.is_note, rows)):
        raise _header_or_basket(path, rows[0], notes[-1].next_line - 1)
    if wordy == list(range(len(wordy))) and 0 < len(wordy) <= 3:
        end = len(wordy)
    elif gaps and gaps[0] <= 5 and len(gaps) < len(rows) / 4 and _is_phrase(rows[0]):
        end = gaps[0]
    else:
        return
    title = {cell for row in rows[:end] for cell in row.cells if not cell.isdigit()}
    items = {cell for row in rows[end:] for cell in row.cells}
    if len(rows) >= end + 5 and title and not title & items:
        raise _header_or_basket(path, rows[0], rows[end].line - 1)


def refuse_lone_title(path: str, first: TextRow, baskets: Baskets) -> None:
    """Ask about a first line that is worded as a heading and shares no item with another."""
    words = [cell for cell in first.cells if cell]
    names_columns = bool(words) and all(map(_COLUMN_NAME.fullmatch, words))
    if len(baskets) < 4 or not (names_columns or _is_phrase(first)):
        return
    own = [baskets.names[item] for item in baskets.items[: baskets.offsets[1]]]
    common = baskets.item_counts() > 1
    if common[baskets.items[: baskets.offsets[1]]].any() or not own:
        return
    others = set(baskets.names).difference(own)
    if names_columns:
        stands_out = not any(map(_COLUMN_NAME.fullmatch, others))
    elif _DATED.search(" ".join(words)):
        stands_out = sum(bool(_DATED.search(name)) for name in others) <= len(others) / 50
    else:  # a basket of rare items looks the same, so there must be few of those
        shared = np.diff(np.r_[0, common[baskets.items].cumsum()][baskets.offsets])
        rare = int(np.count_nonzero((shared == 0) & (np.diff(baskets.offsets) > 0))) - 1
        capitals = sum(name[0].isupper() for name in others)
        stands_out = rare <= len(baskets) / 50 and capitals <= len(others) / 10
    if stands_out:
        raise _header_or_basket(path, first, first.next_line - 1)


def is_footer(row: TextRow) -> bool:
    """Whether a row reads like the sums or the note that a spreadsheet has under a table."""
    is_note = len(row.cells) == 1 and bool(_FOOTNOTE.fullmatch(row.cells[0]))
    return is_note or (bool(row.cells) and row.cells[0].lower().rstrip(":") in _TOTALS)


def _gaps(rows: list[TextRow]) -> list[int]:
    """The rows that have an empty one above them."""
    return [at for at, (above, row) in enumerate(pairwise(rows), 1) if row.line > above.next_line]


def _is_phrase(row: TextRow) -> bool:
    return bool(re.match(r"\w+:? \S", " ".join(row.cells))) and row.cells[0][:1].isupper()


def _is_index(rows: list[TextRow]) -> bool:
    labels = {row.cells[0] for row in rows if row.cells and row.cells[0].isdigit()}
    return 0 < len(labels) == len(rows)


def _header_or_basket(path: str, row: TextRow, lines: int) -> InputError:
    text = shown(" ".join(row.cells).strip())
    return InputError(
        f"{path}, line {row.line}: {text} could be a heading or a basket. "
        f"Give --skip {lines} to pass over it, or --skip 0 to read it"
    )
