"""One party in one job, and the steps that every protocol has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import LimitError, PublicLimitError
from pparm_smc.limits import MAX_ROWS
from pparm_smc.mining.counting import Tally
from pparm_smc.mining.itemsets import Candidates, Counts, Itemsets
from pparm_smc.mining.levels import Decide, LevelReport, Verdict, find_itemsets
from pparm_smc.mining.rules import Holds, Rules, find_rules
from pparm_smc.mining.thresholds import minimum_count
from pparm_smc.net.events import LevelDone, Progress
from pparm_smc.protocols.job import Job

if TYPE_CHECKING:
    from pparm_smc.mining.cluster.shards import Shards
    from pparm_smc.mpc.session import Session
    from pparm_smc.net.network import Network

Holding: TypeAlias = "Baskets | Shards"  # a party's records, here or on its cluster


class Goal(NamedTuple):
    """N and T, which all parties know."""

    transactions: int
    min_count: int


class Findings(NamedTuple):
    """What every party ends with. It has rules only where they took a protocol to find."""

    goal: Goal
    itemsets: Itemsets
    rules: Rules | None


@dataclass(frozen=True)
class Party:
    """`approve` may refuse the goal by raising, before anything that depends on it is sent."""

    net: "Network"
    job: Job
    data: Holding
    approve: Callable[[Goal], None]

    @property
    def baskets(self) -> Baskets:
        """The rows themselves, which a vertical party always has at hand."""
        assert isinstance(self.data, Baskets)
        return self.data

    async def session(self) -> "Session":
        """Start the gates that the protocol's row names, for the job's collusion bound."""
        from pparm_smc.mpc.session import Session

        return await Session.start(self.net, self.job.collusion, self.job.protocol.backend)

    def goal(self, transactions: int) -> Goal:
        if not 0 <= transactions <= MAX_ROWS:
            raise PublicLimitError(
                f"the parties together may have at most {MAX_ROWS:,} transactions"
            )
        goal = Goal(
            transactions, minimum_count(transactions, self.job.min_support, self.job.min_count)
        )
        self.approve(goal)
        return goal

    def item_counts(self, names: Sequence[str]) -> Counts:
        """How many of this party's rows hold each name."""
        held = dict(zip(self.data.names, self.data.item_counts().tolist(), strict=True))
        return np.array([held.get(name, 0) for name in names], np.int64)

    def counter(self, names: Sequence[str]) -> Callable[[Candidates], Counts]:
        """Counts itemsets of these sorted names in this party's rows."""
        selected = self.data.select(names)
        return Tally(selected).count if isinstance(selected, Baskets) else selected.counter()

    async def search(
        self,
        goal: Goal,
        names: list[str],
        counts: Counts | None,
        decide: Decide,
        holds: Holds | None = None,
        *,
        infer: bool = True,
    ) -> Findings:
        """Run the level loop from the frequent items. With hidden counts, `holds` tests rules."""
        net = self.net

        async def decide_level(candidates: Candidates) -> Verdict:
            length = candidates.shape[1]
            net.report(Progress(f"level {length}: {len(candidates):,} candidates"))
            with net.phase("level", length):
                return await decide(candidates)

        def report(level: LevelReport) -> None:
            net.report(LevelDone(level.length, level.candidates, level.frequent))

        net.report(LevelDone(1, None, len(names)))
        rules = None
        try:
            with net.phase("candidates"):
                itemsets = await find_itemsets(
                    names,
                    counts,
                    goal.transactions,
                    decide_level,
                    self.job.max_length,
                    report,
                    infer=infer,
                )
            if itemsets.counts is None and self.job.min_confidence is not None:
                assert holds is not None
                net.report(Progress("testing rules"))
                with net.phase("rules"):
                    rules = await find_rules(itemsets, holds)
        except LimitError as error:
            raise PublicLimitError(str(error)) from error
        return Findings(goal, itemsets, rules)
