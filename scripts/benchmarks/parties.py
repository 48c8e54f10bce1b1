"""Whole commands with many horizontal parties and no catalog, each on a file and on its rows ten
times over. pyfim checks the smaller answer, and the larger one's counts must be ten times as high.
"Skewed" gives the first party half of the rows, the second a quarter, and so on. "Long tail" has
100,000 baskets over 500,000 distinct items, of which a few hundred are common. Memory is the
largest fall in the machine's available memory during the run, so the machine must be quiet.
"""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import miners
from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.tables import MB, Table, Target

PERCENT = "1"
LONG_TAIL, DISTINCT_ITEMS, BASKETS = "long tail", 500_000, 100_000


@dataclass(frozen=True)
class Case:
    """The targets are for the smaller size."""

    data: str
    parties: int
    collusion: int | None = None
    skewed: bool = False
    seconds: float | None = None
    sent_mb: float | None = None
    memory_mb: float | None = None

    def __str__(self) -> str:
        collusion = f", collusion {self.collusion}" if self.collusion else ""
        return f"{Path(self.data).stem}, {self.parties}{' skewed' * self.skewed} parties{collusion}"


CASES = (
    Case("groceries.csv", 38, collusion=1, seconds=2),
    Case("groceries.csv", 64, collusion=1),
    Case("groceries.csv", 20, seconds=4.35, sent_mb=383),
    Case("groceries.csv", 38, memory_mb=4000),
    Case("retail.dat", 10, sent_mb=294),
    Case("retail.dat", 10, skewed=True),
    Case(LONG_TAIL, 3),
    Case(LONG_TAIL, 10, collusion=1),
    Case(LONG_TAIL, 10),
)


def run(bench: Bench) -> list[Table]:
    figures = ("s", "sent, MB", "memory, MB")
    table = Table("Many parties", ("Job", *figures, *(f"x10: {name}" for name in figures)))
    for case in CASES:
        small, large = (_figures(sample) for sample in race(bench, case))
        table.rows.append((str(case), *small, *large))
        bounds = (case.seconds, case.sent_mb, case.memory_mb)
        for what, value, bound, unit in zip(
            ("Time", "Sent", "Memory"), small, bounds, (" s", " MB", " MB"), strict=True
        ):
            if bound is not None:
                table.targets.append(Target.at_most(f"{what}: {case}", value, bound, unit))
    return [table]


def race(bench: Bench, case: Case) -> tuple[Sample, Sample]:
    def pooled() -> Path:
        return _long_tail(bench) if case.data == LONG_TAIL else bench.dataset(case.data)

    def ours(scale: int) -> Sample:
        parts = _skewed(bench, pooled(), case.parties) if case.skewed else [pooled()]
        files = [miners.repeat_rows(bench, part, scale) for part in parts]
        options = [f"--parties={case.parties}"]
        options += [f"--collusion={case.collusion}"] if case.collusion else []
        return _with_memory(lambda: miners.pparm(bench, files, PERCENT, *options, scale=scale))

    results = bench.race(
        str(case),
        {
            "pyfim": lambda: miners.pyfim(bench, pooled(), PERCENT, "eclat"),
            "pparm": lambda: ours(1),
            "pparm x10": lambda: ours(10),
        },
    )
    return results["pparm"], results["pparm x10"]


def _figures(sample: Sample) -> tuple[float, float, float]:
    return sample.seconds, sample.sent / MB, sample.memory / MB


def _long_tail(bench: Bench) -> Path:
    """Each basket has five items that no other has, and up to five of 1,000 by Zipf's law."""
    path = bench.scratch / "long-tail.dat"
    if not path.exists():
        odds = 1 / np.arange(1, 1001)
        common = np.random.default_rng(1).choice(len(odds), (BASKETS, 5), p=odds / odds.sum())
        rare = len(odds) + np.arange(DISTINCT_ITEMS).reshape(BASKETS, -1)
        rows = np.hstack([common, rare]).tolist()
        path.write_text("".join(f"{' '.join(map(str, sorted(set(row))))}\n" for row in rows))
    return path


def _skewed(bench: Bench, file: Path, parties: int) -> list[Path]:
    rows = file.read_bytes().splitlines(keepends=True)
    cuts = [len(rows) - (len(rows) >> party) for party in range(parties)] + [len(rows)]
    parts = [bench.scratch / f"{file.stem}-{party}{file.suffix}" for party in range(parties)]
    for party, part in enumerate(parts):
        part.write_bytes(b"".join(rows[cuts[party] : cuts[party + 1]]))
    return parts


def _with_memory(job: Callable[[], Sample]) -> Sample:
    """Adding up the parties' own peaks would count the pages that they share many times."""
    available, done = [_available_memory()], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            available.append(_available_memory())

    threading.Thread(target=watch, daemon=True).start()
    try:
        return replace(job(), memory=available[0] - min(available))
    finally:
        done.set()


def _available_memory() -> float:
    with suppress(OSError):
        return 1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    return math.nan
