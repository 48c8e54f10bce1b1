"""Files and objects as pandas, R and spreadsheets really leave them."""

from bisect import bisect_right
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.reading.bins import bin_labels
from pparm_smc.data.reading.lists import read_catalog
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.data.writing.writer import rewrite
from pparm_smc.errors import InputError

SHOP = "bread,milk\nmilk\nbread,jam,milk\ntea,jam\nmilk,tea\n"
LONG = {"id": "id", "item": "code"}


def test_codes_and_ids_that_pandas_made_floats(save):
    content = pd.DataFrame({"id": [1.0, 1, 2, 3], "code": [10, 11, None, 10]}).to_csv()
    baskets = read(save(content, **LONG))
    assert (baskets.ids, baskets.names) == (["1.0", "2.0", "3.0"], ["10.0", "11.0"])
    baskets = read(save(content, **LONG, floats="whole"))
    assert (baskets.ids, list(baskets)) == (["1", "2", "3"], [["10", "11"], [], ["10"]])
    assert read(save(content, id="id", floats="whole")).names == ["code=10", "code=11"]
    assert read(save(content, id="id,Unnamed: 0", floats="whole")).ids[:2] == ["1|0", "1|1"]


def test_an_inserted_code_is_written_like_the_others(save, tmp_path):
    source = save("id,code\n1,10.0\n2,11.0\n", **LONG, floats="whole")
    rewrite(source, Baskets.of([["10", "11"], ["11"]], ["1", "2"]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,code\n1,10.0\n1,11.0\n2,11.0\n"


def test_round_numbers_from_r(save):
    baskets = read(save('"id";"code"\n1e+05;"1e+05"\n1,2e+07;2e+05\n', **LONG, floats="whole"))
    assert (baskets.ids, list(baskets)) == (["100000", "12000000"], [["100000"], ["200000"]])


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        ("1,2.0\n2,\n", "a.csv", {}),
        (",0,1\nx,1,2.0\nx,2,\n", "a.csv", {}),
        ("tid,0,1\n7,1,2.0\n8,2,\n", "a.csv", {"id": 1, "skip": 1}),
        ("tid,a,b\n7,1,2.0\n8,2,\n", "a.csv", {"id": "tid"}),
        ('"1" "2"\n"2"\n', "a.csv", {}),
    ],
)
def test_baskets_from_pandas_and_arules(rows, content, name, options):
    assert rows(content, name, layout="basket", floats="whole", **options) == [["1", "2"], ["2"]]


def test_padded_baskets_in_unicode_text(rows):
    content = "whole milk\ttea\r\ntea\t\r\nwhole milk\t\r\n".encode("utf-16")
    assert rows(content, "a.txt", encoding="utf-16")[0] == ["tea", "whole milk"]


@pytest.mark.parametrize(
    "title", ["Shop sales 2024", "Sales of May,,", "Exported: today", "items", "Item 1,Item 2"]
)
@pytest.mark.parametrize("name", ["a.csv", "a.dat"])
def test_a_title_above_baskets_is_asked_about(rows, title, name):
    content = f"{title}\n{SHOP}"
    content = content.replace(",", " ").replace("Item ", "Item") if name == "a.dat" else content
    with pytest.raises(InputError, match=r"line 1.*--skip 1"):
        rows(content, name, layout="basket")
    assert rows(content, name, skip=1) == rows(SHOP)


@pytest.mark.parametrize(
    "content",
    [
        "7\n" + SHOP,
        "Whole milk\n" + SHOP * 50 + "Whole milk\n",
        "Whole milk\n" + SHOP + "figs\nnuts\n",
        "Merlot 2019\n" + SHOP + "Rioja 2020\n",
        "item1\nitem2,item3\nitem2\nitem3\n",
    ],
)
def test_a_rare_first_basket_is_no_title(rows, content):
    assert len(rows(content, layout="basket")) == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [",,\n,Report,\n,x,y\n,a,b\n", ",,x,y\n1,2,a,b\n", ",Unnamed: 0.1,Unnamed: 0,x,y\n0,0,0,a,b\n"],
)
def test_margins_and_indexes_hold_no_items(rows, content):
    assert rows(content, layout="table") == [["x=a", "y=b"]]


