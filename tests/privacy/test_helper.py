"""A private job's alignment, where the last party is a helper with no data."""

import pytest

from tests.privacy.jobs import DENSE, count, deal, mine_privately, random_rows

ROWS = random_rows(DENSE[:4], 300)
JOB = {"epsilon": 1000, "min_count": 100, "helper": True, "trace": True}


def assert_close(result, rows):
    assert result.transactions == pytest.approx(len(rows), abs=5)
    assert max(map(len, result.found.as_dict())) == 4
    for itemset, found in result.found.as_dict().items():
        assert found == pytest.approx(count(rows, itemset), abs=5)


def test_a_helper_takes_no_place_in_the_overlaps():
    parts = deal("outer", ROWS, 2)
    result = mine_privately("outer", parts, **JOB)
    assert_close(
        result, [parts[0].get(one, []) + parts[1].get(one, []) for one in parts[0] | parts[1]]
    )
    (overlaps,) = result.views[2].find("opened", "overlaps")
    assert set(overlaps.value) == {(0,), (1,), (0, 1)}
    assert overlaps.value[0, 1] > len(parts[0].keys() & parts[1].keys())


def test_a_helper_learns_the_rows_of_a_split_file_only_with_the_dummies():
    result = mine_privately("outer", ROWS, parties=2, **JOB)
    assert_close(result, ROWS)
    assert not result.views[2].find("received", "dummy rows")
    assert result.views[2].find("received", "records")[0].value > len(ROWS)
