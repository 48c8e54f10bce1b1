"""Apriori's level loop, which every protocol runs. It branches on public values only.

A level's candidates are the joins of frequent itemsets that share a prefix, less those with an
infrequent subset. They follow from the result, so listing them reveals nothing. Each candidate
carries the positions of its subsets in the level below, which makes pruning a table lookup.
"""

import math
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pparm_smc import limits
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import LimitError
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Counts, Itemsets, Mask
from pparm_smc.util.arrays import (
    Indexes,
    KeyIndex,
    later_siblings,
    offsets_of,
    row_blocks,
    sibling_pairs,
)

BATCH = 1 << 22  # candidates in one call of `decide`
_SMALLEST_BATCH = 1 << 18

T = TypeVar("T")


class Verdict(NamedTuple):
    """Which candidates are frequent, and the counts of those alone (None when hidden)."""

    frequent: Mask
    counts: Counts | None


class LevelReport(NamedTuple):
    """A finished level. `tested` of its candidates went to `decide`; the rest were inferred."""

    length: int
    candidates: int
    tested: int
    frequent: int


Decide = Callable[[Candidates], Awaitable[Verdict]]
OnLevel = Callable[[LevelReport], None]
MayPair = Callable[[Indexes, Indexes], Mask]


class Level(NamedTuple):
    """Itemsets of one length. `subsets[j, i]` is where `items[i]` without its j-th item lies in
    the level below, so `subsets[-1]` is the prefix. A leading target never leaves, and has no row.
    """

    items: Candidates
    subsets: NDArray[np.int32]
    counts: Counts | None


async def find_itemsets(
    names: list[str],
    counts: Counts | None,
    total: int,
    decide: Decide,
    max_length: int | None = None,
    on_level: OnLevel | None = None,
    *,
    infer: bool = True,
    may_pair: MayPair | None = None,
) -> Itemsets:
    """Grow the frequent items `names`, of `total` transactions, into all frequent itemsets.

    `decide` gets each level's candidates in order and never an empty batch. A level is one batch
    unless it has more than `BATCH` candidates, or more than the limit on itemsets has room for.

    With `counts` and `infer`, `decide` is spared the candidates whose count follows from earlier
    ones, as in the Pascal algorithm: an itemset is *redundant* if a subset has the same count,
    and a candidate with a redundant subset has the least of its subsets' counts.
    """
    if not names:
        return Itemsets(names, [], counts)
    singles = np.arange(len(names), dtype=np.int32)[:, None]
    first = Level(singles, np.zeros((1, len(names)), dtype=np.int32), counts)
    below = np.array([total], dtype=np.int64) if infer else None
    levels, all_counts = await grow(
        first, below, len(names), decide, max_length, on_level, may_pair
    )
    return Itemsets(names, levels, joined_counts(all_counts))


async def grow(
    level: Level,
    counts_below: Counts | None,
    width: int,
    decide: Decide,
    max_length: int | None,
    on_level: OnLevel | None,
    may_pair: MayPair | None,
) -> tuple[list[Candidates], list[Counts | None]]:
    """This level and all above it, with their counts. Without `counts_below`, none is inferred.

    No itemset has two items that `may_pair` refuses: once they are left out of the first join,
    every superset lacks a subset.
    """
    levels, all_counts = [level.items], [level.counts]
    longest = width if max_length is None else max_length
    for length in range(level.items.shape[1] + 1, longest + 1):
        found = sum(map(len, levels))
        redundant = None
        if counts_below is not None and level.counts is not None:
            equal = counts_below.take(level.subsets) == level.counts
            redundant = equal.any(axis=0)
            if may_pair is None:
                check_itemsets(found + _certain(level, equal[-1], longest - length + 1), length)
            counts_below = level.counts
        parts, candidates, tested = [], 0, 0
        # Close to the limit, a small batch is enough to find out that a job is past it.
        batch_size = min(BATCH, max(limits.MAX_ITEMSETS - found + 1, _SMALLEST_BATCH))
        for subsets in _candidates(level, width, batch_size):
            if may_pair and len(subsets) == 2:
                subsets = subsets[:, may_pair(*level.items[:, -1][subsets])]
                if not subsets.size:
                    continue
            part, asked = await _survivors(level, redundant, subsets, decide)
            parts.append(part)
            candidates += subsets.shape[1]
            tested += asked
            found += len(part.items)
            check_itemsets(found, length)
        if not parts:
            break
        level = _joined(parts)
        if on_level:
            on_level(LevelReport(length, candidates, tested, len(level.items)))
        if not len(level.items):
            break
        levels.append(level.items)
        all_counts.append(level.counts)
    return levels, all_counts


