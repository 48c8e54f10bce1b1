"""Each doubt stops the reader, and each option that its message names settles it."""

import re
import shlex

import click
import pytest

from pparm_smc.cli.options import source_options
from pparm_smc.data.reading.reader import read
from pparm_smc.errors import InputError

SHOP = "ale,nuts\nnuts\nale,figs,nuts\nrum,figs\nnuts,rum\nale\n"
BASKETS = [sorted(line.split(",")) for line in SHOP.split()]
PETS = "cat,in\ndog,out\ncat,out\ndog,in\ncat,in\n"
RECORDS = [[f"pet={line[:3]}", f"stays={line[4:]}"] for line in PETS.split()]
ORDERS = "".join(f"{at},{item}\n" for at, row in enumerate(BASKETS, 1) for item in row)
LONG = "--id order --item sku"


def lines(form):
    return "".join(form(at, row) + "\n" for at, row in enumerate(BASKETS, 1))


def options(text):
    found = {}
    command = click.command()(source_options(lambda source: found.update(source)))
    command.main(shlex.split(text), standalone_mode=False)
    return found


# The text, its options, the cause, the option that gives the clean records, and the other one.
DOUBTS = {
    "a title": ("Our Shop\n" + SHOP, "", "line 1", "--skip 1", "--skip 0"),
    "two titles": (
        "Shop\nas,of,May\n" + SHOP,
        "--layout basket",
        "lines 1 and 2",
        "--skip 2",
        "--skip 0",
    ),
    "pandas' header": (
        "0,1,2\n" + lines(lambda at, row: ",".join([*row, "", ""][:3])),
        "--layout basket",
        "line 1",
        "--skip 1",
        "--skip 0",
    ),
    "units": (f"order,sku\nno.,code\n{ORDERS}", LONG, "line 2", "--skip-rows 1", "--skip-rows 0"),
    "totals": (
        f"order,sku\n{ORDERS}Total,11\n",
        LONG,
        "totals",
        "--skip-footer 1",
        "--skip-footer 0",
    ),
    "a footnote": (
        SHOP + "Source: our tills\n",
        "",
        "line 7",
        "--skip-footer 1",
        "--skip-footer 0",
    ),
    "ids": (
        lines(lambda at, row: ",".join([f"T{at * 7}", *row])),
        "",
        "counts up",
        "--id 1",
        "--no-id",
    ),
    "lengths": (
        lines(lambda at, row: ",".join([str(len(row)), *row])),
        "",
        "number of items",
        "--id 1",
        "--no-id",
    ),
    "NA": (SHOP.replace("\n", ",NA\n"), "", "line 1: 'NA'", "--missing 'NA'", "--missing ''"),
    "nan": (f"order,sku\n{ORDERS}1,nan\n", LONG, "line 13", "--missing 'nan'", "--missing ''"),
    "NULL as an id": (
        f"order,sku\n{ORDERS}NULL,ale\n",
        LONG,
        "line 13, column 'order'",
        "--missing 'NULL' --drop-missing-ids",
        "--missing ''",
    ),
    "an empty id": (f"order,sku\n{ORDERS},ale\n", LONG, "line 13", "--drop-missing-ids", None),
    "two forms of an id": (
        f"order,sku\n{ORDERS}1.0,ale\n",
        LONG,
        "also written '1'",
        "--floats whole",
        "--floats text",
    ),
    "lists": (
        "order,sku\n" + lines(lambda at, row: f"{at},{'|'.join(row)}"),
        LONG,
        "line 2, column 'sku'",
        "--split '|'",
        "--split ''",
    ),
    "Python's lists": (lines(lambda at, row: str(row)), "", "line 1", "--split ','", "--split ''"),
    "JSON's lists": (
        lines(lambda at, row: str(row).replace("'", '"')),
        "",
        "line 1",
        "--split ','",
        None,
    ),
    "PostgreSQL's arrays": (
        "order,sku\n" + lines(lambda at, row: f'{at},"{{{",".join(row)}}}"'),
        LONG,
        "line 2",
        "--split ','",
        "--split ''",
    ),
    "blanks": (
        SHOP.replace(",", " "),
        "--layout basket",
        "line 1",
        "--separator blank",
        "--split ''",
    ),
    "two separators": (SHOP * 9 + "ale;rum\n", "", "line 55", None, "--separator ','"),
    "a cut code": (f"order,sku\n{ORDERS}1,4.00638E+12\n", LONG, "cut off", None, "--floats text"),
}
TABLE_DOUBTS = {
    "types": (
        f"pet,stays\nnominal,nominal\n,class\n{PETS}",
        "lines 2 and 3",
        "--skip-rows 2",
        "--skip-rows 0",
    ),
    "joined files": (
        f"pet,stays\n{PETS[:7]}pet,stays\n{PETS[7:]}",
        "line 3",
        "--repeated-header drop",
        "--repeated-header keep",
    ),
}


