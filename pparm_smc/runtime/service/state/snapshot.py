"""Comparing versions of a party's data by their records, whatever the files look like."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError
from pparm_smc.runtime.service.config.documents import FORMAT, check_format
from pparm_smc.util.files import atomic_write

Hashes = NDArray[np.uint64]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Records with keyed hashes for names and ids. It is as private as the data itself.

    A record's hash is the sum of its parts' hashes, so any choice of parts can be compared.
    """

    rows: Baskets
    names: Hashes
    ids: Hashes  # empty where records have none

    @classmethod
    def of(cls, baskets: Baskets, key: bytes) -> "Snapshot":
        rows = baskets.without_unused_names()
        names = keyed_hashes(rows.names, key, b"item")
        return cls(rows, names, keyed_hashes(rows.ids or [], key, b"id"))

    @classmethod
    def load(cls, path: Path) -> "Snapshot":
        with open_arrays(path) as saved:
            rows = Baskets([], saved["offsets"], saved["items"].astype(np.int32))
            return cls(rows, saved["names"], saved["ids"])

    def save(self, path: Path) -> None:
        items = self.rows.items.astype(np.min_scalar_type(len(self.names)))
        save_arrays(path, offsets=self.rows.offsets, items=items, names=self.names, ids=self.ids)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def digest(self) -> str:
        """The same for the same records in any order."""
        records = self.sums(self.names) + (self.ids if len(self.ids) else np.uint64(0))
        return hashlib.sha256(np.sort(records).astype("<u8").tobytes()).hexdigest()

    def changes(self, other: "Snapshot") -> Iterator[int]:
        """How many records were added, removed or edited, in each way of looking at them.

        A new column or new pseudonyms touch every record, yet would not hide a small change
        from someone who subtracts two results. So this also counts without the items that
        only one version has, and without ids.
        """
        mine_shared = np.where(np.isin(self.names, other.names), self.names, np.uint64(0))
        theirs_shared = np.where(np.isin(other.names, self.names), other.names, np.uint64(0))
        for my_names, their_names in ((self.names, other.names), (mine_shared, theirs_shared)):
            mine, theirs = self.sums(my_names), other.sums(their_names)
            yield _distance(mine, theirs)
            if len(self.ids) and len(other.ids):
                yield _distance(mine + self.ids, theirs + other.ids)

    def sums(self, names: Hashes) -> Hashes:
        sums = np.empty(len(self.rows), np.uint64)
        for rows, bounds, items in self.rows.blocks():
            running = np.zeros(len(items) + 1, np.uint64)
            np.cumsum(names.take(items), out=running[1:])
            sums[rows] = np.diff(running.take(bounds))
        return sums


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, NDArray[Any]]]:
    try:
        with np.load(path) as saved:
            check_format(int(saved["format"]))
            yield saved
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: cannot be read; restore it from a backup: {error}") from error


def save_arrays(path: Path, **arrays: NDArray[Any]) -> None:
    with atomic_write(path, 0o600) as stream:
        np.savez(stream, format=FORMAT, **arrays)  # type: ignore[arg-type]


def keyed_hashes(texts: Iterable[str], key: bytes, kind: bytes) -> Hashes:
    keyed = hashlib.blake2b(key=key, person=kind, digest_size=8)
    digests = bytearray()
    for text in texts:
        hasher = keyed.copy()
        hasher.update(text.encode())
        digests += hasher.digest()
    return np.frombuffer(digests, "<u8")


def _distance(first: Hashes, second: Hashes) -> int:
    """The fewest additions, removals and edits that turn one multiset into the other."""
    (a, in_a), (b, in_b) = (np.unique(side, return_counts=True) for side in (first, second))
    _, at_a, at_b = np.intersect1d(a, b, assume_unique=True, return_indices=True)
    return max(len(first), len(second)) - int(np.minimum(in_a[at_a], in_b[at_b]).sum())
