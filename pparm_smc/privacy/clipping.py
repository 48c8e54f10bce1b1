"""Bounding what one record adds to a batch of counts, in one party's own records.

A record's *load* is the number of the batch's itemsets that it holds. A heavy record is either
weighted down or cut short. Either way, what it adds depends on no other record.
"""

import math
from collections.abc import Iterator

import numpy as np

from pparm_smc.crypto.prg import Prg
from pparm_smc.data.baskets import Baskets
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mining.itemsets import Counts
from pparm_smc.privacy.lattice import Padded, lengths_of
from pparm_smc.util.arrays import Indexes, KeyIndex, offsets_of, ranges, row_blocks

SCALE = 2**10  # a record's full weight. Weights are whole, so that the noise can be too
# The largest load in each bin of a histogram, two bins to a doubling. The last takes all above.
LOAD_BINS = np.unique(np.round(2 ** (np.arange(27) / 2))).astype(np.int64)
_LOOKUPS_PER_BLOCK = 2**22


def load_histogram(itemsets: Padded, baskets: Baskets) -> Counts:
    """How many records have each load, but for those with none."""
    bins = np.zeros(len(LOAD_BINS), np.int64)
    for rows, _ in _occurrences(itemsets, baskets):
        loads = np.bincount(rows)
        bins += np.bincount(LOAD_BINS[:-1].searchsorted(loads[loads > 0]), minlength=len(bins))
    return bins


def weighted_counts(itemsets: Padded, cap: int, baskets: Baskets) -> Counts:
    """Counts times `SCALE`, to which no record adds a vector longer than sqrt(cap) * SCALE."""
    counts = np.zeros(len(itemsets), np.int64)
    for rows, held in _occurrences(itemsets, baskets):
        loads, load_of = np.unique(np.bincount(rows), return_inverse=True)
        weights = np.array([weight(load, cap) for load in loads.tolist()], np.int64)
        np.add.at(counts, held, weights[load_of][rows])
    return counts


def weight(load: int, cap: int) -> int:
    """SCALE * sqrt(cap / load) for a load above the cap, rounded down."""
    return math.isqrt(SCALE**2 * cap // max(load, cap))


def plain_counts(itemsets: Padded, baskets: Baskets) -> Counts:
    counter, lengths = SupportCounter(baskets), lengths_of(itemsets)
    counts = np.full(len(itemsets), len(baskets), np.int64)
    for length in np.unique(lengths[lengths > 0]).tolist():
        counts[lengths == length] = counter.count(itemsets[lengths == length, :length])
    return counts


def truncated(baskets: Baskets, cap: int) -> Baskets:
    """Each record keeps at most `cap` of its items, chosen at random."""
    lengths = np.diff(baskets.offsets)
    long = np.flatnonzero(lengths > cap)
    places = ranges(baskets.offsets[long], lengths[long])
    # Sorting by record and then by a random key shuffles each record's places.
    keys = np.arange(len(long)).repeat(lengths[long]) << 32 | Prg().array(places.shape, np.uint32)
    ranks = places - baskets.offsets[long].repeat(lengths[long])
    items = np.delete(baskets.items, places[keys.argsort(kind="stable")][ranks >= cap])
    return Baskets(baskets.names, offsets_of(np.minimum(lengths, cap)), items, baskets.ids)


def _occurrences(itemsets: Padded, baskets: Baskets) -> Iterator[tuple[Indexes, Indexes]]:
    """Every record and itemset that it holds, for a block of records at a time.

    The itemsets form a prefix tree. A prefix that a record holds is extended by each of the
    record's later items, and looked up one level down.
    """
    width, lengths = len(baskets.names), lengths_of(itemsets)
    tree, node, inner_nodes = [], np.zeros(len(itemsets), np.int64), 1
    for depth, column in enumerate(itemsets.T):
        reach = np.flatnonzero(lengths > depth)
        bound = (int(node.max()) + 1) * width
        keys, node[reach] = np.unique(node[reach] * width + column[reach], return_inverse=True)
        ends_here, goes_on = np.full(len(keys), -1), np.zeros(len(keys), np.bool_)
        ends_here[node[lengths == depth + 1]] = np.flatnonzero(lengths == depth + 1)
        goes_on[node[lengths > depth + 1]] = True
        tree.append((KeyIndex(keys, bound), ends_here, goes_on))
        inner_nodes += int(goes_on.sum())

    sizes = np.diff(baskets.offsets)
    prefixes = np.minimum(np.minimum(sizes, 2.0**15) ** (len(tree) - 1), inner_nodes)
    for block in row_blocks(offsets_of(sizes * prefixes.astype(np.int64)), _LOOKUPS_PER_BLOCK):
        # Each prefix found so far: its record, its node, and where its next item may start.
        rows = np.arange(block.stop - block.start)
        nodes, starts = np.zeros(len(rows), np.int64), baskets.offsets[block]
        ends = baskets.offsets[block.start + 1 : block.stop + 1]
        found_rows, found = [], []
        for index, ends_here, goes_on in tree:
            later = ends[rows] - starts
            places = ranges(starts, later)
            children = index.find(nodes.repeat(later) * width + baskets.items[places])
            hits = np.flatnonzero(children >= 0)
            rows, nodes, starts = (
                rows.repeat(later)[hits],
                children[hits].astype(np.int64),
                places[hits] + 1,
            )
            complete, further = ends_here[nodes] >= 0, goes_on[nodes]
            found_rows.append(rows[complete])
            found.append(ends_here[nodes[complete]])
            rows, nodes, starts = rows[further], nodes[further], starts[further]
        yield np.concatenate(found_rows), np.concatenate(found)
