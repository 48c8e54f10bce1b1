"""Telling users how long a slow step will take, and how far it is."""

from collections.abc import Iterator

from pparm_smc.net.events import Note, Progress
from pparm_smc.net.network import Network
from pparm_smc.util.arrays import slices

_SECONDS_WORTH_A_NOTE = 10


def forecast(net: Network, work: str, seconds: float) -> None:
    """Call it before the work. One party speaks for all, and only of a long wait."""
    if net.me == 0 and seconds >= _SECONDS_WORTH_A_NOTE:
        level = net.meter.current.level
        where = "" if level is None else f"level {level}: "
        net.report(Note(f"{where}{work} will take about {_in_words(seconds)}"))


def paced(net: Network, step: str, length: int, size: int) -> Iterator[slice]:
    """Cut 0..length into blocks of `size`, or of one if that is more, and show progress."""
    for block in slices(length, max(size, 1)):
        net.report(Progress(step, block.start, length))
        yield block


def _in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
