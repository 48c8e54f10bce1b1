import csv
import io
import json
import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.errors import InputError
from pparm_smc.results import listing
from pparm_smc.results.result import Result
from pparm_smc.util.text import printable, spreadsheet_safe
from tests import oracle
from tests.mining.support import confidences, in_order, result_of, rule_order, tables
from tests.results.support import shown

ROWS = ["ab", "ab", "b", "c"]
AWKWARD = ['say "no"', "a, b", "back\\slash", "two\nlines", "\x1b[2J", "\x9b2J", "é", "=1+1"]
filters = st.sampled_from([None, "closed", "maximal"])


def strict_json(result):
    return json.loads(result.to_json(), parse_constant=pytest.fail)


def csv_rows(result, folder):
    result.save(folder / "out.csv")
    text = (folder / "out.csv").read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


@given(tables, confidences, st.permutations("abcdefg"))
def test_rows_and_json_equal_brute_force_under_any_labels(rows, confidence, letters):
    labels = dict(zip("abcdefg", letters, strict=True))
    truth = oracle.frequent_itemsets([map(labels.get, row) for row in rows], 2)
    itemsets = [(items, truth[items]) for items in in_order(truth)]
    rules = [
        (left, right, count, count / truth[left], count * len(rows) / (truth[left] * truth[right]))
        for (left, right), count in oracle.rules(truth, confidence).items()
    ]
    rules.sort(key=rule_order)
    result = result_of(rows, 2, confidence, labels=labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(listing, "_ROWS_AT_ONCE", 37)
        assert (list(result.itemsets), list(result.rules)) == (itemsets, rules)
        written = strict_json(result)
    assert [(tuple(row["items"]), row["count"]) for row in written["itemsets"]] == itemsets
    assert [list(row.values())[:5] for row in written["rules"]] == json.loads(json.dumps(rules))


def test_json_in_full():
    assert strict_json(result_of(ROWS, 2, 1, details={"partition": "horizontal"})) == {
        "format": 1,
        "transactions": 4,
        "min_count": 2,
        "min_confidence": 1.0,
        "protocol": "shamir",
        "parties": ["north", "south"],
        "supports_hidden": False,
        "estimated": False,
        "privacy": None,
        "only": None,
        "labels": {},
        "itemsets": [
            {"items": ["a"], "count": 2},
            {"items": ["b"], "count": 3},
            {"items": ["a", "b"], "count": 2},
        ],
        "rules": [
            {
                "antecedent": ["a"],
                "consequent": ["b"],
                "count": 2,
                "confidence": 1.0,
                "lift": 4 / 3,
                "leverage": 0.125,
                "conviction": None,
            }
        ],
        "revealed": ["the number of transactions"],
        "cost": {"seconds": 0.25, "bytes": 123456, "rounds": 42},
        "partition": "horizontal",
    }


@given(tables, st.none() | confidences, filters, st.booleans(), st.booleans())
def test_a_stored_result_reopens_whole(rows, confidence, only, hidden, estimated):
    hidden = hidden and only != "closed"
    fields = {"labels": {"a": "z", "b": "z"}, "details": {"collusion": 1}, "estimated": estimated}
    result = result_of(rows, 2, confidence, hidden, only=only, **fields)
    copy = Result.from_json(result.to_json())
    assert copy.to_json() == result.to_json()
    assert shown(copy) == shown(result)
    assert copy.min_confidence == confidence
    assert copy.found.as_dict().items() <= result.found.as_dict().items()


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"itemsets": []},
        {"itemsets": [{"items": [], "count": 1}]},
        {"transactions": 0},
        {"rules": [7]},
        {"labels": {"b": "a"}},
        {"cost": {"seconds": "soon"}},
    ],
)
def test_a_damaged_result_is_refused_by_name(change, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(strict_json(result_of(ROWS, 2, 1)) | change))
    with pytest.raises(InputError, match=r"r\.json: is not a pparm result"):
        Result.load(tmp_path / "r.json")


@pytest.mark.parametrize("data", [b"", b"[]", b"{}", b"kind,items", b'{"\xff":1}'])
def test_other_files_are_refused(data):
    with pytest.raises(InputError, match="is not a pparm result"):
        Result.from_json(data)


def test_saving_goes_by_extension(tmp_path):
    result = result_of(ROWS)
    result.save(tmp_path / "out.JSON")
    assert Result.load(tmp_path / "out.JSON").itemsets == result.itemsets
    with pytest.raises(InputError, match=r"\.json or \.csv"):
        result.save(tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="cannot be read"):
        Result.load(tmp_path / "out.xlsx")


def test_a_filter_leaves_the_rules_alone():
    result = result_of(ROWS, 1, "0.5", only="maximal")
    assert result.itemsets == [(("c",), 1), (("a", "b"), 2)]
    assert [rule.confidence for rule in result.rules] == [1, 2 / 3]


def test_labels_stay_distinct_and_reach_qualified_items():
    rows = [["1", "2", "3", "cold", "north:4", "south:4", "time:4"]]
    labels = {"1": "flu", "2": "flu", "3": "cold", "4": "gout", "5": "not frequent"}
    written = strict_json(result_of(rows, labels=labels))
    assert written["labels"] == {
        "1": "flu (1)",
        "2": "flu (2)",
        "3": "cold (3)",
        "north:4": "north:gout",
        "south:4": "south:gout",
    }
    shown = sorted([*written["labels"].values(), "cold", "time:4"])
    assert [row["items"] for row in written["itemsets"][:7]] == [[name] for name in shown]


