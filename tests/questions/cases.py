"""Random questions and data for them. Each case follows from its seed."""

import random
from fractions import Fraction

from tests import oracle

ITEMS = ["a", "b", "c", "d", "e", "k=x", "k=y", "z"]
TAXONOMY = [
    ("a", "AB"),
    ("b", "AB"),
    ("c", "BC"),
    ("b", "BC"),
    ("AB", "T"),
    ("e", "T"),
    ("k=x", "z"),
]
NEED_COUNTS = ("top", "min_lift", "non_redundant", "significant")


def rows_for(draw: random.Random, most=40):
    """Items of uneven frequency, some of which go together."""
    odds = {item: draw.choice([0.1, 0.3, 0.6, 0.9, 1]) for item in ITEMS}
    rows = [{i for i in ITEMS if draw.random() < odds[i]} for _ in range(draw.randint(1, most))]
    return [sorted(row | {"d"} if "a" in row else row - {"d"}) for row in rows]


def question_for(draw: random.Random, *, leave_out=()):
    names = [*ITEMS, "k=*", "AB", "T", "nobody's"]
    options = {
        "target": draw.sample(names, draw.randint(1, 2)),
        "exclude": draw.sample(names, draw.randint(1, 2)),
        "contains": draw.sample(names, draw.randint(1, 3)),
        "top": draw.choice([1, 2, 5, 12, 40, 500]),
        "min_length": draw.randint(1, 3),
        "max_length": draw.randint(3, 4),
        "max_consequent": draw.randint(1, 2),
        "min_lift": draw.choice([1, Fraction(11, 10), Fraction(3, 2)]),
        "non_redundant": True,
        "significant": draw.choice([1, Fraction(1, 2), Fraction(1, 20)]),
        "across_parties": True,
        "taxonomy": TAXONOMY,
    }
    asked = {
        name: value
        for name, value in options.items()
        if draw.random() < (0.4 if name in ("target", "top", "taxonomy") else 0.2)
        if name not in leave_out
    }
    if "top" not in asked or draw.random() < 0.5:
        asked["min_count"] = draw.randint(1, 8)
    return asked | {"min_confidence": Fraction(draw.randint(0, 6), 6)}


def dealt_vertically(draw: random.Random, rows, parties):
    """Mappings from ids to baskets, where a party may lack any record but the first."""
    owner = {item: draw.randrange(parties) for item in ITEMS}
    lacking = draw.choice([0, 0.2])
    return [
        {
            f"id{number}": [item for item in row if owner[item] == party]
            for number, row in enumerate(rows)
            if not number or draw.random() >= lacking
        }
        for party in range(parties)
    ]


def holders(parts, asked):
    """The parties that have each item or ancestor, after exclusion."""
    kept = {key: asked.get(key) for key in ("exclude", "taxonomy")}
    owners = {}
    for party, part in enumerate(parts, 1):
        for (item,) in oracle.answer(part.values(), max_length=1, **kept)[0]:
            owners.setdefault(item, []).append(f"party-{party}")
    return owners


def contents(result):
    return (
        {itemset.items: itemset.count for itemset in result.itemsets},
        {(rule.antecedent, rule.consequent): rule.count for rule in result.rules},
    )
