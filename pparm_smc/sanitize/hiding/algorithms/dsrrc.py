"""The DSRRC family: edit the most sensitive rows first.

An item's sensitivity is the number of sensitive rules that hold it. A row's is the sum over its
items. A cluster is the visible rules that have one item on their right side.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Strategy, Victims, sort_rows
from pparm_smc.sanitize.hiding.database import Target, WorkingDatabase


class Cluster(NamedTuple):
    victim: int
    rules: list[Target]


def dsrrc(db: WorkingDatabase) -> None:
    """The heaviest cluster first. Rows are ranked afresh, by that cluster's rules alone."""
    weights = {c.victim: sum(len(rule.items) for rule in c.rules) for c in _clusters(db)}
    _hide_clusters(
        db,
        rank=lambda cluster: (weights.get(cluster.victim, 0),),
        keys=lambda cluster: [-_row_sensitivity(db, cluster.rules)],
    )


def adsrrc(db: WorkingDatabase) -> None:
    """Rows and clusters are ranked once, by all rules. Ties go to the better supported item."""
    sizes = {cluster.victim: len(cluster.rules) for cluster in _clusters(db)}
    keys = [-_row_sensitivity(db, db.visible()), db.original_lengths]
    _hide_clusters(
        db,
        rank=lambda c: (sizes.get(c.victim, 0), db.original_supports[c.victim]),
        keys=lambda _: keys,
    )


def mdsrrc(db: WorkingDatabase) -> None:
    """Whenever a rule has been hidden, rank items and rows again by the rules that are left."""
    _hide_clusters(
        db,
        rank=lambda cluster: (len(cluster.rules), db.original_supports[cluster.victim]),
        keys=lambda _: [-_row_sensitivity(db, db.visible()), db.lengths],
    )


def rrlr(db: WorkingDatabase) -> None:
    """Move the left item from full rows to rows with neither side, so that its support stays."""
    keys = [-_row_sensitivity(db, db.visible()), db.original_lengths]

    def confidence(rule: Target) -> Fraction:
        return Fraction(db.support(rule.items), db.support(rule.antecedent))

    def choose(db: WorkingDatabase, rule: Target) -> Victims:
        (item,) = rule.antecedent
        sources = sort_rows(db.sensitive_transactions(rule), *keys)[: db.deletions_needed(rule)]
        # Never back into a row that lost the item, or two rules could undo each other for ever.
        free = ~db.holds_any(rule.items) & ~db.original[item] & ~received[item]
        homes = sort_rows(np.flatnonzero(free), *keys)[: len(sources)]
        received[item, homes] = True
        return np.concatenate([sources, homes]), item

    def move(db: WorkingDatabase, rows: Ints, item: int) -> None:
        held = db.cells[item, rows]
        db.delete(rows[held], item)
        db.insert(rows[~held], item)

    received = np.zeros_like(db.cells)
    Strategy(lambda s: sorted(s.visible(), key=confidence, reverse=True), choose, move).run(db)


def _hide_clusters(
    db: WorkingDatabase,
    rank: Callable[[Cluster], tuple[int, ...]],
    keys: Callable[[Cluster], list[Ints]],
) -> None:
    def choose(db: WorkingDatabase, cluster: Cluster) -> Victims:
        # No ranking can change until a rule is hidden, so that many edits go together.
        touched = [rule for rule in db.visible() if cluster.victim in rule.items]
        quota = min(db.deletions_needed(rule, cluster.victim) for rule in touched)
        return sort_rows(db.sensitive_transactions(*cluster.rules), *keys(cluster))[
            :quota
        ], cluster.victim

    Strategy(lambda s: sorted(_clusters(s), key=rank, reverse=True)[:1], choose).run(db)


def _clusters(db: WorkingDatabase) -> list[Cluster]:
    rules: dict[int, list[Target]] = {}
    for rule in db.visible():
        for item in rule.consequent:
            rules.setdefault(item, []).append(rule)
    return [Cluster(item, rules[item]) for item in sorted(rules)]


def _row_sensitivity(db: WorkingDatabase, rules: Iterable[Target]) -> Ints:
    sensitivity = np.zeros(len(db.kept), dtype=np.int64)
    for rule in rules:
        for item in rule.items:
            sensitivity += db.cells[item]
    return sensitivity
