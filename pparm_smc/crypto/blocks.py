"""Lists of 128-bit blocks: digests of ids, their encryptions, and sorting them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

Blocks = NDArray[np.uint64]  # [many, 2]

_WORD = np.dtype("<u8")


def digests(texts: Iterable[bytes]) -> Blocks:
    hashed = bytearray()
    for text in texts:
        hashed += hashlib.blake2s(text).digest()
    return np.frombuffer(hashed, _WORD).reshape(-1, 4)[:, :2].copy()


def encrypt(key: bytes, blocks: Blocks) -> Blocks:
    """Each block by itself, so that equal blocks stay equal."""
    cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    return np.frombuffer(cipher.update(blocks.tobytes()), _WORD).reshape(-1, 2)


def permutation(key: bytes, length: int) -> NDArray[np.intp]:
    """A pseudorandom order of 0..length: that of the numbers' encryptions."""
    counters = np.zeros((length, 2), _WORD)
    counters[:, 0] = np.arange(length)
    return ranks(encrypt(key, counters))


def ranks(blocks: Blocks) -> NDArray[np.intp]:
    """For each block, how many distinct ones are smaller."""
    # The first word nearly always decides, and one word sorts many times faster than two.
    order = blocks[:, 0].argsort()
    first, second = blocks.take(order, axis=0).T
    if ((first[1:] == first[:-1]) & (second[1:] != second[:-1])).any():
        order = np.lexsort(blocks.T[::-1])
        first, second = blocks.take(order, axis=0).T
    ranked = np.zeros(len(blocks), np.intp)
    ranked[order[1:]] = np.cumsum((first[1:] != first[:-1]) | (second[1:] != second[:-1]))
    return ranked
