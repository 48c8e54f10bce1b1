"""`pparm randomize`."""

from pathlib import Path
from typing import Any

import click

from pparm_smc.cli.options import json_option, print_json, print_notes, source_options
from pparm_smc.util.text import printable


@click.command("randomize")
@click.argument("data")
@click.option("--keep", required=True, metavar="P", help="The chance that a bit stays, as 0.9.")
@click.option(
    "--catalog", metavar="FILE", help="Public item names.  [default: those in 10 or more records]"
)
@click.option(
    "-o", "--output", type=Path, required=True, metavar="FILE", help="The baskets to write."
)
@json_option
@source_options
def command(data: str, source: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Flip bits at random (MASK), so that no row can be believed.

    `pparm estimate` mines the output. Each run is different, and publishing two runs of the same
    data reveals more than one does.
    """
    from pparm_smc.sanitize.randomize.api import randomize

    noisy = randomize(data, **options, **source)
    print_notes(noisy.notes)
    click.echo(printable(f"Wrote {len(noisy.baskets):,} rows to {options['output']}"), err=True)
    if as_json:
        print_json({**vars(noisy.privacy), "notes": noisy.notes})
    else:
        click.echo(noisy.privacy)
