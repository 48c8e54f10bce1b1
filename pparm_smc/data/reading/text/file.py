"""A text file of rows and cells: its separator, its layout, and its baskets."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, UNKNOWN, clean
from pparm_smc.data.reading.builder import Builder
from pparm_smc.data.reading.exports import are_floats, as_whole, refuse_rounded
from pparm_smc.data.reading.layouts import TRUTH
from pparm_smc.data.reading.table import LAYOUT_CHOICES, Block, Numbers, Rows, Table
from pparm_smc.data.reading.text import first_rows
from pparm_smc.data.reading.text.blocks import text_blocks
from pparm_smc.data.reading.text.cells import Cells, cut
from pparm_smc.data.reading.text.first_rows import TextRow
from pparm_smc.data.reading.text.separator import BLANK_TYPES, find_separator
from pparm_smc.data.reading.vocabulary import Codes, Vocabulary, check_distinct, name_problem
from pparm_smc.data.source import BLANK, Layout, Source, file_type
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, ranges

_HEAD_ROWS = 200
_HEAD_EFFORT = 10**6  # cells times rows: the wider a file, the fewer rows are looked at
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".zip", ".json", ".jsonl", ".arff", ".rds", ".pkl")
_SEPARATOR_LINE = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\n')  # Excel's

# In SPMF's files of numbers, every line that starts with one of #%@ is a comment. Among names,
# #tag is an item.
_COMMENT = re.compile(rb"^(?:[#%][ \t]|@ITEM=|@CONVERTED_FROM_).*", re.MULTILINE)
_SPMF_COMMENT = re.compile(rb"^(?!#empty\s)[#%@].*", re.MULTILINE)
_SPMF_NAME = re.compile(rb"@ITEM=(-?\d+)=(.*)")


_LONGEST_NUMBER = 24


class TextFile:
    def __init__(self, path: str, source: Source) -> None:
        if file_type(path) in _OTHER_FORMATS:
            raise InputError(f"{path}: {file_type(path)} is not read; save it as CSV or Parquet")
        self.path, self.source = path, source
        self.start = (source.skip or 0) + 1  # the first line that counts
        self.comment: re.Pattern[bytes] | None = None
        self.comments: list[bytes] = []
        has_columns = source.layout != "basket" if source.layout else source.named_columns()
        first = next(self.blocks(self.start), (0, b""))[1]
        declared = _SEPARATOR_LINE.match(first)
        self.start += bool(declared)
        blanks = source.separator == BLANK if source.separator else file_type(path) in BLANK_TYPES
        if blanks and not has_columns:
            self.comment = _SPMF_COMMENT if _is_spmf(first[:8192]) else _COMMENT
        self.separator = (
            source.separator
            or (declared and declared[1].decode())
            or find_separator(
                path, (block for _, block in self.blocks(self.start)), headed=bool(has_columns)
            )
        )

    def blocks(self, start: int) -> Iterator[tuple[int, bytes]]:
        """The text from line `start` on. Comments are left as blank lines, and noted."""
        self.comments = []
        for line, block in text_blocks(self.path, self.source.encoding):
            if line < start:
                line, block = start, b"".join(block.split(b"\n", start - line)[start - line :])
            if self.comment and any(mark in block for mark in (b"#", b"%", b"@")):
                self.comments += self.comment.findall(block)
                block = self.comment.sub(b"", block)
            if block:
                yield line, block

    def cells(self, start: int) -> Iterator[Cells]:
        return cut(self.path, self.blocks(start), self.separator)

    @cached_property
    def rows(self) -> list[TextRow]:
        """The first rows."""
        rows: list[TextRow] = []
        size = 0
        for cells in self.cells(self.start):
            line, position = cells.first_line, 0
            for at in range(len(cells)):
                start = int(cells.starts[cells.offsets[at]])
                line, position = line + cells.text.count(b"\n", position, start), start
                rows.append(TextRow.of(line, cells.row(at), bare_na=bool(rows) and rows[0].quoted))
                size += rows[-1].size
                if len(rows) == _HEAD_ROWS or (len(rows) > 3 and size * len(rows) > _HEAD_EFFORT):
                    return rows
        return rows

    def guess_layout(self) -> Layout:
        source = self.source
        if source.named_columns():
            table = TextTable(self)
            columns = table.item_columns(source) if table.header else {}
            values = {
                cell.lower()
                for row in table.first_rows
                for at, cell in enumerate(row.cells)
                if at in columns and cell and cell not in source.missing
            }
            if not values or not values <= TRUTH.keys():
                return "table"
            raise InputError(
                f"{self.path}: its cells are 0/1 or true/false. Give --layout onehot (an item "
                "for each 1) or --layout table (an item for each value, 0 too)"
            )
        is_fimi = self.separator == BLANK and not self._has_tabs()
        if is_fimi or first_rows.can_only_be_baskets(self.rows) or self._basket_header()[0]:
            return "basket"
        raise InputError(f"{self.path}: could have several layouts. Give {LAYOUT_CHOICES}")

    def read_baskets(self) -> Baskets:
        has_header, has_index = self._basket_header()
        if self.source.skip is None and not has_header:
            first_rows.refuse_title(self.path, self.rows)
        self._refuse_other_spmf()
        builder, vocabulary = Builder(), Vocabulary(bare_na=has_header and self.rows[0].quoted)
        for cells in self.cells(self.rows[0].next_line if has_header else self.start):
            if has_index:
                cells.ends[cells.offsets[:-1]] = cells.starts[cells.offsets[:-1]]
            codes = vocabulary.of_cells(cells.text, cells.starts, cells.ends)
            vocabulary.check(codes, cells.place)
            check_distinct(len(vocabulary.texts) - 1, self.path)
            builder.add(np.diff(cells.offsets), codes)
        meanings = vocabulary.texts_without([EMPTY_MARK, *self.source.missing])
        refuse_rounded(self.path, meanings)
        padded = has_header or any(len(row.cells) < row.size for row in self.rows)
        if are_floats(meanings, self.source, padded=padded):
            meanings = list(map(as_whole, meanings))
        if names := self.spmf_names():
            meanings = [names.get(text, text) for text in meanings]
        baskets = builder.finish(meanings)
        if self.source.skip is None and not has_header and self.rows:
            first_rows.refuse_lone_title(self.path, self.rows[0], baskets)
        return baskets

    def spmf_names(self) -> dict[str, str]:
        """What the `@ITEM=1=name` lines that have been read make of `1`, and of `?1`."""
        names: dict[str, str] = {}
        for match in filter(None, map(_SPMF_NAME.match, self.comments)):
            code, name = match[1].decode(), clean(match[2].decode()) or match[1].decode()
            if problem := name_problem(name):
                raise type(problem)(f"{self.path}: @ITEM={code}: {problem}")
            if names.setdefault(code, name) != name:
                raise InputError(f"{self.path}: @ITEM={code} has two names")
        return names | {UNKNOWN + code: UNKNOWN + name for code, name in names.items()}

    def _basket_header(self) -> tuple[bool, bool]:
        if self.source.skip is not None or self.separator == BLANK:
            return False, False
        return first_rows.basket_header(self.path, self.rows)

    def _has_tabs(self) -> bool:
        """A .txt file with tabs may be a table from Excel."""
        first = next(self.blocks(self.start), (0, b""))[1]
        return file_type(self.path) == ".txt" and b"\t" in first and self.comment is _COMMENT

    def _refuse_other_spmf(self) -> None:
        if self.separator == BLANK and self.rows:
            lines = [" ".join(row.cells) for row in self.rows]
            if all(re.fullmatch(r".* -1 -2|[\d ]+:\d+:[\d ]+", line) for line in lines):
                raise InputError(f"{self.path}: holds SPMF's sequences or utilities, not baskets")


def _is_spmf(start: bytes) -> bool:
    """Whether the lines hold numbers, apart from a few that start as comments do."""
    numbers, doubtful = _SPMF_COMMENT.subn(b"", _COMMENT.sub(b"", start))
    numbers = numbers.replace(EMPTY_MARK.encode(), b"0")
    few = b"@ITEM=" in start or doubtful < len(numbers.split())
    return few and not numbers.translate(None, b"0123456789?-: \t\n")


class TextTable(Table):
    def __init__(self, file: TextFile, *, pooled: bool = False) -> None:
        self.file, self.name, self.pooled = file, file.path, pooled
        self.header, self.first_rows, self.start = [], [], file.start
        self.decimal = None if file.separator == ";" else "."
        if rows := file.rows:
            if file.source.skip is None:
                rows = rows[first_rows.find_header(rows, file.source.named_columns()) :]
                if not file.source.named_columns():
                    first_rows.refuse_title_as_header(file.path, rows)
            self.header = [""] * first_rows.lacks_index_name(rows) + rows[0].cells
            self.first_rows, self.start = rows[1:], rows[0].next_line
            self.bare_na = rows[0].quoted

    @cached_property
    def float_columns(self) -> set[int]:
        """The columns whose whole numbers are written as 7.0."""
        columns = zip_longest(*(row.cells for row in self.first_rows), fillvalue="")
        return {at for at, cells in enumerate(columns) if are_floats(cells, Source())}

    def blocks(self, columns: Sequence[int]) -> Iterator["TextBlock"]:
        last = None
        for cells in self.file.cells(self.start):
            yield TextBlock(cells, self._body_rows(cells))
            last = cells if len(cells) else last
        if last is not None and len(self.header) > 1:
            row = TextRow.of(0, last.row(len(last) - 1))
            if first_rows.is_footer(row) and last.text.count(row.cells[0].encode()) == 1:
                raise InputError(
                    f"{last.place(last.offsets[-2])}: looks like a row of totals or a footnote. "
                    "Delete it or, if it is a record, move it up"
                )

    def _body_rows(self, cells: Cells) -> NDArray[np.int64]:
        """The first cell of each row. Leaves out the header's repeats, as in joined files."""
        width, firsts, sizes = len(self.header), cells.offsets[:-1], np.diff(cells.offsets)
        wrong = sizes < width
        if (padded := np.flatnonzero(sizes > width)).size:
            extra = ranges(firsts[padded] + width, sizes[padded] - width)
            codes = Vocabulary().of_cells(cells.text, cells.starts[extra], cells.ends[extra])
            wrong[np.repeat(padded, sizes[padded] - width)[codes != 0]] = True
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(
                f"{cells.place(firsts[row])}: has {sizes[row]} cells, and the header (line "
                f"{self.start - 1}) has {width}. If that is not the header, give --skip; if the "
                "file has none, --layout basket"
            )
        longest = max(range(width), key=lambda column: len(self.header[column]))
        name = self.header[longest].encode()
        if width == 1 or name not in cells.text:
            return firsts
        slack = cells.ends[firsts + longest] - cells.starts[firsts + longest] - len(name)
        suspects = np.flatnonzero((slack == 0) | (slack == 2)).tolist()
        repeats = [
            row
            for row in suspects
            if cells.text.find(name, *cells.span(firsts[row] + longest)) >= 0
            and TextRow.of(0, cells.row(row)).cells == self.header
        ]
        return np.delete(firsts, repeats)


