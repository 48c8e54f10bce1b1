"""Brute force, sharing no code with the product. Itemsets are sorted tuples of names."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import comb


def subsets(items, longest=None):
    items = sorted(set(items))
    for size in range(1, min(len(items), longest or len(items)) + 1):
        yield from combinations(items, size)


def frequent_itemsets(rows, min_count, max_length=None):
    counts = Counter(itemset for row in rows for itemset in subsets(row, max_length))
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def rules(itemsets, min_confidence):
    """Map (antecedent, consequent) to the count of both."""
    return {
        (left, tuple(item for item in whole if item not in left)): count
        for whole, count in itemsets.items()
        for left in subsets(whole)
        if left != whole and Fraction(count, itemsets[left]) >= min_confidence
    }


def p_value(together, left, right, total):
    """Fisher's one-sided test."""
    tail = range(together, min(left, right) + 1)
    return Fraction(
        sum(comb(left, k) * comb(total - left, right - k) for k in tail), comb(total, right)
    )


def ancestors(item, taxonomy):
    parents = {parent for child, parent in taxonomy if child == item}
    return parents.union(*(ancestors(parent, taxonomy) for parent in parents))


def answer(rows, owners=None, **asked):
    """The itemsets and the rules of a job with these options, each mapped to its count."""
    get, taxonomy = asked.get, asked.get("taxonomy") or ()

    def named(option, items):
        patterns = get(option) or ()
        return {item for item in items if {item, item.partition("=")[0] + "=*"} & set(patterns)}

    rows = [set(row) - named("exclude", row) for row in rows]
    rows = [row.union(*(ancestors(item, taxonomy) for item in row)) for row in rows]
    rows = [row - named("exclude", row) for row in rows]
    frequent = frequent_itemsets(rows, get("min_count") or 1, get("max_length"))

    def is_wanted(items):
        holders = {party for item in items for party in (owners or {}).get(item, ())}
        return (
            len(items) >= (get("min_length") or 1)
            and not any(ancestors(item, taxonomy) & set(items) for item in items)
            and (not get("target") or len(named("target", items)) == 1)
            and (not get("contains") or named("contains", items))
            and (not get("across_parties") or (len(holders) > 1 and len(items) > 1))
        )

    wanted = {items: count for items, count in frequent.items() if is_wanted(items)}
    if get("top") and wanted:
        least = sorted(wanted.values(), reverse=True)[: get("top")][-1]
        wanted = {items: count for items, count in wanted.items() if count >= least}
    if get("min_confidence") is None:
        return wanted, {}

    def whole(left, right):
        return tuple(sorted(left + right))

    def confidence(left, right):
        return Fraction(frequent[whole(left, right)], frequent[left])

    found = {
        (left, right): count
        for (left, right), count in rules(frequent, get("min_confidence")).items()
        if whole(left, right) in wanted and len(right) <= (get("max_consequent") or len(right))
        if not get("target") or named("target", right) == set(right)
    }

    def is_kept(left, right):
        counts = found[left, right], frequent[left], frequent[right]
        simpler = [confidence(part, right) for part in subsets(left) if part != left]
        return (
            confidence(left, right) * len(rows) / frequent[right] >= (get("min_lift") or 0)
            and not (get("non_redundant") and max(simpler, default=-1) >= confidence(left, right))
            and not (
                get("significant") and p_value(*counts, len(rows)) * len(found) > get("significant")
            )
        )

    return wanted, {rule: count for rule, count in found.items() if is_kept(*rule)}
