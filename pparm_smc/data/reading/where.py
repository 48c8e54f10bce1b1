"""Leaving out the rows of a table that fail `--where`, before their cells become items.

A condition holds for a cell, fails, or is unclear, as `12/01/2020` is beside a date. An unclear row
that no other condition drops is an error, or is dropped too if the filter is not strict.
"""

import operator
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np

from pparm_smc.data.matching import loose
from pparm_smc.data.names import EMPTY_MARK, clean, shown
from pparm_smc.data.reading import doubts
from pparm_smc.data.reading.arrow import (
    take,
)
from pparm_smc.data.reading.bins import Bins
from pparm_smc.data.reading.sheet import Sheet
from pparm_smc.data.reading.table import NESTED, Block, Table, Wanted, distinct
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers
from pparm_smc.util.conditions import Condition, RowFilter, iso_date

_FAILS, _UNCLEAR, _HOLDS = range(3)  # so that several conditions give the least of theirs
_OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_IF_MISSING = "If it stands for no value, name it with --missing"


def applicable(table: Table, source: Source, where: RowFilter) -> RowFilter:
    """The conditions that are for this table."""
    if not where.optional:
        if where.conditions and table.lead is not None:
            raise InputError(
                f"{table.name}: is read as baskets, which have no columns for --where. If it has "
                "a header, give --layout"
            )
        return where
    held = [each for each in where.conditions if table.lead is None and table.has(each.column)]
    for column, *_ in held if table.has_keys and not where.strict else ():
        # Or the one record with this key would decide whether all the others are dropped.
        if table.find(column) not in map(table.find, source.named_columns()):
            raise InputError(
                f"{table.name}: has no header, so a private job can filter on {shown(column)} "
                "only if --columns names it"
            )
    return where._replace(conditions=tuple(held))


def filter_rows(table: Table, source: Source, where: RowFilter) -> None:
    """From now on, the table's blocks have only the rows that meet all conditions."""
    tests = [_Test(table, source, condition, where) for condition in where.conditions]
    tested, unfiltered = {test.column for test in tests}, table.blocks

    def blocks(wanted: Wanted) -> Iterator[Block]:
        columns = [*wanted.columns, *sorted(tested.difference(wanted.columns))]
        wanted = wanted._replace(columns=columns, marks=set(wanted.marks) - tested)
        for number, block in enumerate(filter(len, unfiltered(wanted))):
            verdicts = np.array([test.verdicts(block) for test in tests])
            joint = verdicts.min(axis=0)
            if where.strict and (joint == _UNCLEAR).any():
                row = int(np.argmax(joint == _UNCLEAR))
                raise tests[np.argmax(verdicts[:, row] == _UNCLEAR)].error(block, row)
            if isinstance(table, Sheet) and not number and joint[0] != _HOLDS:
                table.head = []  # it no longer matters whether the first row is a record
            if len(kept := np.flatnonzero(joint == _HOLDS)):
                yield block.take(kept)
        for test in tests:
            if where.strict and test.numbers:
                doubts.check_decimal_mark(table, source, test.column, test.numbers)

    if tests:
        table.blocks = blocks


class _Test:
    """One condition. Each distinct cell of a block is compared once."""

    def __init__(self, table: Table, source: Source, condition: Condition, where: RowFilter):
        self.table, self.source, self.condition = table, source, condition
        self.column = table.find(condition.column)
        self._operand, self._compare = condition.operand, _OPERATORS[condition.operator]
        self._match = "exact" if condition.is_quoted else where.match
        is_number = isinstance(self._operand, Decimal)
        self.numbers = Bins([condition.text], table, source, self.column) if is_number else None

    def verdicts(self, block: Block) -> Integers:
        """One for each row."""
        cells = block.select([self.column]).compact()
        used, spread = distinct(cells.codes, len(cells.texts))
        texts, found = take(cells.texts, used), np.full(len(used), -1)
        if self.numbers:  # most are plainly below the value, in bin 0, or above it
            sides = np.array([_HOLDS * self._compare(side, 0) for side in (-1, 1)] + [-1])
            found = sides[self.numbers.plain(texts)]
        rest = np.flatnonzero(found < 0)
        found[rest] = list(map(self._verdict, take(texts, rest).to_pylist()))
        verdicts = np.full(len(block), _FAILS, dtype=np.int8)
        verdicts[cells.rows] = spread(found)
        verdicts[cells.lengths > 1] = _UNCLEAR
        return verdicts

    def error(self, block: Block, row: int) -> InputError:
        cells = block.select([self.column])
        text, *more = cells.written(row)
        place = self.table.place(cells, int(cells.offsets[row]))
        try:
            self._holds(NESTED if more else text)
        except InputError as error:
            return InputError(f"{place}: for --where {shown(str(self.condition))}, {error}")
        raise AssertionError("only an unclear row has an error")

    def _verdict(self, text: str) -> int:
        try:
            return _HOLDS if self._holds(text) else _FAILS
        except InputError:
            return _UNCLEAR

    def _holds(self, text: str) -> bool:
        """Raises if that is unclear."""
        condition, operand, cell = self.condition, self._operand, clean(text)
        if text == NESTED:
            raise InputError("a list or a record cannot be compared. Choose another column")
        if cell in ("", EMPTY_MARK) or cell in self.source.missing:
            return False
        is_mark = cell in doubts.NO_VALUE and not self.source.missing and cell != condition.text
        if is_mark and condition.operator != "=":
            raise InputError(
                f"{shown(cell)} may stand for no value. Give --missing {shown(cell)} to leave "
                "its row out, or --missing '' if it is a value"
            )
        if is_mark:
            return False
        if isinstance(operand, date):
            return bool(self._compare(_moment(cell, operand), operand))
        if self.numbers:
            holds = self.numbers.decide(cell, lambda number: bool(self._compare(number, operand)))
            if holds is not None:
                return holds
            if condition.is_order or cell.lower() in ("true", "false"):
                raise InputError(f"{shown(cell)} is not a number. {_IF_MISSING}")
        elif not condition.is_order and self._is_respelled(cell):
            cell = condition.text
        return bool(self._compare(cell, condition.text))

    def _is_respelled(self, cell: str) -> bool:
        value = self.condition.text
        if self._match == "exact" or cell == value or loose(cell) != loose(value):
            return False
        if self._match is None:
            raise InputError(
                f"{shown(cell)} differs only in case or blanks. Spell the value as the data does, "
                "put it in quotes to keep the two apart, or mine with --match loose"
            )
        return True


def _moment(cell: str, like: date) -> date:
    """The cell as precisely as the value is given: its day, its time as written, or its instant."""
    found = iso_date(cell)
    if found is None:
        raise InputError(
            f"{shown(cell)} is not a date such as 2020-01-31. Save the column in that form. "
            + _IF_MISSING
        )
    moment = found if isinstance(found, datetime) else datetime.combine(found, time())
    if not isinstance(like, datetime):
        return moment.date()
    if like.tzinfo and not moment.tzinfo:
        raise InputError(f"{shown(cell)} has no time zone. Give the value without one")
    return moment if like.tzinfo else moment.replace(tzinfo=None)
