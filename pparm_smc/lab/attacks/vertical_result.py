"""A party deduces other parties' cells from the exact result of a vertical job.

Take an itemset X of the party's own items, and another party's item y. The party knows which
records have X, and count(X + y) says how many of those have y. That is a linear equation on y's
column. Where an equation can hold in only one way, it settles those cells, which may settle others.
The attack uses no message of the run, so it works against every exact protocol.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.data.baskets import Baskets
from pparm_smc.lab.attacks.demonstration import NAMES, Attempt, Demonstration, Experiment
from pparm_smc.mining.counting.bitsets import bitmaps
from pparm_smc.mining.itemsets import Counts, Itemsets, Mask
from pparm_smc.results.result import Result

_PARTIES = 3
_NOTHING_DEDUCED = "nothing"


class CountEquations(NamedTuple):
    """Among the records in the bitmap `records[i]`, exactly `counts[i]` have the item."""

    records: Words
    counts: Counts


def equations_from_result(own: Baskets, found: Itemsets) -> Iterator[tuple[str, CountEquations]]:
    """For each item y of another party: count(y), and count(X + y) for each X of its own."""
    is_own = np.isin(found.names, own.names)
    # Another party's column counts as full, so that ANDing an itemset leaves this party's part.
    columns = bitmaps(own.select(found.names))
    columns[~is_own] = bits.pack(np.ones(len(own), np.bool_))
    for item in np.flatnonzero(~is_own):
        records, counts = [columns[:0]], [np.zeros(0, np.int64)]
        for start, level in zip(found.starts, found.levels, strict=False):
            if found.counts is not None:
                holding = np.flatnonzero((level == item).any(axis=1))
                useful = holding[(~is_own[level[holding]]).sum(axis=1) == 1]
                records.append(np.bitwise_and.reduce(columns[level[useful]], axis=1))
                counts.append(found.counts[start + useful])
        yield found.names[item], CountEquations(np.concatenate(records), np.concatenate(counts))


def true_column(parts: list[Baskets], item: str) -> Mask:
    """For checking guesses only."""
    (holder,) = (part for part in parts if item in part.names)
    return np.diff(holder.select([item]).offsets) > 0


def deduce(equations: CountEquations, rows: int) -> tuple[Mask, Mask]:
    """The records that must have the item, and those that cannot. Equation 0 covers all.

    Where a count is used up, its other records lack the item. Where it needs all that are left,
    they have it. Each finding can settle further equations.
    """
    # Each equation also gives one on the records outside it.
    records = np.concatenate([equations.records, equations.records[:1] & ~equations.records])
    counts = np.concatenate([equations.counts, equations.counts[:1] - equations.counts])
    have, lack = np.zeros((2, bits.word_count(rows)), np.uint64)
    while True:
        unsettled = records & ~(have | lack)
        missing, undecided = counts - _popcounts(records & have), _popcounts(unsettled)
        full, empty = (undecided > 0) & (missing == undecided), (undecided > 0) & (missing == 0)
        if not (full | empty).any():
            return bits.unpack(have, rows), bits.unpack(lack, rows)
        have |= np.bitwise_or.reduce(unsettled[full], axis=0)
        lack |= np.bitwise_or.reduce(unsettled[empty], axis=0)


def demonstrate(experiment: Experiment) -> Demonstration:
    # Dealt in turn, the demo's one drug that implies a disease would go to the same party as it.
    parts = experiment.split(_PARTIES, "vertical", contiguous=experiment.data is None)
    shown, hidden = (
        experiment.run(parts, partition="vertical", hide_supports=hide, max_length=4, trace=False)
        for hide in (False, True)
    )
    columns = {item: true_column(parts, item) for item in shown.found.names}
    attempts = [_attempt(shown, "(default)", p, parts[p], columns) for p in range(_PARTIES)]
    best = max(range(_PARTIES), key=lambda party: attempts[party].right)
    attempts.append(_attempt(hidden, "--hide-supports", best, parts[best], columns))
    exposed = {
        item for each in attempts for item, told in each.guesses.items() if told != _NOTHING_DEDUCED
    }
    return Demonstration(
        f"Three parties hold different items of {shown.transactions:,} records, and mine itemsets "
        "of up to four. Each uses only its own columns and the result. If count(X + y) = count(X) "
        "for its items X, each record with X has y. If count(X + y) = count(y), no other record "
        "has y.",
        "cells",
        {
            item: _yes_no_text(columns[item], ~columns[item])
            for item in sorted(columns, key=lambda item: item not in exposed)
        },
        attempts,
        "The result itself says this, so no protocol resists. Hiding supports takes these "
        "equations away, but a rule with a high --min-confidence still tells much the same.",
    )


def _attempt(
    result: Result, option: str, party: int, own: Baskets, truth: dict[str, Mask]
) -> Attempt:
    guesses, right, wrong = {}, 0, 0
    for item, equations in equations_from_result(own, result.found):
        have, lack = deduce(equations, len(own))
        right += int((have & truth[item]).sum() + (lack & ~truth[item]).sum())
        wrong += int((have & ~truth[item]).sum() + (lack & truth[item]).sum())
        guesses[item] = _yes_no_text(have, lack)
    job = f"{result.protocol} {option}"
    return Attempt(job, [NAMES[party]], guesses, len(own) * len(guesses), right, wrong)


def _popcounts(bitmaps: Words) -> Counts:
    sizes: Counts = np.bitwise_count(bitmaps).sum(axis=1, dtype=np.int64)
    return sizes


def _yes_no_text(have: Mask, lack: Mask) -> str:
    return f"{have.sum():,} yes, {lack.sum():,} no" if (have | lack).any() else _NOTHING_DEDUCED
