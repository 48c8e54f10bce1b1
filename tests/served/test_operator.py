"""What an operator does and sees: init, cards, check, renewal and the audit log."""

import json
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import closing, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from pparm_smc import InputError, Result, RunError, party
from pparm_smc.cli import pparm
from pparm_smc.data.source import make_source
from pparm_smc.errors import PeerError
from pparm_smc.runtime.service import server
from pparm_smc.runtime.service.check import check_party
from pparm_smc.runtime.service.config import folder as folder_module
from pparm_smc.runtime.service.config.cards import read_card, split_address, write_card
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.config.policy import AT_STAKE, Policy
from pparm_smc.runtime.service.config.trust import read_key
from pparm_smc.runtime.service.server import Service
from pparm_smc.runtime.service.state.audit import verify
from tests.served.samples import ROOT
from tests.served.sites import found, free_address, some_rows


def run(*arguments):
    return CliRunner().invoke(pparm, list(map(str, arguments)), catch_exceptions=False)


def init(folder, *more, name="north", address="north.example.org:7400"):
    data = [] if "--data" in more else ["--data", ROOT / "parties" / "registry" / "registry.toml"]
    return run("party", "init", folder, "--name", name, "--address", address, *data, *more)


def troubles(sites, name="a", level="problem"):
    return {f.subject: f.text for f in check_party(sites[name]) if f.level == level}


def test_init(tmp_path):
    output = init(tmp_path / "p").output
    names = {path.name for path in (tmp_path / "p").rglob("*")}
    assert names == {"party.key", "party.toml", "north.card", "peers"}
    assert (tmp_path / "p" / "party.key").stat().st_mode & 0o777 == 0o600
    card = (tmp_path / "p" / "north.card").read_text()
    assert tomllib.loads(card)["fingerprint"] in output and "PRIVATE" not in card
    folder = Folder.open(tmp_path / "p")
    assert folder.settings.policy == Policy()
    assert folder.settings.bind == "0.0.0.0:7400"
    assert folder.source == make_source(ROOT / "parties" / "registry" / "registry.toml")

    with pytest.raises(InputError, match="never overwritten"):
        init(tmp_path / "p", name="south")
    assert Folder.open(tmp_path / "p").identity == folder.identity


def test_init_says_which_jobs_the_policy_allows(tmp_path):
    output = init(tmp_path / "ids").output
    assert "horizontal jobs only" in output and 'partitions = ["vertical"]' in output
    baskets = ["--data", ROOT / "parties" / "north" / "north.csv"]
    assert "vertical" not in init(tmp_path / "b", *baskets).output
    assert Folder.open(tmp_path / "b").settings.policy == Policy()
    with pytest.raises(InputError, match="records need ids"):
        init(tmp_path / "v", *baskets, "--partition", "vertical")


def test_standing_consent_says_what_a_request_would(tmp_path):
    said = " ".join(init(tmp_path / "allow", "--allow-exact").output.split())
    assert all(risk in said for risk in AT_STAKE)
    assert Folder.open(tmp_path / "allow").settings.policy == Policy(exact="allow")
    assert "waits for your approval" in init(tmp_path / "ask").output


