"""Hide patterns, measure a release, and compare the algorithms.

`data` is a path, an iterable of baskets or a DataFrame, and `reading` holds the options of its
layout, as for `mine`. `sensitive` is the path of a file, or a list of its lines or of itemsets.
"""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.source import Source
from pparm_smc.data.writing.writer import check_rewrite, rewrite, write_baskets
from pparm_smc.errors import InputError, PparmError, RunError
from pparm_smc.job.question import Thresholds
from pparm_smc.sanitize.arrays import Ints
from pparm_smc.sanitize.hiding import registry
from pparm_smc.sanitize.hiding.comparison import HidingComparison, HidingTrial
from pparm_smc.sanitize.hiding.database import WorkingDatabase
from pparm_smc.sanitize.hiding.metrics import Evaluation, measure
from pparm_smc.sanitize.hiding.mined import MinedDatabase
from pparm_smc.sanitize.hiding.patterns import Pattern, Sensitive, listed, read_patterns
from pparm_smc.sanitize.hiding.registry import ALGORITHMS, DEFAULT, Algorithm
from pparm_smc.sanitize.hiding.task import HidingTask
from pparm_smc.sanitize.hiding.unknowns import as_table_cells, certain
from pparm_smc.sanitize.inputs import Dataset
from pparm_smc.sanitize.options import HidingOptions, lowered
from pparm_smc.util.files import check_output
from pparm_smc.util.options import keywords


@dataclass(frozen=True)
class HidingResult:
    """The edited `baskets`, which give lists of names when iterated, and what the edits cost."""

    baskets: Baskets
    algorithm: str
    evaluation: Evaluation
    notes: list[str]


@dataclass(frozen=True)
class Sanitization:
    """`visible` is what still shows, at the thresholds less the safety margin."""

    baskets: Baskets
    kept_rows: Ints
    visible: list[Pattern]
    notes: list[str]


@keywords(Thresholds, HidingOptions, Source)
def hide(
    data: Any,
    sensitive: Sensitive,
    *,
    algorithm: str = DEFAULT,
    output: str | os.PathLike[str] | None = None,
    allow_visible: bool = False,
    **reading: Any,
) -> HidingResult:
    """Edit the data so that a miner at these thresholds finds no sensitive pattern.

    The result is mined again. If a pattern still shows, this raises `RunError` and writes nothing,
    unless `allow_visible`. It always does so if no item is left. `output` gets a file's own layout,
    and data in memory as baskets.
    """
    thresholds = Thresholds.take(reading)
    chosen = registry.find_algorithm(algorithm)
    options = registry.take_hiding_options([chosen], reading)
    original = Dataset(data, reading)
    if output is not None:
        check_output(Path(output), original.files(sensitive))
        if original.source.path:
            check_rewrite(original.source, Path(output))
    before, patterns = _prepare(original, sensitive, thresholds)
    sanitized = _sanitize(chosen, before, patterns, options, original.layout)
    if not len(sanitized.baskets.items):
        way_on = "Hide fewer patterns, or at higher thresholds"
        if chosen.name != DEFAULT:
            way_on += ", or try the default algorithm, which deletes only what it must"
        raise RunError(f"{chosen.name} left no item in any row. Nothing was written. {way_on}")
    evaluation = measure(before, sanitized.baskets, patterns, sanitized.kept_rows)
    notes = list(sanitized.notes)
    if evaluation.never_visible:
        notes.insert(0, f"not visible to begin with: {listed(evaluation.never_visible)}")
    if visible := evaluation.still_visible or sanitized.visible:
        failure = f"{chosen.name} left {len(visible):,} still visible: {listed(visible)}"
        if not allow_visible:
            raise RunError(
                f"{failure}. Nothing was written. The default algorithm hides everything; "
                "--allow-visible keeps this output for a comparison"
            )
        notes.append(f"not safe to publish: {failure}")
    if output is not None:
        notes += _write(original, sanitized, chosen, Path(output))
    return HidingResult(sanitized.baskets, chosen.name, evaluation, notes)


@keywords(Thresholds, Source)
def evaluate(
    data: Any,
    released: Any,
    sensitive: Sensitive,
    **reading: Any,
) -> Evaluation:
    """Mine the original and a release in the same layout, and measure the differences."""
    thresholds = Thresholds.take(reading)
    original = Dataset(data, reading)
    before, patterns = _prepare(original, sensitive, thresholds)
    return measure(before, original.release(released), patterns)