def test_rows_behave_like_a_list():
    result = result_of(["abcdefg"])
    rows, everything = result.itemsets, list(result.itemsets)
    assert [rows[position] for position in range(-127, 127)] == everything * 2
    assert rows[100:3:-7] == everything[100:3:-7]
    assert "122 more" in repr(rows)
    assert pickle.loads(pickle.dumps(result)).itemsets == rows
    with pytest.raises(IndexError):
        rows[127]


def test_hidden_supports_are_blank_in_every_output(tmp_path):
    result = result_of(ROWS, 2, 1, hidden=True)
    assert result.rules == [(("a",), ("b",), None, None, None)]
    written = strict_json(result)
    assert {row["count"] for row in written["itemsets"]} == {None}
    assert list(written["rules"][0].values())[2:] == [None] * 5
    assert {cell for row in csv_rows(result, tmp_path) for cell in list(row.values())[4:]} == {""}
    assert result.itemsets_frame()["support"].isna().all()
    assert result.rules_frame().iloc[:, 2:].isna().all(axis=None)
    assert "\nrule\na -> b\n" in result.table()


def test_estimates_are_marked_in_every_output(tmp_path):
    result = result_of(ROWS, 2, 1, estimated=True)
    assert strict_json(result)["estimated"] is True
    assert {row["estimated"] for row in csv_rows(result, tmp_path)} == {"true"}
    assert result.itemsets_frame().attrs["estimated"] and result.rules_frame().attrs["estimated"]
    assert "~75.00%" in result.table()
    assert "estimated" in repr(result)


@pytest.mark.parametrize("rows", [[], ["a", "b", "c"]])
def test_an_empty_result(rows, tmp_path):
    result = result_of(rows, 2, "0.5")
    assert strict_json(result)["itemsets"] == strict_json(result)["rules"] == []
    assert csv_rows(result, tmp_path) == []
    assert (result.itemsets_frame().shape, result.rules_frame().shape) == ((0, 2), (0, 14))
    assert "No item is frequent" in result.table()


def test_frames_have_mlxtends_columns():
    result = result_of(ROWS, 2, 1)
    assert list(result.itemsets_frame().to_dict("list").items()) == [
        ("support", [0.5, 0.75, 0.5]),
        ("itemsets", [frozenset("a"), frozenset("b"), frozenset("ab")]),
    ]
    frame = result.rules_frame()
    assert list(frame.columns[:3]) == ["antecedents", "consequents", "antecedent support"]
    assert frame.iloc[0].tolist()[:6] == [frozenset("a"), frozenset("b"), 0.5, 0.75, 0.5, 1]
    assert frame["conviction"].tolist() == [math.inf]
    assert set(map(str, frame.dtypes.iloc[2:])) == {"float64"}


def test_csv_holds_itemsets_and_rules(tmp_path):
    result_of(ROWS, 2, 1).save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "kind,items,antecedent,consequent,count,support,confidence,lift,leverage,conviction,"
        "zhangs_metric,jaccard,certainty,kulczynski",
        'itemset,"a",,,2,0.5,,,,,,,,',
        'itemset,"b",,,3,0.75,,,,,,,,',
        'itemset,"a, b",,,2,0.5,,,,,,,,',
        f'rule,"a, b","a","b",2,0.5,1.0,{4 / 3},0.125,inf,0.5,{2 / 3},1.0,{5 / 6}',
    ]


def test_awkward_names_stay_text(tmp_path):
    result = result_of([AWKWARD], only="maximal")
    assert strict_json(result)["itemsets"][0]["items"] == sorted(AWKWARD)
    assert result.to_json().decode().replace("\n", "").isprintable()
    assert result.table().replace("\n", "").isprintable()
    (row,) = csv_rows(result, tmp_path)
    (names,) = csv.reader([row["items"]], skipinitialspace=True)
    assert names == [name.replace("=", "'=") for name in sorted(AWKWARD)]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =A1"])
def test_a_formula_gets_an_apostrophe(text):
    assert spreadsheet_safe(text) == "'" + text


def test_other_text_is_changed_only_where_it_must_be():
    assert spreadsheet_safe("age=18-40") == "age=18-40"
    assert spreadsheet_safe("x;=A1") == "x;'=A1"
    assert printable("é 中\x1b[0m\n\u202e") == "é 中\\x1b[0m\\n\\u202e"


def test_the_table_shows_the_best_and_says_what_is_left_out():
    assert result_of(ROWS, 1, Fraction(1, 2)).table(limit=1).splitlines() == [
        "4 frequent itemsets and 2 rules in 4 transactions",
        "Minimum count 1, minimum confidence 50%; protocol shamir; parties north, south",
        "Each item's strongest rule comes first, and redundant rules last.",
        "",
        "count  support  itemset",
        "    3   75.00%  b",
        "... and 3 more itemsets: -o FILE.csv, -o FILE.json or --json gives all",
        "",
        "count  confidence  lift  rule",
        "    2      100.0%  1.33  a -> b",
        "... and 1 more rule: -o FILE.csv, -o FILE.json or --json gives all",
        "",
        "Revealed:",
        "  - the number of transactions",
        "Cost: 0.25 s, 123.5 kB sent, 42 rounds",
    ]
    assert "more" not in result_of(["abcdef"], 1, 1).table(limit=None)
