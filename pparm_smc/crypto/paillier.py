"""Paillier encryption of many small numbers at once. Keys and decryption are those of `phe`.

Ciphertexts are `phe`'s raw ones, with the generator n + 1. On the wire, every integer is a row of
little-endian bytes, of a width that only the size of the key decides.
"""

import math
import secrets
from collections.abc import Iterable, Sequence
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc import limits
from pparm_smc.errors import InputError, InvalidValueError, require
from pparm_smc.util.cores import on_all_cores

gmpy2 = require("gmpy2", "paillier")
phe = require("phe", "paillier")

Ciphertext = Any  # gmpy2's integer, which has no type stubs
Octets = NDArray[np.uint8]

_SMALL_PRIMES = gmpy2.primorial(1000)
_SECONDS_AT_2048_BITS = 4e-6
_GROWTH = 1.7  # of GMP's multiplication with the length, at these sizes
_PRODUCTS_PER_EXPONENT_BIT = 1.2
_COST_OF_AN_ENTRY = 3  # of building it, over that of using it


def seconds_per_product(key_bits: int) -> float:
    """One multiplication of ciphertexts, on one core. Only for estimates."""
    return float(_SECONDS_AT_2048_BITS * (key_bits / 2048) ** _GROWTH)


def seconds_per_own_encryption(key_bits: int) -> float:
    """The key holder takes 8 of its exponent's key_bits / 2 bits a step, at half a product each."""
    return key_bits / 2 / 8 * seconds_per_product(key_bits) / 2


def seconds_per_power(key_bits: int) -> float:
    """One full-length exponentiation of a ciphertext. Decrypting takes about a third of that."""
    return _PRODUCTS_PER_EXPONENT_BIT * key_bits * seconds_per_product(key_bits)


