"""The data that a caller gives for a local job, and whose it is. Imports nothing heavy."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pparm_smc.data.source import STDIN, Source, is_path, make_source, party_name
from pparm_smc.errors import InputError
from pparm_smc.job.spec import Job
from pparm_smc.runtime.local.run import numbered_names

if TYPE_CHECKING:
    from pparm_smc.data.baskets import Baskets


class PartyInputs:
    """Each party's data, or one data set to split. `objects` has None where a source is a file."""

    def __init__(self, data: Any, parties: int | None, reading: Mapping[str, Any]) -> None:
        """A list is one data set only if `parties` is given and it holds baskets."""
        holdings = _holdings(data, parties)
        self._files = {party: Path(one) for party, one in enumerate(holdings) if is_path(one)}
        self.objects = [None if is_path(one) else one for one in holdings]
        self.sources = [make_source(one if is_path(one) else None, **reading) for one in holdings]
        self._refuse_repeats()
        self.is_split = len(holdings) == 1
        if all(isinstance(one, list | tuple) or hasattr(one, "flat") for one in holdings):
            for key in ("layout", "item", "columns", "bins"):
                if reading.get(key) and reading.get("layout") != "basket":
                    raise InputError(f"{key} needs named columns; put the rows in a DataFrame")
        self.parties = parties if self.is_split and parties is not None else len(holdings)

    @property
    def preload(self) -> list[str]:
        """Modules to import once for all parties, before they are forked."""
        opens_files = not self.is_split and any(map(_is_left_to_party, self.sources))
        return ["pparm_smc.data.reading.reader"] if opens_files else []

    def _refuse_repeats(self) -> None:
        """One file may serve two parties only if each reads it in its own way, as by columns."""
        if [source.path for source in self.sources].count(STDIN) > 1:
            raise InputError("standard input, -, can be the data of one party only")
        seen: list[Source] = []
        for party, file in self._files.items():
            source = self.sources[party]
            resolved = _resolved(source)
            if resolved in seen:
                raise InputError(
                    f"{source.path or file}: is given twice, so its records would count twice. "
                    "Give it once, or make a copy if two parties really hold the same data"
                )
            seen.append(resolved)

    def names(self, parties: int) -> list[str]:
        """A party is named after its file, and after its folder too where files share a name."""
        names = numbered_names(parties)
        if self.is_split:
            return names
        for party, path in self._files.items():
            names[party] = party_name(path)
        uses = Counter(names)
        for party, path in self._files.items():
            if uses[names[party]] > 1:
                names[party] = f"{path.absolute().parent.name}/{names[party]}"
        if len(set(names)) < parties:
            return [f"{name}-{number}" for number, name in enumerate(names, 1)]
        return names

    def deal(self, job: Job, names: Sequence[str]) -> "Sequence[Source | Baskets]":
        """What to hand each party. Its own file is left for its process to open."""
        if self.is_split:
            from pparm_smc.data.split import split

            whole, private = (self.sources[0], self.objects[0]), job.epsilon is not None
            return split(*whole, len(names), job.partition, private=private, where=job.row_filter)
        parts: list[Source | Baskets] = []
        for name, source, data in zip(names, self.sources, self.objects, strict=True):
            if _is_left_to_party(source):
                parts.append(source)
                continue
            from pparm_smc.data.reading.reader import read

            try:
                need_ids = job.partition == "vertical"
                parts.append(read(source, data, need_ids=need_ids, where=job.row_filter))
            except InputError as error:
                raise type(error)(f"{name}: {error}") from error
        return parts


def _resolved(source: Source) -> Source:
    path = source.path and os.path.realpath(source.path)
    return replace(source, path=path, parts=tuple(map(_resolved, source.parts)))


def _is_left_to_party(source: Source) -> bool:
    """Only this process has the caller's standard input and objects."""
    return bool(source.url or source.parts) or source.path not in (None, STDIN)


def _holdings(data: Any, parties: int | None) -> list[Any]:
    """Each party's data, or the one data set to split."""
    if not isinstance(data, list | tuple):
        return [data]
    if parties is None:
        if data and isinstance(data[0], list | set) and {*map(type, data[0])} in ({str}, {int}):
            raise InputError("give a list of baskets for each party, or one list and parties=K")
        return list(data)
    if len(data) == 1 and _is_data_set(data[0]):
        return list(data)
    if not any(map(_is_data_set, data[:parties])):
        return [data]  # a list of baskets
    if len(data) != parties:
        raise InputError(f"--parties {parties} splits a single file, but {len(data)} were given")
    return list(data)


def _is_data_set(value: Any) -> bool:
    """As opposed to a single basket."""
    if not isinstance(value, list | tuple | set | frozenset) and getattr(value, "ndim", 2) != 1:
        return True
    return any(isinstance(item, Iterable) and not isinstance(item, str | bytes) for item in value)
