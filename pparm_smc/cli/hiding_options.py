"""What the commands that hide, randomise and evaluate share."""

import json
import os
from collections.abc import Iterable
from typing import Any

import click

from pparm_smc.cli.options import support_options, together
from pparm_smc.util.text import printable

threshold_options = together(
    support_options,
    click.option("--min-confidence", metavar="C", help="The least confidence of a rule."),
    click.option("--max-length", type=int, metavar="K", help="The most items in a mined itemset."),
)

setting_options = together(
    click.option("--margin", metavar="SHARE", help="Hide this far below the thresholds, as 10%."),
    click.option(
        "--disclosure",
        metavar="SHARE",
        help="minfia, maxfia, iga, swa: the share of a pattern's rows to leave alone, or auto for "
        "as many as can be.  [default: 0]",
    ),
    click.option("--window", type=int, metavar="ROWS", help="swa: its window.  [default: 10000]"),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="For the solver and the genetic search.  [default: 30]",
    ),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")


def use_one_blas_thread() -> None:
    """Call before numpy loads. The search's products are small, so more threads only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(printable(f"Note: {note}"), err=True)


def print_json(figures: dict[str, Any]) -> None:
    click.echo(json.dumps(figures, indent=2))
