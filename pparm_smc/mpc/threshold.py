"""The threshold test: is a shared total at least the minimum count?

The parties hold additive shares of the total minus the threshold. Those beyond the first t + 1
hand theirs over, masked. The t + 1 share the bits of their numbers, an adder circuit finds the
sign of the sum, and that one bit is opened.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.rings import Elements, PrimeField, Ring, WordRing
from pparm_smc.mpc.circuits import sign_of_sum
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sums import gather_at_quorum
from pparm_smc.util.arrays import slices

_VALUES_PER_PIECE = 2**17  # fit the processor's cache, and follow each other in the same round

_SHARED_VALUES_PER_BLOCK = 2**23  # over the whole quorum


async def at_least(
    session: Session,
    shares: ArrayLike,
    threshold: int,
    bound: int,
    ring: Ring | None = None,
    *,
    label: str = "at least",
    to: Collection[int] | None = None,
) -> NDArray[np.bool_]:
    """Say, for each position, whether the sum of the parties' `shares` is at least `threshold`.

    Shares are plain integers, such as local counts, or elements of a `ring` with more than
    2 * bound + 2 elements. Each sum minus the threshold must lie in -(bound + 1)..bound, as it
    does for sums in 0..bound and a threshold in 0..bound + 1.

    Reveals: those bits, to all or only to the parties in `to`.
    Assumes: semi-honest parties, of whom at most t collude.
    Rounds: 3, and those of `sign_of_sum` on t + 1 numbers.
    """
    gates = session.gates
    shares = session.net.kept("shares to test", np.asarray(shares))
    verdicts = np.empty(len(shares), np.bool_)
    for part in slices(len(shares), _SHARED_VALUES_PER_BLOCK // len(gates.quorum)):
        block = shares[part]
        planes = await _excess_at_quorum(session, block, threshold, bound, ring)
        addends = await gates.share("addends", planes, gates.quorum)
        negative = await sign_of_sum(gates, addends)
        reached = await gates.open(label, gates.invert(negative), len(block), to)
        verdicts[part] = reached
    return verdicts


async def _excess_at_quorum(
    session: Session, shares: Elements, threshold: int, bound: int, ring: Ring | None
) -> Words:
    """The bit planes of t + 1 numbers that add up to the sum minus the threshold, modulo 2^w."""
    net = session.net
    if isinstance(ring, PrimeField):
        # Scale the circle of p points to one of 2^w. With the threshold half a step lower, and
        # 2^w > (n + 1) * p, everyone's rounding together cannot change a sign.
        width = ((net.size + 1) * ring.modulus).bit_length()
        offset = ((2 * threshold - 1) * 2**width + ring.modulus) // (2 * ring.modulus)
    else:
        width, offset = max(bound, 1).bit_length() + 1, threshold
    words = WordRing(2**width - 1)

    planes = np.empty((width, bits.word_count(len(shares))), np.uint64)
    for start in range(0, len(shares), _VALUES_PER_PIECE):
        piece = shares[start : start + _VALUES_PER_PIECE]
        excess = words.reduce(ring.rescale(piece, width) if isinstance(ring, PrimeField) else piece)
        if net.me == 0:
            excess = excess - words.dtype.type(offset % words.modulus)
        excess = await gather_at_quorum(session, words, excess)
        if net.me in session.gates.quorum:
            columns = slice(start // 64, (start + _VALUES_PER_PIECE) // 64)
            planes[:, columns] = bits.planes_of(net.kept("addend", excess), width)
    return planes
