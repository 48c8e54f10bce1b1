"""The K commonest itemsets, exactly, while opening few others.

The threshold is not known beforehand, and a guess that is too low could open millions. So the
search goes best first. Its frontier holds the candidates whose subsets are all open, with their
counts as shares. Each step has `select` find a threshold that at most b of them reach, and opens
those. It ends when none reaches the K-th largest count so far.

Call an itemset good if it reaches the final threshold, and let F be their number. A step that opens
any other itemset also opens all good ones of the frontier, and so completes a further level of
them. There are at most log2(F) levels, so b = F / log2(F) wastes F openings at most.

Items have no names until they are opened, so they come in stages, each searched to its threshold.
All that a stage finds is good unless the stage is the last, whose items may be wasted too. The two
kinds of waste share one allowance.
"""

from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.rings import Elements
from pparm_smc.mining.apriori import Verdict
from pparm_smc.mining.itemsets import Candidates, Mask
from pparm_smc.mining.search import search, with_targets
from pparm_smc.mpc import selection
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.threshold import SharedSums
from pparm_smc.net.events import Progress
from pparm_smc.protocols.items import FindItems, FrequentItems
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.protocols.release import Goal
from pparm_smc.results.filters import kth_largest
from pparm_smc.util.arrays import Indexes, row_keys

# Rare items are many, and dear to count. They become candidates in steps of these factors.
_FIRST_DESCENT, _DESCENT = 64, 16


