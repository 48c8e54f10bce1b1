"""A question's constraints on items and itemsets, for a search and for a result alike."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pparm_smc.data.matching import named_by
from pparm_smc.data.taxonomy import ancestors_of
from pparm_smc.job.question import Question
from pparm_smc.mining.apriori import MayPair, check_candidates
from pparm_smc.mining.itemsets import Candidates, Itemsets, Mask
from pparm_smc.mining.rules import RuleShape
from pparm_smc.util.taxonomy import Ancestry

# The party that holds each item of a vertical job. An ancestor has a list of them.
Owners = Mapping[str, str | list[str]]


@dataclass(frozen=True, eq=False)
class Constraints:
    """The question, as it applies to these names. Items are numbered as the names are."""

    question: Question
    names: Sequence[str]
    owners: Owners = field(default_factory=dict)
    ancestry: Ancestry = field(default_factory=dict)

    @cached_property
    def targets(self) -> Mask | None:
        return self._named(self.question.target) if self.question.target else None

    @cached_property
    def may_pair(self) -> MayPair | None:
        """An item with its own ancestor says no more than the item. None if no two are related."""
        if not self.ancestry:
            return None
        names = [_without_owner(name, self.owners.get(name)) for name in self.names]
        items_of = defaultdict(list)
        for item, name in enumerate(names):
            items_of[name].append(item)
        ancestors = ancestors_of(names, self.ancestry, loosely=self.question.match != "exact")
        width = np.int64(len(names))
        keys = np.array(
            [
                min(item, other) * width + max(item, other)
                for item, name in enumerate(names)
                for ancestor in ancestors.get(name, ())
                for other in items_of.get(ancestor, ())
            ]
        )
        if not len(keys):
            return None
        return lambda a, b: ~np.isin(np.minimum(a, b) * width + np.maximum(a, b), keys)

    def target_pairs(self) -> Candidates:
        """Each target, followed by each item that could stand in a rule for it."""
        assert self.targets is not None
        pairs = target_pairs(self.targets, self.question.max_length)
        return pairs[self.may_pair(*pairs.T)] if self.may_pair else pairs

    def wants(self, itemsets: Candidates) -> Mask:
        """Which of these itemsets, all of one length, the question asks for. Counts aside."""
        question, length = self.question, itemsets.shape[1]
        fits = (question.min_length or 0) <= length <= (question.max_length or length)
        wanted = np.full(len(itemsets), fits)
        if self.targets is not None:
            wanted &= self.targets[itemsets].sum(axis=1) == 1
        if question.exclude:
            wanted &= ~self._excluded[itemsets].any(axis=1)
        if question.contains:
            wanted &= self._required[itemsets].any(axis=1)
        if question.across_parties:
            holders = np.bitwise_or.reduce(self._holders[itemsets], axis=1)
            wanted &= (np.bitwise_count(holders) > 1) & (length > 1)
        return wanted

    @property
    def is_satisfiable(self) -> bool:
        """False if the question wants no itemset of these items at all."""
        question = self.question
        return bool(
            len(self.names) >= (question.min_length or 1)
            and (not question.contains or self._required.any())
            and (not question.across_parties or np.bitwise_or.reduce(self._holders).bit_count() > 1)
        )

    def wanted(self, itemsets: Itemsets) -> Mask:
        return np.concatenate([np.zeros(0, np.bool_), *map(self.wants, itemsets.levels)])

    def rule_shape(self, wholes: Mask) -> RuleShape:
        """A wanted whole has one target, so no consequent has two and no antecedent has any."""
        some = None if wholes.all() else wholes
        return RuleShape(some, self.targets, self.question.max_consequent)

    @cached_property
    def _excluded(self) -> Mask:
        return self._named(self.question.exclude or ())

    @cached_property
    def _required(self) -> Mask:
        return self._named(self.question.contains or ())

    @cached_property
    def _holders(self) -> np.ndarray:
        """A bit for each party that holds the item."""
        held = [[its] if isinstance(its, str) else its for its in map(self.owners.get, self.names)]
        bit = {party: 1 << n for n, party in enumerate({p for its in held for p in its or ()})}
        return np.array([sum(bit[party] for party in its or ()) for its in held], np.uint64)

    def _named(self, patterns: Iterable[str]) -> Mask:
        owners = [its if isinstance(its, str) else None for its in map(self.owners.get, self.names)]
        return named_by(patterns, self.names, owners, loosely=self.question.match != "exact")


def target_pairs(is_target: Mask, max_length: int | None) -> Candidates:
    """Each target, followed by each item that is none."""
    targets, others = np.flatnonzero(is_target), np.flatnonzero(~is_target & (max_length != 1))
    check_candidates(len(targets) * len(others), 2)
    return np.stack([targets.repeat(len(others)), np.tile(others, len(targets))], 1, dtype=np.int32)


def _without_owner(name: str, owner: str | list[str] | None) -> str:
    return name.removeprefix(f"{owner}:") if isinstance(owner, str) else name
