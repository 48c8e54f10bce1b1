"""A file's contents with edits applied, and all else as it was."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK
from pparm_smc.data.reading import files
from pparm_smc.data.reading.columns import spelled
from pparm_smc.data.reading.sheet import Sheet
from pparm_smc.data.reading.table import Table, Wanted
from pparm_smc.data.reading.text import NO_SEPARATOR, TextFile
from pparm_smc.data.source import BLANK, Source
from pparm_smc.data.writing.edits import Change, Edits
from pparm_smc.data.writing.output import as_cell, as_lists, basket_lines
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers
from pparm_smc.util.text import quoted


def styled(blocks: Iterable[str], source: Source) -> Iterator[str]:
    """With the byte-order mark and the line ends of the source's file."""
    with files.opened(str(source.path)) as stream:
        first = io.TextIOWrapper(stream, source.encoding, newline="").readline()
    yield "\ufeff" * first.startswith("\ufeff")
    line_end = "\r\n" if first.endswith("\r\n") else "\n"
    yield from (block.replace("\n", line_end) for block in blocks)


def patched_baskets(
    sheet: Sheet, file: TextFile, edited: Baskets, kept_rows: Integers | None
) -> Iterator[str]:
    """Every row is written anew and sorted, so that no order shows which items were inserted."""
    source, end = file.source, 0
    separator = file.separator.replace(NO_SEPARATOR, source.split or ",")
    yield from (f"{text}\n" for _, text in takewhile(lambda at: at[0] < file.start, _lines(file)))
    firsts: list[str] = []
    for block in sheet.blocks(Wanted()):  # also notes the comments
        end = block.row(len(block) - 1).end
        if source.id:
            firsts += block.texts.take(block.codes[block.offsets[:-1]]).to_pylist()
    yield "".join(f"{comment}\n" for comment in file.comments)
    codes = {name: code for code, name in file.spmf_names().items()}
    cells = [as_cell(codes.get(name, name), separator, in_basket=True) for name in edited.names]
    blocks = basket_lines(edited, cells, separator)
    if source.id:
        firsts = firsts if kept_rows is None else [firsts[row] for row in kept_rows.tolist()]
        if all(row.cells[0] == str(row.filled - 1) for row in sheet.head):  # or they would tell
            firsts = list(map(str, np.diff(edited.offsets)))
        labels = (as_cell(first, separator) + separator for first in firsts)
        rows = re.compile(r'(?:[^"\n]|"[^"]*")*\n')
        blocks = ("".join(next(labels) + row for row in rows.findall(each)) for each in blocks)
    yield from blocks
    if source.skip_footer:
        yield from (f"{text}\n" for line, text in _lines(file) if line >= end)


def patched_text(sheet: Sheet, file: TextFile, edits: Edits) -> Iterator[str]:
    lines, done, start = (f"{text}\n" for _, text in _lines(file)), 0, 0
    changed = np.sort(np.fromiter(edits, np.int64))
    # pandas' .0 follows the old cells, so that a new one does not stand out.
    floats = {at for row in sheet.head for at, cell in enumerate(row.cells) if cell.endswith(".0")}
    floats = floats if file.source.floats == "whole" else set()
    for block in sheet.blocks(Wanted()):
        low, high = np.searchsorted(changed, [start, start + len(block)])
        pieces: list[str] = []
        texts = block.texts.to_pylist() if high > low else []
        for row in (changed[low:high] - start).tolist():
            codes = block.codes[block.offsets[row] : block.offsets[row + 1]].tolist()
            cells, line = [texts[code] for code in codes], int(block.lines[row])
            pieces += islice(lines, line - 1 - done)
            done = line + "".join(cells).count("\n")
            written = _as_written("".join(islice(lines, done - line + 1)), cells, file.separator)
            pieces += [_line([*written], change, file, floats) for change in edits[start + row]]
        yield "".join(pieces)
        start += len(block)
    while rest := "".join(islice(lines, 2**14)):
        yield rest


