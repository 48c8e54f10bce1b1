"""Parties that spell things differently get the right result, or a stop with a way on."""

import gzip
import json
import re
from collections import Counter

import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from pparm_smc import InputError, mine
from pparm_smc.data.matching import loose
from pparm_smc.net.events import Note
from tests import oracle
from tests.protocols.cases import mine_in_memory, pooled

SPELLINGS = {
    "milk": ["whole milk", "Whole Milk", "whole  milk"],
    "7": ["7", "007", "7.0"],
    "tea": ["tea"],
    "yes": ["smoker=yes", "Smoker = YES"],
}
MEANING = {spelling: item for item, spellings in SPELLINGS.items() for spelling in spellings}
VERTICALLY = {"partition": "vertical"}


def found(parts, **options):
    return mine_in_memory(parts, show_supports=True, **options).found.as_dict()


def notes_of(parts, **options):
    notes = []

    def listen(party, event):
        notes.extend([(party, event.text)] if isinstance(event, Note) else [])

    return mine(parts, transport="memory", listener=listen, **options), notes


@pytest.mark.parametrize(
    "alike",
    [
        ["Yes", "yes", " YES"],
        ["Straße", "STRASSE"],
        ["AB1 2CD", "ab12cd", "AB1\xa02CD"],
        ["7", "007", "7.0", "+7", "7.", "07.00"],
        ["0", "000", "-0", "0.0", ".0"],
        ["100000", "1e+05", "1E+5"],
        ["0.5", ".50", "5e-01"],
        ["dose=7", "Dose = 07.0"],
        ["a|7", "A|007"],
        ["1" * 40, "0" + "1" * 40 + ".0"],
    ],
)
def test_texts_that_match(alike):
    assert len(set(map(loose, alike))) == 1


def test_texts_that_do_not():
    different = ["7", "70", "-7", "0.7", "7,0", "a7", "a07", "1e3", "1000", "1.2.0", "1.2"]
    different += ["é", "e", "7=a", "07=a", "1" * 40, "1" * 39 + "2.0"]
    assert len(set(map(loose, different))) == len(different)


baskets = st.lists(st.sets(st.sampled_from(sorted(MEANING))).map(sorted), max_size=5)


@pytest.mark.parametrize("protocol", ["shamir", "ring-sum"])
@given(parts=st.lists(baskets, min_size=3, max_size=3), least=st.integers(1, 6))
def test_loosely_all_spellings_are_one_item(protocol, parts, least):
    result = found(parts, min_count=least, match="loose", protocol=protocol)
    by_meaning = {tuple(sorted(map(MEANING.get, each))): count for each, count in result.items()}
    meant = [[MEANING[name] for name in row] for row in pooled(parts)]
    assert len(result) == len(by_meaning) and by_meaning == oracle.frequent_itemsets(meant, least)


@given(parts=st.lists(baskets, min_size=3, max_size=3), least=st.integers(1, 6))
def test_by_default_it_stops_just_where_holders_of_a_frequent_item_disagree(parts, least):
    rows, usual = pooled(parts), {item: set() for item in SPELLINGS}
    for part in parts:
        uses = Counter(name for row in part for name in row)
        for item, spellings in SPELLINGS.items():
            if held := sorted(set(spellings) & uses.keys()):
                usual[item].add(max(held, key=uses.get))
    frequent = oracle.frequent_itemsets([map(MEANING.get, row) for row in rows], least, 1)
    disputed = [item for (item,) in frequent if len(usual[item]) > 1]
    exact = oracle.frequent_itemsets(rows, least)
    if disputed:
        with pytest.raises(InputError, match=r"match='loose'.*match='exact'") as caught:
            found(parts, min_count=least)
        assert any(repr(name) in str(caught.value) for item in disputed for name in usual[item])
        assert "party-" not in str(caught.value)
    assert found(parts, min_count=least, match="exact" if disputed else None) == exact


@pytest.mark.parametrize("parties", [2, 3, 5])
def test_a_party_with_few_records_is_heard_too(parties):
    with pytest.raises(InputError, match="the item 'yes'"):
        found([[["yes"]] * 50] * (parties - 1) + [[["Yes"]]], min_count=40)


