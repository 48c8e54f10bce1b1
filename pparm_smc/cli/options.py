"""The groups of options that several commands take."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

from pparm_smc.job.question import Thresholds
from pparm_smc.job.spec import Job
from pparm_smc.net.settings import LinkSettings
from pparm_smc.sanitize.options import HidingOptions
from pparm_smc.util.options import Option, flag, options_of, truth
from pparm_smc.util.text import printable

Command = TypeVar("Command", bound=Callable[..., object])

_OPTIONS: dict[str, dict[str, Any]] = {
    "layout": {
        "type": click.Choice(["basket", "long", "table", "onehot"]),
        "help": "The shape of the data, where it could be several.",
    },
    "id": {
        "metavar": "COL[,COL]",
        "help": "The column that names each record. In baskets, 1 is the first cell.",
    },
    "item": {"metavar": "COL", "help": "The column of items in a long file."},
    "columns": {"metavar": "A,B", "help": "Read only these columns of a table."},
    "missing": {
        "metavar": "TEXT[,TEXT]",
        "help": "Cells that stand for no value, such as '?' or NA. With '', none does.",
    },
    "bins": {
        "metavar": "COL=N,N",
        "multiple": True,
        "help": "Public cut points for a column of numbers, as in age=18,40,65. Repeatable.",
    },
    "encoding": {"metavar": "NAME", "help": "The encoding of text files.  [default: utf-8]"},
    "separator": {
        "metavar": "CHAR",
        "help": "What stands between cells, where the file leaves doubt: ',', ';', tab or blank.",
    },
    "decimal": {
        "type": click.Choice([".", ","]),
        "help": "The decimal mark in binned columns, where the file leaves doubt.",
    },
    "floats": {
        "type": click.Choice(["whole", "text"]),
        "help": "Whether 7.0 is the code 7, as pandas saves it, or stays as written.",
    },
    "skip": {
        "type": click.IntRange(min=0),
        "metavar": "LINES",
        "help": "Lines above the header or the first basket, where the file leaves doubt.",
    },
    "skip_rows": {
        "type": click.IntRange(min=0),
        "metavar": "K",
        "help": "Rows below the header that are no records, such as units.",
    },
    "skip_footer": {
        "type": click.IntRange(min=0),
        "metavar": "K",
        "help": "Rows at the end that are no records, such as totals.",
    },
    "no_header": {
        "is_flag": True,
        "help": "The first row is a record. Columns are named 1, 2, ...",
    },
    "no_id": {"is_flag": True, "help": "A basket's first cell is an item, even if it counts up."},
    "repeated_header": {
        "type": click.Choice(["drop", "keep"]),
        "help": "What to do with a row that equals the header, where the file leaves doubt.",
    },
    "drop_missing_ids": {"is_flag": True, "help": "Leave out rows whose id is empty or missing."},
    "split": {
        "metavar": "CHAR",
        "help": "What stands between several items in a cell. Brackets and quotes come off.",
    },
    "sheet": {"metavar": "NAME", "help": "The sheet to read, if a workbook has several."},
}

LIST_FILES = ("catalog", "taxonomy", "labels")  # inputs, which no output may replace

json_option = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            option(command)
        return command

    return decorate


def derived(options: Mapping[str, Option], *, lists: bool = False) -> Callable[[Command], Command]:
    """A flag for each option, whose text the Python API parses. `lists` is for a comparison."""

    def as_flag(name: str, option: Option) -> Callable[[Any], Any]:
        if option.opposite:
            pair = f"{flag(name)}/{flag(option.opposite)}"
            return click.option(pair, default=None, help=option.help)
        if option.convert is truth:
            return click.option(flag(name), is_flag=True, default=None, help=option.help)
        metavar = f"{option.metavar},..." if lists and option.axis else option.metavar
        kind = click.Choice(option.choices) if option.choices else str
        return click.option(
            flag(name), type=kind, metavar=metavar, multiple=option.repeatable, help=option.help
        )

    return together(*(as_flag(name, option) for name, option in options.items()))


setting_options = derived(options_of(HidingOptions))
threshold_options = derived(options_of(Thresholds))
listing_options = together(
    click.option(
        "--only", type=click.Choice(["closed", "maximal"]), help="Write only these itemsets."
    ),
    click.option(
        "--labels", metavar="FILE", help="A CSV of item and label, to show codes by name."
    ),
)
job_options = together(derived(options_of(Job, LinkSettings)), listing_options)


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Pass the options that were given as one keyword, `source`, fit for `make_source`."""

    @functools.wraps(command)
    def gather(*args: Any, **options: Any) -> None:
        values = {name: options.pop(name) for name in _OPTIONS}
        source = {
            name: value
            for name, value in values.items()
            if value not in (None, ()) and value is not False
        }
        command(*args, source=source, **options)

    for name, settings in reversed(_OPTIONS.items()):
        click.option(flag(name), **settings)(gather)
    return gather


def use_one_blas_thread() -> None:
    """Call before numpy loads. The search's products are small, so more threads only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(printable(f"Note: {note}"), err=True)


def print_json(figures: dict[str, Any]) -> None:
    click.echo(json.dumps(figures, indent=2))
