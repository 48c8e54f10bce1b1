"""Estimating how large an output will be, from a sample of its rows."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pparm_smc.results import json_format, room
from pparm_smc.results.listing import Contents

Writer = Callable[[Contents, BinaryIO], None]

_SAMPLE_ROWS = 4096
_MOST_BYTES_OF_NUMBERS = 400  # in a row
_MOST_BYTES_OF_A_CHARACTER = 12  # as an escape, or twice in a row of CSV


def check_size(result: Contents, write: Writer, disk: Path | int | None) -> None:
    """`check_room` for what `write` would make of a result, unless that is certainly small."""
    itemsets = result.listing.itemsets
    characters = max(map(len, itemsets.names), default=0) * len(itemsets.levels)
    longest_row = _MOST_BYTES_OF_NUMBERS + _MOST_BYTES_OF_A_CHARACTER * characters
    if (len(itemsets) + len(result.rules)) * longest_row >= room.LARGE:
        room.check_room(estimated_size(result, write), len(result.rules) > len(itemsets), disk)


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
