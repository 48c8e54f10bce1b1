"""The thresholds at which data is mined, and the other shares that users type."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from pparm_smc.errors import InputError
from pparm_smc.job.thresholds import Threshold, minimum_count, parse_confidence, parse_support


@dataclass(frozen=True)
class Thresholds:
    support: Fraction | None = None
    count: int | None = None
    confidence: Fraction | None = None
    max_length: int | None = None

    @classmethod
    def parse(
        cls,
        min_support: Threshold | None,
        min_count: int | None,
        min_confidence: Threshold | None,
        max_length: int | None,
    ) -> "Thresholds":
        if (min_support is None) == (min_count is None):
            raise InputError("give one of --min-support and --min-count")
        for option, value in (("--min-count", min_count), ("--max-length", max_length)):
            if value is not None and (value != int(value) or value < 1):
                raise InputError(f"{option} must be a whole number, 1 or more")
        return cls(
            None if min_support is None else parse_support(min_support),
            None if min_count is None else int(min_count),
            None if min_confidence is None else parse_confidence(min_confidence),
            None if max_length is None else int(max_length),
        )

    def min_count(self, rows: int) -> int:
        return minimum_count(rows, self.support, self.count)

    def lowered(self, margin: Fraction) -> "Thresholds":
        """Support and confidence, each less a share of itself."""
        return replace(
            self,
            support=self.support and self.support * (1 - margin),
            count=self.count and math.ceil(self.count * (1 - margin)),
            confidence=self.confidence and self.confidence * (1 - margin),
        )


def parse_share(value: Threshold, option: str) -> Fraction:
    """Read a share that is at least 0 and below 1, such as 0.1 or "10%"."""
    try:
        if (share := parse_confidence(value)) < 1:
            return share
    except InputError:
        pass
    raise InputError(
        f"{option} must be at least 0 and below 1, such as 0.1 or 10%, not {str(value)[:40]!r}"
    )
