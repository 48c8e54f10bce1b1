"""Randomise data, mine the randomised data, and measure how well that went."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.catalog import load_catalog
from pparm_smc.data.source import Source, party_name
from pparm_smc.data.writing.writer import write_baskets
from pparm_smc.errors import InputError
from pparm_smc.job.question import Thresholds
from pparm_smc.job.thresholds import Threshold
from pparm_smc.mining.apriori import mine_baskets
from pparm_smc.mining.rules import confident_rules
from pparm_smc.results.result import Result
from pparm_smc.sanitize.differences import changes
from pparm_smc.sanitize.inputs import Dataset, plain_baskets
from pparm_smc.sanitize.randomize.accuracy import MaskAccuracy, errors
from pparm_smc.sanitize.randomize.distort import MaskPrivacy, distort, in_public_order, parse_keep
from pparm_smc.sanitize.randomize.reconstruct import mine_estimates, standard_error
from pparm_smc.util.files import check_output
from pparm_smc.util.options import keywords

Catalog = str | os.PathLike[str] | Iterable[object]

# Flipping hides which records have an item, but not that some do. Without a catalog, an item is
# named only if this many have it, as small cells are suppressed in published tables.
MIN_RECORDS_TO_NAME = 10


@dataclass(frozen=True)
class Randomized:
    baskets: Baskets
    privacy: MaskPrivacy
    notes: list[str]


@keywords(Source)
def randomize(
    data: Any,
    *,
    keep: Threshold,
    catalog: Catalog | None = None,
    output: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Randomized:
    """Flip each bit with probability 1 - keep, over the catalog's items.

    Without a catalog, the items are those that at least 10 records have.

    `output` gets baskets whatever the input's layout: ids and other columns are not randomised,
    and would tell true items from flipped ones.
    """
    chance = parse_keep(keep)
    original = Dataset(data, reading)
    if output is not None:
        check_output(Path(output), original.files(catalog))
    baskets = _universe(original, catalog)
    if catalog is None:
        baskets = _without_rare_items(baskets)
        rare = len(original.baskets.names) - len(baskets.names)
        notes = [
            f"the output names the {len(baskets.names):,} items that at least "
            f"{MIN_RECORDS_TO_NAME} records have, and leaves out {rare:,} rarer ones; with "
            "--catalog it shows nothing about which items occur"
        ]
    else:
        outside = len(set(original.baskets.names).difference(baskets.names))
        notes = [f"items left out, as they are not in the catalog: {outside:,}"] if outside else []
    if original.layout != "basket":
        order = ", in the order of their ids" if original.baskets.ids is not None else ""
        notes.append(f"records come out as baskets{order}, without ids or other columns")
    noisy = distort(baskets, chance, os.urandom)
    if output is not None:
        write_baskets(output, noisy)
    return Randomized(noisy, MaskPrivacy.of(baskets, chance), notes)


@keywords(Thresholds, Source)
def estimate(
    noisy: Any,
    *,
    keep: Threshold,
    **reading: Any,
) -> Result:
    """Mine randomised data. Every count and measure of the result is an estimate."""
    start = time.perf_counter()
    thresholds = Thresholds.take(reading)
    chance = parse_keep(keep)
    given = plain_baskets(noisy, reading)
    total = len(given.baskets)
    least, confidence = thresholds.count_for(total), thresholds.min_confidence
    found = mine_estimates(given.baskets, chance, least, thresholds.max_length)
    return Result(
        found=found,
        found_rules=None if confidence is None else confident_rules(found, confidence),
        transactions=total,
        min_count=least,
        min_confidence=confidence,
        protocol="mask",
        parties=[party_name(given.source.path or "data")],
        revealed=[f"the randomised rows, each bit of which is true with chance {float(chance):g}"],
        cost={"seconds": time.perf_counter() - start, "bytes": None, "rounds": None},
        details={"keep": float(chance), "standard_error": standard_error(total, chance)},
        estimated=True,
    )


@keywords(Thresholds, Source)
def evaluate_estimates(
    data: Any,
    noisy: Any,
    *,
    keep: Threshold,
    catalog: Catalog | None = None,
    **reading: Any,
) -> MaskAccuracy:
    """Compare the itemsets that are estimated from randomised data with those of its original."""
    thresholds = Thresholds.take(reading)
    if thresholds.min_confidence is not None:
        raise InputError("--min-confidence does not apply to randomised data")
    chance = parse_keep(keep)
    true = _universe(Dataset(data, reading), catalog)
    least = thresholds.count_for(len(true))
    shown = plain_baskets(noisy, {}).baskets
    if len(shown) != len(true):
        raise InputError(
            f"the original has {len(true):,} rows and the randomised data {len(shown):,}, "
            "so one was not made from the other"
        )
    estimated = mine_estimates(shown, chance, least, thresholds.max_length)
    overall, *by_length = errors(mine_baskets(true, least, thresholds.max_length), estimated)
    # Rare items that were left out count as errors and changes, but had no bits to flip.
    flipped = true.select(shown.names) if catalog is None else true
    privacy, changed = MaskPrivacy.of(flipped, chance), changes(true, shown)
    return MaskAccuracy(**vars(overall), **vars(changed), by_length=by_length, privacy=privacy)


def _universe(original: Dataset, catalog: Catalog | None) -> Baskets:
    """The rows in the order of the output, over the catalog's items if there is one."""
    names = load_catalog(catalog, original.source.encoding)
    baskets = original.baskets if names is None else original.baskets.select(sorted(set(names)))
    return in_public_order(baskets)


def _without_rare_items(baskets: Baskets) -> Baskets:
    common = np.flatnonzero(baskets.item_counts() >= MIN_RECORDS_TO_NAME)
    if not len(common):
        raise InputError(
            f"no item is in {MIN_RECORDS_TO_NAME} or more records, and naming a rarer one could "
            "give its records away. List the items that may be named with --catalog FILE"
        )
    return baskets.select([baskets.names[item] for item in common])
