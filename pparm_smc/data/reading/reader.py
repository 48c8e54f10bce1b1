"""The one reader, for every command."""

import os
import re
import sys

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import clean, shown, unquote
from pparm_smc.data.reading.exports import refuse_packed
from pparm_smc.data.reading.layouts import read_table
from pparm_smc.data.reading.objects import read_objects
from pparm_smc.data.reading.table import UNNAMED, TypedTable
from pparm_smc.data.reading.text.blocks import text_blocks
from pparm_smc.data.reading.text.file import TextFile, TextTable
from pparm_smc.data.reading.vocabulary import check_distinct, name_problem
from pparm_smc.data.source import Layout, Source, is_parquet
from pparm_smc.errors import InputError

_INDEXED_HEADER = re.compile(r'("")?[,;\t]("[^"]*"|[^,;\t]+)')  # of one column from pandas or R
_INDEX_CELL = re.compile(r'^"?\d+"?[,;\t]')


def read(
    source: Source, data: object = None, *, need_ids: bool = False, pooled: bool = False
) -> Baskets:
    """Read the source's file, or `data` with the source's options.

    `data` is an iterable of baskets, a mapping from ids to baskets, a DataFrame, an Arrow table
    or a `Baskets`. With `need_ids`, records without ids are an error. `pooled` says that other
    parties hold the same items, so that a doubt about their spelling must be settled.
    """
    if source.dask:
        task = "a vertical job" if need_ids else "splitting, hiding or randomising data"
        raise InputError(
            f"{source.path}: a Dask cluster only counts for one party of a horizontal job, and "
            f"{task} needs the rows themselves. Remove the key dask to read them on this machine"
        )
    opened = open_data(source, data)
    if opened is None:
        baskets = data if isinstance(data, Baskets) else read_objects(data, source)
        if need_ids and baskets.ids is None and len(baskets):
            raise InputError(
                "a vertical party's records need ids: pass a mapping from ids to baskets, or a "
                "DataFrame with id='COLUMN'"
            )
        return Baskets.of([], []) if need_ids and not len(baskets) else baskets
    if _is_empty(opened):
        return Baskets.of([], [] if source.id or need_ids else None)
    name = opened.path if isinstance(opened, TextFile) else opened.name
    if need_ids and not source.id:
        raise InputError(
            f"{name}: a vertical party's records need ids. Name their column with --id COLUMN "
            f'(id = "COLUMN" in a .toml source); a first column without a name is {UNNAMED!r}'
        )
    layout = _layout(source, opened)
    if not isinstance(opened, TextFile):
        return read_table(opened, source, layout)
    if layout == "basket" and not source.named_columns():
        baskets = opened.read_baskets()
    else:
        baskets = read_table(TextTable(opened, pooled=pooled), source, layout)
    if layout in ("basket", "long") and not source.separator:
        refuse_packed(name, baskets)
    return baskets


def resolve_layout(source: Source, data: object = None) -> Layout:
    """The layout that `read` takes: the stated one, or the only one that the data can have."""
    opened = open_data(source, data)
    if opened is None:
        return "basket"
    return _layout(source, opened)


def open_data(source: Source, data: object = None) -> TextFile | TypedTable | None:
    """The file or table to read, or None where `data` is baskets already."""
    if isinstance(data, TypedTable):
        return data
    if data is None and source.path is None:
        raise InputError("no data was given")
    if data is None and not is_parquet(str(source.path)):
        return TextFile(str(source.path), source)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series) and source.id:  # the ids are its index
        data = data.to_frame()
    if pandas and isinstance(data, pandas.DataFrame):
        from pparm_smc.data.reading.frame import FrameTable

        return FrameTable(data, source)
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    if data is None or is_table:
        from pparm_smc.data.reading.parquet import ArrowTable

        return ArrowTable(str(source.path) if data is None else "the table", data, source.id)
    return None


def read_catalog(path: str | os.PathLike[str], encoding: str = "utf-8") -> list[str]:
    """Item names, one a line, in quotes or not: sorted, distinct and clean."""
    names: set[str] = set()
    indexed = False
    for first_line, block in text_blocks(os.fspath(path), encoding):
        for line, text in enumerate(block.decode().split("\n"), first_line):
            if line == 1 and (indexed := bool(_INDEXED_HEADER.fullmatch(text))):
                continue
            # A spreadsheet pads its rows with separators.
            name = clean((_INDEX_CELL.sub("", text) if indexed else text).strip().rstrip(",;"))
            if len(name) > 1 and name[0] == name[-1] == '"':
                name = clean(unquote(name))
            if problem := name_problem(name):
                raise type(problem)(f"{path}, line {line}: {problem}")
            names.add(name)
        check_distinct(len(names) - 1, os.fspath(path))
    if not names - {""}:
        raise InputError(f"{path}: the catalog names no item")
    return sorted(names - {""})


def read_labels(path: str | os.PathLike[str], encoding: str = "utf-8") -> dict[str, str]:
    """A CSV of item and label. A header does no harm: it labels an item that nobody has."""
    file = TextFile(os.fspath(path), Source(layout="table", encoding=encoding))
    indexed = bool(file.rows) and file.rows[0].cells[:1] == [""]
    labels: dict[str, str] = {}
    for cells in file.cells(file.start):
        for row in range(len(cells)):
            item, *rest = [clean(unquote(cell)) for cell in cells.row(row)][indexed:] or [""]
            if any(rest[1:]):
                raise InputError(
                    f"{cells.place(cells.offsets[row])}: has more than an item and its label; "
                    "put a label that holds the separator in quotes"
                )
            if item and rest and rest[0] and labels.setdefault(item, rest[0]) != rest[0]:
                raise InputError(f"{cells.place(cells.offsets[row])}: {shown(item)} has two labels")
    if not labels:
        raise InputError(f"{path}: has no row of an item and its label")
    return labels


def _is_empty(opened: TextFile | TypedTable) -> bool:
    return not (opened.rows if isinstance(opened, TextFile) else opened.header)


def _layout(source: Source, opened: TextFile | TypedTable) -> Layout:
    if source.layout:
        return source.layout
    if source.item:
        return "long"
    if source.bins:
        return "table"
    if _is_empty(opened):
        return "basket"
    return opened.guess_layout() if isinstance(opened, TextFile) else opened.guess_layout(source)
