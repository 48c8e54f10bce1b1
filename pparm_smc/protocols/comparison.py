"""The table of protocols in words, for the command and the docs. Imports nothing heavy."""

from typing import NamedTuple

from pparm_smc.protocols.table import PROTOCOLS, Protocol
from pparm_smc.util.options import flag


class Row(NamedTuple):
    name: str
    partition: str
    parties: str
    summary: str
    also_reveals: list[str]
    broken_by: str
    full_guarantee: bool
    hides_supports: bool
    options: list[str]


def rows() -> list[Row]:
    return [
        Row(
            name=name,
            partition="both" if len(protocol.modules) > 1 else next(iter(protocol.modules)),
            parties=_parties(protocol),
            summary=protocol.summary,
            also_reveals=[] if protocol.full_guarantee else ["item names", *protocol.leaks],
            broken_by=protocol.broken_by,
            full_guarantee=protocol.full_guarantee,
            hides_supports=protocol.hides_supports,
            options=list(map(flag, protocol.options)),
        )
        for name, protocol in PROTOCOLS.items()
    ]


def markdown() -> str:
    header = ["Protocol", "Partition", "Parties", "What it is", "Also reveals", "Broken by"]
    lines = [[*header, "Can hide supports"], ["---"] * (len(header) + 1)]
    for row in rows():
        reveals = "<br>".join(row.also_reveals) or "nothing"
        cells = [f"`{row.name}`", row.partition, row.parties, row.summary, reveals, row.broken_by]
        lines.append([*cells, "yes" if row.hides_supports else "no"])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _parties(protocol: Protocol) -> str:
    if protocol.most_parties != protocol.least_parties:
        return f"{protocol.least_parties} or more"
    return f"{protocol.least_parties}" + " and a dealer" * protocol.dealer
