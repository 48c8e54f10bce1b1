"""`pparm estimate`."""

from typing import Any

import click

from pparm_smc.cli.options import print_notes, source_options, threshold_options
from pparm_smc.cli.output import Destination, output_options

_SAFE_STANDARD_ERRORS = 3


@click.command("estimate")
@click.argument("noisy")
@click.option("--keep", required=True, metavar="P", help="As it was given to `pparm randomize`.")
@threshold_options
@output_options
@source_options
def command(noisy: str, source: dict[str, Any], **options: Any) -> None:
    """Mine randomised data, with estimates of the true supports."""
    from pparm_smc.sanitize.inputs import plain_baskets
    from pparm_smc.sanitize.randomize.api import estimate

    destination = Destination.take(options)
    destination.check(plain_baskets(noisy, source).files())
    result = estimate(noisy, **options, **source)
    error = result.details["standard_error"]
    note = f"all counts are estimates; an item's has a standard error of {error:,.1f}"
    if result.min_count < _SAFE_STANDARD_ERRORS * error:
        note += f", so at a minimum count of {result.min_count:,} many results are noise"
    print_notes([note])
    destination.deliver(result)
