"""Whole commands with three parties and a file each. Horizontal: baskets of about 10 of 1,000 items
from `pparm generate`, at 0.1%. Long: such baskets as CSV with a row for each id and item, in order
and shuffled. Vertical: one-hot files with equal ids and 100 frequent items in all, at 4%. pyfim
checks each smaller answer. The larger input is the smaller one ten times over (with new ids), so
its counts must be exactly ten times as high. The refusal runs with each process's address space
capped.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import miners
from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.commands import PPARM, Command, run_command
from benchmarks.harness.tables import MB, Table, Target
from pparm_smc.errors import RunError

PARTIES = 3
BASKETS, HORIZONTAL_PERCENT = 1_000_000, "0.1"
ORDERS = 1_000_000
RECORDS, ITEMS, VERTICAL_PERCENT = 100_000, 100, "4"
CAP_BYTES = 2 * 10**9


def run(bench: Bench) -> list[Table]:
    return [horizontal(bench), long_files(bench), vertical(bench), refusal(bench)]


def horizontal(bench: Bench) -> Table:
    pooled = bench.scratch / "baskets.dat"
    options = ("--transactions", BASKETS, "--items", 1000, "--seed", 1)
    run_command([PPARM, "generate", *options, "-o", pooled])
    rows = pooled.read_bytes().splitlines(keepends=True)
    parts = [bench.scratch / f"site{party}.dat" for party in range(PARTIES)]
    for party, part in enumerate(parts):
        part.write_bytes(b"".join(rows[party::PARTIES]))

    def ours(scale: int) -> Sample:
        files = [miners.repeat_rows(bench, part, scale) for part in parts]
        return miners.pparm(bench, files, HORIZONTAL_PERCENT, scale=scale)

    return growth(bench, "Horizontal", BASKETS, ours, pooled, HORIZONTAL_PERCENT)


def long_files(bench: Bench) -> Table:
    pooled = bench.scratch / "orders.dat"
    options = ("--transactions", ORDERS, "--items", 1000, "--seed", 2)
    run_command([PPARM, "generate", *options, "-o", pooled])
    orders = list(enumerate(pooled.read_text().splitlines()))
    files: dict[str, list[Path]] = {"in order": [], "shuffled": []}
    for party in range(PARTIES):
        own = orders[party::PARTIES]
        rows = [f"C{order:08},{item}\n" for order, items in own for item in items.split()]
        for number, paths in enumerate(files.values()):
            paths.append(bench.scratch / f"shop{party}-{number}.csv")
            paths[-1].write_text("order,sku\n" + "".join(rows))
            Random(party).shuffle(rows)

    def ours(paths: list[Path]) -> Sample:
        return miners.pparm(bench, paths, HORIZONTAL_PERCENT, "--id", "order", "--item", "sku")

    runs = {name: functools.partial(ours, paths) for name, paths in files.items()}
    pyfim = functools.partial(miners.pyfim, bench, pooled, HORIZONTAL_PERCENT, "eclat")
    results = bench.race("Long", {"pyfim": pyfim, **runs})
    rows_by_order = [(name, results[name].seconds, results[name].memory / MB) for name in files]
    return Table(f"Long, {ORDERS:,} ids", ("Rows", "Seconds", "Party, MB"), rows_by_order)


def vertical(bench: Bench) -> Table:
    cells = planted_cells()
    pooled = bench.scratch / "records.dat"
    lines = (" ".join(f"item{item}" for item in np.flatnonzero(row)) for row in cells)
    pooled.write_text("".join(f"{line}\n" for line in lines))

    @functools.cache
    def files(scale: int) -> list[Path]:
        paths = [bench.scratch / f"owner{party}-x{scale}.csv" for party in range(PARTIES)]
        for party, path in enumerate(paths):
            write_onehot(path, cells, range(party, ITEMS, PARTIES), scale)
        return paths

    def ours(scale: int) -> Sample:
        options = ("--partition", "vertical", "--layout", "onehot", "--id", "id")
        return miners.pparm(bench, files(scale), VERTICAL_PERCENT, *options, scale=scale)

    return growth(bench, "Vertical", RECORDS, ours, pooled, VERTICAL_PERCENT)


def planted_cells() -> NDArray[np.bool_]:
    """Each item is in 10% of the records, and 20 sets of four, which span all parties, in 5%."""
    random = np.random.default_rng(1)
    cells = random.random((RECORDS, ITEMS)) < 0.1
    for first in range(0, ITEMS, 5):
        cells[random.random(RECORDS) < 0.05, first : first + 4] = True
    return cells


def write_onehot(path: Path, cells: NDArray[np.bool_], items: range, scale: int) -> None:
    rows = [",".join(row) for row in np.where(cells[:, items], "1", "0").tolist()]
    with path.open("w") as out:
        out.write(",".join(["id", *(f"item{item}" for item in items)]) + "\n")
        out.writelines(f"person{index},{row}\n" for index, row in enumerate(rows * scale))


def growth(
    bench: Bench, title: str, rows: int, ours: Callable[[int], Sample], pooled: Path, percent: str
) -> Table:
    small, large = f"{rows:,} rows", f"{10 * rows:,} rows"
    results = bench.race(
        title,
        {
            "pyfim": lambda: miners.pyfim(bench, pooled, percent, "eclat"),
            small: lambda: ours(1),
            large: lambda: ours(10),
        },
    )
    table = Table(title, ("Input", "Itemsets", "Seconds", "Sent, MB", "Party, MB"))
    for name in (small, large):
        sample = results[name]
        itemsets = f"{sample.answer['size']:,}" if sample.answer else "-"
        table.rows.append((name, itemsets, sample.seconds, sample.sent / MB, sample.memory / MB))
    slowdown = results[large].seconds / results[small].seconds
    table.targets = [
        Target.at_most("Largest party", results[large].memory / MB, 1500, " MB"),
        Target.at_most("Time for ten times the rows", slowdown, 12),
    ]
    return table


def refusal(bench: Bench) -> Table:
    file = bench.scratch / "same.dat"
    file.write_text((" ".join(map(str, range(60))) + "\n") * 1000)

    def refuse() -> Sample:
        capped = ["sh", "-c", f'ulimit -v {CAP_BYTES // 1024} && exec "$0" "$@"']
        command: Command = [PPARM, "mine", file, "--parties", PARTIES, "--min-support", "100%"]
        finished = run_command([*capped, *command], status=2)
        if "--max-length" not in finished.stderr:
            raise RunError(f"the refusal does not name --max-length: {finished.stderr.strip()}")
        return Sample(finished.seconds)

    name = "Baskets of the same 60 items at 100%, under a 2 GB cap"
    seconds = bench.race("Refusal", {name: refuse})[name].seconds
    target = Target.at_most("Time to refuse", seconds, 30, " s")
    return Table("Refusal", ("Input", "Seconds"), [(name, seconds)], [target])
