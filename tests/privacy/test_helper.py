"""A private job's alignment, where the last party is a helper with no data."""

from dataclasses import replace

import pytest

from pparm_smc.data.baskets import Baskets
from pparm_smc.protocols import private
from tests.privacy.jobs import DENSE, count, deal, mine_privately, random_rows

ROWS = random_rows(DENSE[:4], 300)
JOB = {"epsilon": 1000, "min_count": 100, "trace": True}


@pytest.fixture(autouse=True)
def last_party_helps(monkeypatch):
    align = private._align

    async def with_a_helper(party, session, parties, *rest):
        if party.net.me == parties - 1:
            party = replace(party, data=Baskets.of([]))
        return await align(party, session, parties - 1, *rest)

    monkeypatch.setattr(private, "_align", with_a_helper)


def assert_close(result, rows):
    assert result.transactions == pytest.approx(len(rows), abs=5)
    assert max(map(len, result.found.as_dict())) == 4
    for itemset, found in result.found.as_dict().items():
        assert found == pytest.approx(count(rows, itemset), abs=5)


def test_a_helper_takes_no_place_in_the_overlaps():
    parts = deal("outer", ROWS, 2)
    result = mine_privately("outer", [*parts, {"unused": []}], **JOB)
    assert_close(
        result, [parts[0].get(one, []) + parts[1].get(one, []) for one in parts[0] | parts[1]]
    )
    (overlaps,) = result.views[2].find("opened", "overlaps")
    assert set(overlaps.value) == {(0,), (1,), (0, 1)}
    assert overlaps.value[0, 1] > len(parts[0].keys() & parts[1].keys())


def test_a_helper_learns_the_rows_of_a_split_file_only_with_the_dummies(monkeypatch):
    matched = private._find_names

    async def without_ids(party, *rest):
        return await matched(replace(party, data=replace(party.data, ids=None)), *rest)

    monkeypatch.setattr(private, "_find_names", without_ids)
    parts = [
        {str(n): [i for i in row if int(i[1:]) % 2 == p] for n, row in enumerate(ROWS)}
        for p in (0, 1)
    ]
    result = mine_privately("outer", [*parts, {"unused": []}], **JOB)
    assert_close(result, ROWS)
    assert not result.views[2].find("received", "dummy rows")
    assert result.views[2].find("received", "records")[0].value > len(ROWS)
