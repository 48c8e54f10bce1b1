"""Lining up shuffled ids, timed from when the parties are connected until the slowest is done; each
id must get one row, the same at every party. openmined.psi runs as a client and a server process
that work side by side over a pipe. It does less and reveals more: its client learns which ids are
common.
"""

import json
import random
from collections.abc import Sequence

from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.commands import run_command
from benchmarks.harness.kernels import time_kernel
from benchmarks.harness.peers import Peer
from benchmarks.harness.tables import MB, Table, Target
from pparm_smc.errors import RunError
from pparm_smc.mpc.sets.alignment import align

OVERLAPPING, EQUAL = 20_000, 1_000_000

PSI = Peer("openmined.psi", "intersect_psi.py", ("openmined.psi==2.0.6",))


def run(bench: Bench) -> list[Table]:
    halves = [shuffled_ids(first, OVERLAPPING, seed=first) for first in (0, OVERLAPPING // 2)]
    overlapping = f"2 half-overlapping sets of {OVERLAPPING:,}"
    results = bench.race(
        overlapping,
        {"pparm": lambda: ours(halves), "openmined.psi": lambda: run_psi(bench, halves)},
    )
    copies = [shuffled_ids(0, EQUAL, seed=party) for party in range(3)]
    equal = f"3 equal sets of {EQUAL:,}"
    equal_result = bench.race(equal, {"pparm": lambda: ours(copies)})["pparm"]

    table = Table("Alignment", ("Ids", "Tool", "Seconds", "Sent, MB"))
    for name, sample in results.items():
        table.rows.append((overlapping, name, sample.seconds, sample.sent / MB))
    table.rows.append((equal, "pparm", equal_result.seconds, equal_result.sent / MB))
    slowdown = results["pparm"].seconds / results["openmined.psi"].seconds
    table.targets = [
        Target.at_most("Time, over openmined.psi's", slowdown, 1.5),
        Target.at_most("Time for equal sets", equal_result.seconds, 3, " s"),
    ]
    return [table]


def shuffled_ids(first: int, size: int, seed: int) -> list[str]:
    ids = [f"person-{number:08}" for number in range(first, first + size)]
    random.Random(seed).shuffle(ids)
    return ids


def ours(sets: Sequence[list[str]]) -> Sample:
    seconds, sent, alignments = time_kernel(align, sets)
    row_of: dict[str, int] = {}
    for ids, alignment in zip(sets, alignments, strict=True):
        for one, row in zip(ids, alignment.positions.tolist(), strict=True):
            if row_of.setdefault(one, row) != row:
                raise RunError(f"the parties put {one} in different rows")
    rows = alignments[0].rows
    if sorted(row_of.values()) != list(range(rows)):
        raise RunError("the rows and the ids do not match one to one")
    return Sample(seconds, sent, answer={"union": rows})


def run_psi(bench: Bench, sets: Sequence[list[str]]) -> Sample:
    files = [bench.scratch / "client.txt", bench.scratch / "server.txt"]
    for file, ids in zip(files, sets, strict=True):
        file.write_text("\n".join(ids))
    result = json.loads(run_command(PSI.command(bench, *files)).stdout)
    union = sum(map(len, sets)) - result["common"]
    return Sample(result["seconds"], result["sent"], answer={"union": union})
