"""How the cells of a table become items, in each layout."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, UNKNOWN, compound_id, shown
from pparm_smc.data.reading.bins import Bins
from pparm_smc.data.reading.builder import Builder, merge_rows
from pparm_smc.data.reading.exports import are_floats, as_whole, refuse_floats, refuse_rounded
from pparm_smc.data.reading.table import Block, Rows, Table, TypedTable
from pparm_smc.data.reading.vocabulary import (
    Codes,
    HashTable,
    Vocabulary,
    check_distinct,
    name_problem,
)
from pparm_smc.data.source import Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

ABSENT, PRESENT, _UNKNOWN, _WRONG = range(4)
TRUTH = {
    **dict.fromkeys(["0", "0.0", "0,0", "false", "falsch"], ABSENT),
    **dict.fromkeys(["1", "1.0", "1,0", "true", "wahr"], PRESENT),
    UNKNOWN: _UNKNOWN,
}


def read_table(table: Table, source: Source, layout: Layout) -> Baskets:
    rows, owners, ids = read_rows(table, source, layout, join_neighbours=True)
    records = merge_rows(rows, owners, ids) if source.id else rows
    return replace(records, header=item_header(table, source, layout))


def item_header(table: Table, source: Source, layout: Layout | None) -> tuple[str, ...]:
    """The columns that items are named after."""
    return tuple(table.item_columns(source).values()) if layout in ("table", "onehot") else ()


def read_rows(
    table: Table, source: Source, layout: Layout, *, join_neighbours: bool = False
) -> tuple[Baskets, Integers, list[str]]:
    """The items of each row, the code of each row's id, and the ids by code."""
    items = _READERS[layout](table, source)
    ids = _Ids(table, source, [table.find(name) for name in source.id])
    builder = Builder()
    owners = [np.zeros(0, dtype=np.int32)]
    for block in filter(len, table.blocks([*ids.columns, *items.columns])):
        lengths, codes = items.read(block)
        if ids.columns:
            owner = ids.read(block)
            if join_neighbours:  # saves memory in long files, whose records mostly stand together
                heads = np.flatnonzero(np.diff(owner, prepend=-1))
                owner, lengths = owner[heads], np.add.reduceat(lengths, heads)
            owners.append(owner)
        builder.add(lengths, codes)
    return builder.finish(items.meanings()), np.concatenate(owners), ids.texts()


def decimal_marks(table: Table, source: Source) -> dict[str, set[str]]:
    """For each column with bins, the marks that some value of it can only be read with."""
    attributes = _Attributes(table, msgspec.structs.replace(source, columns=tuple(source.bins)))
    for block in filter(len, table.blocks(attributes.columns)):
        attributes.read(block)
    return {attributes.names[column]: bins.seen for column, bins in attributes.bins.items()}


class _Columns:
    """Some columns of a table, and the texts that were met in them."""

    def __init__(self, table: Table, source: Source, columns: Sequence[int]) -> None:
        self.table, self.source = table, source
        self.columns = columns
        self.vocabulary = Vocabulary(bare_na=table.bare_na)
        self.nothing = {"", EMPTY_MARK, *source.missing}

    def cells(self, block: Block) -> Codes:
        codes = self._codes(block)
        self.vocabulary.check(codes, partial(self.place, block))
        return codes

    def _codes(self, block: Block) -> Codes:
        return block.codes(self.columns, self.vocabulary)

    def place(self, block: Block, cell: int) -> str:
        row, column = divmod(cell, len(self.columns))
        name = self.table.header[self.columns[column]]
        return f"{block.place(row)}, column {shown(name) if name else self.columns[column] + 1}"

    def place_of(self, block: Block, cells: NDArray[Any], value: int) -> str:
        return self.place(block, int(np.argmax(cells == value)))


