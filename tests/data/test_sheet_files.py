import csv
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.data.reading import files
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError

CLEAN = [["diabetic=yes", "smoker=yes"], ["smoker=no"]]


@pytest.mark.parametrize(
    "content",
    [
        "smoker,diabetic\nyes,yes\nno,\n",
        "\ufeffsmoker;diabetic\r\nyes;yes\r\n;\r\nno;\r\n",
        "smoker\tdiabetic\nyes\tyes\nno\t\n",
        " smoker , diabetic ,,\nyes, yes,,\n\nno,,,\n",
        ",smoker,diabetic\n0,yes,yes\n1,no,\n",
        "Unnamed: 0,smoker,diabetic\n0,yes,yes\n1,no,\n",
        '"","smoker","diabetic"\n"1","yes","yes"\n"2","no",NA\n',
        '"smoker","diabetic"\n"1","yes","yes"\n"2","no",NA\n',
        "Survey\nsmoker,diabetic\nyes,yes\nno,\n",
        "# Made in May, by us, at last\nsmoker,diabetic\nyes,yes\nno,\n",
        "Survey,\n,\nsmoker,diabetic\nyes,yes\nno,\n",
        "Survey, May\n\nsmoker;diabetic\nyes;yes\nno;\n",
        "Made on,1 May\n\n,smoker,diabetic\n0,yes,yes\n1,no,\n",
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
def test_tables_as_people_save_them(rows, content, name):
    assert rows(content, name, layout="table", missing="NA") == CLEAN


def test_write_table_from_r(rows):
    content = '"smoker" "diabetic"\n"1" "yes" "yes"\n"2" "no" NA\n'
    assert rows(content, "data.txt", layout="table", missing="NA") == CLEAN


def test_joined_files_repeat_a_header_that_the_options_name(rows):
    content = "smoker,diabetic\nyes,yes\n\ufeffsmoker,diabetic\nno,\n"
    assert rows(content, columns="smoker,diabetic") == CLEAN


def test_a_record_may_start_with_total(rows):
    assert rows("a,b\nTotal,x\nEsso,y\nTotal,y\n", layout="table")[-1] == ["a=Total", "b=y"]


@pytest.mark.parametrize("footer", [0, 1, 5, 9, 20])
def test_rows_are_skipped_across_blocks(rows, tiny_blocks, footer):
    content = "x,y\n" + "".join(f"{at},a\n" for at in range(12))
    found = rows(content, columns="x", skip_rows=3, skip_footer=footer)
    assert found == [[f"x={at}"] for at in range(3, 12 - footer)]


@pytest.mark.parametrize("yes, no", [("yes", "no"), ("t", ""), ("X", ""), ("Y", "N"), ("t", "f")])
def test_onehot_marks(rows, yes, no):
    assert rows(f"a,b\n{yes},{no}\n{yes},{yes}\n", layout="onehot") == [["a"], ["a", "b"]]


def test_only_a_table_has_a_header_and_it_shows_the_cut_points(save):
    content = "id,Age,town\n1,1,0\n"
    assert read(save(content, id="id", bins="age=18.0,65")).header == (
        ("age", "town"),
        ("age=18,65",),
    )
    assert read(save(content, id="id", layout="onehot")).header is None
    assert read(save(content, id="id", item="town")).header is None


def test_options_find_and_spell_columns_in_any_case(rows):
    content = "Export,of,May\nID,SMOKER,Diabetic,x\n1,yes,yes,5\n2,no,?,6\n"
    assert rows(content, id="id", columns="smoker,diabetic", missing="?") == CLEAN


@given(st.lists(st.tuples(st.sampled_from(["7", "07", "p" * 20]), st.sampled_from(["a", "b", ""]))))
def test_rows_with_one_id_are_one_record(save, tiny_blocks, pairs):
    content = "who,what\n" + "".join(f"{who},{what}\n" for who, what in pairs)
    expected = {who: sorted({b for a, b in pairs if a == who} - {""}) for who, _ in pairs}
    baskets = read(save(content, id="who", item="what"), need_ids=True)
    assert list(zip(baskets.ids, baskets, strict=True)) == list(expected.items())


def test_compound_ids_never_run_together(save):
    content = "a,b,item\n1,23,w\n12,3,x\n1|,2,y\n1,|2,z\n1\\,|2,v\n1,23,u\n"
    baskets = read(save(content, id="a,b", item="item"))
    assert list(baskets) == [["u", "w"], ["x"], ["y"], ["z"], ["v"]]
    assert len(set(baskets.ids)) == 5


def test_onehot(rows):
    assert rows("a,b\n1,0\n0,0\n1,1\n", layout="onehot") == [["a"], [], ["a", "b"]]
    content = "id,a,b\n1,TRUE,\n2,False,1.0\n3,?,0\n1,0,true\n"
    assert rows(content, layout="onehot", id="id") == [["a", "b"], ["b"], ["?a"]]
    assert rows(content, layout="onehot", id="id", missing="?")[2] == []


@pytest.mark.parametrize(
    ("cells", "options", "bins"),
    [
        (["17.999999999999999999", "18", "1e2", "-4"], {}, [0, 1, 2, 0]),
        (["17,5", "18,0", "1.234,5"], {}, [0, 1, 2]),
        (["17,5", "18,250"], {"decimal": ","}, [0, 1]),
        (["17,5", "18.250"], {"decimal": ","}, [0, 2]),
        (["18,250"], {"decimal": ","}, [1]),
        (["18,250"], {"decimal": "."}, [2]),
        (["100,250"], {}, [2]),
    ],
)
def test_bins(rows, cells, options, bins):
    content = "id;Age\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))
    labels = ["age=[-inf,18)", "age=[18,40)", "age=[40,inf)"]
    assert rows(content, id="id", bins="age=18,40", **options) == [[labels[at]] for at in bins]


def test_one_column_of_decimal_commas(rows):
    assert rows("x\n1,5\n2\n", bins="x=2") == [["x=[-inf,2)"], ["x=[2,inf)"]]


def test_a_point_is_decimal_among_commas(rows):
    assert rows("id,x\n1,1.250\n", id="id", bins="x=2") == [["x=[-inf,2)"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,0\n0,3\n", {"layout": "onehot"}, "line 3, column 'b': '3' is not 0, 1"),
        ("a,b\n1,0\n0,10\n", {"layout": "onehot"}, "'10' is not 0, 1"),
        ("1,0,1\n0,0,1\n", {"layout": "onehot", "skip": 0}, "two columns named '1'"),
        ("id,a\nx,0\ny,1\n", {"id": "id"}, "--layout onehot .* --layout table"),
        ('id,a\n1,"x\ny"\n ,z\n', {"id": "id"}, "line 4, column 'id': the id is empty"),
        ("id,a\n?,x\n", {"id": "id", "missing": "?"}, "line 2, column 'id': the id is empty"),
        ("a,b\nx,y\n", {"id": "id", "item": "b"}, "no column 'id'; its header has 'a', 'b'"),
        ("Id,ID,b\nx,y,z\n", {"id": "id"}, "2 columns named 'id'"),
        ("a,b\nx,y\nx,y,z\n", {"layout": "table"}, "line 3: has 3 cells"),
        ("a,b\nx,y\nx\n", {"layout": "table"}, "line 3: has 1 cells"),
        ("a,,b\nx,,y\nx,y,z\n", {"layout": "table"}, "line 3, column 2: has a value, and no name"),
        ("a,a=b\nb=c,c\n", {"layout": "table"}, "two columns give the item 'a=b=c'"),
        ("id,x\n1,2\n2,old\n", {"bins": "x=1"}, "line 3, column 'x': 'old' is not a number"),
        ("id;x\n1;1.250\n", {"bins": "x=2"}, "line 2, column 'x': '1.250' .* --decimal"),
        ('id,x\n1,"1,250"\n', {"bins": "x=2"}, "--decimal"),
        ("id,x\n1,2\n", {"bins": "y=2"}, "no column 'y'"),
        ("id,x\n1,2\n", {"id": "id", "bins": "id=2"}, "both an id"),
        ("id,x\n1,2\nTotal,2\n\n", {"id": "id"}, "line 3: .* a row of totals"),
        ("id\n1\n", {"id": "id"}, "no column of items"),
    ],
)
def test_refusals_name_the_place(rows, content, options, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        rows(content, **options)


def test_vertical_parties_need_ids_unless_they_have_no_rows(save):
    with pytest.raises(InputError, match="--id COLUMN"):
        read(save("a,b\nc,d\n"), need_ids=True)
    for content in ("", "id,x\n"):
        assert read(save(content, id="id"), need_ids=True).ids == []


def test_messages_escape_what_they_quote(rows):
    with pytest.raises(InputError) as refusal:
        rows("a,b\n1,\x1b[31m\n", layout="onehot")
    assert str(refusal.value).isprintable()


def test_public_table(public_data):
    with (public_data / "adult.csv").open() as file:
        expected = [
            sorted(f"{name}={cell}" for name, cell in row.items() if cell != "?")
            for row in csv.DictReader(file)
        ]
    assert (
        list(read(make_source(public_data / "adult.csv", layout="table", missing="?"))) == expected
    )


def test_public_long_file(public_data):
    path, expected = public_data / "online_retail_2010-12-01.csv", {}
    with path.open() as file:
        for row in csv.DictReader(file):
            expected.setdefault(row["InvoiceNo"], set()).add(row["Description"].strip())
    baskets = read(make_source(path, id="InvoiceNo", item="Description"))
    assert baskets.ids == list(expected)
    assert list(baskets) == [sorted(items - {""}) for items in expected.values()]


@pytest.mark.parametrize("form", ["{}", "C{:08}", "{0}-{0}-{0}-{0}-{0}", "é{}"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_many_ids_in_any_order(save, monkeypatch, form, shuffled):
    monkeypatch.setattr(files, "FIRST_CHUNK", 64)
    monkeypatch.setattr(files, "LARGEST_CHUNK", 512)
    rng, expected = random.Random(1), {}
    pairs = [(form.format(at), rng.choice("abc")) for at in range(0, 2000, 7) for _ in range(3)]
    if shuffled:
        rng.shuffle(pairs)
    for who, what in pairs:
        expected.setdefault(who, set()).add(what)
    baskets = read(save("id,x\n" + "\n".join(map(",".join, pairs)), id="id", item="x"))
    assert (baskets.ids, list(baskets)) == (list(expected), list(map(sorted, expected.values())))
