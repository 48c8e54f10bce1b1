"""The one rule that turns a value into the name of an item or an id."""

import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from pparm_smc import limits
from pparm_smc.errors import InputError, LimitError

EMPTY_MARK = "#empty"  # a line of a basket file that is a transaction without items
UNKNOWN = "?"  # the item `?x` says that x is unknown
TRUTH = {  # what a one-hot cell says, in lower case
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", "falsch", "nein"], False),
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "wahr", "ja", "x", "✓"], True),
}


def clean(name: object) -> str:
    """Trimmed text in Unicode NFC. None and NaN give "", which is no item."""
    if not isinstance(name, str):
        name = _as_text(name)
    return unicodedata.normalize("NFC", str.strip(name))


def check_name(text: str) -> None:
    """Refuse a text that cannot be an item or an id."""
    try:
        size = len(text.encode())
    except UnicodeError:
        raise InputError(f"{shown(text)} is not valid Unicode") from None
    if size > limits.MAX_NAME_BYTES:
        raise LimitError(
            f"{shown(text)} is longer than the {limits.MAX_NAME_BYTES:,} bytes that a name may have"
        )
    if "\0" in text:
        raise InputError(f"{shown(text)} holds a NUL character")


def check_distinct(items: int, where: str) -> None:
    if items > limits.MAX_DISTINCT_ITEMS:
        raise LimitError(
            f"{where}: has more than {limits.MAX_DISTINCT_ITEMS:,} distinct items. In a table, "
            "--columns leaves out columns of ids or dates, and --bins groups numbers"
        )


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
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < 400:
        if value == value.to_integral_value():
            return str(int(value))
        # As the float of the same digits, so that a number has one spelling whatever its type.
        short = repr(float(value))
        return short if Decimal(short) == value else f"{value:f}".rstrip("0")
    if isinstance(value, Decimal) and value.is_nan():
        return ""
    if isinstance(value, float | np.floating):
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return str(value)