@pytest.mark.parametrize("bad", [{"partition": "auto"}, {"days": 0}, {"allow_exact": "no"}])
def test_init_checks_what_python_passes(tmp_path, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        party.init(tmp_path / "p", name="a", address="a:1", data=ROOT / "README.md", **bad)
    assert not list(tmp_path.iterdir())


def test_init_writes_nothing_for_data_that_cannot_be_read(tmp_path):
    (tmp_path / "data.csv").write_text("order,item\n1,tea\n")
    with pytest.raises(InputError, match="'sku'"):
        init(tmp_path / "p", "--data", tmp_path / "data.csv", "--id", "order", "--item", "sku")
    assert not (tmp_path / "p").exists()


def test_init_takes_a_query_and_keeps_its_address_to_the_owner(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE t (id, item); INSERT INTO t VALUES (1, 'tea');")
    source = 'url = "sqlite:///shop.db"\nquery = "SELECT * FROM t"\nid = "id"\nitem = "item"'
    (tmp_path / "shop.toml").write_text(source)
    options = ["--name=a", "--address=localhost:7001", f"--data={tmp_path / 'shop.toml'}"]
    made = CliRunner().invoke(pparm, ["party", "init", str(tmp_path / "a"), *options])
    assert made.exit_code == 0 and not (tmp_path / "a" / "party.toml").stat().st_mode & 0o077
    checked = CliRunner().invoke(pparm, ["party", "check", str(tmp_path / "a")])
    assert "data: 1 record" in checked.output


def test_init_options(tmp_path):
    init(tmp_path, "--bind", "[::1]:9", "--partition", "vertical", "--missing", 'é"\\')
    folder = Folder.open(tmp_path)
    assert (folder.settings.bind, folder.settings.policy.partitions) == ("[::1]:9", ["vertical"])
    assert folder.source.missing == ('é"\\',)


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "../up"},
        {"name": 'a"\nb'},
        {"address": "host"},
        {"address": "host:70000"},
        {"address": "unix:/run/x"},
        {"address": "0.0.0.0:7400"},
    ],
)
def test_init_refuses_and_writes_nothing(tmp_path, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        init(tmp_path / "p", **bad)
    assert not list(tmp_path.iterdir())


def test_the_commands_from_serve_to_sigterm(sites):
    process = sites.make().start("bc").spawn("a")
    assert run("party", "health", sites["a"]).output == "serving\n"
    checked = run("party", "check", sites["a"])
    assert checked.exit_code == 0 and all(line[:2] == "ok" for line in checked.output.splitlines())

    report = ["--report", sites.root / "out.html"]
    command = [sys.executable, "-m", "pparm_smc", "submit", sites["a"], "--min-count"]
    subprocess.run([*command, "30", "-o", sites.root / "out.json", *report], check=True)
    assert "<html" in report[1].read_text()
    itemsets = json.loads((sites.root / "out.json").read_bytes())["itemsets"]
    assert {tuple(each["items"]): each["count"] for each in itemsets} == sites.pooled()
    refused = subprocess.run([*command, "2"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr == (
        "pparm: party a refused the job (its policy rule min_count): the minimum count must be at "
        "least 10, and is 2\n"
    )
    assert run("submit", sites["a"], "--min-count", 30, "--trace").exit_code == 2
    with pytest.raises(InputError, match="only the party writes"):
        run("submit", sites["a"], "--min-count", 30, "-o", sites["a"] / "state" / "other.json")

    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert not sites.is_healthy("a")
    assert run("party", "check", sites["b"]).exit_code == 1


@pytest.mark.parametrize("private", [[], ["--epsilon", "500"]])
def test_json_is_submitted_without_the_heavy_libraries(sites, private):
    output = sites.make(max_epsilon=500).start().root / "out.json"
    job = ["submit", sites["a"], "--min-count", "30", "--min-confidence", "0.6", "-o", output]
    command = [sys.executable, "-X", "importtime", "-m", "pparm_smc", *job, *private, "--json"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"grpc" in done.stderr
    for heavy in (b"numpy", b"cryptography", b"pparm_smc.mining", b"sqlite3", b"tomlkit"):
        assert heavy not in done.stderr
    assert (b"this job spends epsilon 500" in done.stderr) == bool(private)
    result = Result.load(output)
    assert done.stdout == output.read_bytes() == result.to_json()
    assert private or found(result) == sites.pooled()
    assert list(result.cost["parties"]) == list("abc")
    assert f"{len(result.itemsets)} itemsets and {len(result.rules)} rules" in done.stderr.decode()


def test_submit_reads_labels_in_another_encoding(sites):
    labels = sites.make().start().root / "labels.csv"
    labels.write_bytes("p,pêche\n".encode("cp1252"))
    options = ["--min-count", 30, "--labels", labels, "--encoding", "cp1252", "--json"]
    assert '["pêche"]' in run("submit", sites["a"], *options).output


@pytest.mark.parametrize(
    ("size", "words"), [(None, "not belong"), (90, "not a key"), (0, "not a key")]
)
def test_submit_explains_a_wrong_key(sites, size, words):
    other = (sites.make().start()["b"] / "party.key").read_bytes()
    (sites["a"] / "party.key").write_bytes(other[:size])
    with pytest.raises(InputError, match=words):
        sites.submit()


def test_a_folder_is_served_once(sites):
    sites.make().start("a").set("a", bind=free_address())
    with pytest.raises(RunError, match="served already"), Service(sites["a"]):
        pass


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("party.toml", "min_count", "min_cuont", "unknown field `min_cuont`"),
        ("party.toml", "min_count = 10", "min_count = 0", "policy.min_count"),
        ("party.toml", "max_epsilon = 4.0", "max_epsilon = inf", "policy.max_epsilon"),
        ("party.toml", "max_delta = 0.00001", "max_delta = 0", "policy.max_delta"),
        ("party.toml", 'exact = "allow"', "exact = true", "policy.exact"),
        ("party.toml", "format = 2", "format = 3", "needs a newer pparm-smc"),
        ("party.toml", "[data]", "[data", "line 14"),
        ("party.toml", 'address = "127', 'address = "host', "another name, role or address"),
        ("party.key", "M", "", "is not a key"),
        ("peers/b.card", "format = 1", "", "does not state format"),
        ("peers/b.card", 'fingerprint = "', 'fingerprint = "0', "is not its certificate's"),
        ("peers/b.card", "\nMII", "\nII", "was damaged"),
        ("peers/b.card", 'name = "b"', 'name = "c"', "different cards of c"),
        ("peers/a.card", 'name = "a"', 'name = "d"', "one identity two names"),
    ],
)
def test_check_explains_a_broken_folder(sites, file, old, new, words):
    path = sites.make()["a"] / file
    path.write_text(path.read_text().replace(old, new))
    assert words in troubles(sites)["folder"]


def test_check_explains_a_wrong_or_exposed_key(sites):
    key = sites.make()["a"] / "party.key"
    key.write_bytes((sites["b"] / "party.key").read_bytes())
    assert "does not belong to" in troubles(sites)["folder"]
    key.chmod(0o644)
    assert "chmod 600" in troubles(sites)["folder"]


def test_a_card_is_trusted_for_one_holder_only(sites):
    card, path = sites.make().card("b"), sites["a"] / "peers" / "b.card"
    write_card(path, replace(card, certificate=card.certificate + sites.card("c").certificate))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))  # as if mailed
    assert read_card(path) == card

    key, own = read_key(sites["b"] / "party.key"), x509.load_pem_x509_certificate(card.certificate)
    dates = own.not_valid_before_utc, own.not_valid_after_utc
    builder = x509.CertificateBuilder(own.subject, own.subject, key.public_key(), 1, *dates)
    for each in (builder, builder.add_extension(x509.BasicConstraints(True, None), True)):
        pem = each.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        write_card(path, replace(card, certificate=pem))
        with pytest.raises(InputError, match="could vouch for others"):
            sites.folder("a")