def patched_table(arrow: Any, edits: Edits) -> Any:
    copies = np.ones(len(arrow), dtype=np.int64)
    copies[list(edits)] = [len(changes) for changes in edits.values()]
    firsts = (np.cumsum(copies) - copies).tolist()
    texts: dict[int, dict[int, str]] = {}
    for row, changes in edits.items():
        for at, change in enumerate(changes, firsts[row]):
            for column, text in change.items():
                texts.setdefault(column, {})[at] = text
    arrow = _take(arrow, np.repeat(np.arange(len(arrow)), copies))
    for column, new in texts.items():
        arrow = _with_column(arrow, column, _patched_column(arrow[column], new))
    return arrow


def patched_lists(
    arrow: Any, table: Table, source: Source, edited: Baskets, kept_rows: Integers | None
) -> Any:
    arrow = _take(arrow, np.arange(len(arrow)) if kept_rows is None else kept_rows)
    column, *others = table.item_columns(source)
    if others or table.kinds[column] != "list" or len(arrow) != len(edited):
        raise InputError(
            f"{table.name}: baskets in Parquet can be rewritten only from one column of lists, "
            "with a row for each record"
        )
    return _with_column(arrow, column, _cast(as_lists(edited), arrow[column].type))


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    return files.lines(file.path, file.source.encoding)


def _as_written(text: str, cells: list[str], separator: str) -> list[str]:
    """A row's cells with their quotes and blanks. Each spans as many separators as it holds."""
    if separator == BLANK:
        return re.findall(r'"(?:[^"]|"")*"|\S+', text)
    pieces = iter(text[:-1].split(separator))
    return [*(separator.join(islice(pieces, 1 + cell.count(separator))) for cell in cells), *pieces]


def _line(cells: list[str], change: Change, file: TextFile, floats: set[int]) -> str:
    for column, text in change.items():
        if text.lstrip("?-").isdigit() and column in floats:
            text += ".0"
        if not text and "NA" in file.source.missing:
            cells[column] = "NA"
        else:
            is_quoted = cells[column][:1] == '"'
            cells[column] = quoted(text) if is_quoted else as_cell(text, file.separator)
    if not any(cell.strip(' \t"') for cell in cells):  # an empty row would be no record
        cells[min(change)] = EMPTY_MARK
    return file.separator.join(cells) + "\n"


def _take(arrow: Any, rows: Integers) -> Any:
    """Arrow cannot take from views of text, as polars writes them, and they read as plain text."""

    def plain(kind: Any) -> Any:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, plain(kind.value_type), kind.ordered)
        if isinstance(kind, pa.ListType | pa.LargeListType) and kind.value_type == pa.string_view():
            return pa.large_list(pa.large_string())
        return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(
            kind, kind
        )

    for at, kind in enumerate(arrow.schema.types):
        if "_view" in str(kind):
            arrow = _with_column(arrow, at, pa.array(arrow[at].to_pylist(), plain(kind)))
    return arrow.take(rows)


def _patched_column(old: Any, texts: dict[int, str]) -> Any:
    """In the column's own type if that can hold the new cells, else as text."""
    new = pa.array([text or None for text in texts.values()], pa.string())
    new = pa.nulls(len(new), old.type) if new.null_count == len(new) else _cast(new, old.type)
    if new.type != old.type:
        old = pa.chunked_array([[text or None for text in spelled(old)]], pa.string())
    order = np.arange(len(old))
    order[list(texts)] = len(old) + np.arange(len(new))
    return pa.chunked_array([*old.chunks, new]).take(order)


def _cast(texts: Any, kind: Any) -> Any:
    try:
        return texts.cast(kind)
    except pa.ArrowException:
        return texts


def _with_column(arrow: Any, column: int, values: Any) -> Any:
    if values.type != arrow[column].type:  # pandas' note of the old types would mislead it
        arrow = arrow.replace_schema_metadata()
    return arrow.set_column(column, arrow.column_names[column], values)
