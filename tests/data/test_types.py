"""Workbooks, ARFF, JSON lines, zips, standard input, and what other programs put in Parquet."""

import datetime
import io
import json
import subprocess
import sys
import uuid
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pparm_smc import limits
from pparm_smc.data.catalog import load_labels
from pparm_smc.data.names import clean
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError, LimitError


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def archive(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name.replace("_", "."), content)
    return stream.getvalue()


def test_a_workbook_with_a_title_a_margin_and_types(rows):
    day = datetime.date(2024, 5, 1)
    table = [["Visits"], [], [None, "code", "day", "dose"], [None, 7.0, day, 1.234], [None, "007"]]
    expected = [["code=7", "day=2024-05-01", "dose=[-inf,2)"], ["code=007"]]
    assert rows(workbook(data=table), "a.xlsx", bins="dose=2") == expected
    with pytest.raises(InputError, match=r"row 4, column 'dose'.*--decimal"):
        rows(workbook(data=table), "a.xlsx", bins="dose=2", decimal=",")


def test_one_of_several_sheets_must_be_named(rows):
    content = workbook(May=[["a", "b"], ["b"]], June=[["c"]])
    with pytest.raises(InputError, match=r"'May', 'June'. Name one with --sheet"):
        rows(content, "a.xlsx", layout="basket")
    assert rows(content, "a.xlsx", layout="basket", sheet="may") == [["a", "b"], ["b"]]


def test_labels_in_a_workbook(save):
    assert load_labels(save(workbook(x=[[7, "Jam", 1]]), "a.xlsx").path, "utf-8") == {"7": "Jam"}


def test_bombs_are_refused(rows, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_CELL_ALLOWANCE", 2**16)
    with pytest.raises(LimitError, match="nearly empty"):
        rows(workbook(x=[{"XFD": 1}] * 20), "a.xlsx", layout="basket")
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 2**20)
    for name in ("a.zip", "a.xlsx"):
        with pytest.raises(LimitError, match="expands more than"):
            rows(archive(a_csv=bytes(2**23)), name)


ARFF = "% A note\n@RELATION\tr\n{}\n@DATA\n{}\n"


def test_arff(rows):
    head = "@attribute 'the sky' {clear,'a, b'}\n@attribute\tn INTEGER\n@attribute x real"
    content = ARFF.format(head, "clear,1.5,7.0\n% more\n'a, b',?,0.5\n{1 3}")
    assert rows(content, "a.arff") == [
        ["n=1.5", "the sky=clear", "x=7"],
        ["the sky=a, b", "x=0.5"],
        ["n=3", "the sky=clear", "x=0"],
    ]


def test_arff_of_marks(rows):
    assert rows(ARFF.format("@attribute a {t}\n@attribute b {t}", "t,?"), "a.arff") == [["a"]]
    content = ARFF.format("@attribute a {0,1}\n@attribute b {0,1}", "{1 1}")
    with pytest.raises(InputError, match="--layout onehot"):
        rows(content, "a.arff")
    assert rows(content, "a.arff", layout="onehot") == [["b"]]