class _Ids(_Columns):
    def __init__(self, table: Table, source: Source, columns: Sequence[int]) -> None:
        super().__init__(table, source, columns)
        self._compounds = HashTable(len(columns))

    def read(self, block: Block) -> Codes:
        codes = self.cells(block)
        # An id such as ? would make one record of all the people whose id is unknown.
        empty = np.isin(codes, self.vocabulary.find(self.nothing))
        if empty.any():
            raise InputError(f"{self.place_of(block, empty, True)}: the id is empty")
        if len(self.columns) == 1:
            return codes[:, 0]
        return self._compounds.number(list(codes.T.astype(np.uint64)))

    def texts(self) -> list[str]:
        texts = self.vocabulary.texts
        refuse_rounded(self.table.name, texts)
        if len(self.columns) < 2:
            return self._whole(texts)
        parts = [
            self._whole([texts[code] for code in codes])
            for codes in self._compounds.keys().tolist()
        ]
        return ["", *map(compound_id, zip(*parts, strict=True))]

    def _whole(self, ids: list[str]) -> list[str]:
        if isinstance(self.table, TypedTable) or not are_floats(ids, self.source):
            return ids
        whole = list(map(as_whole, ids))
        if len(set(whole)) < len(set(ids)):
            raise InputError(f"{self.table.name}: has ids both with .0 and without; remove the .0")
        return whole


class _Items(_Columns, ABC):
    def __init__(self, table: Table, source: Source) -> None:
        named = table.item_columns(source)
        super().__init__(table, source, list(named))
        self.names = list(named.values())

    @abstractmethod
    def read(self, block: Block) -> Rows: ...

    @abstractmethod
    def meanings(self) -> list[str]:
        """The item that each code stands for, or "" for none."""

    def restored(
        self, texts: list[str], column: int, *, certain: bool, padded: bool = False
    ) -> list[str]:
        """A column's texts as they were before they were saved. Only gaps make items `certain`."""
        if isinstance(self.table, TypedTable):
            return texts
        whole = are_floats(texts, self.source, padded=padded)
        if self.table.pooled and not self.source.floats and not (whole and certain):
            name = self.table.header[self.columns[column]]
            refuse_floats(f"{self.table.name}, column {shown(name)}", texts)
        return list(map(as_whole, texts)) if whole else texts

    def refuse_unnamed(self, block: Block, filled: NDArray[np.bool_]) -> None:
        if "" in self.names and (stray := filled & (np.array(self.names) == "")).any():
            raise InputError(
                f"{self.place_of(block, stray, True)}: has a value, and no name in the header. "
                "Choose columns with --columns, or pass over lines above the header with --skip"
            )


class _Values(_Items):
    """The cells are the items: the long layout, and baskets in Parquet or a DataFrame."""

    _has_gaps = False

    def read(self, block: Block) -> Rows:
        first, width = self.columns[0], len(self.columns)
        if width == 1 and isinstance(self.table, TypedTable) and self.table.holds_lists(first):
            lengths, codes = block.lists(first, self.vocabulary)
        else:
            lengths, codes = np.full(len(block), width), self.cells(block).ravel()
        check_distinct(len(self.vocabulary.texts) - 1, self.table.name)
        self._has_gaps = self._has_gaps or not codes.all()
        return lengths, codes

    def meanings(self) -> list[str]:
        texts = self.vocabulary.texts_without(self.nothing)
        refuse_rounded(self.table.name, texts)
        padded = self._has_gaps and len(self.columns) > 1
        return self.restored(texts, 0, certain=self._has_gaps, padded=padded)


