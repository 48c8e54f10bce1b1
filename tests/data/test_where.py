import json
import operator
import random
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pandas as pd
import pytest
from click.testing import CliRunner

import pparm_smc
from pparm_smc.cli import pparm
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.data.split import split
from pparm_smc.errors import InputError
from pparm_smc.lab.holdings import ExperimentData
from pparm_smc.util.conditions import Condition, RowFilter
from tests import oracle
from tests.data.saving import SAVERS_OF_COLUMNS, text, write

OPERATORS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
HEADER = ["key", "size", "day", "town", "bread", "milk"]
VALUES = {
    "key": ["k1", "k3", "k5"],
    "size": ["7", "7.0", "7.5", "-1", "18", "7.00000000000000000001"],
    "day": ["2020-01-30", "2020-01-31", "2020-02-01"],
    "town": ["Ayr", "Bath", "Cork"],
    "bread": ["0", "1"],
}
LAYOUTS = {
    "table": (
        {"columns": "town,milk"},
        lambda r: {f"{c}={r[c]}" for c in ("town", "milk") if r[c]},
    ),
    "long": ({"item": "town"}, lambda r: {r["town"]} - {""}),
    "onehot": ({"columns": "bread,milk"}, lambda r: {c for c in HEADER[4:] if r[c] == "1"}),
}


def where(*conditions, **settings):
    return RowFilter(tuple(map(Condition.parse, conditions)), **settings)


def random_rows(rng, count):
    cells = {**VALUES, "day": [*VALUES["day"], "2020-01-31T23:59:59"]}
    return [
        {name: rng.choice([*cells.get(name, "01"), *[""] * (name != "bread")]) for name in HEADER}
        | {"key": f"k{rng.randrange(8)}"}
        for _ in range(count)
    ]


def random_conditions(rng, columns=tuple(VALUES)):
    chosen = rng.sample(columns, rng.randint(1, 2))
    return [(name, rng.choice(list(OPERATORS)), rng.choice(VALUES[name])) for name in chosen]


def meets(row, conditions):
    kinds = {"size": Fraction, "day": lambda cell: cell[:10]}
    return all(
        row[name]
        and getattr(operator, OPERATORS[sign])(*map(kinds.get(name, str), (row[name], value)))
        for name, sign, value in conditions
    )


@pytest.mark.parametrize("saver", SAVERS_OF_COLUMNS)
def test_every_type_and_layout_keeps_the_rows_that_brute_force_keeps(saver, tmp_path, tiny_blocks):
    rng = random.Random(saver)
    rows = random_rows(rng, 14)
    path = SAVERS_OF_COLUMNS[saver](tmp_path / "a", HEADER, [[*row.values()] for row in rows])
    for layout, (options, items) in [*LAYOUTS.items()] * 3:
        conditions, expected = random_conditions(rng), {}
        for row in rows:
            if meets(row, conditions):
                expected.setdefault(row["key"], set()).update(items(row))
        wanted = where(*map(" ".join, conditions), strict=rng.random() < 0.7)
        source = make_source(path, layout=layout, id="key", skip_rows=0, **options)
        found = read(source, where=wanted)
        assert list(zip(found.ids, map(set, found), strict=True)) == list(expected.items())
        assert found.filtered_by == wanted.columns
        assert layout == "onehot" or set(found.names) == set().union(*expected.values())


@pytest.mark.parametrize("seed", range(6))
def test_a_job_mines_the_chosen_rows(seed, tmp_path):
    rng = random.Random(seed)
    rows, conditions = random_rows(rng, 60), random_conditions(rng, ("size", "day"))
    options, items = LAYOUTS["table"]
    files = [
        write(tmp_path / f"{at}.csv", text(HEADER, [row.values() for row in part]))
        for at, part in enumerate([rows, rows[:20], rows[20:40], rows[40:]])
    ]
    data, how = [
        ([files[1], files[2], pd.read_csv(files[3], dtype=str)], {}),
        (files[0], {"parties": 3}),
        (files[0], {"parties": 2, "partition": "vertical"}),
    ][seed % 3]
    typed = list(map(" ".join, conditions))
    result = pparm_smc.mine(
        data, where=typed, min_count=1, layout="table", transport="memory", **options, **how
    )
    kept = [items(row) for row in rows if meets(row, conditions)]
    assert result.transactions == len(kept) > 0
    assert oracle.frequent_itemsets(kept, 1) == result.found.as_dict()


