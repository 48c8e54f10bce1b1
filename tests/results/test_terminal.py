"""The order of rules, what is said about a result, the width of text, and large outputs."""

import io
import os
import pty
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from pparm_smc import InputError, Result, show
from pparm_smc.cli.output import Destination
from pparm_smc.results import csv_format, json_format, listing, room, size, terminal
from pparm_smc.results.ranking import ranked_rules
from pparm_smc.util.text import columns, wrapped
from tests import oracle
from tests.mining.support import confidences, result_of, tables
from tests.results.support import encoded, private_result, redundant_among

ROWS = ["abc", "abc", "ab", "bc", "d", "d"]
WIDE = ["糖尿病性腎症および慢性腎臓病の既往歴" * 2, "Penicillin V Potassium 250 MG", "x" * 90]


def ranked(result, limit=None):
    return [result.rules[place][:2] for place in ranked_rules(result, limit)]


def said(result):
    return " ".join(result.table().split())


@settings(max_examples=20)
@given(tables, confidences, st.integers(0, 30))
def test_rules_come_in_the_documented_order(rows, least, limit):
    result, counts = result_of(rows, 2, least), oracle.frequent_itemsets(rows, 2)
    figures = {rule[:2]: (rule.count, counts[rule[0]], counts[rule[1]]) for rule in result.rules}

    def weakness(rule):
        both, left, right = figures[rule]
        return -Fraction(both, left), -Fraction(both, left * right), -both

    redundant, groups = redundant_among(figures, counts), [[], [], [], []]
    itemsets, items, alike = set(), set(), set()
    for rule in sorted(figures, key=weakness):
        whole, group = frozenset(rule[0] + rule[1]), 3 if rule in redundant else 2
        if group == 2 and len(rule[1]) == 1 and whole not in itemsets:
            group = int(whole <= items or (rule[1], figures[rule]) in alike)
            if not group:
                alike.add((rule[1], figures[rule]))
            itemsets.add(whole)
            items |= whole
        groups[group].append(rule)
    expected = [rule for group in groups for rule in group]
    assert ranked(result) == expected
    assert ranked(result, limit) == expected[:limit]


@pytest.mark.parametrize("fields", [{}, {"hidden": True}, {"only": "closed"}])
def test_items_that_always_meet_do_not_fill_the_first_screen(fields):
    result = result_of(["abcde"] * 2 + ["xy"] * 9 + ["x", "y"], 2, "1/2", **fields)
    reopened = Result.from_json(result.to_json())
    assert (("x",), ("y",)) in ranked(reopened, 5)
    assert sorted(ranked(reopened)) == sorted(rule[:2] for rule in result.rules)
    assert ("lacks the counts that tell" in said(reopened)) == bool(fields)


def test_the_question_is_stated_with_what_it_leaves_out():
    text = said(
        show(result_of(ROWS, 1, 0), target="c", exclude="d", min_lift=1, non_redundant=True)
    )
    assert "--target c: the result has no rules that predict other items" in text
    assert all(
        f"- {option}: " in text for option in ("--exclude d", "--min-lift 1", "--non-redundant")
    )
    details = {"where": ["age >= 65"], "taxonomy_links": 3, "join": "outer"}
    text = said(result_of(ROWS, details=details))
    assert all(part in text for part in ("--where age >= 65: ", "--join inner", "--taxonomy: "))
    assert "as far as estimates can tell" in said(private_result(ROWS, 1, 0))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"target": "z"}, "No target is frequent, or nobody has it"),
        ({"contains": "d", "min_length": 2}, "No frequent itemset passes --contains and --min-l"),
        ({"min_lift": 9}, "No rule holds and passes --min-lift"),
        ({"top": 1}, "every itemset is a single item: try --min-length 2"),
        ({"top": 50}, "--top 50 found only 8 itemsets with a count of 2 or more"),
    ],
)
def test_too_little_brings_advice_wherever_the_result_goes(options, advice, tmp_path, capsys):
    result = show(result_of(ROWS, 2, 0), **options)
    assert advice in said(result)
    assert "No item is frequent" not in said(result)
    Destination(tmp_path / "out.csv", False, None).deliver(result)
    assert advice in capsys.readouterr().err


