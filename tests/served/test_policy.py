"""What the generated policy refuses, and what the ledger remembers."""

import pickle
import random

import pytest

from pparm_smc import InputError
from pparm_smc.data.baskets import Baskets
from pparm_smc.data.source import make_source
from pparm_smc.errors import RefusedError
from pparm_smc.job.registry import PROTOCOLS
from pparm_smc.job.spec import make_job
from pparm_smc.runtime.service.config.policy import Policy
from pparm_smc.runtime.service.config.setup import renew_card
from pparm_smc.runtime.service.state.ledger import VERSIONS, Ledger, Use
from pparm_smc.runtime.service.state.snapshot import Snapshot
from tests.served.sites import found, some_rows


def refused(sites, rule, party=None, **options):
    """Without a party, all of them refuse, and any may be the first to say so."""
    with pytest.raises(RefusedError) as caught:
        sites.submit(**options)
    error = caught.value
    party = party or error.party
    assert (error.party, error.rule) == (party, rule)
    assert f"party {party} refused" in str(error) and rule in str(error)
    assert sites.audit(party, "refused")[-1]["rule"] == rule
    return error


def test_the_generated_policy(sites):
    sites.make("abcde").start()
    refused(sites, "protocols", protocol="shamir-sum")
    refused(sites, "min_count", min_count=9)
    refused(sites, "min_count", min_support="3%")  # 9 of 300
    refused(sites, "min_collusion", collusion=1)
    refused(sites, "hide_supports", collusion=4, show_supports=True)
    refused(sites, "partitions", partition="vertical")
    refused(sites, "max_timeout_seconds", timeout="1h")
    refused(sites, "max_latency_seconds", latency="5s")
    error = refused(sites, "min_bandwidth_kbit", bandwidth="1kbit")
    assert pickle.loads(pickle.dumps(error)).rule == error.rule
    assert not any(map(sites.results, "abcde"))
    assert found(sites.submit(min_support="3.1%")) == sites.pooled(10)


@pytest.mark.parametrize(
    ("rule", "value", "options"),
    [
        ("submitters", ["b", "c"], {}),
        ("protocols", ["ot"], {}),
        ("min_count", 31, {}),
        ("min_count", 31, {"min_support": "10%"}),
        ("min_collusion", 2, {}),
        ("hide_supports", "always", {}),
        ("max_transactions", 179, {}),
        ("max_catalog_items", 2, {"catalog": list("pqr")}),
        ("max_itemsets", 6, {}),
        ("max_seconds", 1, {"latency": "200ms"}),
    ],
)
def test_one_partys_rule_stops_the_job(sites, rule, value, options):
    sites.make().set("c", **{rule: value})
    error = refused(sites.start(), rule, "c", **options)
    for name in "ab":
        assert sites.audit(name, "failed")[-1]["reason"] == error.message
    assert not any(map(sites.results, "abc"))


def test_weak_keys_and_dealers_are_refused(sites):
    sites.make("ab", partitions=["vertical"]).start()
    refused(sites, "min_key_bits", partition="vertical", protocol="paillier-product", key_bits=2048)
    with pytest.raises(InputError, match="needs a dealer"):
        sites.submit(partition="vertical", protocol="commodity-product")


def test_a_protocol_that_reveals_more_runs_where_all_name_it(sites):
    result = sites.make(protocols=["shamir-sum"]).start().submit(protocol="shamir-sum")
    assert found(result) == sites.pooled()
    assert any("frequent or not" in line for line in sites.audit("b", "finished")[0]["revealed"])


@pytest.mark.parametrize(
    ("protocol", "partition"),
    [
        (name, partition)
        for name, protocol in PROTOCOLS.items()
        for partition in protocol.modules
        if not protocol.dealer and "key_bits" not in protocol.options
    ],
)
def test_every_protocol_can_wait_for_all_policies(sites, protocol, partition):
    names = "ab" if PROTOCOLS[protocol].most_parties == 2 else "abcd"
    sites.make_with_ids(names, own_items=True, partitions=[partition], protocols=[protocol])
    if not PROTOCOLS[protocol].hides_supports:
        for name in names:
            sites.set(name, hide_supports="optional")
    result = sites.start().submit(protocol=protocol, partition=partition, max_length=2)
    expected = sites.joined() if partition == "vertical" else sites.pooled()
    assert found(result).keys() == {items for items in expected if len(items) <= 2}


