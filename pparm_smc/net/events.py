"""What a party tells its own user while it runs. Only public notes reach anyone else."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from pparm_smc.util.text import printable


class Note(NamedTuple):
    """A line that is worth keeping. A public one follows from what all parties know."""

    text: str
    is_public: bool = False


class Progress(NamedTuple):
    """How far a long step is. Without a total, the step has begun and its length is unknown."""

    step: str
    done: int = 0
    total: int | None = None


class LevelDone(NamedTuple):
    """One level of the search is decided. How many items there were to choose from is secret."""

    length: int
    candidates: int | None
    frequent: int


Event = Note | Progress | LevelDone
Listener = Callable[[str, Event], None]  # gets a party's name, and its event


def print_note(party: str, event: Event) -> None:
    """The default listener: notes go to standard error, and progress nowhere."""
    if isinstance(event, Note):
        print(printable(f"{party}: {event.text}"), file=sys.stderr)
