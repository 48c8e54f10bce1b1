"""The integers modulo a power of two or a prime, on whole arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.crypto.prg import Prg

Elements = NDArray[Any]

MAX_PRIME_BITS = 52
_CACHED_ELEMENTS = 2**16
_EXACT_FLOAT_BITS = 53
_WIDEST_PRODUCT = 42  # of two limbs, which leaves room to add 2^11 of them
_WIDEST_LIMB = 28
_MOST_PLANES = 8


class Ring(ABC):
    """Elements are reduced, and held in the narrowest unsigned word that fits."""

    def __init__(self, modulus: int) -> None:
        self.modulus = modulus
        self.bits = (modulus - 1).bit_length()
        self.dtype: np.dtype[Any] = np.min_scalar_type(modulus - 1)

    @abstractmethod
    def random(self, prg: Prg, shape: Sequence[int]) -> Elements:
        """Uniform elements."""

    @abstractmethod
    def reduce(self, integers: NDArray[Any]) -> Elements:
        """Any integers, as elements."""

    @abstractmethod
    def combine(self, weights: Sequence[int], vectors: Sequence[Elements]) -> Elements:
        """The weighted sum of arrays of one shape."""

    def sum(self, vectors: Sequence[Elements]) -> Elements:
        return self.combine([1] * len(vectors), vectors)

    def subtract(self, left: Elements, right: Elements) -> Elements:
        return self.combine([1, -1], [left, right])


class WordRing(Ring):
    """Machine words, which wrap around by themselves."""

    def __init__(self, largest: int) -> None:
        """The narrowest words that hold `largest`."""
        if largest >= 2**64:
            raise ValueError(f"{largest} does not fit in 64 bits")
        super().__init__(256 ** np.min_scalar_type(largest).itemsize)

    def random(self, prg: Prg, shape: Sequence[int]) -> Elements:
        return prg.array(shape, self.dtype)

    def reduce(self, integers: NDArray[Any]) -> Elements:
        return integers.astype(self.dtype, copy=False)

    def combine(self, weights: Sequence[int], vectors: Sequence[Elements]) -> Elements:
        total = np.zeros(vectors[0].shape, self.dtype)
        for weight, vector in zip(weights, vectors, strict=True):
            _add_multiple(total, weight, vector, self.dtype.type(weight % self.modulus))
        return total


class PrimeField(Ring):
    """A prime field, with the prime just under a power of two so that few draws are rejected."""

    def __init__(self, largest: int) -> None:
        """The smallest such field that holds `largest`."""
        bits = max(8, largest.bit_length())
        while (prime := _prime_below(2**bits)) <= largest:
            bits += 1
        if bits > MAX_PRIME_BITS:
            raise ValueError(f"{largest} does not fit in {MAX_PRIME_BITS} bits")
        super().__init__(prime)
        # An element that fills little more than half of its word travels as half a word and bits.
        half = 4 * self.dtype.itemsize
        is_split = half >= 16 and bits - half <= _MOST_PLANES
        self._low = np.dtype(f"<u{half // 8 if is_split else self.dtype.itemsize}")
        self._planes = max(0, bits - 8 * self._low.itemsize)
        self.packed_bits = 8 * self._low.itemsize + self._planes

    def packed_length(self, length: int) -> int:
        return length * self._low.itemsize + self._planes * -(-length // 8)

    def pack(self, elements: Elements) -> NDArray[np.uint8]:
        """Each row as `packed_length` bytes: its low words, then a plane for each higher bit."""
        low = elements.astype(self._low, copy=False).view(np.uint8)
        if not self._planes:
            return low
        high = (elements >> 8 * self._low.itemsize).astype(np.uint8)
        planes = [np.packbits(high & 1 << bit, axis=1) for bit in range(self._planes)]
        return np.concatenate([low, *planes], axis=1)

    def unpack(self, packed: NDArray[np.uint8], length: int) -> Elements:
        low, planes = np.split(packed, [length * self._low.itemsize], axis=1)
        if not self._planes:
            return low.view(self._low)
        high = np.zeros((len(packed), length), np.uint8)
        for plane in reversed(np.split(planes, self._planes, axis=1)):
            high += high
            high |= np.unpackbits(plane, axis=1, count=length)
        elements: Elements = np.left_shift(high, 8 * self._low.itemsize, dtype=self.dtype)
        elements |= low.view(self._low)
        return elements

    def random(self, prg: Prg, shape: Sequence[int]) -> Elements:
        drawn = prg.array([math.prod(shape)], self.dtype)
        drawn &= 2**self.bits - 1
        rejected = np.flatnonzero(drawn >= self.modulus)
        if len(rejected):
            drawn[rejected] = self.random(prg, rejected.shape)
        return drawn.reshape(shape)

    def reduce(self, integers: NDArray[Any]) -> Elements:
        wide = integers if integers.dtype == np.uint64 else integers.astype(np.int64, copy=False)
        return self._remainder(wide).astype(self.dtype)

    def combine(self, weights: Sequence[int], vectors: Sequence[Elements]) -> Elements:
        half = self.modulus // 2
        weights = [(weight + half) % self.modulus - half for weight in weights]
        reach = max(1, sum(map(abs, weights))) * self.modulus
        if reach >= 2**62:
            factors = [np.array(weight % self.modulus, self.dtype) for weight in weights]
            return self.sum(list(map(self.multiply, vectors, factors)))
        signed = np.int32 if reach < 2**30 else np.int64
        flat = [vector.reshape(-1) for vector in vectors]
        combined = np.empty(len(flat[0]), self.dtype)
        for start in range(0, len(combined), _CACHED_ELEMENTS):
            piece = slice(start, start + _CACHED_ELEMENTS)
            total = np.zeros(len(combined[piece]), signed)
            for weight, vector in zip(weights, flat, strict=True):
                _add_multiple(total, weight, vector[piece].astype(signed), signed(weight))
            combined[piece] = self._remainder(total)
        return combined.reshape(vectors[0].shape)

    def multiply(self, left: Elements, right: Elements) -> Elements:
        if self.bits > 32:
            return self._divide(left, right)[1].astype(self.dtype)
        double = np.min_scalar_type((self.modulus - 1) ** 2)
        return self._remainder(np.multiply(left, right, dtype=double)).astype(self.dtype)

    def rescale(self, elements: Elements, bits: int) -> NDArray[np.uint64]:
        """Exactly round(x * 2^bits / p), which carries a sum modulo p over to modulo 2^bits."""
        quotient, remainder = self._divide(elements, np.array(2**bits))
        return (quotient + (remainder > self.modulus // 2)).astype(np.uint64)

    def all_dot_products(self, left: Elements, right: Elements) -> Elements:
        """Each row of `left` with each row of `right`."""
        return self._dot(left, right, lambda a, b: a @ b.T)

    def dot_products(self, left: Elements, right: Elements) -> Elements:
        """Each row of `left` with the same row of `right`."""
        return self._dot(left, right, np.vecdot)

    def _dot(self, left: Elements, right: Elements, dot: Callable[..., Elements]) -> Elements:
        # Floating-point BLAS is exact, given short enough limbs and few enough terms.
        left_bits = self._limb_bits(_WIDEST_LIMB)
        right_bits = self._limb_bits(_WIDEST_PRODUCT - left_bits)
        terms = 2 ** (_EXACT_FLOAT_BITS - left_bits - right_bits)

        def limbs(elements: Elements, width: int) -> dict[int, NDArray[np.float64]]:
            if width == self.bits:
                return {0: elements.astype(np.float64)}
            shifts = range(0, self.bits, width)
            return {at: (elements >> at & 2**width - 1).astype(np.float64) for at in shifts}

        total: list[Elements] = []
        for start in range(0, left.shape[1], terms):
            right_limbs = limbs(right[:, start : start + terms], right_bits)
            for i, a in limbs(left[:, start : start + terms], left_bits).items():
                for j, b in right_limbs.items():
                    part = self.reduce(dot(a, b))
                    total = [self.combine([2 ** (i + j), 1], [part, *total]) if total else part]
        return total[0]

    def _limb_bits(self, widest: int) -> int:
        """The width of the fewest equal limbs."""
        return math.ceil(self.bits / math.ceil(self.bits / widest))

    def _divide(self, left: Elements, right: Elements) -> tuple[Elements, Elements]:
        """divmod(left * right, p) for products beyond 64 bits.

        A floating-point quotient is close. The remainder that it leaves is small, so wrapping
        64-bit arithmetic finds it exactly, and that corrects the quotient.
        """
        estimate = (left * (right / self.modulus)).astype(np.int64)
        left_over = left.astype(np.int64) * right.astype(np.int64) - estimate * self.modulus
        correction = left_over // self.modulus
        return estimate + correction, left_over - correction * self.modulus

    def _remainder(self, integers: NDArray[Any]) -> NDArray[Any]:
        # numpy vectorises division by a constant, but not the remainder.
        multiple: NDArray[Any] = integers // self.modulus
        multiple *= self.modulus
        np.subtract(integers, multiple, out=multiple)
        return multiple


def _add_multiple(total: Elements, weight: int, vector: Elements, factor: Any) -> None:
    if weight == 1:
        total += vector
    elif weight == -1:
        total -= vector
    else:
        total += vector * factor


def _prime_below(limit: int) -> int:
    return next(odd for odd in range(limit - 1, 0, -2) if _is_prime(odd))


def _is_prime(odd: int) -> bool:
    """Miller-Rabin, which these bases make exact from 38 up to 2^64."""
    twos = ((odd - 1) & (1 - odd)).bit_length() - 1
    for base in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37):
        powers = [pow(base, (odd - 1) >> (twos - step), odd) for step in range(twos)]
        if powers[0] != 1 and odd - 1 not in powers:
            return False
    return True
