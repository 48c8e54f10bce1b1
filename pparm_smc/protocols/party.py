"""One party in one job, and the steps that every protocol has in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import LimitError, PublicLimitError
from pparm_smc.job.spec import Job
from pparm_smc.mining.apriori import Decide, Verdict, find_itemsets
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Counts, Itemsets
from pparm_smc.mining.rules import Holds, Rules, find_rules
from pparm_smc.mpc.session import Session
from pparm_smc.net.events import LevelDone, Progress
from pparm_smc.protocols.release import Goal, Release

if TYPE_CHECKING:
    from pparm_smc.cluster.shards import Shards
    from pparm_smc.net.network import Network

Records: TypeAlias = "Baskets | Shards"  # a party's records, here or on its cluster


class Findings(NamedTuple):
    """What every party ends with. It has rules only where they took a protocol to find."""

    goal: Goal
    itemsets: Itemsets
    rules: Rules | None
    revealed: list[str]
    privacy: dict[str, Any] | None = None  # as in the result
    details: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Party:
    """What a mining protocol is given: its network, the job, its own data, and the release."""

    net: "Network"
    job: Job
    data: Records
    release: Release

    @property
    def baskets(self) -> Baskets:
        """The rows themselves, which a vertical party always has at hand."""
        assert isinstance(self.data, Baskets)
        return self.data

    async def session(self) -> Session:
        """Start the gates that the protocol's row names, for the job's collusion bound."""
        return await Session.start(self.net, self.job.collusion, self.job.protocol.backend)

    def goal(self, transactions: int) -> Goal:
        """The minimum count that follows from N, once all parties know N."""
        return self.release.goal(transactions)

    def item_counts(self, names: Sequence[str]) -> Counts:
        """How many of this party's rows hold each name."""
        held = dict(zip(self.data.names, self.data.item_counts().tolist(), strict=True))
        return np.array([held.get(name, 0) for name in names], np.int64)

    def counter(self, names: Sequence[str]) -> Callable[[Candidates], Counts]:
        """Counts itemsets of these sorted names in this party's rows."""
        selected = self.data.select(names)
        return (
            SupportCounter(selected).count if isinstance(selected, Baskets) else selected.counter()
        )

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
        found: list[int] = []  # how many itemsets, at each level

        async def decide_level(candidates: Candidates) -> Verdict:
            length = candidates.shape[1]
            net.report(Progress(f"level {length}: {len(candidates):,} candidates"))
            with net.phase("level", length):
                return await decide(candidates)

        def level_done(length: int, candidates: int | None, frequent: int) -> None:
            net.report(LevelDone(length, candidates, frequent))
            found.append(frequent)
            self.release.bounds.check_size("itemsets", sum(found))

        level_done(1, None, len(names))
        rules = None
        try:
            with net.phase("candidates"):
                itemsets = await find_itemsets(
                    names,
                    counts,
                    goal.transactions,
                    decide_level,
                    self.job.max_length,
                    lambda level: level_done(level.length, level.candidates, level.frequent),
                    infer=infer,
                )
            if itemsets.counts is None and self.job.min_confidence is not None:
                assert holds is not None
                net.report(Progress("testing rules"))
                with net.phase("rules"):
                    rules = await find_rules(itemsets, holds)
        except LimitError as error:
            raise PublicLimitError(str(error)) from error
        return Findings(goal, itemsets, rules, self.release.revealed)
