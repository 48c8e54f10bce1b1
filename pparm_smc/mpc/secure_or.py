"""Secure OR: whether any party says yes, without showing which do or how many."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto import bits
from pparm_smc.mpc.circuits import any_of
from pparm_smc.mpc.session import Session
from pparm_smc.util.arrays import slices

_SHARED_BITS_PER_BLOCK = 2**27  # over all parties


async def secure_or(session: Session, label: str, mine: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The OR over parties of a vector of bits. A sum or an XOR would tell how many said yes.

    Reveals: the OR. Assumes: at most t parties collude. Rounds: 2, and log2(n) layers of ANDs.
    """
    net, gates = session.net, session.gates
    either = np.empty(len(mine), np.bool_)
    for part in slices(len(mine), _SHARED_BITS_PER_BLOCK // net.size):
        block = mine[part]
        everyone = np.stack(await gates.share("votes", bits.pack(block), net.parties), axis=1)
        anyone = await any_of(gates, everyone)
        either[part] = await gates.open(label, anyone, len(block))
    return either


async def agree_bounds(
    session: Session, label: str, sizes: Sequence[int], limit: int, base: int = 4
) -> list[int]:
    """For each size, the least power of `base` that no party's exceeds. None may pass `limit`.

    Reveals: those powers. Assumes and rounds: as `secure_or`.
    """
    powers = [base**i for i in range(limit.bit_length()) if base**i < limit]
    exceeded = await secure_or(session, label, np.greater.outer(sizes, powers).reshape(-1))
    return [base ** int(row.sum()) for row in exceeded.reshape(len(sizes), -1)]
