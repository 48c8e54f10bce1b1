"""Making one set of records from the parts of a source, by their ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pparm_smc.data.baskets import Baskets, Header, end_to_end
from pparm_smc.data.builder import merge_rows
from pparm_smc.data.matching import loose
from pparm_smc.data.names import check_distinct, check_name, shown
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError


class Part(NamedTuple):
    name: str
    source: Source
    records: Baskets
    selects: bool  # whether a condition has chosen its records, and so those of all parts


def combine(parts: Sequence[Part]) -> Baskets:
    """A record for each id of any part, spelled as in the first part that has it."""
    keys = [_keys(part) for part in parts]
    numbers: dict[str, int] = {}
    owners = [np.array([numbers.setdefault(k, len(numbers)) for k in own], np.intp) for own in keys]
    spelling: dict[str, str] = {}
    for part, own in zip(parts[::-1], keys[::-1], strict=True):
        spelling.update(zip(own[::-1], (part.records.ids or [])[::-1], strict=True))
    rows = end_to_end([_prefixed(part) for part in parts])
    check_distinct(len(rows.names), " and ".join(part.name for part in parts))
    records = merge_rows(rows, np.concatenate(owners), [spelling[key] for key in numbers])
    if chosen := [own for part, own in zip(parts, owners, strict=True) if part.selects]:
        kept = np.logical_and.reduce([np.isin(np.arange(len(records)), own) for own in chosen])
        records = records.take(np.flatnonzero(kept)).without_unused_names()
    applied = dict.fromkeys(column for part in parts for column in part.records.filtered_by)
    return replace(records, header=_header(parts), filtered_by=tuple(applied))


def _keys(part: Part) -> list[str]:
    ids = part.records.ids or []
    keys = ids if part.source.match_ids == "exact" else list(map(loose, ids))
    if part.source.match_ids is None and len(set(keys)) < len(keys):
        first: dict[str, str] = {}
        for key, one in zip(keys, ids, strict=True):
            if (other := first.setdefault(key, one)) != one:
                raise InputError(
                    f"{part.name}: the ids {shown(other)} and {shown(one)} differ only in case, "
                    'blanks or the form of a number. Above the parts, set match_ids = "loose" if '
                    'they are one record, or "exact" if they are two'
                )
    return keys


def _prefixed(part: Part) -> Baskets:
    names = [part.source.prefix + name for name in part.records.names]  # still sorted
    for name in names if part.source.prefix else ():
        check_name(name)
    return replace(part.records, names=names)


def _header(parts: Sequence[Part]) -> Header | None:
    tables = [(part.source.prefix, part.records.header) for part in parts if part.records.header]
    columns = (prefix + name for prefix, header in tables for name in header.columns)
    bins = (prefix + name for prefix, header in tables for name in header.bins)
    return Header(tuple(dict.fromkeys(columns)), tuple(dict.fromkeys(bins))) if tables else None
