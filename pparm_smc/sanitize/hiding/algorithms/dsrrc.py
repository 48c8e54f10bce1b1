"""The DSRRC family, which hides rules by editing the most sensitive transactions first.

An item's sensitivity is the number of sensitive rules that hold it. A transaction's is the sum over
its items. A cluster is the visible rules that share an item of their consequents, and that item is
its victim, so one deletion can serve several rules.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import sort_rows, until_stable
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase
from pparm_smc.sanitize.hiding.task import HidingTask


class RuleCluster(NamedTuple):
    victim: int
    rules: list[Target]


def dsrrc(task: HidingTask) -> None:
    """The heaviest cluster first. Rows are ranked afresh, by that cluster's rules alone."""
    db = task.db
    weights = {c.victim: sum(len(rule.items) for rule in c.rules) for c in _clusters(db)}
    _hide_clusters(
        db,
        rank=lambda cluster: (weights.get(cluster.victim, 0),),
        keys=lambda cluster: [-_row_sensitivity(db, cluster.rules)],
    )


def adsrrc(task: HidingTask) -> None:
    """Rows and clusters are ranked once, by all rules. Ties go to the better supported item."""
    db = task.db
    sizes = {cluster.victim: len(cluster.rules) for cluster in _clusters(db)}
    keys = [-_row_sensitivity(db, db.visible()), db.original_lengths]
    _hide_clusters(
        db,
        rank=lambda c: (sizes.get(c.victim, 0), db.original_supports[c.victim]),
        keys=lambda _: keys,
    )


def mdsrrc(task: HidingTask) -> None:
    """Whenever a rule has been hidden, rank items and rows again by the rules that are left."""
    db = task.db
    _hide_clusters(
        db,
        rank=lambda cluster: (len(cluster.rules), db.original_supports[cluster.victim]),
        keys=lambda _: [-_row_sensitivity(db, db.visible()), db.lengths],
    )


def rrlr(task: HidingTask) -> None:
    """Move the antecedent's item to rows with neither side, so that its support stays."""
    db = task.db
    keys = [-_row_sensitivity(db, db.visible()), db.original_lengths]

    def confidence(rule: Target) -> Fraction:
        return Fraction(db.support(rule.items), db.support(rule.antecedent))

    received = np.zeros_like(db.cells)
    for rule in until_stable(db, lambda: sorted(db.visible(), key=confidence, reverse=True)):
        (item,) = rule.antecedent
        sources = sort_rows(db.sensitive_transactions(rule), *keys)[: db.deletions_needed(rule)]
        # Never back into a row that lost the item, or two rules could undo each other for ever.
        free = ~db.holds_any(rule.items) & ~db.original[item] & ~received[item]
        destinations = sort_rows(np.flatnonzero(free), *keys)[: len(sources)]
        received[item, destinations] = True
        db.delete(sources, item)
        db.insert(destinations, item)


def _hide_clusters(
    db: WorkingDatabase,
    rank: Callable[[RuleCluster], tuple[int, ...]],
    keys: Callable[[RuleCluster], list[Ints]],
) -> None:
    while clusters := _clusters(db):
        cluster = max(clusters, key=rank)
        # No ranking can change until a rule is hidden, so that many edits go together.
        touched = [rule for rule in db.visible() if cluster.victim in rule.items]
        quota = min(db.deletions_needed(rule, cluster.victim) for rule in touched)
        rows = sort_rows(db.sensitive_transactions(*cluster.rules), *keys(cluster))
        db.delete(rows[:quota], cluster.victim)


def _clusters(db: WorkingDatabase) -> list[RuleCluster]:
    rules: dict[int, list[Target]] = {}
    for rule in db.visible():
        for item in rule.consequent:
            rules.setdefault(item, []).append(rule)
    return [RuleCluster(item, rules[item]) for item in sorted(rules)]


def _row_sensitivity(db: WorkingDatabase, rules: Iterable[Target]) -> Ints:
    sensitivity = np.zeros(len(db.kept), dtype=np.int64)
    for rule in rules:
        for item in rule.items:
            sensitivity += db.cells[item]
    return sensitivity
