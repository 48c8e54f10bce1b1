"""What users stored with release 0.1.0 opens whole. format1/README.md describes the samples."""

import csv
import json
import math
import tomllib
from fractions import Fraction

import pytest

from pparm_smc import InputError, Result, RunError, party, submit
from pparm_smc.runtime.service import server
from pparm_smc.runtime.service.config import format1
from pparm_smc.runtime.service.config.folder import read_settings
from pparm_smc.runtime.service.state import ledger
from pparm_smc.runtime.service.state.audit import AuditLog
from tests import oracle
from tests.command import pparm
from tests.formats.conftest import FORMAT1, NAMES, renew_cards

DATA, PARTIES, RESULTS = (FORMAT1 / name for name in ("data", "parties", "results"))


def baskets(path):
    return [line.split() for line in path.read_text(encoding="utf-8").splitlines()]


def records(path):
    """The items of each id in a long file."""
    items = {}
    for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
        items.setdefault(row["id"], []).append(row["item"])
    return items


POOLED = [
    *records(PARTIES / "north" / "sales.csv").values(),
    *baskets(PARTIES / "south" / "sales.dat"),
    *baskets(PARTIES / "west" / "sales.dat"),
]


def contents(result):
    itemsets = {itemset.items: itemset.count for itemset in result.itemsets}
    return itemsets, {(rule.antecedent, rule.consequent): rule.count for rule in result.rules}


def brute_force(rows, min_count, confidence=None, *, hidden=False):
    itemsets = oracle.frequent_itemsets(rows, min_count)
    rules = oracle.rules(itemsets, Fraction(confidence)) if confidence else {}
    return (dict.fromkeys(itemsets), dict.fromkeys(rules)) if hidden else (itemsets, rules)