def test_german_truth_values(rows):
    assert rows("a;b\nWAHR;FALSCH\n", layout="onehot") == [["a"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,code\n1.23457E+11,a\n", LONG, "digits a spreadsheet has cut off"),
        ("id;code\n1;4,00638E+12\n", LONG, "digits a spreadsheet has cut off"),
        ("id,code\n1,\"['a', 'b']\"\n2,['a']\n", LONG, "a list of items"),
        ('id,code\n1,"{a,b}"\n2,{a}\n', LONG, "a list of items"),
        ('"a,b"\n"b,c"\n"c,a"\n', {"layout": "basket"}, "a list of items"),
        ("Report,2024\n,\nx,y\na,b\na,c\n", {"layout": "table"}, "--skip 0 or --skip 2"),
        ("x,y\na,b\n,\nSource: a survey,\n", {"layout": "table"}, "line 4: .*footnote"),
        ("x;y\na;1\nSumme;1\n", {"layout": "table"}, "line 3: .*totals"),
    ],
)
def test_what_would_be_misread_is_refused(rows, content, options, message):
    with pytest.raises(InputError, match=message):
        rows(content, **options)


def test_names_with_commas_are_not_baskets(rows):
    assert len(rows('id,code\n1,"Diabetes, type 1"\n2,"Diabetes, type 2"\n3,Flu\n', **LONG)) == 3


@pytest.mark.parametrize(
    "content", ["a;;\nb;;\n;;\n", ",0\n0,a\n1,b\n", '"","x"\n"1","a"\n"2","b"']
)
def test_catalogs_from_other_programs(save, content):
    assert read_catalog(save(content).path, "utf-8") == ["a", "b"]


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 7), pd.Index([5, 6])])
def test_an_index_in_parquet_reads_as_in_the_frame(tmp_path, index):
    path = tmp_path / "data.parquet"
    pd.DataFrame({"a": [True, None], "b": [True, True]}, index.rename("who")).to_parquet(path)
    assert list(read(make_source(path))) == [["a", "b"], ["b"]]
    assert read(make_source(path, id="who")).ids == ["5", "6"]


def test_a_series_of_baskets_with_ids_and_gaps():
    series = pd.Series([np.array([1, 2]), np.nan], pd.Index(["x", "y"], name="who"))
    assert list(read(make_source(), series)) == [["1", "2"], []]
    assert read(make_source(id="who"), series, need_ids=True).ids == ["x", "y"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[True, False], [False, True]], {}, "one-hot"),
        ([[1, 0, 1], [0, 0, 1]], {}, "one-hot"),
        ({"id": [1, 2], "code": ["a", "b"]}, LONG, "DataFrame"),
        (pd.Series(["a", "b"]).groupby([1, 1]), {}, "not Series"),
    ],
)
def test_objects_that_are_not_baskets(data, options, message):
    with pytest.raises(InputError, match=message):
        read(make_source(**options), data)


@given(
    st.lists(st.decimals(-20, 20, places=2) | st.sampled_from([0, 7, -9, Decimal("0.1")])),
    st.sampled_from([".", ",", "float64", "float32", "parquet"]),
)
def test_bins_agree_with_exact_decimals(save, tmp_path, values, form):
    cuts = ["-3", "0", "0.1", "7"]
    options = {"bins": {"x": cuts}, "missing": ["-9", "-9.00", "-9,00"]}
    frame = pd.DataFrame({"x": np.array(values, "float32" if form == "float32" else float)})
    if form == "parquet":
        frame.to_parquet(tmp_path / "x.parquet")
        found = read(make_source(tmp_path / "x.parquet", **options))
    elif form in ".,":
        content = "x;y\n" + "".join(f"{value};a\n".replace(".", form) for value in values)
        found = read(save(content, **options, columns="x"))
    else:
        found = read(make_source(**options, decimal=","), frame)
    labels = [bin_labels(cuts)[bisect_right([*map(Decimal, cuts)], value)] for value in values]
    expected = [[f"x={label}"] * (value != -9) for value, label in zip(values, labels, strict=True)]
    assert list(found) == expected
