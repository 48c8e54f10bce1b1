"""A Parquet data set in pieces that separate processes read, as if one had read it whole."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from pyarrow.fs import LocalFileSystem

from pparm_smc.data.baskets import Baskets, end_to_end
from pparm_smc.data.reading.builder import merge_rows
from pparm_smc.data.reading.layouts import decimal_marks, item_header
from pparm_smc.data.reading.parquet import ArrowTable, ds, pa
from pparm_smc.data.reading.reader import read, resolve_layout
from pparm_smc.data.reading.table import Block
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError

_PIECE_ROWS = 2**21

Marks = Mapping[str, set[str]]


class _Run(NamedTuple):
    """Consecutive row groups of one file."""

    path: str
    stamp: tuple[int, int]
    folder_keys: Any  # what folders such as year=2024 add to each row
    first_row: int
    groups: list[int]


@dataclass(frozen=True)
class Piece:
    """It has the columns and the layout of the whole data set."""

    source: Source
    schema: Any
    runs: list[_Run]

    def header(self) -> tuple[str, ...]:
        return item_header(_PieceTable(self, {}), self.source, self.source.layout)

    def marks(self) -> Marks:
        return decimal_marks(_PieceTable(self, {}), self.source)

    def read(self, marks: Marks) -> Baskets:
        """`marks` are those of all pieces together."""
        return read(self.source, _PieceTable(self, marks))


def cut(source: Source, parts: int) -> list[Piece]:
    """About `parts` pieces, or more where they would be large. Only the files' footers are read."""
    table = ArrowTable(str(source.path))
    source = msgspec.structs.replace(source, dask=None, layout=resolve_layout(source, table))
    with table.reading():
        files = [
            (file, _stamp(file.path), [group.num_rows for group in file.row_groups])
            for file in table.dataset.get_fragments()
        ]
    most = min(_PIECE_ROWS, sum(sum(sizes) for *_, sizes in files) // parts)
    pieces: list[list[_Run]] = [[]]
    rows = 0
    for file, stamp, sizes in files:
        first_row = 0
        for group, size in enumerate(sizes):
            if rows and rows + size > most:
                pieces.append([])
                rows = 0
            if not group or not pieces[-1]:
                pieces[-1].append(_Run(file.path, stamp, file.partition_expression, first_row, []))
            pieces[-1][-1].groups.append(group)
            rows += size
            first_row += size
    return [Piece(source, table.dataset.schema, runs) for runs in pieces]


def deal(baskets: Baskets, hands: int, stride: int) -> list[Baskets]:
    """Split records by one digit of their ids' hashes, which are the same in every process."""
    hashes = np.array([zlib.crc32(one.encode()) for one in baskets.ids or []], np.int64)
    digits = hashes // stride % hands
    first, *rest = (baskets.take(np.flatnonzero(digits == hand)) for hand in range(hands))
    return [first, *map(Baskets.without_unused_names, rest)]  # one keeps the names that no row has


def unite(*parts: Baskets) -> Baskets:
    """All records, with those that share an id made one."""
    codes: dict[str, int] = {}
    owners = [codes.setdefault(one, len(codes)) for part in parts for one in part.ids or []]
    return merge_rows(end_to_end(parts), np.array(owners, np.intp), list(codes))


class _PieceTable(ArrowTable):
    def __init__(self, piece: Piece, marks: Marks) -> None:
        super().__init__(str(piece.source.path), pa.Table.from_batches([], piece.schema))
        self.marks_elsewhere = marks
        self._piece = piece

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        parquet, disk = ds.ParquetFileFormat(), LocalFileSystem()
        for run in self._piece.runs:
            self.name, self.first_row = run.path, run.first_row
            _check_unchanged(run)
            with self.reading():
                file = parquet.make_fragment(run.path, disk, run.folder_keys, run.groups)
                self.dataset = ds.FileSystemDataset([file], self._piece.schema, parquet, disk)
            yield from super().blocks(columns)
            _check_unchanged(run)


def _stamp(path: str) -> tuple[int, int]:
    stat = Path(path).stat()
    return stat.st_size, stat.st_mtime_ns


def _check_unchanged(run: _Run) -> None:
    """A piece is read again when its worker dies, and must then be what was counted before."""
    try:
        stamp = _stamp(run.path)
    except OSError as error:
        raise InputError(
            f"{run.path}: cannot be read by a Dask worker: {error.strerror}. Every worker needs "
            "the data set at this path"
        ) from error
    if stamp != run.stamp:
        raise InputError(
            f"{run.path}: has changed since the job began, or a Dask worker has another file at "
            "this path"
        )