class TextBlock(Block):
    def __init__(self, cells: Cells, firsts: NDArray[np.int64]) -> None:
        self.cells, self.firsts = cells, firsts

    def __len__(self) -> int:
        return len(self.firsts)

    def place(self, row: int) -> str:
        return self.cells.place(self.firsts[row])

    def codes(self, columns: Sequence[int], vocabulary: Vocabulary) -> Codes:
        codes = vocabulary.of_cells(self.cells.text, *self._bounds(columns))
        return codes.reshape(len(self), len(columns))

    def take(self, column: int, rows: Integers, vocabulary: Vocabulary) -> Codes:
        return TextBlock(self.cells, self.firsts[rows]).codes([column], vocabulary).ravel()

    def numbers(self, column: int) -> Numbers:
        starts, ends = self._bounds([column])
        data = np.frombuffer(self.cells.text, dtype=np.uint8)
        negative = data[starts] == ord("-")
        starts += negative
        values, digits, decimals, points, commas = np.zeros((5, len(self)))
        for at in range(min(int((ends - starts).max()), _LONGEST_NUMBER)):
            byte = np.where(starts + at < ends, data.take(starts + at, mode="clip"), 0)
            is_digit = (byte >= ord("0")) & (byte <= ord("9"))
            values = np.where(is_digit, 10 * values + byte - ord("0"), values)
            digits += is_digit
            decimals += is_digit * (points + commas)
            points += byte == ord(".")
            commas += byte == ord(",")
        marks = commas if commas.any() else points
        # Three decimals may be thousands instead.
        plain = (digits + marks == ends - starts) & (digits > 0) & (marks <= 1) & (decimals != 3)
        values /= np.where(negative, -1, 1) * 10 ** np.where(plain, decimals, 0)
        return np.where(plain, values, np.nan), marks > 0

    def ones(self, columns: Sequence[int]) -> Rows | None:
        starts, ends = self._bounds(columns)
        digits = np.frombuffer(self.cells.text, dtype=np.uint8).take(starts) - np.uint8(ord("0"))
        if digits.max() > 1 or (ends - starts).max() > 1:
            return None
        rows, places = np.divmod(np.flatnonzero(digits.view(bool)), len(columns))
        return np.bincount(rows, minlength=len(self)), places

    def _bounds(self, columns: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        which = np.add.outer(self.firsts, np.asarray(columns)).ravel()
        return self.cells.starts.take(which), self.cells.ends.take(which)