def test_a_rare_item_in_two_spellings_stops_nothing_and_is_told_to_nobody():
    parts = [[["a"]] * 9 + [[rare]] for rare in ("hiv=true", "HIV=TRUE", "b")]
    result = mine_in_memory(parts, min_count=5, trace=True)
    assert result.found.as_dict() == {("a",): 27}
    for view in result.views:
        assert view.find("opened", "spellings")[0].value.tolist() == [True, False]


def test_one_file_that_is_split_is_not_tested():
    result = mine_in_memory([["yes"]] * 4 + [["Yes"]] * 4, parties=3, min_count=2, trace=True)
    assert result.found.as_dict() == {("Yes",): 4, ("yes",): 4}
    assert not result.views[0].find("opened", "spellings")


def test_a_published_protocol_stops_too():
    with pytest.raises(InputError, match="the item 'Yes'"):
        found([[["yes"]], [["Yes"]], []], min_count=1, protocol="ring-sum")


@pytest.mark.parametrize("catalog", [None, ["Whole Milk", "tea"]])
def test_a_private_job_is_loose_and_keeps_a_real_spelling(catalog):
    parts = [[[name]] * 300 for name in SPELLINGS["milk"][:2]] + [[["WHOLE MILK"]]]
    result = mine_in_memory(parts, epsilon=1000, min_count=100, catalog=catalog)
    assert result.found.as_dict() == {("Whole Milk",): pytest.approx(601, abs=3)}


def test_items_take_the_catalogs_spelling_unless_it_lists_several():
    parts = [[["YES", "yes"], ["007"], ["250"]], [["Yes"], ["250.0"]], [["7.0"], ["250.00"]]]
    job = {"min_count": 1, "catalog": ["yes", "7", "250.0", "250.00"]}
    assert found(parts, **job) == {("250.0",): 1, ("250.00",): 1, ("7",): 2, ("yes",): 2}
    assert found(parts, match="exact", **job) == {("250.0",): 1, ("250.00",): 1, ("yes",): 1}


@pytest.mark.parametrize(
    "options", [{}, {"protocol": "ring-sum"}, {"epsilon": 1000}, {"catalog": ["a", "a b"]}]
)
def test_a_party_without_any_frequent_item_is_told(options):
    _, notes = notes_of([[["a", "b"]] * 90, [["a"]] * 90, [["a b"]]], min_count=80, **options)
    assert [party for party, text in notes if "none of the frequent" in text] == ["party-3"]


def test_only_a_party_without_any_spelling_of_a_frequent_item_is_told():
    _, notes = notes_of([[["A"]] * 5, [["a"]], [["b"]]], min_count=4, match="loose")
    assert [party for party, _ in notes] == ["party-3"]
    parts = [dict.fromkeys("pq", ("x",)), dict.fromkeys("pq", ("x",)), {"p": ["y"], "q": []}]
    assert [party for party, _ in notes_of(parts, min_count=2, **VERTICALLY)[1]] == ["party-3"]


def saved(path, rows, style):
    """A `.toml` source for the rows, in a file of this style."""
    layout, separator, encoding, line_end, suffix = style
    if layout == "basket":
        cells, keys = rows, {}
    elif layout == "long":
        cells = [["order", "item"], *([f"o{n}", i] for n, row in enumerate(rows) for i in row)]
        keys = {"id": "order", "item": "item"}
    else:
        items = sorted({item for row in rows for item in row})
        cells = [["order", *items]]
        cells += [[f"o{n}", *(str(int(i in row)) for i in items)] for n, row in enumerate(rows)]
        keys = {"id": "order"}
    text = "".join(separator.join(row) + line_end for row in cells).encode(encoding)
    path.with_suffix(suffix).write_bytes(gzip.compress(text) if suffix.endswith("gz") else text)
    keys |= {"path": path.name + suffix, "layout": layout, "encoding": encoding}
    keys |= {"separator": separator}
    source = path.with_suffix(".toml")
    source.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return source


