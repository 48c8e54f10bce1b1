from collections import Counter

import numpy as np
import pytest

from pparm_smc.mpc.sets import tags
from pparm_smc.net.network import AtMost


@pytest.fixture
def open_join(monkeypatch):
    """Line up ids in the open, which is far quicker, in tests of what comes after."""

    async def outer_join(net, ids):
        mine = np.frombuffer(b"".join(one + b"\n" for one in ids), np.uint8)
        told = await net.broadcast("ids", mine, [AtMost(2**30)])
        held = [set(its.tobytes().split(b"\n")[:-1]) for its in told]
        row = {one: number for number, one in enumerate(sorted(set().union(*held)))}
        overlaps = Counter(tuple(p for p in net.parties if one in held[p]) for one in row)
        return tags.OuterJoin(len(row), np.array([row[one] for one in ids]), overlaps)

    monkeypatch.setattr(tags, "outer_join", outer_join)
