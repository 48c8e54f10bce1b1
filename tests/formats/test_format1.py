"""What users stored with release 0.1.0 opens whole. format1/README.md describes the samples."""

import csv
import json
import math
from fractions import Fraction

import pytest

from pparm_smc import RefusedError, Result, submit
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


def test_a_further_job_extends_the_old_chain(old_sites):
    old_sites.start(NAMES)
    result = submit(old_sites["south"], min_count=13, min_confidence="0.5")
    assert contents(result) == brute_force(POOLED, 13, "0.5")
    check(old_sites["north"], status=0)
    old_sites.stop(NAMES)
    for name in NAMES:
        old, log = audit_log(PARTIES / name), audit_log(old_sites[name])
        assert log.startswith(old)
        last, *added = map(json.loads, [old.splitlines()[-1], *log[len(old) :].splitlines()])
        assert [entry["event"] for entry in added] == ["started", "accepted", "finished", "stopped"]
        assert [entry["previous"] for entry in added] == [e["hash"] for e in [last, *added[:-1]]]
        assert contents(Result.load(old_sites.results(name)[-1])) == contents(result)


def test_the_edited_policy_still_binds_after_renewal(old_sites):
    renew_cards(old_sites)
    old_sites.start(NAMES)
    for submitter, options, rule in [
        ("west", {"min_count": 20}, "submitters"),
        ("south", {"min_count": 11}, "min_count"),
    ]:
        with pytest.raises(RefusedError) as refusal:
            submit(old_sites[submitter], **options)
        assert refusal.value.rule == rule
    repeat = submit(old_sites["north"], min_count=15, min_confidence="0.7", hide_supports=True)
    assert contents(repeat) == brute_force(POOLED, 15, "0.7", hidden=True)