def assert_kept(old, new):
    """A later release may add keys, at any depth, but may not drop or change one."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys()
        for key in old:
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("name", ["horizontal", "submitted"])
def test_a_horizontal_result(name):
    result = Result.load(RESULTS / f"{name}.json")
    assert contents(result) == brute_force(POOLED, 12, "0.6")
    assert result.transactions == len(POOLED)


def test_a_result_with_hidden_supports():
    result = Result.load(RESULTS / "hidden.json")
    assert contents(result) == brute_force(POOLED, 15, "0.7", hidden=True)


def test_a_vertical_result():
    parts = [records(DATA / f"{name}.csv") for name in ("clinic", "pharmacy", "registry")]
    shared_ids = set.intersection(*map(set, parts))
    rows = [[item for part in parts for item in part[one]] for one in shared_ids]
    result = Result.load(RESULTS / "vertical.json")
    assert contents(result) == brute_force(rows, 11, "0.8")
    assert result.transactions == len(rows)


def test_a_result_of_closed_itemsets_with_labels():
    labels = {"bread": "Bread, white", "tea": "Thé vert"}
    rows = [[labels.get(item, item) for item in row] for row in POOLED]
    itemsets, rules = brute_force(rows, 6, "0.8")
    closed = {
        itemset: count
        for itemset, count in itemsets.items()
        if not any(set(itemset) < set(other) and itemsets[other] == count for other in itemsets)
    }
    assert len(closed) < len(itemsets)
    assert contents(Result.load(RESULTS / "closed.json")) == (closed, rules)


def test_an_estimated_result():
    rows, keep = baskets(DATA / "randomized.dat"), Fraction("0.9")
    # The unbiased estimate of a true bit, by whether the randomised one is set.
    weight = {True: keep / (2 * keep - 1), False: (keep - 1) / (2 * keep - 1)}
    estimates = {}
    for itemset in oracle.subsets(item for row in rows for item in row):
        estimate = sum(math.prod(weight[item in row] for item in itemset) for row in rows)
        # No itemset is given a higher count than one of its subsets.
        ceilings = [estimates[subset] for subset in oracle.subsets(itemset) if subset != itemset]
        estimates[itemset] = min([estimate, *ceilings])
    itemsets = {itemset: math.floor(n + 0.5) for itemset, n in estimates.items() if n >= 12}
    result = Result.load(RESULTS / "estimated.json")
    assert contents(result) == (itemsets, oracle.rules(itemsets, Fraction("0.6")))
    assert result.estimated


@pytest.mark.parametrize("name", NAMES)
def test_the_results_that_a_party_stored(name):
    files = sorted((PARTIES / name / "state" / "results").iterdir())
    catalog = (DATA / "catalog.txt").read_text().split()
    in_catalog = [[item for item in row if item in catalog] for row in POOLED]
    assert [contents(Result.load(file)) for file in files] == [
        brute_force(POOLED, 12, "0.6"),
        brute_force(in_catalog, math.ceil(len(POOLED) / 5)),
        brute_force(POOLED, 15, "0.7", hidden=True),
    ]


@pytest.mark.parametrize(
    "file",
    sorted(FORMAT1.glob("**/results/*.json")),
    ids=lambda file: file.relative_to(FORMAT1).as_posix(),
)
def test_every_key_survives_a_load_and_save(file, tmp_path):
    Result.load(file).save(tmp_path / "saved.json")
    old, new = (json.loads(path.read_bytes()) for path in (file, tmp_path / "saved.json"))
    assert new["format"] >= old.pop("format") == 1
    assert_kept(old, new)


def audit_log(folder):
    return (folder / "state" / "audit.jsonl").read_bytes()


def check(folder, status):
    """The level and the text of each finding of `pparm party check`, by subject."""
    findings = {}
    for line in pparm("party", "check", folder, status=status).stdout.splitlines():
        level, finding = line.split(maxsplit=1)
        subject, text = finding.split(": ", 1)
        findings[subject] = level, text
    return findings


@pytest.mark.parametrize(("name", "min_count"), [("north", 12), ("south", 10), ("west", 10)])
def test_a_folder_passes_the_check_but_for_its_absent_peers(old_sites, name, min_count):
    findings = check(old_sites[name], status=1)
    problems = {subject for subject, (level, _) in findings.items() if level == "problem"}
    assert problems == set(NAMES) - {name}
    assert [findings[f"card of {each}"][0] for each in NAMES] == ["ok"] * len(NAMES)
    assert f"at least {min_count}" in findings["policy"][1]
    last_entry = json.loads(audit_log(PARTIES / name).splitlines()[-1])
    assert last_entry["hash"] in findings["audit log"][1]


def test_the_check_still_compares_stored_results_with_the_log(old_sites):
    file = old_sites.results("west")[0]
    file.write_bytes(file.read_bytes().replace(b'"transactions":66', b'"transactions":67'))
    level, text = check(old_sites["west"], status=1)["audit log"]
    assert level == "problem"
    assert file.name in text


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_commands_that_only_read_change_nothing(old_sites):
    before = files_of(old_sites.root)
    level, text = check(old_sites["north"], status=1)["format"]
    assert level == "warning" and "max_jobs = 6" in text and "wait for approval" in text
    log = pparm("party", "log", old_sites["north"]).stdout
    assert "0 private jobs and 3 exact jobs" in log and "west gave up" in log
    assert party.requests(old_sites["north"]) == []
    assert "nothing listens" in pparm("party", "health", old_sites["north"], status=1).stderr
    with pytest.raises(RunError, match="nothing listens"):
        submit(old_sites["north"], min_count=20)
    assert files_of(old_sites.root) == before


def test_serving_rewrites_the_settings_and_keeps_all_else(old_sites, caplog):
    folder = old_sites["north"]
    before, settings = files_of(folder), folder / "party.toml"
    old_sites.start(["north"]).stop(["north"])
    after = files_of(folder)
    changed = {file.name for file in after if after[file] != before.get(file)}
    assert changed == {"party.toml", "audit.jsonl", "party.sqlite"} and before.keys() < after.keys()
    assert "max_jobs = 6" in caplog.text and "no longer uses" in caplog.text
    assert "versions" in check(folder, status=1)["format"][1]

    old, new = before[settings].decode(), after[settings].decode()
    assert set(old.splitlines()) - set(new.splitlines()) == {
        "format = 1",
        'partitions = "auto"',
        "max_jobs = 6  # two a month, and new data each quarter",
        "max_hidden_thresholds = 1",
        "min_changed_records = 10",
    }
    assert "\n# max_jobs = 6  # two a month, and new data each quarter\n" in new
    policy = tomllib.loads(new)["policy"]
    assert (policy["exact"], policy["partitions"]) == ("ask", ["horizontal"])
    assert (policy["max_epsilon"], policy["max_delta"], policy["min_count"]) == (4, 1e-5, 12)

    old_sites.start(["north"])
    assert settings.read_text() == new
    assert len(old_sites.audit("north", "upgraded", "restored")) == 2


def test_an_exact_job_now_asks_and_extends_the_old_chain(old_sites):
    job = {"by": "south", "min_count": 13, "min_confidence": "0.5"}
    old_sites.start(NAMES).refused("exact", **job)
    for name in NAMES:
        request = old_sites.waiting(name)
        assert (request["earlier_exact_jobs"], request["data_changed"]) == (3, False)
    old_sites.approve(NAMES)
    result = old_sites.submit(**job)
    assert contents(result) == brute_force(POOLED, 13, "0.5")
    assert old_sites.submit(**job, epsilon=1).privacy["budget"]["jobs_left"] == 9
    check(old_sites["north"], status=0)
    old_sites.stop(NAMES)
    for name in NAMES:
        old, log = audit_log(PARTIES / name), audit_log(old_sites[name])
        assert log.startswith(old)
        last, *added = map(json.loads, [old.splitlines()[-1], *log[len(old) :].splitlines()])
        assert [entry["previous"] for entry in added] == [e["hash"] for e in [last, *added[:-1]]]
        assert contents(Result.load(old_sites.results(name)[-2])) == contents(result)


def test_the_edited_policy_binds_and_the_old_jobs_count(old_sites):
    renew_cards(old_sites)
    with (old_sites["south"] / "sales.dat").open("a") as data:
        data.write("tea\n")
    (old_sites["west"] / "state" / "ledger.json").unlink()
    old_sites.start(NAMES).refused("submitters", "north", by="west")
    old_sites.refused("min_count", "north", by="south", min_count=11)
    old_sites.refused("exact", by="south")
    requests = list(map(old_sites.waiting, NAMES))
    assert [request["data_changed"] for request in requests] == [False, True, None]
    assert all("west has a new card" in request["roster_changes"] for request in requests)


def test_auto_keeps_vertical_jobs_where_one_has_finished(old_sites):
    log = AuditLog(old_sites["north"] / "state")
    for event, partitions in [("failed", ["horizontal"]), ("finished", ["horizontal", "vertical"])]:
        log.append(event, job={"partition": "vertical"})
        assert old_sites.folder("north").settings.policy.partitions == partitions


@pytest.mark.parametrize("step", ["create_tables", "rewrite"])
def test_an_upgrade_that_was_cut_short_is_finished_by_the_next_start(old_sites, monkeypatch, step):
    def cut_short(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger if step == "create_tables" else server, step, cut_short)
        old_sites.start(["north"])
    old_sites.start(NAMES).refused("exact", by="north")
    assert old_sites.waiting("north")["data_changed"] is False
    assert old_sites.folder("north").upgrade_notes() is None


def test_settings_that_cannot_be_written_are_served_as_they_are(old_sites, monkeypatch, caplog):
    def read_only(path):
        raise InputError(f"{path}: cannot be written")

    monkeypatch.setattr(format1, "atomic_write", read_only)
    old_sites.start(NAMES).refused("exact", by="north")
    assert "runs all the same" in caplog.text
    assert "format = 1" in (old_sites["north"] / "party.toml").read_text()


HEAD = 'format = 1 # ours\nname = "a"\naddress = "a:1"\nbind = "a:1"\ndata = { path = "x" }\n'


@pytest.mark.parametrize(
    "text",
    [
        HEAD,
        HEAD + "[policy]\nmax_jobs = 3 # ours",
        HEAD + '[policy]\n  partitions = "auto"  # ours\n  exact = "allow"\n  "max_jobs" = 3\n',
        HEAD + 'policy = { max_jobs = 3, partitions = "auto", min_count = 20 } # ours\n',
        HEAD + "policy.max_jobs = 3 # ours\npolicy.min_count = 20\n",
        HEAD.replace("data =", "[policy]\nmax_jobs = 3\n\n# ours\n[data]\n#"),
        "\ufeff" + (HEAD + "[policy]\nmax_jobs = 3 # ours\n").replace("\n", "\r\n"),
    ],
)
def test_settings_in_any_layout_keep_their_meaning_and_comments(tmp_path, text):
    file = tmp_path / "party.toml"
    file.write_bytes(text.encode())
    before = read_settings(tmp_path)
    format1.rewrite(file, before.policy, 2)
    assert read_settings(tmp_path) == before
    assert "format = 2" in file.read_text() and file.read_text().count("# ours") == text.count(
        "# ours"
    )
