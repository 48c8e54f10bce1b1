"""A genetic search for the deletions with the fewest side effects, on pymoo.

A genome has a random key for each cell that could go. Each target also has a key for each of its
items, and one for how much it prefers short rows, so that one gene can change many choices. A
genome is decoded by deleting the cells with the lowest sums until all is hidden, so each is valid.
"""

import time
from typing import Any

import numpy as np

from pparm_smc.errors import require
from pparm_smc.sanitize.arrays import Floats
from pparm_smc.sanitize.hiding.algorithms.greedy import until_stable
from pparm_smc.sanitize.hiding.task import HidingTask

GENERATIONS = 30
ELITES, OFFSPRING, MUTANTS = 6, 18, 4
_TARGET_KEY_WEIGHT = 3  # the weight of a target's keys, against a cell's


def genetic(task: HidingTask) -> list[str]:
    """Biased random-key genetic algorithm. Its seed is fixed."""
    db, tracker, protected = task.db, task.tracker, task.protected
    deadline = time.monotonic() + task.options.time_limit
    brkga = require("pymoo.algorithms.soo.nonconvex.brkga", "genetic")
    problems = require("pymoo.problems.functional", "genetic")
    rows = db.sensitive_transactions(*db.targets)
    candidate_cells = db.candidate_cells(db.targets)[:, rows]
    cells = int(np.count_nonzero(candidate_cells))
    first_gene, genes = {}, cells
    for target in db.targets:
        first_gene[target], genes = genes, genes + 1 + len(target.items)
    which = tracker.containing_any(protected.itemsets(), range(len(db.names)))
    elsewhere = tracker.original_counts[which] - tracker.support(which, rows)

    def decode(genome: Floats) -> None:
        cell_keys = np.ones(candidate_cells.shape)
        cell_keys[candidate_cells] = genome[:cells]
        db.undo_deletions()
        for target in until_stable(db, db.visible):
            victims, need = db.candidate_victims(target)
            full = db.sensitive_transactions(target)
            target_keys = genome[first_gene[target] :][: 1 + len(victims)]
            shortness, *item_keys = _TARGET_KEY_WEIGHT * target_keys
            keys = cell_keys[list(victims)][:, rows.searchsorted(full)] + np.c_[item_keys]
            keys += shortness * np.log1p(db.lengths[full])
            lowest = keys.min(axis=0).argsort()[:need]
            db.delete(full[lowest], np.array(victims)[keys.argmin(axis=0)[lowest]])

    def fitness(genome: Floats) -> float:
        decode(genome)
        counts = tracker.original_counts.copy()
        counts[which] = elsewhere + tracker.support(which, rows)
        return protected.side_effects(counts) + protected.edit_cost(cells) * len(db.deletions()[0])

    search: Any = brkga.BRKGA(n_elites=ELITES, n_offsprings=OFFSPRING, n_mutants=MUTANTS)
    problem = problems.FunctionalProblem(genes, fitness, xl=0.0, xu=1.0)
    search.setup(problem, termination=("n_gen", GENERATIONS), seed=0)
    search.next()
    while search.has_next() and time.monotonic() < deadline:
        search.next()
    decode(search.opt[0].X)
    return ["the time limit ended the search"] if search.has_next() else []
