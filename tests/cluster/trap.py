"""Loaded into the test's workers. The first to reach a step whose trap is set stays there."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from pparm_smc.cluster import pieces
from pparm_smc.mining.counting.counter import SupportCounter


def stop_if_set(step):
    with suppress(FileNotFoundError):
        Path(f"trap-{step}").rename(f"caught-{os.getpid()}")
        threading.Event().wait()


def count(self, candidates, original=SupportCounter.count):
    stop_if_set(f"level-{candidates.shape[1]}")
    return original(self, candidates)


def unite(*parts, original=pieces.unite):
    stop_if_set("shuffle")
    return original(*parts)


def dask_setup(worker):
    SupportCounter.count, pieces.unite = count, unite
