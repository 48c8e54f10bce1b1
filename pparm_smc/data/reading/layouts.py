"""How the cells of a table become records of items, in each layout."""

import ast
import json
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress, count, repeat
from operator import is_
from typing import Any

import numpy as np
import pyarrow as pa

from pparm_smc.data.baskets import Baskets, Header
from pparm_smc.data.builder import Builder, by_first_appearance, merge_rows, tidy
from pparm_smc.data.names import (
    EMPTY_MARK,
    TRUTH,
    UNKNOWN,
    check_distinct,
    check_name,
    clean,
    compound_id,
    shown,
)
from pparm_smc.data.reading import doubts
from pparm_smc.data.reading.arrow import (
    Texts,
    are_bare,
    compute,
    encoded,
    flags,
    sizes,
    take,
    to_arrow,
    to_texts,
)
from pparm_smc.data.reading.bins import Bins
from pparm_smc.data.reading.sheet import Sheet
from pparm_smc.data.reading.table import NESTED, Block, Table, Wanted, distinct
from pparm_smc.data.source import BLANK, Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of, ranges

_ABSENT, _PRESENT, _UNKNOWN, _WRONG = range(4)
# Brackets around a whole cell. Those of "(red) wine;(dry)" and "(dry)" belong to its items.
_PRINTED = re.compile(
    r"""(?:frozenset\()? [\[{] (\s*['"].* | [^]\[{}]*) [\]}] \)?
    | (?:c|(?=.*,)) \( (\s*['"].* | [^()]*) \)""",
    re.DOTALL | re.VERBOSE,
)
_IN_QUOTES = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


class Reading:
    """One pass over a table. `rows` has the items of each row, in no order and with repeats.

    Unless `each_row` is needed, neighbours with the same id are joined at once, to save memory.
    """

    def __init__(
        self,
        table: Table,
        source: Source,
        layout: Layout,
        *,
        ids: bool = True,
        each_row: bool = False,
    ) -> None:
        self.table, self.source, self.layout = table, source, layout
        self.items = (_Marks if layout == "onehot" else _Items)(table, source, layout)
        self.ids = [_Ids(table, source, table.find(name)) for name in source.id if ids]
        named = [column.column for column in self.ids]
        columns = list(self.items.columns)
        marks = set(columns if layout == "onehot" else ())
        builder = Builder()
        for block in table.blocks(Wanted([*named, *columns], list(self.items.bins), marks)):
            if source.drop_missing_ids:
                for column in self.ids:
                    block = block.take(np.flatnonzero(~column.read(block)[2]))
            heads = [
                column.add(block, join=len(named) == 1 and not each_row) for column in self.ids
            ]
            if table.lead != 0:
                block = block.only(block.columns > 0) if table.lead else block.select(columns)
            lengths, codes = self.items.read(block.compact())
            if heads and len(heads[0]) < len(block):
                lengths = np.add.reduceat(lengths, heads[0])
            builder.add(lengths, codes)
        self.rows = builder.loose(self.items.meanings())

    def owners(self) -> tuple[Integers, list[str]]:
        """The code of each row's id, and the ids by code."""
        (owners, ids), *more = parts = [column.finish() for column in self.ids]
        if not more:
            return owners, ids
        for codes, texts in more:
            keys = owners.astype(np.int64) * len(texts) + codes
            owners = encoded(to_arrow(keys))[0]
        owners, examples = by_first_appearance(owners)
        columns = [[texts[code] for code in codes[examples].tolist()] for codes, texts in parts]
        return owners, list(map(compound_id, zip(*columns, strict=True)))

    def records(self) -> Baskets:
        records = merge_rows(self.rows, *self.owners()) if self.ids else tidy(self.rows)
        return replace(records, header=item_header(self.table, self.source, self.layout))

    def check(self, records: Baskets) -> None:
        table, source = self.table, self.source
        if isinstance(table, Sheet):
            doubts.check_ends(table, source, self.layout, records)
        for ids in self.ids:
            doubts.check_ids(table, source, ids.column, ids.unusual, ids.texts)
        for column, values in self.items.values.items():
            columns = [column] if self.layout == "table" else list(self.items.columns)
            doubts.check_values(table, source, self.layout, columns, values, records)
        for column, bins in self.items.bins.items():
            doubts.check_decimal_mark(table, source, column, bins)


