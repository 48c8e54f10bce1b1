"""The parties of a demonstration, their data, and the runs that they study."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pparm_smc.api import mine
from pparm_smc.data.baskets import Baskets
from pparm_smc.data.demo import write_demo
from pparm_smc.data.read import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError
from pparm_smc.lab.holdings import Holdings
from pparm_smc.mining.result import Result
from pparm_smc.mining.thresholds import Threshold
from pparm_smc.net.view import Kind, View
from pparm_smc.protocols.table import Partition

NAMES = ["Alice", "Bob", "Carol", "Dave", "Erin"]


class Coalition:
    """The views of some parties, and no others. An attack is given nothing more of a run."""

    def __init__(self, views: Iterable[View], members: Iterable[int]) -> None:
        self.members = sorted(members)
        self._views = {party: view for party, view in enumerate(views) if party in self.members}

    def saw(
        self, member: int, kind: Kind, label: str, level: int | None, peer: int | None = None
    ) -> list[Any]:
        """The values of those entries of a member's view, in order."""
        entries = self._views[member].find(kind, label, peer)
        return [entry.value for entry in entries if entry.level == level]


@dataclass(frozen=True)
class Scene:
    data: Any
    min_support: Threshold
    reading: Mapping[str, Any]

    def deal(
        self, parties: int, partition: Partition, rows: int | None = None, *, in_runs: bool = False
    ) -> list[Baskets]:
        """Split as `pparm mine` does. `in_runs` gives each party a run of the sorted items."""
        data = _patients() if self.data is None else self.data
        holdings = Holdings(data, partition, self.reading, parties)
        if not holdings.is_split:
            raise InputError("a demonstration takes one data set, and splits it")
        parts = holdings.parts(parties, rows)
        if partition == "horizontal":
            return parts
        if in_runs:
            (whole,) = holdings.first(rows)
            parts = [whole.select(run.tolist()) for run in np.array_split(whole.names, parties)]
        ids = [f"{row:010}" for row in range(len(parts[0]))]  # these sort as the rows stand
        return [replace(part, ids=ids) for part in parts]

    def run(self, parts: list[Baskets], *, trace: bool = True, **options: Any) -> Result:
        result = mine(
            parts,
            min_support=self.min_support,
            names=NAMES[: len(parts)],
            transport="memory",
            trace=trace,
            listener=lambda party, event: None,
            **options,
        )
        if not len(result.found):
            raise InputError(
                "no item is frequent, so there is nothing to show: lower --min-support"
            )
        return result


class Counting:
    """Five parties with whole records count the items of a catalog. One of them is the victim."""

    def __init__(self, scene: Scene, victim: int) -> None:
        self._scene = scene
        self._parts = scene.deal(len(NAMES), "horizontal")
        self.items = sorted(set().union(*(part.names for part in self._parts)))
        counts = self._parts[victim].select(self.items).item_counts()
        self.truth = {self.items[i]: int(counts[i]) for i in np.argsort(-counts, kind="stable")}

    def run(self, **options: Any) -> Result:
        return self._scene.run(self._parts, catalog=self.items, max_length=1, **options)


def _patients() -> Baskets:
    with tempfile.TemporaryDirectory() as folder:
        files = write_demo(Path(folder), "horizontal")
        return Baskets.of(row for file in files for row in read(make_source(file)))
