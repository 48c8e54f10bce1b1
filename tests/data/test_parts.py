import random
import tomllib

import pytest
from click.testing import CliRunner

import pparm_smc
from pparm_smc.cli import pparm
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source, source_from_settings
from pparm_smc.errors import InputError
from tests import oracle
from tests.data.saving import as_parquet, as_query, text, write
from tests.data.test_where import where

SETTINGS = """
id = "who"
item = "code"
url = "sqlite:///drugs.db"

[[parts]]
path = "people.csv"
id = "id"
columns = ["sex"]

[[parts]]
path = "ills.parquet"
prefix = "ill="

[[parts]]
query = "select * from t"
prefix = "drug "
"""


def clinic(folder, seed=0):
    """The source's file, and the rows of its parts. Each spells the ids in its own way."""
    rng = random.Random(seed)
    people = [(n, rng.choice("FM"), rng.randrange(90)) for n in rng.sample(range(12), 8)]
    ills, drugs = (
        [(rng.randrange(12), rng.choice("abc"), rng.randrange(4)) for _ in range(15)]
        for _ in range(2)
    )
    write(folder / "people.csv", text(["id", "sex", "age"], people))
    as_parquet(folder / "ills", ["who", "code", "year"], [(f"{n:03}", *r) for n, *r in ills])
    as_query(folder / "drugs", ["who", "code", "year"], [map(str, row) for row in drugs])
    return write(folder / "clinic.toml", SETTINGS), people, ills, drugs


def united(people, ills, drugs, age=None, year=0):
    records = {n: {f"sex={sex}"} for n, sex, its_age in people if its_age >= (age or 0)}
    chosen = set(records)
    for prefix, lines in (("ill=", ills), ("drug ", drugs)):
        for n, code, its_year in lines:
            if its_year >= year and (age is None or n in chosen):
                records.setdefault(n, set()).add(prefix + code)
    return records


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_united_by_id_and_filtered_where_the_column_is(seed, tmp_path):
    file, *rows = clinic(tmp_path, seed)
    for least in ({}, {"age": 40}, {"year": 2}, {"age": 60, "year": 3}, {"age": 99}):
        wanted = where(*(f"{name} >= {value}" for name, value in least.items()), strict=seed % 2)
        found, expected = read(make_source(file), where=wanted), united(*rows, **least)
        assert list(zip(map(int, found.ids), map(set, found), strict=True)) == [*expected.items()]
        assert set(found.names) == set().union(*expected.values())
        assert found.filtered_by == tuple(least)


def test_commands_take_a_source_with_parts_and_never_write_over_one(tmp_path):
    file, *rows = clinic(tmp_path)
    records = list(united(*rows).values())
    names = ["people.csv", "ills.parquet", "drugs.db"]
    assert make_source(file).files() == [tmp_path / name for name in names]
    result = pparm_smc.mine(
        [file, [["x"]], [["y"]]], min_count=2, transport="memory", show_supports=True
    )
    assert oracle.frequent_itemsets(records, 2) == result.found.as_dict()
    found = pparm_smc.inspect(file)
    assert (found.layout, found.records) == ("parts", len(records))
    secret = write(tmp_path / "secret.txt", "ill=a\n")
    for command in (
        ["mine", "--parties", "3", "--min-count", "2"],
        ["randomize", "--keep", "0.9", "--catalog", str(secret)],
        ["hide", "--sensitive", str(secret), "--min-count", "2"],
    ):
        run = CliRunner().invoke(pparm, [*command, str(file), "-o", str(tmp_path / "people.csv")])
        assert "is also an input" in str(run.exception)
        run = CliRunner().invoke(pparm, [*command, str(file), "-o", str(tmp_path / "out.csv")])
        assert run.exit_code == 0, run.output
    hidden = read(make_source(tmp_path / "out.csv", layout="basket"))
    assert len(hidden) == len(records) and sum("ill=a" in row for row in hidden) < 2
    with pytest.raises(InputError, match="given twice"):
        pparm_smc.mine([file, file], min_count=2)


def test_a_served_party_keeps_its_parts(tmp_path):
    file, *_ = clinic(tmp_path)
    words = ["party", "init", str(tmp_path / "p"), "--name", "p", "--address", "localhost:1"]
    run = CliRunner().invoke(pparm, [*words, "--data", str(file)])
    assert run.exit_code == 0, run.output
    settings = tmp_path / "p" / "party.toml"
    parts = tomllib.loads(settings.read_text())["data"]["parts"]
    assert source_from_settings({"parts": parts}, settings) == make_source(file)


def test_two_spellings_of_an_id_in_one_part_must_be_settled(save):
    save("id,x,n\n7,a,1\n007,b,2\n", "a.csv")
    save("id,x\n7.0,c\n", "b.csv")
    settings = 'id = "id"\nitem = "x"\nparts = [{path = "a.csv"}, {path = "b.csv"}]\n'
    for wanted in (None, where("n = 1", strict=False)):
        with pytest.raises(InputError, match=r"a\.csv: the ids '7' and '007'.*match_ids"):
            read(save(settings, "s.toml"), where=wanted)
    loose = read(save(settings + 'match_ids = "loose"', "s.toml"))
    assert (loose.ids, list(loose)) == (["7"], [["a", "b", "c"]])
    assert read(save(settings + 'match_ids = "exact"', "s.toml")).ids == ["7", "007", "7.0"]
    with pytest.raises(InputError, match="no part has the column 'm'"):
        read(save(settings + 'match_ids = "loose"', "s.toml"), where=where("m = 1"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("parts = []", "list of tables"),
        ('parts = ["a.csv"]', "list of tables"),
        ('parts = [{path = "a.csv", id = "x"}, {path = "b.csv"}]', "part 2: name the column"),
        ('parts = [{id = "x"}]', "part 1: name the data file"),
        ('id = "x"\nparts = [{path = "a.csv", prefx = "a"}]', "part 1: unknown option 'prefx'"),
        ('id = "x"\nparts = [{path = "a.csv", parts = []}]', "part 1: parts"),
        ('path = "a.csv"\nprefix = "a"', "prefix"),
    ],
)
def test_bad_parts_are_refused(settings, cause, save):
    with pytest.raises(InputError, match=cause):
        save(settings, "s.toml")
