"""Spreading library calls that release the GIL over all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
    """Like `map`, in order."""
    if len(items) == 1:
        yield work(items[0])
        return
    with ThreadPoolExecutor(core_count()) as pool:
        yield from pool.map(work, items)
