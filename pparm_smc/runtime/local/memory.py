"""Refusing more party processes than this machine's memory holds. Imports nothing heavy."""

import os
from contextlib import suppress
from pathlib import Path

from pparm_smc.errors import LimitError

# Measured on a small job, without pages that processes share. Data comes on top.
_BYTES_OF_LIBRARIES = 70e6
_BYTES_OF_A_PARTY = 19e6
_BYTES_OF_A_PAIR = 1.5e6  # that a computing party needs for each computing party

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def check_memory(parties: int, collusion: int) -> None:
    """Refuse a job whose processes would not fit even with next to no data."""

    def needed(parties: int, collusion: int) -> float:
        computing = min(2 * collusion + 1, parties)
        return _BYTES_OF_LIBRARIES + parties * _BYTES_OF_A_PARTY + computing**2 * _BYTES_OF_A_PAIR

    if os.name != "posix" or needed(parties, collusion) <= (memory := machine_memory()):
        return
    remedies = ["run the parties on several machines with `pparm party serve`"]
    if fitting := [fewer for fewer in range(2, parties) if needed(fewer, collusion) <= memory]:
        remedies.insert(0, f"use at most {fitting[-1]} parties")
    if needed(parties, 1) <= memory:
        remedies.insert(0, "give --collusion 1")
    raise LimitError(
        f"{parties} parties need about {needed(parties, collusion) / 1e9:.1f} GB of memory, and "
        f"this machine has {memory / 1e9:.1f} GB; {', or '.join(remedies)}"
    )


def machine_memory() -> int:
    """The physical memory, or a lower limit on a control group of this process, as in Docker."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    files = [_GROUPS / "memory/memory.limit_in_bytes"]  # in the first version of control groups
    with suppress(OSError):
        group = Path(_MEMBERSHIP.read_text().partition("0::/")[2].partition("\n")[0])
        files += [_GROUPS / one / "memory.max" for one in (group, *group.parents)]
    for file in files:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(file.read_text()))
    return min(limits)
