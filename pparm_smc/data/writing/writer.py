"""Writing baskets to a file that reads back as the same baskets."""

import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import pyarrow as pa

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, UNKNOWN, check_name, clean, shown
from pparm_smc.data.reading.columns import open_arrow, open_dataset, reading, with_index
from pparm_smc.data.reading.reader import open_table, read_table, resolve_layout
from pparm_smc.data.reading.sheet import Sheet
from pparm_smc.data.source import BLANK, STDIN, Layout, Source, file_type, is_gzip, is_parquet
from pparm_smc.data.writing.edits import plan_edits
from pparm_smc.data.writing.output import as_cell, as_lists, basket_lines, write_parquet, write_text
from pparm_smc.data.writing.patch import (
    patched_baskets,
    patched_lists,
    patched_table,
    patched_text,
    styled,
)
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers
from pparm_smc.util.files import atomic_write, check_output

_SEPARATORS = {".dat": BLANK, ".txt": BLANK, ".csv": ",", ".tsv": "\t"}
_READ_ONLY = (".xlsx", ".xlsm", ".arff", ".jsonl", ".ndjson", ".zip")


def write_baskets(path: str | os.PathLike[str], baskets: Baskets) -> None:
    """Write one basket a row, by extension: .dat, .txt, .csv, .tsv, their .gz, or .parquet."""
    path = Path(path)
    check_output(path)
    baskets = baskets.without_unused_names()
    separator = _SEPARATORS.get(file_type(path))
    if separator is None and (is_gzip(path) or not is_parquet(path)):
        raise InputError(f"{path}: name a .dat, .txt, .csv or .tsv file, its .gz, or a .parquet")
    for name in baskets.names:
        check_name(name)
        lost = name in ("", EMPTY_MARK) or name != clean(name)
        if lost or (separator and re.search("[\r\ufeff]|^sep=.$", name)):
            raise InputError(f"{path}: the item {shown(name)} would not read back")
        if separator == BLANK and as_cell(name, BLANK) != name:
            raise InputError(f"{path}: cannot hold the item {shown(name)}; write a .csv file")
    if separator:
        cells = [as_cell(name, separator) for name in baskets.names]
        write_text(path, basket_lines(baskets, cells, separator))
    else:
        write_parquet(path, pa.table({"items": as_lists(baskets)}))


def rewrite(
    source: Source,
    edited: Baskets,
    path: str | os.PathLike[str],
    kept_rows: Integers | None = None,
    *,
    bare: bool = False,
) -> None:
    """Write `edited` in the form of the source's file, so that the same options read it back.

    `edited` has the records of `read(source)` in their order, or those numbered `kept_rows`.
    An item `?x` says that x is unknown. Baskets may go to another type of file.

    In a long file, the order of the rows and the other columns show which rows are new. With
    `bare`, the other columns are left empty and each record's rows are sorted.
    """
    path, layout = Path(path), resolve_layout(source)
    if check_rewrite(source, path):
        write_baskets(path, edited)
        return
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        try:
            _write_like(source, layout, edited, draft, kept_rows, bare)
        except UnicodeError as error:
            raise InputError(f"{path}: an item cannot be written in {source.encoding}") from error
        if not _reads_as(msgspec.structs.replace(source, path=str(draft), layout=layout), edited):
            raise InputError(f"{path}: the edited records would not read back as {layout} data")
        with draft.open("rb") as written, atomic_write(path) as stream:
            shutil.copyfileobj(written, stream)


def check_rewrite(source: Source, path: Path) -> bool:
    """Refuse an output that `rewrite` could not write. True if it is another type of file."""
    original = Path(str(source.path))
    check_output(path, [original])
    if original.resolve() in path.resolve().parents:
        raise InputError(f"{path}: is inside the input; write to another folder")
    if is_parquet(original):
        wanted, same = ".parquet", is_parquet(path) and not is_gzip(path)
    else:
        wanted, same = file_type(original), file_type(original) == file_type(path)
    obstacle = (
        (source.path == STDIN and "standard input")
        or (wanted in _READ_ONLY and f"a {wanted} file")
        or (source.split and "a file whose cells are --split")
        or (source.drop_missing_ids and "a file that is read with --drop-missing-ids")
    )
    if obstacle:
        is_basket_file = file_type(path) in _SEPARATORS or is_parquet(path)
        if source.id or not is_basket_file or resolve_layout(source) != "basket":
            raise InputError(
                f"{path}: {obstacle} cannot be written back. Save the data as a plain CSV or "
                "Parquet file first. Baskets without ids can also go to a .csv or .dat file"
            )
        return True
    if not same and (source.id or resolve_layout(source) != "basket"):
        raise InputError(f"{path}: the output keeps the input's layout, so name a {wanted} file")
    return not same


def _write_like(
    source: Source,
    layout: Layout,
    edited: Baskets,
    path: Path,
    kept_rows: Integers | None,
    bare: bool,
) -> None:
    if is_parquet(name := str(source.path)):
        with reading(name):
            whole = with_index(name, open_dataset(name).to_table(), source)
        table = open_arrow(name, whole, source)
        if layout == "basket":
            whole = patched_lists(whole, table, source, edited, kept_rows)
        else:
            whole = patched_table(whole, plan_edits(table, source, layout, edited, kept_rows, bare))
        write_parquet(path, whole)
        return
    sheet = open_table(source)
    assert isinstance(sheet, Sheet) and sheet.file
    if layout == "basket" or not sheet.header:
        blocks = patched_baskets(sheet, sheet.file, edited, kept_rows)
    else:
        edits = plan_edits(sheet, source, layout, edited, kept_rows, bare)
        blocks = patched_text(sheet, sheet.file, edits)
    write_text(path, styled(blocks, source), source.encoding)


def _reads_as(source: Source, edited: Baskets) -> bool:
    try:
        again = read_table(open_table(source), source, doubting=False)
    except InputError:
        return False
    names = sorted({*again.names, *edited.names})
    if source.layout in ("table", "onehot"):  # a ? cell does not always say which item is unknown
        names = [name for name in names if name[0] != UNKNOWN and name[-2:] != f"={UNKNOWN}"]
    again, edited = again.select(names), edited.select(names)
    same_rows = np.array_equal(again.offsets, edited.offsets)
    return same_rows and np.array_equal(again.items, edited.items)
