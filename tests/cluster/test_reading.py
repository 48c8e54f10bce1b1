"""The workers together hold the records that one reader would find."""

import os
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pparm_smc.cluster import shards
from pparm_smc.cluster.pieces import cut
from pparm_smc.cluster.shards import read_on_cluster
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError
from pparm_smc.util.conditions import Condition, RowFilter
from tests import oracle
from tests.cluster.support import some_baskets, write_files, write_long

BASKETS = some_baskets(1)


@pytest.fixture
def records(cluster):
    """Fetches the records, as only a test does, and compares them with the local reader's."""

    def fetch(path, **options):
        with read_on_cluster(make_source(path, dask=cluster.address, **options)) as data:
            held = data.cluster.gather(data.shards)
        whole = read(make_source(path, **options))
        assert (len(data), data.names) == (len(whole), whole.names)
        assert data.item_counts().tolist() == whole.item_counts().tolist()
        assert sorted(one for shard in held for one in shard.ids or []) == sorted(whole.ids or [])
        rows = sorted(row for shard in held for row in shard)
        assert rows == sorted(whole)
        return rows

    return fetch


def test_baskets_in_one_file_are_cut_by_row_groups(records, tmp_path):
    path = write_files(tmp_path / "d", {"items": [*BASKETS, [], None]}, files=1) / "00.parquet"
    assert len(cut(make_source(path), 4)) > 3
    assert records(path) == sorted([*BASKETS, [], []])


@pytest.mark.parametrize("strict", [True, False])
def test_the_workers_filter_their_rows(cluster, tmp_path, strict):
    path = write_files(tmp_path / "d", {"n": [1, 2, 1, 3], "v": list("wxyz")}, files=2)
    source = make_source(path, dask=cluster.address, id="n", item="v")
    with read_on_cluster(source, RowFilter((Condition.parse("n < 2"),), strict=strict)) as data:
        assert (len(data), data.names, data.filtered_by) == (1, ["w", "y"], ("n",))


@pytest.mark.parametrize("hands", [2, 3, 16])
def test_rows_of_one_id_in_many_files_are_one_record(records, tmp_path, monkeypatch, hands):
    monkeypatch.setattr(shards, "_HANDS", hands)
    path = write_long(tmp_path / "d", BASKETS)
    assert records(path, id="order", item="item") == sorted(BASKETS)


def test_ids_are_compared_as_clean_text_with_folder_keys(records, tmp_path):
    write_files(tmp_path / "d/shop=007", {"n": ["1", "2", " 1", "2 "], "v": list("wxyz")}, files=2)
    write_files(tmp_path / "d/shop=7", {"n": ["1"], "v": ["w"], "late": ["k"]}, files=1)
    assert records(tmp_path / "d", id="shop,n") == [
        ["late=k", "v=w"],
        ["v=w", "v=y"],
        ["v=x", "v=z"],
    ]


def test_an_item_that_no_record_has_outlasts_the_shuffle(records, tmp_path):
    columns = {"id": [1, 2, 3, 1, 2, 3], "a": [1, 0, 0, 0, 1, 0], "never": [0] * 6}
    assert records(write_files(tmp_path / "d", columns), id="id") == [[], ["a"], ["a"]]


@pytest.mark.parametrize("options", [{"layout": "table"}, {"id": "id", "item": "item"}])
def test_no_rows(records, tmp_path, options):
    empty = pa.array([], pa.string())
    pq.write_table(pa.table({"id": empty, "item": empty}), tmp_path / "d.parquet")
    assert records(tmp_path / "d.parquet", **options) == []


def test_the_header_shows_the_cut_points(cluster, tmp_path):
    path = write_files(tmp_path / "d", {"price": ["1.234", "3", "2,5"], "x": list("abc")})
    source = make_source(path, dask=cluster.address, bins="price=10.0", decimal=",")
    with read_on_cluster(source) as data:
        assert data.header == (("price", "x"), ("price=10",))
        assert data.counts["price=[10,inf)"] == 1


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"p": ["2,5", "1.234", "2.5"]}, {"bins": "p=10"}, "01.parquet, row 1, column 'p': '1.234"),
        ({"a": [0] * 95 + [2] * 55}, {}, "01.parquet, row 46, column 'a': '2' is not 0, 1"),
        (
            {"id": [1] * 95 + [None] * 55, "item": ["x"] * 150},
            {"id": "id", "item": "item"},
            "01.parquet, row 46, column 'id': the id is empty",
        ),
        ({"a": list("xyz"), "b": list("xyz")}, {}, "d: could have several layouts"),
        ({"a": list("xyz")}, {"id": "a", "item": "b"}, "d: has no column 'b'"),
    ],
)
def test_the_first_fault_is_named_by_file_and_row(records, tmp_path, columns, options, message):
    with pytest.raises(InputError, match=message):
        records(write_files(tmp_path / "d", columns), **options)


def test_a_piece_is_not_read_from_a_file_that_has_changed(tmp_path):
    path = write_files(tmp_path / "d", {"items": BASKETS}, files=1) / "00.parquet"
    (piece,) = cut(make_source(path), 1)
    assert list(piece.read()) == BASKETS
    os.utime(path, (0, 0))
    with pytest.raises(InputError, match="has changed since the job began"):
        piece.read()
    path.unlink()
    with pytest.raises(InputError, match="Every worker needs the data set at this path"):
        piece.read()


def test_candidates_travel_in_batches(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_CANDIDATES_AT_ONCE", 20)
    monkeypatch.setattr(shards, "_MESSAGE_BYTES", 100)
    source = make_source(write_files(tmp_path / "d", {"items": BASKETS}), dask=cluster.address)
    with read_on_cluster(source) as data:
        count = data.select(list("abcdefz")).counter()
        counts = count(np.array(list(combinations(range(7), 3)), np.int32))
    true = oracle.frequent_itemsets(BASKETS, 1)
    assert counts.tolist() == [true.get(itemset, 0) for itemset in combinations("abcdefz", 3)]
