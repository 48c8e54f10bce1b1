"""The least harm as an integer program."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pparm_smc.sanitize.hiding.algorithms.integer_program import Deletions, Terms
from pparm_smc.sanitize.hiding.database import Ints, Target
from pparm_smc.sanitize.hiding.side_effects import Watch
from pparm_smc.sanitize.hiding.stakes import Stakes


class _Count(NamedTuple):
    """A count before any deletion, less the sum of some variables."""

    before: int
    hits: Ints


def least_harm(
    watch: Watch,
    targets: list[Target],
    stakes: Stakes,
    reach: Ints,
    *,
    edit_cost: float,
    start: tuple[Ints, Ints],
    seconds: float,
) -> tuple[Ints, Ints]:
    """The best deletions that the solver finds from `start` on. The sheet must have none."""
    sheet = watch.sheet
    program = Deletions(watch, targets, edit_cost)
    for target in targets:
        whole, left = (
            _Count(sheet.count(items), program.hits_on_items(items)) if items else None
            for items in (target.items, target.left)
        )
        assert whole
        _keep_unfound(program, whole, left, sheet.min_count, sheet.thresholds.confidence, [])

    which = stakes.itemsets()
    before = watch.original_counts[which].tolist()
    counts = dict(zip(which, map(_Count, before, program.hits_on_itemsets(which)), strict=True))
    top, bottom = stakes.confidence.as_integer_ratio()
    harms = program.variables(np.abs(stakes.worth))
    for at, side, worth, harm in zip(stakes.whole, stakes.left, stakes.worth, harms, strict=True):
        whole, left = counts[at], counts.get(side)
        if worth < 0:
            _keep_unfound(program, whole, left, stakes.min_count, stakes.confidence, [harm])
            continue
        slack = whole.before - stakes.min_count
        if reach[at] > slack:
            program.require([(whole.hits, 1), (harm, slack - reach[at])], most=slack)
        if left:
            slack = bottom * whole.before - top * left.before
            terms: Terms = [(whole.hits, bottom), (left.hits, -top), (harm, -bottom * reach[at])]
            program.require(terms, most=slack)

    values, _ = program.solve(seconds, start=program.values_for(*start))
    return start if values is None else program.chosen(values)


def _keep_unfound(
    program: Deletions,
    whole: _Count,
    left: _Count | None,
    min_count: int,
    confidence: Fraction | None,
    unless: list[int],
) -> None:
    """Require that a pattern is infrequent or, for a rule, unconfident, unless a variable is 1."""
    excess = whole.before - min_count + 1
    if left is None or confidence is None:
        program.require([(whole.hits, 1)], least=excess)
        return
    infrequent = program.variables(0)
    program.require([(whole.hits, 1), (infrequent, -excess)], least=0)
    top, bottom = confidence.as_integer_ratio()
    surplus = bottom * whole.before - top * left.before + 1
    release = ([*infrequent, *unless], surplus + top * len(left.hits))
    program.require([(whole.hits, bottom), (left.hits, -top), release], least=surplus)
