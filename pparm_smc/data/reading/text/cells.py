"""Cutting blocks of text into rows and cells, without a Python object for either."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.names import unquote
from pparm_smc.data.reading.text.blocks import check_line_length
from pparm_smc.data.source import BLANK
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of, ranges

_LINE_FEED, _QUOTE, _SPACE, _TAB = b'\n" \t'
_NO_BREAK_SPACE = "\xa0".encode()
_PADDING = bytes(8)  # lets a word be read at any byte


@dataclass(frozen=True)
class Cells:
    """Cell c is `text[starts[c]:ends[c]]`, quotes included. Row r has `offsets[r:r + 2]`."""

    path: str
    first_line: int
    text: bytes
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def place(self, cell: int) -> str:
        return _place(self.path, self.first_line, self.text, int(self.starts[cell]))

    def span(self, cell: int) -> tuple[int, int]:
        return int(self.starts[cell]), int(self.ends[cell])

    def row(self, row: int) -> list[str]:
        """One row's cells, as they are written."""
        span = slice(self.offsets[row], self.offsets[row + 1])
        bounds = zip(self.starts[span].tolist(), self.ends[span].tolist(), strict=True)
        return [self.text[start:end].decode() for start, end in bounds]

    def take(self, rows: Integers) -> "Cells":
        lengths = np.diff(self.offsets)[rows]
        kept = ranges(self.offsets[rows], lengths)
        return replace(
            self, starts=self.starts[kept], ends=self.ends[kept], offsets=offsets_of(lengths)
        )


def cut(path: str, blocks: Iterable[tuple[int, bytes]], separator: str) -> Iterator[Cells]:
    """Cut lines as CSV (RFC 4180), leaving out the empty rows."""
    line, rest = 0, b""
    for first_line, block in blocks:
        line, text = (line, rest + block) if rest else (first_line, block)
        data = np.frombuffer(text, dtype=np.uint8)
        line_ends = data == _LINE_FEED
        between = line_ends | (data == ord(separator))
        if separator == BLANK:
            between |= data == _TAB
        size = len(text)
        if b'"' in text:
            quotes = _regular_quotes(data, between)
            if quotes is None:
                quotes = _irregular_quotes(path, line, text, separator)
            stretches = np.diff(quotes, prepend=0, append=size)
            outside = np.repeat(np.arange(len(stretches)) & 1 == 0, stretches)
            between &= outside
            line_ends &= outside
            if len(quotes) % 2:  # the last row goes on in the next block
                size = int(np.flatnonzero(line_ends).max(initial=-1)) + 1
        if size:
            bounds = _bounds(between[:size], line_ends, separator)
            cells = Cells(path, line, text[:size] + _PADDING, *bounds)
            yield cells if separator == BLANK else _without_empty_rows(cells, separator)
        if rest := text[size:]:
            line += text.count(b"\n", 0, size)
            check_line_length(len(rest), f"{path}, line {line}", "; is a quote never closed?")
    if rest:
        raise InputError(f"{path}, line {line}: a quote is never closed")


def _bounds(
    between: NDArray[np.bool_], line_ends: NDArray[np.bool_], separator: str
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    ends = np.flatnonzero(between)
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    offsets = np.concatenate([[0], np.flatnonzero(line_ends.take(ends)) + 1])
    if separator != BLANK:
        return starts, ends, offsets
    filled = starts != ends
    if not filled.all():
        offsets -= np.searchsorted(np.flatnonzero(~filled), offsets)
        offsets = offsets[np.diff(offsets, prepend=-1) > 0]
        kept = np.flatnonzero(filled)
        starts, ends = starts.take(kept), ends.take(kept)
    return starts, ends, offsets


def _regular_quotes(
    data: NDArray[np.uint8], between: NDArray[np.bool_]
) -> NDArray[np.int64] | None:
    """Where quoting starts and stops, if every quote is at a cell's edge or doubled."""
    is_quote = data == _QUOTE
    quotes = np.flatnonzero(is_quote)
    edge = between | is_quote  # index -1, before the first byte, is the closing line feed
    return quotes if edge[quotes[0::2] - 1].all() and edge[quotes[1::2] + 1].all() else None


def _irregular_quotes(path: str, line: int, text: bytes, separator: str) -> NDArray[np.int64]:
    """The same where blanks surround quoted cells, or a quote is an inch mark: 12" pizza."""
    edge = b"\n" + (b" \t" if separator == BLANK else separator.encode())
    blanks = {BLANK: b"", "\t": b" *+"}.get(separator, b"[ \t]*+")
    cell = rb'(?<![^%s])%s(")(?:[^"]++|"")*+(?:(")%s)?' % (re.escape(edge), blanks, blanks)
    quotes = []
    for match in re.finditer(cell, text):
        quotes.append(match.start(1))
        if match[2]:
            quotes.append(match.start(2))
            if text[match.end()] not in edge:
                raise InputError(
                    f"{_place(path, line, text, match.start())}: a cell starts with a quote and "
                    "does not end with one. Quotes inside a quoted cell are doubled"
                )
    return np.array(quotes, dtype=np.int64)


def _without_empty_rows(cells: Cells, separator: str) -> Cells:
    data = np.frombuffer(cells.text, dtype=np.uint8)
    starts, ends = cells.starts[cells.offsets[:-1]], cells.ends[cells.offsets[1:] - 1]
    filled = ends - starts >= np.diff(cells.offsets)  # there is more than separators
    first = data[starts]
    opens_empty = (first <= _SPACE) | (first == ord(separator)) | (first == _NO_BREAK_SPACE[0])
    opens_empty |= (first == _QUOTE) & (data[starts + 1] <= _QUOTE)
    filler = b' \t\n"' + _NO_BREAK_SPACE + separator.encode()
    for row in np.flatnonzero(filled & opens_empty).tolist():
        if not cells.text[starts[row] : ends[row]].strip(filler):
            filled[row] = any(unquote(cell).strip() for cell in cells.row(row))
    return cells if filled.all() else cells.take(np.flatnonzero(filled))


def _place(path: str, first_line: int, text: bytes, position: int) -> str:
    line = first_line + text.count(b"\n", 0, position)
    return f"{path}, line {line}"
