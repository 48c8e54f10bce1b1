"""Text files and workbooks, where people put titles, padding and totals around the records."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from pparm_smc.data.reading.arrow import (
    flags,
    take,
    to_texts,
)
from pparm_smc.data.reading.table import Block, Row, Table, Wanted
from pparm_smc.data.reading.text import NO_SEPARATOR, TextFile
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

MOST_TITLE_ROWS = 20
_HEAD_ROWS, _HEAD_CELLS = 200, 2**16
_MADE_UP_PREFIX = re.compile(r"[VX]|(?i:column ?|item[ _])")


def has_columns(source: Source) -> bool:
    """Baskets have none, unless the options name some. `--id 1` is their first cell."""
    if source.layout not in (None, "basket"):
        return True
    if source.named_columns() == ["1"] == list(source.id):
        return source.no_header and not source.layout
    return bool(source.named_columns())


def names_header(source: Source) -> bool:
    """Whether the options name columns by more than their numbers."""
    return not all(map(str.isdigit, source.named_columns()))


class Sheet(Table):
    def __init__(
        self,
        name: str,
        rows: Callable[[], Iterable[Block]],
        source: Source,
        file: TextFile | None = None,
    ) -> None:
        super().__init__(name, [], self._records, has_numbers=file is None)
        self.file, self.rows, self._source = file, rows, source
        self.titles: list[Row] = []
        self.header_row: Row | None = None
        self.last: Row | None = None  # once all is read: the last record, if its label is unique
        self._is_from_r = False
        self.head = _head(rows())  # the first records
        if not has_columns(source):
            self._find_lead()
        elif source.no_header:
            width = max((row.size for row in self.head), default=0)
            self.header = [str(number) for number in range(1, width + 1)]
        elif self.head:
            self._find_header()
        if file and file.separator in (";", NO_SEPARATOR):
            self.decimal = None
        skipped = self.head[: source.skip_rows or 0]
        if len(skipped) < (source.skip_rows or 0) and self.head:
            raise InputError(f"{name}: --skip-rows passes over more rows than a header can have")
        self.head = self.head[len(skipped) :]
        above = skipped[-1] if skipped else self.header_row
        self._start = above.line + 1 if above else 0

    def rivals(self) -> list[Row]:
        """Wider rows that name the options' columns too, below what may be a title."""
        wanted = {name.casefold() for name in self._source.named_columns()}
        return [row for row in self.head if wanted < set(map(str.casefold, row.cells))]

    def _find_lead(self) -> None:
        """pandas and R make up a header for baskets, and leave the name of their index empty."""
        source = self._source
        self.header, self.lead = list(source.id), len(source.id)
        if source.skip is not None or source.no_header or not self.head:
            return
        first = self.head[0]
        indexed = first.cells[0] == ""
        names = first.cells[indexed or self.lead :]
        prefix = names[0].rstrip("01") if names else ""
        numbered = any(
            names == [f"{prefix}{start + at}" for at in range(len(names))] for start in (0, 1)
        )
        if numbered and (indexed or (names[1:] and _MADE_UP_PREFIX.fullmatch(prefix))):
            self.header_row, self.head = first, self.head[1:]
            self.lead = self.lead or int(indexed)

    def _find_header(self) -> None:
        source, file = self._source, self.file
        at = 0 if source.skip is not None else _titles(self.head, source.named_columns())
        self.titles, row, self.head = self.head[:at], self.head[at], self.head[at + 1 :]
        self.header_row, self.header = row, row.cells
        if not file:
            return
        line = file.line(row.line).strip()
        self._is_from_r = line[0] == line[-1] == '"' and row.size == len(row.cells)
        # R's write.table gives the row numbers no cell in the header.
        numbers = {each.cells[0] for each in self.head if each.size == row.size + 1}
        is_numbered = len(numbers) == len(self.head) and all(map(str.isdigit, numbers))
        if self._is_from_r and is_numbered and any(each.cells[row.size :] for each in self.head):
            self.header = ["", *row.cells]
        is_alone = row.size == len(self.header) == 1 and not self.rivals()
        if is_alone and names_header(source) and not source.separator:
            file.separator = NO_SEPARATOR  # one column, in which a comma may be a decimal mark
            self.head = [each for each in _head(self.rows()) if each.line > row.line]
        else:
            file.check_header(row.line, is_certain=names_header(source))

    def _records(self, wanted: Wanted) -> Iterator[Block]:
        last = None
        for block in filter(len, _without_last(self.rows(), self._source.skip_footer or 0)):
            if block.lines[0] < self._start:
                block = block.take(np.flatnonzero(block.lines >= self._start))
            if self.lead is None:
                block = self._without_repeats(self._fitted(block))
            if len(block):
                yield (last := block)
        if last is not None:
            labels = take(last.texts, last.codes[last.offsets[:-1]])
            is_unique = np.count_nonzero(flags("equal", labels, labels[-1])) == 1
            self.last = last.row(len(last) - 1) if is_unique else None

    def _fitted(self, block: Block) -> Block:
        """Without the padding at the right. A workbook's rows end at their last value."""
        width = len(self.header)
        wrong = (block.lengths < width) & bool(self.file)
        if is_padded := (block.lengths > width).any():
            beyond = block.columns >= width
            wrong[block.rows[beyond & (block.filled.take(block.codes) | self._is_from_r)]] = True
        if wrong.any():
            row = int(np.argmax(wrong))
            model = f"the header (line {self.header_row.line})" if self.header_row else "another"
            raise InputError(
                f"{block.place(row)}: has {block.lengths[row]} cells, and {model} has {width}. "
                "If that is not the header, give --skip; if this is no record, --skip-rows or "
                "--skip-footer; if the rows are baskets, --layout basket"
            )
        return block.only(block.columns < width) if is_padded else block

    def _without_repeats(self, block: Block) -> Block:
        """Files that were joined end to end repeat their header."""
        source, header = self._source, self.header_row
        if not header or source.repeated_header == "keep" or not len(repeats := self._like(block)):
            return block
        # Only a name that the user knows shows that the first line is no record itself.
        is_named = names_header(source) and len(header.cells) > 1
        if not (source.repeated_header or is_named or source.layout == "onehot"):
            raise InputError(
                f"{block.place(repeats[0])}: is the same as the header. Give --no-header if the "
                "file has none, --repeated-header drop if files were joined, or --repeated-header "
                "keep if this is a record"
            )
        return block.take(np.delete(np.arange(len(block)), repeats))

    def _like(self, block: Block) -> Integers:
        """The rows that equal the header."""
        names = self.header_row.cells if self.header_row else []
        rows = np.flatnonzero(block.lengths >= len(names))
        for column, name in enumerate(names):
            if len(rows):
                same = flags("equal", block.trimmed, to_texts([name])[0])
                rows = (
                    rows[same[block.codes[block.offsets[rows] + column]]]
                    if same.any()
                    else rows[:0]
                )
        return rows


