"""Exponential ElGamal on P-256, from pycryptodome. It adds, and decrypts small numbers only."""

import secrets
from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.errors import InvalidValueError, require

ECC = require("Crypto.PublicKey.ECC", "elgamal")

Point = Any  # an EccPoint
POINT_BYTES = 64  # x and y; the point at infinity is all zeros
SECONDS_PER_ENCRYPTION = 4e-4  # on one core; only for estimates

_CURVE = "P-256"
_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
# From its coordinates, so that the library knows it and uses its tables.
_GENERATOR = ECC.EccPoint(*ECC.construct(curve=_CURVE, d=1).pointQ.xy, _CURVE)
_HALF = POINT_BYTES // 2


class Ciphertext(NamedTuple):
    """rG, and xG + rK for the public key K."""

    hint: Point
    masked: Point


def encrypt(public: Point, number: int) -> Ciphertext:
    r = _random_scalar()
    return Ciphertext(_GENERATOR * r, public * r + _GENERATOR * number)


def add_up(ciphertexts: Iterable[Ciphertext]) -> Ciphertext:
    return Ciphertext(*(reduce(add, points) for points in zip(*ciphertexts, strict=True)))


def encode(points: Iterable[Point]) -> NDArray[np.uint8]:
    joined = b"".join(int(value).to_bytes(_HALF) for point in points for value in point.xy)
    return np.frombuffer(joined, np.uint8).reshape(-1, POINT_BYTES)


def decode(octets: NDArray[np.uint8]) -> list[Point]:
    pairs = (map(int.from_bytes, row.reshape(2, _HALF)) for row in octets)
    try:
        return [ECC.EccPoint(x, y, _CURVE) for x, y in pairs]
    except ValueError as error:
        raise InvalidValueError("a point that is not on the curve") from error


class PrivateKey:
    """Decrypting leaves xG. Baby steps and giant steps then find x."""

    def __init__(self) -> None:
        self.secret = _random_scalar()
        self.public: Point = _GENERATOR * self.secret
        self._logarithms: dict[tuple[int, int], int] = {}
        self._stride = _GENERATOR.point_at_infinity()  # G times the size of that table

    def unmask(self, ciphertext: Ciphertext) -> Point:
        return ciphertext.masked + ciphertext.hint * (_ORDER - self.secret)

    def logarithm(self, point: Point, bound: int) -> int:
        """The x in 0..bound with xG = point. Each miss adds a baby step, so strides grow."""
        passed = 0
        while passed <= bound:
            rest = self._logarithms.get(_coordinates(point))
            if rest is not None and passed + rest <= bound:
                return passed + rest
            passed += len(self._logarithms)
            point = point + -self._stride
            self._logarithms[_coordinates(self._stride)] = len(self._logarithms)
            self._stride += _GENERATOR
        raise InvalidValueError("a ciphertext that holds no count")


def _coordinates(point: Point) -> tuple[int, int]:
    x, y = point.xy
    return int(x), int(y)


def _random_scalar() -> int:
    return 1 + secrets.randbelow(_ORDER - 1)
