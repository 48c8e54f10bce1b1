"""A party rebuilds the others' records from a horizontal job, by adding rows to its own file.

It adds T rows that hold every item, and asks for a minimum count of T. Every itemset is then
frequent, so the result has every count. Those fix how many records there are of each kind, by
inclusion and exclusion (Möbius inversion).
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError
from pparm_smc.lab.attacks.demonstration import NAMES, Attempt, Demonstration, Experiment
from pparm_smc.results.result import Result
from pparm_smc.util.text import list_entry

ADDED_ROWS = 10
_PARTIES = 3
_ITEMS = 10  # the commonest of the attacker's. Each more doubles the itemsets


def records_in(result: Result, items: Sequence[str]) -> Counter[str]:
    """How many records hold exactly each set of `items`. A set's position is its bit mask."""
    bit = {item: 1 << position for position, item in enumerate(items)}
    cells = np.zeros(2 ** len(items), np.int64)
    cells[0] = result.transactions
    for itemset, count in result.itemsets:
        cells[sum(bit[item] for item in itemset)] = count
    for step in bit.values():
        halves = cells.reshape(-1, 2, step)
        halves[:, 0] -= halves[:, 1]
    return Counter(
        {
            _spelled(item for item in items if mask & bit[item]): int(cells[mask])
            for mask in np.flatnonzero(cells)
        }
    )


def demonstrate(experiment: Experiment) -> Demonstration:
    own, *others = experiment.split(_PARTIES, "horizontal")
    items = sorted(own.names[item] for item in np.argsort(-own.item_counts())[:_ITEMS])
    if not items:
        raise InputError("Alice's records hold no item, so there is nothing to show")
    edited = Baskets.of([*own.select(items), *[items] * ADDED_ROWS])
    truth = Counter(_spelled(row) for part in others for row in part.select(items))

    def attempt(job: str, **options: Any) -> Attempt:
        options |= {"min_support": None, "min_count": ADDED_ROWS, "catalog": items}
        result = experiment.run([edited, *others], trace=False, **options)
        guesses = records_in(result, items) - Counter(map(_spelled, edited))
        right = sum(truth[kind] == number for kind, number in guesses.items())
        return Attempt(job, NAMES[:1], dict(guesses), len(truth), right, len(guesses) - right)

    return Demonstration(
        f"Bob and Carol hold {truth.total():,} records. Alice adds {ADDED_ROWS} rows with all of "
        f"her {len(items)} commonest items to her own file, and asks for a minimum count of "
        f"{ADDED_ROWS}. Every itemset of those items is then frequent. From the counts, she works "
        "out how many of the others' records there are of each kind.",
        "kinds of record",
        dict(truth.most_common()),
        [attempt("exact"), attempt("--epsilon 1", epsilon=1)],
        "The exact result is the others' data, down to kinds of record that only one person has. "
        "The private result shows the common kinds roughly, as it is meant to, but a rare kind is "
        "lost among those that the noise makes up.",
        heading="record",
    )


def _spelled(items: Iterable[str]) -> str:
    return ", ".join(map(list_entry, items)) or "(none of these)"
