"""Run one algorithm until a fresh look at its output finds nothing new to hide."""

from dataclasses import dataclass

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.sanitize.hiding.database import Ints, Sheet
from pparm_smc.sanitize.hiding.mined import Mined
from pparm_smc.sanitize.hiding.patterns import Pattern
from pparm_smc.sanitize.hiding.registry import Algorithm, Job, Settings
from pparm_smc.sanitize.hiding.unknowns import as_table_cells, certain


@dataclass(frozen=True)
class Outcome:
    """`visible` is what still shows, at the thresholds less the safety margin."""

    baskets: Baskets
    kept_rows: Ints
    visible: list[Pattern]
    notes: list[str]


def run(
    algorithm: Algorithm, original: Mined, patterns: list[Pattern], settings: Settings, layout: str
) -> Outcome:
    """Edits can bring out a pattern that was not visible before, so there may be several rounds."""
    thresholds = original.thresholds.lowered(settings.margin)
    baskets, mined, kept_rows = original.baskets, original, np.arange(len(original.baskets))
    attempted: dict[Pattern, None] = {}
    notes: list[str] = []
    while True:
        strict = Mined(mined.baskets, thresholds) if settings.margin else mined
        visible = strict.visible(patterns)
        algorithm.check_fit(list(dict.fromkeys([*patterns, *visible])), layout)
        # Blanking a table's cell is an edit of its own, which the next round has to answer.
        if not visible or (attempted.keys() >= set(visible) and algorithm.edit != "blocks"):
            return Outcome(baskets, kept_rows, visible, list(dict.fromkeys(notes)))
        attempted |= dict.fromkeys(visible)
        sheet = Sheet(baskets, _targets(algorithm, list(attempted), patterns), thresholds)
        notes += algorithm.run(Job(sheet, mined, patterns, settings)) or []
        baskets, kept_rows = sheet.edited(), kept_rows[sheet.kept]
        if sheet.unknown and layout == "table":
            baskets = as_table_cells(baskets, original.baskets.names)
        mined = Mined(certain(original.baskets, baskets), original.thresholds)


def _targets(algorithm: Algorithm, seen: list[Pattern], patterns: list[Pattern]) -> list[Pattern]:
    if algorithm.hides == "itemsets":
        return list(dict.fromkeys(Pattern((), pattern.items) for pattern in seen))
    # Rules that are not visible go along, so that the algorithm can keep them so.
    return list(dict.fromkeys([*seen, *(pattern for pattern in patterns if not pattern.wildcard)]))