def test_check_explains_data_ports_and_absent_peers(sites):
    sites.make().start("b").file("a").unlink()
    assert "is not running" in troubles(sites, level="warning")["service"]
    with socket.create_server(split_address(sites.card("a").address)) as squatter:
        threading.Thread(target=hang_up_on_all, args=[squatter], daemon=True).start()
        problems = troubles(sites)
        assert "not a pparm party" in troubles(sites, "b")["a"]
        with pytest.raises(RunError, match="in use"):
            sites.start("a")
        squatter.shutdown(socket.SHUT_RDWR)
    assert problems.keys() == {"data", "service", "c"}
    assert "a.dat" in problems["data"]
    assert "is busy" in problems["service"]
    assert "nothing listens there" in problems["c"]


def hang_up_on_all(listener):
    with suppress(OSError):
        while True:
            listener.accept()[0].close()


def test_check_notices_an_edit_that_the_running_party_has_not_read(sites):
    sites.make().start().set("a", min_count=50)
    assert "earlier party.toml; restart it" in troubles(sites)["service"]
    sites.restart("a")
    assert not troubles(sites)


def test_check_explains_other_rosters_and_versions(sites, monkeypatch):
    (sites.make()["b"] / "peers" / "c.card").unlink()
    sites.start()
    assert troubles(sites) == {"b": "lacks the card of c, which a holds"}
    assert "does not accept the card of c" in troubles(sites, "c")["b"]
    with pytest.raises(PeerError, match=r"^party b refused the job \(roster\)"):
        sites.submit()

    sites.stop("c")
    sites.spawn("c")
    monkeypatch.setattr(folder_module, "__version__", "0.0.1")
    assert troubles(sites)["c"].endswith("and a runs 0.0.1")


