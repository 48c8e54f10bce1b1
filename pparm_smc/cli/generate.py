"""pparm generate"""

from pathlib import Path

import click


@click.command("generate", context_settings={"show_default": True})
@click.option("--transactions", default=10_000, help="How many baskets.")
@click.option("--items", default=1000, help="How many distinct items.")
@click.option("--length", default=10.0, help="The mean length of a basket, roughly.")
@click.option("--patterns", type=int, help="How many hidden patterns.  [default: one per item]")
@click.option("--pattern-length", default=4.0, help="The mean length of a pattern.")
@click.option("--seed", default=0, help="The same seed gives the same baskets.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="The file to write: .dat, .txt, .csv, .tsv, their .gz, or .parquet.",
)
def command(
    transactions: int,
    items: int,
    length: float,
    patterns: int | None,
    pattern_length: float,
    seed: int,
    output: Path,
) -> None:
    """Write synthetic baskets, in the manner of IBM Quest."""
    from pparm_smc.data.synthetic import generate
    from pparm_smc.data.writing.writer import write_baskets
    from pparm_smc.util.files import check_output

    check_output(output)
    baskets = generate(
        transactions, items, seed, length=length, patterns=patterns, pattern_length=pattern_length
    )
    write_baskets(output, baskets)
    click.echo(f"Wrote {len(baskets):,} synthetic baskets to {output}", err=True)
