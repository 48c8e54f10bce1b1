"""The prime-order group ristretto255, from libsodium. Points are rows of 32 bytes."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import rbcl
from numpy.typing import NDArray

from pparm_smc.errors import InvalidValueError

POINT_BYTES = 32
Points = NDArray[np.uint8]

# rbcl unpacks libsodium to a temporary file on import, and would leave it there.
with suppress(OSError):
    Path(sys.modules["rbcl._sodium"].lib_path).unlink()

random_scalar: Callable[[], bytes] = rbcl.crypto_core_ristretto255_scalar_random
invert_scalar: Callable[[bytes], bytes] = rbcl.crypto_core_ristretto255_scalar_invert
multiply_scalars: Callable[[bytes, bytes], bytes] = rbcl.crypto_core_ristretto255_scalar_mul
times_generator: Callable[[bytes], bytes] = rbcl.crypto_scalarmult_ristretto255_base
add: Callable[[bytes, bytes], bytes] = rbcl.crypto_core_ristretto255_add
subtract: Callable[[bytes, bytes], bytes] = rbcl.crypto_core_ristretto255_sub


def multiply(scalar: bytes, point: bytes) -> bytes:
    try:
        product: bytes = rbcl.crypto_scalarmult_ristretto255(scalar, point)
    except RuntimeError as error:
        raise InvalidValueError("a point that is not in the group") from error
    return product


def hash_to_points(messages: Iterable[bytes]) -> Points:
    """Map onto the group, so that nobody knows a relation between the points."""
    digests = (hashlib.sha512(b"pparm-smc point\0" + message).digest() for message in messages)
    return stack(map(rbcl.crypto_core_ristretto255_from_hash, digests))


def stack(points: Iterable[bytes]) -> Points:
    return np.frombuffer(b"".join(points), np.uint8).reshape(-1, POINT_BYTES)


def unstack(points: Points) -> list[bytes]:
    encoded: list[bytes] = np.ascontiguousarray(points).view(f"V{POINT_BYTES}").ravel().tolist()
    return encoded


def sort_keys(points: Points) -> NDArray[np.bytes_]:
    """One value for each point, to sort, search and compare by."""
    return np.ascontiguousarray(points).view(f"S{POINT_BYTES}").ravel()
