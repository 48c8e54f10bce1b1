"""A served party's data, kept in memory for as long as its file stays the same, and its label.

The label is the same for the same records in any order or layout, here or on a cluster. It is a
sum over the records of hashes under a key that only this party has, so whoever reads it in the
audit log can tell when the data changed, but cannot test a guess at the data.
"""

import hashlib
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.reading.reader import read
from pparm_smc.errors import InputError
from pparm_smc.job.registry import Partition
from pparm_smc.protocols.party import Records
from pparm_smc.runtime.service.config.datasets import Dataset

Hashes = NDArray[np.uint64]

_READS = 3
_CLOCK_TICK_NS = 2 * 10**9  # a file that is changed twice within one may keep its times


class LabelledData(NamedTuple):
    records: Records
    label: str


class _Stamp(NamedTuple):
    path: Path
    inode: int
    size: int
    modified: int
    changed: int


class DataCache:
    """Any thread may use it, as a request is filed while another job runs."""

    def __init__(self, dataset: Dataset, label_key: bytes) -> None:
        self._source = dataset.source
        self._key = label_key
        self._reading = threading.RLock()
        self._kept: LabelledData | None = None
        self._kept_for: tuple[Partition, list[_Stamp]] | None = None

    @contextmanager
    def open(self, partition: Partition) -> Iterator[LabelledData]:
        """A cluster reads the data for each job, and holds it no longer."""
        if not self._source.dask:
            yield self.load(partition)
            return
        from pparm_smc.cluster.shards import read_on_cluster

        with read_on_cluster(self._source) as shards:
            self._check_filled(shards)
            yield LabelledData(
                shards, _label(self._key, shards.total(partial(_checksum, self._key)))
            )

    def label(self, partition: Partition) -> str:
        with self._reading, self.open(partition) as data:
            return data.label

    def load(self, partition: Partition) -> LabelledData:
        with self._reading:
            return self._load(partition)

    def _load(self, partition: Partition) -> LabelledData:
        """The reader checks other things for each partition."""
        if self._kept is not None and self._kept_for == (partition, self._stamps()):
            return self._kept
        self._kept = None  # or two versions would be in memory at once
        vertical = partition == "vertical"
        for _ in range(_READS):
            settled_before = time.time_ns() - _CLOCK_TICK_NS
            stamps = self._stamps()
            baskets = read(self._source, need_ids=vertical)
            if stamps == self._stamps():
                self._check_filled(baskets)
                data = LabelledData(baskets, _label(self._key, _checksum(self._key, baskets)))
                if stamps and all(stamp.changed < settled_before for stamp in stamps):
                    self._kept, self._kept_for = data, (partition, stamps)
                return data
        raise InputError(f"{self._source.path}: keeps changing while it is read")

    def _check_filled(self, records: Records) -> None:
        """A failed export would otherwise lower N and every count, and nobody would know."""
        if not len(records) or not records.names:
            name = self._source.path or "the query"
            raise InputError(f"{name}: has no records with items; export the data again")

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


def label_of_old_version(key: bytes, path: Path) -> str | None:
    """0.1.0 stored the data of its jobs with the same hashes, or a cluster's sums of them."""
    try:
        with np.load(path) as saved:
            if "buckets" in saved:
                sizes, sums = saved["buckets"][1]  # of the records with their ids
                return _label(key, int(sizes.sum()) + int(sums.sum()))
            rows = Baskets([], saved["offsets"], saved["items"].astype(np.int32))
            return _label(key, _sum_of_records(rows, saved["names"], saved["ids"]))
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile):
        return None


def _label(key: bytes, checksum: int) -> str:
    """Hashed once more, or the difference of two labels would stand for the changed records."""
    return f"{_keyed_hashes([str(checksum % 2**64)], key, b'label')[0]:016x}"


def _checksum(key: bytes, baskets: Baskets) -> int:
    names = _keyed_hashes(baskets.names, key, b"item")
    return _sum_of_records(baskets, names, _keyed_hashes(baskets.ids or [], key, b"id"))


def _sum_of_records(baskets: Baskets, names: Hashes, ids: Hashes) -> int:
    total = 0
    for rows, bounds, items in baskets.blocks():
        running = np.zeros(len(items) + 1, np.uint64)
        np.cumsum(names.take(items), out=running[1:])
        records = np.diff(running.take(bounds)) + (ids[rows] if len(ids) else np.uint64(0))
        # A record with no items and no id has the hash 0, and must still count.
        total += int(_mixed(records).sum()) + len(records)
    return total


def _mixed(hashes: Hashes) -> Hashes:
    """SplitMix64. Without it, an item could move from one record to another unseen."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes ^ (hashes >> np.uint64(31))


def _keyed_hashes(texts: Iterable[str], key: bytes, kind: bytes) -> Hashes:
    keyed = hashlib.blake2b(key=key, person=kind, digest_size=8)
    digests = bytearray()
    for text in texts:
        hasher = keyed.copy()
        hasher.update(text.encode())
        digests += hasher.digest()
    return np.frombuffer(digests, "<u8")
