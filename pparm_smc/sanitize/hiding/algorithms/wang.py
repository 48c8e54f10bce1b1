"""Wang's five algorithms, which hide a rule by lowering its confidence.

Confidence is the rule's support over its antecedent's. ISL and DCIS raise the denominator by
inserting the antecedent, and can run out of rows to insert it in. DSR, DCDS and DSC lower the
numerator by deleting an item of the consequent.
"""

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms import greedy
from pparm_smc.sanitize.hiding.algorithms.greedy import sort_rows
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase
from pparm_smc.sanitize.hiding.task import HidingTask


def isl(task: HidingTask) -> None:
    """Increase the support of the antecedent, in the shortest rows that lack part of each side."""
    db = task.db

    def best_rows(rule: Target) -> Ints:
        return sort_rows(greedy.lacking_part_of_each_side(db, rule), db.lengths)

    greedy.insert_antecedents(db, _by_antecedent(db), best_rows)


def dcis(task: HidingTask) -> None:
    """Increase the support of the antecedent, in the shortest rows that have neither side."""
    db = task.db

    def best_rows(rule: Target) -> Ints:
        return sort_rows(np.flatnonzero(~db.holds_any(rule.items)), db.lengths)

    greedy.insert_antecedents(db, _by_consequent(db), best_rows)


def dsr(task: HidingTask) -> None:
    """Decrease the support of the consequent, taking the rules by antecedent."""
    greedy.delete_from_shortest(task.db, _by_antecedent(task.db), _victim, task.db.lengths)


def dcds(task: HidingTask) -> None:
    """Decrease the support of the consequent, taking the rules by consequent."""
    greedy.delete_from_shortest(task.db, _by_consequent(task.db), _victim, task.db.lengths)


def dsc(task: HidingTask) -> None:
    """As DSR, but in one scan, so rows keep their rank as they get shorter."""
    greedy.delete_from_shortest(task.db, _by_antecedent(task.db), _victim, task.db.original_lengths)


def _victim(rule: Target) -> int:
    return rule.consequent[0]


def _by_antecedent(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda rule: (len(rule.items), rule.antecedent))


def _by_consequent(db: WorkingDatabase) -> list[Target]:
    return sorted(db.targets, key=lambda rule: (len(rule.items), rule.consequent))