def test_expiry_and_renewal(sites):
    sites.make().start().expire("b")
    assert "expired on" in troubles(sites)["card of b"]
    with pytest.raises(InputError, match="the card of b expired"):
        sites.submit()
    sites.stop("b")
    with pytest.raises(InputError, match="the card of b expired"):
        sites.start("b")

    key = (sites["b"] / "party.key").read_bytes()
    run("party", "renew", sites["b"], "--days", 7)
    assert (sites["b"] / "party.key").read_bytes() == key
    assert "not the one on its card" in troubles(sites.start("b"))["b"]
    assert "restart it" in troubles(sites.swap_cards())["service"]
    sites.restart("ac")
    assert "expires soon" in troubles(sites, level="warning")["card of b"]
    sites.assert_serving()


def test_the_audit_log_says_who_asked_what_and_what_was_revealed(sites):
    sites.make().write("b", [[*row, "planted"] for row in some_rows(1, 7)])
    result = sites.start().submit("c", catalog=list("pqrst"))
    accepted, finished = sites.audit("b", "accepted", "finished")
    assert accepted["submitter"] == "c" and accepted["job"]["min_count"] == 30
    assert accepted["id"] == finished["id"] == result.details["job"]
    assert (finished["revealed"], finished["itemsets"]) == (result.revealed, len(result.itemsets))
    assert [finished["result"]] == [path.name for path in sites.results("b")]
    assert "planted" not in (sites["b"] / "state" / "audit.jsonl").read_text()
    assert verify(sites["b"] / "state") == (3, finished["hash"])
    assert (sites["b"] / "state").stat().st_mode & 0o077 == 0


def test_the_log_for_people(sites):
    sites.make(exact="ask").start().refused("exact", purpose="Study 7")
    sites.approve("abc")
    sites.submit(purpose="Study 7")
    sites.write("b", some_rows("new"))
    sites.submit("c", epsilon=1, top=5, catalog=list("pqr"), max_length=2, min_confidence="1/2")
    sites.refused("min_count", min_count=3)
    sites.stop("b")

    text = " ".join(run("party", "log", sites["b"]).output.split())
    place = 0
    for words in [
        "Exact jobs need approval",
        'from a was not run, and left a request for approval Purpose "Study 7"',
        "approved request",
        "from a finished Parties a, b, c",
        "at least 30 records hold, with exact counts",
        "Approval request",
        "every frequent itemset, with its count",
        "Private job",
        "the 5 commonest combinations of items (at most 2 each)",
        "confidence of at least 50%; from a catalog of 3 items",
        "changed since the last job Spent epsilon 1 at delta 1e-06",
        "from a was refused",
        "Revealed nothing",
        "The party stopped",
        "1 private job and 1 exact job have started",
        "There is room for 9 more jobs",
        "does not cover exact jobs",
    ]:
        place = text.index(words, place)
    log = json.loads(run("party", "log", sites["b"], "--json").output)
    assert log == party.log(sites["b"]) and log["entries"][-1]["hash"] in text
    assert (log["budget"]["jobs_left"], log["private_jobs"], log["exact_jobs"]) == (9, 1, 1)


def test_a_folder_that_was_never_served_can_be_read(sites):
    assert party.log(sites.make()["a"])["budget"]["jobs_left"] == 10
    assert run("party", "requests", sites["a"], "--json").output == "[]\n"
    with pytest.raises(InputError, match="has no request 'abc'"):
        party.approve(sites["a"], "abc")
    assert not (sites["a"] / "state").exists()
    with pytest.raises(InputError, match=r"has no party\.toml"):
        party.requests(sites.root)


