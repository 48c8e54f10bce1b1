"""The search for confident rules, with counts or through a protocol that hides them."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc import limits
from pparm_smc.errors import InputError, LimitError
from pparm_smc.job.thresholds import simplest_ratio
from pparm_smc.mining.apriori import run_now
from pparm_smc.mining.itemsets import Itemsets, Lattice, Mask
from pparm_smc.util.arrays import Indexes, later_siblings, offsets_of, sibling_pairs, slices

BATCH = 1 << 21  # rules in one call of `holds`
_AT_ONCE = 1 << 16

Holds = Callable[[NDArray[np.int32], NDArray[np.int32]], Awaitable[Mask]]


@dataclass(frozen=True, eq=False)
class Rules:
    """Each rule as the indexes of three itemsets, ordered by `whole`, then by `antecedent`."""

    whole: NDArray[np.int32]
    antecedent: NDArray[np.int32]
    consequent: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, which: slice | Indexes | Mask) -> "Rules":
        return Rules(self.whole[which], self.antecedent[which], self.consequent[which])

    def reindexed(self, new_index: Indexes) -> "Rules":
        """The same rules after their itemsets have moved."""
        new_index = new_index.astype(np.int32)
        moved = Rules(new_index[self.whole], new_index[self.antecedent], new_index[self.consequent])
        return moved[(moved.whole * np.int64(len(new_index)) + moved.antecedent).argsort()]


class RuleShape(NamedTuple):
    """Which rules to look for. None allows any.

    `wholes` marks itemsets, and `consequents` marks the items that a consequent may have.
    """

    wholes: Mask | None = None
    consequents: Mask | None = None
    max_consequent: int | None = None

    def allows(self, itemsets: Itemsets, rules: Rules) -> Mask:
        allowed = np.ones(len(rules), np.bool_)
        if self.wholes is not None:
            allowed &= self.wholes[rules.whole]
        if self.consequents is not None:
            allowed &= itemsets.total(self.consequents, np.logical_and)[rules.consequent]
        if self.max_consequent is not None:
            allowed &= itemsets.lengths[rules.consequent] <= self.max_consequent
        return allowed


ANY_SHAPE = RuleShape()


class _Generation(NamedTuple):
    """Rules with wholes of one length and consequents of one size, by whole, then consequent.

    `position` is where the consequent's last item stands in the whole. Rules of one `family`
    have the same whole and differ in that item alone.
    """

    length: int
    whole: Indexes
    antecedent: Indexes
    consequent: Indexes
    position: Indexes
    family: Indexes


async def find_rules(itemsets: Itemsets, holds: Holds, shape: RuleShape = ANY_SHAPE) -> Rules:
    """All rules of that shape for which `holds(whole, antecedent)`, given as indexes of itemsets.

    Moving an item from the antecedent to the consequent never raises the confidence, so
    consequents grow from those that held, as in Agrawal and Srikant's ap-genrules. `holds` is
    called once for each size of consequent, more often past `BATCH` rules, and never with none.
    """
    lattice = itemsets.lattice
    candidates = _single_consequents(itemsets, lattice, shape)
    found: list[Rules] = []
    total = 0
    for size in range(1, len(itemsets.levels))[: shape.max_consequent]:
        held: list[_Generation] = []
        for batch in _batches(candidates):
            verdict = await holds(
                np.concatenate([part.whole for part in batch], dtype=np.int32),
                np.concatenate([part.antecedent for part in batch], dtype=np.int32),
            )
            total += int(np.count_nonzero(verdict))
            if total > limits.MAX_RULES:
                raise LimitError(
                    f"this job has more than {limits.MAX_RULES:,} rules, which is the limit: "
                    "raise --min-confidence, --min-support or --min-count, or set --target, "
                    "--max-consequent or --max-length"
                )
            for part, mask in zip(batch, _split(verdict, batch), strict=True):
                kept = mask.nonzero()[0]
                held.append(_Generation(part.length, *(column.take(kept) for column in part[1:])))
        found += [
            Rules(*(column.astype(np.int32, copy=False) for column in part[1:4])) for part in held
        ]
        candidates = _larger_consequents(itemsets, lattice, held, size)
    return _in_order(found, len(itemsets))


def confident_rules(
    itemsets: Itemsets, confidence: Fraction, shape: RuleShape = ANY_SHAPE
) -> Rules:
    """The rules whose confidence is at least `confidence`, exactly."""
    reaches = reach_confidence(itemsets, confidence)

    async def holds(whole: NDArray[np.int32], antecedent: NDArray[np.int32]) -> Mask:
        return reaches(whole, antecedent)

    return run_now(find_rules(itemsets, holds, shape))


def reach_confidence(itemsets: Itemsets, least: Fraction) -> Callable[[Indexes, Indexes], Mask]:
    """An exact test of rules, each given as its whole and its antecedent."""
    counts = itemsets.counts
    if counts is None:
        raise InputError("rules cannot be made from itemsets whose supports are hidden")
    ratio = simplest_ratio(least, int(counts.max(initial=1)))
    least_whole = -(-counts * ratio.numerator // ratio.denominator)
    return lambda whole, antecedent: counts.take(whole) >= least_whole.take(antecedent)


def _single_consequents(
    itemsets: Itemsets, lattice: Lattice, shape: RuleShape
) -> Iterator[_Generation]:
    for start, level in zip(itemsets.starts[1:].tolist(), itemsets.levels[1:], strict=False):
        length = level.shape[1]
        for rows in slices(len(level), max(1, _AT_ONCE // length)):
            whole = np.arange(start + rows.start, start + rows.stop, dtype=np.int32).repeat(length)
            position = np.tile(np.arange(length, dtype=np.int8), rows.stop - rows.start)
            item = level[rows].ravel()
            if shape.wholes is not None:
                kept = shape.wholes[whole]
                whole, position, item = whole[kept], position[kept], item[kept]
            if shape.consequents is not None:
                kept = shape.consequents[item]
                whole, position, item = whole[kept], position[kept], item[kept]
            if len(whole):
                antecedent = lattice.without(length, whole, position)
                yield _Generation(length, whole, antecedent, item, position, whole - whole[0])


def _larger_consequents(
    itemsets: Itemsets, lattice: Lattice, held: list[_Generation], size: int
) -> Iterator[_Generation]:
    """Join each two rules of a family, whose consequents have `size` items."""
    last_items = np.concatenate([level[:, -1] for level in itemsets.levels[:size]])
    while held:
        rules = held.pop(0)
        if rules.length - size < 2:
            continue
        for first, second in sibling_pairs(later_siblings(rules.family)):
            if not len(first):
                continue
            position = rules.position.take(second)
            # The first rule's whole consequent stands before the item that now leaves.
            antecedent = lattice.without(
                rules.length - size, rules.antecedent.take(first), position - size
            )
            item = last_items.take(rules.consequent.take(second))
            consequent = lattice.extended(size, rules.consequent.take(first), item)
            family = first.astype(np.int32)
            whole = rules.whole.take(first)
            yield _Generation(rules.length, whole, antecedent, consequent, position, family)


def _batches(parts: Iterator[_Generation]) -> Iterator[list[_Generation]]:
    batch, size = [], 0
    for part in parts:
        batch.append(part)
        size += len(part.whole)
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _split(verdict: Mask, batch: list[_Generation]) -> list[Mask]:
    return np.split(verdict, np.cumsum([len(part.whole) for part in batch[:-1]], dtype=np.intp))


def _in_order(found: list[Rules], itemsets: int) -> Rules:
    """Put rules in the fixed order without sorting.

    A whole's rules were found by size and names of the consequent, which is the exact reverse
    of the order of their antecedents. So each whole's places are filled from the back.
    """
    found = [part for part in found if len(part)]
    sizes = np.zeros(itemsets, dtype=np.int64)
    for part in found:
        np.add.at(sizes, part.whole, 1)
    free = offsets_of(sizes)[1:]
    whole = np.arange(itemsets, dtype=np.int32).repeat(sizes)
    rules = Rules(whole, np.empty_like(whole), np.empty_like(whole))
    for part in found:
        np.subtract.at(free, part.whole, 1)
        places = free.take(part.whole) + later_siblings(part.whole - part.whole[0])
        rules.antecedent[places] = part.antecedent
        rules.consequent[places] = part.consequent
    return rules
