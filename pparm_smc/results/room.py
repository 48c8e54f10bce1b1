"""Saying how large an output will be before writing gigabytes. Imports nothing heavy."""

import shutil
from pathlib import Path

from pparm_smc.errors import InputError
from pparm_smc.util.text import byte_size, say

LARGE = 900_000_000  # bytes

_FEWER_ITEMSETS = "--top, --max-length, --contains, --only closed or a higher --min-support"
_FEWER_RULES = (
    "--target, --non-redundant, --max-consequent 1, --min-lift, --max-length, or a higher "
    "--min-confidence or --min-support"
)


def check_room(size: int, mostly_rules: bool, disk: Path | int | None) -> None:
    """Announce a large output, or refuse it. `disk` is its folder or open file, if it has one."""
    if size < LARGE:
        return
    about = f"output will be about {byte_size(size)}"
    advice = f"To cut it, use {_FEWER_RULES if mostly_rules else _FEWER_ITEMSETS}"
    if disk is not None and (free := shutil.disk_usage(disk).free) < size:
        raise InputError(f"the {about}, and its disk has only {byte_size(free)} free. {advice}")
    say(f"The {about}. {advice}.")
