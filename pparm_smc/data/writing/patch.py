"""A file's contents with edits applied, and all else as it was."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, clean, unquote
from pparm_smc.data.reading.text.blocks import habits, text_blocks
from pparm_smc.data.reading.text.file import TextFile, TextTable
from pparm_smc.data.source import Source
from pparm_smc.data.writing.edits import Change, Edits
from pparm_smc.data.writing.output import as_cell, as_lists, basket_lines
from pparm_smc.errors import InputError, require
from pparm_smc.util.arrays import Integers
from pparm_smc.util.text import quoted

if TYPE_CHECKING:
    from pparm_smc.data.reading.parquet import ArrowTable


def styled(blocks: Iterable[str], file: TextFile) -> Iterator[str]:
    """With the byte-order mark and the line ends of `file`."""
    mark, line_end = habits(file.path, file.source.encoding)
    yield mark
    yield from (block.replace("\n", line_end) for block in blocks)


def patched_baskets(file: TextFile, edited: Baskets) -> Iterator[str]:
    """Every row is written anew and sorted, so that no order shows which items were inserted."""
    yield from _lines_before(file, file.start)
    for _ in file.blocks(file.start):  # notes the comments
        pass
    yield "".join(f"{comment.decode()}\n" for comment in file.comments)
    codes = {name: code for code, name in file.spmf_names().items()}
    cells = [as_cell(codes.get(name, name), file.separator) for name in edited.names]
    yield from basket_lines(edited, cells, file.separator)


def patched_text(table: TextTable, edits: Edits) -> Iterator[str]:
    yield from _lines_before(table.file, table.start)
    changed, start = np.sort(np.fromiter(edits, np.int64)), 0
    for block in table.blocks(()):
        cells, copied, pieces = block.cells, 0, []
        low, high = np.searchsorted(changed, [start, start + len(block)])
        rows = np.searchsorted(cells.offsets, block.firsts[changed[low:high] - start])
        for number, row in zip(changed[low:high].tolist(), rows.tolist(), strict=True):
            row_start = cells.text.rfind(b"\n", 0, cells.starts[cells.offsets[row]]) + 1
            pieces.append(cells.text[copied:row_start].decode())
            pieces += [_line(cells.row(row), change, table) for change in edits[number]]
            copied = cells.text.index(b"\n", cells.ends[cells.offsets[row + 1] - 1]) + 1
        yield "".join(pieces) + cells.text[copied:].rstrip(b"\0").decode()
        start += len(block)


def patched_table(table: "ArrowTable", edits: Edits) -> Any:
    arrow = table.dataset.to_table()
    copies = np.ones(len(arrow), dtype=np.int64)
    copies[list(edits)] = [len(changes) for changes in edits.values()]
    firsts = (np.cumsum(copies) - copies).tolist()
    texts: dict[int, dict[int, str]] = {}
    for row, changes in edits.items():
        for at, change in enumerate(changes, firsts[row]):
            for column, text in change.items():
                texts.setdefault(column, {})[at] = text
    arrow = arrow.take(np.repeat(np.arange(len(arrow)), copies))
    for column, new in texts.items():
        arrow = _with_column(arrow, column, _patched_column(arrow[column], new))
    return arrow


def patched_lists(
    table: "ArrowTable", source: Source, edited: Baskets, kept_rows: Integers | None
) -> Any:
    arrow = table.dataset.to_table()
    arrow = arrow if kept_rows is None else arrow.take(kept_rows)
    column, *others = table.item_columns(source)
    if others or not table.holds_lists(column) or len(arrow) != len(edited):
        raise InputError(
            f"{table.name}: baskets in Parquet can be rewritten only from one column of lists, "
            "with a row for each record"
        )
    return _with_column(arrow, column, _cast(as_lists(edited), arrow[column].type))


def _lines_before(file: TextFile, start: int) -> Iterator[str]:
    for line, block in text_blocks(file.path, file.source.encoding):
        if line >= start:
            return
        yield "".join(f"{text}\n" for text in block.decode().split("\n")[:-1][: start - line])


def _line(cells: list[str], change: Change, table: TextTable) -> str:
    separator = table.file.separator
    for column, text in change.items():
        # Quotes, R's NA and pandas' .0 follow the old cells, so that a new one does not stand out.
        if text.lstrip("?-").isdigit() and column in table.float_columns:
            text += ".0"
        if not text and table.bare_na:
            cells[column] = "NA"
        else:
            cells[column] = quoted(text) if cells[column][:1] == '"' else as_cell(text, separator)
    if not any(unquote(cell).strip() for cell in cells):  # an empty row would be no record
        cells[min(change)] = EMPTY_MARK
    return separator.join(cells) + "\n"


def _patched_column(old: Any, texts: dict[int, str]) -> Any:
    """In the column's own type if that can hold the new cells, else as text."""
    from pparm_smc.data.reading.parquet import pa, values_of

    new = pa.array([text or None for text in texts.values()], pa.string())
    new = pa.nulls(len(new), old.type) if new.null_count == len(new) else _cast(new, old.type)
    if new.type != old.type:
        old = pa.chunked_array([[clean(value) or None for value in values_of(old)]], pa.string())
    order = np.arange(len(old))
    order[list(texts)] = len(old) + np.arange(len(new))
    return pa.chunked_array([*old.chunks, new]).take(order)


def _cast(texts: Any, kind: Any) -> Any:
    try:
        return texts.cast(kind)
    except require("pyarrow", "parquet").ArrowException:
        return texts


def _with_column(arrow: Any, column: int, values: Any) -> Any:
    if values.type != arrow[column].type:  # pandas' note of the old types would mislead it
        arrow = arrow.replace_schema_metadata()
    return arrow.set_column(column, arrow.column_names[column], values)
