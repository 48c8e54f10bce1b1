"""Which cells of a table must change, so that it reads as other baskets."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import pairwise

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.builder import merge_rows, tidy
from pparm_smc.data.names import TRUTH, UNKNOWN, shown
from pparm_smc.data.reading.bins import bin_labels
from pparm_smc.data.reading.layouts import Reading
from pparm_smc.data.reading.sheet import Sheet
from pparm_smc.data.reading.table import Table
from pparm_smc.data.source import Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of

Change = dict[int, str]  # new texts for some columns of a row
Edits = dict[int, list[Change]]  # a row is written once for each change: never, if there is none
Editor = Callable[[list[list[str]], list[str]], list[list[Change]]]

_FALSE_FOR = {"1": "0", "1.0": "0.0", "true": "false", "True": "False", "TRUE": "FALSE"}
_FALSE_FOR |= {"yes": "no", "Yes": "No", "y": "n", "Y": "N", "t": "f", "x": "", "X": ""}


def plan_edits(
    table: Table,
    source: Source,
    layout: Layout,
    edited: Baskets,
    kept_rows: Integers | None,
    bare: bool,
) -> Edits:
    reading = Reading(table, source, layout, each_row=True)
    rows = tidy(reading.rows)
    records, record_of_row = rows, np.arange(len(rows))
    if source.id:
        owners, ids = reading.owners()
        records = merge_rows(rows.take(record_of_row), owners, ids)  # it sorts a copy in place
        numbers = {name: number for number, name in enumerate(records.ids or [])}
        record_of_row = np.array([numbers.get(name, -1) for name in ids], np.intp)[owners]
    kept = np.arange(len(records)) if kept_rows is None else np.asarray(kept_rows)
    if len(kept) != len(edited):
        raise ValueError(f"{len(edited)} edited records cannot replace {len(kept)}")
    dropped = np.flatnonzero(~np.isin(record_of_row, kept))
    edits: Edits = {row: [] for row in dropped.tolist()}

    bare &= layout == "long"
    changed = np.arange(len(kept)) if bare else _differing(records.take(kept), edited)
    involved = np.flatnonzero(np.isin(record_of_row, kept[changed]))
    involved = involved[np.argsort(record_of_row[involved], kind="stable")]
    bounds = offsets_of(np.bincount(record_of_row, minlength=len(records))[kept[changed]])
    editor: Editor = (
        _Long(table, source, bare) if layout == "long" else _Wide(table, source, layout)
    )
    held = iter(rows.take(involved))
    for (start, end), items in zip(pairwise(bounds.tolist()), edited.take(changed), strict=True):
        changes = editor([next(held) for _ in range(start, end)], items)
        row_numbers = involved[start:end].tolist()
        # A record's first row gives it its place among the others. If that is lost and the
        # next one stands apart, a row without an item holds the place.
        staying = next(at for at, change in enumerate(changes) if change)
        if row_numbers[staying] != row_numbers[0] + staying:
            changes[0] = [_blank_row(table, source)]
        for row, change in zip(row_numbers, changes, strict=True):
            if change != [{}]:
                edits[row] = change
    return edits


def _differing(before: Baskets, after: Baskets) -> Integers:
    names = sorted({*before.names, *after.names})
    old, new = [
        np.repeat(np.arange(len(side)), np.diff(side.offsets)) * len(names) + side.items
        for side in (before.select(names), after.select(names))
    ]
    return np.unique(np.setxor1d(old, new, assume_unique=True) // max(1, len(names)))


def _blank_row(table: Table, source: Source) -> Change:
    """In a long file the other columns describe a row's own item, so a new row has only its id."""
    ids = set(map(table.find, source.id))
    return {column: "" for column in range(len(table.header)) if column not in ids}


