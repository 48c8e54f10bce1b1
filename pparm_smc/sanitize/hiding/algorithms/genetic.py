"""A genetic search for the deletions with the fewest side effects, on pymoo.

A genome has a random key for each cell that could go. So that a good habit can spread by one gene,
each target also has a key for each of its items, and one for how much it prefers short rows. It is
decoded by deleting the cells with the lowest sums until all is hidden, so each is a solution.
"""

import time
from typing import Any

import numpy as np

from pparm_smc.errors import require
from pparm_smc.sanitize.arrays import Floats
from pparm_smc.sanitize.hiding.algorithms.greedy import Choice, Strategy
from pparm_smc.sanitize.hiding.database import Sheet, Target
from pparm_smc.sanitize.hiding.side_effects import Stakes, Watch

GENERATIONS = 30
ELITES, OFFSPRING, MUTANTS = 6, 18, 4
_HABIT = 3  # the weight of a target's keys, against a cell's


def genetic(watch: Watch, stakes: Stakes, seconds: float) -> list[str]:
    """Biased random-key genetic algorithm. Its seed is fixed."""
    deadline = time.monotonic() + seconds
    brkga = require("pymoo.algorithms.soo.nonconvex.brkga", "genetic")
    problems = require("pymoo.problems.functional", "genetic")
    sheet = watch.sheet
    rows = sheet.full_rows(*sheet.targets)
    editable = sheet.editable(sheet.targets)[:, rows]
    cells = int(np.count_nonzero(editable))
    first_gene, genes = {}, cells
    for target in sheet.targets:
        first_gene[target], genes = genes, genes + 1 + len(target.items)
    which = watch.sharing(stakes.itemsets(), range(len(sheet.names)))
    elsewhere = watch.original_counts[which] - watch.count(which, rows)

    def decode(genome: Floats) -> None:
        cell_keys = np.ones(editable.shape)
        cell_keys[editable] = genome[:cells]

        def choose(sheet: Sheet, target: Target) -> Choice:
            victims, need = sheet.cheapest_way(target)
            full = sheet.full_rows(target)
            shortness, *item_keys = _HABIT * genome[first_gene[target] :][: 1 + len(victims)]
            keys = cell_keys[list(victims)][:, rows.searchsorted(full)] + np.c_[item_keys]
            keys += shortness * np.log1p(sheet.lengths[full])
            lowest = keys.min(axis=0).argsort()[:need]
            return full[lowest], np.array(victims)[keys.argmin(axis=0)[lowest]]

        sheet.undo_deletions()
        Strategy(Sheet.visible, choose).run(sheet)

    def side_effects(genome: Floats) -> float:
        decode(genome)
        counts = watch.original_counts.copy()
        counts[which] = elsewhere + watch.count(which, rows)
        return stakes.harm(counts) + stakes.edit_cost(cells) * len(sheet.deletions()[0])

    search: Any = brkga.BRKGA(n_elites=ELITES, n_offsprings=OFFSPRING, n_mutants=MUTANTS)
    problem = problems.FunctionalProblem(genes, side_effects, xl=0.0, xu=1.0)
    search.setup(problem, termination=("n_gen", GENERATIONS), seed=0)
    search.next()
    while search.has_next() and time.monotonic() < deadline:
        search.next()
    decode(search.opt[0].X)
    return ["the time limit ended the search"] if search.has_next() else []
