"""A party's records, read and counted on its cluster. Only counts come back."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from pparm_smc import limits
from pparm_smc.cluster.client import Cluster, Future
from pparm_smc.data.baskets import Baskets, Header
from pparm_smc.data.names import check_distinct
from pparm_smc.data.source import Source
from pparm_smc.errors import LimitError
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.util.arrays import slices
from pparm_smc.util.conditions import RowFilter

# isort: split
# These come second, so that the client names the extra if one is missing.
from dask.sizeof import sizeof

from pparm_smc.cluster.pieces import Piece, cut, deal, unite

_PIECES_PER_THREAD = 2
_HANDS = 16  # of one round of the shuffle
_CANDIDATES_AT_ONCE = 2**23
_MESSAGE_BYTES = 2**23  # Dask warns of tasks over 10 MB
_BYTES_PER_TEXT = 70


@dataclass(frozen=True, eq=False)
class Shards:
    """What horizontal protocols use of `Baskets`. Each record lies whole in one shard."""

    cluster: Cluster
    shards: list[Future]
    rows: int
    names: list[str]
    counts: dict[str, int]
    header: Header | None = None
    filtered_by: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.rows

    def item_counts(self) -> Counts:
        return np.array([self.counts.get(name, 0) for name in self.names], np.int64)

    def select(self, names: Sequence[str]) -> "Shards":
        sent = self.cluster.submit(partial(list, names))
        shards = [self.cluster.submit(Baskets.select, shard, sent) for shard in self.shards]
        counts = {name: self.counts.get(name, 0) for name in names}
        return Shards(self.cluster, shards, self.rows, list(names), counts)

    def map(self, change: Callable[[Baskets], Baskets]) -> "Shards":
        """The same records, with other items."""
        shards = [self.cluster.submit(change, shard) for shard in self.shards]
        counts = self.cluster.fold(
            partial(_add_item_counts, "the data"),
            [self.cluster.submit(_item_counts, shard) for shard in shards],
        )
        return Shards(self.cluster, shards, self.rows, sorted(counts), counts, self.header)

    def counter(self) -> Callable[[Candidates], Counts]:
        """`SupportCounter.count` over all shards. They need the same names, so `select` first."""
        return partial(
            _count, self.cluster, [self.cluster.submit(_ShardCounter, s) for s in self.shards]
        )

    def total(self, measure: Callable[[Baskets], Any]) -> Any:
        """The sum over all shards of something that adds up."""
        return self.cluster.fold(_add, [self.cluster.submit(measure, s) for s in self.shards])


@contextmanager
def read_on_cluster(source: Source, where: RowFilter | None = None) -> Iterator[Shards]:
    """The workers hold the records until the block ends."""
    if where and where.conditions and not where.strict:
        with read_on_cluster(source):  # as in `read`, no refusal may depend on the conditions
            pass
    with Cluster(str(source.dask)) as cluster:
        cluster.check_software()
        pieces = cut(source, _PIECES_PER_THREAD * max(1, cluster.threads()))
        shards = _read(cluster, source, pieces, where)
        rows = sum(cluster.gather([cluster.submit(len, shard) for shard in shards]))
        if rows > limits.MAX_ROWS:
            raise LimitError(f"{source.path}: has more than {limits.MAX_ROWS:,} records")
        counts = cluster.fold(
            partial(_add_item_counts, str(source.path)),
            [cluster.submit(_item_counts, shard) for shard in shards],
        )
        header, applied = pieces[0].header() if pieces else None, (where or RowFilter()).columns
        yield Shards(cluster, shards, rows, sorted(counts), counts, header, applied)


def _read(
    cluster: Cluster, source: Source, pieces: list[Piece], where: RowFilter | None
) -> list[Future]:
    parts = [cluster.submit(partial(piece.read, where)) for piece in pieces]
    if not source.id:
        return parts
    # Asking for these in order finds the first bad row, and lets the shuffle free each part.
    sizes = [cluster.submit(len, part) for part in parts]
    parts = _shuffle(cluster, parts)
    cluster.gather(sizes)
    return parts


def _shuffle(cluster: Cluster, parts: list[Future], stride: int = 1) -> list[Future]:
    """Bring the rows of each id together, in rounds, so that the tasks do not grow as a square."""
    hands = min(len(parts), _HANDS)
    if hands == 1:
        return parts
    dealt = [cluster.submit(partial(deal, hands=hands, stride=stride), part) for part in parts]
    shards = []
    for hand in range(hands):
        cards = [cluster.submit(itemgetter(hand), one) for one in dealt]
        united = [cluster.submit(unite, *cards[run]) for run in slices(len(cards), hands)]
        shards += _shuffle(cluster, united, stride * hands)
    return shards


def _count(cluster: Cluster, counters: list[Future], candidates: Candidates) -> Counts:
    counts = np.zeros(len(candidates), np.int64)
    for batch in slices(len(candidates), _CANDIDATES_AT_ONCE):
        parts = np.array_split(candidates[batch], 1 + candidates[batch].nbytes // _MESSAGE_BYTES)
        sent = cluster.submit(_stack, *(cluster.submit(partial(np.array, part)) for part in parts))
        counts[batch] = cluster.fold(
            _add, [cluster.submit(SupportCounter.count, t, sent) for t in counters]
        )
    return counts


class _ShardCounter(SupportCounter):
    def __reduce__(self) -> tuple[Any, ...]:
        """Dask may copy it in the middle of a count, so what it has cached stays behind."""
        return _ShardCounter, (self._baskets,)

    def __sizeof__(self) -> int:
        return _size(self._baskets)


def _size(baskets: Baskets) -> int:
    """By this Dask decides what to spill to disk, and to move tasks to the data."""
    texts = len(baskets.names) + len(baskets.ids or [])
    return baskets.offsets.nbytes + baskets.items.nbytes + _BYTES_PER_TEXT * texts


sizeof.register(Baskets, _size)  # type: ignore[no-untyped-call]


def _item_counts(baskets: Baskets) -> dict[str, int]:
    return dict(zip(baskets.names, baskets.item_counts().tolist(), strict=True))


def _add_item_counts(where: str, *parts: dict[str, int]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
        check_distinct(len(total), where)
    return total


def _add(first: Any, *rest: Any) -> Any:
    return sum(rest, first)


def _stack(*parts: Candidates) -> Candidates:
    return np.concatenate(parts)
