"""Conditions on the rows of a table, as `--where` states them. Imports nothing heavy."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple, NoReturn

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)  # as users type one

_CONDITION = re.compile(r"([^=!<>]+)(==|!=|<>|<=|>=|=|<|>)(.*)")
_SYNONYMS = {"==": "=", "<>": "!="}
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?", re.ASCII)
_SECOND_CONDITION = re.compile(r"(?i)\s(and|or)\s|[&|,;]")


class Condition(NamedTuple):
    column: str
    operator: str
    value: str  # with its quotes, if it has any

    @classmethod
    def parse(cls, typed: object) -> "Condition":
        """The first operator counts, so `class=>50K` asks for the value `>50K`."""
        text = unicodedata.normalize("NFC", typed.strip()) if isinstance(typed, str) else ""
        parts = _CONDITION.fullmatch(text)
        if not parts or not (column := _unquoted(parts[1].strip())) or not parts[3]:
            raise ValueError(f"looks like 'age >= 65' or 'sex = F', not {typed!r}")
        condition = cls(column, _SYNONYMS.get(parts[2], parts[2]), parts[3].strip())
        condition._check(is_spaced=parts[3][0].isspace())
        return condition

    @property
    def text(self) -> str:
        return _unquoted(self.value)

    @property
    def is_quoted(self) -> bool:
        return self.text != self.value

    @property
    def is_order(self) -> bool:
        return self.operator not in ("=", "!=")

    @property
    def operand(self) -> Decimal | date | str:
        """What cells are compared with. After = or !=, a number in quotes is a code, so text."""
        if NUMBER.fullmatch(self.text) and (self.is_order or not self.is_quoted):
            return Decimal(self.text)
        return iso_date(self.text) or self.text

    def __str__(self) -> str:
        return " ".join(self)

    def _check(self, *, is_spaced: bool) -> None:
        """Refuse slips that would be compared as text, and keep the wrong rows without a word."""
        value, rest = self.value, self.value[1:]

        def refuse(advice: str) -> NoReturn:
            raise ValueError(f"{str(self)!r}: {advice}. If that text is meant, put it in quotes")

        if not self.text and self.operator != "!=":
            raise ValueError(f"{str(self)!r} has no value, and an empty cell fails every condition")
        if self.is_quoted:
            return
        if value[0] in "'\"":
            refuse("its quotes do not wrap one value. Give --where once for each condition")
        is_bound = rest[:1].isspace() or NUMBER.fullmatch(rest) or iso_date(rest)
        if value[0] in "<>=" and is_bound and (self.is_order or not is_spaced):
            refuse("the operators are =, !=, <, <=, > and >=")
        if (more := _SECOND_CONDITION.search(value)) and re.search("[=<>]", value[more.end() :]):
            refuse("give --where once for each condition; all must hold")
        if self.is_order and isinstance(self.operand, str) and re.match(r"[-+$€£]?\d", value):
            refuse("write a number as 1234.5, and a date as 2020-01-31 or 2020-01-31 14:30")


class RowFilter(NamedTuple):
    """Conditions that must all hold.

    With `optional`, one on a column that the data lacks is passed over. Unless `strict`, a cell
    that cannot be compared fails its condition, since an error would tell a peer about one record.
    `match` says whether `Yes` is `yes`. Without it, the two cannot be compared.
    """

    conditions: tuple[Condition, ...] = ()
    optional: bool = False
    strict: bool = True
    match: Literal["loose", "exact"] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))


def iso_date(text: str) -> date | None:
    """A date, or a `datetime` if it has a time."""
    if found := _DATE.fullmatch(text):
        with suppress(ValueError):
            return (datetime if found[1] else date).fromisoformat(text)
    return None


def _unquoted(text: str) -> str:
    found = _QUOTED.fullmatch(text)
    return (found[1] or found[2] or "").strip() if found else text
