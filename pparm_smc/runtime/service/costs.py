"""What a served party tells a submitter of its cost.

Bytes, messages and rounds follow from public values. Time, memory and public-key operations can
depend on a party's data, so only its own submitter learns them, and others get null.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from pparm_smc.net.meter import Cost, PartyCost, PhaseCost

_PRIVATE = {"cpu_seconds", "seconds", "public_key_operations", "peak_memory"}


def encode_cost(cost: PartyCost, *, for_owner: bool) -> bytes:
    if not for_owner:
        phases = [PhaseCost(p.phase, p.level, p.bytes, p.messages, p.rounds) for p in cost.phases]
        cost = PartyCost(phases, cost.bytes_to, peak_memory=0)
    return msgspec.json.encode(cost)


def joint_cost(seconds: float, parties: Mapping[str, PartyCost], owner: str) -> dict[str, Any]:
    """Shaped as the cost of a local run."""
    cost = _withhold(Cost(seconds, dict(parties)).as_json())
    cost["seconds"] = seconds
    for name, party in cost["parties"].items():
        if name != owner:
            phases = list(map(_withhold, party["phases"]))
            cost["parties"][name] = _withhold(party) | {"phases": phases}
    return cost


def _withhold(figures: dict[str, Any]) -> dict[str, Any]:
    return figures | dict.fromkeys(figures.keys() & _PRIVATE)