async def find_top(party: Party, session: Session, goal: Goal, find_items: FindItems) -> Findings:
    """`goal` has the least count that may be opened, and the findings have the K-th largest.

    Reveals: the itemsets that reach the final threshold and at most as many others, with their
    counts, and how many candidates reach each threshold that is tried.
    Assumes: semi-honest parties, of whom at most t collude.
    Rounds: those of the items for each stage; those of counting and `select`, and 4, for each of
    about 2 log2(K) steps.
    """
    net, release, top = party.net, party.release, party.job.top
    assert top is not None
    release.declare("how many candidates reach each threshold that is tried", selection.LABEL)
    # Every itemset that reaches `known` is open, and good: there are `good`, with `named` items.
    known = lowest = goal.transactions + 1
    good = named = 0
    for descent in chain([_FIRST_DESCENT], repeat(_DESCENT)):
        lowest = max(goal.min_count, lowest // descent)
        with net.phase("level", 1):
            candidates = await find_items(lowest)
            sums = await candidates.sums()
        while True:
            allowance = max(top, good)
            with net.phase("level", 1):
                more = await selection.select(
                    session.gates, sums, max(allowance // 2, 1), lowest, known, guess=lowest
                )
                items = await candidates.reaching(more.threshold)
            stage = _Stage(party, session, Goal(goal.transactions, more.threshold), items)
            with net.phase("top"):
                await stage.run(known, allowance - (len(items.names) - named))
                if stage.is_enough or more.threshold == goal.min_count:
                    return await stage.findings()
            known, good, named = more.threshold, stage.opened, len(items.names)
            if known == lowest:
                break
    raise AssertionError("the descent ends at the minimum count")


class _Counted:
    """The candidates of one length so far, in the order of their keys."""

    def __init__(self, keys: NDArray[Any], shares: Elements) -> None:
        self.keys, self.shares = keys, shares
        self.counts = np.zeros(len(keys), np.int64)  # 0 until opened

    def lacks(self, keys: NDArray[Any]) -> Mask:
        lacking: Mask = self.keys.take(self.keys.searchsorted(keys), mode="clip") != keys
        return lacking

    def insert(self, keys: NDArray[Any], shares: Elements) -> None:
        places = self.keys.searchsorted(keys)
        self.keys = np.insert(self.keys, places, keys)
        self.shares = np.insert(self.shares, places, shares)
        self.counts = np.insert(self.counts, places, 0)


class _Stage:
    """The best-first search among some items, down to a threshold that they all reach."""

    def __init__(self, party: Party, session: Session, goal: Goal, items: FrequentItems) -> None:
        assert items.counts is not None and party.job.top is not None
        self._party, self._session, self._items, self._top = party, session, items, party.job.top
        self._total, self._threshold = goal
        self._constraints = party.constraints(items.names, items.owners)
        self._counted: dict[int, _Counted] = {}  # by length
        self._frontier: list[Candidates] = []
        singles = np.arange(len(items.names), dtype=np.int32)[:, None]
        self._ranked = items.counts[self._constraints.wants(singles)]  # the open counts that rank
        self._threshold = max(self._threshold, kth_largest(self._ranked, self._top))
        self.opened = len(items.names)

    @property
    def is_enough(self) -> bool:
        return len(self._ranked) >= self._top

    async def run(self, known: int, allowance: int) -> None:
        """Open all that are good, and at most `allowance` others."""
        net, release, session, ring = (
            self._party.net,
            self._party.release,
            self._session,
            self._items.ring,
        )
        # The stage before has shown that all which reach `known` are good.
        while known <= self._total and len(shares := await self._find_frontier()):
            verdict = await release.frequent(session, ring, shares, known)
            if not verdict.frequent.any():
                break
            self._record(verdict)

        guess = known
        while len(shares := await self._find_frontier()):
            net.report(Progress(f"finding the top {self._top:,}: {self.opened:,} itemsets so far"))
            # Most of what is open is good, so a search that is long can take longer steps.
            by_size = self.opened // (4 * self.opened.bit_length())
            most = max(allowance // self._top.bit_length(), by_size, 1)
            sums = await SharedSums.of(session, shares, self._total, ring)
            guess, size, reached = await selection.select(
                session.gates, sums, most, self._threshold, self._total + 1, guess
            )
            if not size:
                break
            frequent = await session.gates.open("frequent", reached, len(shares))
            self._record(Verdict(frequent, await release.counts(session, ring, shares[frequent])))

    async def findings(self) -> Findings:
        items, release = self._items, self._party.release

        async def decide(candidates: Candidates) -> Verdict:
            targets = self._constraints.targets
            if targets is None or targets[candidates[0]].any():
                return await self._recall(candidates)
            self.opened += len(candidates)  # antecedents, which are counted only now
            counts = await release.counts(self._session, items.ring, await items.shares(candidates))
            return Verdict(np.ones(len(candidates), np.bool_), counts)

        itemsets = await search(self._constraints, items.counts, self._total, decide, infer=False)
        release.declare(f"in the search for the top, {self.opened:,} itemsets in all")
        goal = Goal(self._total, self._threshold)
        return Findings(goal, itemsets, None, release.revealed, owners=items.owners)

    async def _find_frontier(self) -> Elements:
        """Run the level loop on what is open. Returns the shares of the candidates that are not."""
        constraints, counts = self._constraints, self._items.counts
        self._frontier = []
        if constraints.targets is None:
            await search(constraints, counts, self._total, self._recall, infer=False)
        else:
            await with_targets(constraints, counts, self._recall, infer=False)
        parts = [counted.shares[places] for counted, places in map(self._find, self._frontier)]
        return np.concatenate([np.zeros(0, self._items.ring.dtype), *parts])

    async def _recall(self, candidates: Candidates) -> Verdict:
        """Which candidates are open and reach the threshold. New ones are counted, as shares."""
        keys, length = row_keys(candidates, len(self._items.names)), candidates.shape[1]
        if (counted := self._counted.get(length)) is None:
            counted = self._counted[length] = _Counted(keys, await self._items.shares(candidates))
        elif (new := counted.lacks(keys)).any():
            counted.insert(keys[new], await self._items.shares(candidates[new]))
        counts = counted.counts[counted.keys.searchsorted(keys)]
        self._frontier.append(candidates[counts == 0])
        return Verdict(counts >= self._threshold, counts[counts >= self._threshold])

    def _record(self, verdict: Verdict) -> None:
        """Keep the counts of the frontier that were opened, and raise the threshold."""
        assert verdict.counts is not None
        counts = np.zeros(len(verdict.frequent), np.int64)
        counts[verdict.frequent] = verdict.counts
        for rows in self._frontier:
            its, counts = counts[: len(rows)], counts[len(rows) :]
            rows, its = rows[its > 0], its[its > 0]
            counted, places = self._find(rows)
            counted.counts[places] = its
            self._ranked = np.append(self._ranked, its[self._constraints.wants(rows)])
        self.opened += len(verdict.counts)
        self._party.release.bounds.check_size("itemsets", self.opened)
        self._threshold = max(self._threshold, kth_largest(self._ranked, self._top))

    def _find(self, rows: Candidates) -> tuple[_Counted, Indexes]:
        counted = self._counted[rows.shape[1]]
        return counted, counted.keys.searchsorted(row_keys(rows, len(self._items.names)))