class Packing:
    """Numbers of `slot_bits` bits, side by side in a plaintext. Sums must fit their slots."""

    def __init__(self, key_bits: int, slot_bits: int) -> None:
        self.slot_bits = slot_bits
        self.slots = (key_bits - 1) // slot_bits

    def plaintexts_for(self, numbers: int) -> int:
        return -(-numbers // self.slots)

    def pack(self, numbers: list[int]) -> list[int]:
        starts = range(0, len(numbers), self.slots)
        return [gmpy2.pack(numbers[at : at + self.slots], self.slot_bits) for at in starts]

    def unpack(self, plaintexts: Iterable[int], count: int) -> list[int]:
        """The `count` numbers that `pack` turned into these plaintexts."""
        numbers: list[int] = []
        for plaintext in plaintexts:
            used = min(self.slots, count - len(numbers))
            slots = gmpy2.unpack(gmpy2.mpz(plaintext), self.slot_bits)
            if len(slots) > used:
                raise InvalidValueError("a ciphertext whose slots overflow")
            numbers += [*map(int, slots), *[0] * (used - len(slots))]
        return numbers


class PublicKey:
    """Anyone can encrypt, and can add and scale what ciphertexts hold."""

    def __init__(self, n: int) -> None:
        self.n = gmpy2.mpz(n)
        self.n_square = self.n**2
        self.bits: int = self.n.bit_length()
        self.ciphertext_bytes = self.bits // 4

    @classmethod
    def decode(cls, octets: Octets) -> "PublicKey":
        n = int.from_bytes(octets.data, "little")
        if n.bit_length() != 8 * len(octets) or gmpy2.gcd(n, _SMALL_PRIMES) != 1:
            raise InvalidValueError("a Paillier key that is not valid")
        return cls(n)

    def encode(self) -> Octets:
        return np.frombuffer(self.n.to_bytes(self.bits // 8, "little"), np.uint8)

    def encrypt(self, plaintexts: Sequence[int]) -> list[Ciphertext]:
        """Each with a full, fresh r^n. Adding one re-randomises, even against the key holder."""
        noise = self._powers([(self.random_unit(), self.n) for _ in plaintexts])
        return [self.shift(r, plaintext) for r, plaintext in zip(noise, plaintexts, strict=True)]

    def add(self, ciphertexts: Iterable[Ciphertext]) -> Ciphertext:
        """The sum of the plaintexts. It is not re-randomised."""
        total, modulus = gmpy2.mpz(1), self.n_square
        for ciphertext in ciphertexts:
            total = total * ciphertext % modulus
        return total

    def add_chosen(
        self, totals: list[Ciphertext], ciphertexts: Sequence[Ciphertext], chosen: NDArray[np.bool_]
    ) -> list[Ciphertext]:
        """Add to total i the ciphertexts that row i of `chosen` picks. Not re-randomised.

        Each total takes one entry from a table of all the sums of a few ciphertexts. So the work
        does not depend on how many are chosen, which the time taken would otherwise tell.
        """
        modulus = self.n_square
        width = min(range(1, 9), key=lambda few: (2**few + len(totals)) / few)
        for start in range(0, len(ciphertexts), width):
            table = [modulus - 1]  # a zero that, unlike 1, is as long as any other ciphertext
            for ciphertext in ciphertexts[start : start + width]:
                table += [entry * ciphertext % modulus for entry in table]
            picks = np.packbits(chosen[:, start : start + width], axis=1, bitorder="little")
            pairs = zip(totals, picks.tobytes(), strict=True)
            totals = [total * table[pick] % modulus for total, pick in pairs]
        return totals

    def shift(self, ciphertext: Ciphertext, plaintext: int) -> Ciphertext:
        """Add a known number, of either sign. It is not re-randomised."""
        return ciphertext * (1 + plaintext * self.n) % self.n_square

    def scale_at_random(self, ciphertexts: Sequence[Ciphertext]) -> list[Ciphertext]:
        """Zero stays zero, and any other small number becomes uniform. Re-randomised."""
        scaled = self._powers([(ciphertext, self.random_unit()) for ciphertext in ciphertexts])
        return list(map(self.add, zip(scaled, self.encrypt([0] * len(scaled)), strict=True)))

    def random_unit(self) -> int:
        """A draw that shares a factor with n would break the key, so none does."""
        return 1 + secrets.randbelow(int(self.n) - 1)

    def encode_ciphertexts(self, ciphertexts: Iterable[Ciphertext]) -> Octets:
        width = self.ciphertext_bytes
        joined = b"".join(ciphertext.to_bytes(width, "little") for ciphertext in ciphertexts)
        return np.frombuffer(joined, np.uint8).reshape(-1, width)

    def decode_ciphertexts(self, octets: Octets) -> list[Ciphertext]:
        ciphertexts = [gmpy2.mpz.from_bytes(row.tobytes(), "little") for row in octets]
        if any(c >= self.n_square or gmpy2.gcd(c, self.n) != 1 for c in ciphertexts):
            raise InvalidValueError("a Paillier ciphertext that is not valid")
        return ciphertexts

    def _powers(self, pairs: Sequence[tuple[Any, int]]) -> list[Ciphertext]:
        # The list form is the one that releases the GIL.
        def power(pair: tuple[Any, int]) -> Ciphertext:
            return gmpy2.powmod_base_list([pair[0]], pair[1], self.n_square)[0]

        return list(on_all_cores(power, pairs))


class PrivateKey:
    """The key holder also encrypts, far faster than others can.

    As Damgard, Jurik and Nielsen propose, its noise is a fixed n-th residue to a random exponent
    of half the key's length. It takes that power from tables, modulo p^2 and q^2 apart.
    """

    def __init__(self, p: int, q: int) -> None:
        self.primes = (p, q)
        self.public = PublicKey(p * q)
        self._phe = phe.PaillierPrivateKey(phe.PaillierPublicKey(p * q), p, q)
        self._inverse = gmpy2.invert(p * p, q * q)
        self._base = -(self.public.random_unit() ** 2)
        self._window = 0
        self._tables: list[_FixedBase] = []

    @classmethod
    def generate(cls, bits: int) -> "PrivateKey":
        """A key that suits short exponents: p = q = 3 (mod 4), and gcd(p - 1, q - 1) = 2."""
        if bits not in limits.KEY_BITS:
            raise InputError(f"a Paillier key has {limits.KEY_BITS_IN_WORDS} bits, not {bits}")
        primes: list[int] = []
        while True:
            if (q := phe.util.getprimeover(bits // 2)) % 4 == 3:
                for p in primes:
                    if (p * q).bit_length() == bits and math.gcd(p - 1, q - 1) == 2:
                        return cls(p, q)
                primes.append(q)

    def prepare(self, encryptions: int) -> None:
        """Build the tables that make this many encryptions cheapest, unless we have better."""
        window = min(
            (1, 2, 4, 8), key=lambda bits: (_COST_OF_AN_ENTRY * 2**bits + encryptions) / bits
        )
        if window > self._window:
            self._window = window
            self._tables = [_FixedBase(self._base, self.public, p, window) for p in self.primes]

    def encrypt(self, plaintexts: Sequence[int]) -> list[Ciphertext]:
        self.prepare(len(plaintexts))
        modulo_p, modulo_q = self._tables
        ciphertexts = []
        for plaintext in plaintexts:
            random = secrets.token_bytes(len(modulo_p.rows))
            digits = (np.frombuffer(random, np.uint8) >> 8 - self._window).tolist()
            low, high = modulo_p.encrypt(plaintext, digits), modulo_q.encrypt(plaintext, digits)
            ciphertexts.append(
                low + (high - low) * self._inverse % modulo_q.square * modulo_p.square
            )
        return ciphertexts

    def decrypt(self, ciphertexts: Sequence[Ciphertext]) -> list[int]:
        def decrypt(ciphertext: Ciphertext) -> int:
            with gmpy2.context(allow_release_gil=True):
                return int(self._phe.raw_decrypt(int(ciphertext)))

        return list(on_all_cores(decrypt, ciphertexts))


class _FixedBase:
    """Powers of base^n modulo p^2. Entry d of row i has the exponent d * 2^(window * i).

    An entry is kept as the pair (t, u) with t * (1 + p * u) equal to it, both below p. The u's of
    a product simply add up, so each step multiplies by a number of half the length.
    """

    def __init__(self, base: int, key: PublicKey, prime: int, window: int) -> None:
        self._p = p = gmpy2.mpz(prime)
        self._q = key.n // p
        self.square = p * p
        self.rows: list[list[tuple[Any, Any]]] = []
        step = gmpy2.powmod(base, key.n, self.square)
        for _ in range(key.bits // 2 // window):
            row, power, inverse, inverse_step = [], gmpy2.mpz(1), 1, gmpy2.invert(step, p)
            for _ in range(2**window):
                multiple, t = divmod(power, p)
                row.append((t, multiple * inverse % p))
                power, inverse = power * step % self.square, inverse * inverse_step % p
            self.rows.append(row)
            step = power

    def encrypt(self, plaintext: int, digits: list[int]) -> Any:
        """(1 + n * plaintext) times the power with these digits, modulo p^2."""
        product, total, square = 1, plaintext * self._q, self.square
        for t, u in map(getitem, self.rows, digits):
            product = product * t % square
            total += u
        return product * (1 + self._p * (total % self._p)) % square
