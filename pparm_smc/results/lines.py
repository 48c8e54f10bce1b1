"""Turning columns into lines of text, with no Python code run for each line."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pparm_smc.util.arrays import objects

Column = str | list[str]


def lines(rows: int, columns: list[Column]) -> bytes:
    """Join columns row by row, as UTF-8. A column given as one string is that in every row."""
    pieces = [column if isinstance(column, str) else "" for column in columns] * rows
    for position, column in enumerate(columns):
        if isinstance(column, list):
            pieces[position :: len(columns)] = column
    return "".join(pieces).encode(errors="backslashreplace")


def numbers(values: NDArray[Any], nan: str = "null", infinity: str = "null") -> Column:
    """Each number as the shortest text that reads back as the same."""
    if np.isnan(values).all():
        return nan
    if values.dtype.kind == "i" and np.ptp(values) < len(values):
        texts = objects(list(map(str, range(values.min(), values.max() + 1))))
        return list(texts.take(values - values.min()).tolist())
    column = msgspec.json.encode(values.tolist()).decode()[1:-1].split(",")
    for text, rows in ((nan, np.isnan(values)), (infinity, np.isinf(values))):
        if text != "null":
            for row in rows.nonzero()[0].tolist():
                column[row] = text
    return column
