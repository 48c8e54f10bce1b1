import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc import limits
from pparm_smc.data.catalog import load_catalog
from pparm_smc.data.reading.lists import read_catalog, read_labels
from pparm_smc.data.reading.reader import read, resolve_layout
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError, LimitError
from tests.data.conftest import AS_WRITTEN

CLEAN = [["a", "b c"], ["b c"], ["a", "b c", "d"]]


@pytest.mark.parametrize(
    "content",
    [
        "a,b c\nb c\nd,a,b c",
        "\ufeffa,b c\r\nb c\r\nd,a,b c\r\n",
        "a,b c\rb c\rd,a,b c\r",
        "a;b c\nb c\nd;a;b c\n",
        "a\tb c\nb c\nd\ta\tb c\n",
        "a|b c\nb c\nd|a|b c\n",
        "sep=;\na;b c\nb c\nd;a;b c\n",
        "a,b c,\nb c,,\n,,\nd,a,b c\n,,\n",
        '\n\na,a,b c\n  \n"",""\nb c\nd,,a,b c\n',
        ' a , "b c" \n"b c"\nd,"a",b c\xa0\n',
        ",0,1,2\n0,a,b c,\n1,b c,,\n2,d,a,b c\n",
        '"","V1","V2","V3"\n"1","a","b c",\n"2","b c",,\n"3","d","a","b c"\n',
        "Item 1;Item 2;Item 3\na;b c;\nb c;;\nd;a;b c\n",
    ],
)
def test_csv_as_people_save_it(rows, content):
    assert rows(content) == CLEAN


@given(
    st.lists(st.lists(st.text('ab é,;"\n#0' + "x" * 5, max_size=90), max_size=5), max_size=8),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_agrees_with_the_csv_module(rows, tiny_blocks, table, separator, quoting):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows(table)
    expected = [sorted({cell.strip() for cell in row} - {""}) for row in table]
    found = rows(stream.getvalue(), layout="basket", separator=separator, **AS_WRITTEN)
    assert found == [row for row in expected if row]


@given(st.lists(st.text("0123 \t", max_size=30), max_size=8))
def test_blanks_agree_with_split(rows, tiny_blocks, lines):
    expected = [sorted(set(line.split())) for line in lines if line.strip()]
    assert rows("\n".join(lines), "data.dat", **AS_WRITTEN) == expected


def test_names_of_every_length_stay_apart(rows):
    names = [stem + last for size in range(80) for stem in ["n" * size] for last in "ab"]
    assert rows(" ".join(names) + "\n" + " ".join(names), "data.txt") == [sorted(names)] * 2


def test_names_are_text_in_nfc_with_case_kept(rows):
    assert rows("007,7,A,a,e\u0301,\xe9\n7\n") == [["007", "7", "A", "a", "\xe9"], ["7"]]


def test_an_inch_mark_is_no_quote(rows):
    assert rows('12" pizza,"a,b"\n9" pizza\n"a,b"\n') == [
        ['12" pizza', "a,b"],
        ['9" pizza'],
        ["a,b"],
    ]


@pytest.mark.parametrize("name", ["data.dat", "data.csv"])
def test_empty_mark_and_empty_file(rows, name):
    assert rows("1\n#empty\n\n#empty \n2\n", name) == [["1"], [], [], ["2"]]
    assert rows("", name) == rows("\n\n", name) == []


def test_spmf_names_and_comments(rows):
    head = '@CONVERTED_FROM_TEXT\n@ITEM=1=whole milk\n@ITEM=2=a=b\n#a "note\n%note\n'
    assert rows(head + "1 2 3\n?1\n", "data.txt") == [["3", "a=b", "whole milk"], ["?whole milk"]]


def test_tags_among_names_are_items(rows):
    assert rows("# a note\n#sun #sea\n@ann sea\n", "a.txt") == [["#sea", "#sun"], ["@ann", "sea"]]


def test_gzip_and_encodings(rows):
    assert rows(gzip.compress(b"1 2\n3\n"), "data.DAT.gz") == [["1", "2"], ["3"]]
    for encoding in ("cp1252", "utf-16"):
        content = "a\r\na\tcafé\r\n".encode(encoding)
        assert rows(content, encoding=encoding, layout="basket") == [["a"], ["a", "café"]]
        with pytest.raises(InputError, match=r"line [12]: is not utf-8 text.*--encoding"):
            rows(content)


def test_a_separator_that_first_shows_late(rows, tiny_blocks):
    assert rows("a\n" * 40 + "a;b\n", layout="basket")[-1] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('a\nb,"c\nd\n', "data.csv", "line 2: a quote is never closed"),
        ('a\nb,"c\nd,"e"\n', "data.csv", "line 2: a cell starts with a quote"),
        ("a,b;c\nd;e;f,g\n", "data.csv", "--separator ';' or --separator ','"),
        ("a,b\nc,d,e\n", "data.txt", "--separator ','"),
        ("whole milk\tjam\n", "data.txt", "--separator tab"),
        ("1 2\n3 4 5\n", "data.csv", "--separator blank"),
        ("1 -1 2 -1 -2\n", "data.txt", "sequences"),
        ("Sales of May\n" + "1 2\n" * 9, "data.dat", "--skip 1"),
        ("Sales of May\n\n" + "a,b\nb\n" * 9, "data.csv", "--skip 1"),
        ("# Made in May\n# by us\na,b\n", "data.csv", "--skip 2"),
        ("0,1,2\n5,6,\n1,2,7\n", "data.csv", "--skip 1"),
        (b"a\n\nb\xff\n", "data.csv", "line 3: is not utf-8"),
        (b"a\nb\0\n", "data.dat", "line 2: is not utf-8"),
        (gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "data.dat.gz", "not a whole gzip"),
        (b"1 2\n", "data.dat.gz", "not a whole gzip"),
        (b"PK", "data.xls", "Save it as CSV"),
    ],
)
def test_refusals_name_the_cause(rows, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        rows(content, name, layout="basket")
    assert name in str(refusal.value)


def test_skip_settles_a_title(rows, tiny_blocks):
    content = 'Sales of "May\n' * 4 + "1 2\n" * 9
    assert rows(content, "data.dat", skip=4) == [["1", "2"]] * 9


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"none\.csv: cannot be read"):
        read(make_source(tmp_path / "none.csv"))


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n" * 7 + "z\n" * 93,
        "z\n" * 93 + "x,y\n" * 7,
        "a,b\n" * 3 + "a\nc\n",
        "a,b\na,b\nb\nc\n",
        "a,b,c\na,b,c\na,b\nb,c,d\na,b,c\n",
        "a,b,c\nd\ne,f\n",
        "a,b\n#empty\n",
    ],
)
def test_rows_that_vary_throughout_are_baskets(save, content):
    assert resolve_layout(save(content)) == "basket"