class _Long:
    """Takes the items of each row of a record and its new items. Gives each row's changes."""

    def __init__(self, table: Table, source: Source, bare: bool) -> None:
        (self._column,) = table.item_columns(source)
        self._blank = _blank_row(table, source)
        self._bare = bare

    def __call__(self, rows: list[list[str]], items: list[str]) -> list[list[Change]]:
        if self._bare:
            return [self._new_rows(items or [""]), *([] for _ in rows[1:])]
        wanted, missing = set(items), set(items)
        changes: list[list[Change]] = []
        for row in rows:
            if not row or row[0] in wanted:
                changes.append([{}])
                missing.difference_update(row)
            elif (unknown := UNKNOWN + row[0]) in wanted:
                changes.append([{self._column: unknown}])
                missing.discard(unknown)
            else:
                changes.append([])
        changes[-1] += self._new_rows(sorted(missing))
        if not any(changes):  # a row without an item keeps the record
            changes[0] = self._new_rows([""])
        return changes

    def _new_rows(self, items: list[str]) -> list[Change]:
        return [self._blank | {self._column: item} for item in items]


class _Wide:
    """The same for the table and onehot layouts, where each item has its column."""

    def __init__(self, table: Table, source: Source, layout: Layout) -> None:
        self._table, self._source, self._is_table = table, source, layout == "table"
        self._columns = {name: at for at, name in table.item_columns(source).items() if name}
        self._true, self._false = ("", "") if self._is_table else self._spellings()
        self._cells: dict[str, tuple[int, str]] = {}

    def __call__(self, rows: list[list[str]], items: list[str]) -> list[list[Change]]:
        wanted = set(items)
        changes = [
            {self._cell(item)[0]: self._false for item in row if item not in wanted} for row in rows
        ]
        if inserted := sorted(wanted.difference(*rows)):
            taken = [{self._cell(item)[0] for item in row if item in wanted} for row in rows]
            for item in inserted:
                column, text = self._cell(item)
                free = next((at for at, used in enumerate(taken) if column not in used), None)
                if free is None:
                    raise InputError(
                        f"{self._table.name}: the column {shown(self._table.header[column])} holds "
                        f"one value a row, so {shown(item)} cannot be added beside another"
                    )
                taken[free].add(column)
                changes[free][column] = text
        return [[change] for change in changes]

    def _cell(self, item: str) -> tuple[int, str]:
        """The column of an item, and what a cell there says to hold it."""
        if item not in self._cells:
            cell = next(self._candidates(item), None)
            if cell is None and item.startswith(UNKNOWN):
                cell = self._cell(item[1:])[0], UNKNOWN
            if cell is None:
                raise InputError(f"{self._table.name}: has no column for the item {shown(item)}")
            self._cells[item] = cell
        return self._cells[item]

    def _candidates(self, item: str) -> Iterator[tuple[int, str]]:
        if not self._is_table:
            if item in self._columns:
                yield self._columns[item], self._true
            return
        for name in sorted(self._columns, key=len, reverse=True):
            if item.startswith(f"{name}="):
                value = item[len(name) + 1 :]
                yield self._columns[name], self._number_in(name, value) or value

    def _number_in(self, column: str, label: str) -> str | None:
        """A number in this bin, if the column has bins."""
        cuts = self._source.bins.get(column, ())
        if not cuts or label not in bin_labels(cuts):
            return None
        number = [f"{Decimal(cuts[0]) - 1:f}", *cuts][bin_labels(cuts).index(label)]
        usual = "." if self._table.kinds else self._table.decimal or ","
        return number.replace(".", self._source.decimal or usual)

    def _spellings(self) -> tuple[str, str]:
        """How the table writes true and false, so that new cells do not stand out."""
        rows = self._table.head if isinstance(self._table, Sheet) else []
        columns = self._columns.values()
        seen = Counter("".join(row.cells[at : at + 1]) for row in rows for at in columns)
        common = [text for text, _ in seen.most_common()]
        true = next((text for text in common if TRUTH.get(text.lower())), "1")
        falses = (text for text in common if not text or TRUTH.get(text.lower()) is False)
        return true, next(falses, _FALSE_FOR.get(true, "0"))
