"""A party reads named people's cells from a vertical job, by editing nothing but its own file.

For a person p, it gives every other record the item "all but p". The result then has the count of
another party's item y, and the count of y with "all but p". They differ by 1 exactly if p has y.
Both counts are large, so no minimum count stops this. Noise does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError
from pparm_smc.job.spec import make_job
from pparm_smc.job.thresholds import minimum_count, parse_support
from pparm_smc.lab.attacks.demonstration import NAMES, Attempt, Demonstration, Experiment
from pparm_smc.lab.attacks.vertical_result import true_column
from pparm_smc.mining.itemsets import Mask
from pparm_smc.net.settings import LinkSettings
from pparm_smc.results.result import Result
from pparm_smc.runtime.local.job import run_job

PEOPLE = 100  # asked about in one job
JOBS = 30  # that each spend a whole budget on one person
_RECORDS = 5000  # at most, since the edited file has an item for nearly every record and person
_ROSTER = NAMES[:2]


def person(row: int) -> str:
    return f"person-{row + 1:04}"


def probe(row: int) -> str:
    return f"all but {person(row)}"


def edited_file(records: int, targets: Sequence[int]) -> Baskets:
    return Baskets.of([probe(row) for row in targets if row != own] for own in range(records))


def read_cells(result: Result, item: str, targets: Sequence[int]) -> dict[str, bool]:
    """A count that the result lacks tells nothing, and the guess is then no."""
    attacker, victim = _ROSTER
    # Under noise, both parties can seem to have an item, and its name is then qualified.
    plain = {f"{victim}:{item}": item} | {f"{attacker}:{probe(p)}": probe(p) for p in targets}
    counts = {
        frozenset(plain.get(name, name) for name in items): count or 0
        for items, count in result.itemsets
    }
    everyone = counts.get(frozenset([item]), 0)
    return {
        person(row): counts.get(frozenset([item, probe(row)]), everyone) < everyone
        for row in targets
    }


def demonstrate(experiment: Experiment) -> Demonstration:
    _, victim = experiment.split(len(_ROSTER), "vertical", _RECORDS, contiguous=True)
    item = _item_to_read(victim, experiment)
    column = true_column([victim], item)
    # The file holds this item alone, so a private job spends its whole budget on the attacker's
    # question. It has no ids: rows stand in the same order, which spares aligning them many times.
    victim = Baskets.of([item] * held for held in column.tolist())
    targets = _half_with(column)
    truth = {person(row): bool(column[row]) for row in targets}

    def attempt(job: str, batches: Sequence[Sequence[int]], **options: Any) -> Attempt:
        guesses: dict[str, bool] = {}
        for batch in batches:
            parts = [edited_file(len(victim), batch), victim]
            result = _run(parts, min_support=experiment.min_support, **options)
            guesses |= read_cells(result, item, batch)
        return Attempt.against_a_coin(job, _ROSTER[:1], _words(guesses), _words(truth))

    return Demonstration(
        f"Bob knows which of {len(victim):,} people have {item!r}. Alice wants to know that of "
        f"{len(targets)} of them, half of whom have it. For each such person p, she adds the item "
        '"all but p" to every other record of her own file, and runs the software unchanged. If '
        "that item lowers the count of Bob's, she says that p has his.",
        "people",
        _words(truth),
        [
            attempt("exact, one job", [targets]),
            attempt("--epsilon 1, one job", [targets], epsilon=1),
            attempt("--epsilon 1, a job each", [[row] for row in targets[:JOBS]], epsilon=1),
        ],
        "An exact result answers any question that a party can write into its own file, whatever "
        "the protocol. In a private one, the noise is far larger than one person. A better guess "
        "would not help: at epsilon 1, none can be right for more than about 73% of these people.",
        heading="id",
    )


def _item_to_read(victim: Baskets, experiment: Experiment) -> str:
    """The one that splits the people most evenly, of those that are frequent without any one."""
    counts, records = victim.item_counts(), len(victim)
    least = minimum_count(records, parse_support(experiment.min_support), None)
    useful = np.flatnonzero((counts > least) & (counts < records))
    if not len(useful):
        raise InputError(
            "Bob has no item that is frequent and that some records lack: lower --min-support"
        )
    return victim.names[min(useful, key=lambda item: abs(2 * counts[item] - records))]


def _half_with(column: Mask) -> list[int]:
    """Random people, in pairs of one with the item and one without, so that chance gets half."""
    random = np.random.default_rng()
    have, lack = (random.permutation(np.flatnonzero(side)) for side in (column, ~column))
    pairs = np.array(list(zip(have[: PEOPLE // 2], lack, strict=False)))
    return list(random.permuted(pairs, axis=1).ravel().tolist())


def _run(parts: list[Baskets], **options: Any) -> Result:
    catalog = [name for part in parts for name in part.names]
    job = make_job(len(parts), partition="vertical", catalog=catalog, max_length=2, **options)
    return run_job(job, _ROSTER, parts.copy, LinkSettings(), lambda party, event: None, "memory")


def _words(cells: dict[str, bool]) -> dict[str, str]:
    return {who: "yes" if held else "no" for who, held in cells.items()}
