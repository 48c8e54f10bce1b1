"""Scalar products of whole columns, for protocol authors."""

import numpy as np
from numpy.typing import ArrayLike

from pparm_smc.crypto import bits
from pparm_smc.crypto.rings import Elements, Ring
from pparm_smc.mpc.backends.honest_majority import HonestMajorityGates
from pparm_smc.mpc.products.plan import Columns, ScalarProducts
from pparm_smc.mpc.products.shamir import ShamirProducts
from pparm_smc.mpc.session import Session


def products_for(session: Session, columns: Columns, largest: int) -> ScalarProducts:
    """The way of counting that goes with the session's gates."""
    if isinstance(session.gates, HonestMajorityGates):
        return ShamirProducts(session, columns, largest)
    from pparm_smc.mpc.products.ot import OtProducts

    return OtProducts(session, columns, largest)


async def matrix_product(
    session: Session, mine: ArrayLike | None, rows: int, widths: tuple[int, int]
) -> tuple[Elements, Ring]:
    """Additive shares of the transpose of A times B, and their ring, ready for `at_least`.

    Party 0 holds the bits A [rows, widths[0]] and party 1 holds B [rows, widths[1]]. Others pass
    None. Reveals: nothing. Assumes: at most t parties collude. Rounds: those of `ScalarProducts`.
    """
    own = np.zeros((rows, 0), np.bool_) if mine is None else np.asarray(mine, np.bool_)
    columns = Columns(session.net.me, rows, np.repeat([0, 1], widths), bits.pack_columns(own))
    left, right = np.indices(widths, np.int32).reshape(2, -1)
    products = products_for(session, columns, 2 * rows + 2)
    shares = await products.count(np.stack([left, right + widths[0]], axis=1))
    return shares.reshape(widths), products.ring
