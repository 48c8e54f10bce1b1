"""GF(2^k), for Shamir shares of bits. An element is an integer whose bits are its coefficients."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_PRIMITIVE = {2: 0b111, 3: 0b1011, 4: 0b10011, 5: 0b100101, 6: 0b1000011}


class BinaryField:
    """The smallest such field with a non-zero point for each of `parties`."""

    def __init__(self, parties: int) -> None:
        self.degree = parties.bit_length()
        # Each modulus is primitive, so the powers of x are all the non-zero elements.
        self._powers = [1]
        while len(self._powers) < 2**self.degree - 1:
            power = self._powers[-1] << 1
            self._powers.append(power ^ _PRIMITIVE[self.degree] if power >> self.degree else power)
        self._logarithms = np.zeros(2**self.degree, np.intp)  # 0 has none, and adds nothing to sums
        self._logarithms[self._powers] = range(len(self._powers))
        planes = np.arange(self.degree)
        basis = self._powers[: self.degree]
        images = [[self.multiply(a, b) for b in basis] for a in range(2**self.degree)]
        self._matrices = (np.array(images)[:, None] >> planes[:, None] & 1).astype(np.bool_)

    def multiply(self, a: int, b: int) -> int:
        return self._power(self._logarithms[a] + self._logarithms[b]) if a and b else 0

    def divide(self, a: int, b: int) -> int:
        return self.multiply(a, self._power(-self._logarithms[b]))

    def lagrange(self, points: Sequence[int], at: int) -> list[int]:
        """The weights that take a polynomial's values at `points` to its value at `at`."""
        if at in points:
            return [int(point == at) for point in points]
        logarithms = self._logarithms  # subtraction is XOR, and a product is a sum of these
        numerators = logarithms[np.bitwise_xor(points, at)]
        denominators = logarithms[np.bitwise_xor.outer(points, points)].sum(axis=1)
        return [self._power(exponent) for exponent in numerators.sum() - numerators - denominators]

    def matrix(self, constant: int) -> NDArray[np.bool_]:
        """Multiplying by a constant, as a pattern of XORs: [plane out, plane in]."""
        pattern: NDArray[np.bool_] = self._matrices[constant]
        return pattern

    def _power(self, exponent: int) -> int:
        return self._powers[exponent % len(self._powers)]
