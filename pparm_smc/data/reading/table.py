"""What all data is read into: a header, and blocks of rows whose cells are text."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.names import clean, shown
from pparm_smc.data.reading.arrow import (
    Texts,
    are_bare,
    compute,
    encoded,
    sizes,
    take,
    to_arrow,
    to_numpy,
    to_texts,
)
from pparm_smc.data.source import Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of, ranges

Kind = Literal["list", "truth", "number", "text"]

NESTED = "\0nested"  # in place of a value that is a record or a list of lists
UNNAMED = "Unnamed: 0"  # what pandas calls a first column without a name
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__")
_PLAIN_TYPES = {str, int, type(None), np.str_, np.int32, np.int64}


def encode(values: Sequence[Any]) -> tuple[Integers, list[str]]:
    """A code for each Python value, and the text of each code."""
    if not set(map(type, values)) <= _PLAIN_TYPES:  # as keys, True and 1 would be one
        values = [value if type(value) is str else clean(value) for value in values]
    known: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(known.__getitem__, values), np.int32, len(values))
    return codes, [value if type(value) is str else clean(value) for value in known]


def distinct(keys: Integers, bound: int) -> tuple[Integers, Callable[[Integers], Integers]]:
    """The different keys, all below `bound`, and what spreads a value for each over all keys."""
    if bound > 4 * len(keys):
        codes, different = encoded(to_arrow(keys))
        return to_numpy(different), lambda values: values.take(codes)
    keys, used = keys.astype(np.intp, copy=False), np.zeros(bound, dtype=bool)
    used[keys] = True

    def spread(values: Integers) -> Integers:
        by_key = np.zeros(bound, dtype=values.dtype)
        by_key[used] = values
        return by_key.take(keys)

    return np.flatnonzero(used), spread


class Row(NamedTuple):
    line: int
    end: int  # the line after it
    cells: list[str]  # clean, and without the empty ones at the end
    size: int  # with them

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Block:
    """Consecutive rows. Row r has the cells `offsets[r:r + 2]`, and cell c is `texts[codes[c]]`.

    A cell's column is its place in the row, unless `stated` gives it. Then a row may have several
    cells in a column, for a list, or none, for a gap.
    """

    where: str  # such as "a.csv, line"
    lines: Any  # what each row is called there
    offsets: Integers
    codes: Integers
    texts: Texts
    stated: Integers | None = None

    @classmethod
    def of(cls, where: str, lines: Sequence[int], rows: Sequence[Collection[object]]) -> "Block":
        codes, texts = encode(list(chain.from_iterable(rows)))
        offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
        try:
            return cls(where, np.array(lines, np.int64), offsets, codes, to_texts(texts))
        except UnicodeEncodeError as error:
            row = np.searchsorted(offsets, np.argmax(codes == texts.index(error.object)), "right")
            problem = f"{shown(error.object)} is not valid Unicode"
            raise InputError(f"{where} {lines[int(row) - 1]}: {problem}") from error

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    @cached_property
    def width(self) -> int:
        """The number of columns where the cells fill a rectangle, else 0."""
        is_even = self.stated is None and len(self) and (self.lengths == self.lengths[0]).all()
        return int(self.lengths[0]) if is_even else 0

    @cached_property
    def trimmed(self) -> Texts:
        return self.texts if are_bare(self.texts) else compute("utf8_trim_whitespace", self.texts)

    @cached_property
    def rows(self) -> Integers:
        """The row of each cell."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def columns(self) -> Integers:
        """The column of each cell."""
        if self.stated is not None:
            return self.stated
        if self.width:
            return np.tile(np.arange(self.width, dtype=np.int32), len(self))
        return np.arange(len(self.codes)) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """Which of the texts are more than blanks."""
        return sizes(self.trimmed) > 0

    def place(self, row: int) -> str:
        return f"{self.where} {self.lines[row : row + 1].tolist()[0]!r}"

    def written(self, row: int) -> list[str]:
        codes = self.codes[self.offsets[row] : self.offsets[row + 1]]
        return list(take(self.texts, codes).to_pylist())

    def row(self, row: int) -> Row:
        written, line = self.written(row), int(self.lines[row])
        cells = list(map(clean, written))
        while cells and not cells[-1]:
            cells.pop()
        return Row(line, line + 1 + "".join(written).count("\n"), cells, len(written))

    def take(self, rows: Integers) -> "Block":
        """The rows with these numbers."""
        cells = ranges(self.offsets[rows], self.lengths[rows])
        stated = None if self.stated is None else self.stated[cells]
        offsets = offsets_of(self.lengths[rows])
        return Block(self.where, self.lines[rows], offsets, self.codes[cells], self.texts, stated)

    def only(self, kept: NDArray[np.bool_]) -> "Block":
        """The same rows with some of their cells."""
        if kept.all():
            return self
        cells = np.flatnonzero(kept)
        offsets = offsets_of(np.bincount(self.rows.take(cells), minlength=len(self)))
        codes, stated = self.codes.take(cells), self.columns.take(cells)
        return replace(self, offsets=offsets, codes=codes, stated=stated)

    def select(self, columns: Sequence[int]) -> "Block":
        """The same rows with the cells of some columns, which are given in rising order."""
        if self.width <= columns[-1]:
            return self.only(np.isin(self.columns, columns, kind="table"))
        grid = self.codes.reshape(-1, self.width)
        codes = grid.take(columns, axis=1).ravel() if columns[1:] else grid[:, columns[0]]
        offsets = np.arange(0, len(codes) + 1, len(columns))
        stated = np.tile(np.array(columns, np.int32), len(self))
        return replace(self, offsets=offsets, codes=codes, stated=stated)

    def compact(self) -> "Block":
        """With each text once, where there are more texts than cells."""
        if len(self.texts) <= len(self.codes):
            return self
        codes, texts = encoded(take(self.texts, self.codes))
        return replace(self, codes=codes, texts=texts)

    def without_empty_rows(self) -> "Block":
        """Every row must have a cell."""
        if self.filled.all() or self.filled.take(self.codes.take(self.offsets[:-1])).all():
            return self
        kept = np.logical_or.reduceat(self.filled.take(self.codes), self.offsets[:-1])
        return self if kept.all() else self.take(np.flatnonzero(kept))


