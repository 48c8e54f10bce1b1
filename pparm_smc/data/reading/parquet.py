"""A Parquet file, a folder of them, or Arrow data, as a `Table`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pparm_smc.data.names import clean
from pparm_smc.data.reading.table import Block, Numbers, Rows, TypedTable
from pparm_smc.data.reading.vocabulary import Codes, Vocabulary
from pparm_smc.errors import InputError, require
from pparm_smc.util.arrays import Integers

pa: Any = require("pyarrow", "parquet")
pc: Any = require("pyarrow.compute", "parquet")
ds: Any = require("pyarrow.dataset", "parquet")

_BLOCK_WEIGHT = 2**26  # a truth value weighs 1, and any other cell 16
_BLOCK_ROWS = 2**17


class ArrowTable(TypedTable):
    first_row = 0  # how many rows of the file `name` come before those of `dataset`

    def __init__(self, name: str, table: object = None, named: Sequence[str] = ()) -> None:
        """Open the file or folder `name`, or take a `table` that Arrow can import.

        An index that pandas stored as a range becomes a column if it is among those `named`.
        """
        self.name = name
        with self.reading():
            self.dataset = _open(name) if table is None else ds.dataset(pa.table(table))
            index = (self.dataset.schema.pandas_metadata or {}).get("index_columns", [])
            if named and (table is not None or Path(name).is_file()):
                self._add_ranges(index, {column.casefold() for column in named})
        self.index = [clean(level) for level in index if isinstance(level, str)]
        self._fields = list(self.dataset.schema)
        self.header = [clean(field.name) for field in self._fields]

    def _add_ranges(self, index: list[Any], named: set[str]) -> None:
        named -= {clean(name).casefold() for name in self.dataset.schema.names}
        for level in index:
            if isinstance(level, dict) and clean(level["name"]).casefold() in named:
                labels = pa.array(np.arange(level["start"], level["stop"], level["step"]))
                table = self.dataset.to_table().append_column(clean(level["name"]), labels)
                self.dataset = ds.dataset(table)

    def holds_lists(self, column: int) -> bool:
        kind = self._fields[column].type
        is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        return is_list and not pa.types.is_nested(kind.value_type)

    def holds_numbers(self, column: int) -> bool:
        tests = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_null)
        return any(test(self._fields[column].type) for test in tests)

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        names = {column: self._fields[column].name for column in columns}
        start = self.first_row
        weight = sum(1 if self._fields[column].type == pa.bool_() else 16 for column in names)
        with self.reading():
            for batch in self.dataset.to_batches(
                columns=list(names.values()),
                batch_size=max(1, min(_BLOCK_ROWS, _BLOCK_WEIGHT // weight)),
                batch_readahead=1,
                fragment_readahead=1,
            ):
                yield _ArrowBlock(self, dict(zip(names, batch.columns, strict=True)), start)
                start += len(batch)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(f"{self.name}: cannot be read: No such file or directory") from error
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            cause = ascii(str(error).partition("\n")[0])
            raise InputError(f"{self.name}: cannot be read as Parquet: {cause}") from error


class _ArrowBlock(Block):
    def __init__(self, table: ArrowTable, arrays: dict[int, Any], start: int) -> None:
        self._table, self._arrays, self._start = table, arrays, start

    def __len__(self) -> int:
        return len(next(iter(self._arrays.values())))

    def place(self, row: int) -> str:
        return f"{self._table.name}, row {self._start + row + 1}"

    def codes(self, columns: Sequence[int], vocabulary: Vocabulary) -> Codes:
        for column in columns:
            if pa.types.is_nested(self._arrays[column].type):
                raise self._table.misplaced_lists(column)
        with self._table.reading():
            return np.column_stack([_encode(self._arrays[at], vocabulary) for at in columns])

    def take(self, column: int, rows: Integers, vocabulary: Vocabulary) -> Codes:
        return _encode(self._arrays[column].take(rows), vocabulary)

    def numbers(self, column: int) -> Numbers | None:
        array = self._arrays[column]
        if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
            return None
        return array.to_numpy(zero_copy_only=False).astype(np.float64), False

    def ones(self, columns: Sequence[int]) -> Rows | None:
        arrays = [self._arrays[column] for column in columns]
        if any(array.type != pa.bool_() for array in arrays):
            return None
        marked = pc.indices_nonzero(pa.concat_arrays(arrays)).to_numpy().astype(np.int64)
        places, rows = np.divmod(marked, len(self))
        keys = np.sort(rows * len(columns) + places)
        return np.bincount(rows, minlength=len(self)), keys % len(columns)

    def lists(self, column: int, vocabulary: Vocabulary) -> Rows:
        lists = self._arrays[column]
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        with self._table.reading():
            codes = _encode(lists.flatten(), vocabulary)
        vocabulary.check_rows(lengths, codes, self.place)
        return lengths, codes


def values_of(array: Any) -> list[object]:
    if pa.types.is_float32(array.type):  # keep the short spelling: 0.1, not 0.10000000149
        return list(array.to_numpy(zero_copy_only=False))
    return list(array.to_pylist())


def _encode(array: Any, vocabulary: Vocabulary) -> Codes:
    if pa.types.is_null(array.type):
        return np.zeros(len(array), dtype=np.int32)
    if getattr(array.type, "extension_name", None) == "arrow.uuid":  # has no dictionary kernel
        return vocabulary.of_values(array.to_pylist())
    if pa.types.is_dictionary(array.type):  # its dictionary may have values that no row has
        array = array.dictionary_decode()
    encoded = array.dictionary_encode()
    codes = np.append(vocabulary.of_distinct(values_of(encoded.dictionary)), np.int32(0))
    return codes.take(np.asarray(encoded.indices.fill_null(-1), dtype=np.intp))


def _open(path: str) -> Any:
    root = Path(path).absolute()  # so that no path is taken for the address of a server
    if not root.is_dir():
        return ds.dataset(root, format="parquet")
    found = ds.dataset(root, format="parquet", partitioning="hive")
    if not found.files:
        raise InputError(f"{path}: is a folder without Parquet files")
    # Arrow would take the columns from the first file alone, and read a folder code=007 as 7.
    stored = pa.unify_schemas(
        [fragment.physical_schema for fragment in found.get_fragments()],
        promote_options="permissive",
    )
    keys = pa.schema(
        [(name, pa.string()) for name in found.schema.names if name not in stored.names]
    )
    return ds.dataset(
        root,
        format="parquet",
        schema=pa.unify_schemas([stored, keys]),
        partitioning=ds.partitioning(keys, flavor="hive"),
    )
