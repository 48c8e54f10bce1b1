"""`--where` at served parties, and how a job's options are shown to their operators."""

import random
from contextlib import ExitStack
from itertools import islice

import pytest

from pparm_smc import InputError, Result, party
from pparm_smc.data.source import make_source
from pparm_smc.errors import PeerError
from pparm_smc.job.spec import Job, make_job
from pparm_smc.net.link_pb2 import Abort
from pparm_smc.net.party_pb2 import Order
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.describe import _asked
from pparm_smc.runtime.service.proposal import propose
from pparm_smc.runtime.service.state import data
from pparm_smc.util.options import options_of
from tests import oracle
from tests.served.sites import found, free_address
from tests.served.test_operator import run, troubles
from tests.served.test_orders import CONSENT, RESERVE, Caller

VERTICAL = {"partition": "vertical", "join": "inner", "min_count": 10}


def people(seed):
    chance = random.Random(seed)
    return [
        {"id": f"p{n}", "age": chance.randrange(20, 90), "sex": chance.choice("FM")}
        | {column: chance.choice("uv") for column in "xyz"}
        for n in range(90)
    ]


def export(file, rows, columns):
    lines = [columns, *([str(row[column]) for column in columns] for row in rows)]
    file.write_text("".join(",".join(line) + "\n" for line in lines))
    return file


def items(row, columns):
    return [f"{column}={row[column]}" for column in columns]


def hospitals(sites, **policy):
    """Each has its own people. `age` and `sex` are listed, and only x and y are mined."""
    rows = {name: people(name) for name in "abc"}
    for name in rows:
        file = export(sites.root / f"{name}.csv", rows[name], ["id", "age", "sex", "x", "y"])
        source = make_source(file, layout="table", columns="x,y")
        sites.create(name, source, filter_columns=["age", "sex"], **policy)
    sites.swap_cards().start("abc")
    return rows


def registers(sites, **listed):
    """The same people. a has their age, b and c their sex, and each has one mined column."""
    rows = people("all")
    for name, columns in {"a": ["age", "x"], "b": ["sex", "y"], "c": ["sex", "z"]}.items():
        file = export(sites.root / f"{name}.csv", rows, ["id", *columns])
        source = make_source(file, layout="table", id="id", columns=columns[1:])
        sites.create(name, source, filter_columns=listed.get(name, ()), partitions=["vertical"])
    sites.swap_cards().start("abc")
    return rows


def nothing_was_spent(sites):
    return not any(sites.audit(name, "accepted") for name in "abc")


def test_a_horizontal_subgroup_is_the_pooled_one(sites, monkeypatch):
    monkeypatch.setattr(data, "_CLOCK_TICK_NS", 0)  # so that the cache is in use
    rows = [row for own in hospitals(sites).values() for row in own]
    for where, keeps in [
        (["age >= 50", "SEX = F"], lambda row: row["age"] >= 50 and row["sex"] == "F"),
        (None, lambda row: True),
        ("age < 50", lambda row: row["age"] < 50),
        ("age > 200", lambda row: False),
    ]:
        kept = [items(row, "xy") for row in rows if keeps(row)]
        result = sites.submit(where=where, min_count=10)
        assert (found(result), result.transactions) == (
            oracle.frequent_itemsets(kept, 10),
            len(kept),
        )
    assert len({entry["data"] for entry in sites.audit("b", "accepted")}) == 1
    assert sites.submit(where="age > 200", epsilon=1).estimated


def test_horizontally_any_other_column_is_refused(sites):
    hospitals(sites, exact="ask")
    sites.set("b", filter_columns=["sex"])
    sites.restart("b")
    assert "on sex only" in sites.refused("filter_columns", "b", where="age > 5").message
    for column in ("id", "x", "nowhere"):
        sites.refused("filter_columns", where=["sex = F", f"{column} = u"], epsilon=1)
    assert nothing_was_spent(sites) and not party.requests(sites["a"])


def test_a_vertical_condition_applies_where_its_column_is(sites, capsys):
    rows = registers(sites, a=["age"], b=["sex"], c=["sex"])
    result = sites.submit("c", where=["age >= 40", "sex = F"], **VERTICAL)
    kept = [items(row, "xyz") for row in rows if row["age"] >= 40 and row["sex"] == "F"]
    assert (found(result), result.transactions) == (oracle.frequent_itemsets(kept, 10), len(kept))
    assert "sex = F applies at b, c" in capsys.readouterr().err
    log = " ".join(run("party", "log", sites["a"]).output.split())
    assert "only those with age >= 40 - only those with sex = F (not applied here)" in log
    assert sites.submit(where="age > 200", **VERTICAL).transactions == 0