@pytest.mark.parametrize(
    "content",
    [
        "a,b\nc,d\n",
        "a,b\na,b\n",
        "a\nb\n",
        "a,b\n0,1\n1,1\n",
        "id,x,y\n1,a,b\n2,a\n3,b,b\n4,b,a\n",
        "id,x,y\n1,a,\n2,,\n3,b,b\n",
        "A title\n\nid,x,y\n1,a,b\n2,a,c\n",
        "A title,,\nMay,2024,\nid,x,y\n1,a,\n2,a,c\n",
        '"x","y"\n"1","a","b"\n"2","a","c"\n',
        "y,n,y\ny,,n\n,y,\nn,n,\n",
        "x,y\na,b\n#empty,\n",
        "a,b\n" * 99 + "a\n",
    ],
)
def test_other_csv_gets_the_choices(save, content):
    with pytest.raises(InputError, match=r"--layout basket.*--layout table.*onehot.*--item"):
        read(save(content))


def test_limits(rows, monkeypatch):
    longest = "é" * (limits.MAX_NAME_BYTES // 2)
    assert rows(longest, "a.dat") == [[longest]]
    with pytest.raises(LimitError, match=r"line 2: .* that a name may have"):
        rows(f"a\n{longest}x", "a.dat")
    with pytest.raises(LimitError, match="line 2: is longer than"):
        rows("1\n" + "1 " * (limits.MAX_LINE_BYTES // 2 + 1), "a.dat")
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**20)
    with pytest.raises(LimitError, match="expands more than"):
        rows(gzip.compress(b"1\n" * 2**23), "a.dat.gz")
    monkeypatch.setattr(limits, "MAX_DISTINCT_ITEMS", 3)
    assert rows("1 2 3", "a.dat") == [["1", "2", "3"]]
    with pytest.raises(LimitError, match="more than 3 distinct"):
        rows("1 2 3 4", "a.dat")


def test_catalog(save):
    path = save('\ufeffb \r\n\r\n"a, ""x"""\r\nb\r\nc,d').path
    assert read_catalog(path, "utf-8") == ['a, "x"', "b", "c,d"]
    with pytest.raises(InputError, match="names no item"):
        read_catalog(save("\n").path, "utf-8")


@pytest.mark.parametrize(
    "content", ["sku,aisle\n1,a\n2,b\n", "a;b\nc;d\n", "a,b,c", "1 2 3\n2 3\n", '["a", "b"]']
)
def test_a_catalog_is_a_list_of_items(save, content):
    with pytest.raises(InputError, match=r"line 1: .* one item a line"):
        read_catalog(save(content).path, "utf-8")


def test_catalogs_of_bins_and_of_objects(save):
    bins = ["age=[-inf,18)", "age=[18,inf)"]
    assert load_catalog(save("\n".join(bins)).path, "utf-8") == bins
    assert load_catalog({" a", None}, "utf-8") == ["a"]
    for catalog in (5, [["a", "b"]], np.eye(2)):
        with pytest.raises(InputError, match="flat list of items"):
            load_catalog(catalog, "utf-8")


def test_labels(save):
    assert read_labels(save("Products\n1,a,x\n2,b,y\n").path, "utf-8") == {"1": "a", "2": "b"}
    for content in ('007,"Milk, whole"\n8,Jam\n', "007;Milk, whole\n\n8;Jam\n8;Jam\n"):
        assert read_labels(save(content).path, "utf-8") == {"007": "Milk, whole", "8": "Jam"}
    for content, message in [
        ("1,a\n1,b\n", "line 2.*two labels"),
        ("1,a\n2,b\n3,c,d\n", "line 3: has more cells"),
    ]:
        with pytest.raises(InputError, match=message):
            read_labels(save(content).path, "utf-8")


@pytest.mark.parametrize("name", ["retail.dat", "mushroom.dat", "groceries.csv"])
def test_public_baskets(public_data, name):
    lines = (public_data / name).read_text().splitlines()
    cells = csv.reader(lines) if name.endswith("csv") else map(str.split, lines)
    expected = [sorted(set(map(str.strip, row))) for row in cells]
    assert list(read(make_source(public_data / name))) == expected


@pytest.mark.parametrize("start", [0, 3000, 6000])
def test_public_baskets_padded_by_a_spreadsheet(public_data, rows, start):
    lines = (public_data / "groceries.csv").read_text().splitlines()[start : start + 3000]
    padded = "".join(
        line.replace(",", ";") + ";" * (31 - line.count(",")) + "\r\n" for line in lines
    )
    assert rows(padded) == rows("\n".join(lines))
