"""What every hiding algorithm is given."""

from dataclasses import dataclass
from functools import cached_property

from pparm_smc.sanitize.hiding.database import WorkingDatabase
from pparm_smc.sanitize.hiding.mined import MinedDatabase
from pparm_smc.sanitize.hiding.patterns import Pattern
from pparm_smc.sanitize.hiding.side_effects import ProtectedPatterns, SupportTracker
from pparm_smc.sanitize.options import HidingOptions


@dataclass
class HidingTask:
    """What an algorithm works on. `patterns` are the user's, which may be more than the targets."""

    db: WorkingDatabase
    mined: MinedDatabase
    patterns: list[Pattern]
    options: HidingOptions

    @cached_property
    def tracker(self) -> SupportTracker:
        return SupportTracker(self.db, self.mined)

    @cached_property
    def protected(self) -> ProtectedPatterns:
        return ProtectedPatterns.of(self.tracker, self.patterns)
