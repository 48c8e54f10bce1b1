"""Matching names and ids loosely: whatever their case, their blanks and the form of a number.

Parties cannot see each other's files, so one's `Yes` and `007` may be another's `yes` and `7.0`.
Two texts match if their `loose` keys are equal. A key is only ever compared, and never shown: a
result has one of the parties' own spellings, or the catalog's.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.builder import merge_rows, tidy
from pparm_smc.util.arrays import Integers

# A whole name, the value of `column=value`, or a part of a compound id. An exponent needs its sign,
# as R and spreadsheets write it, since 1e3 is more often a code.
_NUMBER = re.compile(r"(?<![^=|])[+-]?([0-9]++(\.[0-9]*+)?|\.[0-9]++)(e[+-][0-9]{1,2})?(?![^|])")


def loose(text: str) -> str:
    if text.isdigit() and text.isascii():  # most ids, which may be millions
        return text.lstrip("0") or "0"
    folded = "".join(text.casefold().split())
    if folded[:1].isalpha() and "=" not in folded and "|" not in folded:  # most other ids
        return folded
    return _NUMBER.sub(_plain_number, folded)


def commonest_spellings(names: Sequence[str], counts: Integers) -> dict[str, str]:
    """For each loose key, the commonest of the names that have it, or the first of those."""
    rarest_first = np.argsort(-counts, kind="stable")[::-1].tolist()
    return dict(sorted({loose(names[item]): names[item] for item in rarest_first}.items()))


def first_spellings(names: Iterable[str]) -> list[str]:
    """Sorted, with only the first of the names that match each other."""
    return sorted({loose(name): name for name in sorted(names, reverse=True)}.values())


def as_listed(names: Iterable[str], listed: Sequence[str]) -> dict[str, str]:
    """The listed spelling of each name that is not listed itself, but matches just one that is."""
    # The work on a list, which a peer may choose, must not depend on what this party holds.
    keys, unlisted = list(map(loose, listed)), set(names).difference(listed)
    uses = Counter(keys)
    spelling = {key: name for key, name in zip(keys, listed, strict=True) if uses[key] == 1}
    return {name: spelling[key] for name in unlisted if (key := loose(name)) in spelling}


def named_by(
    patterns: Iterable[str],
    names: Sequence[str],
    owners: Sequence[str | None] | None = None,
    *,
    loosely: bool,
) -> NDArray[np.bool_]:
    """Which names one of the patterns stands for. `column=*` is every value of that column.

    An item with an owner answers to `item` and to `owner:item`.
    """
    key = loose if loosely else str
    keys = set(map(key, patterns))
    if not keys:
        return np.zeros(len(names), np.bool_)
    columns = tuple(one[:-1] for one in keys if one.endswith("=*"))

    def is_named(name: str, owner: str | None) -> bool:
        bare = name.removeprefix(f"{owner}:") if owner else name
        spellings = map(key, [bare, f"{owner}:{bare}"] if owner else [name])
        return any(one in keys or one.startswith(columns) for one in spellings)

    return np.fromiter(map(is_named, names, owners or repeat(None)), np.bool_, len(names))


def respelled(spellings: Mapping[str, str], baskets: Baskets) -> Baskets:
    """Rename items. A record that has two names of one item has it once."""
    renamed = [spellings.get(name, name) for name in baskets.names]
    names = sorted(set(renamed))
    code = {name: number for number, name in enumerate(names)}
    items = np.array([code[name] for name in renamed], np.int32).take(baskets.items)
    tidied = tidy(replace(baskets, names=names, items=items))
    return replace(baskets, names=names, offsets=tidied.offsets, items=tidied.items)


def merged_by_id(baskets: Baskets, ids: Sequence[str]) -> Baskets:
    """Give the records these ids, and unite those that then have the same one."""
    row_of = {one: row for row, one in enumerate(dict.fromkeys(ids))}
    rows = np.array([row_of[one] for one in ids], np.int64)
    return merge_rows(replace(baskets, items=baskets.items.copy()), rows, list(row_of))


def _plain_number(match: re.Match[str]) -> str:
    number = Decimal(match[0])
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text
