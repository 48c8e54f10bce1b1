"""The evaluator: the patterns that should stay as they are, and what counts do to them."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from pparm_smc.errors import LimitError
from pparm_smc.mining.rules import Rules, confident_rules
from pparm_smc.mining.thresholds import simplest_ratio
from pparm_smc.sanitize.hiding.database import Bools, Floats, Ints
from pparm_smc.sanitize.hiding.mined import Mined
from pparm_smc.sanitize.hiding.patterns import Pattern
from pparm_smc.sanitize.hiding.side_effects import Watch

_ITEMSET_BESIDE_RULES = 0.125  # the worth of an itemset, where a rule is worth 1
_GHOST_RANGE = Fraction(2, 3)  # rules below this share of the minimum confidence are not watched
_GHOSTS_ALL_WATCHED = 200  # unless there are at most this many itemsets


@dataclass(frozen=True)
class Stakes:
    """Itemsets and rules, by the indexes of their `whole` and their `left` side.

    `left` is -1 for an itemset. `worth` is the harm of losing the pattern or, where negative, of
    gaining a ghost rule.
    """

    whole: Ints
    left: Ints
    worth: Floats
    min_count: int
    confidence: Fraction

    @classmethod
    def of(cls, watch: Watch, patterns: list[Pattern]) -> "Stakes":
        """Everything that the user did not ask to hide, and that can outlive what they did."""
        mined, wanted = watch.mined, watch.mined.thresholds.confidence
        itemsets = np.flatnonzero(~mined.covered_itemsets(patterns))
        whole, left, worth = itemsets, np.full(len(itemsets), -1), np.ones(len(itemsets))
        if wanted is None:
            return cls(whole, left, worth, mined.min_count, Fraction(0))
        confidence = simplest_ratio(wanted, len(mined.baskets))
        kept = mined.rules[~mined.covered_rules(patterns)]
        near = _nearly_confident(mined, confidence)
        counts = watch.original_counts
        top, bottom = confidence.as_integer_ratio()
        ghosts = near[counts[near.whole] * bottom < counts[near.antecedent] * top]
        return cls(
            np.concatenate([whole, kept.whole, ghosts.whole]),
            np.concatenate([left, kept.antecedent, ghosts.antecedent]),
            np.repeat([_ITEMSET_BESIDE_RULES, 1, -1], [len(whole), len(kept), len(ghosts)]),
            mined.min_count,
            confidence,
        )

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, which: Ints | Bools | slice) -> "Stakes":
        return replace(
            self, whole=self.whole[which], left=self.left[which], worth=self.worth[which]
        )

    def itemsets(self) -> Ints:
        """The itemsets whose counts decide these patterns."""
        return np.flatnonzero(np.bincount(np.append(self.whole, self.left[self.left >= 0])))

    def compact(self) -> tuple[Ints, "Stakes"]:
        """Those itemsets, and the same patterns by positions among them."""
        which = self.itemsets()
        left = np.where(self.left < 0, -1, which.searchsorted(self.left))
        return which, replace(self, whole=which.searchsorted(self.whole), left=left)

    def found(self, counts: Ints, left_counts: Ints | None = None) -> Bools:
        """Which patterns a miner finds, exactly."""
        whole = counts[self.whole]
        left = (counts if left_counts is None else left_counts)[self.left] * (self.left >= 0)
        top, bottom = self.confidence.as_integer_ratio()
        return (whole >= self.min_count) & (whole * bottom >= left * top)

    def harm(self, counts: Ints) -> float:
        """The worth of the lost patterns and of the ghosts."""
        return float(np.abs(self.worth[self.found(counts) != (self.worth > 0)]).sum())

    @staticmethod
    def edit_cost(cells: int) -> float:
        """So little that deleting all the cells weighs less than any one pattern."""
        return _ITEMSET_BESIDE_RULES / (cells + 1)

    def at_risk(self, most: Ints, least: Ints) -> Bools:
        """Which patterns can come or go while each count stays between its bounds."""
        return self.found(most, least) & ~self.found(least, most)


def _nearly_confident(mined: Mined, confidence: Fraction) -> Rules:
    lowest = confidence * _GHOST_RANGE if len(mined.itemsets) > _GHOSTS_ALL_WATCHED else Fraction(0)
    try:
        return confident_rules(mined.itemsets, lowest)
    except LimitError:  # too many to watch, which is no reason not to hide
        return mined.rules
