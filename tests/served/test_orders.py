"""A served party's guards against a submitter that does not follow the rules."""

import json
import queue
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.errors import RefusedError
from pparm_smc.job.spec import make_job
from pparm_smc.net.grpc.channels import open_channel
from pparm_smc.net.link_pb2 import Abort, Empty
from pparm_smc.net.party_pb2 import Description, Order, Proposal, Reply
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.config.datasets import Dataset
from pparm_smc.runtime.service.config.policy import Policy
from pparm_smc.runtime.service.proposal import propose, read_proposal
from tests.served.sites import PATIENCE, some_rows

JOB = make_job(3, min_count=30, catalog=list("pqrz"))
CONSENT, RESERVE = Order(consent=Empty()), Order(reserve=Empty())
CONNECT, START = Order(connect=Empty()), Order(start=Empty())


class Caller:
    """A call from `a` to one party, made by hand."""

    def __init__(self, sites, name, stack):
        self._orders = queue.SimpleQueue()
        channel = stack.enter_context(open_channel(sites.folder("a").identity, sites.card(name)))
        stack.callback(self._orders.put, None)
        run = channel.stream_stream("/pparm.v1.Party/Run")
        encoded = run(iter(self._orders.get, None), timeout=PATIENCE)
        self.replies = (r for r in map(Reply.FromString, encoded) if not r.HasField("heartbeat"))

    def send(self, *orders):
        for order in orders:
            self._orders.put(order if isinstance(order, bytes) else order.SerializeToString())

    def first(self, kind):
        return getattr(next(reply for reply in self.replies if reply.HasField(kind)), kind)


@pytest.fixture
def call(sites):
    sites.make().start()
    with ExitStack() as stack:
        yield lambda name: Caller(sites, name, stack)


def proposal(sites, **changes):
    proposal = propose(sites.folder("a"), JOB, LinkSettings())
    for field, value in changes.items():
        setattr(proposal, field, value)
    return Order(propose=proposal)


def lead(call, proposals):
    """Take every party to the start."""
    callers = [call(name) for name in "abc"]
    for caller, its_proposal in zip(callers, proposals, strict=True):
        caller.send(its_proposal, CONSENT, RESERVE)
    for caller in callers:
        caller.first("ready")
    for caller in callers:
        caller.send(CONNECT, START)
    return callers


def test_orders_out_of_turn(sites, call):
    good = proposal(sites)
    for orders, problem in [
        ([START], "out of turn"),
        ([Order()], "out of turn"),
        ([good, START], "out of turn"),
        ([good, CONSENT, good], "out of turn"),
        ([good, RESERVE], "out of turn"),
        ([good, CONSENT, RESERVE, START], "out of turn"),
        ([b"\xff\xff"], "malformed"),
    ]:
        caller = call("b")
        caller.send(*orders)
        abort = caller.first("failure").abort
        assert abort.party == "a" and problem in abort.problem
    assert not sites.audit("b", "accepted")
    sites.assert_serving()


def test_another_party_sends_the_submitter_nothing_but_public_costs(sites, call):
    callers = lead(call, [proposal(sites)] * 3)
    connected, finished, reply = callers[1].replies
    assert connected.HasField("connected") and finished.HasField("finished")
    cost = json.loads(reply.cost)
    assert cost["peak_memory"] == 0 and sum(phase["bytes"] for phase in cost["phases"]) > 0
    assert not any(phase["cpu_seconds"] or phase["seconds"] for phase in cost["phases"])


def test_parties_that_were_told_different_jobs_do_not_run_either(sites, call):
    told = proposal(sites)
    lower = msgspec.json.encode(JOB.as_json() | {"min_count": 10})
    for caller in lead(call, [told, proposal(sites, id=told.propose.id, job=lower), told]):
        assert caller.first("failure").abort.problem
    for name in "abc":
        assert sites.audit(name, "failed")[0]["revealed_at_most"] == []
        assert not sites.audit(name, "accepted")


