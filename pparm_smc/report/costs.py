"""A result's cost as the rows of two tables: by phase and level, and by party."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from pparm_smc.errors import InputError

_PHASE_NAMES = {
    "setup": "set-up",
    "read": "reading the data",
    "alignment": "aligning records",
    "lookup": "private lookup",
    "announce": "naming the items",
    "candidates": "making candidates",
    "rules": "testing rules",
    "names": "uniting item names",
}
_ADDED_UP = ("bytes", "messages", "public_key_operations", "cpu_seconds")


# None where a served party keeps a figure to itself.
Quantities = dict[str, float | None]


class CostTables(NamedTuple):
    """Each row is a name and its quantities."""

    stages: list[tuple[str, Quantities]]
    parties: list[tuple[str, Quantities]]


class _SavedPhaseCost(msgspec.Struct):
    phase: str
    level: int | None
    bytes: int
    messages: int
    rounds: int
    public_key_operations: int | None
    cpu_seconds: float | None
    seconds: float | None


class _SavedPartyCost(msgspec.Struct):
    phases: list[_SavedPhaseCost]
    rounds: int
    peak_memory: int | None


def stage_name(phase: str, level: int | None) -> str:
    name = _PHASE_NAMES.get(phase, phase)
    if level is None:
        return name[:1].upper() + name[1:]
    return f"Level {level}" if phase == "level" else f"Level {level}: {name}"


def cost_tables(cost: Mapping[str, Any]) -> CostTables:
    """Rounds and wall time are those of the party with the longest chain, so that they add up."""
    try:
        parties = msgspec.convert(cost.get("parties", {}), dict[str, _SavedPartyCost])
    except msgspec.ValidationError as error:
        raise InputError(f"the result's costs by party are malformed: {error}") from error
    if not parties:
        return CostTables([], [])

    last = max(parties.values(), key=lambda party: party.rounds)
    everyone = [phase for party in parties.values() for phase in party.phases]
    stages = []
    for key in dict.fromkeys((phase.phase, phase.level) for phase in everyone):
        together, chain = (
            [phase for phase in phases if (phase.phase, phase.level) == key]
            for phases in (everyone, last.phases)
        )
        quantities = _totals(together, _ADDED_UP) | _totals(chain, ("rounds", "seconds"))
        stages.append((stage_name(*key), quantities))
    by_party = [
        (name, _totals(party.phases, (*_ADDED_UP, "rounds")) | {"peak_memory": party.peak_memory})
        for name, party in parties.items()
    ]
    return CostTables(stages, by_party)


def _totals(phases: Sequence[_SavedPhaseCost], quantities: Sequence[str]) -> Quantities:
    figures = {name: [getattr(phase, name) for phase in phases] for name in quantities}
    return {name: None if None in its else sum(its) for name, its in figures.items()}
