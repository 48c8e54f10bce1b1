"""A Parquet data set in pieces that separate processes read, as if one had read it whole."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from pparm_smc.data.baskets import Baskets, Header, end_to_end
from pparm_smc.data.builder import merge_rows
from pparm_smc.data.reading.columns import arrow_blocks, open_arrow, open_dataset, reading
from pparm_smc.data.reading.layouts import item_header
from pparm_smc.data.reading.reader import layout_of, read_table
from pparm_smc.data.reading.table import Block, Table, Wanted
from pparm_smc.data.source import Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.conditions import RowFilter

_PIECE_ROWS = 2**21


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
    layout: Layout
    schema: Any
    runs: list[_Run]

    def header(self) -> Header | None:
        return item_header(self._table(), self.source, self.layout)

    def read(self, where: RowFilter | None = None) -> Baskets:
        return read_table(self._table(), self.source, self.layout, where=where)

    def _table(self) -> Table:
        table = open_arrow(str(self.source.path), pa.Table.from_batches([], self.schema), Source())
        return replace(table, blocks=self._blocks)

    def _blocks(self, wanted: Wanted) -> Iterator[Block]:
        parquet, disk = ds.ParquetFileFormat(), LocalFileSystem()
        for run in self.runs:
            _check_unchanged(run)
            with reading(run.path):
                file = parquet.make_fragment(run.path, disk, run.folder_keys, run.groups)
                data = ds.FileSystemDataset([file], self.schema, parquet, disk)
            yield from arrow_blocks(run.path, data, wanted, run.first_row)
            _check_unchanged(run)


def cut(source: Source, parts: int) -> list[Piece]:
    """About `parts` pieces, or more where they would be large. They follow the files' footers."""
    name = str(source.path)
    data = open_dataset(name)
    layout = layout_of(open_arrow(name, data, Source()), source)
    with reading(name):
        files = [
            (file, _stamp(file.path), [group.num_rows for group in file.row_groups])
            for file in data.get_fragments()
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
    return [Piece(source, layout, data.schema, runs) for runs in pieces]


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
