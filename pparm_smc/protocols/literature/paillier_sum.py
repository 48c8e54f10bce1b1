"""`paillier-sum`: packed Paillier counts, with an aggregator and a separate key holder."""

from pparm_smc.mining.itemsets import Counts
from pparm_smc.mpc.homomorphic.paillier import PaillierChannel, PaillierCounts
from pparm_smc.mpc.homomorphic.sums import KEY_HOLDER, encrypted_sum
from pparm_smc.protocols.literature.horizontal import mine_by_sums
from pparm_smc.protocols.party import Findings, Party


async def mine(party: Party) -> Findings:
    """The first party multiplies everyone's ciphertexts, and the second decrypts the product.

    Reveals: every candidate's total.
    Assumes: semi-honest parties; decisional composite residuosity; that those two do not collude,
    as together they decrypt any party's message. Rounds: 1 for the key, and 3 a level.
    """
    net = party.net
    assert party.job.key_bits is not None
    link = await PaillierChannel.start(net, KEY_HOLDER, party.job.key_bits)

    async def add(counts: Counts, bound: int) -> Counts:
        return await encrypted_sum(net, PaillierCounts(link, bound), counts, bound)

    return await mine_by_sums(party, add)
