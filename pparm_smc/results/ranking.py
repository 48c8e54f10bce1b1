"""The order in which people are shown rules: those that say something new come first.

By confidence alone, a few items that occur together fill the top with all their subsets and splits.
So rules come in four groups, each of them by confidence, then lift, then count:

1. each item's strongest rule, among the non-redundant ones with a single consequent, unless it has
   the consequent and the counts of an earlier one, and so is probably about the same transactions;
2. each other itemset's strongest such rule;
3. the remaining non-redundant rules;
4. the redundant rules.

A group is worked out only when it is reached, so the first rules of millions come quickly.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.mining import pruning
from pparm_smc.mining.itemsets import Itemsets, Mask
from pparm_smc.mining.measures import Floats, measures, rule_counts
from pparm_smc.mining.rules import Rules
from pparm_smc.results.listing import Contents, Listing
from pparm_smc.util.arrays import Indexes

OfRows = Callable[[Indexes], NDArray[Any]]

_RULES_AT_ONCE = 1 << 19


def ranked_itemsets(listing: Listing, limit: int | None) -> Indexes:
    """The indexes of the commonest listed itemsets, or with supports hidden the shortest."""
    counts = listing.itemsets.counts
    return _highest(listing.listed, [] if counts is None else [counts.take], limit)


def ranked_rules(result: Contents, limit: int | None) -> Indexes:
    """The positions of the first rules in the listing."""
    wanted = len(result.listing.rules[:limit])
    groups, ranked = _groups(result), np.zeros(0, np.int32)
    while len(ranked) < wanted:
        ranked = np.append(ranked, strongest(result.listing, next(groups), wanted - len(ranked)))
    return ranked


def tells_redundancy(result: Contents) -> bool:
    """That takes the counts of a rule's subsets. Where they are noisy, it is an estimate."""
    return not result.supports_hidden and not result.lacks_subsets


def redundant(result: Contents, rules: Rules) -> Mask:
    """Which of these rules of the listing are known to be redundant."""
    if not tells_redundancy(result) or result.details.get("non_redundant"):
        return np.zeros(len(rules), np.bool_)
    itemsets = result.listing.itemsets
    assert itemsets.counts is not None
    # An antecedent that is no rarer than a part of it makes all its rules redundant. Where there
    # are millions of rules, that settles most of them.
    has_equal_part = np.zeros(len(itemsets), np.bool_)
    for wholes, parts in () if result.estimated else itemsets.lattice.edges():
        has_equal_part[wholes] |= itemsets.counts[parts] == itemsets.counts[wholes]
    found = has_equal_part[rules.antecedent]
    found[~found] = pruning.redundant(itemsets, rules[~found])
    return found


def _groups(result: Contents) -> Iterator[Indexes]:
    itemsets, rules = result.listing.itemsets, result.listing.rules
    simple: Indexes = np.flatnonzero((itemsets.lengths == 1)[rules.consequent]).astype(np.int32)
    simple = strongest(result.listing, simple[~redundant(result, rules[simple])], None)
    splits = simple[_first_of_each(rules.whole[simple])]
    leading = np.flatnonzero(_first_with_an_item(itemsets, rules.whole[splits]))
    if itemsets.counts is not None:
        some = rules[splits[leading]]
        figures = np.stack([some.consequent, *rule_counts(itemsets, some)], axis=1)
        leading = leading[_first_of_each(figures, axis=0)]
    yield splits[leading]
    yield np.delete(splits, leading)
    others = np.delete(np.arange(len(rules), dtype=np.int32), splits)
    is_redundant = redundant(result, rules)[others]
    yield others[~is_redundant]
    yield others[is_redundant]


def strongest(listing: Listing, positions: Indexes, limit: int | None) -> Indexes:
    """Some rules by confidence, then lift, then count. With supports hidden they stay in order."""

    def measure(name: str, some: Indexes) -> Floats:
        return measures(listing.itemsets, listing.rules[some], listing.transactions, [name])[name]

    names = [] if listing.itemsets.counts is None else ["confidence", "lift", "support"]
    return _highest(positions, [partial(measure, name) for name in names], limit)


def _highest(rows: Indexes, keys: Sequence[OfRows], limit: int | None) -> Indexes:
    """The rows that are highest by the first key. Ties go by the next, then stay in order."""
    if keys and limit and limit < len(rows):
        values = _in_blocks(keys[0], rows)
        rows = rows[values >= np.partition(values, -limit)[-limit]]
    for key in reversed(keys):  # one at a time, as `lexsort` would hold them all
        rows = rows[(-_in_blocks(key, rows)).argsort(kind="stable")]
    return rows[:limit]


def _in_blocks(function: OfRows, rows: Indexes) -> NDArray[Any]:
    blocks = np.array_split(rows, len(rows) // _RULES_AT_ONCE + 1)
    return np.concatenate(list(map(function, blocks)))


def _first_of_each(values: Indexes, axis: int | None = None) -> Indexes:
    return np.sort(np.unique(values, return_index=True, axis=axis)[1])


def _first_with_an_item(itemsets: Itemsets, indexes: Indexes) -> Mask:
    """Which of these distinct itemsets have an item that none before them has."""
    place = np.full(len(itemsets), len(indexes))
    place[indexes] = np.arange(len(indexes))
    first = np.full(len(itemsets.names), len(indexes))
    for level, places in zip(itemsets.levels, np.split(place, itemsets.starts[1:-1]), strict=False):
        for items in level.T:
            np.minimum.at(first, items, places)
    return np.isin(np.arange(len(indexes)), first)
