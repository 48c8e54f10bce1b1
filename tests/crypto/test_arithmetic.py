"""Vectorised arithmetic, against Python's own integers."""

from itertools import combinations

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pparm_smc.crypto import bits, gf2, shamir
from pparm_smc.crypto.binary_field import BinaryField
from pparm_smc.crypto.iknp import PadHash
from pparm_smc.crypto.prg import Prg
from pparm_smc.crypto.rings import PrimeField, WordRing

FIELD_BITS = [8, 14, 16, 18, 21, 22, 31, 32, 33, 43, 52]


def elements(field, shape, seed=b"0123456789abcdef"):
    drawn = field.random(Prg(seed), shape)
    drawn.reshape(-1)[:2] = [field.modulus - 1, 0]
    return drawn


def test_the_stream_is_aes_in_counter_mode_and_never_restarts():
    # AES-128 of the zero block under the zero key.
    assert (
        Prg(bytes(16)).array([16], np.uint8).tobytes().hex() == "66e94bd4ef8a2c3b884cfa59ca342b2e"
    )
    prg = Prg(bytes(16))
    pieces = [prg.array([size], np.uint8).tobytes() for size in (5, 0, 200_001, 30)]
    whole = Cipher(algorithms.AES(bytes(16)), modes.CTR(bytes(16))).encryptor()
    assert b"".join(pieces) == whole.update(bytes(200_036))


def test_pads_differ_for_the_same_key():
    pads, keys = PadHash(bytes(16)), np.zeros((3, 2), np.uint64)
    drawn = np.concatenate([pads(keys)[0], pads(keys)[0]])
    assert len(np.unique(drawn, axis=0)) == 6


@pytest.mark.parametrize(
    ("largest", "prime"), [(0, 251), (251, 509), (65_520, 65_521), (2**30, 2**31 - 1)]
)
def test_the_prime_is_the_last_before_a_power_of_two(largest, prime):
    assert PrimeField(largest).modulus == prime


@pytest.mark.parametrize("width", FIELD_BITS)
def test_field_operations(width):
    field = PrimeField(2 ** (width - 1))
    a, b = elements(field, (3, 5000)), elements(field, (3, 5000), b"fedcba9876543210")
    x, y, p = a.astype(object), b.astype(object), field.modulus
    assert (field.multiply(a, b) == x * y % p).all()
    for weights in ([0, 0], [1, -1], [3, -2], [p // 3, p // 2 + 1]):
        assert (field.combine(weights, [a, b]) == (weights[0] * x + weights[1] * y) % p).all()
    assert (field.all_dot_products(a, b) == x @ y.T % p).all()
    assert (field.dot_products(a, b) == (x * y).sum(axis=1) % p).all()
    packed = field.pack(a[:, :4997].copy())
    assert packed.shape == (3, field.packed_length(4997))
    assert np.array_equal(field.unpack(packed, 4997), a[:, :4997])
    for scale in (width + 2, width + 7):
        assert (field.rescale(a, scale).astype(object) == (2 * x * 2**scale + p) // (2 * p)).all()


@pytest.mark.parametrize("width", [21, 22, 28, 29, 42, 52])
def test_the_largest_dot_products_are_exact(width):
    field = PrimeField(2 ** (width - 1))
    top = np.full((1, 10_001), field.modulus - 2, field.dtype)
    assert field.all_dot_products(top, top).item() == 4 * 10_001


def test_field_elements_are_uniform():
    field = PrimeField(300)
    seen = np.bincount(field.random(Prg(bytes(16)), [1000 * field.modulus]))
    assert len(seen) == field.modulus
    assert 850 < seen.min() < seen.max() < 1150


def test_words_wrap_around():
    ring = WordRing(256)
    assert (
        ring.combine([7, -3], [ring.reduce(np.array([-1])), ring.reduce(np.array([2]))]) == 65_523
    )


def test_any_three_shares_of_degree_two_give_the_secret():
    field = PrimeField(2**40)
    secrets = elements(field, [20])
    shares = shamir.split(field, secrets, 2, range(1, 6))
    for size in (2, 3):
        for points in combinations(shares, size):
            found = shamir.interpolate(field, {point: shares[point] for point in points})
            assert (found == secrets).all() if size == 3 else (found != secrets).all()


@pytest.mark.parametrize("parties", [3, 7, 15, 31, 63])
def test_binary_fields_have_no_zero_divisors(parties):
    field, non_zero = BinaryField(parties), set(range(1, parties + 1))
    for a in non_zero:
        assert {field.multiply(a, b) for b in non_zero} == non_zero


@pytest.mark.parametrize("shape", [(0, 3), (5, 0), (64, 64), (130, 70)])
def test_packing_columns(shape):
    matrix = np.random.default_rng(1).random(shape) < 0.5
    assert np.array_equal(bits.unpack(bits.pack_columns(matrix), shape[0]), matrix.T)


def test_planes():
    values = np.random.default_rng(1).integers(0, 2**19, 100, dtype=np.uint32)
    assert (2 ** np.arange(19) @ bits.unpack(bits.planes_of(values, 19), 100) == values).all()


def test_matrices_over_gf2():
    rng = np.random.default_rng(1)
    left = rng.integers(0, 256, (4, 50, 13), dtype=np.uint8)
    right = rng.integers(0, 256, (4, 104, 9), dtype=np.uint8)
    product = gf2.multiply(left, right)
    assert (bits.unpack(product) == bits.unpack(left).astype(int) @ bits.unpack(right) % 2).all()
    assert (gf2.multiply(left, gf2.solve(left, product)) == product).all()
    left[2, 7] = left[2, 3]
    assert gf2.solve(left, product) is None
