"""Codes for texts. Each distinct cell is decoded and cleaned once, however often it occurs."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc import limits
from pparm_smc.data.names import clean, shown, unquote
from pparm_smc.errors import InputError, LimitError
from pparm_smc.util.arrays import Integers

Codes = NDArray[np.int32]

_WIDEST = 8  # words; a longer cell is looked up in a dict
_PLAIN_TYPES = {str, int, type(None), np.str_, np.int32, np.int64}
_ROUND_IN_R = re.compile(r"-?\d([.,]\d+)?e\+(0\d|1[0-4])")
_FIRST_BYTES = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)

Words = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, for Fibonacci hashing
_NO_KEY = 2**64 - 1  # neither UTF-8 nor a pair of codes


class Vocabulary:
    """Code c stands for the clean text `texts[c]`. Code 0 is the empty text.

    With `bare_na`, an NA without quotes is empty and 1e+05 is 100000, as in a file from R.
    """

    def __init__(self, *, bare_na: bool = False) -> None:
        self.texts = [""]
        self._code_of_text = {"": 0}
        self._checked = 1
        self._bare_na = bare_na
        self._tables: dict[int, tuple[HashTable, Codes]] = {}
        self._code_of_value: dict[object, int] = {}

    def of_cells(self, text: bytes, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Codes:
        """Codes of the cells `text[start:end]`. Eight more bytes must follow the last one."""
        lengths = ends - starts
        if lengths.max(initial=0) <= 8:
            return self._of_packed(text, starts, lengths, 1)
        codes = np.zeros(len(starts), dtype=np.int32)
        widths = np.minimum((lengths + 7) >> 3, _WIDEST + 1).astype(np.uint8)
        for width in range(1, int(widths.max()) + 1):
            which = np.flatnonzero(widths == width)
            if width > _WIDEST:
                bounds = zip(starts[which].tolist(), ends[which].tolist(), strict=True)
                cells = [text[start:end] for start, end in bounds]
                codes[which] = self._remembered(cells, self._of_written)
            elif len(which):
                codes[which] = self._of_packed(text, starts[which], lengths[which], width)
        return codes

    def of_values(self, values: Sequence[object]) -> Codes:
        """Codes of Python values."""
        if not set(map(type, values)) <= _PLAIN_TYPES:  # as keys, True and 1 would be one
            return self._remembered(list(map(clean, values)), self._of_clean)
        return self._remembered(values, self.of_distinct)

    def of_distinct(self, values: Sequence[Any]) -> Codes:
        """The same, quicker where few values repeat."""
        types = set(map(type, values))
        if types == {int}:
            return self._of_clean(list(map(str, values)))
        is_normal = types == {str} and unicodedata.is_normalized("NFC", "\0".join(values))
        return self._of_clean(list(map(str.strip if is_normal else clean, values)))

    def find(self, texts: Iterable[str]) -> list[int]:
        """The codes of those of `texts` that have been met."""
        return [self._code_of_text[text] for text in texts if text in self._code_of_text]

    def texts_without(self, nothing: Iterable[str]) -> list[str]:
        """`texts`, with those that stand for no item made empty."""
        texts = self.texts.copy()
        for code in self.find(nothing):
            texts[code] = ""
        return texts

    def check(self, codes: Codes, place: Callable[[int], str]) -> None:
        """Refuse what is new and cannot be a name. `place` says where `codes.flat[i]` is."""
        fresh = self.texts[self._checked :]
        longest = max(map(len, fresh), default=0)
        if 4 * longest > limits.MAX_NAME_BYTES or not "".join(fresh).isprintable():
            for code, text in enumerate(fresh, self._checked):
                if (problem := name_problem(text)) and (codes == code).any():
                    raise type(problem)(f"{place(int(np.argmax(codes == code)))}: {problem}")
        self._checked = len(self.texts)

    def check_rows(self, lengths: Integers, codes: Codes, place: Callable[[int], str]) -> None:
        """The same for rows of these lengths, where `place` says where a row is."""
        self.check(codes, lambda at: place(int(np.searchsorted(lengths.cumsum(), at, "right"))))

    def _of_packed(
        self, text: bytes, starts: NDArray[np.int64], lengths: NDArray[np.int64], width: int
    ) -> Codes:
        word_at = np.ndarray((len(text) - 7,), dtype="<u8", buffer=text, strides=(1,))
        if 8 * len(starts) > len(text):  # aligned words are gathered faster, and repay the copy
            word_at = word_at.copy()
        keys = [word_at[8 * word :][starts] for word in range(width)]
        keys[-1] &= _FIRST_BYTES.take(lengths - 8 * (width - 1) if width > 1 else lengths)
        table, codes = self._tables.get(width) or (HashTable(width), np.zeros(1, dtype=np.int32))
        known = table.count
        numbers = table.number(keys)
        if table.count > known:
            if table.count >= len(codes):
                codes = np.pad(codes, (0, table.count))
            cells = np.ascontiguousarray(table.keys(known).T, "<u8").view(f"S{8 * width}")
            codes[known + 1 : table.count + 1] = self._of_written(cells.ravel().tolist())
            self._tables[width] = table, codes
        return codes.take(numbers)

    def _of_written(self, cells: list[bytes]) -> Codes:
        joined = b"\0".join(cells).decode()
        texts = joined.split("\0")
        if self._bare_na:
            texts = ["" if text == "NA" else text for text in texts]
            if "e+" in joined:
                texts = list(map(_in_full, texts))
        if '"' in joined:
            texts = list(map(unquote, texts))
        already_normal = unicodedata.is_normalized("NFC", joined)
        return self._of_clean(list(map(str.strip if already_normal else clean, texts)))

    def _of_clean(self, texts: list[str]) -> Codes:
        return _look_up(self._code_of_text, texts, self._add)

    def _add(self, fresh: list[str]) -> Codes:
        self.texts += fresh
        return np.arange(len(self.texts) - len(fresh), len(self.texts), dtype=np.int32)

    def _remembered(self, values: Sequence[object], learn: Callable[..., Codes]) -> Codes:
        return _look_up(self._code_of_value, values, learn)


def _look_up(known: dict[Any, int], values: Sequence[Any], learn: Callable[..., Codes]) -> Codes:
    """`learn` gives the codes of distinct values that are not yet known."""
    codes = np.fromiter(map(known.get, values, repeat(-1)), np.int32, len(values))
    if (unknown := codes < 0).any():
        missed = list(compress(values, unknown.tolist()))
        fresh = list(dict.fromkeys(missed))
        learned = learn(fresh)
        known.update(zip(fresh, learned.tolist(), strict=True))
        codes[unknown] = learned if len(fresh) == len(missed) else [known[one] for one in missed]
    return codes


def _in_full(text: str) -> str:
    return f"{Decimal(text.replace(',', '.')):f}" if _ROUND_IN_R.fullmatch(text) else text


def name_problem(text: str) -> InputError | None:
    """What keeps a text from being an item or an id, if anything does."""
    try:
        size = len(text.encode())
    except UnicodeError:
        return InputError(f"{shown(text)} is not valid Unicode")
    if size > limits.MAX_NAME_BYTES:
        return LimitError(
            f"{shown(text)} is longer than the {limits.MAX_NAME_BYTES:,} bytes that a name may have"
        )
    return InputError(f"{shown(text)} holds a NUL character") if "\0" in text else None


def check_distinct(items: int, where: str) -> None:
    if items > limits.MAX_DISTINCT_ITEMS:
        raise LimitError(
            f"{where}: has more than {limits.MAX_DISTINCT_ITEMS:,} distinct items. In a table, "
            "--columns leaves out columns of ids or dates, and --bins groups numbers"
        )


class HashTable:
    """Numbers distinct keys from 1. A key is `width` 64-bit words, and is compared in full.

    Keys are passed as one array per word. Slots are probed linearly, and an empty one holds 0.
    """

    def __init__(self, width: int) -> None:
        self.count = 0
        self._keys = np.full((width, 1024), _NO_KEY, dtype=np.uint64)
        self._slots = np.zeros(2**15, dtype=np.int32)

    def keys(self, after: int = 0) -> Words:
        """The keys whose numbers are above `after`, in order: one row per word."""
        return self._keys[:, after + 1 : self.count + 1]

    def number(self, keys: Sequence[Words]) -> NDArray[np.int32]:
        slots = self._home(keys)
        numbers = self._slots.take(slots)
        pending = self._wrong(numbers, keys)
        slots = slots.take(pending)
        while len(pending):
            wanted = [word.take(pending) for word in keys]
            self._claim(slots, wanted)
            numbers[pending] = found = self._slots.take(slots)
            wrong = self._wrong(found, wanted)
            pending, slots = pending.take(wrong), self._next(slots.take(wrong))
            if 4 * self.count > len(self._slots):
                self._grow()
                slots = self._home([word.take(pending) for word in keys])
        return numbers

    def _home(self, keys: Sequence[Words]) -> NDArray[np.int64]:
        mixed = keys[0] * _GOLDEN
        for word in keys[1:]:
            mixed ^= mixed >> np.uint64(32)
            mixed += word
            mixed *= _GOLDEN
        mixed >>= np.uint64(65 - len(self._slots).bit_length())
        return mixed.view(np.int64)

    def _next(self, slots: NDArray[np.int64]) -> NDArray[np.int64]:
        return (slots + 1) & (len(self._slots) - 1)

    def _wrong(self, numbers: NDArray[np.int32], keys: Sequence[Words]) -> NDArray[np.int64]:
        places = numbers.astype(np.intp)
        differs = self._keys[0].take(places) != keys[0]
        for stored, word in zip(self._keys[1:], keys[1:], strict=True):
            differs |= stored.take(places) != word
        return np.flatnonzero(differs)

    def _claim(self, slots: NDArray[np.int64], keys: Sequence[Words]) -> None:
        """Give each empty slot to one of the keys that ask for it."""
        asking = np.flatnonzero(self._slots.take(slots) == 0)
        if not len(asking):
            return
        self._slots[slots[asking]] = asking
        winners = asking[self._slots[slots[asking]] == asking]
        start, end = self.count + 1, self.count + 1 + len(winners)
        if end > self._keys.shape[1]:
            self._keys = np.pad(self._keys, ((0, 0), (0, end)))
        for stored, word in zip(self._keys, keys, strict=True):
            stored[start:end] = word[winners]
        self._slots[slots[winners]] = np.arange(start, end)
        self.count += len(winners)

    def _grow(self) -> None:
        self._slots = np.zeros(1 << (8 * self.count).bit_length(), dtype=np.int32)
        # Early keys tend to be the common ones, and the last write to a slot stays.
        numbers = np.arange(self.count, 0, -1, dtype=np.int32)
        slots = self._home(list(self.keys()))[::-1]
        while len(numbers):
            free = self._slots[slots] == 0
            self._slots[slots[free]] = numbers[free]
            homeless = self._slots[slots] != numbers
            numbers, slots = numbers[homeless], self._next(slots[homeless])
