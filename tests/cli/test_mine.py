"""`pparm mine` and `pparm demo`, with real party processes."""

import json
import os
import pty
import socket
import subprocess
from fractions import Fraction

import pytest

from tests import oracle
from tests.command import PPARM, pparm

ROWS = {
    "a.dat": ["milk bread", "milk", "tea"],
    "b.dat": ["milk bread", "bread milk jam"],
    "c.dat": ["#empty", "caviar tea"],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in ROWS.items():
        (tmp_path / name).write_text("\n".join(lines))
    return tmp_path


def counts(result):
    return {tuple(itemset["items"]): itemset["count"] for itemset in result["itemsets"]}


def test_one_file_for_each_party(folder):
    pparm("mine", *ROWS, "--min-count", 2, "--min-confidence", "75%", "-o", "out.json")
    result = json.loads((folder / "out.json").read_text())
    rows = [line.replace("#empty", "").split() for lines in ROWS.values() for line in lines]
    itemsets = oracle.frequent_itemsets(rows, 2)
    assert counts(result) == itemsets
    rules = {(tuple(r["antecedent"]), tuple(r["consequent"])): r["count"] for r in result["rules"]}
    assert rules == oracle.rules(itemsets, Fraction(3, 4))
    assert (result["format"], result["transactions"], result["protocol"]) == (1, 7, "shamir")
    assert result["parties"] == ["a", "b", "c"]
    assert result["cost"]["bytes"] == sum(p["bytes"] for p in result["cost"]["parties"].values())
    assert "caviar" not in json.dumps(result)


def test_two_parties_hide_supports_unless_asked(folder):
    arguments = ["mine", "a.dat", "b.dat", "--min-count", 4, "--json"]
    hidden = json.loads(pparm(*arguments).stdout)
    assert (hidden["protocol"], counts(hidden)) == ("ot", {("milk",): None})
    shown = json.loads(pparm(*arguments, "--show-supports").stdout)
    assert counts(shown) == {("milk",): 4}
    assert any("by subtraction" in line and "count" in line for line in shown["revealed"])


def test_a_catalog_and_labels(folder):
    (folder / "catalog.txt").write_text("milk\ntea\nbread\n")
    (folder / "labels.csv").write_text("tea,Assam\n")
    options = ["--catalog", "catalog.txt", "--labels", "labels.csv", "--only", "maximal"]
    done = pparm("mine", *ROWS, "--min-count", 2, "--json", *options)
    assert counts(json.loads(done.stdout)) == {("Assam",): 2, ("bread", "milk"): 3}
    assert "c: 1 of its items" in done.stderr


def test_vertical_files_of_different_shapes(folder):
    (folder / "people.csv").write_text("id,age\np1,70\np2,71\np3,?\n")
    (folder / "people.toml").write_text(
        'path = "people.csv"\nid = "id"\nmissing = ["?"]\nbins = { age = [65] }'
    )
    (folder / "sales.csv").write_text("who,drug\np4,x\np2,x\np1,x\np2,x\n")
    (folder / "sales.toml").write_text('path = "sales.csv"\nid = "who"\nitem = "drug"')
    arguments = ["mine", "people.toml", "sales.toml", "--partition", "vertical", "--min-count", 2]
    for join, records, sold in [("outer", 4, 3), ("inner", 2, 2)]:
        result = json.loads(pparm(*arguments, "--join", join, "--json").stdout)
        assert result["transactions"] == records
        assert counts(result) == {("age=[65,inf)",): 2, ("x",): sold, ("age=[65,inf)", "x"): 2}
    assert "also an input" in pparm(*arguments, "-o", "sales.csv", status=2).stderr

    (folder / "sales.csv").write_text("who,drug\np4,x\n,x\n")
    assert "sales.csv, line 3" in pparm(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.dat b.dat gone.dat --min-count 2", "gone.dat"),
        ("gone.dat --parties 3 --min-count 2", "gone.dat"),
        ("a.dat --min-count 2", "--parties"),
        ("a.dat b.dat --parties 3 --min-count 2", "single file"),
        ("a.dat --parties 65 --min-count 2", "at most 64"),
        ("a.dat b.dat c.dat", "--min-support or --min-count"),
        ("a.dat b.dat c.dat --min-support 1", "ambiguous"),
        ("a.dat b.dat c.dat --min-support 10", "--min-count"),
        ("a.dat b.dat c.dat --min-count 0", "--min-count"),
        ("a.dat b.dat c.dat --min-count 2 --collusion 3", "from 1 to 2"),
        ("a.dat b.dat c.dat --min-count 2 --collusion 2 --protocol shamir", "would work: ot"),
        ("a.dat b.dat --min-count 2 --protocol shamir", "would work: ot"),
        ("a.dat b.dat --min-count 2 --protocol magic", "shamir"),
        ("a.dat b.dat --min-count 2 --only closed", "--show-supports"),
        ("a.dat b.dat --min-count 2 --join inner", "--partition vertical"),
        ("a.dat b.dat --min-count 2 --partition vertical", "--id"),
        ("a.dat b.dat --min-count 2 --timeout soon", "--timeout"),
        ("a.dat b.dat --min-count 2 --bandwidth 5", "100Mbit"),
        ("a.dat b.dat --min-count 2 -o out.xlsx", ".json or .csv"),
        ("a.dat b.dat --min-count 2 -o nowhere/out.json", "does not exist"),
    ],
)
def test_bad_usage(folder, arguments, message):
    done = pparm("mine", *arguments.split(), status=2)
    assert message in done.stderr
    assert (done.stderr.count("\n"), done.stdout) == (1, "")