def test_a_named_submitter_may_submit(sites):
    sites.make(submitters=["b"]).start().assert_serving("b")


def test_the_budget_outlasts_restarts_new_cards_and_reordering(sites):
    sites.make().set("b", max_jobs=2)
    sites.start().submit(min_count=30)
    sites.submit(min_count=31)
    refused(sites, "max_jobs", "b", min_count=32)

    sites.write("b", [row[::-1] for row in reversed(sites.rows["b"])])
    (sites["b"] / "party.key").unlink()
    renew_card(sites["b"], 30)
    sites.swap_cards().restart("abc")
    refused(sites, "max_jobs", "b", min_count=32)
    refused(sites, "max_jobs", "b", min_count=30, max_length=2)
    sites.assert_serving("c")  # a repeat

    sites.write("b", some_rows("next month", 90))
    assert found(sites.submit(min_count=32)) == sites.pooled(32)


def test_a_repeat_is_not_free_once_another_party_has_other_data(sites):
    sites.make().set("b", max_jobs=1)
    sites.start().assert_serving()
    sites.write("a", some_rows("a probe", 90))
    refused(sites, "max_jobs", "b")


def test_a_refused_job_costs_nothing_but_the_sizes_that_it_revealed(sites):
    sites.make(max_jobs=1).start()
    refused(sites, "min_count", min_count=1)
    refused(sites, "min_count", min_support="1%")
    refused(sites, "min_count", min_support="2%")
    sites.assert_serving()


def test_sizes_cannot_be_probed_by_jobs_that_are_refused_late(sites):
    sites.make(min_changed_records=1).set("b", max_jobs=2, min_changed_records=10)
    sites.start()
    for probe in range(2):
        sites.write("a", some_rows("a", 61 + probe))
        refused(sites, "min_count", min_support="1%")
    sites.write("a", some_rows("a", 63))
    refused(sites, "max_jobs", "b", min_support="1%")
    sites.write("b", [*sites.rows["b"], ["p"]])
    refused(sites, "min_changed_records", "b", min_support="1%")


def test_hidden_supports_have_one_threshold(sites):
    sites.make("ab").set("a", max_hidden_thresholds=9)
    sites.start().submit(min_count=30)
    sites.restart("ab")
    refused(sites, "max_hidden_thresholds", "b", min_count=31)
    sites.submit(min_support="25%", min_confidence=0.6)  # 30 of 120 again
    refused(sites, "max_hidden_thresholds", "b", min_count=30, min_confidence=0.7)
    sites.write("a", some_rows("this moves the threshold on the counts of b", 90))
    refused(sites, "max_hidden_thresholds", "b", min_count=30)


def test_a_threshold_that_one_party_refuses_is_not_spent_at_the_other(sites):
    sites.make("ab", max_jobs=1).set("b", min_count=20)
    refused(sites.start(), "min_count", "b", min_support="10%")  # 12 of 120
    sites.submit(min_count=30, min_confidence=0.6)


def test_two_parties_may_update_their_data_one_after_the_other(sites):
    sites.make("ab").start().submit()
    sites.write("a", some_rows("new at a", 90))
    assert "other data at another party" in str(refused(sites, "max_hidden_thresholds", "b"))
    sites.write("b", some_rows("new at b", 90))
    assert found(sites.submit()).keys() == sites.pooled().keys()


def test_the_hidden_threshold_holds_whatever_else_changes(sites):
    sites.make("ab").start().submit(min_count=30, min_confidence=0.6)
    for options in ({"max_length": 1}, {"catalog": ["p"]}, {"by": "b"}):
        error = refused(sites, "max_hidden_thresholds", min_count=31, **options)
        assert "at min_count=30, which can be used again" in str(error)
    error = refused(sites, "max_hidden_thresholds", min_confidence=0.7)
    assert "at min_confidence=3/5, which" in str(error)
    sites.submit(min_confidence="3/5", max_length=2)

    first = sites.rows["a"], sites.rows["b"]
    for name in "ab":
        sites.write(name, some_rows(f"later at {name}", 90))
    sites.submit(min_count=31)
    for name, rows in zip("ab", first, strict=True):
        sites.write(name, rows)
    refused(sites, "max_hidden_thresholds", min_count=31)