def test_json_lines(rows):
    content = '["a", 7.0, 12345678901234567890.0]\n\n[]\n[null, 7]\n'
    assert rows(content, "a.ndjson") == [["12345678901234567890", "7", "a"], [], ["7"]]
    content = '{"id": 1, "skus": ["a", "b"]}\n{"note": {"x": 1}, "skus": "c", "id": 2}\n{"id": 3}'
    assert rows(content, "a.jsonl", id="id", item="skus") == [["a", "b"], ["c"], []]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"PK", "a.xlsx", "not a whole zip"),
        (archive(a_csv="a"), "a.xlsx", "cannot be read as a workbook"),
        (archive(a_csv="a", b_csv="b"), "a.zip", "holds 2 files"),
        (archive(a_zip="a"), "a.zip", ".zip is not read"),
        (archive(a_csv="a,b\n" * 99)[:-30], "a.zip", "not a whole zip"),
        (ARFF.format("@attribute a {x}", "x\ny"), "a.arff", "line 6: is not valid ARFF"),
        ("a,b\n", "a.arff", "is not valid ARFF"),
        ('["a"]\n["b"\n', "a.jsonl", "line 2: is not valid JSON"),
        ("[" * 10**5, "a.jsonl", "line 1: is not valid JSON"),
        ('["a"]\n{"b": 1}\n', "a.jsonl", "line 2: all lines must be lists"),
        ('["a"]\n[["b"]]\n', "a.jsonl", "line 2: .*a record or a list of lists"),
        ('{"a": {"b": 1}}\n', "a.jsonl", "line 1, column 'a': .*a record or a list of lists"),
    ],
    ids=range(12),
)
def test_refusals_name_the_cause(rows, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        rows(content, name, layout="basket")


def test_a_zip_is_read_as_the_type_of_its_file(rows):
    assert rows(archive(a_dat="1 2\n2\n"), "a.zip") == [["1", "2"], ["2"]]
    assert rows(archive(a_xlsx=workbook(x=[[1, 2]])), "a.zip", layout="basket") == [["1", "2"]]


@pytest.mark.parametrize("files", [["-", "--parties", "3"], ["a.dat", "-", "b.dat"]])
def test_standard_input_reaches_a_party(tmp_path, files):
    for name in ("a.dat", "b.dat"):
        (tmp_path / name).write_text(f"{name}\n")
    command = [sys.executable, "-m", "pparm_smc", "mine", *files, "--min-count", "3", "--json"]
    done = subprocess.run(command, input=b"1 2\n1 2 3\n2 1\n", capture_output=True, cwd=tmp_path)
    found = {tuple(each["items"]): each["count"] for each in json.loads(done.stdout)["itemsets"]}
    assert found == {("1",): 3, ("2",): 3, ("1", "2"): 3}


@pytest.mark.parametrize(
    ("digits", "spelled"),
    [("7.000", "7"), ("7.50", "7.5"), ("1E+2", "100"), ("-0.0", "0"), ("0.00001", "1e-05")],
)
def test_a_number_has_one_spelling_whatever_its_type(digits, spelled):
    assert clean(Decimal(digits)) == clean(float(digits)) == spelled
    table = pa.table({"x": pa.array([Decimal(digits)], pa.decimal128(20, 10))})
    assert read(make_source(layout="table"), table).names == [f"x={spelled}"]


def test_categories_as_polars_hands_them_over():
    values = pa.array(["a", "unused", "b"], pa.string_view())
    codes = pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.uint32()), values)
    baskets = read(make_source(layout="table"), pa.table({"x": codes}))
    assert (baskets.names, list(baskets)) == (["x=a", "x=b"], [["x=b"], [], ["x=a"]])


def test_frames_backed_by_arrow():
    frame = pd.DataFrame({"a": [True, None, False]}, dtype="bool[pyarrow]")
    assert list(read(make_source(), frame)) == [["a"], [], []]
    person = uuid.UUID(int=5)
    columns = {"id": pa.array([person.bytes], pa.uuid()), "x": [["a", "b"]]}
    baskets = read(make_source(id="id"), pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype))
    assert (baskets.ids, list(baskets)) == ([str(person)], [["a", "b"]])


def test_folder_keys_that_the_files_hold_too(tmp_path):
    for year, site in ((2024, "007"), (2025, "x")):
        folder = tmp_path / f"year={year}" / f"site={site}"
        folder.mkdir(parents=True)
        columns = {"year": [year], "site": pa.array([site], pa.large_string())}
        pq.write_table(pa.table(columns), folder / "0.parquet")
    assert list(read(make_source(tmp_path, layout="table"))) == [
        ["site=007", "year=2024"],
        ["site=x", "year=2025"],
    ]


@pytest.mark.parametrize("part", ["", "day=1"])
def test_a_delta_table_is_refused(tmp_path, part):
    for folder in ("_delta_log", "day=1"):
        (tmp_path / folder).mkdir()
    pq.write_table(pa.table({"x": ["a"]}), tmp_path / "day=1" / "0.parquet")
    with pytest.raises(InputError, match=r"Delta Lake table.*deleted rows"):
        read(make_source(tmp_path / part, layout="table"))


def test_columns_of_numbers_are_codes_or_marks_as_every_row_says():
    def given(*codes):
        return list(read(make_source(id="id"), pa.table({"id": [1, 2], "sex": codes})))

    assert given(8507, 8532) == [["sex=8507"], ["sex=8532"]]
    assert given(0, 1) == [[], ["sex"]]
    with pytest.raises(InputError, match=r"row 1: .*--layout table"):
        given(1, 2)
