"""Usage: predict_pyfim.py FILE TARGET COLUMNS BINS_JSON MIN_COUNT CONFIDENCE_PERCENT OUT.json"""

import csv
import gc
import json
import sys
from bisect import bisect_right
from pathlib import Path

import fim


def main(
    file: str, target: str, columns: str, bins: str, count: str, confidence: str, output: str
) -> None:
    gc.disable()  # faster, with millions of live objects
    words, cuts = columns.split(","), json.loads(bins)
    with Path(file).open() as lines:
        baskets = [
            [f"{name}={row[name]}" for name in words if row[name] != "?"]
            + [f"{name}#{bisect_right(its, int(row[name]))}" for name, its in cuts.items()]
            for row in csv.DictReader(lines)
        ]
    # Mode "o" takes the support of both sides, as Agrawal and Srikant do.
    rules = fim.fpgrowth(
        baskets,
        target="r",
        supp=-int(count),
        conf=float(confidence),
        zmin=2,
        mode="o",
        report="ac",
        appear={None: "a", target: "c"},
    )
    keys = ("consequent", "antecedent", "count", "confidence")
    entries = [dict(zip(keys, rule, strict=True)) for rule in rules]
    Path(output).write_text(json.dumps({"rules": entries}, check_circular=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
