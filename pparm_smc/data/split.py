"""Dealing one data set out to several parties."""

import zlib
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.matching import loose
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.util.conditions import RowFilter


def split(
    source: Source,
    data: object,
    parties: int,
    partition: Literal["horizontal", "vertical"],
    *,
    private: bool = False,
    where: RowFilter | None = None,
) -> list[Baskets]:
    """Split by runs of whole records, or by items (a table: by columns).

    Each part names only the items that it holds. Vertical parts have all rows in the same order
    and no ids: the row number is the id. The data is filtered first, and must have every column
    of `where`.

    For a `private` job, one record must not move the others. So records are dealt at random, and
    items by a hash of their names.
    """
    if parties < 1:
        raise InputError(f"data cannot be split among {parties} parties")
    whole = read(source, data, where=where and where._replace(optional=False))
    if partition == "horizontal" and private:
        dealt = np.random.default_rng().integers(parties, size=len(whole))
        parts = (whole.take(np.flatnonzero(dealt == party)) for party in range(parties))
        return [part.without_unused_names() for part in parts]
    if partition == "horizontal":
        cuts = [len(whole) * party // parties for party in range(parties + 1)]
        return [_run_of_rows(whole, start, end) for start, end in pairwise(cuts)]
    by_column = whole.header is not None
    whole = replace(whole, ids=None).without_unused_names()
    turns: dict[str, int] = {}
    held: list[list[str]] = [[] for _ in range(parties)]
    for name in whole.names:
        unit = name.partition("=")[0] if by_column else name
        turn = (
            zlib.crc32(loose(unit).encode())
            if private
            else turns.setdefault(loose(unit), len(turns))
        )
        held[turn % parties].append(name)
    return [whole.select(names) for names in held]


def _run_of_rows(whole: Baskets, start: int, end: int) -> Baskets:
    offsets = whole.offsets[start : end + 1]
    items = whole.items[offsets[0] : offsets[-1]]
    ids = None if whole.ids is None else whole.ids[start:end]
    run = replace(whole, offsets=offsets - offsets[0], items=items, ids=ids, header=None)
    return run.without_unused_names()
