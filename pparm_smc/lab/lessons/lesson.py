"""A lesson that has been run, as text for a terminal or as a page."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pparm_smc.errors import InputError
from pparm_smc.net.view import Entry, Kind, View
from pparm_smc.report.page import WALK_SCRIPTS, write_page
from pparm_smc.report.walkthrough import Line, Step, Walk, merge, plain_step
from pparm_smc.terminal import wrapped

_WIDTH = 88
_INDENT = "   "
_VERBS = {"kept": "keeps", "opened": "learns"}
NAMES = ("Alice", "Bob", "Carol", "Dave", "Erin", "Frank")
LARGEST_NUMBER = 9999


@dataclass(frozen=True)
class Lesson:
    title: str
    setting: str
    reveals: str
    walk: Walk

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to step through. It holds every party's secrets from this run."""
        write_page(path, "lesson.html", WALK_SCRIPTS, lesson=self, walk=self.walk)

    def text(self, seen_by: Iterable[str] = ()) -> str:
        """Every step, with all the values or only those that these parties see."""
        return "\n\n".join(self.paragraphs(seen_by))

    def paragraphs(self, seen_by: Iterable[str] = ()) -> Iterator[str]:
        """The setting, each step, and the conclusion."""
        viewers = sorted({self._party(name) for name in seen_by})
        yield f"{self.title}\n\n{_wrapped(self.setting)}"
        said = None
        for number, step in enumerate(self.walk.steps, start=1):
            text = ", again" if step.sentence == said else f"\n{_wrapped(step.sentence, _INDENT)}"
            yield "\n".join([f"{number}. {step.title}{text}", "", *self._rows(step, viewers)])
            said = step.sentence

        coalitions = [viewers] if viewers else [[party] for party in range(len(self.walk.parties))]
        conclusion = [_wrapped(f"What is revealed: {self.reveals}"), ""]
        for coalition in coalitions:
            who = listed(self.walk.parties[party] for party in coalition)
            verdict = self.walk.verdicts[sum(2**party for party in coalition)]
            conclusion.append(_wrapped(f"Seen by {who}: {verdict}", hanging=_INDENT))
        yield "\n".join(conclusion)

    def _party(self, name: str) -> int:
        names = [party.casefold() for party in self.walk.parties]
        if name.strip().casefold() not in names:
            raise InputError(
                f"there is no party {name!r}; this run has {listed(self.walk.parties)}"
            )
        return names.index(name.strip().casefold())

    def _rows(self, step: Step, viewers: Collection[int]) -> Iterator[str]:
        """A value that goes to several parties takes one row."""
        names = self.walk.parties
        bundles: dict[tuple[int, str, str], list[Line]] = {}
        for line in step.lines:
            if not viewers or line.party in viewers or line.peer in viewers:
                bundles.setdefault((line.party, line.value, line.working), []).append(line)
        if not bundles:
            yield f"{_INDENT}(not seen)"

        def who(bundle: list[Line]) -> str:
            peers = [names[line.peer] for line in bundle if line.peer is not None]
            receivers = "all" if 1 < len(peers) == len(names) - 1 else ", ".join(peers)
            return f"{names[bundle[0].party]} {_VERBS.get(step.kind, '-> ' + receivers)}"

        width = max((len(who(bundle)) for bundle in bundles.values()), default=0) + 2
        under = _INDENT + " " * width
        longest = len(under) + max((len(value) for _, value, _ in bundles), default=0)
        for bundle in bundles.values():
            line = bundle[0]
            known = not viewers or line.party in viewers
            notes = [note for note in (line.working * known, line.aside * (not viewers)) if note]
            row = _INDENT + who(bundle).ljust(width) + line.value
            if notes and len(beside := f"{row:<{longest}}   {notes[0]}") <= _WIDTH:
                yield beside
                yield from (_wrapped(note, " " * (longest + 3)) for note in notes[1:])
            else:
                yield _wrapped(row, hanging=under)
                yield from (_wrapped(note, under + "  ") for note in notes)


