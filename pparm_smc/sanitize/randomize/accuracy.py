"""How well the estimates match the true itemsets."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.sanitize.differences import locate, ratio
from pparm_smc.sanitize.randomize.distort import MaskPrivacy
from pparm_smc.util.text import columns, percent


@dataclass(frozen=True, kw_only=True)
class EstimateErrors:
    """The support error is the mean relative error of the itemsets that were rightly found.

    The two identity errors are shares of the `frequent` itemsets.
    """

    frequent: int
    estimated: int
    support_error: float
    false_positives: float
    false_negatives: float


@dataclass(frozen=True, kw_only=True)
class MaskAccuracy(EstimateErrors):
    """The errors over all itemsets, and `by_length` from single items on."""

    by_length: list[EstimateErrors]
    privacy: MaskPrivacy
    dissimilarity: float
    cells_changed: int | None
    rows_changed: int

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        privacy: dict[str, Any] = fields.pop("privacy")
        return fields | privacy

    def __str__(self) -> str:
        heading = ["length", "frequent", "estimated", "support error"]
        heading += ["false positives", "false negatives"]
        lengths = [_row(str(length), errors) for length, errors in enumerate(self.by_length, 1)]
        changed = (
            f"Dissimilarity {percent(self.dissimilarity)}; "
            f"{self.cells_changed:,} cells and {self.rows_changed:,} rows changed"
        )
        table = columns([heading, *lengths, _row("all", self)], ">" * len(heading))
        return "\n".join([*table, "", str(self.privacy), changed])


def errors(true: Itemsets, estimated: Itemsets) -> list[EstimateErrors]:
    """The errors over all lengths, then for each length."""
    assert true.counts is not None
    assert estimated.counts is not None
    located = locate(estimated, true)
    right = located >= 0
    true_counts = true.counts[located[right]]
    relative = np.abs(estimated.counts[right] - true_counts) / true_counts
    true_lengths, lengths = (
        np.arange(1, len(each.levels) + 1).repeat(np.diff(each.starts))
        for each in (true, estimated)
    )

    def between(shortest: int, longest: int) -> EstimateErrors:
        frequent = int(np.count_nonzero((shortest <= true_lengths) & (true_lengths <= longest)))
        chosen = (shortest <= lengths) & (lengths <= longest)
        found, rightly = int(chosen.sum()), relative[chosen[right]]
        return EstimateErrors(
            frequent=frequent,
            estimated=found,
            support_error=ratio(float(rightly.sum()), len(rightly)),
            false_positives=ratio(found - len(rightly), frequent),
            false_negatives=ratio(frequent - len(rightly), frequent),
        )

    longest = max(len(true.levels), len(estimated.levels))
    return [between(1, longest), *(between(length, length) for length in range(1, longest + 1))]


def _row(length: str, found: EstimateErrors) -> tuple[str, ...]:
    shares = found.support_error, found.false_positives, found.false_negatives
    shown = map(percent, shares) if found.frequent else "---"
    return length, f"{found.frequent:,}", f"{found.estimated:,}", *shown
