"""Saying how large an output will be before writing gigabytes."""

import io
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pparm_smc.errors import InputError
from pparm_smc.results import json_format
from pparm_smc.results.listing import Contents
from pparm_smc.util.text import byte_size, say

Writer = Callable[[Contents, BinaryIO], None]

LARGE = 900_000_000  # bytes
_SAMPLE_ROWS = 4096
_MOST_BYTES_OF_NUMBERS = 400  # in a row
_MOST_BYTES_OF_A_CHARACTER = 12  # as an escape, or twice in a row of CSV


def check_size(result: Contents, write: Writer, disk: Path | int | None) -> None:
    """Announce a large output, or refuse it. `disk` is its folder or open file, if it has one."""
    itemsets = result.listing.itemsets
    characters = max(map(len, itemsets.names), default=0) * len(itemsets.levels)
    longest_row = _MOST_BYTES_OF_NUMBERS + _MOST_BYTES_OF_A_CHARACTER * characters
    if (len(itemsets) + len(result.rules)) * longest_row >= LARGE:
        check_room(estimated_size(result, write), len(result.rules) > len(itemsets), disk)


def check_room(size: int, mostly_rules: bool, disk: Path | int | None) -> None:
    """The same for a size that is known."""
    if size < LARGE:
        return
    options = "--top, --max-length, --contains, --only closed or a higher --min-support"
    if mostly_rules:
        options = (
            "--target, --non-redundant, --max-consequent 1, --min-lift, --max-length, or a higher "
            "--min-confidence or --min-support"
        )
    about, advice = f"output will be about {byte_size(size)}", f"To cut it, use {options}"
    if disk is not None and (free := shutil.disk_usage(disk).free) < size:
        raise InputError(f"the {about}, and its disk has only {byte_size(free)} free. {advice}")
    say(f"The {about}. {advice}.")


def estimated_size(result: Contents, write: Writer) -> int:
    """Write a random share of the rows, and scale up what they add to an output with none."""
    listing, random = result.listing, np.random.default_rng(0)
    # JSON also holds the subsets that are not listed.
    has_subsets = write is json_format.write and result.only is None
    itemsets = np.arange(len(listing.itemsets)) if has_subsets else listing.listed

    def size(share: float) -> int:
        def sample(rows: int) -> np.ndarray:
            return np.sort(random.choice(rows, round(share * rows), replace=False))

        chosen = np.zeros(len(listing.itemsets), np.bool_)
        chosen[itemsets[sample(len(itemsets))]] = True
        rules = listing.rules[sample(len(listing.rules))]
        # Like a result saved with `only`, the sample shows nothing but what it has chosen.
        some = replace(result, found=listing.itemsets, found_rules=rules, chosen=chosen, labels={})
        write(replace(some, only="closed", lacks_subsets=True), stream := io.BytesIO())
        return stream.tell()

    share, empty = _SAMPLE_ROWS / max(_SAMPLE_ROWS, len(itemsets) + len(listing.rules)), size(0)
    return empty + round((size(share) - empty) / share)
