"""Data in columns that have types: Parquet, Arrow and DataFrames."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pparm_smc.data.names import clean, shown
from pparm_smc.data.reading.arrow import (
    Texts,
    compute,
    to_texts,
)
from pparm_smc.data.reading.rows import LISTS, members
from pparm_smc.data.reading.table import Block, Kind, Table, Wanted, encode
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of, slices

BLOCK_ROWS = 2**17
_BLOCK_CELLS = 2**22
_OTHER_TABLES = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}


class _Cells(NamedTuple):
    """Those of one column that are no gaps."""

    rows: Integers
    codes: Integers
    texts: Texts


def open_dataset(path: str) -> Any:
    """A Parquet file or a folder of them, as Arrow's dataset."""
    import pyarrow.dataset as ds

    root = Path(path).resolve()  # so that no path is taken for the address of a server
    with reading(path):
        if not root.is_dir():
            return ds.dataset(root, format="parquet")
        for sign, kind in _OTHER_TABLES.items():
            if any(root.glob(sign)) or any((above / sign).exists() for above in root.parents):
                raise InputError(
                    f"{path}: is a {kind} table, whose files also hold deleted rows. Export the "
                    "table to plain Parquet"
                )
        found = ds.dataset(root, format="parquet")
        if not found.files:
            raise InputError(f"{path}: is a folder without Parquet files")
        # Arrow would take the columns from the first file alone, and read a folder code=007 as 7.
        schemas = [fragment.physical_schema for fragment in found.get_fragments()]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
        folders = (part for file in found.files for part in Path(file).relative_to(root).parts[:-1])
        names = dict.fromkeys(unquote(part.partition("=")[0]) for part in folders if "=" in part)
        # polars stores the keys in the files too, where they have their types.
        keys = pa.schema([(name, pa.string()) for name in names if name not in stored.names])
        schema, hive = pa.unify_schemas([stored, keys]), ds.partitioning(keys, flavor="hive")
        return ds.dataset(root, format="parquet", schema=schema, partitioning=hive)


def with_index(name: str, data: Any, source: Source) -> Any:
    """pandas stores an index that is a range as its bounds. It becomes a column if it is the id."""
    named = {*map(str.casefold, source.id)} - {clean(n).casefold() for n in data.schema.names}
    for level in _index(data):
        is_named = isinstance(level, dict) and clean(level["name"]).casefold() in named
        if is_named and not Path(name).is_dir():
            labels = pa.array(np.arange(level["start"], level["stop"], level["step"]))
            whole = data if isinstance(data, pa.Table) else data.to_table()
            data = whole.append_column(clean(level["name"]), labels)
    return data


def open_arrow(name: str, data: Any, source: Source) -> Table:
    """An Arrow table, or a dataset."""
    with reading(name):
        data = with_index(name, data, source)
    return Table(
        name,
        list(map(clean, data.schema.names)),
        partial(arrow_blocks, name, data),
        kinds=list(map(_arrow_kind, data.schema.types)),
        index=[clean(level) for level in _index(data) if isinstance(level, str)],
        decimal=None,
    )


def arrow_blocks(name: str, data: Any, wanted: Wanted, start: int = 0) -> Iterator[Block]:
    """`start` rows of the file come before these."""
    columns, size = list(wanted.columns), _block_rows(wanted)
    names = [data.schema.names[column] for column in columns]
    with reading(name):
        if isinstance(data, pa.Table):
            batches = data.select(columns).to_batches(size)
        else:
            batches = data.to_batches(
                columns=names, batch_size=size, batch_readahead=1, fragment_readahead=1
            )
        for batch in filter(len, batches):
            cells = {
                column: _arrow_cells(array, column, wanted, f"{name}: the column {shown(title)}")
                for column, title, array in zip(columns, names, batch.columns, strict=True)
            }
            yield _block(f"{name}, row", np.arange(start, start + len(batch)) + 1, cells)
            start += len(batch)


def open_frame(frame: Any, source: Source) -> Table:
    labels, known = frame.index, {clean(name).casefold() for name in frame.columns}
    named = {name.casefold() for name in source.named_columns()} - known
    levels = [name for name in frame.index.names if clean(name).casefold() in named]
    frame = frame.reset_index(levels) if levels else frame
    columns = [values.array for _, values in frame.items()]
    kinds = list(map(_frame_kind, columns))

    def blocks(wanted: Wanted) -> Iterator[Block]:
        # Slicing thousands of sparse columns is slow, and only their marks are kept.
        for rows in slices(len(frame), BLOCK_ROWS if wanted.marks else _block_rows(wanted)):
            cells = {
                at: _frame_cells(columns[at][rows], kinds[at], at, wanted) for at in wanted.columns
            }
            yield _block("the DataFrame, row", labels[rows], cells)

    header = list(map(clean, frame.columns))
    return Table("the DataFrame", header, blocks, kinds=kinds, decimal=None)


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name}: cannot be read: No such file or directory") from error
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        cause = ascii(str(error).partition("\n")[0])
        raise InputError(f"{name}: cannot be read as Parquet: {cause}") from error


