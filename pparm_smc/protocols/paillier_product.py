"""`paillier-product`: the vertical protocol, with its counts from Paillier encryption."""

from functools import partial

from pparm_smc.mpc.products.paillier import PaillierKeys, PaillierProducts
from pparm_smc.protocols import vertical
from pparm_smc.protocols.party import Findings, Party


async def mine(party: Party) -> Findings:
    """The shares of each count feed the threshold test, as those of `ot` do.

    Reveals: what `vertical.mine` does, and no more.
    Assumes: two semi-honest parties; decisional composite residuosity, with short exponents; DDH.
    Rounds: those of `vertical.mine`, with `PaillierProducts`.
    """
    assert party.job.key_bits is not None
    keys = PaillierKeys(party.net, party.job.key_bits)
    return await vertical.mine(party, partial(PaillierProducts, keys=keys))
