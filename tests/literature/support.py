"""Jobs and worked examples for the published protocols."""

import random

from pparm_smc.job.registry import PROTOCOLS
from tests.protocols.cases import mine_in_memory

TOY_KEY_BITS = 512

PUBLISHED = [name for name, protocol in PROTOCOLS.items() if not protocol.full_guarantee]
HORIZONTAL = [name for name in PUBLISHED if "horizontal" in PROTOCOLS[name].modules]
VERTICAL = [name for name in PUBLISHED if "vertical" in PROTOCOLS[name].modules]

# Three sites, after Tassa's running example, mined at a support of 1/3.
TASSA_SITES = [
    [list(row) for row in site.split()]
    for site in ("12 12345 124 1245 14 145 235 24 24", "1234 134 23 234 2345", "1234 124 134 23")
]


def mine_with(protocol, parts, **options):
    if "key_bits" in PROTOCOLS[protocol].options:
        options.setdefault("key_bits", TOY_KEY_BITS)
    return mine_in_memory(parts, protocol=protocol, **options)


def random_rows(count, items="abcdef", density=0.55):
    rng = random.Random(1)
    return [[item for item in items if rng.random() < density] for _ in range(count)]


def by_rows(rows, parties):
    return [rows[party::parties] for party in range(parties)]


def by_items(rows, parties):
    """Items are dealt in turn, in the order of their names."""
    items = sorted({item for row in rows for item in row})
    return [
        {f"id{n:03}": [item for item in row if item in own] for n, row in enumerate(rows)}
        for own in by_rows(items, parties)
    ]


def count(rows, itemset):
    return sum(set(itemset) <= set(row) for row in rows)


def values(view, kind, label, level=None):
    return [entry.value for entry in view.find(kind, label) if level in (None, entry.level)]
