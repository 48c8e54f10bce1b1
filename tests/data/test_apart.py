"""Files that are read apart give the result of the same rows in one file."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pparm_smc import InputError
from tests import oracle
from tests.protocols.cases import mine_in_memory

CELLS = ["a", "b", "A", " a", '"b"', '"a,b c"', "é", "e\u0301", "7", "007", "-1", "?", "NA", ""]
NUMBERS = ["7", "7.0", "7.5", "18", "1e1", "", "?"]
# The header, the cells to fill rows with, and the options.
FORMS = {
    "basket": ("", CELLS, {"layout": "basket"}),
    "table": ("x,y\n", CELLS, {"layout": "table", "missing": "?"}),
    "whole codes": ("x,y\n", ["7", "7.0", "18.0", ""], {"layout": "table", "floats": "whole"}),
    "text codes": ("x,y\n", NUMBERS, {"layout": "table", "floats": "text"}),
    "binned": ("x,y\n", NUMBERS, {"bins": ["x=7.5,18", "y=10"], "missing": "?"}),
    "onehot": ("x,y\n", ["0", "1", "true", "False", ""], {"layout": "onehot"}),
}


@pytest.fixture
def apart_and_together(rows, tmp_path):
    """The number of rows and all counts: of a job on a file each, and by brute force on one."""

    def results(header, parts, **options):
        texts = ["".join(f"{line}\n" for line in part) for part in parts]
        paths = [tmp_path / f"{party}.csv" for party in range(len(parts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes((header + text).encode())
        whole = rows(header + "".join(texts), **options)
        catalog = {"unused", *(item for row in whole for item in row)}
        result = mine_in_memory(paths, min_count=1, catalog=catalog, **options)
        apart = result.transactions, result.found.as_dict()
        return apart, (len(whole), oracle.frequent_itemsets(whole, 1))

    return results


@pytest.mark.parametrize("form", FORMS)
def test_files_read_apart_give_the_result_of_one_file(form, apart_and_together):
    header, cells, options = FORMS[form]
    lines = st.lists(st.sampled_from(cells), min_size=2, max_size=2 if header else 3).map(",".join)
    compared = []

    @settings(max_examples=8)
    @given(st.lists(st.lists(lines, min_size=1, max_size=4), min_size=3, max_size=3))
    def check(parts):
        with suppress(InputError):  # a refusal is no wrong result
            apart, together = apart_and_together(header, parts, **options)
            assert apart == together
            compared.append(parts)

    check()
    assert len(compared) >= 4


@pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="each file decides alone whether 7.0 is 7"
)
def test_a_whole_number_with_a_point_is_one_item_apart_and_together(apart_and_together):
    with suppress(InputError):
        parts = [["7,7"], ["7,7"], ["7,7.0", "7,"]]
        apart, together = apart_and_together("x,y\n", parts, layout="table")
        assert apart == together