def _candidates(level: Level, width: int, size: int) -> Iterator[NDArray[np.int32]]:
    """Join itemsets that share a prefix, and keep those with every subset in `level`.

    Yields batches, each as its candidates' `subsets`.
    """
    length = level.items.shape[1]
    prefixes, last = level.subsets[-1], np.ascontiguousarray(level.items[:, -1])
    later = later_siblings(prefixes)
    joins = int(later.sum())
    check_candidates(joins, length + 1)
    if len(level.subsets) == 1:
        yield from _all_pairs(later, size)
        return
    stride = np.int64(width)
    index = KeyIndex(prefixes * stride + last, (int(level.subsets.max()) + 1) * width)
    rows = len(level.subsets) + 1
    batch, filled = np.empty((rows, 0), dtype=np.int32), 0
    for first, second in sibling_pairs(later):
        found: list[Indexes] = []
        for without in level.subsets[:-1]:
            found.append(index.find(without.take(first) * stride + last.take(second)))
            if found[-1].min(initial=0) < 0:
                kept = (found[-1] >= 0).nonzero()[0]
                first, second, *found = (row.take(kept) for row in (first, second, *found))
        if filled + len(first) > batch.shape[1]:
            if filled:
                yield batch[:, :filled]
            room = min(joins, max(size, len(first)))
            batch, filled = np.empty((rows, room), dtype=np.int32), 0
        for row, values in zip(batch, (*found, second, first), strict=True):
            row[filled : filled + len(first)] = values
        filled += len(first)
    if filled:
        yield batch[:, :filled]


def _all_pairs(later: Indexes, size: int) -> Iterator[NDArray[np.int32]]:
    """The first join, often by far the largest. A pair's `subsets` are its members reversed."""
    items = np.arange(len(later), dtype=np.int32)
    offsets = offsets_of(later[:-1])
    for firsts in row_blocks(offsets, size):
        bounds = (offsets[firsts.start : firsts.stop + 1] - offsets[firsts.start]).tolist()
        if not bounds[-1]:
            continue
        pairs = np.empty((bounds[-1], 2), dtype=np.int32)
        for first, (start, stop) in enumerate(pairwise(bounds), start=firsts.start):
            pairs[start:stop, 0] = first
            pairs[start:stop, 1] = items[first + 1 : first + 1 + stop - start]
        yield pairs.T[::-1]


async def _survivors(
    level: Level, redundant: Mask | None, subsets: NDArray[np.int32], decide: Decide
) -> tuple[Level, int]:
    """The frequent ones in a batch of candidates, and how many had to be tested."""
    if redundant is None or level.counts is None or not redundant.any():
        items = _items(level, subsets)
        frequent, counts = await decide(items)
        kept = frequent.nonzero()[0]
        if len(kept) == len(items):
            return Level(items, subsets, counts), len(items)
        return Level(items.take(kept, axis=0), subsets[:, kept], counts), len(items)
    inferred = np.zeros(subsets.shape[1], dtype=np.bool_)
    for row in subsets:
        inferred |= redundant.take(row)
    asked = (~inferred).nonzero()[0]
    frequent, opened = inferred.copy(), None
    if len(asked):
        frequent[asked], opened = await decide(_items(level, subsets[-2:].take(asked, axis=1)))
    kept = frequent.nonzero()[0]
    subsets = subsets.take(kept, axis=1)
    counts = level.counts.take(subsets).min(axis=0)
    if opened is not None:
        counts[~inferred.take(kept)] = opened
    return Level(_items(level, subsets), subsets, counts), len(asked)