@pytest.mark.parametrize("name", [*DOUBTS, *TABLE_DOUBTS])
def test_a_doubt_is_settled_either_way(rows, name):
    if name in DOUBTS:
        (content, given, cause, cleaning, other), clean = DOUBTS[name], BASKETS
    else:
        (content, cause, cleaning, other), given, clean = (
            TABLE_DOUBTS[name],
            "--layout table",
            RECORDS,
        )
    with pytest.raises(InputError, match=rf"data\.csv.*{re.escape(cause)}") as refusal:
        rows(content, **options(given))
    assert all(option in str(refusal.value) for option in (cleaning, other) if option)
    if cleaning:
        assert rows(content, **options(f"{given} {cleaning}")) == clean
    if other:
        assert rows(content, **options(f"{given} {other}")) != clean


@pytest.mark.parametrize("content", [PETS, "61,4.5\n34,7.25\n50,1.0\n"])
def test_a_header_like_a_record(rows, content):
    with pytest.raises(InputError, match=r"line 1.*--no-header.*--skip 0"):
        rows(content, layout="table")
    cells = [line.split(",") for line in content.split()]
    assert rows(content, layout="table", no_header=True) == [[f"1={a}", f"2={b}"] for a, b in cells]
    assert (
        len(rows(content, layout="table", skip=0, skip_rows=0, repeated_header="keep"))
        == len(cells) - 1
    )


@pytest.mark.parametrize(
    ("content", "given", "skip"),
    [
        ("Pet\npet,stays\n" + PETS, {"columns": "pet"}, 1),
        ("# pet,stays\n" + PETS, {"layout": "table"}, 0),
    ],
)
def test_two_lines_that_could_be_the_header(rows, content, given, skip):
    with pytest.raises(InputError, match=r"line 1 or line 2. Give --skip 0 or --skip 1"):
        rows(content, **given)
    assert len(rows(content, **given, skip=skip)) == 5


def test_a_long_file_without_a_header(rows):
    with pytest.raises(InputError, match="--no-header"):
        rows(ORDERS, id=1, item=2)
    assert rows(ORDERS, id=1, item=2, no_header=True) == BASKETS


def test_the_first_cell_of_a_basket_joins_lines_only_where_ids_are_needed(save):
    source = save("7,a,b\n8,b\n7,c\n", layout="basket", id=1)
    assert list(read(source)) == [["a", "b"], ["b"], ["c"]]
    joined = read(source, need_ids=True)
    assert (joined.ids, list(joined)) == (["7", "8"], [["a", "b", "c"], ["b"]])


def test_an_index_from_pandas_without_its_header(rows):
    content = "".join(f"{at},1,2,{at % 2 * 9 or ''}\n" for at in range(6))
    with pytest.raises(InputError, match="counts up"):
        rows(content, layout="basket")
    assert rows(content, layout="basket", id=1) == [["1", "2"], ["1", "2", "9"]] * 3


def test_a_comment_among_numbers(rows):
    with pytest.raises(InputError, match=r"line 3: '#late'.*--skip 0"):
        rows("1 2\n2 3\n#late\n", "a.dat")
    assert rows("1 2\n2 3\n#late\n", "a.dat", skip=0)[-1] == ["#late"]


def test_a_point_among_decimal_commas(rows):
    content = 'id,x\n1,1.250\n2,"2,5"\n'
    with pytest.raises(InputError, match=r"line 2, column 'x'.*--decimal"):
        rows(content, id="id", bins="x=2")
    assert rows(content, id="id", bins="x=2", decimal=",") == [["x=[2,inf)"]] * 2


@pytest.mark.parametrize(
    ("cell", "mark", "items"),
    [
        ("a; b;;", ";", ["a", "b"]),
        ("['a, b', \"it's\"]", ",", ["a, b", "it's"]),
        ('["caf\\u00e9", 7]', ",", ["7", "café"]),
        ('c("a", "b")', ",", ["a", "b"]),
        ("frozenset({'a', 'b'})", ",", ["a", "b"]),
        ("['a b' 'c']", "blank", ["a b", "c"]),
        ("[]", ",", []),
        ("(red) wine;(dry)", ";", ["(dry)", "(red) wine"]),
    ],
)
def test_lists_in_cells(rows, cell, mark, items):
    content = f"order\tsku\n1\t{cell}\n"
    assert rows(content, "a.tsv", id="order", item="sku", split=mark) == [items]


def test_lists_in_a_table_beside_a_binned_column(rows):
    found = rows("x;y\n1,5;a,b\n3;\n", bins="x=2", split=",")
    assert found == [["x=[-inf,2)", "y=a", "y=b"], ["x=[2,inf)"]]


@pytest.mark.parametrize(
    ("content", "given"),
    [
        ("pet,age\ncat,None\ndog,old\n", "--layout table"),
        ("x;y\n1,5;a\n5,1;a\n2,5;b\n", "--layout table"),
        ("x,y\n[0-10),a\n[10-20),b\n(20-30],b\n", "--layout table"),
        ('x,y\n"(0, 10]",a\n"(10, 20]",b\n"[20, 30)",b\n', "--layout table"),
        ("order,sku\n1,white bread\n1,bread\n2,rye bread\n", LONG),
        ("order,sku\n1,250.0\n1,401.9\n", LONG),
    ],
)
def test_ordinary_data_raises_no_doubt(rows, content, given):
    assert sum(map(len, rows(content, **options(given)))) >= content.count("\n") - 1