class Wanted(NamedTuple):
    """What a reader will use, so that a table with types can leave out the rest."""

    columns: Sequence[int] = ()
    binned: Collection[int] = ()  # any spelling of their numbers will do
    marks: Collection[int] = ()  # a cell that is 0 or false means nothing


@dataclass
class Table:
    name: str
    header: list[str]
    blocks: Callable[[Wanted], Iterable[Block]]
    lead: int | None = None  # of baskets without columns: how many cells precede a row's items
    layout: Layout | None = None  # where the type of data says it
    kinds: Sequence[Kind] = ()  # where columns have types
    index: Collection[str] = ()  # columns that label the rows, and are read only if named
    decimal: str | None = "."  # the mark in 1.234, unless an option says otherwise
    has_numbers: bool = False  # whether numbers that had a type stand among texts
    has_keys: bool = False  # whether the header is just the keys that the records happen to have

    def has(self, name: str) -> bool:
        return bool(self._named(name))

    def _named(self, name: str) -> list[int]:
        found = [at for at, column in enumerate(self.header) if column == name] or [
            at for at, column in enumerate(self.header) if column.casefold() == name.casefold()
        ]
        return [0] if not found and name == UNNAMED and self.header[:1] == [""] else found

    def find(self, name: str) -> int:
        """The position of a column. Case counts only where it tells two columns apart."""
        found = self._named(name)
        if len(found) > 1:
            raise InputError(f"{self.name}: has {len(found)} columns named {shown(name)}")
        if not found:
            known = ", ".join(map(shown, self.header[:30])) + (", ..." if self.header[30:] else "")
            hint = ". With --no-header, the columns are named 1, 2 and so on" * (not self.kinds)
            raise InputError(
                f"{self.name}: has no column {shown(name)}; its header has {known}{hint}"
            )
        return found[0]

    def item_columns(self, source: Source) -> dict[int, str]:
        """The columns that hold items, named as the options spell them, else as the header does."""
        if self.lead is not None:
            return {}
        ids = set(map(self.find, source.id))
        chosen = [*([source.item] if source.item else source.columns), *source.bins]
        spelled = {self.find(name): name for name in chosen}
        for name in filter(None, [source.item, *source.bins]):
            if self.find(name) in ids:
                raise InputError(f"{self.name}: {shown(name)} cannot be both an id and an item")
        if source.item or source.columns:
            columns = {at: name for at, name in sorted(spelled.items()) if at not in ids}
        else:
            first = next((at for at, name in enumerate(self.header) if name), 1)
            columns = {
                at: spelled.get(at, name)
                for at, name in enumerate(self.header)
                if at >= first and at not in ids
                if at in spelled or not (name in self.index or _INDEX_NAME.fullmatch(name))
            }
        if not columns:
            raise InputError(f"{self.name}: has no column of items besides the id")
        seen = set()
        for name in filter(None, columns.values()):
            if name in seen:
                raise InputError(
                    f"{self.name}: has two columns named {shown(name)}. Give --no-header if it "
                    "has no header, or --skip to pass over lines above it"
                )
            seen.add(name)
        return columns

    def place(self, block: Block, cell: int) -> str:
        place, column = block.place(int(block.rows[cell])), int(block.columns[cell])
        if self.lead is not None:
            return place
        return f"{place}, column {shown(name) if (name := self.header[column]) else column + 1}"

    def locate(self, value: str, columns: Sequence[int], *, within: bool = False) -> str:
        """Where a value first stands. It reads again, so that no place is kept for each value."""
        for block in self.blocks(Wanted(columns)):
            texts: Iterator[str] = map(clean, block.texts.to_pylist())
            hits = [
                at for at, text in enumerate(texts) if text == value or (within and value in text)
            ]
            found = np.isin(block.codes, hits)
            if self.lead is None:
                found &= np.isin(block.columns, columns)
            if found.any():
                return self.place(block, int(np.argmax(found)))
        return self.name