def test_no_rows_owners_and_p_values_are_said():
    assert "No row passes --where" in said(result_of([], details={"where": ["a = 1"]}))
    owners = dict.fromkeys("abcd", "north") | {"e": ["north", "south"]}
    text = said(result_of(["abcde"], owners=owners))
    assert "Items of north: a, b, c and 2 more Items of south: e " in text
    pairs = result_of(["ab"] * 5 + ["c"] * 5, 1, 1)
    assert "p_value" not in said(pairs)
    assert f"2.00 {1 / 252:.1e} a -> b" in said(show(pairs, significant=0.05))
    many = result_of(["ab"] * 600 + ["c"] * 600, 1, 1)
    assert "2.00 <1e-300 a -> b" in said(show(many, significant=0.05))


@pytest.mark.parametrize("width", [20, 41, 60, 80])
@pytest.mark.parametrize("hidden", [False, True])
def test_a_table_fits_its_width_and_loses_nothing(width, hidden):
    result = result_of([WIDE], 1, 1, hidden, details={"contains": WIDE})
    text = result.table(width=width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert "".join(text.split()) == "".join(result.table().split())


@given(
    st.lists(st.tuples(*[st.text("a 中\u0301", max_size=40)] * 3), min_size=1, max_size=3),
    st.text("<>", min_size=3, max_size=3),
    st.integers(10, 90),
)
def test_columns_and_paragraphs_fit_and_lose_nothing(rows, alignments, width):
    for row, text in zip(rows, columns(rows, alignments, width), strict=True):
        paragraph = "\n".join(wrapped("".join(row), hanging="  ", width=width))
        for fitted in (text, paragraph):
            assert max(map(cell_len, fitted.split("\n"))) <= width
            assert sorted("".join(fitted.split())) == sorted("".join("".join(row).split()))


def test_a_real_terminal_sets_the_width(tmp_path):
    result_of([WIDE], 1, 1).save(tmp_path / "result.json")
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 50))
    command = [sys.executable, "-m", "pparm_smc", "show", tmp_path / "result.json"]
    shown = b""
    with subprocess.Popen(command, stdout=device, env=os.environ | {"COLUMNS": ""}):
        os.close(device)
        with suppress(OSError):  # how Linux ends a terminal's output
            while more := os.read(screen, 2**16):
                shown += more
    os.close(screen)
    assert 45 < max(map(cell_len, shown.decode().splitlines())) <= 50


def test_a_piped_table_is_written_in_blocks_that_line_up(monkeypatch):
    result = result_of([WIDE, WIDE[:2]] + [["a", "b"]] * 1200, 1, 0)
    whole = result.table(None)
    assert sum("->" in line for line in whole.splitlines()) == len(result.rules)
    monkeypatch.setattr(listing, "_ROWS_AT_ONCE", 2)
    blocks = []
    terminal.write(result, type("Stream", (), {"write": blocks.append}))
    assert b"".join(blocks).decode() == whole + "\n"
    assert max(block.count(b"->") for block in blocks) == 2


@pytest.fixture(scope="module")
def large():
    names = [f"item {'x' * 3 * n}" for n in range(9)]
    rows = [names[start::step] for start in range(3) for step in range(1, 4)]
    return result_of(rows, 1, 0, labels={names[0]: "z" * 50})


@pytest.mark.parametrize("write", [json_format.write, csv_format.write, terminal.write])
def test_the_estimated_size_is_close(large, write):
    for result in (large, show(replace(large, labels={}), min_length=8)):
        write(result, stream := io.BytesIO())
        assert size.estimated_size(result, write) == pytest.approx(stream.tell(), rel=0.02)


@pytest.mark.parametrize("output", ["out.json", "out.csv", "--json", "table"])
def test_a_large_output_is_announced_or_refused(large, output, tmp_path, monkeypatch, capfd):
    path = tmp_path / output if "." in output else None
    destination = Destination(path, output == "--json", None)
    monkeypatch.setattr(room, "LARGE", 1_000_000)
    with monkeypatch.context() as full:
        usage = shutil.disk_usage(tmp_path)._replace(free=2000)
        full.setattr(shutil, "disk_usage", lambda disk: usage)
        with pytest.raises(InputError, match=r"about \d.* MB, and its disk has only 2.0 kB free"):
            destination.deliver(large)
        if destination.takes_only_json:
            with pytest.raises(InputError, match="its disk has only"):
                destination.deliver_json(encoded(large))
        assert (capfd.readouterr().out, list(tmp_path.iterdir())) == ("", [])
        destination.deliver(result_of(ROWS))
        assert "will be" not in capfd.readouterr().err
    destination.deliver(large)
    assert " MB. To cut it, use --target, --non-redundant" in capfd.readouterr().err
