"""`paillier-product` reveals no more than the default. Each check is also seen to fail."""

import numpy as np
import pytest

from pparm_smc.crypto.paillier import PrivateKey, PublicKey
from pparm_smc.mpc.products import paillier as paillier_products
from tests.literature.support import TOY_KEY_BITS, mine_with, values
from tests.protocols.test_privacy import (
    CONFIDENCE,
    MIN_COUNT,
    follows_from_the_result,
    planted_text_travels,
    same_outlines,
    world,
)

every_join = pytest.mark.parametrize("join", ["outer", "inner"])
shown_and_hidden = pytest.mark.parametrize("hide_supports", [False, True])


def traced(join="outer", seed=1, protocol="paillier-product", **options):
    thresholds = {"min_count": MIN_COUNT, "min_confidence": CONFIDENCE}
    parts = world(join, 2, seed)
    return mine_with(
        protocol, parts, partition="vertical", join=join, trace=True, **thresholds, **options
    )


@every_join
@shown_and_hidden
def test_views_follow_from_the_result(join, hide_supports):
    first, second = (traced(join, seed, hide_supports=hide_supports) for seed in (1, 3))
    assert same_outlines(first, second)
    assert follows_from_the_result(join, first, 2)
    assert first.revealed == traced(join, protocol="ot", hide_supports=hide_supports).revealed


@pytest.mark.parametrize("masked", [True, False])
def test_the_key_holder_decrypts_only_noise(masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(paillier_products.secrets, "randbits", lambda bits: 0)
    tables = values(traced().views[0], "kept", "masked counts")
    assert (min(slot for table in tables for row in table for slot in row) > 2**20) == masked


@pytest.mark.parametrize("fresh", [True, False])
def test_the_key_holder_cannot_test_a_guess_at_the_others_rows(fresh, monkeypatch):
    if not fresh:
        monkeypatch.setattr(PublicKey, "random_unit", lambda key: 1)
    parts = [{n: ["a"] * (n < 5) for n in range(6)}, {n: ["b"] * (n % 2) for n in range(6)}]
    view = mine_with(
        "paillier-product", parts, partition="vertical", min_count=2, trace=True
    ).views[0]
    public = PrivateKey(*values(view, "kept", "Paillier primes")[0]).public
    rows = public.decode_ciphertexts(np.concatenate(values(view, "sent", "encrypted rows")))
    (reply,) = public.decode_ciphertexts(values(view, "received", "masked sums")[0])
    # Modulo n, a ciphertext is its noise alone, whatever was added to its plaintext.
    guess = public.add(rows[1::2])
    assert (reply % public.n not in (guess % public.n, -guess % public.n)) == fresh


def test_the_work_does_not_follow_the_bits():
    key = PrivateKey.generate(TOY_KEY_BITS)
    numbers = list(range(1, 24))
    ciphertexts, zeros = key.encrypt(numbers), key.public.encrypt([0] * 9)
    lengths = []

    class Watched(int):
        def __mul__(self, other):
            lengths.append(min(self.bit_length(), other.bit_length()))
            return Watched(int(self) * int(other))

        def __mod__(self, modulus):
            return Watched(int(self) % int(modulus))

    def multiplications(density):
        lengths.clear()
        chosen = np.random.default_rng(1).random((len(zeros), len(numbers))) < density
        sums = key.public.add_chosen([Watched(zero) for zero in zeros], ciphertexts, chosen)
        assert key.decrypt(sums) == (chosen @ numbers).tolist()
        assert min(lengths) > 2 * TOY_KEY_BITS - 64
        return len(lengths)

    assert multiplications(0) == multiplications(0.5) == multiplications(1)


@every_join
def test_rare_names_and_ids_reach_nobody(join):
    assert not planted_text_travels(traced(join), world(join, 2, 1))
