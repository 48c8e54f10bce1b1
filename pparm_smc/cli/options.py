"""What the commands' groups of options have in common."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from pparm_smc.net.settings import LinkSettings
from pparm_smc.protocols.job import Job
from pparm_smc.util.options import Option, flag, options_of

Command = TypeVar("Command", bound=Callable[..., object])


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
        metavar = f"{option.metavar},..." if lists and option.axis else option.metavar
        kind = click.Choice(option.choices) if option.choices else str
        return click.option(flag(name), type=kind, metavar=metavar, help=option.help)

    return together(*(as_flag(name, option) for name, option in options.items()))


support_options = together(
    click.option("--min-support", metavar="S", help=options_of(Job)["min_support"].help),
    click.option("--min-count", type=int, metavar="K", help=options_of(Job)["min_count"].help),
)
job_options = together(
    derived(options_of(Job, LinkSettings)),
    click.option(
        "--only", type=click.Choice(["closed", "maximal"]), help="Write only these itemsets."
    ),
    click.option(
        "--labels", metavar="FILE", help="A CSV of item and label, to show codes by name."
    ),
)