def _head(blocks: Iterable[Block]) -> list[Row]:
    rows: list[Row] = []
    size = 0
    for block in blocks:
        for at in range(len(block)):
            if (row := block.row(at)).cells:
                rows.append(row)
            size += row.size
            if len(rows) == _HEAD_ROWS or (size > _HEAD_CELLS and len(rows) > MOST_TITLE_ROWS):
                return rows
    return rows


def _titles(rows: list[Row], named: list[str]) -> int:
    """How many rows stand above the header."""
    top = rows[:MOST_TITLE_ROWS]
    if wanted := {name.casefold() for name in named if not name.isdigit()}:
        naming = [at for at, row in enumerate(top) if wanted <= set(map(str.casefold, row.cells))]
        if naming:
            return naming[0]
    # A title has one cell, starts as a comment does, or is narrower and set apart.
    start, widest = 0, max(len(row.cells) for row in rows)
    for at, (above, row) in enumerate(pairwise(top), 1):
        set_apart = row.line > above.end and len(row.cells) == widest
        if set_apart and all(len(title.cells) < widest for title in top[:at]):
            start = at
    for at, row in enumerate(top[start:], start):
        if (row.filled > 1 or len(row.cells) == widest) and not row.cells[0].startswith("# "):
            return at
    return 0


def _without_last(blocks: Iterable[Block], rows: int) -> Iterator[Block]:
    held: deque[Block] = deque()
    for block in blocks:
        held.append(block)
        while held and sum(map(len, held)) - len(held[0]) >= rows:
            yield held.popleft()
    if held:
        yield held[0].take(np.arange(max(0, sum(map(len, held)) - rows)))
