"""What stands in for a `Snapshot` where the records stay on a party's cluster.

Records fall into a fixed number of buckets by their keyed hashes. Each bucket keeps how many it
got and the sum of their hashes, so the shards' buckets add up, and a changed record shows in one
or two. A sketch may find fewer changes than there are, never more, and finds none only where
there are none. So it refuses all that a snapshot refuses.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.itemsets import Counts
from pparm_smc.runtime.service.state.snapshot import (
    Hashes,
    Snapshot,
    keyed_hashes,
    open_arrays,
    save_arrays,
)

if TYPE_CHECKING:
    from pparm_smc.cluster.shards import Shards

_BUCKETS = 2**16

Buckets = NDArray[np.uint64]  # without and with ids; sizes and sums; a column for each bucket


@dataclass(frozen=True, eq=False)
class Sketch:
    """While the records are at hand, `restrict` gives their buckets over some names only."""

    names: Hashes
    counts: Counts  # of each name
    buckets: Buckets
    restrict: Callable[[Hashes], Buckets] | None = None

    @classmethod
    def of(cls, version: "Snapshot | Sketch") -> "Sketch":
        if isinstance(version, Sketch):
            return version
        counts = np.bincount(version.rows.items, minlength=len(version.names))
        return cls(version.names, counts, _fill(version, None), partial(_fill, version))

    @classmethod
    def on_cluster(cls, shards: "Shards", key: bytes) -> "Sketch":
        def fill(only: Hashes | None) -> Buckets:
            buckets: Buckets = shards.total(partial(_fill_from_shard, key, only))
            return buckets

        counts = shards.item_counts()
        names = keyed_hashes(compress(shards.names, counts), key, b"item")
        return cls(names, counts[counts > 0], fill(None), fill)

    @classmethod
    def load(cls, path: Path) -> "Sketch":
        with open_arrays(path) as saved:
            return cls(saved["names"], saved["counts"], saved["buckets"])

    def save(self, path: Path) -> None:
        save_arrays(path, names=self.names, counts=self.counts, buckets=self.buckets)

    def __len__(self) -> int:
        return int(self.buckets[0, 0].sum())

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.buckets.astype("<u8").tobytes()).hexdigest()

    def changes(self, other: "Snapshot | Sketch") -> Iterator[int]:
        """Lower bounds on `Snapshot.changes`."""
        other = Sketch.of(other)
        yield from map(_distance, self.buckets, other.buckets)
        shared, here, there = np.intersect1d(self.names, other.names, return_indices=True)
        (mine, my_error), (theirs, their_error) = self._over(shared), other._over(shared)
        # A changed record moves the number of records, and any item's count, by at most one.
        moved = int(np.abs(self.counts[here] - other.counts[there]).max(initial=0))
        at_least = max(1, moved, abs(len(self) - len(other)))
        error = my_error + their_error
        for distance in map(_distance, mine, theirs):
            yield max(at_least, distance - error) if error else distance

    def _over(self, names: Hashes) -> tuple[Buckets, int]:
        """The buckets over these of its names, and at most how many records are wrong in them."""
        others = int(self.counts[~np.isin(self.names, names)].sum())
        if others and self.restrict is not None:
            return self.restrict(names), 0
        return self.buckets, others


def _fill_from_shard(key: bytes, only: Hashes | None, shard: Baskets) -> Buckets:
    return _fill(Snapshot.of(shard, key), only)


def _fill(snapshot: Snapshot, only: Hashes | None) -> Buckets:
    names = snapshot.names
    bare = snapshot.sums(names if only is None else names * np.isin(names, only))
    buckets = np.zeros((2, 2, _BUCKETS), np.uint64)
    with_ids = bare + snapshot.ids if len(snapshot.ids) else bare
    for (sizes, sums), records in zip(buckets, map(_mixed, (bare, with_ids)), strict=True):
        places = (records % _BUCKETS).astype(np.intp)
        sizes[:] = np.bincount(places, minlength=_BUCKETS)
        np.add.at(sums, places, records)
    return buckets


def _mixed(hashes: Hashes) -> Hashes:
    """A record's hash is a sum, so unmixed, an item could move within a bucket unseen."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes ^ (hashes >> np.uint64(31))


def _distance(first: Buckets, second: Buckets) -> int:
    """A bucket of the same size with another sum has both gained and lost a record."""
    grown, changed = (first - second).view(np.int64)
    replaced = np.count_nonzero((grown == 0) & (changed != 0))
    return int(replaced + max(grown[grown > 0].sum(), -grown[grown < 0].sum()))