@pytest.mark.parametrize(
    ("condition", "cells", "kept"),
    [
        ("x <= 2020-01-31", ["2020-01-31 23:59", "2020-02-01T00:00Z", "2020-01-31"], [0, 2]),
        ("x > '2020-01-31'", ["2020-01-31 23:59", "2020-02-01"], [1]),
        (
            "x < 2020-01-31 12:00",
            ["2020-01-31", "2020-01-31T12:00", "2020-01-31T11:00-05:00"],
            [0, 2],
        ),
        ("x < 2020-01-31T12:00Z", ["2020-01-31T12:30+01:00", "2020-01-31T11:00-05:00"], [0]),
        ("x > 0.3", ["0.3", "0.30000000000000001", "0,31", "3e-1"], [1, 2]),
        ("x == 7", ["007", "7.0", "7A", "70"], [0, 1]),
        ("x <> 7", ["007", "7A", "", "#empty"], [1]),
        ("x = '007'", ["007", "7"], [0]),
        ("x >= '9'", ["10", "8"], [0]),
        ('"X" = "yes"', ["yes", "Yes"], [0]),
        ("x=>50K", [">50K", "<=50K"], [0]),
        ("x != ''", ["a", " "], [0]),
        ("x != NA", ["a", "NA"], [0]),
        ("x = salt and pepper", ["salt", "salt and pepper"], [1]),
    ],
)
def test_the_value_decides_how_cells_are_compared(condition, cells, kept, save):
    source = save(
        text(["id", "x", "y"], [[n, x, "a"] for n, x in enumerate(cells)]), id="id", item="y"
    )
    assert read(source, where=where(condition)).ids == list(map(str, kept))
    assert Condition.parse(str(parsed := Condition.parse(condition))) == parsed


def test_typed_cells_are_compared_as_they_are_spelled():
    frame = pd.DataFrame(
        {
            "share": pd.array([0.1, 0.2, None], "float32"),
            "price": [Decimal("1.250"), Decimal("1.251"), None],
            "day": [date(2020, 1, 31), date(2020, 2, 1), None],
            "time": [datetime(2020, 1, 31, 23), datetime(2020, 2, 1), None],
            "sold": [0, 1, 1],
        }
    )
    for condition in ["share <= 0.1", "price = 1.25", "day < 2020-02-01", "time = 2020-01-31"]:
        source = make_source(columns="sold", bins={"share": [1]})
        assert list(read(source, frame, where=where(condition))) == [["share=[-inf,1)", "sold=0"]]
    marks = make_source(columns="sold", layout="onehot")
    assert list(read(marks, frame, where=where("sold = 0"))) == [[]]


@pytest.mark.parametrize(
    ("condition", "cell", "advice"),
    [
        ("x < 65", "old", "--missing"),
        ("x != 65", "n/a", "--missing 'n/a'"),
        ("x = 2020-12-01", "12/01/2020", "2020-01-31"),
        ("x > 2020-01-01T10:00Z", "2020-12-01 10:00", "time zone"),
        ("x > 5", "1,234", "--decimal"),
        ("x = Yes", "yes", "--match loose"),
        ("x = 1", "True", "not a number"),
        ("x = a", ["a", "b"], "list"),
    ],
)
def test_an_unclear_cell_is_an_error_unless_its_row_is_dropped(condition, cell, advice, save):
    lines = [{"x": None, "y": "a"}, {"x": cell, "y": "b"}]
    source = save("\n".join(map(json.dumps, lines)), "a.jsonl", columns="y", layout="table")
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2, column 'x': .*{advice}"):
        read(source, where=where(condition))
    assert not len(read(source, where=where(condition, "y = a")))
    assert not len(read(source, where=where(condition, strict=False)))