def test_too_many_itemsets_are_refused(folder):
    (folder / "same.dat").write_text((" ".join(map(str, range(40))) + "\n") * 6)
    arguments = ["mine", "same.dat", "--parties", 3, "--min-support", "100%", "--json"]
    assert "--max-length" in pparm(*arguments, status=2).stderr
    assert len(json.loads(pparm(*arguments, "--max-length", 2).stdout)["itemsets"]) == 820


def test_a_proxy_sees_no_connection(folder):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        variables = dict.fromkeys(["http_proxy", "https_proxy", "grpc_proxy"], address)
        done = pparm("mine", *ROWS, "--min-count", 4, env=os.environ | variables | {"no_proxy": ""})
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "milk" in done.stdout


def test_a_terminal_shows_each_level(folder):
    screen, terminal = pty.openpty()
    command = [*PPARM, "mine", *ROWS, "--min-count", "2", "-o", "out.csv"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"Wrote" not in shown:
            shown += os.read(screen, 2**16)
    os.close(screen)
    assert process.returncode == 0
    assert b"level 2: 1 frequent of 3 candidates" in shown


@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
def test_the_demo(tmp_path, partition):
    done = pparm("demo", "--partition", partition, cwd=tmp_path)
    assert "Synthetic" in done.stderr
    assert "metformin -> type 2 diabetes" in done.stdout
    assert "Revealed" in done.stdout
    assert not list(tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    imports = pparm("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imports
    assert not any(f" {heavy}\n" in imports for heavy in ("numpy", "grpc", "rich", "cryptography"))


def test_the_private_demo(tmp_path):
    table = pparm("demo", "--epsilon=1", "--report", tmp_path / "page.html", "--trace").stdout
    assert "differentially private, at epsilon 1 and delta 1e-06" in table
    assert "noisy sums" in (tmp_path / "page.html").read_text()
    done = pparm("demo", "--epsilon=0.01", "--top=5", "--json")
    result = json.loads(done.stdout)
    assert (result["top"], "min_support" in result) == (5, False)
    warnings = [line for line in done.stderr.splitlines() if line.startswith("Warning: ")]
    assert warnings == [f"Warning: {text}" for text in result["privacy"]["warnings"]]