def test_no_vertical_condition_is_passed_over_in_silence(sites, capsys):
    registers(sites, b=["sex"])
    sites.refused("filter_columns", "a", by="b", where="X = u", epsilon=1, **VERTICAL)
    # Whether a party has a column that it does not name makes no difference to the submitter.
    for condition in ("age > 5", "height > 5"):
        with pytest.raises(PeerError, match="no party would apply") as caught:
            sites.submit("b", where=condition, epsilon=1, **VERTICAL)
        assert caught.value.rule == "filter_columns" and nothing_was_spent(sites)
    sites.submit("c", where="sex = F", **VERTICAL)
    assert "does not list its column sex" in capsys.readouterr().err


def test_a_listed_key_of_json_lines_must_be_a_column(sites):
    (sites.root / "t.jsonl").write_text('{"id": 1, "age": 5, "x": "u"}\n')
    init = ["party", "init", sites["t"], "--name=t", f"--address={free_address()}", "--id=id"]
    with pytest.raises(InputError, match="columns"):
        run(*init, "--data", sites.root / "t.jsonl", "--layout=table", "--filter-columns=age")


def heard(sites, **options):
    """Party b's replies, up to the last before it connects."""
    job = make_job(3, **{"min_count": 10} | options)
    with ExitStack() as stack:
        caller = Caller(sites, "b", stack)
        proposal = propose(sites.folder("a"), job, LinkSettings())
        caller.send(Order(propose=proposal), CONSENT, RESERVE)
        replies = list(islice(caller.replies, 4))
        caller.send(Order(cancel=Abort(party="a")))
    assert replies[-1].HasField("ready")
    return replies


@pytest.mark.parametrize("private", [{}, {"epsilon": 1}])
def test_no_reply_before_the_start_depends_on_the_rows_that_are_kept(sites, private):
    rows = hospitals(sites)["b"]
    replies = [heard(sites, where="age >= 50", **private)]
    for age in (10, 99, "unknown"):  # none is kept, all are, and none can be compared
        export(sites.root / "b.csv", [row | {"age": age} for row in rows], list(rows[0]))
        replies.append(heard(sites, where="age >= 50", **private))
    assert replies[1:] == replies[:1] * 3
    if private:
        assert sites.submit(where="age >= 50", **private).estimated
    else:
        with pytest.raises(InputError, match="'unknown' is not a number"):
            sites.submit("b", where="age >= 50")


def test_a_column_that_one_record_can_add_is_not_given_away(sites, caplog):
    caplog.set_level("INFO")
    registers(sites)
    sites.set("b", layout="onehot", columns=[])
    sites.restart("b")
    replies = []
    for text in ("id,flu\np1,1\np2,0\n", "id,flu,rare\np1,1,0\np2,0,1\n"):
        (sites.root / "b.csv").write_text(text)
        replies.append(heard(sites, where="rare = 1", epsilon=1, **VERTICAL))
    assert replies[0] == replies[1] and "does not list its column rare" in caplog.text


def test_an_approval_holds_for_its_conditions_and_the_cells_that_they_test(sites):
    rows = hospitals(sites, exact="ask")["b"]
    sites.refused("exact", where="age >= 50")
    shown = " ".join(run("party", "requests", sites["b"]).output.split())
    assert "Rows only those with age >= 50 Parties" in shown and "single out" in shown
    sites.approve("abc")

    # Two people swap ages. The mined items and the set of ages are as they were.
    old = next(row for row in rows if row["age"] >= 50 and row["x"] == "u")
    young = next(row for row in rows if row["age"] < 50 and row["x"] == "v")
    old["age"], young["age"] = young["age"], old["age"]
    export(sites.root / "b.csv", rows, list(rows[0]))
    sites.refused("exact", "b", where="age >= 50")
    sites.approve("b")
    export(sites.root / "b.csv", rows[::-1], list(rows[0]))
    sites.refused("exact", where="age >= 51")
    assert sites.submit(where="age >= 50").transactions


