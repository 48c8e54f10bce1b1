"""The result of a job, and the forms that it can be read and written in."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pparm_smc.errors import InputError
from pparm_smc.results import csv_format, frames, json_format, terminal
from pparm_smc.results.listing import Contents
from pparm_smc.results.size import check_size
from pparm_smc.util.files import atomic_write, check_output, read_bytes

if TYPE_CHECKING:
    import pandas as pd

_WRITERS = {".json": json_format.write, ".csv": csv_format.write}


class Result(Contents):
    """Frequent itemsets and rules, what finding them revealed, and what it cost.

    Read `itemsets` and `rules`, ask for frames or a table, or save it as JSON or CSV.
    """

    @classmethod
    def from_json(cls, data: bytes | str, source: str = "the JSON") -> "Result":
        """Reopen what `to_json` gave. Errors name `source`."""
        return cls(**json_format.read_fields(data, source))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Reopen a result that was saved as JSON."""
        return cls.from_json(read_bytes(Path(path)), str(path))

    def itemsets_frame(self) -> "pd.DataFrame":
        """The itemsets as mlxtend's miners give them: `support` and `itemsets`."""
        return frames.itemsets_frame(self)

    def rules_frame(self) -> "pd.DataFrame":
        """The rules in the columns of mlxtend's `association_rules`."""
        return frames.rules_frame(self)

    def table(self, limit: int | None = 20, width: int | None = None) -> str:
        """Text for a terminal, with at most `limit` itemsets and as many rules.

        With a `width` in columns, rows wrap to fit it. Otherwise each is one line.
        """
        return "\n".join(terminal.table(self, limit, width))

    def to_json(self) -> bytes:
        """The result as JSON in UTF-8."""
        stream = io.BytesIO()
        self.write_json(stream)
        return stream.getvalue()

    def write_json(self, stream: BinaryIO) -> None:
        """Write the JSON a block at a time."""
        json_format.write(self, stream)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.json` or `.csv` file, whole or not at all.

        The size of a very large one is first said on standard error, and checked against the disk.
        """
        path = Path(path)
        if path.suffix.lower() not in _WRITERS:
            raise InputError(f"{path}: a result is saved as {' or '.join(_WRITERS)}")
        check_output(path)
        write = _WRITERS[path.suffix.lower()]
        check_size(self, write, path.resolve().parent)
        with atomic_write(path) as stream:
            write(self, stream)

    def __repr__(self) -> str:
        return f"<Result: {terminal.summary(self)}>"
