"""What programs do to codes and baskets when they save them as text."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import UNKNOWN, shown
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError

_FLOAT = re.compile(r"\??-?(0|[1-9]\d*)\.0")
_FLOAT_OR_INTEGER = re.compile(r"\??-?(0|[1-9]\d*)(\.0)?")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+[12]\d")
_PRINTED_LIST = re.compile(r"\[('.*'|\d+(, \d+)+)\]|\{.*,.*\}")
_SAMPLE = 1000


def are_floats(texts: Sequence[str], source: Source, *, padded: bool = False) -> bool:
    """pandas saves a column of whole numbers that has had a gap as 7.0, 8.0 and so on.

    In `padded` baskets, the first columns have no gaps, and say 7 and 8.
    """
    if source.floats:
        return source.floats == "whole"
    number = _FLOAT_OR_INTEGER if padded else _FLOAT
    return any(texts) and all(number.fullmatch(text) for text in texts if text not in ("", UNKNOWN))


def as_whole(text: str) -> str:
    return text[:-2] if _FLOAT.fullmatch(text) else text


def refuse_floats(place: str, texts: Sequence[str]) -> None:
    """Among numbers that all have decimals, 7.0 may be what another party's program saves as 7."""
    if all(map(_DECIMAL.fullmatch, filter(None, texts))):
        for text in filter(_FLOAT.fullmatch, texts):
            raise InputError(
                f"{place}: has numbers such as {shown(text)}, which other parties may write as "
                f"{shown(as_whole(text))}. Give --floats whole to read them so, or --floats text"
            )


def refuse_rounded(name: str, codes: Sequence[str]) -> None:
    """Excel cuts long numbers to a few digits, which makes one code of several."""
    if "E+" in "".join(codes) and (rounded := next(filter(_ROUNDED.fullmatch, codes), None)):
        raise InputError(
            f"{name}: {shown(rounded)} is a code whose digits a spreadsheet has cut off. "
            "Format its column as text, and save the file again"
        )


def refuse_packed(name: str, baskets: Baskets) -> None:
    """Whole baskets in single cells would be mined as items, and give no association."""
    names = list(islice((text for text in baskets.names if not text.isdigit()), _SAMPLE))
    packed = list(filter(_PRINTED_LIST.fullmatch, names))
    if not packed and np.diff(baskets.offsets).max(initial=0) == 1:
        parts = [[part.strip() for part in text.split(",")] for text in names]
        firsts = {each[0] for each in parts}
        if 2 * sum(not firsts.isdisjoint(each[1:]) for each in parts) >= len(names):
            packed = [text for text in names if "," in text]
    if packed and 4 * len(packed) > len(names):
        raise InputError(
            f"{name}: the cell {shown(packed[0])} looks like a whole basket. Save each item in a "
            "cell or a row of its own, or the lists as Parquet. If it is one item, give --separator"
        )
