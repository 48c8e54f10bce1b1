"""Whole commands with three parties, from the file to JSON. What predicts a high income in adult,
against pyfim, which is C and has no privacy; and the top 1,000 against the job at the threshold
that it finds.
"""

import json
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import Bench, MissingError, Sample
from benchmarks.harness.commands import PPARM, Command, run_command
from benchmarks.harness.miners import PYFIM
from benchmarks.harness.peers import Peer
from benchmarks.harness.tables import Table, Target

TARGET = "class=>50K"
COLUMNS = "workclass,education,marital-status,occupation,relationship,race,sex,native-country,class"
BINS = {
    "age": [25, 45, 65],
    "hours-per-week": [35, 41, 50],
    "capital-gain": [1, 5000],
    "capital-loss": [1],
}
TOP = "1000"
TOP_CASES = (
    ("adult.csv", "horizontal"),
    ("adult.csv", "vertical"),
    ("chess.dat", "horizontal"),
    ("groceries.csv", "horizontal"),
    ("retail.dat", "horizontal"),
)
PEER = Peer("pyfim", "predict_pyfim.py", PYFIM.requirements)


def run(bench: Bench) -> list[Table]:
    rules = Table("Rules for a target", ("Count", "Confidence", "pparm, s", "pyfim, s"))
    for count, confidence in (("326", "60"), ("15", "50")):
        options = ["--target", TARGET, "--min-count", count, "--min-confidence", f"{confidence}%"]
        results = bench.race(
            f"adult, count {count}",
            {
                "pyfim": partial(_pyfim, bench, count, confidence),
                "pparm": partial(_pparm, bench, "adult.csv", "rules", *options),
            },
        )
        ours, theirs = results["pparm"].seconds, results["pyfim"].seconds
        rules.rows.append((count, f"{confidence}%", ours, theirs))
        share = ours / (2 * theirs + 1)
        rules.targets.append(Target.at_most(f"Time over 2 x pyfim + 1 s, count {count}", share, 1))

    top = Table("The top 1,000", ("Data", "Partition", "Top, s", "Threshold, s", "Ratio"))
    for name, partition in TOP_CASES:
        job = partial(_pparm, bench, name, "itemsets", "--partition", partition)
        try:
            job("--top", TOP)
        except MissingError as missing:
            bench.skips.append(str(missing))
            continue
        least = str(json.loads(_output(bench).read_bytes())["min_count"])
        results = bench.race(
            f"{name}, {partition}",
            {"top": partial(job, "--top", TOP), "threshold": partial(job, "--min-count", least)},
        )
        searched, told = results["top"].seconds, results["threshold"].seconds
        top.rows.append((Path(name).stem, partition, searched, told, searched / told))
        top.targets.append(Target.at_most(f"Ratio on {name}, {partition}", searched / told, 1.5))
    return [rules, top]


def _pparm(bench: Bench, name: str, compared: str, *options: str) -> Sample:
    reading = ["--layout", "basket"]
    if name == "adult.csv":
        reading = ["--columns", COLUMNS, "--missing", "?"]
        reading += [f"--bins={column}={','.join(map(str, its))}" for column, its in BINS.items()]
    command: Command = [PPARM, "mine", bench.dataset(name), *reading, "--parties", "3", *options]
    return _timed(bench, [*command, "-o"], compared)


def _pyfim(bench: Bench, count: str, confidence: str) -> Sample:
    file = bench.dataset("adult.csv")
    command = PEER.command(bench, file, TARGET, COLUMNS, json.dumps(BINS), count, confidence)
    return _timed(bench, command, "rules")


def _timed(bench: Bench, command: Command, compared: str) -> Sample:
    """The tools name bins differently, so answers are compared by their counts."""
    seconds = run_command([*command, _output(bench)]).seconds
    counts = [row["count"] for row in json.loads(_output(bench).read_bytes())[compared]]
    return Sample(seconds, answer={"size": len(counts), "counts": hash(tuple(sorted(counts)))})


def _output(bench: Bench) -> Path:
    return bench.scratch / "out.json"
