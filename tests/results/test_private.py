"""Every form of a private result gives each count its own error, and says what the result is."""

import json
import pickle
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.cli.output import Destination
from pparm_smc.errors import InputError
from pparm_smc.results.result import Result
from tests import oracle
from tests.mining.support import confidences, result_of, tables
from tests.results.support import PRIVACY, encoded, error_of, private_result, shown
from tests.results.test_result import ROWS, csv_rows, filters, strict_json

WARNING = "The noise is too large: raise --epsilon."


@given(tables, confidences, filters, st.permutations("abcdefg"))
def test_errors_follow_their_counts_through_labels_filters_and_json(rows, least, only, letters):
    labels, original = (
        dict(zip(*pair, strict=True)) for pair in [("abcdefg", letters), (letters, "abcdefg")]
    )
    result = private_result(rows, 2, least, [WARNING], only=only, labels=labels)
    result.privacy["spent"] = {"north": 0.5}
    copy, written = Result.from_json(result.to_json()), strict_json(result)
    assert copy.to_json() == result.to_json()
    assert shown(copy) == shown(result)
    assert copy.privacy == written["privacy"] == result.privacy

    of_itemsets = [error_of(map(original.get, row.items)) for row in result.itemsets]
    of_rules = [error_of(map(original.get, row[0] + row[1])) for row in result.rules]
    for each in (result, copy):
        assert [row.error for row in each.itemsets] == of_itemsets
        assert [row.error for row in each.rules] == of_rules
        assert each.itemsets_frame()["error"].tolist() == of_itemsets
        assert each.rules_frame()["error"].tolist() == of_rules
    assert [row["error"] for row in written["itemsets"]] == of_itemsets
    assert [row["error"] for row in written["rules"]] == of_rules


def test_rows_unpack_as_those_of_an_exact_result():
    private, exact = private_result(ROWS, 2, 1), result_of(ROWS, 2, 1)
    assert dict(private.itemsets) == oracle.frequent_itemsets(ROWS, 2)
    assert (private.itemsets, private.rules) == (exact.itemsets, exact.rules)
    assert (exact.itemsets[0].error, exact.rules[0].error) == (None, None)
    assert repr(exact.itemsets[0]) == "Itemset(items=('a',), count=2)"
    assert repr(private.itemsets[0]) == f"Itemset(items=('a',), count=2, error={error_of('a')})"
    assert pickle.loads(pickle.dumps(private.rules[0])).error == error_of("ab")


def test_csv_and_frames(tmp_path):
    result = private_result(ROWS, 2, 1)
    rows = csv_rows(result, tmp_path)
    assert list(rows[0])[4:7] == ["count", "error", "support"]
    assert [float(row["error"]) for row in rows] == list(map(error_of, ["a", "b", "ab", "ab"]))
    assert [float(row["support"]) for row in rows] == [0.5, 0.75, 0.5, 0.5]
    assert {tuple(row.items())[-3:] for row in rows} == {
        (("estimated", "true"), ("epsilon", "0.5"), ("delta", "1e-06"))
    }
    frame = result.itemsets_frame()
    assert list(frame.columns) == ["support", "itemsets", "count", "error"]
    assert frame["count"].tolist() == [2, 3, 2]
    assert frame.attrs["privacy"] == result.rules_frame().attrs["privacy"] == PRIVACY


def test_the_table():
    result = private_result(ROWS, 2, 1, [WARNING, "\x1b[2J"], details={"top": 3})
    text = " ".join(result.table().split())
    assert "at epsilon 0.5 and delta 1e-06, for one record, added or removed." in text
    assert "in ~4 transactions" in text
    assert "the number of transactions is 12.5" in text
    assert "Minimum count 2 for the top 3," in text
    assert f"~3 ±{error_of('b'):.1f} ~75.00% b" in text
    assert f"~2 ±{error_of('ab'):.1f} ~100.0% ~1.33 a -> b" in text
    assert text.endswith(f"Warning: {WARNING} Warning: \\x1b[2J")
    assert "randomised" not in text
    assert "arning" not in private_result(ROWS).table()
    assert "a larger --epsilon" in private_result(ROWS, 4).table()
    assert "randomised data" in result_of(ROWS, estimated=True).table()


@pytest.mark.parametrize(
    "change",
    [
        {"privacy": {"epsilon": 1}},
        {"privacy": PRIVACY | {"epsilon": "small"}},
        {"privacy": PRIVACY | {"warnings": "none"}},
        {"itemsets": [{"items": ["a"], "count": 2}], "rules": []},
        {"itemsets": [{"items": ["a"], "count": 2, "error": -1}], "rules": []},
    ],
)
def test_a_damaged_private_result_is_refused(change):
    with pytest.raises(InputError, match="is not a pparm result"):
        Result.from_json(json.dumps(strict_json(private_result(ROWS, 2, 1)) | change))


@pytest.mark.parametrize("to_file", [False, True])
def test_without_a_table_warnings_go_to_standard_error(to_file, tmp_path, capfd):
    result = private_result(ROWS, 2, 1, [WARNING, "\x1b[2J"])
    exact = replace(result_of(['\n"privacy":7,\n']), details={"privacy": 1})
    destination = Destination(tmp_path / "out.json" if to_file else None, not to_file, None)
    for deliver in (
        destination.deliver,
        lambda r: destination.deliver_json(encoded(r)),
    ):
        deliver(result)
        out, err = capfd.readouterr()
        assert err.endswith(f"Warning: {WARNING}\nWarning: \\x1b[2J\n")
        assert out == ("" if to_file else result.to_json().decode())
        deliver(exact)
        assert "Warning" not in capfd.readouterr().err

    Destination(None, False, None).deliver(result)
    out, err = capfd.readouterr()
    assert (WARNING in out, err) == (True, "")