def item_header(table: Table, source: Source, layout: Layout) -> Header | None:
    if layout != "table":
        return None
    is_fixed = source.columns or not table.has_keys
    columns = filter(None, table.item_columns(source).values()) if is_fixed else ()
    return Header(tuple(columns), tuple(f"{n}={','.join(cuts)}" for n, cuts in source.bins.items()))


def split_cell(text: str, mark: str) -> list[str]:
    """The items of a cell such as `a;b`, or of a list as Python, JSON, R or PostgreSQL print it."""
    between = r"\s" if mark == BLANK else re.escape(mark)
    if not (printed := _PRINTED.fullmatch(text)):
        return re.split(between, text)
    parts = re.findall(rf"\s*(?:({_IN_QUOTES})|([^{between}]+))", printed[1] or printed[2] or "")
    try:
        return [bare or _unquoted(quoted) for quoted, bare in parts]
    except (ValueError, SyntaxError) as error:
        raise InputError(f"{shown(text)} is not a list whose quotes can be read") from error


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    return str(json.loads(text) if text[0] == '"' else ast.literal_eval(text))


def _value(text: str, source: Source) -> str:
    """What a cell says, or "" if it says nothing."""
    if text == NESTED:
        raise InputError("is a record or a list of lists. Leave its column out with --columns")
    value = clean(text)
    if value == EMPTY_MARK or value in source.missing:
        return ""
    if source.floats == "whole" and doubts.WHOLE_FLOAT.fullmatch(value):
        value = value[: value.startswith(UNKNOWN)] + doubts.as_whole(value.lstrip(UNKNOWN))
    check_name(value)
    return "" if value in source.missing else value


@contextmanager
def _placed(place: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place()}: {error}") from None


class _Ids:
    """One column of ids. They stay in Arrow to the end, since there may be millions."""

    def __init__(self, table: Table, source: Source, column: int) -> None:
        self.table, self.source, self.column = table, source, column
        self.unusual: set[str] = set()  # those that may raise a doubt
        self.texts: list[str] = []
        self._watched = to_texts(["", EMPTY_MARK, *source.missing, *doubts.NO_ID])
        self._texts, self._codes = [to_texts([])], [np.zeros(0, dtype=np.int32)]
        self._count = 0

    def read(self, block: Block) -> tuple[Texts, Integers, np.ndarray]:
        """A block's distinct ids, the code of each row's, and which rows have none."""
        own = block.select([self.column])
        if own.lengths.max(initial=0) > 1:
            raise InputError(f"{block.place(int(np.argmax(own.lengths)))}: an id is not a list")
        used, places = distinct(own.codes, len(own.texts))
        codes = places(np.arange(len(used), dtype=np.int32))
        texts, empty = take(own.texts, used), own.lengths == 0
        if not self._are_plain(texts):
            values: list[str] = []
            with _placed(lambda: self.table.place(own, int(np.argmax(codes == len(values))))):
                values.extend(map(_value, texts.to_pylist(), repeat(self.source)))
            self.unusual.update(filter(doubts.is_unusual, values))
            empty[own.rows] = np.array([not value for value in values], dtype=bool)[codes]
            texts = to_texts(values)
        return texts, codes, empty

    def add(self, block: Block, *, join: bool) -> Integers:
        """Gives the rows whose ids are noted: all, or with `join` the first of each run."""
        texts, codes, empty = self.read(block)
        if empty.any():  # it would make one record of all the people whose id is unknown
            name = self.table.header[self.column]
            column = f", column {shown(name)}" if self.table.lead is None else ""
            raise InputError(
                f"{block.place(int(np.argmax(empty)))}{column}: the id is empty or missing. Give "
                "--drop-missing-ids to leave out such rows"
            )
        self._texts.append(texts)
        is_head = np.ones(len(codes), dtype=bool)
        is_head[1:] = codes[1:] != codes[:-1] if join else True
        heads = np.flatnonzero(is_head)
        self._codes.append((codes.take(heads) + self._count).astype(np.int32))
        self._count += len(texts)
        return heads

    def finish(self) -> tuple[Integers, list[str]]:
        texts, owners = pa.concat_arrays(self._texts), np.concatenate(self._codes)
        self._texts, self._codes = [], []
        codes, firsts = by_first_appearance(_numbered(texts))
        self.texts = take(texts, firsts).to_pylist()
        return codes[owners], self.texts

    def _are_plain(self, texts: Texts) -> bool:
        """Whether all are short, of ASCII without blanks, no floats and no marks."""
        lengths = sizes(texts)
        if not are_bare(texts) or lengths.max(initial=0) > 256:
            return False
        suspects = take(texts, np.flatnonzero(np.isin(lengths, sizes(self._watched), kind="table")))
        is_watched = flags("is_in", suspects, value_set=self._watched)
        return not (is_watched.any() or flags("ends_with", texts, pattern=".0").any())


