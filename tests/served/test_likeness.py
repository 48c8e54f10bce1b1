"""Where the policy leaves the partition open, a vertical job runs only on vertical data."""

import pytest

from pparm_smc.data.baskets import Baskets
from pparm_smc.mpc.session import Session
from pparm_smc.runtime.local.run import run
from pparm_smc.runtime.service import handshake
from pparm_smc.runtime.service.likeness import is_like_the_others
from tests.served.sites import found
from tests.served.test_policy import refused


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_parties_with_different_items_are_joined(sites, names):
    sites.make_with_ids(names, own_items=True, partitions="auto").start()
    result = sites.submit(partition="vertical", min_count=15)
    assert found(result) == sites.joined(15)
    assert "commonest items" in result.revealed[-1]


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_shops_whose_receipt_numbers_coincide_are_not_joined(sites, names):
    sites.make_with_ids(names, own_items=False, partitions=["vertical", "horizontal"])
    sites.set("b", partitions="auto")
    error = refused(sites.start(), "partitions", "b", partition="vertical")
    assert 'partitions = ["vertical"]' in str(error)
    for name in names:
        (entry,) = sites.audit(name, "refused", "failed")
        assert "commonest items" in entry["revealed_at_most"][-1]
        assert "transactions" not in entry
    assert found(sites.submit()).keys() == sites.pooled().keys()


def test_parties_that_all_chose_vertical_are_not_tested(sites, monkeypatch):
    monkeypatch.delattr(handshake, "is_like_the_others")
    sites.make_with_ids("abc", own_items=False, partitions=["vertical"]).start()
    assert sites.submit(partition="vertical").transactions == 60


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_submitter_that_leaves_its_data_out_gets_no_vertical_job(sites, names):
    sites.make_with_ids(names, own_items=False, partitions="auto").start().submit()
    (sites.root / "a.csv").write_text("id,item\n0,other\n")
    sites.set("a", partitions=["vertical"])
    sites.restart(names)
    refused(sites, "partitions", partition="vertical")


def items(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("holdings", "askers", "verdicts"),
    [
        ([items("a", 9), items("b", 9), items("c", 9)], [0, 1, 2], [False] * 3),
        ([items("a", 9), items("a", 3), items("c", 9)], [0, 1, 2], [True, True, False]),
        ([items("a", 9), items("a", 2), items("c", 9)], [0, 1, 2], [False, True, False]),
        ([items("a", 9), items("a", 9), items("a", 9)], [1], [False, True, False]),
        ([[], items("a", 9)], [0, 1], [False, False]),
        ([items("a", 5000), items("b", 5000)], [0, 1], [False, False]),
        ([items("a", 5000)] * 5, range(5), [True] * 5),
    ],
)
def test_the_verdicts(holdings, askers, verdicts):
    async def protocol(net, names):
        return await is_like_the_others(await Session.start(net), Baskets.of([names]), askers)

    assert list(run(protocol, holdings, transport="memory").outputs) == verdicts
