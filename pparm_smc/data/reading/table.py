"""Named columns, in blocks of rows: what CSV, Parquet and DataFrames have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.names import shown
from pparm_smc.data.reading.vocabulary import Codes, Vocabulary
from pparm_smc.data.source import Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

Rows = tuple[Integers, Integers]  # the length of each row, and all rows' codes end to end
Numbers = tuple[NDArray[np.float64], NDArray[np.bool_] | bool]  # and which show a decimal mark

LAYOUT_CHOICES = (
    "--layout basket (a transaction a row), --layout table (a header, then a record a row), "
    "--layout onehot (a header, then 0/1 cells) or --id COLUMN --item COLUMN (an item a row)"
)
UNNAMED = "Unnamed: 0"  # what pandas calls a first column without a name
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__")


class Block(ABC):
    """Consecutive rows of a table. Columns are given by their positions in the header."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a row is, for a message."""

    @abstractmethod
    def codes(self, columns: Sequence[int], vocabulary: Vocabulary) -> Codes:
        """A matrix of the cells' codes, a row for each row."""

    @abstractmethod
    def take(self, column: int, rows: Integers, vocabulary: Vocabulary) -> Codes:
        """The codes of some cells of one column."""

    @abstractmethod
    def numbers(self, column: int) -> Numbers | None:
        """A column's values, with NaN for each cell that is not plainly a number."""

    def ones(self, columns: Sequence[int]) -> Rows | None:
        """A shortcut where all cells are plainly 0 or 1: which of `columns` are 1 in each row."""
        return None

    def lists(self, column: int, vocabulary: Vocabulary) -> Rows:
        """The members of a column of lists."""
        raise NotImplementedError


class Table(ABC):
    name: str
    header: list[str]
    index: Collection[str] = ()  # columns that label the rows, and are read only if named
    pooled = False  # whether other parties' files must spell the same items alike
    bare_na = False  # whether NA without quotes is an empty cell
    decimal: str | None = "."  # the mark in 1.234, unless the column or an option says otherwise
    marks_elsewhere: Mapping[str, set[str]] = {}  # in a piece: `decimal_marks` of the whole

    @abstractmethod
    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        """All rows. Only `columns` will be asked for."""

    def find(self, name: str) -> int:
        """The position of a column. Case counts only where it tells two columns apart."""
        found = [at for at, column in enumerate(self.header) if column == name] or [
            at for at, column in enumerate(self.header) if column.casefold() == name.casefold()
        ]
        if not found and name == UNNAMED and self.header[:1] == [""]:
            return 0
        if len(found) > 1:
            raise InputError(f"{self.name}: has {len(found)} columns named {shown(name)}")
        if not found:
            known = ", ".join(map(shown, self.header[:30])) + (", ..." if self.header[30:] else "")
            raise InputError(f"{self.name}: has no column {shown(name)}; its header has {known}")
        return found[0]

    def item_columns(self, source: Source) -> dict[int, str]:
        """The columns that hold items, named as the options spell them, else as the header does."""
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
                if at >= first and at not in ids and (at in spelled or not self._is_index(name))
            }
        if not columns:
            raise InputError(f"{self.name}: has no column of items besides the id")
        seen = set()
        for name in filter(None, columns.values()):
            if name in seen:
                raise InputError(
                    f"{self.name}: has two columns named {shown(name)}. Is the header missing, or "
                    "on several lines? --skip passes over the lines above it"
                )
            seen.add(name)
        return columns

    def _is_index(self, name: str) -> bool:
        return name in self.index or bool(_INDEX_NAME.fullmatch(name))


class TypedTable(Table):
    """A table whose columns have types, which say more about its layout than text does."""

    @abstractmethod
    def holds_lists(self, column: int) -> bool: ...

    @abstractmethod
    def holds_numbers(self, column: int) -> bool:
        """Numbers or truth values."""

    def misplaced_lists(self, column: int) -> InputError:
        return InputError(
            f"{self.name}: the column {shown(self.header[column])} holds lists or records. "
            "Read a column of baskets alone, or leave it out, with --columns"
        )

    def guess_layout(self, source: Source) -> Layout:
        columns = self.item_columns(source)
        if len(columns) == 1 and all(map(self.holds_lists, columns)):
            return "basket"
        if all(map(self.holds_numbers, columns)):
            return "onehot"  # any other number than 0 or 1 is then refused, by name
        if source.id or source.columns:
            return "table"
        raise InputError(f"{self.name}: could have several layouts. Give {LAYOUT_CHOICES}")
