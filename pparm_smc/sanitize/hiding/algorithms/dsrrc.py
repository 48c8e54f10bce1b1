"""The DSRRC family: edit the most sensitive rows first.

An item's sensitivity is the number of sensitive rules that hold it. A row's is the sum over its
items. A cluster is the visible rules that have one item on their right side.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy, by
from pparm_smc.sanitize.hiding.database import Sheet, Target


class Cluster(NamedTuple):
    victim: int
    rules: list[Target]


def dsrrc(sheet: Sheet) -> None:
    """The heaviest cluster first. Rows are ranked afresh, by that cluster's rules alone."""
    weights = {c.victim: sum(len(rule.items) for rule in c.rules) for c in _clusters(sheet)}
    _hide_clusters(
        sheet,
        rank=lambda cluster: (weights.get(cluster.victim, 0),),
        keys=lambda cluster: [-_row_sensitivity(sheet, cluster.rules)],
    )


def adsrrc(sheet: Sheet) -> None:
    """Rows and clusters are ranked once, by all rules. Ties go to the better supported item."""
    sizes = {cluster.victim: len(cluster.rules) for cluster in _clusters(sheet)}
    keys = [-_row_sensitivity(sheet, sheet.visible()), sheet.original_lengths]
    _hide_clusters(
        sheet,
        rank=lambda c: (sizes.get(c.victim, 0), sheet.original_supports[c.victim]),
        keys=lambda _: keys,
    )


def mdsrrc(sheet: Sheet) -> None:
    """Whenever a rule has been hidden, rank items and rows again by the rules that are left."""
    _hide_clusters(
        sheet,
        rank=lambda cluster: (len(cluster.rules), sheet.original_supports[cluster.victim]),
        keys=lambda _: [-_row_sensitivity(sheet, sheet.visible()), sheet.lengths],
    )


def rrlr(sheet: Sheet) -> None:
    """Move the left item from full rows to rows with neither side, so that its support stays."""
    keys = [-_row_sensitivity(sheet, sheet.visible()), sheet.original_lengths]

    def confidence(rule: Target) -> Fraction:
        return Fraction(sheet.count(rule.items), sheet.count(rule.left))

    def choose(sheet: Sheet, rule: Target) -> Choice:
        (item,) = rule.left
        sources = by(sheet.full_rows(rule), *keys)[: sheet.need(rule)]
        # Never back into a row that lost the item, or two rules could undo each other for ever.
        free = ~sheet.holds_any(rule.items) & ~sheet.original[item] & ~received[item]
        homes = by(np.flatnonzero(free), *keys)[: len(sources)]
        received[item, homes] = True
        return np.concatenate([sources, homes]), item

    def move(sheet: Sheet, rows: Ints, item: int) -> None:
        held = sheet.cells[item, rows]
        sheet.delete(rows[held], item)
        sheet.insert(rows[~held], item)

    received = np.zeros_like(sheet.cells)
    Strategy(lambda s: sorted(s.visible(), key=confidence, reverse=True), choose, move).run(sheet)


def _hide_clusters(
    sheet: Sheet, rank: Callable[[Cluster], tuple[int, ...]], keys: Callable[[Cluster], list[Ints]]
) -> None:
    def choose(sheet: Sheet, cluster: Cluster) -> Choice:
        # No ranking can change until a rule is hidden, so that many edits go together.
        touched = [rule for rule in sheet.visible() if cluster.victim in rule.items]
        quota = min(sheet.need(rule, cluster.victim) for rule in touched)
        return by(sheet.full_rows(*cluster.rules), *keys(cluster))[:quota], cluster.victim

    Strategy(lambda s: sorted(_clusters(s), key=rank, reverse=True)[:1], choose).run(sheet)


def _clusters(sheet: Sheet) -> list[Cluster]:
    rules: dict[int, list[Target]] = {}
    for rule in sheet.visible():
        for item in rule.right:
            rules.setdefault(item, []).append(rule)
    return [Cluster(item, rules[item]) for item in sorted(rules)]


def _row_sensitivity(sheet: Sheet, rules: Iterable[Target]) -> Ints:
    sensitivity = np.zeros(len(sheet.kept), dtype=np.int64)
    for rule in rules:
        for item in rule.items:
            sensitivity += sheet.cells[item]
    return sensitivity
