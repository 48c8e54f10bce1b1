"""A finished comparison, and the forms that it can be read and written in."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from pparm_smc.errors import InputError, require
from pparm_smc.lab.costs import plots
from pparm_smc.lab.costs.rows import ALL_MEASURES, Row, party_figures, phase_figures, run_figures
from pparm_smc.lab.costs.table import Breakdown, table
from pparm_smc.util.files import atomic_write, check_output
from pparm_smc.util.plots import PICTURES, check_picture, save_picture
from pparm_smc.util.text import spreadsheet_safe

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_TABLES = (".json", ".csv")


@dataclass(frozen=True, repr=False)
class Comparison:
    """A row for each setting. `about` has the hardware, the versions, the repeats and the limit."""

    rows: list[Row]
    about: dict[str, Any]

    def table(self, by: Breakdown | None = None) -> str:
        """Medians for a terminal. `by` adds the parts of each setting's median run."""
        return table(self.rows, self.about, by)

    def __repr__(self) -> str:
        return self.table()

    def to_json(self) -> bytes:
        rows = [
            row.facts()
            | {
                "revealed": row.revealed,
                "warnings": row.warnings,
                "job": row.job and row.job.summary(),
            }
            | {"median": {name: row.median(name) for name in ALL_MEASURES}, "runs": row.runs}
            for row in self.rows
        ]
        return msgspec.json.encode({"format": 1, **self.about, "rows": rows}) + b"\n"

    def records(self) -> Iterator[dict[str, Any]]:
        """Tidy data. `scope` says whether a record is of a run, a party or a party's phase."""
        versions = "; ".join(f"{name} {number}" for name, number in self.about["versions"].items())
        blank = dict.fromkeys(["repeat", "scope", "party", "phase", "level", *ALL_MEASURES])
        for row in self.rows:
            context = {"revealed": "; ".join(row.revealed), "hardware": self.about["hardware"]}
            for part in _parts(row):
                yield row.facts() | blank | part | context | {"versions": versions}

    def frame(self) -> "pd.DataFrame":
        """`records`, as a DataFrame."""
        frame: pd.DataFrame = require("pandas", "frames").DataFrame(self.records())
        return frame

    def to_csv(self) -> bytes:
        records, text = list(self.records()), io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(records[0])
        for record in records:
            writer.writerow(
                spreadsheet_safe(cell) if isinstance(cell, str) else cell
                for cell in record.values()
            )
        return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")

    def figure(self, measures: str | Iterable[str] | None = None) -> "Figure":
        """Each measure against each swept quantity, or by protocol where nothing was swept."""
        return plots.draw(self.rows, plots.chosen_measures(measures))

    def save(
        self, path: str | os.PathLike[str], measures: str | Iterable[str] | None = None
    ) -> None:
        """Write `.json` or `.csv`, or the figure of `measures` as `.svg`, `.png` or `.pdf`."""
        path = Path(path)
        check_destination(path)
        kind = path.suffix.lower()
        if kind in PICTURES:
            save_picture(self.figure(measures), path, dpi=300)
        else:
            with atomic_write(path) as stream:
                stream.write(self.to_json() if kind == ".json" else self.to_csv())


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() in PICTURES:
        check_picture(path, inputs)
    elif path.suffix.lower() in _TABLES:
        check_output(path, inputs)
    else:
        raise InputError(f"{path}: a comparison is saved as {', '.join(_TABLES + PICTURES)}")


def _parts(row: Row) -> Iterator[dict[str, Any]]:
    if not row.runs:
        yield {"scope": "run"}
    for repeat, run in enumerate(row.runs, 1):
        yield {"repeat": repeat, "scope": "run"} | run_figures(run)
        for name, party in run["parties"].items():
            where = {"repeat": repeat, "party": name}
            yield where | {"scope": "party"} | party_figures(party)
            for phase in party["phases"]:
                stage = {"scope": "phase", "phase": phase["phase"], "level": phase["level"]}
                yield where | stage | phase_figures(phase)
