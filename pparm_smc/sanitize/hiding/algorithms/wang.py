"""Wang's five: raise the support of a rule's left side, or lower that of its right side."""

from collections.abc import Callable

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import (
    Strategy,
    Victims,
    ranked,
    shortest_sensitive,
    sort_rows,
)
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase


def completing_antecedent(
    rows: Callable[[WorkingDatabase, Target], Ints],
) -> Callable[[WorkingDatabase, Target], Victims]:
    """Choose the cells that put a rule's whole left side into the best rows."""

    def choose(db: WorkingDatabase, target: Target) -> Victims:
        chosen = rows(db, target)[: db.insertions_needed(target)]
        return np.repeat(chosen, len(target.antecedent)), np.tile(target.antecedent, len(chosen))

    return choose


def lacking_part_of_each_side(db: WorkingDatabase, target: Target) -> Ints:
    return np.flatnonzero(~db.holds_all(target.antecedent) & ~db.holds_all(target.consequent))


def first_consequent_item(db: WorkingDatabase, target: Target) -> int:
    return target.consequent[0]


def _by_antecedent(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda target: (len(target.items), target.antecedent))


def _by_consequent(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda target: (len(target.items), target.consequent))


def _shortest_incomplete(db: WorkingDatabase, target: Target) -> Ints:
    return sort_rows(lacking_part_of_each_side(db, target), db.lengths)


def _shortest_with_neither_side(db: WorkingDatabase, target: Target) -> Ints:
    return sort_rows(np.flatnonzero(~db.holds_any(target.items)), db.lengths)


def _shortest_in_one_scan(db: WorkingDatabase, target: Target) -> Ints:
    return sort_rows(db.sensitive_transactions(target), db.original_lengths)


ISL = Strategy(_by_antecedent, completing_antecedent(_shortest_incomplete), WorkingDatabase.insert)
DCIS = Strategy(
    _by_consequent, completing_antecedent(_shortest_with_neither_side), WorkingDatabase.insert
)
DSR = Strategy(
    _by_antecedent,
    ranked(shortest_sensitive, first_consequent_item, WorkingDatabase.deletions_needed),
)
DCDS = Strategy(
    _by_consequent,
    ranked(shortest_sensitive, first_consequent_item, WorkingDatabase.deletions_needed),
)
DSC = Strategy(
    _by_antecedent,
    ranked(_shortest_in_one_scan, first_consequent_item, WorkingDatabase.deletions_needed),
)
