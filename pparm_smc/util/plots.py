"""Saving plots. matplotlib is an extra, and loads only when a plot is asked for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pparm_smc.errors import InputError, require
from pparm_smc.util.files import atomic_write, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")


def check_picture(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a plot that cannot or must not be written."""
    check_output(path, inputs)
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: a plot is saved as {', '.join(PICTURES)}")
    require("matplotlib.figure", "plots")


def save_picture(figure: "Figure", path: Path, dpi: int) -> None:
    # Publishers refuse the Type 3 fonts that matplotlib would put in a PDF.
    fonts = require("matplotlib", "plots").rc_context({"pdf.fonttype": 42})
    with fonts, atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=dpi)
