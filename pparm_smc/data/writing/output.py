"""Cells, lines and files, as the reader will take them."""

import codecs
import gzip
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.builder import sort_rows
from pparm_smc.data.names import EMPTY_MARK
from pparm_smc.data.source import BLANK, is_gzip
from pparm_smc.util.files import atomic_write
from pparm_smc.util.text import quoted

_UNSAFE_AMONG_BLANKS = re.compile(r'[\s,;"]|^[#%@]|^$')
_UNSAFE_IN_CSV = re.compile(r'[\t\n,;|"]|^# |^\d+ [\d ]+$')


def as_cell(text: str, separator: str, *, in_basket: bool = False) -> str:
    """In quotes, where a reader could otherwise take it for something else."""
    unsafe = _UNSAFE_AMONG_BLANKS if separator == BLANK else _UNSAFE_IN_CSV
    splits = separator in text or (in_basket and separator == "\t" and " " in text)
    return quoted(text) if text != EMPTY_MARK and (splits or unsafe.search(text)) else text


def basket_lines(baskets: Baskets, cells: Sequence[str], separator: str) -> Iterator[str]:
    """Blocks of lines, with `cells[i]` for item i. Numbers rise, as other miners expect."""
    count = len(cells)
    order = sorted(range(count), key=lambda i: (len(cells[i]) * cells[i].isdigit(), cells[i]))
    rank = np.argsort(order)
    pieces = [cells[item] + end for end in (separator, "\n") for item in order]
    written = np.array([*pieces, EMPTY_MARK + "\n"], dtype=object)
    for _, bounds, items in baskets.blocks():
        lengths = np.diff(bounds)
        row_keys = np.repeat(np.arange(len(lengths)) * count, lengths)
        codes = row_keys + rank.take(items)
        sort_rows(codes, int(lengths.max()))
        codes -= row_keys
        codes[bounds[1:][lengths > 0] - 1] += count
        codes = np.insert(codes, bounds[:-1][lengths == 0], 2 * count)
        yield "".join(written.take(codes).tolist())


def as_lists(baskets: Baskets) -> Any:
    """An Arrow column with a list of names for each basket."""
    import pyarrow as arrow

    names = arrow.array(baskets.names, arrow.string())
    chunks = [
        arrow.ListArray.from_arrays(bounds.astype(np.int32), names.take(items))
        for _, bounds, items in baskets.blocks()
    ]
    return arrow.chunked_array(chunks, arrow.list_(arrow.string()))


def write_parquet(path: Path, table: Any) -> None:
    import pyarrow.parquet as pq

    with atomic_write(path) as stream:
        pq.write_table(table, stream)


def write_text(path: Path, blocks: Iterable[str], encoding: str = "utf-8") -> None:
    with (
        atomic_write(path) as file,
        gzip.GzipFile("", "wb", 3, file, mtime=0) if is_gzip(path) else nullcontext(file) as stream,
    ):
        for data in codecs.iterencode(blocks, encoding):
            stream.write(data)
