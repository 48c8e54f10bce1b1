"""Which rules are worth keeping: by their lift, their redundancy and their significance.

Floats settle the clear cases, and fractions those near a threshold, so every verdict is exact.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pparm_smc.mining.itemsets import Counts, Itemsets, Mask
from pparm_smc.mining.measures import Floats, rule_counts
from pparm_smc.mining.rules import Rules
from pparm_smc.util.arrays import Indexes, slices

_RULES_AT_ONCE = 1 << 16
_NEGLIGIBLE = 1e-17  # a term's share of a sum


def reach_lift(itemsets: Itemsets, rules: Rules, total: int, least: Fraction) -> Mask:
    s, a, c = rule_counts(itemsets, rules)

    def exact(rule: int) -> Fraction:
        return Fraction(int(s[rule]) * total, int(a[rule] * c[rule]))

    return _compared(s * total / (a * c), least, exact, 1e-12) >= 0


def redundant(itemsets: Itemsets, rules: Rules) -> Mask:
    """The rules that are no more confident than one with a part of their antecedent (Bayardo et
    al.'s improvement is not positive). The empty antecedent does not count.
    """
    lengths, found = itemsets.lengths, np.zeros(len(rules), np.bool_)
    shapes = lengths[rules.whole] * len(itemsets.levels) + lengths[rules.antecedent]
    for shape in np.flatnonzero(np.bincount(shapes)):
        alike = np.flatnonzero(shapes == shape)
        for block in slices(len(alike), _RULES_AT_ONCE):
            some = rules[alike[block]]
            sizes = int(lengths[some.whole[0]]), int(lengths[some.antecedent[0]])
            found[alike[block]] = _have_simpler_rule(itemsets, some, *sizes)
    return found


def _have_simpler_rule(itemsets: Itemsets, rules: Rules, length: int, conditions: int) -> Mask:
    """Drop one item of each antecedent, then two, and so on, from the rules not yet settled.

    Items leave from right to left, so each choice comes up once and positions stay valid.
    """
    counts, lattice, starts = itemsets.counts, itemsets.lattice, itemsets.starts
    assert counts is not None
    whole_items = itemsets.levels[length - 1][rules.whole - starts[length - 1]]
    own_items = itemsets.levels[conditions - 1][rules.antecedent - starts[conditions - 1]]
    place_in_whole = (whole_items[:, None, :] < own_items[:, :, None]).sum(axis=2)
    support, coverage, _ = rule_counts(itemsets, rules)

    found = np.zeros(len(rules), np.bool_)
    rule: Indexes = np.arange(len(rules))
    whole: Indexes = rules.whole
    antecedent: Indexes = rules.antecedent
    position: Indexes = np.full(len(rules), conditions)  # of the item that left last
    for dropped in range(conditions - 1):
        parent, position = np.nonzero(np.arange(conditions) < (position * ~found[rule])[:, None])
        rule = rule[parent]
        whole = lattice.without(length - dropped, whole[parent], place_in_whole[rule, position])
        antecedent = lattice.without(conditions - dropped, antecedent[parent], position)
        found[rule[counts[whole] * coverage[rule] >= support[rule] * counts[antecedent]]] = True
    return found


def significant(itemsets: Itemsets, rules: Rules, total: int, alpha: Fraction) -> Mask:
    """Fisher's one-sided test, with Bonferroni's correction for the number of these rules."""
    s, a, c = rule_counts(itemsets, rules)

    def exact(rule: int) -> Fraction:
        together, left, right = int(s[rule]), int(a[rule]), int(c[rule])
        ways = sum(
            math.comb(right, k) * math.comb(total - right, left - k)
            for k in range(together, min(left, right) + 1)
        )
        return Fraction(ways, math.comb(total, left))

    # The logarithms of factorials err in proportion to their size.
    error = 1e-13 * max(total, 100)
    level = alpha / max(len(rules), 1)
    return _compared(p_values(itemsets, rules, total), level, exact, error) <= 0


def p_values(itemsets: Itemsets, rules: Rules, total: int) -> Floats:
    """The odds that independent sides would meet at least as often: a hypergeometric tail."""
    s, a, c = rule_counts(itemsets, rules)
    values = np.empty(len(rules))
    for block in slices(len(rules), _RULES_AT_ONCE):
        values[block] = _fisher(s[block], a[block], c[block], total)
    return values


def _fisher(s: Counts, a: Counts, c: Counts, n: int) -> Floats:
    # Below the mean, take the other tail, which is the upper one of "antecedent, no consequent".
    below = s * n < a * c
    s, c = np.where(below, a - s + 1, s), np.where(below, n - c, c)
    possible = np.flatnonzero(s <= np.minimum(a, c))
    tail = np.zeros(len(s))
    tail[possible] = _upper_tail(s[possible], a[possible], c[possible], n)
    return np.where(below, 1 - tail, tail).clip(0, 1)


def _upper_tail(s: Counts, a: Counts, c: Counts, n: int) -> Floats:
    """The first term comes from factorials, and each further one from the term before it."""
    cells = np.stack([s, a - s, c - s, n - a - c + s])
    margins = _log_factorials(np.stack([a, n - a, c, n - c])).sum(axis=0)
    first = np.exp(margins - math.lgamma(n + 1) - _log_factorials(cells).sum(axis=0))
    sums, term = np.ones(len(s)), np.ones(len(s))
    active, (both, left, right, neither) = np.arange(len(s)), cells.astype(np.float64)
    while len(active):
        both, neither = both + 1, neither + 1
        term = term * (left * right) / (both * neither)
        sums[active] += term
        going = np.flatnonzero(term > _NEGLIGIBLE)
        active, term, both, neither = active[going], term[going], both[going], neither[going]
        left, right = left[going] - 1, right[going] - 1
    tails: Floats = first * sums
    return tails


def _log_factorials(numbers: Counts) -> Floats:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array([math.lgamma(n + 1) for n in distinct.tolist()])[which.reshape(numbers.shape)]


def _compared(
    values: Floats, bound: Fraction, exact: Callable[[int], Fraction], error: float
) -> Floats:
    """The sign of each value less the bound. The values have at most this relative error."""
    signs: Floats = np.sign(values - float(bound))
    for near in np.flatnonzero(np.abs(values - float(bound)) <= error * float(bound)).tolist():
        signs[near] = ((value := exact(near)) > bound) - (value < bound)
    return signs