def _numbered(ids: Texts) -> Integers:
    """The same number for equal ids, counting from 0 without a gap.

    Serial numbers vary little at each place, so each is one small integer and needs no hashing.
    """
    keys: Any = sizes(ids)
    if not len(ids) or (width := int(keys.max())) > 24:
        return encoded(ids)[0]
    keys, bound = width - keys, int(np.ptp(keys)) + 1  # the padding tells 007 from 7
    padded = compute("ascii_lpad", ids, width=width, padding="0") if bound > 1 else ids
    data = np.frombuffer(padded.buffers()[2], np.uint8, len(ids) * width).reshape(-1, width)
    for place in map(np.ascontiguousarray, data.T):
        if (span := int(np.ptp(place)) + 1) > 1:
            if (bound := bound * span) >= 2**63:
                return encoded(ids)[0]
            keys *= span
            keys += place - place.min()
    different, spread = distinct(keys, bound)
    return spread(np.arange(len(different), dtype=np.int32))


class _Items:
    """Each distinct cell of a column is worked out once. Code 0 is no item."""

    def __init__(self, table: Table, source: Source, layout: Layout) -> None:
        self.table, self.source, self.layout = table, source, layout
        self.columns = table.item_columns(source)
        self.bins = {
            at: Bins(source.bins[name], table, source, at)
            for at, name in self.columns.items()
            if name in source.bins
        }
        self.values: dict[int, dict[str, int]] = defaultdict(dict)  # by column, in a table
        self._names = {"": 0}
        self._known: dict[object, int] = {}
        # With --split, a cell stands for a list, whose members are codes.
        self._members, self._ends = array("i"), array("q", [0])

    def read(self, block: Block) -> tuple[Integers, Integers]:
        """The number of items in each row, and their codes end to end."""
        self._check_named(block)
        keys, size, width = block.codes, max(1, len(block.texts)), 1
        if self.layout == "table":
            keys, width = block.columns.astype(np.int64) * size + keys, len(self.table.header)
            doubts.check_coded_numbers(self.table, self.source, block, self.columns)
        pairs, spread = distinct(keys, size * width)
        columns, texts = pairs // size, take(block.texts, pairs % size)
        items = self._binned(columns, texts)
        rest = np.flatnonzero(items < 0)
        cells = take(texts, rest).to_pylist()
        known = list(zip(columns[rest].tolist(), cells, strict=True)) if width > 1 else cells
        found: list[Any] = list(map(self._known.get, known))
        with _placed(lambda: self.table.place(block, int(np.argmax(keys == pairs[rest[at]])))):
            for at in compress(count(), map(is_, found, repeat(None))):
                column = known[at][0] if width > 1 else 0
                found[at] = self._known[known[at]] = self._learn(column, cells[at])
        check_distinct(len(self._names) - 1, self.table.name)
        items[rest] = found
        if not self.source.split:
            return block.lengths, spread(items)
        ends, items = np.asarray(self._ends), spread(items)
        counts = ends[items + 1] - ends[items]
        members = np.asarray(self._members)[ranges(ends[items], counts)]
        return np.diff(offsets_of(counts)[block.offsets]), members

    def meanings(self) -> list[str]:
        """The item that each code stands for."""
        file = self.table.file if isinstance(self.table, Sheet) else None
        names = file.spmf_names() if file else {}
        with _placed(lambda: self.table.name):
            for name in names.values():
                check_name(name)
        return [names.get(name, name) for name in self._names]

    def _binned(self, columns: Integers, texts: Texts) -> Integers:
        """The items of plain numbers, many at once, and -1 for other cells."""
        items = np.full(len(columns), -1, dtype=np.int32)
        for column, bins in self.bins.items():
            here = np.flatnonzero(columns == column)
            found = bins.plain(take(texts, here))
            for at in np.unique(found[found >= 0]).tolist():
                items[here[found == at]] = self._cell([self._code(column, bins.labels[at])])
        return items

    def _learn(self, column: int, text: str) -> int:
        source = self.source
        if column in self.bins:
            value = _value(text, source)
            values = [value if value in ("", UNKNOWN) else self.bins[column].label(value)]
        elif source.split and clean(text) not in source.missing:
            values = [_value(part, source) for part in split_cell(clean(text), source.split)]
        else:
            values = [_value(text, source)]
        return self._cell([self._code(column, value) for value in values])

    def _cell(self, codes: list[int]) -> int:
        if not self.source.split:
            return codes[0]
        self._members.extend(codes)
        self._ends.append(len(self._members))
        return len(self._ends) - 2

    def _code(self, column: int, value: str) -> int:
        values = self.values[column]
        if value and value not in values:
            name = f"{self.columns[column]}={value}" if self.layout == "table" else value
            if name is not value:
                check_name(name)
            if name in self._names:
                raise InputError(f"two columns give the item {shown(name)}; rename one")
            values[value] = self._names[name] = len(self._names)
        return values.get(value, 0)

    def _check_named(self, block: Block) -> None:
        if unnamed := [at for at, name in self.columns.items() if not name]:
            stray = np.isin(block.columns, unnamed) & block.filled.take(block.codes)
            if stray.any():
                raise InputError(
                    f"{self.table.place(block, int(np.argmax(stray)))}: has a value, and no name "
                    "in the header. Choose columns with --columns, or pass over lines above the "
                    "header with --skip"
                )


