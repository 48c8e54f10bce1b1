import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.data.writing.writer import rewrite, write_baskets
from pparm_smc.errors import InputError
from tests.data.conftest import AS_WRITTEN

AWKWARD = ["a,b", "a;b", 'say "x"', '"', "x\ny", "#tag", "# 5", "1 2", "NA", "é", "|", "a\tb"]


@pytest.fixture
def rewritten(save, tmp_path):
    """The text that `rewrite` makes of a file."""

    def rewritten(content, edited, name="data.csv", kept=None, bare=False, **options):
        output = tmp_path / f"new-{name}"
        rewrite(save(content, name, **options), Baskets.of(edited), output, kept, bare=bare)
        return output.read_bytes().decode()

    return rewritten


@pytest.mark.parametrize("name", ["a.dat", "a.txt.gz", "a.csv", "a.tsv", "a.parquet"])
@given(data=st.data())
def test_written_baskets_read_back(tmp_path, tiny_blocks, name, data):
    names = ["1", "10", "9", "?9"] if name in ("a.dat", "a.txt.gz") else [*AWKWARD, "x"]
    baskets = Baskets.of(data.draw(st.lists(st.sets(st.sampled_from(names)), max_size=5)))
    write_baskets(tmp_path / name, baskets)
    assert list(read(make_source(tmp_path / name, layout="basket", **AS_WRITTEN))) == list(baskets)


def test_numbers_are_written_rising(tmp_path):
    write_baskets(tmp_path / "a.dat.gz", Baskets.of([["10", "9", "100"], [], ["2"]]))
    assert gzip.decompress((tmp_path / "a.dat.gz").read_bytes()) == b"9 10 100\n#empty\n2\n"


@pytest.mark.parametrize(
    ("item", "name"),
    [("a b", "a.dat"), ("#x", "a.dat"), ("#empty", "a.csv"), (" a", "a.csv"), ("a", "a.json")],
)
def test_what_would_not_read_back_is_not_written(tmp_path, item, name):
    with pytest.raises(InputError):
        write_baskets(tmp_path / name, Baskets.of([[item]]))
    assert not list(tmp_path.iterdir())


def test_baskets_keep_separator_line_ends_and_spmf_names(rewritten):
    assert rewritten("\ufeffb;a\r\nb\r\n", [["a", "b"], []]) == "\ufeffa;b\r\n#empty\r\n"
    head = "@ITEM=1=whole milk\n@ITEM=2=jam\n"
    edited = [["?whole milk", "jam"], ["whole milk"]]
    assert rewritten(head + "1 2\n2\n", edited, "data.txt") == head + "?1 2\n1\n"


def test_a_long_file_keeps_its_other_columns(rewritten):
    content = 'Sales\nid;sku;n\n1;a;"5"\n1;b;6\n2;a;7\n3;a;8\n4;a;9\n'
    edited = [["a", "c"], [], ["?a"]]
    options = {"id": "id", "item": "sku", "kept": np.array([0, 1, 3])}
    assert rewritten(content, edited, **options) == 'Sales\nid;sku;n\n1;a;"5"\n1;c;\n2;;\n4;?a;9\n'


def test_a_bare_long_file_does_not_show_which_rows_are_new(rewritten):
    one, other = (
        rewritten(content, [["a", "b"], ["a"]], id="id", item="sku", bare=True)
        for content in ("id,sku,n\n1,b,5\n2,c,6\n", "id,sku,n\n1,b,7\n2,a,8\n1,a,9\n")
    )
    assert one == other == "id,sku,n\n1,a,\n1,b,\n2,a,\n"


def test_a_table_changes_only_the_edited_cells(rewritten):
    content = "age, sex\n17,f\n50,m\n\n20,f\n,m\n"
    edited = [["age=[-inf,18)"], [], ["?age=[18,inf)", "sex=m"], ["age=[-inf,18)", "sex=m"]]
    assert rewritten(content, edited, bins="age=18") == "age, sex\n17,\n#empty,\n\n?,m\n17,m\n"


def test_onehot_cells_are_spelled_like_the_others(rewritten):
    content = ",a,b\n0,True,False\n1,True,True\n"
    expected = ",a,b\n0,False,True\n1,?,True\n"
    assert rewritten(content, [["b"], ["?a", "b"]], layout="onehot") == expected


@pytest.mark.parametrize(
    ("edited", "message"), [(["x=a", "x=b"], "one value a row"), (["z=a"], "no column for")]
)
def test_edits_that_a_table_cannot_hold(rewritten, tmp_path, edited, message):
    with pytest.raises(InputError, match=message):
        rewritten("x,y\na,b\n", [edited], layout="table")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_only_baskets_may_change_their_type_of_file(save, tmp_path):
    source = save("a,b\nb\n")
    rewrite(source, Baskets.of([["a", "b"], []]), tmp_path / "new.dat")
    assert (tmp_path / "new.dat").read_text() == "a b\n#empty\n"
    with pytest.raises(InputError, match="also an input"):
        rewrite(source, read(source), Path(source.path))
    table = save("x,y\na,b\n", layout="table")
    with pytest.raises(InputError, match=r"name a \.csv file"):
        rewrite(table, read(table), tmp_path / "new.dat")


