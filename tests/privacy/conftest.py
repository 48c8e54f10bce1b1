from collections import Counter

import numpy as np
import pytest

from pparm_smc.mpc.sets import tags
from pparm_smc.mpc.sets.overlaps import Alignment
from pparm_smc.net.network import AtMost


@pytest.fixture
def open_join(monkeypatch):
    """Line up ids in the open and not on the slow curve, in tests of what comes after."""

    async def outer_join(net, digests, sizes):
        told = await net.broadcast("ids", digests[:, 0], [AtMost(2**30)])
        held = [set(its.tolist()) for its in told]
        union = np.unique(np.concatenate(told))
        overlaps = Counter(tuple(p for p in net.parties if i in held[p]) for i in union.tolist())
        return Alignment(len(union), union.searchsorted(digests[:, 0]), overlaps)

    monkeypatch.setattr(tags, "outer_join", outer_join)