class _Marks(_Items):
    """One-hot cells. A column's code is its position, or that plus the width if it is unknown."""

    def __init__(self, table: Table, source: Source, layout: Layout) -> None:
        super().__init__(table, source, layout)
        self._unknown = np.zeros(len(table.header), dtype=bool)
        with _placed(lambda: table.name):
            for name in self.columns.values():
                check_name(name)

    def read(self, block: Block) -> tuple[Integers, Integers]:
        self._check_named(block)
        used = np.flatnonzero(np.bincount(block.codes, minlength=len(block.texts)))
        states = np.zeros(len(block.texts), dtype=np.uint8)
        states[used] = list(map(self._state, take(block.texts, used).to_pylist()))
        block = block.only(states.astype(bool).take(block.codes))
        states = states.take(block.codes)
        if (states == _WRONG).any():
            cell = int(np.argmax(states == _WRONG))
            raise InputError(
                f"{self.table.place(block, cell)}: "
                f"{shown(clean(block.texts[block.codes[cell]].as_py()))} is not 0, 1, true, false, "
                "yes, no or x. If the column names records, give --id. Otherwise see --columns, "
                "--missing, --skip-rows, --layout table and --layout basket"
            )
        self._unknown[block.columns[states == _UNKNOWN]] = True
        return block.lengths, block.columns + len(self._unknown) * (states == _UNKNOWN)

    def meanings(self) -> list[str]:
        names = [self.columns.get(at, "") for at in range(len(self._unknown))]
        pairs = zip(names, self._unknown.tolist(), strict=True)
        return names + [UNKNOWN + name if unknown else "" for name, unknown in pairs]

    def _state(self, text: str) -> int:
        value = clean(text)
        if value in ("", EMPTY_MARK, *self.source.missing):
            return _ABSENT
        if value == UNKNOWN:
            return _UNKNOWN
        return {None: _WRONG, True: _PRESENT, False: _ABSENT}[TRUTH.get(value.lower())]
