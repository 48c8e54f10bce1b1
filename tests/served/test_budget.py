"""Private jobs run unasked, within a budget that nothing renews."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pparm_smc import InputError, RefusedError, Result, RunError, party
from pparm_smc.privacy.accounting import Budget
from pparm_smc.runtime.service import served_job
from pparm_smc.runtime.service.budget import balance, check_budget
from pparm_smc.runtime.service.config.policy import Policy
from pparm_smc.runtime.service.state.ledger import past_jobs, spent_by
from tests.served.sites import found, some_rows

DELTA = Fraction(1, 10**6)
ONE_JOB = Budget.of(Fraction(1), DELTA)


def spent(sites, name):
    return spent_by(past_jobs(sites[name] / "state"))


def database(sites, name):
    return sites[name] / "state" / "party.sqlite"


@pytest.fixture
def exhausted(sites):
    """Party b has room for two jobs at epsilon 1, and has run them."""
    sites.make(exact="ask").set("b", max_epsilon=1.5)
    sites.start().submit(epsilon=1)
    shutil.copy(database(sites, "b"), sites.root / "backup")
    sites.submit(epsilon=1)
    return sites


@pytest.mark.parametrize("names", ["ab", "abc"])
@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
def test_a_private_job_runs_unasked_and_every_party_gets_the_same(sites, names, partition):
    sites.make_with_ids(names, own_items=True, partitions=[partition], exact="ask").start()
    catalog = [name + item for name in names for item in "pq"]
    result = sites.submit(epsilon=4, partition=partition, min_count=10, catalog=catalog)
    assert result.estimated and result.privacy["epsilon"] == 4 and found(result)
    for name in names:
        assert found(Result.load(*sites.results(name))) == found(result)
        assert spent(sites, name) == Budget.of(Fraction(4), DELTA)


def test_submit_says_what_is_left_at_the_tightest_party(sites, capsys):
    sites.make().set("c", max_epsilon=2)
    budget = sites.start().submit(epsilon=1).privacy["budget"]
    assert (budget["tightest"], budget["jobs_left"]) == ("c", 3)
    assert [its["jobs_left"] for its in budget["parties"].values()] == [9, 9, 3]
    said = capsys.readouterr().err
    assert "spends epsilon 1 at delta 1e-06. At c, which has the least left" in said
    assert "epsilon 0.887 of 2" in said and "room for 3 more jobs" in said


def test_the_budget_outlasts_restarts_new_keys_and_new_data(exhausted):
    exhausted.refused("max_epsilon", "b", epsilon=1)
    exhausted.write("b", some_rows("next year", 90))
    (exhausted["b"] / "party.key").unlink()
    party.renew(exhausted["b"])
    exhausted.swap_cards().restart("abc")
    exhausted.refused("max_epsilon", "b", epsilon=1, by="c")
    assert [spent(exhausted, name) for name in "abc"] == [ONE_JOB + ONE_JOB] * 3


def test_the_refusal_says_what_still_fits(exhausted):
    message = exhausted.refused("max_epsilon", "b", epsilon=1).message
    _, epsilon, _, delta = message.partition("still fits is ")[2].split()
    exhausted.refused("max_epsilon", "b", epsilon=float(epsilon) + 0.002, delta=delta)
    assert exhausted.submit(epsilon=epsilon, delta=delta).privacy["budget"]["jobs_left"] == 0


def test_a_job_is_paid_for_on_disk_before_the_protocol_starts(sites, monkeypatch):
    paid, take_part = [], served_job.take_part

    def look_first(net, *arguments):
        with closing(sqlite3.connect(database(sites, net.names[net.me]))) as stored:
            paid.extend(Fraction(rho) for (rho,) in stored.execute("SELECT rho FROM jobs"))
        return take_part(net, *arguments)

    monkeypatch.setattr(served_job, "take_part", look_first)
    sites.make().start().submit(epsilon=1)
    assert paid == [ONE_JOB.rho] * 3


def test_a_job_that_one_party_cannot_run_costs_the_others_nothing(sites):
    sites.make().start().file("b").write_bytes(b"p\xff\n")
    with pytest.raises(RunError, match="party b gave up"):
        sites.submit(epsilon=1)
    sites.write("b", sites.rows["b"])
    database(sites, "c").unlink()
    with pytest.raises(RunError, match="party c gave up"):
        sites.submit(epsilon=1)
    assert [spent(sites, name) for name in "abc"] == [Budget()] * 3


def test_jobs_that_arrive_together_cannot_overdraw(sites):
    sites.make(max_epsilon=1.5).start()
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(sites.submit, name, epsilon=1) for name in "abcabc"]
    assert sum(job.exception() is None for job in jobs) == 2
    assert [spent(sites, name) for name in "abc"] == [ONE_JOB + ONE_JOB] * 3


def edit(file, statement):
    with closing(sqlite3.connect(file)) as stored, stored:
        stored.execute(statement)


LOSSES = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "an older copy": lambda file: shutil.copy(file.parents[2] / "backup", file),
    "rows deleted": lambda file: edit(file, "DELETE FROM jobs"),
    "costs lowered": lambda file: edit(file, "UPDATE jobs SET rho = '0'"),
    "the log deleted": lambda file: file.with_name("audit.jsonl").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_file_is_not_a_new_budget(exhausted, loss):
    exhausted.stop("b")
    LOSSES[loss](database(exhausted, "b"))
    assert party.log(exhausted["b"])["budget"]["jobs_left"] == 0
    exhausted.start("b").refused("max_epsilon", "b", epsilon=1)


def test_an_older_copy_under_a_running_party_is_not_a_new_budget(exhausted):
    LOSSES["an older copy"](database(exhausted, "b"))
    exhausted.refused("max_epsilon", "b", epsilon=1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"not a database" * 99),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
        lambda file: edit(file, "UPDATE jobs SET rho = 'x'"),
        lambda file: edit(file, "DROP TABLE jobs"),
    ],
)
def test_a_damaged_database_stops_the_party_until_it_is_moved_away(exhausted, damage):
    exhausted.stop("b")
    damage(database(exhausted, "b"))
    with pytest.raises(InputError, match=r"party\.sqlite: is damaged"):
        exhausted.start("b")
    assert ("problem", "budget") in [diagnosis[:2] for diagnosis in party.check(exhausted["b"])]
    database(exhausted, "b").unlink()
    exhausted.start("b").refused("max_epsilon", "b", epsilon=1)


def test_a_newer_database_is_left_alone(exhausted):
    exhausted.stop("b")
    edit(database(exhausted, "b"), "PRAGMA user_version = 2")
    with pytest.raises(InputError, match="needs a newer pparm-smc"):
        exhausted.start("b")


def fits(policy, used, epsilon, delta):
    try:
        return check_budget("a", policy, used, Fraction(str(epsilon)), Fraction(str(delta)))
    except RefusedError:
        return None


def test_the_limits_are_the_decimals_that_were_typed():
    policy = Policy(max_epsilon=0.3, max_delta=3e-6)  # as floats, both are below their decimals
    cost = fits(policy, Budget(), "0.3", "3e-6")
    now = balance(policy, cost)
    assert (now.spent, now.largest_job) == (now.limit, None)
    assert not fits(policy, Budget(), "0.301", "1e-9")
    assert not fits(Policy(max_epsilon=0), Budget(), "0.01", "1e-6")


def test_delta_runs_out_too():
    used = Budget()
    for _ in range(9):
        used += fits(Policy(), used, "0.1", "1e-6")
    assert "at a smaller delta" in balance(Policy(), used).left_in_words()
    with pytest.raises(RefusedError, match=r"add up to 9e-06 of 1e-05.*--delta 1e-06$") as caught:
        check_budget("a", Policy(), used, Fraction(1), 2 * DELTA)
    assert caught.value.rule == "max_delta"


def test_a_lowered_limit_shows_as_overdrawn():
    now = balance(Policy(max_epsilon=1, max_delta=1e-6), sum([ONE_JOB] * 4, Budget()))
    assert (now.jobs_left, now.largest_job, now.spent.delta) == (0, None, 4e-6)
    assert now.spent.epsilon > 1


epsilons = st.integers(1, 500).map(lambda hundredths: Fraction(hundredths, 100))
deltas = st.sampled_from([DELTA / 1000, DELTA, 3 * DELTA])


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(epsilons, deltas), min_size=1, max_size=6))
def test_what_is_shown_errs_on_the_safe_side(jobs):
    policy, used, limit = Policy(), Budget(), Budget.of(Fraction(4), 10 * DELTA)
    for epsilon, delta in jobs:
        used += fits(policy, used, epsilon, delta) or Budget()
        now = balance(policy, used, epsilon, delta)
        assert limit.covers(sum([Budget.of(epsilon, delta)] * now.jobs_left, used))
        assert used.epsilon(10 * DELTA) <= now.spent.epsilon <= 4
        if largest := now.largest_job:
            assert fits(policy, used, largest.epsilon, largest.delta)
