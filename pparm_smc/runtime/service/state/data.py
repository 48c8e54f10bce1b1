"""A served party's data, kept in memory for as long as its file stays the same."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.protocols.party import Records
from pparm_smc.runtime.service.state.sketch import Sketch
from pparm_smc.runtime.service.state.snapshot import Snapshot

_READS = 3
_CLOCK_TICK_NS = 2 * 10**9  # a file that is changed twice within one may keep its times


class Loaded(NamedTuple):
    baskets: Records
    snapshot: Snapshot | Sketch


class _Stamp(NamedTuple):
    path: Path
    inode: int
    size: int
    modified: int
    changed: int


class Data:
    def __init__(self, source: Source, key: bytes) -> None:
        self._source = source
        self._key = key
        self._kept: tuple[list[_Stamp], bool, Loaded] | None = None

    @contextmanager
    def open(self, *, need_ids: bool) -> Iterator[Loaded]:
        """A cluster reads the data for each job, and holds it no longer."""
        if need_ids or not self._source.dask:
            yield self.load(need_ids=need_ids)
            return
        from pparm_smc.cluster.shards import read_on_cluster

        with read_on_cluster(self._source) as shards:
            yield Loaded(shards, Sketch.on_cluster(shards, self._key))

    def load(self, *, need_ids: bool) -> Loaded:
        if self._kept is not None:
            stamps, has_ids, loaded = self._kept
            if stamps == self._stamps() and (has_ids or not need_ids):
                return loaded
            self._kept = None
            del loaded  # or two versions would be in memory at once
        for _ in range(_READS):
            settled_before = time.time_ns() - _CLOCK_TICK_NS
            stamps = self._stamps()
            baskets = read(self._source, need_ids=need_ids, pooled=not need_ids)
            if stamps == self._stamps():
                loaded = Loaded(baskets, Snapshot.of(baskets, self._key))
                if stamps and all(stamp.changed < settled_before for stamp in stamps):
                    self._kept = stamps, baskets.ids is not None, loaded
                return loaded
        raise InputError(f"{self._source.path}: keeps changing while it is read")

    def _stamps(self) -> list[_Stamp]:
        """None at all for a file that cannot be found: the reader says why."""
        path = Path(str(self._source.path))
        try:
            files = {file: file.stat() for file in [path, *sorted(path.rglob("*"))]}
        except OSError:
            return []
        return [
            _Stamp(file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            for file, stat in files.items()
        ]