def test_a_changed_row_keeps_its_quotes_and_a_footer_stays(rewritten):
    content = '"x","y"\r\n"a,\r\nb","c"\r\n"d",NA\r\nTotal\r\n'
    options = {"layout": "table", "missing": "NA", "skip_footer": 1}
    expected = '"x","y"\r\n"a,\r\nb",NA\r\n"e",NA\r\nTotal\r\n'
    assert rewritten(content, [["x=a,\nb"], ["x=e"]], **options) == expected


@pytest.mark.parametrize(("first", "new"), [(("t7", "t9"), ("t7", "t9")), ((2, 1), (1, 2))])
def test_the_first_cell_of_a_basket_stays_unless_it_counts_the_items(rewritten, first, new):
    found = rewritten("{},a,b\n{},b\n".format(*first), [["a"], ["b", "c"]], layout="basket", id=1)
    assert found == "{},a\n{},b,c\n".format(*new)


def test_a_table_without_a_header(rewritten):
    assert rewritten("a,b\nc,d\n", [["1=a"], ["2=d"]], layout="table", no_header=True) == "a,\n,d\n"


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        ('{"x": "a"}\n', "data.jsonl", {"layout": "table"}),
        ("@relation r\n@attribute x {a,b}\n@data\na\n", "data.arff", {}),
        ("x,y\na;b,c\n", "data.csv", {"layout": "table", "split": ";"}),
        ("id,x\n1,a\n,a\n", "data.csv", {"id": "id", "drop_missing_ids": True}),
    ],
)
def test_what_cannot_be_written_back_is_refused(rewritten, content, name, options):
    with pytest.raises(InputError, match="cannot be written back"):
        rewritten(content, [["x=a"]], name, **options)


def test_baskets_of_a_type_that_is_only_read_go_to_another(save, tmp_path):
    rewrite(save('["a", "b"]\n', "a.jsonl"), Baskets.of([["a"]]), tmp_path / "new.csv")
    assert (tmp_path / "new.csv").read_text() == "a\n"


def test_views_of_text_are_written_back(tmp_path):
    views = {name: pa.array(["a", "b"], pa.string_view()) for name in ("x", "y")}
    try:
        pq.write_table(pa.table(views), tmp_path / "old.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow writes no views")
    edited = [["x=a"], ["x=b", "y=b"]]
    source = make_source(tmp_path / "old.parquet", layout="table")
    rewrite(source, Baskets.of(edited), tmp_path / "new.parquet")
    assert list(read(make_source(tmp_path / "new.parquet", layout="table"))) == edited


CASES = {
    "long": ({"id": [1, 2, 1, 3, 2], "x": [5, 5, 6, 7, 6]}, {"id": "id", "item": "x"}),
    "table": ({"x": ["a", "b,c", None], "y": [1, 2, 2]}, {"layout": "table"}),
    "merged table": ({"id": [1, 2, 1], "x": ["a", "b", "b"]}, {"id": "id"}),
    "onehot": ({"a": [True, False, True], "b": [1, 1, 0]}, {"layout": "onehot"}),
    "merged onehot": ({"id": [1, 1, 2], "a": [1, 1, 0]}, {"layout": "onehot", "id": "id"}),
    "lists": ({"x": [[1, 2], [], [3]], "note": ["p", "q", "r"]}, {"columns": "x"}),
}


@pytest.mark.parametrize(
    ("case", "suffix"),
    [(case, ".parquet") for case in CASES] + [(case, ".csv.gz") for case in list(CASES)[:-1]],
)
@given(data=st.data())
def test_rewritten_files_read_back_as_edited(tmp_path, case, suffix, data):
    columns, options = CASES[case]
    frame, path = pd.DataFrame(columns), tmp_path / f"old{suffix}"
    frame.to_parquet(path) if suffix == ".parquet" else frame.to_csv(path, index=False)
    source = make_source(path, **options)
    before = read(source)
    kept = np.flatnonzero([data.draw(st.booleans()) for _ in before])
    edited = []
    for row in before.take(kept):
        items = data.draw(st.sets(st.sampled_from(before.names)))
        if "table" in case:  # one value for each column
            items = {item[0]: item for item in sorted(items)}.values()
        elif row and data.draw(st.booleans()):
            items = items - {row[0]} | {f"?{row[0]}"}
        edited.append(sorted(items))
    rewrite(source, Baskets.of(edited), tmp_path / f"new{suffix}", kept)
    after = read(make_source(tmp_path / f"new{suffix}", **options))
    assert (list(after), after.ids) == (edited, before.take(kept).ids)