@keywords(Thresholds, HidingOptions, Source)
def compare_hiding(
    data: Any,
    sensitive: Sensitive,
    *,
    algorithms: Sequence[str] | str = "all",
    on_start: Callable[[str], None] = lambda name: None,
    **reading: Any,
) -> HidingComparison:
    """Run each algorithm that fits, and measure it. `on_start` is told each one's name."""
    thresholds = Thresholds.take(reading)
    names = algorithms.split(",") if isinstance(algorithms, str) else list(algorithms)
    named = ALGORITHMS if names == ["all"] else map(registry.find_algorithm, names)
    chosen = list(dict.fromkeys(named))
    options = registry.take_hiding_options(chosen, reading)
    original = Dataset(data, reading)
    before, patterns = _prepare(original, sensitive, thresholds)
    # Mining the original comes first, or the first algorithm would be timed with it.
    if not measure(before, before.baskets, patterns).sensitive:
        raise InputError(f"nothing to hide, as none is visible to begin with: {listed(patterns)}")
    trials, skipped = [], {}
    for algorithm in chosen:
        on_start(algorithm.name)
        try:
            start = time.perf_counter()
            sanitized = _sanitize(algorithm, before, patterns, options, original.layout)
            seconds = time.perf_counter() - start
            evaluation = measure(before, sanitized.baskets, patterns, sanitized.kept_rows)
        except PparmError as error:
            skipped[algorithm.name] = str(error)
        else:
            trials.append(HidingTrial(algorithm.name, evaluation, seconds, sanitized.notes))
    if not trials:
        raise InputError("\n".join(skipped.values()) or "name an algorithm")
    return HidingComparison(sorted(trials, key=HidingTrial.rank), skipped)


def _prepare(
    original: Dataset, sensitive: Sensitive, thresholds: Thresholds
) -> tuple[MinedDatabase, list[Pattern]]:
    patterns = read_patterns(sensitive, original.baskets.names, original.source.encoding)
    rules = [pattern for pattern in patterns if pattern.is_rule]
    if rules and thresholds.min_confidence is None:
        raise InputError(f"a sensitive rule needs --min-confidence: {listed(rules, 2)}")
    return MinedDatabase(original.baskets, thresholds), patterns


def _write(
    original: Dataset, sanitized: Sanitization, algorithm: Algorithm, path: Path
) -> list[str]:
    """Both writers refuse data that would not read back as it is here, where it was mined."""
    if original.source.path is None:
        write_baskets(path, sanitized.baskets)
        return []
    # In a long file, the other columns of a row that says "unknown" would tell that it is present.
    bare = original.layout == "long" and algorithm.edit == "blocks"
    rewrite(original.source, sanitized.baskets, path, sanitized.kept_rows, bare=bare)
    if bare:
        return ["the other columns are left empty, as they would tell blocked items from decoys"]
    if original.layout == "long" and algorithm.edit in ("inserts", "moves"):
        return ["inserted rows stand out by their place and their empty other columns"]
    return []


def _sanitize(
    algorithm: Algorithm,
    original: MinedDatabase,
    patterns: list[Pattern],
    options: HidingOptions,
    layout: str,
) -> Sanitization:
    """Edits can bring out a pattern that was not visible before, so there may be several rounds."""
    thresholds = lowered(original.thresholds, options.margin)
    baskets, mined, kept_rows = original.baskets, original, np.arange(len(original.baskets))
    attempted: dict[Pattern, None] = {}
    notes: list[str] = []
    while True:
        strict = MinedDatabase(mined.baskets, thresholds) if options.margin else mined
        visible = strict.visible(patterns)
        algorithm.check_fit(list(dict.fromkeys([*patterns, *visible])), layout)
        # Blanking a table's cell is an edit of its own, which the next round has to answer.
        if not visible or (attempted.keys() >= set(visible) and algorithm.edit != "blocks"):
            return Sanitization(baskets, kept_rows, visible, list(dict.fromkeys(notes)))
        attempted |= dict.fromkeys(visible)
        db = WorkingDatabase(baskets, _targets(algorithm, list(attempted), patterns), thresholds)
        notes += algorithm.run(HidingTask(db, mined, patterns, options)) or []
        baskets, kept_rows = db.sanitized(), kept_rows[db.kept]
        if db.unknown and layout == "table":
            baskets = as_table_cells(baskets, original.baskets.names)
        mined = MinedDatabase(certain(original.baskets, baskets), original.thresholds)


def _targets(algorithm: Algorithm, seen: list[Pattern], patterns: list[Pattern]) -> list[Pattern]:
    if algorithm.hides == "itemsets":
        return list(dict.fromkeys(Pattern((), pattern.items) for pattern in seen))
    # Rules that are not visible go along, so that the algorithm can keep them so.
    return list(dict.fromkeys([*seen, *(pattern for pattern in patterns if not pattern.wildcard)]))