def _wrapped(text: str, indent: str = "", hanging: str = "") -> str:
    return "\n".join(wrapped(text, indent, hanging, _WIDTH))


class Shown(NamedTuple):
    """The text of a `Line`."""

    value: object
    working: str = ""
    aside: str = ""


class Scene(NamedTuple):
    """`show` gets a party and the entry of its view."""

    title: str
    sentence: str
    show: Callable[[int, Entry], Shown] = lambda party, entry: Shown(entry.value)


# None leaves a step out. Only do that where it plays no part in the lesson.
Script = Mapping[tuple[Kind, str], Scene | None]


def short_hex(octets: Any) -> str:
    """Enough of a key or a point to tell it from the others."""
    return bytes(octets)[:3].hex()


SEEDS = Scene(
    "Pairs agree on seeds",
    "Each party sends every other a fresh random seed, of which the start is shown. From its "
    "seeds, a pair can draw the same random numbers, and nobody else can.",
    lambda party, entry: Shown(short_hex(entry.value)),
)


def recorded(view: View, kind: Kind, label: str, peer: int | None = None) -> Any:
    """The value of the first such entry."""
    return view.find(kind, label, peer)[0].value


def narrate(
    names: Sequence[str], views: Sequence[View], script: Script, verdict: Callable[[list[int]], str]
) -> Walk:
    """`verdict` says what a coalition, short of all the parties, can work out."""
    steps = []
    for topic, actions in merge(views):
        if (topic.kind, topic.label) not in script:
            steps.append(plain_step(topic, actions))
        elif scene := script[topic.kind, topic.label]:
            lines = []
            for party, entry in actions:
                value, working, aside = scene.show(party, entry)
                lines.append(Line(party, entry.peer, str(value), working=working, aside=aside))
            steps.append(Step(topic.kind, scene.title, scene.sentence, lines))

    parties = range(len(names))
    masks = range(1, 2 ** len(names) - 1)
    verdicts = [verdict([party for party in parties if mask >> party & 1]) for mask in masks]
    return Walk(list(names), steps, ["", *verdicts, "That is everyone, so nothing is hidden."])


def cast(count: int, least: int, what: str) -> list[str]:
    """Names for as many parties as there are inputs."""
    if not least <= count <= len(NAMES):
        raise InputError(f"give {least} to {len(NAMES)} {what}, one for each party, not {count}")
    return list(NAMES[:count])


def whole_number(text: str, largest: int = LARGEST_NUMBER) -> int:
    short = len(text) <= len(str(LARGEST_NUMBER))
    if not (short and text.isdecimal() and int(text) <= largest):
        raise InputError(f"{text!r} is not a whole number from 0 to {largest}")
    return int(text)


def whole_numbers(inputs: Sequence[str]) -> list[int]:
    """Numbers with blanks or commas between them."""
    return [whole_number(word) for word in " ".join(inputs).replace(",", " ").split()]


def listed(words: Iterable[object]) -> str:
    *others, last = map(str, words)
    return f"{', '.join(others)} and {last}" if others else last


def added(terms: Iterable[object]) -> str:
    return " + ".join(map(str, terms)).replace("+ -", "- ")


def equation(left: str, value: int, modulus: int) -> str:
    """What the left side comes to, as in `200 + 61 = 5 (mod 256)`."""
    return f"{left} = {value % modulus} (mod {modulus})"


def by_subtraction(names: Sequence[str], numbers: Sequence[int], coalition: Collection[int]) -> str:
    """What the total tells a coalition, which knows its own numbers."""
    others = [name for party, name in enumerate(names) if party not in coalition]
    own = [numbers[party] for party in coalition]
    rest = f"{' - '.join(map(str, [sum(numbers), *own]))} = {sum(numbers) - sum(own)}"
    if len(others) == 1:
        return f"The total gives away {others[0]}'s number: {rest}. No protocol can prevent that."
    return f"The numbers of {listed(others)} add up to {rest}. How that splits stays hidden."
