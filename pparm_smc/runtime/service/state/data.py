"""A served party's data, kept in memory for as long as its file stays the same."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import Source
from pparm_smc.errors import InputError
from pparm_smc.job.registry import Partition
from pparm_smc.protocols.party import Records

_READS = 3
_CLOCK_TICK_NS = 2 * 10**9  # a file that is changed twice within one may keep its times


class _Stamp(NamedTuple):
    path: Path
    inode: int
    size: int
    modified: int
    changed: int


class DataCache:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._kept: Baskets | None = None
        self._kept_for: tuple[Partition, list[_Stamp]] | None = None

    @contextmanager
    def open(self, partition: Partition) -> Iterator[Records]:
        """A cluster reads the data for each job, and holds it no longer."""
        if not self._source.dask:
            yield self.load(partition)
            return
        from pparm_smc.cluster.shards import read_on_cluster

        with read_on_cluster(self._source) as shards:
            yield shards

    def load(self, partition: Partition) -> Baskets:
        """The reader checks other things for each partition."""
        if self._kept is not None and self._kept_for == (partition, self._stamps()):
            return self._kept
        self._kept = None  # or two versions would be in memory at once
        vertical = partition == "vertical"
        for _ in range(_READS):
            settled_before = time.time_ns() - _CLOCK_TICK_NS
            stamps = self._stamps()
            baskets = read(self._source, need_ids=vertical, pooled=not vertical)
            if stamps == self._stamps():
                if stamps and all(stamp.changed < settled_before for stamp in stamps):
                    self._kept, self._kept_for = baskets, (partition, stamps)
                return baskets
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