def _items(level: Level, subsets: NDArray[np.int32]) -> Candidates:
    """Spell out candidates: the prefix, then the last item of the subset that was joined to it."""
    if level.items.shape[1] == 1:
        return np.ascontiguousarray(subsets[::-1].T)
    low, high = (subsets[-1, 0], subsets[-1, -1] + 1) if subsets.size else (0, 0)
    prefixes = np.empty((high - low, level.items.shape[1] + 1), dtype=np.int32)
    prefixes[:, :-1] = level.items[low:high]
    items: Candidates = prefixes.take(subsets[-1] - low, axis=0)
    items[:, -1] = level.items[:, -1][subsets[-2]]
    return items


def _joined(parts: list[Level]) -> Level:
    if len(parts) == 1:
        return parts[0]
    return Level(
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.subsets for part in parts], axis=1),
        joined_counts([part.counts for part in parts]),
    )


def joined_counts(parts: list[Counts | None]) -> Counts | None:
    shown = [part for part in parts if part is not None]
    return np.concatenate(shown, dtype=np.int64) if len(shown) == len(parts) else None


def _certain(level: Level, as_common_as_prefix: Mask, more_items: int) -> int:
    """How many longer itemsets are already sure to be frequent.

    An item that is in every transaction with some prefix can be added to any itemset with that
    prefix at no loss, and so can any choice of such items.
    """
    seen = as_common_as_prefix.cumsum()
    last_sibling = np.arange(len(seen)) + later_siblings(level.subsets[-1])
    certain = 0
    for free, itemsets in enumerate(np.bincount(seen.take(last_sibling) - seen)):
        for added in range(1, min(free, more_items) + 1):
            certain += int(itemsets) * math.comb(free, added)
            if certain > limits.MAX_ITEMSETS:
                return certain
    return certain


def check_candidates(count: int, length: int) -> None:
    if count > limits.MAX_CANDIDATES:
        raise _too_many(f"{limits.MAX_CANDIDATES:,} candidates of {length} items", length)


def check_itemsets(count: int, length: int) -> None:
    if count > limits.MAX_ITEMSETS:
        raise _too_many(f"{limits.MAX_ITEMSETS:,} frequent itemsets", length)


def _too_many(what: str, length: int) -> LimitError:
    fits = f" ({length - 1} fits)" if length > 2 else ""
    return LimitError(
        f"this job has more than {what}, which is the limit: raise --min-support or "
        f"--min-count, or set --max-length{fits}"
    )


def run_now(coroutine: Coroutine[Any, Any, T]) -> T:
    """Finish a coroutine that never suspends. It needs no event loop and disturbs none."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        value: T = finished.value
        return value
    coroutine.close()
    raise RuntimeError("the coroutine suspended, so it needs an event loop")


def mine_baskets(baskets: Baskets, min_count: int, max_length: int | None = None) -> Itemsets:
    """The itemsets that at least `min_count` rows hold, and at least one."""
    min_count = max(min_count, 1)
    item_counts = baskets.item_counts()
    frequent_items = (item_counts >= min_count).nonzero()[0]
    names = [baskets.names[item] for item in frequent_items]
    counter = SupportCounter(baskets.select(names))

    async def decide(candidates: Candidates) -> Verdict:
        counts = counter.count(candidates)
        frequent = counts >= min_count
        return Verdict(frequent, counts[frequent])

    counts = item_counts[frequent_items]
    return run_now(find_itemsets(names, counts, len(baskets), decide, max_length))
