"""Blocked data. `?x` says that x is unknown, and in a table `column=?` that its value is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import UNKNOWN
from pparm_smc.job.question import Thresholds
from pparm_smc.sanitize.hiding.database import WorkingDatabase
from pparm_smc.sanitize.hiding.patterns import Pattern

_UNKNOWN_VALUE = f"={UNKNOWN}"


@dataclass(frozen=True)
class Interval:
    """The least and the most that a pattern's count and confidence can be."""

    pattern: str
    count: tuple[int, int]
    confidence: tuple[float, float] | None


def unknown_names(original: Baskets, released: Baskets) -> list[str]:
    """The names by which the release says "unknown", where the original did not."""
    before = dict(zip(original.names, original.item_counts().tolist(), strict=True))
    return [
        name
        for name, count in zip(released.names, released.item_counts().tolist(), strict=True)
        if count > before.get(name, 0)
        and (name.endswith(_UNKNOWN_VALUE) or (name.startswith(UNKNOWN) and name[1:] in before))
    ]


def certain(original: Baskets, released: Baskets) -> Baskets:
    """The release with every unknown read as absent."""
    marks = set(unknown_names(original, released)).difference(original.names)
    return released.select([name for name in released.names if name not in marks])


def intervals(released: Baskets, patterns: Sequence[Pattern]) -> list[Interval]:
    """Each pattern with every unknown read as absent, and with every unknown read as present."""
    marks = {
        name: (UNKNOWN + name, _column(name) + _UNKNOWN_VALUE)
        for pattern in patterns
        for name in pattern.items
    }
    groups = [Pattern((), (name, *marks[name])) for name in marks]
    db = WorkingDatabase(released, groups, Thresholds(min_count=1))
    sure = {name: db.cells[db.names.index(name)] for name in marks}
    possible = dict(zip(marks, (db.holds_any(t.items) for t in db.targets), strict=True))

    def bounds(names: Sequence[str]) -> tuple[int, int]:
        low, high = (np.all([cells[n] for n in names], axis=0).sum() for cells in (sure, possible))
        return int(low), int(high)

    found = []
    for pattern in patterns:
        low, high = bounds(pattern.items)
        confidence = None
        if pattern.is_rule:
            antecedent_low, antecedent_high = bounds(pattern.antecedent)
            confidence = low / max(antecedent_high, 1), min(1.0, high / max(antecedent_low, 1))
        found.append(Interval(str(pattern), (low, high), confidence))
    return found


def as_table_cells(blocked: Baskets, original_names: Sequence[str]) -> Baskets:
    """A table's cell is unknown as a whole, so a decoy also covers the value that was there."""
    marks = {UNKNOWN + name for name in original_names}.intersection(blocked.names)

    def blank(row: list[str]) -> list[str]:
        columns = {_column(name[1:]) for name in marks.intersection(row)}
        if not columns:
            return row
        known = [name for name in row if name not in marks and _column(name) not in columns]
        return known + [column + _UNKNOWN_VALUE for column in columns]

    return Baskets.of(map(blank, blocked), blocked.ids)


def _column(name: str) -> str:
    return name.partition("=")[0]
