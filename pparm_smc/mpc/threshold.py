"""The threshold test: is a shared total at least the minimum count?

The parties hold additive shares of the total minus the threshold. Those beyond the first t + 1
hand theirs over, masked. The t + 1 share the bits of their numbers, an adder circuit finds the
sign of the sum, and that one bit is opened.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.rings import Elements, PrimeField, Ring, WordRing
from pparm_smc.mpc.backends.gates import Gates, Shared
from pparm_smc.mpc.circuits import leave_two, sign_of_sum
from pparm_smc.mpc.forecast import FEWER_CANDIDATES, cheaper_trust, forecast
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sums import gather_at_quorum
from pparm_smc.util.arrays import slices

_VALUES_PER_PIECE = 2**17  # fit the processor's cache, and follow each other in the same round

_SHARED_VALUES_PER_BLOCK = 2**23  # over the whole quorum, and times t, as shares grow with it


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
    width, scaled = _scale(session, bound, ring)
    _forecast(session, len(shares), width)
    verdicts = np.empty(len(shares), np.bool_)
    step = _SHARED_VALUES_PER_BLOCK // (len(gates.quorum) * session.collusion)
    for part in slices(len(shares), step):
        block = shares[part]
        planes = await _excess_at_quorum(session, block, scaled(threshold), width, ring)
        addends = await gates.share("addends", planes, gates.quorum)
        negative = await sign_of_sum(gates, addends)
        reached = await gates.open(label, gates.invert(negative), len(block), to)
        verdicts[part] = reached
    return verdicts


class SharedSums(NamedTuple):
    """Sums that wait in the gates, to be compared with thresholds that are not yet known.

    The top plane of the `addends` is left for a sign. `scaled` puts a threshold on their scale.
    """

    addends: Sequence[Shared]
    scaled: Callable[[int], int] = int

    @classmethod
    async def of(
        cls, session: Session, shares: Elements, bound: int, ring: Ring | None = None
    ) -> "SharedSums":
        """From shares as `at_least` takes them. Reveals: nothing. Rounds: 2, and `leave_two`."""
        width, scaled = _scale(session, bound, ring)
        _forecast(session, len(shares), width)
        shares = shares if len(shares) else np.zeros(1, shares.dtype)  # circuits need a word
        planes = await _excess_at_quorum(session, shares, 0, width, ring)
        addends = await session.gates.share("addends", planes, session.gates.quorum)
        return cls(await leave_two(session.gates, addends), scaled)

    async def reach(self, gates: Gates, thresholds: Sequence[int]) -> Shared:
        """For each threshold, along axis 1, which sums reach it. Padding has a sum of zero.

        Reveals: nothing. Rounds: those of `sign_of_sum` on one more number.
        """
        components, width, *shape = self.addends[0].shape
        minus = [[-self.scaled(one) >> plane & 1 for one in thresholds] for plane in range(width)]
        words = np.negative(np.array(minus, np.uint64)).reshape(width, -1, *[1] * len(shape))
        addends = [*(addend[:, :, None] for addend in self.addends), gates.constant(words)]
        full = (components, width, len(thresholds), *shape)
        return gates.invert(await sign_of_sum(gates, [np.broadcast_to(x, full) for x in addends]))


def _forecast(session: Session, values: int, width: int) -> None:
    gates, quorum = session.gates, len(session.gates.quorum)
    handed_over = (session.net.size - quorum) * 8 * WordRing(2**width - 1).dtype.itemsize
    estimate = gates.estimate(
        ands=values * (quorum - 1) * (width - 1),
        shares=values * quorum * width,
        bits=values * (handed_over + session.net.size),
    )
    remedies = [*cheaper_trust(session), *FEWER_CANDIDATES]
    forecast(session.net, f"comparing {values:,} counts", *estimate, remedies)


def _scale(session: Session, bound: int, ring: Ring | None) -> tuple[int, Callable[[int], int]]:
    """The width w of the numbers that are added in the gates, and a threshold on their scale."""
    if not isinstance(ring, PrimeField):
        return max(bound, 1).bit_length() + 1, int
    # Scale the circle of p points to one of 2^w. With the threshold half a step lower, and
    # 2^w > (n + 1) * p, everyone's rounding together cannot change a sign.
    prime = ring.modulus
    width = ((session.net.size + 1) * prime).bit_length()
    return width, lambda threshold: ((2 * threshold - 1) * 2**width + prime) // (2 * prime)


async def _excess_at_quorum(
    session: Session, shares: Elements, offset: int, width: int, ring: Ring | None
) -> Words:
    """The bit planes of t + 1 numbers that add up to the sum minus `offset`, modulo 2^w."""
    net = session.net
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
