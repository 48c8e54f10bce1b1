"""The IKNP extension of oblivious transfer (Ishai, Kilian, Nissim and Petrank), without I/O.

128 base OTs become any number more. The receiver expands both seeds of each base OT into a row of
bits, and sends their XOR with its choices. Read by columns, the sender's rows then differ from the
receiver's by the sender's secret `delta` exactly where the choice was 1. So for each OT the sender
has two keys, and the receiver the one that it chose. Hashing a key gives pads.
"""

from collections.abc import Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from pparm_smc.crypto import bits
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.prg import AES_BLOCK_BYTES, Prg

BASE_OTS = 128
Blocks = NDArray[np.uint64]  # [..., 2]: 128 bits each

# Work is done in pieces that fit the processor's cache. A power of two would make rows collide.
_WORDS_PER_TRANSPOSITION = 376
_WORDS_PER_HASH = 2**14
_OFFSETS = np.arange(_WORDS_PER_HASH, dtype=np.uint64)
_SPARE = AES_BLOCK_BYTES // 8  # the cipher wants room for one more block


class PadHash:
    """The tweakable correlation-robust hash of Guo, Katz, Wang and Yu, on fixed-key AES:

    H(key, tweak) = AES(AES(key) ^ tweak) ^ AES(key). No tweak is used for two transfers.
    """

    def __init__(self, public_key: bytes) -> None:
        self._cipher = Cipher(algorithms.AES(public_key), modes.ECB()).encryptor()
        self._next_tweak = 0

    def __call__(self, *keys: Blocks) -> list[Blocks]:
        """Fresh pads. The sender gives both of its arrays of keys and the receiver its one."""
        words = [blocks.reshape(-1) for blocks in keys]
        size = len(words[0])
        pads = [np.empty(size + _SPARE, np.uint64) for _ in keys]
        once = np.empty(_WORDS_PER_HASH + _SPARE, np.uint64)
        for start in range(0, size, _WORDS_PER_HASH):
            length = min(_WORDS_PER_HASH, size - start)
            tweaks = _OFFSETS[:length] + np.uint64(self._next_tweak)
            self._next_tweak += length
            for key, pad in zip(words, pads, strict=True):
                self._encrypt(key[start : start + length], once)
                self._encrypt(once[:length] ^ tweaks, pad[start:])
                pad[start : start + length] ^= once[:length]
        return [pad[:size].reshape(keys[0].shape) for pad in pads]

    def _encrypt(self, words: Words, out: Words) -> None:
        self._cipher.update_into(words.data.cast("B"), out.data.cast("B"))


class IknpReceiver:
    """It was the sender of the base OTs, so it holds both seeds of each."""

    def __init__(self, seed_pairs: Sequence[tuple[bytes, bytes]], hash_key: bytes) -> None:
        self._zeros = [Prg(zero) for zero, _ in seed_pairs]
        self._ones = [Prg(one) for _, one in seed_pairs]
        self.pads = PadHash(hash_key)

    def extend(self, choices: Words) -> tuple[Words, Blocks]:
        """The message for the sender, and the chosen key of each transfer."""
        rows = _draw(self._zeros, len(choices))
        message = _draw(self._ones, len(choices))
        message ^= rows
        message ^= choices
        return message, _columns(rows)


class IknpSender:
    """It was the receiver of the base OTs, with the secret choices `delta`."""

    def __init__(self, delta: NDArray[np.bool_], seeds: Sequence[bytes], hash_key: bytes) -> None:
        self._delta = delta
        self._streams = [Prg(seed) for seed in seeds]
        self.pads = PadHash(hash_key)

    def extend(self, message: Words) -> Blocks:
        """The key for choice 0 of each transfer."""
        rows = _draw(self._streams, message.shape[1])
        for row in np.flatnonzero(self._delta):
            rows[row] ^= message[row]
        return _columns(rows)

    def other_keys(self, keys: Blocks) -> Blocks:
        """The keys for choice 1."""
        # A long last axis, as numpy is slow to broadcast along one of length 2.
        delta = np.tile(bits.pack(self._delta.reshape(64, 2).T).reshape(2), 64)
        return (keys.reshape(-1, len(delta)) ^ delta).reshape(keys.shape)


def _draw(streams: Sequence[Prg], words: int) -> Words:
    size = 8 * words
    buffer = np.empty(len(streams) * size + AES_BLOCK_BYTES, np.uint8)
    view = buffer.data
    for row, stream in enumerate(streams):
        stream.fill(view[row * size :], size)
    return buffer[:-AES_BLOCK_BYTES].view(np.uint64).reshape(len(streams), words)


def _columns(rows: Words) -> Blocks:
    """A block for each column, with the even rows in its first word and the odd in its second."""
    columns = np.empty((rows.shape[1], BASE_OTS), np.uint64)
    for start in range(0, len(columns), _WORDS_PER_TRANSPOSITION):
        piece = slice(start, start + _WORDS_PER_TRANSPOSITION)
        squares = rows[:, piece].copy()
        bits.transpose_in_place(squares.reshape(64, -1))
        columns[piece] = squares.T
    return columns.reshape(-1, 2)