def test_what_a_peer_hears_before_the_start_does_not_depend_on_the_data(sites, call):
    sites.set("b", exact="ask")
    sites.restart("b")

    def heard(job):
        caller = call("b")
        caller.send(
            Order(propose=propose(sites.folder("a"), job, LinkSettings())), CONSENT, RESERVE
        )
        replies = list(islice(caller.replies, 4))
        caller.send(Order(cancel=Abort(party="a")))
        return replies

    jobs = [make_job(3, min_count=30, epsilon=1), JOB]
    before = list(map(heard, jobs))
    assert [replies[-1].WhichOneof("kind") for replies in before] == ["ready", "pending"]
    for rows in ([*sites.rows["b"], ["rare"]], some_rows("other", 5), [["p"]]):
        sites.write("b", rows)
        assert list(map(heard, jobs)) == before


@pytest.mark.parametrize("purpose", ["x" * 501, "two\nlines", "\x1b[2J"])
def test_a_purpose_is_short_and_printable(purpose):
    assert decide(purpose="x" * 500) and not decide(purpose=purpose)


def test_a_repeated_id_overwrites_no_result(sites, call):
    same = proposal(sites)
    for _ in range(2):
        assert all(caller.first("cost") for caller in lead(call, [same] * 3))
    assert len(sites.results("b")) == 2


@pytest.mark.parametrize("field", ["trace", "record", "view"])
def test_no_job_can_ask_for_a_view(field):
    job = msgspec.json.encode(JOB.as_json() | {field: True})
    with pytest.raises(RefusedError, match="unknown option"):
        read_proposal(Proposal(**GOOD | {"job": job}), "b", MINE)


MINE = Description(version="1", roster={"a": b"A", "b": b"B", "c": b"C"})
GOOD = {
    "id": bytes(16),
    "description": MINE,
    "job": msgspec.json.encode(JOB.as_json()),
    "timeout": 30,
}


@pytest.mark.parametrize(
    ("theirs", "rule", "words"),
    [
        (Description(version="2", roster=MINE.roster), "version", "runs pparm-smc 1, and the sub"),
        (Description(version="1", roster={"a": b"A", "b": b"B"}), "roster", "a card of c, which"),
        (
            Description(version="1", roster={**MINE.roster, "d": b""}),
            "roster",
            "lacks the card of d",
        ),
        (Description(version="1", roster={**MINE.roster, "c": b""}), "roster", "another card of c"),
    ],
)
def test_other_versions_and_rosters(theirs, rule, words):
    with pytest.raises(RefusedError, match=words) as caught:
        read_proposal(Proposal(**GOOD | {"description": theirs}), "b", MINE)
    assert caught.value.rule == rule


def decide(**changes):
    """The submission that the generated policy accepts, or None. Nothing else may be raised."""
    try:
        submission = read_proposal(Proposal(**GOOD | changes), "b", MINE)
        Dataset.of(None, {"path": "b.dat"}, Path()).check_partition("b", submission.job)
        Policy().check_job("b", submission.job, 3)
        Policy().check_link("b", submission.link)
    except RefusedError as error:
        assert str(error).isprintable() and len(str(error)) < 5000
        return None
    return submission


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=3,
) | st.sampled_from(
    [9, 10, 2, 10**40, "1/0", "1/2", "1e-999", "ot", "vertical", "inner", "9" * 999]
)


@pytest.mark.parametrize("field", JOB.as_json())
@given(value=values)
def test_any_value_in_a_job_is_refused_or_safe(field, value):
    submission = decide(job=msgspec.json.encode(JOB.as_json() | {field: value}))
    if submission is not None:
        job = submission.job
        assert job.min_count >= 10 and job.min_support is None and job.partition == "horizontal"
        assert job.collusion == 1 or (job.collusion == 2 and (job.hide_supports or job.epsilon))
        assert decide(job=msgspec.json.encode(job.as_json())) == submission


@given(st.integers(0, 999), st.binary(max_size=4))
def test_a_damaged_job_is_refused_or_safe(position, damage):
    job = GOOD["job"]
    assert decide(job=job).job == JOB
    position %= len(job)
    submission = decide(job=job[:position] + damage + job[position + 1 :])
    assert submission is None or submission.job.min_count >= 10


@pytest.mark.parametrize("field", ["timeout", "latency", "bandwidth"])
@given(number=st.floats())
def test_any_number_in_a_link_is_refused_or_within_bounds(field, number):
    if submission := decide(**{field: number}):
        link = submission.link
        assert 0.1 <= link.timeout <= 600 and 0 <= link.latency <= 1
        assert link.bandwidth is None or link.bandwidth >= 12_500
