"""What a result holds, and what it shows: the chosen itemsets and rules, labelled and in order."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, overload

import numpy as np

from pparm_smc.mining.constraints import Owners
from pparm_smc.mining.itemsets import Itemsets, Mask
from pparm_smc.mining.measures import Floats, measures
from pparm_smc.mining.pruning import p_values
from pparm_smc.mining.rules import Rules
from pparm_smc.util.arrays import Indexes, objects, slices

T = TypeVar("T")

_ROWS_AT_ONCE = 1 << 14
_CHARACTERS_AT_ONCE = 1 << 25


class _Row:
    """`error` is the standard deviation of a noisy count, and otherwise None.

    As with the later fields of `os.stat_result`, it is not part of the tuple, so that rows of
    every result unpack alike.
    """

    error: float | None = None

    def __repr__(self) -> str:
        fields = super().__repr__()
        return fields if self.error is None else f"{fields[:-1]}, error={self.error})"


AnyRow = TypeVar("AnyRow", bound=_Row)


class _ItemsetFields(NamedTuple):
    items: tuple[str, ...]
    count: int | None  # type: ignore[assignment]


class _RuleFields(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    count: int | None  # type: ignore[assignment]
    confidence: float | None
    lift: float | None


class Itemset(_Row, _ItemsetFields):
    """A frequent itemset. The count is None when supports are hidden."""


class Rule(_Row, _RuleFields):
    """A rule. The count is that of both sides together. Hidden numbers are None.

    Where rules were tested for significance, it also has a `p_value`.
    """

    p_value: float | None = None


@dataclass(frozen=True, eq=False)
class Listing:
    """`itemsets` under the names shown, the indexes of those `listed`, and the rules."""

    itemsets: Itemsets
    listed: Indexes
    rules: Rules
    transactions: int
    tested: bool  # whether the rules were tested for significance

    def measures(self, rules: Rules, names: Iterable[str]) -> dict[str, Floats]:
        """The named measures of some rules, and `p_value` after them if they were tested."""
        values = measures(self.itemsets, rules, self.transactions, names)
        if self.tested:
            values["p_value"] = p_values(self.itemsets, rules, self.transactions)
        return values

    def itemset_rows(self, positions: Indexes) -> list[Itemset]:
        """The listed itemsets at some positions."""
        indexes = self.listed[positions]
        rows = map(Itemset, self.itemsets.tuples(indexes), self.itemsets.count_list(indexes))
        return self._with_errors(list(rows), indexes)

    def rule_rows(self, positions: Indexes) -> list[Rule]:
        """The rules at some positions."""
        rules, itemsets = self.rules[positions], self.itemsets
        counts = itemsets.count_list(rules.whole)
        values = self.measures(rules, ["confidence", "lift"]).values()
        numbers = [counts if itemsets.counts is None else value.tolist() for value in values]
        sides = itemsets.tuples(rules.antecedent), itemsets.tuples(rules.consequent)
        rows = list(map(Rule, *sides, counts, *numbers[:2]))
        for row, p_value in zip(rows, numbers[2] if self.tested else (), strict=False):
            row.p_value = p_value
        return self._with_errors(rows, rules.whole)

    def _with_errors(self, rows: list[AnyRow], indexes: Indexes) -> list[AnyRow]:
        if (errors := self.itemsets.errors) is not None:
            for row, error in zip(rows, errors.take(indexes).tolist(), strict=True):
                row.error = error
        return rows

    def blocks(self, rows: int) -> Iterator[slice]:
        """Cut rows into blocks whose text is small, however long the names are."""
        widest = max(map(len, self.itemsets.names), default=0) * len(self.itemsets.levels)
        return slices(rows, max(1, min(_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE // (widest + 1))))

    def speller(
        self, spell: Callable[[str], str], separator: str
    ) -> Callable[[Indexes], list[str]]:
        """A function from indexes of itemsets to their names, spelled and joined."""
        first = objects([spell(name) for name in self.itemsets.names])
        later = objects([separator + name for name in first])
        return lambda indexes: self.itemsets.combine(indexes, np.add, later, first).tolist()


class LazyRows(Sequence[T]):
    """A read-only list that makes its entries when they are asked for."""

    def __init__(self, length: int, make: Callable[[Indexes], list[T]]) -> None:
        self._positions = range(length)
        self._make = make
        self._block: tuple[int, list[T]] = (-1, [])

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, which: int) -> T: ...
    @overload
    def __getitem__(self, which: slice) -> list[T]: ...
    def __getitem__(self, which: int | slice) -> T | list[T]:
        if isinstance(which, slice):
            return self._make(np.arange(*which.indices(len(self))))
        # Neighbours are made together, which keeps a loop over positions quick.
        number, offset = divmod(self._positions[which], 64)
        if self._block[0] != number:
            self._block = number, self[64 * number : 64 * (number + 1)]
        return self._block[1][offset]

    def __iter__(self) -> Iterator[T]:
        for block in slices(len(self), _ROWS_AT_ONCE):
            yield from self[block]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LazyRows | list):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        more = [f"... {len(self) - 5:,} more"] if len(self) > 5 else []
        return f"[{', '.join([*map(repr, self[:5]), *more])}]"


def shown_names(names: list[str], labels: dict[str, str], parties: list[str]) -> list[str]:
    """Each item's label, or its name. Labels that would coincide become `label (name)`."""

    def label(name: str) -> str:
        party, _, code = name.partition(":")
        if name not in labels and party in parties and labels.get(code):
            return f"{party}:{labels[code]}"
        return labels.get(name) or name

    shown = [label(name) for name in names]
    while len(uses := Counter(shown)) < len(shown):
        shown = [
            f"{text} ({name})" if uses[text] > 1 and text != name else text
            for name, text in zip(names, shown, strict=True)
        ]
    return shown


