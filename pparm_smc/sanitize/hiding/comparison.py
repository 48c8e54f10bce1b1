"""Several algorithms on the same data, as a table and a plot."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pparm_smc.errors import require
from pparm_smc.sanitize.hiding.metrics import Evaluation
from pparm_smc.util.plots import check_picture, save_picture
from pparm_smc.util.text import columns, percent

_HIDDEN, _FAILED = "#2a6f97", "#c9472b"
_HEADING = ("algorithm", "HF", "lost", "MC", "ghosts", "AP", "SEF", "diss", "cells", "rows", "s")


@dataclass(frozen=True)
class HidingTrial:
    algorithm: str
    evaluation: Evaluation
    seconds: float
    notes: list[str]

    def rank(self) -> tuple[float, int, int]:
        found = self.evaluation
        return found.hiding_failure, found.lost + found.ghosts, found.cells_changed or 0


@dataclass(frozen=True)
class HidingComparison:
    """`trials` go from the best to the worst. `skipped` says why others did not run."""

    trials: list[HidingTrial]
    skipped: dict[str, str]

    def as_dict(self) -> dict[str, Any]:
        trials = [{**vars(trial), **trial.evaluation.as_dict()} for trial in self.trials]
        for trial in trials:
            del trial["evaluation"]
        return {"algorithms": trials, "skipped": self.skipped}

    def __str__(self) -> str:
        first = self.trials[0].evaluation
        lines = [
            f"{first.sensitive:,} visible sensitive patterns, and "
            f"{first.before - first.covered:,} other {first.patterns} to keep",
            "",
            *columns([_HEADING, *map(_row, self.trials)], "<" + ">" * (len(_HEADING) - 1)),
            "",
            "HF hiding failure, MC misses cost, AP artifactual patterns, SEF side-effect factor,",
            "diss dissimilarity, cells and rows changed, s seconds",
            *(f"{trial.algorithm}: {note}" for trial in self.trials for note in trial.notes),
        ]
        alike: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            alike.setdefault(reason.removeprefix(f"{name} "), []).append(name)
        lines += [f"Skipped {', '.join(names)}: {reason}" for reason, names in alike.items()]
        return "\n".join(lines)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Write bar charts of the side effects, as .png, .svg or .pdf."""
        path = Path(path)
        check_picture(path)
        figures = require("matplotlib.figure", "plots")
        found = [trial.evaluation for trial in self.trials]
        panels = {
            f"Lost {found[0].patterns}": [each.lost for each in found],
            f"Ghost {found[0].patterns}": [each.ghosts for each in found],
            "Cells changed": [each.cells_changed or 0 for each in found],
        }
        names = [
            f"{t.algorithm} (fails)" if t.evaluation.still_visible else t.algorithm
            for t in self.trials
        ]
        colours = [_FAILED if each.still_visible else _HIDDEN for each in found]
        figure = figures.Figure(figsize=(11, 1.2 + 0.27 * len(found)), layout="constrained")
        all_axes = figure.subplots(1, len(panels), sharey=True)
        for axes, (title, values) in zip(all_axes, panels.items(), strict=True):
            axes.bar_label(axes.barh(names, values, color=colours), fmt="{:,.0f}", padding=3)
            axes.set(title=title, xlim=(0, 1.2 * max(*values, 1)), xticks=[])
            axes.set_ylim(len(found) - 0.5, -0.5)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        save_picture(figure, path, dpi=150)


def _row(trial: HidingTrial) -> tuple[str, ...]:
    found = trial.evaluation
    return (
        trial.algorithm,
        percent(found.hiding_failure),
        f"{found.lost:,}",
        percent(found.misses_cost),
        f"{found.ghosts:,}",
        percent(found.artifactual_patterns),
        percent(found.side_effect_factor),
        percent(found.dissimilarity),
        f"{found.cells_changed:,}",
        f"{found.rows_changed:,}",
        f"{trial.seconds:.1f}",
    )
