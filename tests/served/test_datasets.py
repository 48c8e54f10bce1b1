"""A party with several data sets, each chosen by its name."""

import json

import pytest

from pparm_smc import InputError, Result, compare, party
from tests import oracle
from tests.served.sites import found, some_rows
from tests.served.test_operator import run, troubles


def add(sites, dataset, names="abc"):
    """Give each party a further data set, and return their pooled answer."""
    rows = []
    for name in names:
        file, own = sites.root / f"{name}-{dataset}.dat", some_rows(name + dataset, 70)
        file.write_text("".join(" ".join(row) + "\n" for row in own))
        assert run("party", "add", sites[name], dataset, "--data", file).exit_code == 0
        rows += own
    return oracle.frequent_itemsets(rows, 30)


def test_a_name_chooses_the_data_at_every_party(sites):
    sites.make()
    expected = {name: add(sites, name) for name in ("v1.2", "drugs")}
    sites.start().assert_serving()
    assert "dataset" not in Result.load(sites.results("b")[0]).details
    for name, itemsets in expected.items():
        result = sites.submit(dataset=name)
        assert found(result) == itemsets != sites.pooled()
        assert result.details["dataset"] == sites.audit("c", "finished")[-1]["dataset"] == name
        assert Result.load(sites.results("b")[-1]).details["dataset"] == name
    printed = run("submit", sites["a"], "--min-count", 30, "--dataset", "drugs", "--json").stdout
    assert json.loads(printed)["transactions"] == 210
    log = " ".join(run("party", "log", sites["b"]).output.split())
    assert "Data set drugs" in log and "changed since" not in log
    assert troubles(sites, level="ok")["data set drugs"].startswith("70 records of 5 items; hori")

    files = [sites.root / f"{name}-drugs.dat" for name in "abc"]
    (row,) = compare(files, served=sites["a"], dataset="drugs", min_count=30, repeats=1).rows
    assert row.checked and row.status == "ok"
    with pytest.raises(InputError, match="served"):
        compare(files, dataset="drugs", min_count=30)


def test_an_unknown_name_costs_nothing_and_one_budget_covers_all(sites):
    add(sites.make(), "drugs")
    add(sites, "visits", "ab")
    error = sites.start().refused("dataset", "c", dataset="visits", epsilon=1)
    assert "no data set named visits, but drugs" in str(error)
    assert not any(sites.audit(name, "accepted") for name in "abc")
    for bad in ("", "../x", 7):
        with pytest.raises(InputError, match="name"):
            sites.submit(dataset=bad)
    left = [
        sites.submit(epsilon=1, dataset=name).privacy["budget"]["jobs_left"]
        for name in (None, "drugs")
    ]
    assert left == [9, 8]


def test_an_approval_holds_for_one_data_set(sites):
    sites.make(exact="ask")
    for name in "abc":  # the same records, so only the name tells the two apart
        party.add(sites[name], "copy", data=sites.file(name))
    sites.start().refused("exact", dataset="copy")
    assert "Data set    copy" in run("party", "requests", sites["b"]).output
    sites.approve("abc")
    assert sites.audit("b", "approved")[0]["dataset"] == "copy"
    sites.refused("exact")
    assert found(sites.submit(dataset="copy")) == sites.pooled()


def test_each_data_set_has_its_own_partitions(sites):
    sites.make_with_ids("abc", own_items=True, partitions=["vertical"])
    for name in "abc":
        reading = {"data": sites.root / f"{name}.csv", "id": "id", "item": "item"}
        party.add(sites[name], "linked", partition="vertical", **reading)
        with (sites[name] / "party.toml").open("a") as settings:
            settings.write(f'[datasets.plain]\npath = "../{name}.csv"\nid = "id"\nitem = "item"')
    sites.start().refused("partitions", dataset="plain", partition="vertical")
    assert found(sites.submit(dataset="plain")) == sites.pooled()
    assert found(sites.submit(dataset="linked", partition="vertical")) == sites.joined()
    for dataset in (None, "linked"):
        said = sites.refused("partitions", dataset=dataset).message
        assert said.endswith("Add --partition vertical") and "party.toml" not in said


def test_adding_writes_nothing_unless_the_data_can_be_served(sites):
    settings, empty = sites.make()["a"] / "party.toml", sites.root / "empty.dat"
    settings.write_bytes(settings.read_bytes().rstrip().replace(b"\n", b"\r\n") + b" # ours")
    before = settings.read_bytes()
    party.add(sites["a"], "one", data=sites.file("b"))
    after = settings.read_bytes()
    assert after.startswith(before) and list(sites.folder("a").datasets) == [None, "one"]
    empty.touch()
    for name, options, words in [
        ("one", {}, "already"),
        ('a"b', {}, "name starts with"),
        ("two", {"data": sites.root / "none.dat"}, "does not exist"),
        ("two", {"data": empty}, "no records"),
        ("two", {"data": [empty, empty]}, "one file"),
        ("two", {"partition": "vertical"}, "need ids"),
    ]:
        with pytest.raises(InputError, match=words):
            party.add(sites["a"], name, **{"data": sites.file("b")} | options)
        assert settings.read_bytes() == after


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[datasets.x]\npath = "x"\npartitions = ["both"]', "[datasets.x]: Invalid enum value"),
        ('[datasets.x]\npath = "x"\nfilter_columns = "age"', "filter_columns"),
        ('[datasets.x]\nfile = "x"', "[datasets.x]: name the data file"),
        ('[datasets."a b"]\npath = "x"', "name starts with"),
    ],
)
def test_check_explains_a_bad_table(sites, table, words):
    with (sites.make()["a"] / "party.toml").open("a") as settings:
        settings.write(table)
    assert words in troubles(sites)["folder"]


def test_no_data_set_is_overwritten_by_a_result(sites):
    (file := sites.make().root / "other.csv").write_text("p,q\nq,r,s\n")
    party.add(sites["a"], "other", data=file, layout="basket")
    with pytest.raises(InputError, match="also an input"):
        run("submit", sites["a"], "--min-count", 30, "-o", file)
