"""`pparm attack`."""

import json
from typing import Any

import click

from pparm_smc.cli.options import source_options
from pparm_smc.lab.attacks import ATTACKS, attack


@click.command("attack")
@click.argument("name", required=False)
@click.argument("data", required=False)
@click.option(
    "--min-support", default="5%", show_default=True, metavar="S", help="That of the jobs it runs."
)
@click.option("--json", "as_json", is_flag=True, help="Print every guess, as JSON.")
@source_options
def command(
    name: str | None, data: str | None, min_support: str, as_json: bool, source: dict[str, Any]
) -> None:
    """Show what a coalition can work out from its view of a run.

    The run is in memory, on the file DATA or on synthetic patients. Without a name, list the
    demonstrations.
    """
    if name is None:
        for each, summary in ATTACKS.items():
            click.echo(f"{each:<17}{summary}")
        return
    demonstration = attack(name, data, min_support=min_support, **source)
    click.echo(json.dumps(demonstration.as_dict()) if as_json else repr(demonstration))
