import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pparm_smc.data.reading import columns as typed_data
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError

MARKS = pd.DataFrame({"b": [1, 0, 0, 1], "a": [1, 0, 1, 0], 7: [0, 0, 1, 0]})
MARKED = [["a", "b"], [], ["7", "a"], ["b"]]


def given(data, **options):
    return read(make_source(**options), data)


@pytest.fixture(params=["frame", "parquet", "arrow"])
def typed(request, tmp_path):
    """Read a DataFrame as it is, through Parquet, or as an Arrow table."""

    def typed(frame, **options):
        if request.param == "frame":
            return given(frame, **options)
        table = pa.Table.from_pandas(frame.rename(columns=str))
        if request.param == "arrow":
            return given(table, **options)
        pq.write_table(table, tmp_path / "data.parquet", row_group_size=2)
        return read(make_source(tmp_path / "data.parquet", **options))

    return typed


def test_values_become_text():
    baskets = [[1, "1", " 1", 1.0, np.int8(1)], (True, 1), {None, np.nan, pd.NA, ""}, iter([b"x"])]
    assert list(given(iter(baskets))) == [["1"], ["1", "True"], [], ["x"]]
    assert list(given(pd.Series([["a", "?"]]), missing="?")) == [["a"]]


def test_a_mapping_has_ids(save):
    baskets = given({1: ["a"], ("x", 2): ["b"], "1": ["c"]})
    assert (baskets.ids[0], list(baskets)) == ("1", [["a", "c"], ["b"]])
    assert baskets.ids[1:] == read(save("p,q,r\nx,2,b\n", id="p,q", item="r")).ids


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([["a"], "bc"], "basket 2: a basket is a list of items, not str"),
        ([{"a": 0}], "not dict"),
        ([[], [["b"]]], "basket 2: .*not list"),
        (5, "not int"),
        (np.eye(2, dtype=bool), "no item names"),
        ([["a"], [], ["b", "c\0"]], "basket 3: .* NUL"),
        ([["\ud800"]], "not valid Unicode"),
        ({"a": [], None: []}, "basket 2: the id is empty"),
    ],
)
def test_what_is_not_baskets(data, message):
    with pytest.raises(InputError, match=message):
        given(data)


def test_vertical_lists_need_ids():
    with pytest.raises(InputError, match="mapping from ids"):
        read(make_source(), [["a"]], need_ids=True)


@pytest.mark.parametrize(
    "kind", [bool, int, float, object, "boolean", "Int8", "Sparse[bool]", "Sparse[int]"]
)
def test_onehot_frames(kind, monkeypatch):
    monkeypatch.setattr(typed_data, "BLOCK_ROWS", 3)
    assert list(given(MARKS.astype(bool if kind == "Sparse[bool]" else int).astype(kind))) == MARKED


def test_onehot_frames_in_other_forms():
    by_rows = pd.DataFrame(np.ascontiguousarray(MARKS), columns=MARKS.columns, copy=False)
    mostly_ones = MARKS.astype(pd.SparseDtype(int, 1))
    for frame in (by_rows, mostly_ones, MARKS.astype({"a": bool}), MARKS.replace(0, np.nan)):
        assert list(given(frame)) == MARKED


def test_typed_onehot(typed):
    assert list(typed(MARKS.astype(bool).set_axis([5, 3, 9, 1]))) == MARKED
    with pytest.raises(InputError, match=r"row [23], column 'a': '3' is not 0, 1"):
        typed(MARKS.assign(a=[1, 0, 3, 0]))


def test_typed_table(typed):
    frame = pd.DataFrame(
        {
            "id": ["007", "7", "007"],
            "code": [17850, None, 3],
            "dose": np.array([0.7, 0.5, np.nan], dtype=np.float32),
            "sex": pd.Categorical(["f", None, "f"], categories=["f", "m"]),
        }
    ).set_index("id")
    baskets = typed(frame, id="ID", bins="dose=0.7")
    assert baskets.ids == ["007", "7"]
    assert list(baskets) == [
        ["code=17850", "code=3", "dose=[0.7,inf)", "sex=f"],
        ["dose=[-inf,0.7)"],
    ]
    with pytest.raises(InputError, match="several layouts"):
        typed(frame)


def test_typed_long_and_lists(typed):
    long = pd.DataFrame({"order": [2, 1, 2], "sku": ["a", "b", "c"]})
    assert list(typed(long, id="order", item="sku")) == [["a", "c"], ["b"]]
    lists = pd.DataFrame({"order": [1, 2, 3, 1], "skus": [None, ["b", "a"], [], ["c", None]]})
    assert list(typed(lists[["skus"]])) == [[], ["a", "b"], [], ["c"]]
    assert list(typed(lists, id="order")) == [["c"], ["a", "b"], []]
    assert list(typed(lists, id="order", layout="table")) == [["skus=c"], ["skus=a", "skus=b"], []]


def test_padded_baskets_in_columns(typed):
    assert list(typed(pd.DataFrame([["b", "a"], ["c", None]]), layout="basket")) == [
        ["a", "b"],
        ["c"],
    ]


def test_a_data_set_keeps_its_keys_as_text_and_all_its_columns(tmp_path):
    for site, columns in {"007": {"x": ["a"]}, "7": {"x": ["b"], "y": ["c"]}}.items():
        (tmp_path / f"site={site}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"site={site}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    baskets = read(make_source(tmp_path, layout="table"))
    assert list(baskets) == [["site=007", "x=a"], ["site=7", "x=b", "y=c"]]


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="needs pyarrow 18")
def test_uuid_columns_read_as_their_text():
    person = uuid.UUID(int=5)
    table = pa.table({"id": pa.array([person.bytes], pa.uuid()), "x": ["a"]})
    assert given(table, id="id").ids == [str(person)]


def test_what_is_not_parquet(save, tmp_path):
    with pytest.raises(InputError, match="without Parquet files"):
        read(make_source(tmp_path))
    with pytest.raises(InputError, match="No such file"):
        read(make_source(tmp_path / "none.parquet"))
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(save("a,b\n", "data.parquet"))
