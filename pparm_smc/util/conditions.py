"""Conditions on the rows of a table, as `--where` states them. Imports nothing heavy."""

import re
import unicodedata
from typing import NamedTuple

_CONDITION = re.compile(r"([^=!<>]+?)\s*(!=|<=|>=|=|<|>)\s*(.*)")


class Condition(NamedTuple):
    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, typed: object) -> "Condition":
        """The first operator counts, so `class=>50K` asks for the value `>50K`."""
        text = unicodedata.normalize("NFC", typed.strip()) if isinstance(typed, str) else ""
        if not (parts := _CONDITION.fullmatch(text)):
            raise ValueError(f"looks like 'age >= 65' or 'sex = F', not {typed!r}")
        return cls(*parts.groups())

    def __str__(self) -> str:
        return " ".join(self)


class RowFilter(NamedTuple):
    """Conditions that must all hold.

    With `optional`, one on a column that the data lacks is passed over. Unless `strict`, a cell
    that cannot be compared fails its condition, since an error would tell a peer about one record.
    """

    conditions: tuple[Condition, ...] = ()
    optional: bool = False
    strict: bool = True
