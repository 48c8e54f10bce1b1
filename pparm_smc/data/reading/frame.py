"""A pandas DataFrame as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pparm_smc.data.names import clean
from pparm_smc.data.reading.objects import encode_lists
from pparm_smc.data.reading.table import Block, Numbers, Rows, TypedTable
from pparm_smc.data.reading.vocabulary import Codes, Vocabulary
from pparm_smc.data.source import Source
from pparm_smc.util.arrays import Integers

_BLOCK_CELLS = 2**24
_BLOCK_ROWS = 2**18
_LISTS = (list, tuple, set, frozenset, np.ndarray)


class FrameTable(TypedTable):
    def __init__(self, frame: pd.DataFrame, source: Source) -> None:
        self.name = "the DataFrame"
        self._labels = frame.index
        columns = {clean(name).casefold() for name in frame.columns}
        wanted = {name.casefold() for name in source.named_columns()} - columns
        levels = [name for name in frame.index.names if clean(name).casefold() in wanted]
        self._frame = frame.reset_index(levels) if levels else frame
        self._types = self._frame.dtypes.tolist()
        self.header = [clean(name) for name in self._frame.columns]

    def holds_lists(self, column: int) -> bool:
        values = self._frame.iloc[:, column]
        return self._types[column].kind == "O" and isinstance(_first(values), _LISTS)

    def holds_numbers(self, column: int) -> bool:
        if self._types[column].kind in "biuf":
            return True
        values = self._frame.iloc[:, column]  # truth values with gaps are held as objects
        return pd.api.types.infer_dtype(values) in ("boolean", "integer", "floating", "empty")

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        step = min(_BLOCK_ROWS, max(1, _BLOCK_CELLS // len(columns)))
        if self._is_sparse_onehot():
            step = max(step, len(self._frame))  # slicing thousands of sparse columns is slow
        for start in range(0, len(self._frame), step):
            rows = (
                self._frame if step >= len(self._frame) else self._frame.iloc[start : start + step]
            )
            yield _FrameBlock(self, rows, self._labels[start : start + step])

    def _is_sparse_onehot(self) -> bool:
        kinds = {kind for kind in self._types if isinstance(kind, pd.SparseDtype)}
        if all(kind.subtype.kind == "b" for kind in kinds):
            return bool(kinds)
        arrays = (values.array for _, values in self._frame.items())
        stored = [array.sp_values for array in arrays if isinstance(array, pd.arrays.SparseArray)]
        return bool(np.isin(np.concatenate(stored), (0, 1)).all())


class _FrameBlock(Block):
    def __init__(self, table: FrameTable, frame: pd.DataFrame, labels: "pd.Index[Any]") -> None:
        self._table, self._frame, self._labels = table, frame, labels

    def __len__(self) -> int:
        return len(self._frame)

    def place(self, row: int) -> str:
        return f"{self._table.name}, row {self._labels[row : row + 1].tolist()[0]!r}"

    def codes(self, columns: Sequence[int], vocabulary: Vocabulary) -> Codes:
        codes = np.empty((len(columns), len(self)), dtype=np.int32)
        for at, column in enumerate(columns):
            if self._table.holds_lists(column):
                raise self._table.misplaced_lists(column)
            codes[at] = _encode(self._frame.iloc[:, column], vocabulary)
        return np.ascontiguousarray(codes.T)

    def take(self, column: int, rows: Integers, vocabulary: Vocabulary) -> Codes:
        return _encode(self._frame.iloc[:, column].take(rows), vocabulary)

    def numbers(self, column: int) -> Numbers | None:
        values = self._frame.iloc[:, column]
        if values.dtype.kind not in "iuf" or isinstance(values.dtype, pd.SparseDtype):
            return None
        return values.to_numpy(dtype=np.float64, na_value=np.nan), False

    def lists(self, column: int, vocabulary: Vocabulary) -> Rows:
        values = self._frame.iloc[:, column]
        return encode_lists(values.tolist(), vocabulary, self.place)

    def ones(self, columns: Sequence[int]) -> Rows | None:
        whole = len(columns) == self._frame.shape[1]
        frame = self._frame if whole else self._frame.iloc[:, list(columns)]
        types = set(frame.dtypes.tolist())
        if any(kind.kind not in "biuf" for kind in types):
            return None
        if all(isinstance(kind, np.dtype) for kind in types):
            matrix = frame.to_numpy()
            if matrix.dtype == object:
                return None
            by_column = not matrix.flags.c_contiguous
            cells = (matrix.T if by_column else matrix).ravel()
            marked = np.flatnonzero(cells if cells.dtype == bool else cells != 0)
            major, minor = np.divmod(marked, len(self) if by_column else len(columns))
            rows, places = (minor, major) if by_column else (major, minor)
            values = cells[marked]
        else:
            marks = [_marks(values.array) for _, values in frame.items()]
            rows, values = (np.concatenate(part) for part in zip(*marks, strict=True))
            places = np.repeat(np.arange(len(columns)), [len(at) for at, _ in marks])
        present = values == 1
        if not (present | (values == 0) | (values != values)).all():
            return None
        rows, places = rows[present].astype(np.int64), places[present]
        keys = np.sort(rows * len(columns) + places)
        return np.bincount(rows, minlength=len(self)), keys % len(columns)


def _encode(values: "pd.Series[Any]", vocabulary: Vocabulary) -> Codes:
    if values.dtype == object:  # factorize would take True and 1 for the same
        return vocabulary.of_values(values.tolist())
    which, distinct = pd.factorize(values)
    # A float32 keeps its short spelling only as long as it is one.
    texts = list(distinct.to_numpy()) if values.dtype.kind == "f" else distinct.tolist()
    return np.append(vocabulary.of_distinct(texts), np.int32(0))[which]


def _marks(column: Any) -> tuple[Any, Any]:
    """The rows of a column that may be other than 0, and their values."""
    if isinstance(column, pd.arrays.SparseArray):
        if pd.isna(column.fill_value) or not column.fill_value:
            return column.sp_index.indices, column.sp_values
        column = pd.array(column.to_dense())
    values = column.to_numpy(dtype=np.float64, na_value=0)
    rows = np.flatnonzero(values)
    return rows, values[rows]


def _first(values: "pd.Series[Any]") -> object:
    return next((value for value in values if clean(value)), None)
