from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.builder import Builder
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import Source
from pparm_smc.data.split import split

letters = st.sampled_from("abcdefg")
some_rows = st.lists(st.lists(letters, max_size=7), max_size=20)


def tidy(rows):
    return [sorted(set(row)) for row in rows]


@given(some_rows, st.sets(letters))
def test_select_and_count(tiny_blocks, rows, names):
    baskets = Baskets.of(rows)
    selected = baskets.select(sorted(names))
    assert selected.names == sorted(names)
    assert list(selected) == [sorted(names.intersection(row)) for row in rows]
    counts = dict(zip(baskets.names, baskets.item_counts().tolist(), strict=True))
    assert counts == Counter(item for row in rows for item in set(row))


@given(some_rows.filter(bool), st.data())
def test_take_keeps_ids_with_their_rows(tiny_blocks, rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    taken = Baskets.of(rows, list(map(str, range(len(rows))))).take(np.array(chosen, dtype=int))
    assert list(taken) == tidy(rows[row] for row in chosen)
    assert taken.ids == list(map(str, chosen))


def test_rows_are_sorted_where_row_and_item_need_more_than_32_bits():
    names = [f"{number:06}" for number in range(100_000)]
    builder = Builder()
    builder.add(np.full(50_000, 2), np.arange(100_000)[::-1])
    assert list(builder.finish(names)) == [names[at : at + 2] for at in range(99_998, -1, -2)]


@pytest.mark.parametrize("longest", [1, 127, 128, 129, 700])
def test_rows_of_any_length_are_sorted(longest):
    random = np.random.default_rng(longest)
    rows = [random.integers(999, size=random.choice([longest, 3])).tolist() for _ in range(300)]
    assert list(read(Source(), rows)) == tidy(map(str, row) for row in rows)


@given(some_rows, st.integers(1, 5))
def test_splits_lose_nothing_and_name_only_what_they_hold(rows, parties):
    horizontal = split(Source(), rows, parties, "horizontal")
    assert [row for part in horizontal for row in part] == tidy(rows)
    assert max(map(len, horizontal)) - min(map(len, horizontal)) <= 1
    vertical = split(Source(), rows, parties, "vertical")
    joined = [sorted(item for part in row for item in part) for row in zip(*vertical, strict=True)]
    assert joined == tidy(rows)
    assert len(horizontal) == len(vertical) == parties
    assert all(part.item_counts().all() for part in horizontal + vertical)


def test_a_table_is_split_by_columns_and_a_long_file_by_records(save):
    table = save("id,x,y\n1,a,c\n2,b,d\n", id="id")
    parts = split(table, None, 2, "vertical")
    assert [(part.names, part.ids) for part in parts] == [
        (["x=a", "x=b"], None),
        (["y=c", "y=d"], None),
    ]
    long = save("id,x\n1,a\n2,b\n1,c\n", id="id", item="x")
    assert [list(part) for part in split(long, None, 2, "horizontal")] == [[["a", "c"]], [["b"]]]
    assert read(long).ids == ["1", "2"]
