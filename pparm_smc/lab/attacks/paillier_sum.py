"""The aggregator and the key holder together decrypt one party's counts.

In the usual homomorphic sum, every party encrypts its counts under one Paillier key. The aggregator
multiplies the ciphertexts, and the key holder should decrypt only that product. But the same key
opens each single ciphertext, so these two learn any party's counts, however many parties there are.
"""

import numpy as np

from pparm_smc.crypto.rings import Elements
from pparm_smc.lab.attacks.demonstration import (
    Coalition,
    CountingExperiment,
    Demonstration,
    Experiment,
)
from pparm_smc.lab.attacks.shamir_sum import pool_shares
from pparm_smc.limits import KEY_BITS
from pparm_smc.mpc.homomorphic.sums import AGGREGATOR, KEY_HOLDER

_VICTIM, _COLLUSION = 4, 2


def decrypt_counts(coalition: Coalition, victim: int, level: int = 1) -> Elements:
    """The aggregator brings the victim's ciphertexts, and the key holder the primes."""
    from pparm_smc.crypto.paillier import Packing, PrivateKey

    (primes,) = coalition.saw(KEY_HOLDER, "kept", "Paillier primes", None)
    (transactions,) = coalition.saw(KEY_HOLDER, "opened", "transactions", None)
    (own,) = coalition.saw(KEY_HOLDER, "kept", "local counts", level)
    messages = coalition.saw(AGGREGATOR, "received", "encrypted counts", level, victim)
    key = PrivateKey(*primes)
    plaintexts = key.decrypt(key.public.decode_ciphertexts(np.concatenate(messages)))
    packing = Packing(key.public.bits, transactions.bit_length())
    return np.array(packing.unpack(plaintexts, len(own)))


def demonstrate(experiment: Experiment) -> Demonstration:
    counting, members = CountingExperiment(experiment, _VICTIM), [AGGREGATOR, KEY_HOLDER]
    encrypted, default = counting.run(protocol="paillier-sum", key_bits=KEY_BITS[0]), counting.run()
    guesses = {
        "paillier-sum": decrypt_counts(Coalition(encrypted.views, members), _VICTIM),
        f"{default.protocol} (default)": pool_shares(
            Coalition(default.views, members), _VICTIM, _COLLUSION
        ),
    }
    return Demonstration(
        "Five parties encrypt their counts under Bob's key. Alice multiplies the ciphertexts, and "
        "Bob should decrypt only the product. Instead Alice hands him Erin's message. In the "
        "default protocol the same two open Erin's message to Alice with the seed that Bob holds.",
        "counts",
        counting.truth,
        [counting.score(job, members, counts) for job, counts in guesses.items()],
        "One key opens every message, however many parties there are and however long the key "
        "is. In the default protocol Erin's message is also under Carol's seed. With three or four "
        "parties it withstands only one by default, so two need --collusion 2.",
    )
