"""Where a command's result goes, and its notes and progress meanwhile."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pparm_smc.cli.options import together
from pparm_smc.errors import InputError
from pparm_smc.net.events import Event, LevelDone, Note, print_note
from pparm_smc.report.page import check_page, write_report
from pparm_smc.results.room import check_room
from pparm_smc.util.files import atomic_write, check_output
from pparm_smc.util.text import printable, say, screen_width

if TYPE_CHECKING:
    from pparm_smc.results.result import Result
    from pparm_smc.results.size import Writer
    from pparm_smc.runtime.service.client import EncodedResult

_ROWS_ON_A_TERMINAL = 20


# Its keywords are the fields of `Destination`.
output_options = together(
    click.option(
        "-o", "--output", type=Path, metavar="FILE", help="Write the result, as .json or .csv."
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table."),
    click.option(
        "--report", type=Path, metavar="FILE.html", help="Also write a page that opens offline."
    ),
)


@dataclass(frozen=True)
class Destination:
    output: Path | None
    as_json: bool
    report: Path | None

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Destination":
        """Remove the `output_options` from a command's keywords."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    def check(self, inputs: Iterable[str | Path | None]) -> None:
        """Refuse before the work, not after it."""
        sources = [Path(path) for path in inputs if path]
        if self.report is not None:
            check_page(self.report, sources)
        if self.output is not None:
            check_output(self.output, sources)
            if self.output.suffix.lower() not in (".json", ".csv"):
                raise InputError(f"{self.output}: a result is saved as .json or .csv")

    def deliver(self, result: "Result") -> None:
        from pparm_smc.results import json_format, terminal

        if self.output is not None:
            result.save(self.output)
            self._announce(len(result.itemsets), len(result.rules))
        if self.report is not None:
            write_report(result, self.report)
            secrets = ". It contains every party's secrets." if result.views else ""
            say(f"Wrote the report to {self.report}{secrets}")
        if self.as_json:
            _print(result, json_format.write)
        if self.as_json or self.output is not None:
            for advice in terminal.advice(result):
                say(advice)
            _warn(result.warnings)
        elif width := screen_width():
            click.echo(result.table(_ROWS_ON_A_TERMINAL, width))
        else:
            _print(result, partial(terminal.write, encoding=sys.stdout.encoding))

    @property
    def takes_only_json(self) -> bool:
        as_json = self.as_json if self.output is None else self.output.suffix.lower() == ".json"
        return as_json and self.report is None

    def deliver_json(self, encoded: "EncodedResult") -> None:
        """For a result that is JSON already, where `takes_only_json`."""
        mostly_rules = encoded.rules > encoded.itemsets
        if self.output is not None:
            check_room(encoded.size, mostly_rules, self.output.resolve().parent)
            with atomic_write(self.output) as stream:
                encoded.write_json(stream)
            self._announce(encoded.itemsets, encoded.rules)
        if self.as_json:
            check_room(encoded.size, mostly_rules, _output_file())
            encoded.write_json(sys.stdout.buffer)
            sys.stdout.buffer.flush()
        _warn(encoded.warnings)

    def _announce(self, itemsets: int, rules: int) -> None:
        say(f"Wrote {itemsets:,} itemsets and {rules:,} rules to {self.output}")


def _print(result: "Result", write: "Writer") -> None:
    from pparm_smc.results.size import check_size

    check_size(result, write, _output_file())
    write(result, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _output_file() -> int | None:
    """The descriptor of standard output, if that goes to a file on a disk."""
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            return sys.stdout.fileno()
    return None


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


@contextmanager
def show_progress() -> Iterator[Callable[[str, Event], None]]:
    """A listener for a job's events. The parties keep in step, so one party's progress is shown."""
    if not sys.stderr.isatty():
        yield print_note
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    text = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), text, BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as display:
        task = display.add_task("starting the parties", total=None)
        speakers: list[str] = []

        def listener(party: str, event: Event) -> None:
            speakers[:] = speakers or [party]
            if isinstance(event, Note):
                console.print(printable(f"{party}: {event.text}"))
            elif party != speakers[0]:
                return
            elif isinstance(event, LevelDone):
                among = "" if event.candidates is None else f" of {event.candidates:,} candidates"
                console.print(f"level {event.length}: {event.frequent:,} frequent{among}")
            else:
                display.tasks[0].total = event.total  # `update` cannot unset it
                display.update(task, description=event.step, completed=event.done)

        yield listener