def spelled(array: Any) -> list[str]:
    if pa.types.is_floating(array.type):  # a float32 keeps its short spelling only while it is one
        return list(map(clean, array.to_numpy(zero_copy_only=False)))
    return list(map(clean, array.to_pylist()))


def _index(data: Any) -> list[Any]:
    return list((data.schema.pandas_metadata or {}).get("index_columns", []))


def _block_rows(wanted: Wanted) -> int:
    cells = _BLOCK_CELLS * (16 if wanted.marks else 1)
    return max(1, min(BLOCK_ROWS, cells // max(1, len(wanted.columns))))


def _block(where: str, lines: Any, cells: Mapping[int, _Cells]) -> Block:
    parts = cells.values()
    bases = offsets_of(np.array([len(part.texts) for part in parts]))
    rows = np.concatenate([part.rows for part in parts])
    codes = np.concatenate([part.codes + base for part, base in zip(parts, bases, strict=False)])
    columns = np.repeat(np.array(list(cells), np.int32), [len(part.rows) for part in parts])
    order = np.argsort(rows, kind="stable")  # it merges the columns, which are sorted runs
    offsets = offsets_of(np.bincount(rows, minlength=len(lines)))
    texts = pa.concat_arrays([part.texts for part in parts])
    return Block(where, lines, offsets, codes.take(order), texts, columns.take(order))


def _arrow_kind(kind: Any) -> Kind:
    if pa.types.is_nested(kind):
        return "list"
    if pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return "truth"
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return "number" if any(test(kind) for test in tests) else "text"


def _arrow_cells(array: Any, column: int, wanted: Wanted, name: str) -> _Cells:
    rows = np.arange(len(array))
    if pa.types.is_nested(array.type):
        if not hasattr(array.type, "value_type") or pa.types.is_nested(array.type.value_type):
            raise InputError(f"{name} holds records or lists of lists. Leave it out with --columns")
        rows = np.repeat(rows, compute("list_value_length", array).fill_null(0).to_numpy())
        array = array.flatten()
    kind = _arrow_kind(array.type)
    if column in wanted.marks and array.type == pa.bool_():
        rows = rows[compute("indices_nonzero", array).to_numpy()]
        return _Cells(rows, np.zeros(len(rows), np.int32), to_texts(["True"]))
    if column in wanted.binned and pa.types.is_floating(array.type) and array.type.bit_width > 16:
        kept = np.flatnonzero(~np.isnan(array.to_numpy(zero_copy_only=False)))
        return _Cells(rows[kept], np.arange(len(kept)), array.take(kept).cast(pa.large_string()))
    try:
        encoded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    except pa.ArrowNotImplementedError:  # as for UUIDs
        codes, texts = encode(spelled(array))
        return _Cells(rows, codes, to_texts(texts))
    values, codes = encoded.dictionary, encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    is_plain = values.type in (pa.string(), pa.large_string()) or pa.types.is_integer(values.type)
    values = values.cast(pa.large_string()).fill_null("") if is_plain else to_texts(spelled(values))
    kept = codes >= 0
    if column in wanted.marks and kind == "number":
        kept &= codes != values.index("0").as_py()
    return _Cells(rows[kept], codes[kept], values)


def _frame_kind(values: Any) -> Kind:
    import pandas as pd

    if values.dtype.kind in "biuf":
        return "truth" if values.dtype.kind == "b" else "number"
    if isinstance(next((value for value in values if clean(value)), None), LISTS):
        return "list"
    if str(values.dtype) != "object":
        return "text"
    found = pd.api.types.infer_dtype(
        np.asarray(values)
    )  # truth values with gaps are held as objects
    kinds: dict[str, Kind] = {"boolean": "truth", "empty": "truth"}
    return "number" if found in ("integer", "floating", "decimal") else kinds.get(found, "text")


def _frame_cells(values: Any, kind: Kind, column: int, wanted: Wanted) -> _Cells:
    """pandas holds what Arrow cannot: sparse columns, and objects of mixed types."""
    import pandas as pd

    rows: Integers = np.arange(len(values))
    if isinstance(values, pd.arrays.SparseArray):
        if pd.isna(values.fill_value) or (column in wanted.marks and not values.fill_value):
            rows, values = values.sp_index.indices, values.sp_values
        else:
            values = values.to_dense()
    if isinstance(values, pd.arrays.NumpyExtensionArray) and values.dtype.kind in "biuf":
        values = values.to_numpy()
    if kind != "list" and values.dtype.kind not in "Oc":
        cells = _arrow_cells(pa.array(values, from_pandas=True), column, wanted, "")
        return cells._replace(rows=rows[cells.rows])
    objects: Sequence[Any] = values.tolist()
    if kind == "list":
        lists = [members(each, "the DataFrame") for each in objects]
        rows = np.repeat(rows, list(map(len, lists)))
        objects = [member for each in lists for member in each]
    codes, texts = encode(objects)
    try:
        return _Cells(rows, codes, to_texts(texts))
    except UnicodeEncodeError as error:
        raise InputError(f"the DataFrame: {shown(error.object)} is not valid Unicode") from error