def test_small_changes_are_refused_until_they_add_up(sites):
    sites.make().start().assert_serving()
    first, messages = sites.rows["b"], set()
    for added in (1, 5, 9):
        sites.write("b", first + [["planted"]] * added)
        messages.add(str(refused(sites, "min_changed_records", "b")))
        sites.restart("b")
    assert len(messages) == 1
    assert "too close" in sites.audit("b", "refused")[-1]["revealed_at_most"][0]
    sites.write("b", first + [["planted"]] * 10)
    sites.assert_serving()
    sites.write("b", first[1:])  # far from the last version, but close to the one before
    refused(sites, "min_changed_records", "b")
    sites.write("b", first)
    sites.assert_serving()
    for file in sites.root.glob("*/state/**/*.*"):
        assert b"planted" not in file.read_bytes()


def test_data_may_be_mended_if_no_job_has_started_on_it(sites):
    sites.make().set("c", max_jobs=1)
    sites.start().assert_serving()
    sites.write("b", some_rows("new", 90))
    refused(sites, "max_jobs", "c")
    sites.write("b", some_rows("new", 91))
    sites.write("c", some_rows("new", 90))
    sites.assert_serving()


def test_saving_the_records_in_another_layout_is_no_new_version(sites):
    sites.make(max_jobs=1).start().assert_serving()
    sites.stop("b")
    lines = [f"{n};{item}\r\n" for n, row in enumerate(sites.rows["b"]) for item in row]
    random.Random(1).shuffle(lines)
    file = sites.root / "b.csv"
    file.write_text("".join(["id;item\r\n", *lines]))
    settings = sites["b"] / "party.toml"
    long = 'b.csv"\nid = "id"\nitem = "item"'
    settings.write_text(settings.read_text().replace('b.dat"', long))
    assert sites.folder("b").source == make_source(file, id="id", item="item")
    for name in "ac":
        sites.set(name, max_jobs=9)
    sites.restart("ac")
    refused(sites.start("b"), "max_jobs", "b", min_count=31)


def test_a_lost_ledger_is_not_a_new_budget(sites):
    sites.make().start().stop("b")
    (sites["b"] / "state" / "ledger.json").unlink()
    with pytest.raises(InputError, match="earlier jobs would be forgotten"):
        sites.start("b")


ROWS = [[f"x{number % 7}", f"y{number % 11}"] for number in range(77)]
IDS = [str(number) for number in range(77)]
NEW_IDS = [f"new-{number}" for number in range(78)]
STAMPED = [[*row, "exported=today"] for row in ROWS]
SWAPPED = [ROWS[1], ROWS[0], *ROWS[2:]]


@pytest.mark.parametrize(
    ("rows", "ids", "verdict"),
    [
        (ROWS[::-1], IDS[::-1], "same version"),
        (STAMPED, IDS, "same budget"),
        (ROWS, NEW_IDS[:77], "same budget"),
        ([row[:1] for row in ROWS], IDS, "same budget"),
        ([["x0", "y1", "y2"]] * 10 + ROWS[10:], IDS, "new budget"),
        ([["x0", "y1", "y2"]] * 9 + ROWS[9:], IDS, "refused"),
        ([[*ROWS[0], "rare"], *ROWS[1:]], IDS, "refused"),
        (SWAPPED, IDS, "refused"),
        (ROWS, ["other", *IDS[1:]], "refused"),
        ([*ROWS, ROWS[0]], NEW_IDS, "refused"),
        ([*ROWS, []], None, "refused"),
        ([["x1", "exported=today"], *STAMPED[1:]], IDS, "refused"),
        ([row[:1] for row in ROWS[1:]], IDS[1:], "refused"),
        ([[item.upper() for item in row] for row in ROWS[1:]], IDS[1:], "refused"),
    ],
)
def test_a_change_to_every_record_does_not_cover_a_small_one(tmp_path, rows, ids, verdict):
    (tmp_path / VERSIONS).mkdir()
    ledger = Ledger(tmp_path, "a", Policy())
    snapshot = Snapshot.of(Baskets.of(ROWS, IDS), ledger.key)
    first = ledger.version_of(snapshot)
    ledger.charge_sizes(Use(make_job(3, min_count=10), first, {}), snapshot)

    ledger = Ledger(tmp_path, "a", Policy())
    try:
        second = ledger.version_of(Snapshot.of(Baskets.of(rows, ids), ledger.key))
    except RefusedError:
        assert verdict == "refused"
    else:
        budget = "same budget" if second.budget == first.budget else "new budget"
        assert verdict == ("same version" if second == first else budget)