def test_the_label_shows_changes_and_cannot_be_guessed(sites):
    rows = sites.make().rows["b"]
    sites.write("c", rows)
    sites.start()
    moved = [[*rows[0], "z"], *rows[1:]], [rows[0], [*rows[1], "z"], *rows[2:]]
    for version in (rows, [row[::-1] for row in rows[::-1]], rows[1:], *moved):
        sites.write("b", version)
        result = sites.submit()
    first, reordered, *others = labels = [entry["data"] for entry in sites.audit("b", "accepted")]
    assert first == reordered and len({first, *others}) == 4
    assert sites.audit("c", "accepted")[0]["data"] != first  # the same records, under another key
    elsewhere = [
        result.to_json(),
        *(file.read_bytes() for file in sites.root.glob("[ac]/state/*.*")),
    ]
    assert not any(label.encode() in text for label in labels for text in elsewhere)


def test_check_finds_what_was_done_to_the_audit_log(sites):
    sites.make().start().submit()
    sites.stop("a")
    log = sites["a"] / "state" / "audit.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    for changed, words in [
        ([lines[0], lines[1].replace(b'"a"', b'"b"'), *lines[2:]], "line 2: was changed"),
        ([lines[0], *lines[2:]], "line 2: does not follow"),
        (lines[1:], "line 1: does not follow"),
        ([*lines, b"[]\n"], "line 5"),
        (lines[:2], "lines were removed"),
    ]:
        log.write_bytes(b"".join(changed))
        assert words in troubles(sites)["audit log"]

    log.write_bytes(b"".join(lines) + lines[0][:40])  # as a power cut leaves it
    sites.start("a")
    assert verify(log.parent)[0] == len(lines) + 1
    sites.results("a")[0].write_text("{}")
    assert "is not the result" in troubles(sites)["audit log"]


def test_the_remedy_for_a_torn_audit_line_works_and_keeps_the_budget(sites):
    sites.make().start().submit(epsilon=1)
    sites.stop("a")
    state = sites["a"] / "state"
    first, second, *rest = (state / "audit.jsonl").read_bytes().splitlines(keepends=True)
    (state / "audit.jsonl").write_bytes(b"".join([first, second[:50] + b"\0" * 9, *rest]))
    with pytest.raises(InputError, match=r"line 2: .* move audit\.jsonl and results/"):
        sites.start("a")
    for name in ("audit.jsonl", "results"):
        (state / name).rename(sites.root / name)
    assert not troubles(sites.start("a"))
    assert party.log(sites["a"])["budget"]["jobs_left"] == 9


def test_init_takes_one_data_option(tmp_path):
    data = ["--data", ROOT / "parties" / "north" / "north.csv"]
    refused = init(tmp_path / "p", *data, *data)
    assert refused.exit_code == 2 and "pparm party add" in refused.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("left", ["", "\n\n", "id,item\n"])
def test_a_party_whose_file_was_emptied_takes_no_part(sites, left):
    sites.make_with_ids("abc", own_items=False).start()
    (sites.root / "b.csv").write_text(left)
    with pytest.raises(PeerError, match=r"^party b gave up"):
        sites.submit(epsilon=1)
    assert not any(sites.audit(name, "accepted") for name in "abc")
    assert "b.csv: has no records" in troubles(sites, "b")["data"]


@pytest.mark.parametrize("stale", "ac")
def test_a_party_that_was_not_restarted_after_a_swap_of_cards_says_so(sites, stale):
    sites.make().start().stop("b")
    party.renew(sites["b"])
    sites.swap_cards().start("b").restart("ac".replace(stale, ""))
    assert "since it started; restart it" in str(sites.refused("roster", stale))
    sites.restart(stale)
    sites.assert_serving()


def test_a_wrong_clock_is_named(sites, monkeypatch):
    sites.make().start()
    with monkeypatch.context() as patch:
        patch.setattr(server, "time", SimpleNamespace(time=lambda: time.time() - 48 * 3600))
        assert "its clock is 48.0 hours behind" in troubles(sites, level="warning")["b"]
    # To b, this is how a's card looks once b's clock is years ahead.
    sites.expire("a")
    sites.restart("b")
    assert "its clock is wrong" in troubles(sites)["b"]
    assert "by the clock here" in troubles(sites, "b")["card of a"]
