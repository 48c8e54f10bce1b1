"""Batches of matrices over GF(2), each row packed into little-endian bytes."""

import numpy as np
from numpy.typing import NDArray

Octets = NDArray[np.uint8]

_TABLE_WORDS = 2**16  # keeps a group of tables in the processor's cache
_WORDS_PER_SECOND = 8e8  # that one core XORs here


def multiply(left: Octets, right: Octets) -> Octets:
    """[batch, rows, inner / 8] times [batch, inner, bytes], by the method of four Russians."""
    batch, rows, inner_octets = left.shape
    words = _as_words(right).reshape(batch, inner_octets, 8, -1)
    width = words.shape[-1]
    product = np.zeros((batch, rows, width), np.uint64)
    step = max(1, _TABLE_WORDS // (256 * width))
    for start in range(0, batch, step):
        group = slice(start, start + step)
        size = len(product[group])
        # sums[s, m] is the sum of those of matrix m's next 8 rows that the byte s selects.
        sums = np.zeros((256, size, width), np.uint64)
        selectors = left[group].transpose(2, 0, 1) * np.intp(size) + np.arange(size)[:, None]
        addends = np.ascontiguousarray(words[group].transpose(1, 2, 0, 3))
        for eight_rows, selector in zip(addends, selectors, strict=True):
            for bit, row in enumerate(eight_rows):
                np.bitwise_xor(sums[: 1 << bit], row, out=sums[1 << bit : 2 << bit])
            product[group] ^= sums.reshape(-1, width).take(selector, axis=0)
    return product.view(np.uint8)[..., : right.shape[-1]]


def solve(left: Octets, wanted: Octets) -> Octets | None:
    """Find X with `multiply(left, X) == wanted`, by Gauss-Jordan elimination. None if none."""
    batch, rows, inner_octets = left.shape
    left_words = _as_words(left)
    split = left_words.shape[-1]
    system = np.concatenate([left_words, _as_words(wanted)], axis=2).transpose(0, 2, 1).copy()
    matrix = np.arange(batch)
    pivots = np.zeros((batch, rows), np.intp)
    for row in range(rows):
        equation = system[:, :, row].copy()
        word = np.argmax(equation[:, :split] != 0, axis=1)
        bit = equation[matrix, word] & -equation[matrix, word]
        pivots[:, row] = 64 * word + np.bitwise_count(bit - np.uint64(1))
        has_pivot = (system[matrix, word] & bit[:, None]) != 0
        has_pivot[:, row] = False
        system ^= equation[:, :, None] & -has_pivot.astype(np.uint64)[:, None, :]

    reduced = system.transpose(0, 2, 1)
    independent = reduced[..., :split].any(axis=2)
    if reduced[~independent].any():
        return None
    solution = np.zeros((batch, 8 * inner_octets, reduced.shape[-1] - split), np.uint64)
    solution[np.nonzero(independent)[0], pivots[independent]] = reduced[independent][:, split:]
    return solution.view(np.uint8)[..., : wanted.shape[-1]]


def seconds_to_multiply(batch: int, rows: int, inner: int, width: int) -> float:
    """An estimate for one core, with sizes in bits."""
    return batch * inner / 8 * (256 + 2 * rows) * -(-width // 64) / _WORDS_PER_SECOND


def seconds_to_solve(batch: int, rows: int, inner: int, width: int) -> float:
    """An estimate for one core, with sizes in bits."""
    return batch * rows * rows * (inner + width + 64) / 64 / _WORDS_PER_SECOND


def _as_words(octets: Octets) -> NDArray[np.uint64]:
    padded = np.zeros((*octets.shape[:-1], -(-octets.shape[-1] // 8) * 8), np.uint8)
    padded[..., : octets.shape[-1]] = octets
    return padded.view(np.uint64)
