"""Every option of a question, in exact jobs, against brute force."""

import random

import pytest

from pparm_smc import Result
from tests import oracle
from tests.protocols.cases import DEFAULT_STRENGTH, mine_in_memory, pooled
from tests.questions import cases


def expected(rows, asked, hidden, owners=None):
    itemsets, rules = oracle.answer(rows, owners, **asked)
    return (dict.fromkeys(itemsets), dict.fromkeys(rules)) if hidden else (itemsets, rules)


def strength(draw):
    protocol, parties, collusion = draw.choice(DEFAULT_STRENGTH[:1] * 6 + DEFAULT_STRENGTH)
    hidden = draw.random() < 0.25
    return parties, {"protocol": protocol, "collusion": collusion, "hide_supports": hidden}


@pytest.mark.parametrize("seed", range(60))
def test_horizontal(seed):
    draw = random.Random(seed)
    parties, options = strength(draw)
    hidden, rows = options["hide_supports"], cases.rows_for(draw)
    asked = cases.question_for(draw, leave_out=["across_parties", *cases.NEED_COUNTS * hidden])
    options |= draw.choice([{}, {"catalog": cases.ITEMS}, {"match": "exact"}, {"match": "loose"}])
    result = mine_in_memory([rows[party::parties] for party in range(parties)], **asked, **options)
    assert cases.contents(result) == expected(rows, asked, hidden)
    assert cases.contents(Result.from_json(result.to_json())) == cases.contents(result)


@pytest.mark.parametrize("seed", range(60))
def test_vertical(seed):
    draw = random.Random(seed)
    parties, options = strength(draw)
    hidden, join = options["hide_supports"], draw.choice(["outer", "inner"])
    asked = cases.question_for(draw, leave_out=cases.NEED_COUNTS * hidden)
    parts = cases.dealt_vertically(draw, cases.rows_for(draw), parties)
    result = mine_in_memory(parts, partition="vertical", join=join, **asked, **options)
    owners = cases.holders(parts, asked)
    assert cases.contents(result) == expected(
        pooled(parts, "vertical", join), asked, hidden, owners
    )
    stored = Result.from_json(result.to_json())
    assert cases.contents(stored) == cases.contents(result)
    parents = {parent for _, parent in asked.get("taxonomy", ())}
    assert stored.owners == {
        name: owners[name] if name in parents else owners[name][0] for name in result.found.names
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("protocol", "partition"),
    [("tassa", "horizontal"), ("ring-sum", "horizontal"), ("plain", "vertical")],
)
def test_published_protocols(protocol, partition, seed):
    draw = random.Random(seed)
    hidden = protocol == "tassa"
    unfit = ["top", "across_parties" if partition == "horizontal" else "taxonomy"]
    asked = cases.question_for(draw, leave_out=[*unfit, *cases.NEED_COUNTS * hidden])
    asked |= {"target": ["k=*"]}
    rows = cases.rows_for(draw)
    parts, owners = [rows[party::3] for party in range(3)], None
    if partition == "vertical":
        parts = cases.dealt_vertically(draw, rows, 3)
        owners = cases.holders(parts, asked)
    options = {"protocol": protocol, "partition": partition, "hide_supports": hidden}
    result = mine_in_memory(parts, **asked, **options)
    assert cases.contents(result) == expected(pooled(parts, partition), asked, hidden, owners)
