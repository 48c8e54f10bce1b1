"""Whether a party's records are of the same kind as the others', without showing any item.

Ids do not tell: the receipts of three shops may all be numbered from 1. Items do, as parties that
pool their rows have the same ones, and parties that join their columns have different ones.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.data.baskets import Baskets
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.mpc.products.scalar import products_for
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.threshold import at_least

_COMMONEST = 16
_BUCKETS = 2**15
_ITEMS_OF_ALL = 1024  # so a name meets another in its bucket by chance once in 32 times at most


async def is_like_the_others(session: Session, baskets: Baskets, askers: Sequence[int]) -> bool:
    """Whether a third or more of this party's commonest items are common at other parties too.

    An item counts once for each party that has it. Only `askers` get an answer.
    Reveals: that one bit, to its asker. Assumes: at most t parties collude.
    Rounds: those of `ScalarProducts`, and those of `at_least` for each asker.
    """
    net = session.net
    held = _ITEMS_OF_ALL // (net.size - 1)
    ranked = (-baskets.item_counts().astype(np.int64)).argsort(kind="stable")[:held]
    buckets = [_bucket(baskets.names[item]) for item in ranked]
    mine = np.zeros((2, _BUCKETS), np.bool_)
    mine[0, buckets[:_COMMONEST]] = mine[1, buckets] = True

    # Party p has the columns 2p, of its commonest items, and 2p + 1, of its common ones.
    columns = Columns(net.me, _BUCKETS, np.repeat(np.arange(net.size), 2), bits.pack(mine))
    pairs = [(2 * p, 2 * q + 1) for p in askers for q in net.parties if q != p]
    bound = 3 * _COMMONEST * net.size
    products = products_for(session, columns, 2 * bound + 2)
    ring, shared = products.ring, await products.count(np.sort(np.array(pairs, np.int32)))

    verdict = False
    for asker, with_each in zip(askers, shared.reshape(len(askers), -1, 1), strict=True):
        needed = np.array([max(1, mine[0].sum()) if asker == net.me else 0], ring.dtype)
        margin = ring.combine([-1] + [3] * len(with_each), [needed, *with_each])
        alike = await at_least(session, margin, 0, bound, ring, label="alike", to=[asker])
        verdict |= asker == net.me and bool(alike[0])
    return verdict


def _bucket(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) % _BUCKETS
