"""Telling users how far a slow step is."""

from collections.abc import Iterator

from pparm_smc.net.events import Progress
from pparm_smc.net.network import Network
from pparm_smc.util.arrays import slices


def paced(net: Network, step: str, length: int, size: int) -> Iterator[slice]:
    """Cut 0..length into blocks of `size`, or of one if that is more, and show progress."""
    for block in slices(length, max(size, 1)):
        net.report(Progress(step, block.start, length))
        yield block
