"""Served parties on loopback, each a `pparm party serve` process, with the demo's hospitals at 5%.
A warm job is timed as a call of `submit` and as a whole `pparm submit` command, which also loads
Python and its libraries. Growth is that of the worst party, from job 20 to job 200. For twenty
parties, the same rows are dealt out among them. Every answer is checked by brute force.
"""

import math
import shutil
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.commands import PPARM, Command, run_command
from benchmarks.harness.tables import MB, Table, Target
from pparm_smc import Result
from pparm_smc.api import submit
from pparm_smc.data.demo import write_demo
from pparm_smc.data.source import make_source
from pparm_smc.errors import RunError
from pparm_smc.runtime.service.config.policy import Policy
from pparm_smc.runtime.service.config.setup import create_party

SUPPORT = "0.05"
JOBS, SETTLED, MANY = 200, 20, 20


class Usage(NamedTuple):
    memory: float = math.nan
    threads: float = math.nan
    handles: float = math.nan


def run(bench: Bench) -> list[Table]:
    files = write_demo(bench.scratch, "horizontal")
    lines = [line for file in files for line in file.read_text().splitlines()]
    expected = {"itemsets": brute_force(lines)}
    with serving(bench.scratch / "three", files) as (folder, servers):
        endurance = in_a_row(bench, folder, servers, expected)
        times = bench.race(
            "3 parties",
            {
                "cold pparm mine": lambda: by_command(bench, [PPARM, "mine", *files]),
                "warm, submit()": lambda: by_call(folder),
                "warm, pparm submit": lambda: by_command(bench, [PPARM, "submit", folder]),
            },
            expected,
        )
    shares = [bench.scratch / f"site-{number:02}.csv" for number in range(MANY)]
    for number, share in enumerate(shares):
        share.write_text("\n".join(lines[number::MANY]))
    with serving(bench.scratch / "many", shares) as (folder, _):
        name = f"{MANY} warm parties, --collusion 1, submit()"
        times |= bench.race(
            f"{MANY} parties", {name: lambda: by_call(folder, collusion=1)}, expected
        )

    table = Table("A small job", ("Run", "Seconds", "Sent, MB"))
    table.rows = [(name, sample.seconds, sample.sent / MB) for name, sample in times.items()]
    speedup = times["cold pparm mine"].seconds / times["warm, submit()"].seconds
    table.targets = [Target.at_least("Speed-up of a warm job over a cold one", speedup, 3)]
    return [table, endurance]


def in_a_row(bench: Bench, folder: Path, servers: Sequence[int], expected: dict[str, Any]) -> Table:
    table = Table(f"{JOBS} jobs in a row", ("After job", "Memory, MB", "Threads", "File handles"))
    readings = {}
    for job in range(1, JOBS + 1):
        if by_call(folder).answer != expected:
            bench.failures.append(f"**Failed:** job {job} of {JOBS} gave a wrong answer")
        if job in (SETTLED, JOBS // 2, JOBS):
            time.sleep(1)  # connections close in the background
            readings[job] = list(map(usage, servers))
            memory, threads, handles = map(max, zip(*readings[job], strict=True))
            table.rows.append((str(job), memory / MB, f"{threads:g}", f"{handles:g}"))
    pairs = list(zip(readings[SETTLED], readings[JOBS], strict=True))
    for quantity, unit, scale, bound in (
        ("memory", " MB", MB, 5),
        ("threads", "", 1, 4),
        ("handles", "", 1, 2),
    ):
        growth = max(getattr(last, quantity) - getattr(first, quantity) for first, last in pairs)
        table.targets.append(Target.at_most(f"Growth in {quantity}", growth / scale, bound, unit))
    return table


def usage(process: int) -> Usage:
    proc = Path("/proc", str(process))
    if not proc.exists():
        return Usage()
    resident = int((proc / "status").read_text().partition("VmRSS:")[2].split()[0]) * 1024
    return Usage(resident, *(len(list((proc / part).iterdir())) for part in ("task", "fd")))


@contextmanager
def serving(root: Path, files: Sequence[Path]) -> Iterator[tuple[Path, list[int]]]:
    """The first party's folder, and every party's process id."""
    folders = [root / file.stem for file in files]
    with ExitStack() as ports:  # held until all are chosen, so that none is chosen twice
        for folder, file in zip(folders, files, strict=True):
            port = ports.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            source = make_source(file, layout="basket")
            policy = Policy(exact="allow", min_collusion=1)
            address = f"127.0.0.1:{port}"
            create_party(folder, file.stem, address, source, bind=None, policy=policy, days=1)
    for card in list(root.glob("*/*.card")):
        for folder in folders:
            shutil.copy(card, folder / "peers")
    with ExitStack() as stack:
        servers = []
        for folder in folders:
            with (folder / "log").open("w") as log:
                server = subprocess.Popen([PPARM, "party", "serve", folder], stderr=log)
            servers.append(stack.enter_context(server))
            stack.callback(server.terminate)
        for folder, server in zip(folders, servers, strict=True):
            while "listens on" not in (said := (folder / "log").read_text()):
                if server.poll() is not None:
                    raise RunError(f"party {folder.name} did not start: {said}")
                time.sleep(0.1)
        yield folders[0], [server.pid for server in servers]


def by_call(folder: Path, **options: Any) -> Sample:
    start = time.perf_counter()
    result = submit(folder, min_support=SUPPORT, **options)
    return sample_of(result, time.perf_counter() - start)


def by_command(bench: Bench, command: Command) -> Sample:
    output = bench.scratch / "out.json"
    seconds = run_command([*command, "--min-support", SUPPORT, "-o", output]).seconds
    return sample_of(Result.load(output), seconds)


def sample_of(result: Result, seconds: float) -> Sample:
    return Sample(seconds, result.cost["bytes"], answer={"itemsets": dict(result.itemsets)})


def brute_force(lines: Sequence[str]) -> dict[tuple[str, ...], int]:
    rows = [sorted(line.split(",")) for line in lines]
    counts = Counter(
        itemset
        for row in rows
        for size in range(len(row))
        for itemset in combinations(row, size + 1)
    )
    least = Fraction(SUPPORT) * len(rows)
    return {itemset: count for itemset, count in counts.items() if count >= least}
