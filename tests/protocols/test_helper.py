"""A helper computes with the owners, and changes nothing else."""

import random

import pytest

from pparm_smc import InputError, compare
from pparm_smc.job.spec import make_job
from tests import oracle
from tests.protocols.cases import mine_in_memory, pooled
from tests.protocols.test_privacy import planted_text_travels, same_outlines, world
from tests.questions import cases
from tests.questions.test_interfaces import ROWS


@pytest.mark.parametrize("seed", range(30))
def test_the_answer_is_the_pooled_one(seed):
    draw = random.Random(seed)
    owners, rows = draw.choice([2, 2, 2, 3, 4]), cases.rows_for(draw)
    options, holders = {"helper": True, "hide_supports": False}, None
    if seed % 2:
        asked = cases.question_for(draw)
        options |= {"partition": "vertical", "join": draw.choice(["outer", "inner"])}
        parts = cases.dealt_vertically(draw, rows, owners)
        rows, holders = pooled(parts, "vertical", options["join"]), cases.holders(parts, asked)
    else:
        asked = cases.question_for(draw, leave_out=["across_parties"])
        options["catalog"] = draw.choice([None, cases.ITEMS])
        parts = [rows[party::owners] for party in range(owners)]
    result = mine_in_memory(parts, **asked, **options)
    assert cases.contents(result) == oracle.answer(rows, holders, **asked)
    assert (result.protocol, len(result.parties)) == ("shamir", owners)
    assert list(result.cost["parties"]) == [*result.parties, "helper"]


@pytest.mark.parametrize("catalog", [None, cases.ITEMS])
@pytest.mark.parametrize("kind", ["horizontal", "split", "outer", "inner"])
def test_a_private_job(kind, catalog):
    data, options = ROWS, {"parties": 2, "partition": "vertical" if kind == "split" else kind}
    if kind in ("outer", "inner"):
        options = {"partition": "vertical", "join": kind}
        data = [
            {n: [item for item in row if (item < "c") == first] for n, row in enumerate(ROWS)}
            for first in (True, False)
        ]
    result = mine_in_memory(
        data, helper=True, epsilon=30, min_count=250, catalog=catalog, **options
    )
    assert dict(result.itemsets) == pytest.approx(oracle.frequent_itemsets(ROWS, 250), abs=40)


def test_tables_with_bins_are_compared_among_the_owners(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("age,sex\n30,f\n70,f\n")
    files = sorted(tmp_path.iterdir())
    result = mine_in_memory(files, bins="age=65", helper=True, min_count=3, show_supports=True)
    assert dict(result.itemsets) == {("sex=f",): 4}


def test_two_owners_are_still_protected_from_each_other():
    job = make_job(2, min_count=5, helper=True)
    assert (job.protocol.name, job.collusion, job.hide_supports) == ("shamir", 1, True)
    shown = mine_in_memory(ROWS, parties=2, min_count=5, helper=True, show_supports=True)
    assert any("to the other party, by subtraction: its count" in fact for fact in shown.revealed)
    assert "helper" in shown.revealed[0]


@pytest.mark.parametrize("kind", ["no catalog", "outer", "inner"])
def test_no_party_sees_more_for_it(kind):
    options = {} if kind == "no catalog" else {"partition": "vertical", "join": kind}
    first, second = (
        mine_in_memory(world(kind, 2, seed), helper=True, min_count=10, trace=True, **options)
        for seed in (1, 3)
    )
    assert same_outlines(first, second)
    assert not planted_text_travels(first, [*world(kind, 2, 1), {}])


def test_only_an_honest_majority_has_a_use_for_one():
    with pytest.raises(InputError, match="no use for"):
        make_job(2, min_count=5, helper=True, protocol="ot")
    rows = compare(ROWS, parties=2, min_count=5, helper=True, protocol="default,ot", repeats=1).rows
    assert [(row.job.protocol.name, row.job.helper, row.checked) for row in rows] == [
        ("shamir", True, True),
        ("ot", None, True),
    ]
