"""The packed Paillier layer, against plain `phe`."""

import math
import random

import gmpy2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phe import paillier as phe

from pparm_smc import InputError
from pparm_smc.crypto import paillier
from pparm_smc.crypto.paillier import Packing, PrivateKey, PublicKey
from pparm_smc.errors import InvalidValueError

BITS = 2048


@pytest.fixture(scope="module")
def key():
    return PrivateKey.generate(BITS)


def as_phe(key):
    return phe.PaillierPrivateKey(phe.PaillierPublicKey(int(key.public.n)), *key.primes)


def octets(integer, length):
    return np.frombuffer(int(integer).to_bytes(length, "little"), np.uint8)


def test_a_key_suits_short_exponents(key):
    p, q = key.primes
    assert ((p * q).bit_length(), p % 4, q % 4, math.gcd(p - 1, q - 1)) == (BITS, 3, 3, 2)
    assert PublicKey.decode(key.public.encode()).n == p * q


@pytest.mark.parametrize("bits", [0, 1024, 2047, 2049, 16384])
def test_other_sizes_of_key_are_refused(bits):
    with pytest.raises(InputError, match="from 2048 to 8192"):
        PrivateKey.generate(bits)


@pytest.mark.parametrize("expected", [0, 10, 100, 10_000])  # each has its own width of table
def test_phe_decrypts_the_key_holders_ciphertexts(key, expected):
    fresh = PrivateKey(*key.primes)
    fresh.prepare(expected)
    plaintexts = [0, 1, int(key.public.n) - 1, random.Random(1).getrandbits(BITS - 1)]
    assert [as_phe(key).raw_decrypt(int(c)) for c in fresh.encrypt(plaintexts)] == plaintexts


def test_the_tables_give_a_power_with_half_the_keys_length(key, monkeypatch):
    noise = random.Random(2).randbytes(BITS // 16)
    key.prepare(10_000)
    monkeypatch.setattr(paillier.secrets, "token_bytes", lambda length: noise[:length])
    n, exponent = key.public.n, int.from_bytes(noise, "little")
    assert key.encrypt([7]) == [(1 + 7 * n) * pow(gmpy2.mpz(key._base), n * exponent, n * n) % n**2]


def test_phe_decrypts_a_sum_made_with_the_public_key(key):
    public = key.public
    total = public.shift(public.add(public.encrypt([40, 5])), -3)
    assert phe.EncryptedNumber(as_phe(key).public_key, int(total)).ciphertext(False) == total
    assert as_phe(key).raw_decrypt(int(total)) == 42


def test_we_decrypt_and_add_to_phes_ciphertexts_under_its_own_key():
    public, private = phe.generate_paillier_keypair(n_length=BITS)
    ours = PrivateKey(private.p, private.q)
    theirs = gmpy2.mpz(public.encrypt(30).ciphertext())
    (received,) = ours.public.decode_ciphertexts(ours.public.encode_ciphertexts([theirs]))
    total = ours.public.add([received, *ours.encrypt([12])])
    assert ours.decrypt([received, total]) == [30, 42]
    assert private.decrypt(phe.EncryptedNumber(public, int(total))) == 42


def test_no_two_encryptions_are_alike(key):
    assert len({*key.encrypt([1] * 50), *key.public.encrypt([1] * 4)}) == 54


def test_random_scaling_keeps_only_whether_it_is_zero(key):
    zero, one = key.encrypt([0, 1])
    scaled = key.decrypt(key.public.scale_at_random([zero, one, one]))
    assert scaled[0] == 0
    assert scaled[1] != scaled[2]
    assert min(scaled[1:]) > 2 ** (BITS - 64)


@given(slot_bits=st.integers(1, 130), data=st.data())
def test_packed_numbers_add_slot_by_slot(slot_bits, data):
    packing, top = Packing(256, slot_bits), 2**slot_bits - 1
    totals = data.draw(st.lists(st.sampled_from([0, 1, top // 2, top]), max_size=40))
    left, right = [total // 2 for total in totals], [total - total // 2 for total in totals]
    sums = [a + b for a, b in zip(packing.pack(left), packing.pack(right), strict=True)]
    assert len(sums) == packing.plaintexts_for(len(totals))
    assert max(sums, default=0) < 2**255
    assert packing.unpack(sums, len(totals)) == totals


def test_a_plaintext_beyond_its_slots_is_refused():
    with pytest.raises(InvalidValueError, match="overflow"):
        Packing(BITS, 8).unpack([2**24], 3)


def test_invalid_ciphertexts_are_refused(key):
    for invalid in (0, key.primes[0], key.public.n, key.public.n_square + 1):
        with pytest.raises(InvalidValueError, match="ciphertext"):
            key.public.decode_ciphertexts(octets(invalid, BITS // 4)[None])


@pytest.mark.parametrize("n", [0, 2**1023 + 1155, 2**2047, 2**2048 - 1], ids=range(4))
def test_invalid_keys_are_refused(n):
    with pytest.raises(InvalidValueError, match="key"):
        PublicKey.decode(octets(n, BITS // 8))
