"""The five algorithms of Verykios and others: 1.a, 1.b and 2.a hide rules, 2.b and 2.c itemsets."""

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import (
    Strategy,
    Victims,
    as_listed,
    ranked,
    shortest_sensitive,
    sort_rows,
    until_infrequent,
)
from pparm_smc.sanitize.hiding.algorithms.wang import (
    completing_antecedent,
    lacking_part_of_each_side,
)
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase


def _nearest_to_antecedent(db: WorkingDatabase, target: Target) -> Ints:
    held = db.cells[list(target.antecedent)].sum(axis=0)
    return sort_rows(lacking_part_of_each_side(db, target), -held)


def _least_impact(db: WorkingDatabase, items: tuple[int, ...]) -> int:
    """Deleting an item spares only the subset without it, so spare the least supported one."""
    return min(items, key=lambda victim: db.support(tuple(i for i in items if i != victim)))


def _consequent_item(db: WorkingDatabase, target: Target) -> int:
    return _least_impact(db, target.consequent)


def _any_item(db: WorkingDatabase, target: Target) -> int:
    return _least_impact(db, target.items)


def _longest_then_most_supported(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda t: (-len(t.items), -db.support(t.items)))


def _most_supported_item(db: WorkingDatabase, target: Target) -> int:
    return max(target.items, key=lambda item: db.support((item,)))


def _round_robin(db: WorkingDatabase, target: Target) -> Victims:
    rows = db.sensitive_transactions(target)[: db.excess(target)]
    return rows, np.resize(target.items, len(rows))


ONE_A = Strategy(as_listed, completing_antecedent(_nearest_to_antecedent), WorkingDatabase.insert)
ONE_B = Strategy(
    as_listed, ranked(shortest_sensitive, _consequent_item, WorkingDatabase.deletions_needed)
)
TWO_A = Strategy(as_listed, ranked(shortest_sensitive, _any_item, WorkingDatabase.deletions_needed))
TWO_B = Strategy(
    _longest_then_most_supported, ranked(shortest_sensitive, _most_supported_item, until_infrequent)
)
TWO_C = Strategy(_longest_then_most_supported, _round_robin)