def test_a_question_reaches_the_parties_and_their_logs(sites):
    (taxonomy := sites.make().start().root / "kinds.csv").write_text("q,qr\nr,qr\n")
    job = ["--min-count", 30, "--min-confidence", 0.5, "--taxonomy", taxonomy, "--target", "p"]
    said = run("submit", sites["a"], *job, "-o", sites.root / "out.json").output
    result = Result.load(sites.root / "out.json")
    assert f"{len(result.itemsets)} itemsets and {len(result.rules)} rules" in said
    assert found(result)["p", "qr"] == sum(
        "p" in row and bool({"q", "r"} & set(row)) for rows in sites.rows.values() for row in rows
    )
    assert sites.audit("b", "finished")[0]["job"]["taxonomy"]["items"] == 2
    log = " ".join(run("party", "log", sites["b"]).output.split())
    assert "--target p: only rules" in log and "--taxonomy with 2 entries (SHA-256" in log
    labelled = sites.submit(min_confidence=0.5, target="pear", labels={"p": "pear"})
    assert {rule.consequent for rule in labelled.rules} == {("pear",)}
    assert sites.audit("b", "finished")[1]["job"]["target"] == ["p"]


def test_listed_columns_must_exist(sites):
    file = export(sites.root / "t.csv", people("t"), ["age", "sex", "x"])
    init = ["party", "init", sites["t"], "--name=t", f"--address={free_address()}", "--data", file]
    for layout, words in (("table", "'height' to filter on; it has 'age'"), ("basket", "baskets")):
        with pytest.raises(InputError, match=words):
            run(*init, "--layout", layout, "--skip=0", "--filter-columns", "age,height")
        assert not sites["t"].exists()
    run(*init, "--layout=table", "--columns=x", "--filter-columns=age", "--filter-columns=sex")
    assert troubles(sites, "t", "ok")["data"].endswith("--where on age, sex only")
    file.write_text("age,x\n1,u\n")
    assert "no column 'sex'" in troubles(sites, "t")["data"]
    file.write_text("age,sex,SEX,x\n1,F,F,u\n")
    assert "several columns named 'sex'" in troubles(sites, "t")["data"]


def test_a_data_set_of_several_files_is_filtered_and_watched_whole(sites, monkeypatch):
    monkeypatch.setattr(data, "_CLOCK_TICK_NS", 0)
    rows = {name: people(name) for name in sites.make().rows}
    for name in rows:
        export(sites.root / f"{name}1.csv", rows[name], ["id", "x"])
        export(sites.root / f"{name}2.csv", rows[name], ["id", "sex"])
        parts = "".join(f'[[parts]]\npath = "{name}{number}.csv"\n' for number in (1, 2))
        (source := sites.root / f"{name}.toml").write_text(f'id = "id"\nlayout = "table"\n{parts}')
        party.add(sites[name], "both", data=source, filter_columns="sex")
    sites.start()
    for _ in range(2):
        kept = [items(r, ["sex", "x"]) for own in rows.values() for r in own if r["sex"] == "F"]
        result = sites.submit(dataset="both", where="sex = F")
        assert found(result) == oracle.frequent_itemsets(kept, 30)
        rows["b"] = [row | {"sex": "F"} for row in rows["b"]]
        export(sites.root / "b2.csv", rows["b"], ["id", "sex"])
    assert len({entry["data"] for entry in sites.audit("b", "accepted")}) == 2
    export(sites.root / "b1.csv", [], ["id", "x"])
    assert "b1.csv: has no records" in troubles(sites, "b")["data set both"]
    with pytest.raises(InputError, match="also an input"):
        run("submit", sites["a"], "--min-count", 30, "-o", sites.root / "a2.csv")


@pytest.mark.parametrize("name", options_of(Job))
def test_every_option_of_a_job_changes_what_an_operator_reads(name):
    job = make_job(3, min_count=10, epsilon=1, partition="vertical").as_json()
    if name == "hide_supports":
        job |= {"epsilon": None, "delta": None}
    values = {"catalog": {"items": 3, "sha256": "ab"}, "where": ["age > 7"]}
    values |= {"partition": "horizontal", "join": "inner", "hide_supports": True}
    changed = job | {name: values.get(name, 7)}
    assert _asked(changed, None, None) != _asked(job, None, None)


def test_options_are_shown_with_their_meaning():
    asked = {"target": ["a, b", "c"], "min_lift": 1.5, "non_redundant": True}
    job = make_job(3, min_count=10, min_confidence=0.5, **asked).as_json()
    job["taxonomy"] = {"items": 2000, "sha256": "ab12"}
    lines = [text for _, text in _asked(job, None, None)]
    assert '- --target "a, b", c: only rules that predict this item' in lines
    assert "- --min-lift 1.5: only rules of at least this lift" in lines
    assert any(line.startswith("- --non-redundant: drop a rule") for line in lines)
    assert any("--taxonomy with 2,000 entries (SHA-256 ab12)" in line for line in lines)
