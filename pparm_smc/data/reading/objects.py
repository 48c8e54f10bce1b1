"""Baskets that are Python objects: an iterable of baskets, or a mapping from ids to baskets."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, clean, compound_id
from pparm_smc.data.reading.builder import Builder, merge_rows
from pparm_smc.data.reading.table import Rows
from pparm_smc.data.reading.vocabulary import Codes, Vocabulary, check_distinct
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError

_BLOCK_ROWS = 2**13
_MARKS = {"", "0", "1", "False", "True"}


def read_objects(data: object, source: Source) -> Baskets:
    if isinstance(data, Mapping):
        if source.id and {*source.named_columns()} <= {*map(clean, data)}:
            raise InputError("a mapping is from ids to baskets; put columns in a DataFrame")
        keys = [compound_id(map(clean, key)) if isinstance(key, tuple) else key for key in data]
        ids = Vocabulary()
        owners = ids.of_values(keys)
        ids.check(owners, lambda row: f"the id of basket {row + 1}")
        if not owners.all():
            raise InputError(f"basket {np.argmin(owners) + 1}: the id is empty")
        return merge_rows(read_objects(data.values(), source), owners, ids.texts)
    if isinstance(data, str | bytes) or not isinstance(data, Iterable) or hasattr(data, "tocsr"):
        raise InputError(
            "data is a path, an iterable of baskets, a mapping from ids to baskets or a "
            f"DataFrame, not {type(data).__name__}"
        )
    builder, vocabulary, rows = Builder(), Vocabulary(), iter(data)
    repeats = False
    while block := list(islice(rows, _BLOCK_ROWS)):
        lengths, codes = encode_lists(
            block, vocabulary, lambda at: f"basket {builder.rows + at + 1}"
        )
        builder.add(lengths, codes)
        repeats = lengths.min() == lengths.max() > 2 or vocabulary.find(["True", "False"]) != []
        check_distinct(len(vocabulary.texts) - 1, "the data")
    # Baskets of the items 0 and 1 could be meant, but not with repeats or as an array.
    is_matrix = getattr(data, "ndim", 1) == 2 or repeats
    if is_matrix and source.layout != "basket" and {*vocabulary.texts} <= _MARKS and builder.rows:
        raise InputError("a one-hot array has no item names; put it in a DataFrame with columns")
    return builder.finish(vocabulary.texts_without([EMPTY_MARK, *source.missing]))


def encode_lists(rows: list[Any], vocabulary: Vocabulary, place: Callable[[int], str]) -> Rows:
    types = set(map(type, rows))
    values: list[Any] | NDArray[Any]
    if types == {np.ndarray} and len({(row.ndim, row.dtype) for row in rows}) == rows[0].ndim == 1:
        values = np.concatenate(rows)
    else:
        if not types <= {list, tuple, set, frozenset}:
            rows = [_members(row, at, place) for at, row in enumerate(rows)]
        values = list(chain.from_iterable(rows))
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    for value in values[:2]:  # the second, for pairs of an id and a basket
        if isinstance(value, list | set | dict) or getattr(value, "shape", ()) != ():
            row = int(np.argmax(lengths > 0))
            raise InputError(f"{place(row)}: an item is a name, not {type(value).__name__}")
    codes = _encode(values, vocabulary)
    vocabulary.check_rows(lengths, codes, place)
    return lengths, codes


def _encode(values: list[Any] | NDArray[Any], vocabulary: Vocabulary) -> Codes:
    if isinstance(values, list):
        return vocabulary.of_values(values)
    if values.dtype.kind in "OU":
        return vocabulary.of_values(values.tolist())
    distinct, which = np.unique(values, return_inverse=True)
    return vocabulary.of_values(list(distinct))[which]


def _members(row: object, at: int, place: Callable[[int], str]) -> list[object]:
    if type(row) is np.ndarray and row.ndim and row.dtype.char not in "efMm":
        return row.tolist()  # type: ignore[no-any-return]
    if not isinstance(row, Iterable) and not clean(row):  # a gap in a column of baskets
        return []
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise InputError(f"{place(at)}: a basket is a list of items, not {type(row).__name__}")
    return list(row)