@dataclass(kw_only=True, eq=False, repr=False)
class Contents:
    """Frequent itemsets and rules, what finding them revealed, and what it cost.

    `found` has the itemsets that the question has `chosen`, and their subsets. Every output applies
    `labels`, and lists only the chosen itemsets that pass `only`. `details` holds further top-level
    keys of the JSON. The listing is worked out once, so change fields with `dataclasses.replace`.
    """

    found: Itemsets
    found_rules: Rules | None = None
    transactions: int
    min_count: int
    min_confidence: Fraction | None = None
    protocol: str
    parties: list[str]
    revealed: list[str]
    cost: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)
    only: Literal["closed", "maximal"] | None = None
    labels: dict[str, str] = field(default_factory=dict)
    estimated: bool = False
    # Of a differentially private result: `epsilon`, `delta`, the `unit` that they protect, the
    # `transactions_error`, and `warnings` in plain words.
    privacy: dict[str, Any] | None = None
    # Each party's view, after a local run with `trace`. It holds secrets, and is never saved.
    views: list[Any] = field(default_factory=list)
    owners: Owners = field(default_factory=dict)
    chosen: Mask | np.bool_ = np.True_
    # A result that was saved with `only` has just what it lists, and the sides of its rules.
    lacks_subsets: bool = False

    @property
    def supports_hidden(self) -> bool:
        """Whether itemsets and rules come without counts and measures."""
        return self.found.counts is None

    @property
    def warnings(self) -> list[str]:
        """Why a private result may be of little use, and what would help."""
        return list(self.privacy["warnings"]) if self.privacy else []

    @cached_property
    def itemsets(self) -> Sequence[Itemset]:
        """The itemsets, by length and then by names."""
        return LazyRows(len(self.listing.listed), self.listing.itemset_rows)

    @cached_property
    def rules(self) -> Sequence[Rule]:
        """The rules, by their whole itemset and then by antecedent."""
        return LazyRows(len(self.listing.rules), self.listing.rule_rows)

    @cached_property
    def shown_names(self) -> list[str]:
        """What outputs call each of `found.names`."""
        return shown_names(self.found.names, self.labels, self.parties)

    @property
    def shown_owners(self) -> Owners:
        pairs = zip(self.found.names, self.shown_names, strict=True)
        return {shown: self.owners[name] for name, shown in pairs if name in self.owners}

    @cached_property
    def listing(self) -> Listing:
        """The arrays behind every output."""
        itemsets, listed = self.found, self._filter().nonzero()[0]
        rules = self.found_rules or Rules(*np.zeros((3, 0), dtype=np.int32))
        if self.shown_names != itemsets.names:
            itemsets, new_index = itemsets.renamed(self.shown_names)
            listed, rules = np.sort(new_index[listed]), rules.reindexed(new_index)
        return Listing(itemsets, listed, rules, self.transactions, "significant" in self.details)

    def _filter(self) -> Mask:
        if self.only is None or self.lacks_subsets:
            return np.broadcast_to(self.chosen, len(self.found))
        return self.chosen & (
            self.found.closed() if self.only == "closed" else self.found.maximal()
        )