def test_match_says_whether_spellings_are_one(save):
    source = save("id,x\n1,Yes\n2,yes\n3,no\n", id="id")
    assert read(source, where=where("x = Yes", match="loose")).ids == ["1", "2"]
    assert read(source, where=where("x != Yes", match="exact")).ids == ["2", "3"]


@pytest.mark.parametrize("bad", [",70,a", "3,70,NA", "NULL,70,a", "3,old,a", "3,70," + "a" * 5000])
def test_only_a_strict_filter_spares_the_rows_that_it_drops(bad, save):
    source = save(f"id,age,x,n\n1,30,a,1\n{bad},2\n4,30,b,3\n", id="id", bins="age=50")
    assert read(source, where=where("n != 2")).ids == ["1", "4"]
    messages = set()
    for condition in ("n != 2", "n = 2", "n > 9"):
        with pytest.raises(InputError) as caught:
            read(source, where=where(condition, strict=False))
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_a_rare_record_is_no_heading_for_being_the_first_that_is_kept(save):
    source = save("x,n\na,1\nz,2\n" + "a,2\n" * 30, columns="x")
    assert len(read(source, where=where("n = 2"))) == 31
    assert len(read(source, where=where("n = 2", strict=False))) == 31


@pytest.mark.parametrize(
    "slip",
    [
        *["age", "age >=", "= 3", "age => 65", "age=>65", "age =< 65", "age === 3", "x = ''"],
        *["a > 1 and b < 2", "a=1,b=2", "a = 'x' or 'y'", "day < 12/01/2020", "day < 2020-02-30"],
    ],
)
def test_slips_are_refused(slip):
    with pytest.raises(InputError, match="where"):
        pparm_smc.inspect([], where=slip)


def test_a_lacking_column_is_an_error_unless_it_is_optional(save):
    table, baskets = save("id,x\n1,a\n2,b\n", id="id"), save("1 2\n3\n", "b.dat")
    optional = where("X = a", "y = 1", optional=True)
    found = read(table, where=optional)
    assert (found.ids, found.filtered_by) == (["1"], ("X",))
    for source, data in [(baskets, None), (make_source(), iter([["a"], ["b"]]))]:
        found = read(source, data, where=optional._replace(strict=False))
        assert (len(found), found.filtered_by) == (2, ())
        with pytest.raises(InputError, match="no columns for --where"):
            read(source, data, where=where("x = a"))
    with pytest.raises(InputError, match="no column 'y'"):
        split(table, None, 2, "vertical", where=optional)
    with pytest.raises(InputError, match="no column 'y'"):
        ExperimentData(table.path, "vertical", {"id": "id"}, 2, where=optional)


def test_one_key_cannot_decide_on_the_other_records_of_a_private_job(save):
    lines, wanted = '{"id": 1, "x": "a"}\n{"id": 2, "y": 5}\n', where("y > 1", optional=True)
    with pytest.raises(InputError, match="--columns"):
        read(save(lines, "a.jsonl", id="id"), where=wanted._replace(strict=False))
    named = save(lines, "a.jsonl", id="id", columns="x,y")
    assert read(named, where=wanted._replace(strict=False)).ids == ["2"]


@pytest.mark.parametrize("partition", ["horizontal", "vertical"])
@pytest.mark.parametrize("private", [False, True])
def test_dealt_parts_say_what_they_were_filtered_by(partition, private, save):
    source, wanted = save("x,y\na,c\nb,d\na,e\n", layout="table"), where("x = a")
    held = ExperimentData(source.path, partition, {"layout": "table"}, 2, where=wanted)
    for parts in (split(source, None, 2, partition, private=private, where=wanted), held.parts(2)):
        assert [part.filtered_by for part in parts] == [("x",)] * 2
        assert {name for part in parts for name in part.names} == {"x=a", "y=c", "y=e"}


def test_inspect_takes_conditions(save):
    path = save("id,age\n1,70\n2,30\n3,66\n").path
    words = ["inspect", path, "--id", "id", "--where", "age>=65", "--where", "id<3", "--json"]
    assert json.loads(CliRunner().invoke(pparm, words).stdout)["first_ids"] == ["1"]
