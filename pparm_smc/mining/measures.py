"""How interesting rules are, by the measures of mlxtend's `association_rules`."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from pparm_smc.mining.itemsets import Counts, Itemsets
from pparm_smc.mining.rules import Rules

Floats = NDArray[np.float64]


def _ratio(top: Counts, bottom: Counts, otherwise: float) -> Floats:
    result: Floats = np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom != 0)
    return result


# Of the counts of the whole (s), antecedent (a) and consequent (c) in n transactions. Each
# divides integers once, so a tie or an independent pair gives exactly 1 or 0.
_FORMULAS: dict[str, Callable[[Counts, Counts, Counts, int], Floats]] = {
    "antecedent support": lambda s, a, c, n: a / n,
    "consequent support": lambda s, a, c, n: c / n,
    "support": lambda s, a, c, n: s / n,
    "confidence": lambda s, a, c, n: s / a,
    "lift": lambda s, a, c, n: s * n / (a * c),
    "representativity": lambda s, a, c, n: np.ones(len(s)),
    "leverage": lambda s, a, c, n: (s * n - a * c) / (n * n),
    "conviction": lambda s, a, c, n: _ratio(a * (n - c), n * np.maximum(a - s, 0), np.inf),
    "zhangs_metric": lambda s, a, c, n: _ratio(
        s * n - a * c, np.maximum(s * (n - a), a * (c - s)), 0.0
    ),
    "jaccard": lambda s, a, c, n: _ratio(s, a + c - s, np.nan),
    "certainty": lambda s, a, c, n: _ratio(s * n - a * c, a * (n - c), 0.0),
    "kulczynski": lambda s, a, c, n: s * (a + c) / (2 * a * c),
}
MEASURES = tuple(_FORMULAS)


def measures(
    itemsets: Itemsets, rules: Rules, total: int, names: Iterable[str] = MEASURES
) -> dict[str, Floats]:
    """The named measures of each rule over `total` transactions; NaN when supports are hidden."""
    if itemsets.counts is None:
        return {name: np.full(len(rules), np.nan) for name in names}
    s, a, c = rule_counts(itemsets, rules)
    return {name: _FORMULAS[name](s, a, c, total) for name in names}


def rule_counts(itemsets: Itemsets, rules: Rules) -> tuple[Counts, Counts, Counts]:
    """Those of each rule's whole, antecedent and consequent."""
    counts = itemsets.counts
    assert counts is not None
    return counts.take(rules.whole), counts.take(rules.antecedent), counts.take(rules.consequent)
