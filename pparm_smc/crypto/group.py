"""The prime-order group secp256k1, from libsecp256k1.

A point is a row of 33 bytes, in the compressed form of SEC 1. A scalar is 32 bytes, big-endian.
Multiplications take a time that does not depend on the scalar. Hashing a message takes one that
depends on it a little, as reading and sorting it do.
"""

import hashlib
import secrets
from collections.abc import Iterable

import numpy as np
from btclib_secp256k1 import ecdh, ellswift, keys
from numpy.typing import NDArray

from pparm_smc.errors import InvalidValueError

POINT_BYTES = 33
Points = NDArray[np.uint8]

_SCALAR_BYTES = 32
_ORDER = 0xFFFFFFFF_FFFFFFFF_FFFFFFFF_FFFFFFFE_BAAEDCE6_AF48A03B_BFD25E8C_D0364141
_IDENTITY = bytes(POINT_BYTES)  # it has no compressed form, and `multiply` refuses it


def random_scalar() -> bytes:
    return (1 + secrets.randbelow(_ORDER - 1)).to_bytes(_SCALAR_BYTES)


def multiply_scalars(left: bytes, right: bytes) -> bytes:
    return keys.prvkey_tweak_mul(left, right)


def invert_scalar(scalar: bytes) -> bytes:
    # The time of `pow` depends on its input, so it only sees a random multiple.
    blind = random_scalar()
    inverse = pow(int.from_bytes(multiply_scalars(scalar, blind)), -1, _ORDER)
    return multiply_scalars(inverse.to_bytes(_SCALAR_BYTES), blind)


def times_generator(scalar: bytes) -> bytes:
    return keys.pubkey_from_prvkey(scalar)


def multiply(scalar: bytes, point: bytes) -> bytes:
    try:
        return ecdh.shared_point(point, scalar)  # `keys.pubkey_tweak_mul` is not constant-time
    except ValueError as error:
        raise InvalidValueError("a point that is not in the group") from error


def add(left: bytes, right: bytes) -> bytes:
    return keys.pubkey_sum([left, right]) or _IDENTITY


def subtract(left: bytes, right: bytes) -> bytes:
    return add(left, keys.pubkey_negate(right))


def hash_to_points(messages: Iterable[bytes]) -> Points:
    """Map onto the group, so that nobody knows a relation between the points.

    The map is SwiftEC (Chavez-Saab, Rodriguez-Henriquez and Tibouchi), as BIP 324 defines it.
    """
    digests = (hashlib.sha512(b"pparm-smc point\0" + message).digest() for message in messages)
    return stack(map(ellswift.decode, digests))


def stack(points: Iterable[bytes]) -> Points:
    return np.frombuffer(b"".join(points), np.uint8).reshape(-1, POINT_BYTES)


def unstack(points: Points) -> list[bytes]:
    encoded: list[bytes] = np.ascontiguousarray(points).view(f"V{POINT_BYTES}").ravel().tolist()
    return encoded


def sort_keys(points: Points) -> NDArray[np.bytes_]:
    """One value for each point, to sort, search and compare by."""
    return np.ascontiguousarray(points).view(f"S{POINT_BYTES}").ravel()
