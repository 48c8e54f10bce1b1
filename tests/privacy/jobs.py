"""Data for private jobs, and their answers by brute force."""

import numpy as np

from tests.protocols.cases import mine_in_memory

KINDS = ["horizontal", "outer", "inner"]
DENSE = np.linspace(0.95, 0.6, 9)
SPARSE = 0.5 / np.arange(1, 61) ** 0.7


def name(item):
    return f"i{item:02}"


def random_rows(odds, count, seed=1):
    held = np.random.default_rng(seed).random((count, len(odds))) < odds
    return [[name(item) for item in np.flatnonzero(row)] for row in held]


def deal(kind, rows, parties):
    """Vertically, items go round the parties, and each party lacks some people but the last."""
    if kind == "horizontal":
        return [rows[party::parties] for party in range(parties)]
    return [
        {
            f"p{person:05}": [item for item in row if int(item[1:]) % parties == party]
            for person, row in enumerate(rows)
            if person % 11 != party or person == len(rows) - 1
        }
        for party in range(parties)
    ]


def mine_privately(kind, parts, odds=None, **options):
    """With `odds`, the catalog is that of `random_rows`."""
    if kind != "horizontal":
        options |= {"partition": "vertical", "join": kind}
    catalog = None if odds is None else list(map(name, range(len(odds))))
    return mine_in_memory(parts, catalog=catalog, **options)


def count(rows, itemset):
    return sum(map(set(itemset).issubset, rows))
