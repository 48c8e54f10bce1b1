"""The views of whole jobs of three levels, with up to three owners of an itemset."""

import random
import threading
from functools import cache

import numpy as np
import pytest

from pparm_smc.crypto.iknp import PadHash
from pparm_smc.crypto.prg import Prg
from pparm_smc.crypto.rings import PrimeField
from pparm_smc.net.network import Network
from tests import oracle
from tests.protocols.cases import mine_in_memory, pooled

ITEMS = "abcdefgh"
ROWS = 400
KINDS = {
    "catalog": {"catalog": list(ITEMS), "hide_supports": False},
    "no catalog": {"hide_supports": True},
    "same ids": {"partition": "vertical", "hide_supports": False},
    "inner": {"partition": "vertical", "join": "inner", "hide_supports": True},
}


def world(kind, parties):
    """Each party's data. Of the candidates of three items, some are frequent and some not."""
    rng = random.Random(1)
    items = ITEMS[:4] if kind in ("same ids", "no catalog") else ITEMS  # fewer where they cost most
    rows = [[item for item in items if rng.random() < 0.7] for _ in range(ROWS)]
    if "partition" not in KINDS[kind]:
        return [rows[party::parties] for party in range(parties)]
    # The last party owns items too, as it is the one that may not compute.
    owners = sorted({0, 1, parties - 1})
    parts = []
    for party in range(parties):
        own = [item for n, item in enumerate(items) if owners[n % len(owners)] == party]
        ids = range(ROWS)
        if kind == "inner":
            # Lists of 30 points or more, and as many that the first party lacks, show a shuffle.
            ids = [*range(16), *(range(16, 46) if party == 1 else range(50, 64))]
        parts.append({f"{n:03}": [item for item in rows[n] if item in own] for n in ids})
    return parts


def record_randomness(patch):
    """Put into each party's view the keys of its streams, and what it draws and hashes."""
    here = threading.local()
    run, start, fill = Network.run, Prg.__init__, Prg.fill
    draw, pads = PrimeField.random, PadHash.__call__

    def starting(prg, seed=None):
        start(prg, seed if seed is None else here.keep("stream key", seed))

    def filling(prg, buffer, size):
        fill(prg, buffer, size)
        if size >= 16:
            here.filled.append(bytes(buffer[:16]))

    def hashing(hasher, *keys):
        # The hash of zeros depends on the key and the tweaks alone. Both ends do this in step.
        here.keep("pads of zeros", pads(hasher, np.zeros_like(keys[0][:64]))[0])
        return pads(hasher, *keys)

    def running(net, protocol):
        here.keep, here.filled = net.kept, []
        output = run(net, protocol)
        net.kept("starts of draws", np.frombuffer(b"".join(here.filled), "V16"))
        return output

    patch.setattr(Network, "run", running)
    patch.setattr(Prg, "__init__", starting)
    patch.setattr(Prg, "fill", filling)
    patch.setattr(PadHash, "__call__", hashing)
    patch.setattr(PrimeField, "random", lambda *given: here.keep("drawn", draw(*given)))


def fresh_views(kind, protocol, parties, collusion):
    parts, options = world(kind, parties), KINDS[kind]
    rows = pooled(parts, options.get("partition", "horizontal"), options.get("join", "outer"))
    triples = sorted(c for s, c in oracle.frequent_itemsets(rows, 1, 3).items() if len(s) == 3)
    min_count = triples[len(triples) // 2]
    with pytest.MonkeyPatch.context() as patch:
        record_randomness(patch)
        result = mine_in_memory(
            parts,
            protocol=protocol,
            collusion=collusion,
            min_count=min_count,
            min_confidence=0.75,
            max_length=3,
            trace=True,
            **options,
        )
    assert set(result.found.as_dict()) == set(oracle.frequent_itemsets(rows, min_count, 3))
    return result.views


def fresh_runs(*job):
    """The views of two runs on the same data."""
    return fresh_views(*job), fresh_views(*job)


# For the tests that remove no protection.
runs = cache(fresh_runs)
