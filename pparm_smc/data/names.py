"""The one rule that turns a value into the name of an item or an id."""

import unicodedata
from collections.abc import Iterable

import numpy as np

EMPTY_MARK = "#empty"  # a line of a basket file that is a transaction without items
UNKNOWN = "?"  # the item `?x` says that x is unknown


def clean(name: object) -> str:
    """Trimmed text in Unicode NFC. None and NaN give "", which is no item."""
    if not isinstance(name, str):
        name = _as_text(name)
    return unicodedata.normalize("NFC", str.strip(name))


def unquote(cell: str) -> str:
    cell = cell.strip(" \t")
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def compound_id(parts: Iterable[str]) -> str:
    """Join the parts of an id so that different parts never give the same id."""
    return "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)


def shown(text: str) -> str:
    """Quote a user's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _as_text(value: object) -> str:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return str(value)