styles = st.tuples(
    st.sampled_from(["basket", "long", "onehot"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([".csv", ".csv.gz"]),
)
names = st.sampled_from(["whole milk", "Whole Milk", "thé", "7", "007", "a=b"])
files = st.tuples(st.lists(st.sets(names, min_size=1).map(sorted), min_size=1, max_size=4), styles)


@given(st.lists(files, min_size=2, max_size=4), st.integers(1, 4))
def test_rows_dealt_to_files_give_the_pooled_result_or_a_refusal(tmp_path_factory, dealt, least):
    folder = tmp_path_factory.mktemp("dealt")
    sources = [saved(folder / f"p{n}", *file) for n, file in enumerate(dealt)]
    expected = oracle.frequent_itemsets(pooled([rows for rows, _ in dealt]), least)
    for match in (None, "exact"):
        try:
            assert found(sources, min_count=least, match=match) == expected
        except InputError as refusal:
            # Only a doubt about the data may stop it, and that names an option that settles it.
            assert re.search(r"--[a-z]+", refusal.message)
            assert not (match and "--match" in refusal.message)
            event(f"refused with match={match}")


@pytest.fixture
def tables(tmp_path):
    def write(*texts, bins=()):
        for name, text, cuts in zip("abcde", texts, [*bins, *[None] * 5], strict=False):
            (tmp_path / f"{name}.csv").write_text(text)
            extra = f"bins = {{ age = {cuts} }}" if cuts else ""
            (tmp_path / f"{name}.toml").write_text(
                f'path = "{name}.csv"\nlayout = "table"\n{extra}'
            )
        return sorted(tmp_path.glob("*.toml"))

    return write


@pytest.mark.parametrize("options", [{}, {"protocol": "plain"}])
@pytest.mark.parametrize("parties", [2, 3, 5])
def test_tables_with_other_columns_stop(tables, parties, options):
    files = tables(*["smoker,sex\nyes,f\n"] * (parties - 1), "is_smoker,sex\nyes,f\n")
    with pytest.raises(
        InputError, match=f"a and {'abcde'[parties - 1]} have other columns"
    ) as caught:
        found(files, min_count=1, **options)
    assert "smoker" not in str(caught.value)
    assert found(files, min_count=parties, columns="sex") == {("sex=f",): parties}
    assert found(files, min_count=parties, match="exact") == {("sex=f",): parties}


@pytest.mark.parametrize("protocol", ["tassa", "kantarcioglu-clifton", "shamir-sum"])
def test_tables_that_agree_run_on(tables, protocol):
    files = tables(*["smoker,sex\nyes,f\n"] * 3)
    expected = oracle.frequent_itemsets([["smoker=yes", "sex=f"]] * 3, 2)
    assert found(files, min_count=2, protocol=protocol) == expected


def test_a_column_that_one_record_needs_does_not_stop_a_private_job(tables):
    files = tables(*["flu\n" + "yes\n" * 50] * 2, "flu,hiv\nyes,yes\n")
    assert set(found(files, min_count=50, epsilon=1000)) == {("flu=yes",)}


def test_a_key_that_one_record_has_is_no_column(tmp_path):
    for name, last in (("a", ""), ("b", ', "hiv": "yes"')):
        (tmp_path / f"{name}.jsonl").write_text(f'{{"flu": "yes"}}\n{{"flu": "yes"{last}}}\n')
    assert found(sorted(tmp_path.glob("*.jsonl")), min_count=2, layout="table") == {("flu=yes",): 4}


def test_a_private_job_says_that_it_merged_two_common_names():
    parts = [[["1.1"]] * 300 + [["1.10"]] * 200] * 2
    (warning,) = mine_in_memory(parts, epsilon=1000, min_count=100).privacy["warnings"]
    assert "'1.10'" in warning and "--match exact" in warning


def test_a_catalog_cannot_hold_a_name_that_no_party_could():
    with pytest.raises(InputError, match="more than 4,096 bytes"):
        mine_in_memory([[["a"]]] * 2, min_count=1, catalog=["1" * 5000 + "x"])


def test_a_file_given_twice_is_refused(tables, tmp_path):
    first, second = tables("smoker,sex\nyes,f\n", "smoker,sex\nno,f\n")
    (tmp_path / "link.csv").symlink_to("a.csv")
    for again in (first, tmp_path / "a.csv", tmp_path / "link.csv"):
        with pytest.raises(InputError, match=r"(a|link)\.csv: is given twice.*copy"):
            found([first, second, again], min_count=1, layout="table")


def test_two_parties_may_read_different_columns_of_one_file(tmp_path):
    (tmp_path / "all.csv").write_text("id,smoker,sex\np,yes,f\nq,no,f\n")
    for column in ("smoker", "sex"):
        (tmp_path / f"{column}.toml").write_text(f'path = "all.csv"\ncolumns = "{column}"')
    result = found(
        sorted(tmp_path.glob("*.toml")), id="id", layout="table", min_count=1, **VERTICALLY
    )
    assert result == oracle.frequent_itemsets([["smoker=yes", "sex=f"], ["smoker=no", "sex=f"]], 1)


@pytest.mark.parametrize("epsilon", [None, 1])
def test_tables_with_other_bins_stop(tables, epsilon):
    files = tables(*["age\n70\n"] * 3, bins=[[65], ["65.0"], [60]])
    with pytest.raises(InputError, match="a and c have other bins"):
        found(files, min_count=1, epsilon=epsilon)


def test_the_order_and_case_of_columns_do_not_matter(tables):
    files = tables("smoker,sex\nyes,f\n", "SEX,Smoker\nf,yes\n")
    assert list(found([*files, [["sex=f"]]], min_count=3, match="loose").values()) == [3]


@pytest.mark.parametrize("protocol", ["shamir", "plain"])
@pytest.mark.parametrize("join", ["outer", "inner"])
def test_vertical_ids_match_loosely(protocol, join):
    parts = [
        {"007": ["p"], "ab1": ["p"], "12": ["p"]},
        {"7": ["q"], "AB1": ["q"], "12": ["q"]},
        {"7.0": ["r"], "ab 1": ["r"], "13": ["r"]},
    ]
    job = {"join": join, "protocol": protocol, "min_count": 2, **VERTICALLY}
    result, notes = notes_of(parts, **job)
    assert result.transactions == {"outer": 4, "inner": 2}[join]
    assert result.found.as_dict()["p", "q", "r"] == 2
    assert "2 at party-1, party-2, party-3; 1 at " in notes[-1][1]
    with pytest.raises(InputError, match=r"party-3 do not overlap.*match='exact'"):
        found(parts, match="exact", **job)


@pytest.mark.parametrize("protocol", ["shamir", "plain", "set-intersection"])
def test_a_result_has_the_overlaps(protocol):
    sets = {"north": "abcd", "south": "abce", "west": "af"}
    parts = [dict.fromkeys(ids, ("x",)) for ids in sets.values()]
    result = mine_in_memory(parts, names=list(sets), min_count=1, protocol=protocol, **VERTICALLY)
    expected = Counter(tuple(name for name in sets if one in sets[name]) for one in "abcdef")
    overlaps = result.details["overlaps"]
    assert {tuple(each["parties"]): each["records"] for each in overlaps} == expected
    assert "Ids by who has them: 2 at north, south; 1 at " in result.table()


def test_two_own_ids_that_would_merge_are_asked_about():
    parts = [{"07": ["p"], "7": ["q"], "8": ["p"]}, {"7": ["r"], "8": ["r"]}]
    with pytest.raises(InputError, match=r"'07' and '7'.*match='loose'.*match='exact'"):
        found(parts, min_count=1, **VERTICALLY)
    assert found(parts, min_count=1, match="loose", **VERTICALLY)["p", "r"] == 2
    assert found(parts, min_count=1, match="exact", **VERTICALLY)["p", "r"] == 1
    with pytest.raises(InputError, match="'07' and '7'"):
        mine_in_memory(parts, min_count=99, epsilon=1000, **VERTICALLY)


def test_parties_in_groups_with_no_id_in_common_stop():
    parts = [
        {f"{prefix}{n}": [item] for n in range(2)} for prefix, item in ("xp", "xq", "yr", "ys")
    ]
    with pytest.raises(InputError, match="party-3, party-4 do not overlap"):
        found(parts, min_count=1, **VERTICALLY)
    parts[1]["y0"] = []
    assert found(parts, min_count=2, **VERTICALLY)["r", "s"] == 2
