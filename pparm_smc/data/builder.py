"""Collecting rows of codes, block by block, into `Baskets`."""

from collections.abc import Sequence

import numpy as np

from pparm_smc import limits
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import LimitError
from pparm_smc.util.arrays import Integers, offsets_of

_SORT_WINDOW = 256


class Builder:
    """Rows of codes in any order, with repeats. What the codes mean is said at the end."""

    def __init__(self) -> None:
        self.rows = 0
        self._lengths: list[Integers] = [np.zeros(0, dtype=np.uint8)]
        self._codes: list[Integers] = []

    def add(self, lengths: Integers, codes: Integers) -> None:
        """Append rows of these lengths, whose codes stand end to end."""
        self.rows += len(lengths)
        if self.rows > limits.MAX_ROWS:
            raise LimitError(f"the data has more than {limits.MAX_ROWS:,} rows")
        self._lengths.append(_narrow(lengths))
        self._codes.append(_narrow(codes))

    def finish(self, meanings: Sequence[str]) -> Baskets:
        """Code c is the item `meanings[c]`, or no item where that is empty."""
        return tidy(self.loose(meanings))

    def loose(self, meanings: Sequence[str]) -> Baskets:
        """The same, with rows that still await `tidy` or `merge_rows`."""
        names = sorted(filter(None, dict.fromkeys(meanings)))
        place = dict(zip(names, range(len(names)), strict=True))
        place[""] = len(names)
        recode = np.fromiter(map(place.__getitem__, meanings), np.int32, len(meanings))
        offsets = offsets_of(np.concatenate(self._lengths))
        items = np.empty(offsets[-1], dtype=np.int32)
        end = len(items)
        while self._codes:  # each block is freed as it is copied
            codes = self._codes.pop()
            recode.take(codes, out=items[end - len(codes) : end], mode="clip")
            end -= len(codes)
        return Baskets(names, offsets, items)


def merge_rows(baskets: Baskets, owners: Integers, ids: list[str]) -> Baskets:
    """Make one record of the rows that share an id, in order of first appearance.

    Row r has the id `ids[owners[r]]`, and each id has a row.
    """
    if (owners[1:] < owners[:-1]).any():
        numbers, firsts = by_first_appearance(owners)
        if not np.array_equal(numbers, owners):
            owners, ids = numbers, [ids[at] for at in owners[firsts].tolist()]
        keys = np.repeat(owners.astype(np.int64), np.diff(baskets.offsets))
        offsets = offsets_of(np.bincount(keys, minlength=len(ids)))
        keys <<= 32
        keys |= baskets.items
        keys.sort()
        items = keys.astype(np.int32)
    else:  # the rows of each record stand together, as they mostly do
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        offsets, items = baskets.offsets[np.append(starts, -1)], baskets.items
    return tidy(Baskets(baskets.names, offsets, items, ids))


def by_first_appearance(codes: Integers) -> tuple[Integers, Integers]:
    """Codes without a gap, numbered anew in that order, and where each first stands."""
    firsts = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    if (firsts[1:] > firsts[:-1]).all():
        return codes, firsts
    order, numbers = np.argsort(firsts), np.empty(len(firsts), dtype=np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(codes), firsts[order]


def sort_rows(keys: Integers, longest: int) -> None:
    """Sort keys in place that are in order but for runs (rows) of at most `longest`.

    Every run lies whole in a window of the first pass or of the second, which is shifted by half
    a window. Small sorts run in vector registers, several times faster than one large sort.
    """
    window = max(_SORT_WINDOW, 2 * longest)
    for start in (0, window // 2):
        end = start + max(0, len(keys) - start) // window * window
        keys[start:end].reshape(-1, window).sort()
        keys[end:].sort()


def _narrow(values: Integers) -> Integers:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def tidy(loose: Baskets) -> Baskets:
    """Sort each row and drop repeats and the code after the last name. Reuses the items' memory."""
    nothing = len(loose.names)
    bits = nothing.bit_length()
    offsets = np.zeros_like(loose.offsets)
    for rows, bounds, items in loose.blocks():
        # One sort orders a whole block, with the row number in the high bits of each key.
        word = np.int32 if len(bounds) << bits < 2**31 else np.int64
        lengths = np.diff(bounds)
        keys: Integers = np.repeat(np.arange(len(lengths), dtype=word), lengths)
        keys <<= bits
        keys |= items
        sort_rows(keys, int(lengths.max()))
        codes = keys & ((1 << bits) - 1)
        dropped = codes == nothing
        dropped[1:] |= keys[1:] == keys[:-1]
        if dropped.any():
            codes = codes[~dropped]
            bounds = bounds - np.searchsorted(np.flatnonzero(dropped), bounds)
        start = offsets[rows.start]
        loose.items[start : start + len(codes)] = codes
        offsets[rows.start : rows.stop + 1] = start + bounds
    return Baskets(loose.names, offsets, loose.items[: offsets[-1]], loose.ids)
