"""Nothing is opened around the release, and `revealed` is what it declared."""

import pytest

from pparm_smc.mpc.sums import secure_sum
from pparm_smc.protocols import horizontal
from tests.protocols.cases import mine_in_memory

ROWS = [["a", "b"], ["a"], ["b"], ["a", "b"]] * 3
RESULT, N = "every frequent itemset, with its count", "the number of transactions"


def test_an_undeclared_opening_fails_the_job(monkeypatch):
    async def leak(party, session):
        await secure_sum(session, len(party.data.names), label="distinct items")

    monkeypatch.setattr(horizontal.agreement, "check_columns", leak)
    with pytest.raises(RuntimeError, match="'distinct items' was opened"):
        mine_in_memory(ROWS, parties=3, min_count=2)


@pytest.mark.parametrize(
    ("options", "further"),
    [
        ({"catalog": ["a", "b"]}, []),
        ({}, ["the most distinct items"]),
        ({"catalog": ["a"], "collusion": 2, "show_supports": True}, ["transactions", "its count"]),
        ({"partition": "vertical"}, ["number of records", "which party holds"]),
    ],
)
def test_revealed_lists_each_step_that_opened_something(options, further):
    revealed = mine_in_memory(ROWS, parties=3, min_count=2, **options).revealed
    rest = [line for line in revealed if line not in (RESULT, N)]
    assert len(rest) == len(revealed) - 2 == len(further)
    assert all(words in line for words, line in zip(further, rest, strict=True))
