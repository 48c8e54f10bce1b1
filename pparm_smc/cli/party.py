"""`pparm party`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pparm_smc.cli.options import source_options
from pparm_smc.errors import InputError
from pparm_smc.util.text import printable

if TYPE_CHECKING:
    from pparm_smc.job.registry import Partition
    from pparm_smc.net.grpc.identity import Card

folder_argument = click.argument("folder", metavar="DIR", type=Path)
_days_option = click.option(
    "--days",
    type=click.IntRange(1, 3650),
    default=730,
    show_default=True,
    help="How long the card is valid.",
)


def quieten_grpc() -> None:
    """Before it loads. It would log every failed connection, in words that help nobody."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")


@click.group("party")
def command() -> None:
    """Run one organisation's party on its own machine."""
    quieten_grpc()


@command.command()
@folder_argument
@click.option("--name", required=True, help="What the others call this party.")
@click.option("--address", required=True, metavar="HOST:PORT", help="What the others dial.")
@click.option(
    "--bind",
    metavar="HOST:PORT",
    help="Where to listen.  [default: the address's port on every interface, or on loopback alone "
    "if the address is there]",
)
@click.option("--data", required=True, metavar="FILE", help="A data file or a .toml source.")
@click.option(
    "--partition",
    type=click.Choice(["horizontal", "vertical"]),
    default="horizontal",
    show_default=True,
    help="The only kind of job to allow.",
)
@_days_option
@source_options
def init(
    folder: Path,
    name: str,
    address: str,
    bind: str | None,
    data: str,
    partition: "Partition",
    days: int,
    source: dict[str, Any],
) -> None:
    """Make a key, party.toml, a public card and an empty peers/ in DIR."""
    from pparm_smc.data.source import make_source
    from pparm_smc.runtime.service.config.policy import Policy
    from pparm_smc.runtime.service.config.setup import create_party

    its_data = make_source(data, **source)
    if partition == "vertical" and not its_data.id:
        raise InputError("a vertical party's records need ids: name their column with --id COLUMN")
    policy = Policy(partitions=[partition])
    card = create_party(folder, name, address, its_data, bind=bind, policy=policy, days=days)
    _announce(folder, card)
    _say(f"Put their cards in {folder / 'peers'}.")
    _say(f"The policy in {folder / 'party.toml'} allows {policy.partitions_in_words()}.")
    if partition == "horizontal" and its_data.id:
        _say('If the others hold other facts about the same ids, set partitions = ["vertical"].')


@command.command()
@folder_argument
@_days_option
def renew(folder: Path, days: int) -> None:
    """Make a new card, for the same key.

    To change the key as well, move party.key away first.
    """
    from pparm_smc.runtime.service.config.setup import renew_card

    _announce(folder, renew_card(folder, days))
    _say("Once they have it, restart every party.")


@command.command()
@folder_argument
def check(folder: Path) -> None:
    """Check the data, the cards, the audit log and who answers.

    The exit status is 1 if there is a problem.
    """
    from pparm_smc.runtime.service.check import check_party

    levels = set()
    for level, subject, text in check_party(folder):
        _say(f"{level:8} {subject}: {text}")
        levels.add(level)
    sys.exit("problem" in levels)


@command.command()
@folder_argument
def health(folder: Path) -> None:
    """Exit with status 0 if the party of DIR is serving."""
    from pparm_smc.runtime.service.config.folder import Folder
    from pparm_smc.runtime.service.probe import check_health

    check_health(Folder.open(folder))
    _say("serving")


@command.command()
@folder_argument
def serve(folder: Path) -> None:
    """Run jobs until SIGTERM or Ctrl-C."""
    import gc
    import logging
    import signal

    from pparm_smc.runtime.service.server import Service

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pparm_smc").setLevel(logging.INFO)
    # Any thread may get a signal, and only this pipe is sure to wake the main one.
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: None)
    with Service(folder):
        gc.freeze()  # so that collecting a job's garbage skips the libraries
        os.read(woken, 1)
    os._exit(0)  # Python would wait for the threads of a job that is deep in a computation


def _announce(folder: Path, card: "Card") -> None:
    from pparm_smc.runtime.service.config.cards import spoken_fingerprint
    from pparm_smc.runtime.service.config.folder import card_path
    from pparm_smc.runtime.service.config.trust import expiry

    _say(f"Wrote {card_path(folder, card.name)}, valid until {expiry(card):%Y-%m-%d}.")
    _say(f"Fingerprint: {spoken_fingerprint(card)}")
    _say("Send the card to the other parties, and compare the fingerprint by another channel.")


def _say(text: str) -> None:
    click.echo(printable(text))