class _Attributes(_Items):
    def __init__(self, table: Table, source: Source) -> None:
        super().__init__(table, source)
        self._pairs = HashTable(1)  # of a column and a text
        self._meanings = [""]
        self._column_of: dict[str, int] = {}
        self._doubtful: list[tuple[int, int, str]] = []
        self.bins = {
            self.names.index(name): Bins(cuts, self._mark(name, source), table.decimal)
            for name, cuts in source.bins.items()
            if name in self.names
        }
        for column, bins in self.bins.items():
            bins.seen.update(table.marks_elsewhere.get(self.names[column], ()))

    def _mark(self, name: str, source: Source) -> str | None:
        table = self.table
        is_typed = isinstance(table, TypedTable) and table.holds_numbers(table.find(name))
        return "." if is_typed else source.decimal

    def _codes(self, block: Block) -> Codes:
        if not self.bins:
            return super()._codes(block)
        codes = np.empty((len(block), len(self.columns)), dtype=np.int32)
        others = list(range(len(self.columns)))
        for at, bins in self.bins.items():
            if numbers := block.numbers(self.columns[at]):
                stand_ins = bins.stand_ins(numbers, self.nothing)
                rows = np.flatnonzero(stand_ins == np.arange(len(block)))
                codes[rows, at] = block.take(self.columns[at], rows, self.vocabulary)
                codes[:, at] = codes[stand_ins, at]
                others.remove(at)
        if others:
            codes[:, others] = block.codes([self.columns[at] for at in others], self.vocabulary)
        return codes

    def read(self, block: Block) -> Rows:
        codes, width = self.cells(block), len(self.columns)
        self.refuse_unnamed(block, codes != 0)
        known = self._pairs.count
        pairs = codes.astype(np.int64) * width + np.arange(width)
        numbers = self._pairs.number([pairs.ravel().view(np.uint64)])
        for pair in self._pairs.keys(known)[0].tolist():
            code, column = divmod(pair, width)
            self._learn(block, numbers, column, self.vocabulary.texts[code])
        check_distinct(len(self._column_of), self.table.name)
        return np.full(len(block), width), numbers

    def meanings(self) -> list[str]:
        for number, column, text in self._doubtful:
            self._meanings[number] = f"{self.names[column]}={self.bins[column].settle(text)}"
        texts = self.vocabulary.texts_without(self.nothing)
        if any(text.endswith(".0") for text in texts):
            self._restore(texts)
        return self._meanings

    def _restore(self, texts: list[str]) -> None:
        codes, columns = np.divmod(self._pairs.keys()[0].astype(np.int64), len(self.columns))
        for column in {*range(len(self.columns))} - self.bins.keys():
            pairs = np.flatnonzero(columns == column)
            values = [texts[code] for code in codes[pairs].tolist()]
            values = self.restored(values, column, certain="" in values)
            for pair, value in zip(pairs.tolist(), values, strict=True):
                self._meanings[pair + 1] = value and f"{self.names[column]}={value}"

    def _learn(self, block: Block, numbers: Codes, column: int, text: str) -> None:
        number = len(self._meanings)
        self._meanings.append("")
        if text in self.nothing:
            return
        place = partial(self.place_of, block, numbers, number)
        value: str | None = text
        if column in self.bins and text != UNKNOWN:
            value = self.bins[column].label(text, place)
        if value is None:
            self._doubtful.append((number, column, text))
            return
        name = self._meanings[number] = f"{self.names[column]}={value}"
        if name not in self._column_of and (problem := name_problem(name)):
            raise type(problem)(f"{place()}: {problem}")
        if self._column_of.setdefault(name, column) != column:
            raise InputError(f"{place()}: two columns give the item {shown(name)}; rename one")


class _OneHot(_Items):
    """A column's code is its place among the columns, or that plus their number if unknown."""

    def __init__(self, table: Table, source: Source) -> None:
        super().__init__(table, source)
        self._truth = TRUTH | dict.fromkeys(self.nothing, ABSENT)
        self._states = np.zeros(0, dtype=np.uint8)
        self._plain = "" not in self.names and "1" not in self.nothing
        self._unknown = np.zeros(len(self.names), dtype=bool)
        for problem in filter(None, map(name_problem, self.names)):
            raise type(problem)(f"{table.name}: the column {problem}")

    def read(self, block: Block) -> Rows:
        if self._plain and (rows := block.ones(self.columns)):
            return rows
        codes, width = self.cells(block), len(self.columns)
        self.refuse_unnamed(block, codes != 0)
        fresh = [
            self._truth.get(text, self._truth.get(text.lower(), _WRONG))
            for text in self.vocabulary.texts[len(self._states) :]
        ]
        self._states = np.concatenate([self._states, np.array(fresh, dtype=np.uint8)])
        states = self._states.take(codes).ravel()
        marked = np.flatnonzero(states != ABSENT)
        states = states[marked]
        if (states == _WRONG).any():
            cell = int(marked[np.argmax(states == _WRONG)])
            text = self.vocabulary.texts[codes.flat[cell]]
            raise InputError(
                f"{self.place(block, cell)}: {shown(text)} is not 0, 1, true or false. If the "
                "column names records, give --id. Otherwise see --columns, --missing, "
                "--layout table and --layout basket"
            )
        row, column = np.divmod(marked, width)
        self._unknown[column[states == _UNKNOWN]] = True
        return np.bincount(row, minlength=len(block)), column + width * (states == _UNKNOWN)

    def meanings(self) -> list[str]:
        pairs = zip(self.names, self._unknown.tolist(), strict=True)
        return self.names + [UNKNOWN + name if unknown else "" for name, unknown in pairs]


_READERS: dict[Layout, type[_Values | _Attributes | _OneHot]] = {
    "basket": _Values,
    "long": _Values,
    "table": _Attributes,
    "onehot": _OneHot,
}
