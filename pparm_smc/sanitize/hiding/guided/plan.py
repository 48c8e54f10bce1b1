"""The default algorithm, step by step. It only deletes, and it always hides everything."""

import time
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding.algorithms.border import sun_yu
from pparm_smc.sanitize.hiding.algorithms.greedy import minimal
from pparm_smc.sanitize.hiding.algorithms.integer_program import Deletions, Terms
from pparm_smc.sanitize.hiding.database import Sheet, Target
from pparm_smc.sanitize.hiding.guided.search import Search
from pparm_smc.sanitize.hiding.side_effects import Stakes, Watch

SOLVER_SECONDS = 2
_SOLVER_TERMS = 60_000  # about how many coefficients the program may have
_TINY_CELLS = 300  # up to here the solver also minimises the number of deletions
_BORDER_STEPS = 300_000_000
_STEPS_PER_PAIR = 2000  # of targets


def guided(watch: Watch, stakes: Stakes, seconds: float) -> list[str]:
    """Search, let the border method and the solver try to do better, and keep the best."""
    deadline = time.monotonic() + seconds
    sheet = watch.sheet
    targets = _independent(sheet)
    rows = sheet.full_rows(*targets)
    cells = int(np.count_nonzero(sheet.editable(targets)))
    reach = watch.reach(targets)
    counts = watch.original_counts
    at_risk = stakes[stakes.at_risk(counts, counts - reach)]
    exposed = watch.count(watch.everything, rows)
    terms = cells + exposed[at_risk.whole].sum() + exposed[at_risk.left[at_risk.left >= 0]].sum()
    plans: list[tuple[float, int, tuple[Ints, Ints]]] = []

    def judge() -> float:
        """Take the sheet's deletions as a plan, and give the least harm so far."""
        for pruned in (False, True):
            if pruned:
                _restore_needless(sheet)
            if not sheet.visible():
                harm = stakes.harm(counts - exposed + watch.count(watch.everything, rows))
                deletions = sheet.deletions()
                plans.append((harm, len(deletions[0]), deletions))
        plans.sort(key=lambda plan: plan[:2])
        sheet.undo_deletions()
        return plans[0][0]

    finished = Search(watch, targets, at_risk, reach).run(deadline)
    harm = judge()
    if harm and _border_steps(watch, targets) <= _BORDER_STEPS:
        sun_yu(watch)
        harm = judge()
    if (harm or cells <= _TINY_CELLS) and terms <= _SOLVER_TERMS:
        solved = least_harm(
            watch,
            targets,
            at_risk,
            reach,
            edit_cost=stakes.edit_cost(cells) if cells <= _TINY_CELLS else 0,
            start=plans[0][2],
            seconds=min(seconds, SOLVER_SECONDS),
        )
        sheet.delete(*solved)
        judge()
    sheet.delete(*plans[0][2])
    return [] if finished else ["the time limit ended the search: a longer one may lose less"]


def _border_steps(watch: Watch, targets: list[Target]) -> int:
    """Roughly the work of Sun and Yu's method, which weighs every row for every deletion."""
    sheet = watch.sheet
    weighing = sum((sheet.excess(t) + len(watch.border)) * sheet.count(t.items) for t in targets)
    return weighing + _STEPS_PER_PAIR * len(targets) ** 2


def _independent(sheet: Sheet) -> list[Target]:
    """The frequent targets, without those that go when a sensitive itemset within them goes."""
    itemsets = minimal(target for target in sheet.targets if not target.left)
    rules = [
        rule
        for rule in sheet.targets
        if rule.left and not any({*itemset.items} <= {*rule.items} for itemset in itemsets)
    ]
    return list(filter(sheet.excess, itemsets + rules))


def _restore_needless(sheet: Sheet) -> None:
    """Put back every deleted cell that can return without showing a target."""
    rows, items = _maybe_needless(sheet, sheet.targets, *sheet.deletions())
    while len(rows):
        row, item, rows, items = rows[:1], int(items[0]), rows[1:], items[1:]
        sheet.insert(row, item)
        held = set(np.flatnonzero(sheet.cells[:, row[0]]).tolist())
        if shown := [t for t in sheet.targets if held.issuperset(t.items) and sheet.need(t)]:
            sheet.delete(row, item)
            rows, items = _maybe_needless(sheet, shown, rows, items)


def _maybe_needless(
    sheet: Sheet, targets: list[Target], rows: Ints, items: Ints
) -> tuple[Ints, Ints]:
    """Rule out the cells that would give a row to a target that cannot take one more."""
    cells = sheet.cells.take(rows, axis=1)
    needed = np.zeros(len(rows), dtype=bool)
    for target in targets:
        least = (sheet.thresholds.confidence or 0) * sheet.count(target.left) if target.left else 0
        if sheet.count(target.items) + 1 >= max(sheet.min_count, least):
            nearly_full = cells[list(target.items)].sum(axis=0) == len(target.items) - 1
            needed |= nearly_full & (items == np.c_[list(target.items)]).any(axis=0)
    return rows[~needed], items[~needed]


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
