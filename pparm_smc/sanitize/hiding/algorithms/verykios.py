"""The five algorithms of Verykios and others.

1.a lowers a rule's confidence by inserting its antecedent. 1.b and 2.a delete a victim item until
the rule is below either threshold. 2.b and 2.c delete until an itemset is infrequent.
"""

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms import greedy
from pparm_smc.sanitize.hiding.algorithms.greedy import sort_rows
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase
from pparm_smc.sanitize.hiding.task import HidingTask


def one_a(task: HidingTask) -> None:
    """Complete the antecedent in the rows that already have most of it."""
    db = task.db

    def best_rows(rule: Target) -> Ints:
        held = db.cells[list(rule.antecedent)].sum(axis=0)
        return sort_rows(greedy.lacking_part_of_each_side(db, rule), -held)

    greedy.insert_antecedents(db, db.targets, best_rows)


def one_b(task: HidingTask) -> None:
    """The victim is the consequent's item of least impact."""
    db, rules = task.db, task.db.targets
    greedy.delete_from_shortest(db, rules, lambda r: _least_impact(db, r.consequent), db.lengths)


def two_a(task: HidingTask) -> None:
    """The victim is the item of least impact, on either side."""
    db = task.db
    greedy.delete_from_shortest(db, db.targets, lambda r: _least_impact(db, r.items), db.lengths)


def two_b(task: HidingTask) -> None:
    """Delete the item of highest support from the shortest sensitive transactions."""
    db = task.db
    for target in _longest_then_most_supported(db):
        if excess := db.excess(target):
            victim = max(target.items, key=lambda item: db.support((item,)))
            db.delete(sort_rows(db.sensitive_transactions(target), db.lengths)[:excess], victim)


def two_c(task: HidingTask) -> None:
    """Delete each item in turn, from the first sensitive transactions."""
    db = task.db
    for target in _longest_then_most_supported(db):
        rows = db.sensitive_transactions(target)[: db.excess(target)]
        db.delete(rows, np.resize(target.items, len(rows)))


def _least_impact(db: WorkingDatabase, items: tuple[int, ...]) -> int:
    """Deleting an item spares only the subset without it, so spare the least supported one."""
    return min(items, key=lambda victim: db.support(tuple(i for i in items if i != victim)))


def _longest_then_most_supported(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda t: (-len(t.items), -db.support(t.items)))
