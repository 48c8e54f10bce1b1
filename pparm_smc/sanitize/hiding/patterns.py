"""Sensitive patterns, and the file that lists them: `a, b`, `a, b -> c` or `a -> *` a line."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pparm_smc.data.names import clean, shown
from pparm_smc.data.reading.files import lines
from pparm_smc.errors import InputError, LimitError
from pparm_smc.limits import MAX_PATTERNS
from pparm_smc.util.text import list_entry, printable

ANY = "*"
ARROW = "->"

Sensitive = str | os.PathLike[str] | Iterable[str | Iterable[str]]

# One cell, quoted or bare, and what ends it.
_CELL = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*|(?![\s"])((?:(?!->)[^,])*))(,|->|$)')


@dataclass(frozen=True, order=True)
class Pattern:
    """A rule, or an itemset, which has no antecedent. Each side is sorted.

    A wildcard has one side only. It stands for every rule with those items on that side.
    """

    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    wildcard: bool = False

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(sorted(self.antecedent + self.consequent))

    @property
    def is_rule(self) -> bool:
        return self.wildcard or bool(self.antecedent)

    def __str__(self) -> str:
        antecedent, consequent = (
            ", ".join(map(_spelled, side)) or ANY for side in (self.antecedent, self.consequent)
        )
        return f"{antecedent} {ARROW} {consequent}" if self.is_rule else consequent


def listed(patterns: Sequence[Pattern | str], most: int = 5, total: int | None = None) -> str:
    """The first few patterns, of `total` if not all are given, for a message."""
    total = total or len(patterns)
    rest = [f"and {total - most:,} more"] if total > most else []
    return printable("; ".join([*map(str, patterns[:most]), *rest]))


def read_patterns(sensitive: Sensitive, names: Sequence[str], encoding: str) -> list[Pattern]:
    """The distinct patterns of a file, or of a list of lines and itemsets, over known `names`."""
    known = set(names)
    patterns: dict[Pattern, None] = {}
    for place, entry in _entries(sensitive, encoding):
        try:
            pattern = _parse(entry, known) if isinstance(entry, str) else _itemset(entry)
            for name in pattern.items if pattern else ():
                if name not in known:
                    raise InputError(_unknown(name, names))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if pattern:
            patterns[pattern] = None
    if not patterns:
        source = sensitive if isinstance(sensitive, str | os.PathLike) else "sensitive"
        raise InputError(f"{source}: lists no pattern; write one a line, as a, b or a, b -> c")
    check_pattern_count(len(patterns))
    return list(patterns)


def check_pattern_count(patterns: int) -> None:
    if patterns > MAX_PATTERNS:
        raise LimitError(
            f"{patterns:,} sensitive patterns is past the limit of {MAX_PATTERNS:,}; "
            "hiding a short itemset hides every itemset and rule that contains it"
        )


def _entries(sensitive: Sensitive, encoding: str) -> Iterator[tuple[str, str | Iterable[str]]]:
    if not isinstance(sensitive, str | os.PathLike):
        yield from ((f"pattern {number}", entry) for number, entry in enumerate(sensitive, 1))
        return
    for number, line in lines(os.fspath(sensitive), encoding):
        yield f"{sensitive}, line {number}", line


def _itemset(items: Iterable[str]) -> Pattern | None:
    names = tuple(sorted(set(map(clean, items)) - {""}))
    return Pattern((), names) if names else None


def _parse(line: str, known: set[str]) -> Pattern | None:
    line = line.strip()
    if line.startswith("# ") and clean(re.split(",|->", line)[0]) not in known:
        return None
    sides = _sides(line)
    if len(sides) == 1:
        if None in sides[0]:
            raise InputError(f"{ANY} stands for one side of a rule, as in a {ARROW} {ANY}")
        return _itemset(filter(None, sides[0]))
    if len(sides) > 2:
        raise InputError(f"has more than one {ARROW}; put a name that holds one in double quotes")
    if not all(sides):
        raise InputError(f"a rule needs an item, or {ANY}, on each side of {ARROW}")
    names = [tuple(sorted(filter(None, side))) for side in sides]
    wildcard = any(None in side for side in sides)
    if wildcard and ({None} not in sides or all(None in side for side in sides)):
        raise InputError(f"{ANY} stands alone on one side, as in a {ARROW} {ANY}")
    if both := set(names[0]) & set(names[1]):
        raise InputError(f"{shown(min(both))} is on both sides of the rule")
    return Pattern(names[0], names[1], wildcard)


def _sides(line: str) -> list[set[str | None]]:
    """The names between arrows. None is the wildcard."""
    sides: list[set[str | None]] = [set()]
    position, ending = 0, ","
    while ending:
        match = _CELL.match(line, position)
        if not match:
            raise InputError("a quoted name must be closed, and be followed by a comma or ->")
        quoted, bare, ending = match.groups()
        if name := clean(bare if quoted is None else quoted.replace('""', '"')):
            sides[-1].add(None if name == ANY and quoted is None else name)
        if ending == ARROW:
            sides.append(set())
        position = match.end()
    return sides


def _unknown(name: str, names: Sequence[str]) -> str:
    problem = f"the data has no item {shown(name)}"
    parts = [part for part in re.split(r"\s*(?:[,;\t{}→]|=+>|->)\s*", name) if part]
    if any(split != [name] and split and {*split} <= {*names} for split in (parts, name.split())):
        return f"{problem}; put commas between items and {ARROW} in a rule, as in a, b {ARROW} c"
    folded = name.casefold()[:200]
    spellings = {other.casefold(): other for other in names}
    values = [key for key in spellings if key.rpartition("=")[2] == folded]
    nearest = dict.fromkeys([*values, *difflib.get_close_matches(folded, spellings, cutoff=0.4)])
    nearest_names = [printable(_spelled(spellings[key])) for key in nearest][:3]
    if nearest_names:
        return f"{problem}; the nearest names are: {', '.join(nearest_names)}"
    examples = ", ".join(printable(_spelled(other)) for other in names[:3])
    return f"{problem}; its items include: {examples}" if names else f"{problem}, nor any other"


def _spelled(name: str) -> str:
    return f'"{ANY}"' if name == ANY else list_entry(name)
