"""However rows are dealt to files and saved, they give the pooled result, or a refusal."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from pparm_smc import InputError
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from tests import oracle
from tests.data.saving import SAVERS, SAVERS_OF_COLUMNS
from tests.protocols.cases import mine_in_memory

CELLS = ["a", "b", "c d", "a,b c", 'say "x"', "e;f", "é", "7", "18", "7.5", "-1", "045", "Total"]
# In a file of their own, each of these was once changed or dropped.
AWKWARD = ["NA", "x", "y", "3.0", "1e+05", "V1", "0"]
NUMBERS = ["7", "7.5", "18", "1e1", "-1", "17.9999"]
BINS = {"x": ["7.5", "18"], "y": ["10"]}
LABELS = {
    "x": ["[-inf,7.5)", "[7.5,18)", "[18,inf)", "[7.5,18)", "[-inf,7.5)", "[7.5,18)"],
    "y": ["[-inf,10)", "[-inf,10)", "[10,inf)", "[10,inf)", "[-inf,10)", "[10,inf)"],
}


def attributes(row):
    return [f"{name}={cell}" for name, cell in zip("xy", row, strict=True) if cell]


def binned(row):
    return [f"{n}={LABELS[n][NUMBERS.index(c)]}" for n, c in zip("xy", row, strict=True) if c]


def marked(row):
    return [name for name, cell in zip("pq", row, strict=True) if cell in ("1", "true", "x")]


# The header, the cells to fill rows with, the options, and the items of a row.
FORMS = {
    "basket": (None, CELLS, {"layout": "basket"}, list),
    "long": (["id", "item"], CELLS, {"id": "id", "item": "item"}, list),
    "table": (["x", "y"], [*CELLS, ""], {"layout": "table"}, attributes),
    "binned": (["x", "y"], [*NUMBERS, ""], {"bins": BINS}, binned),
    "onehot": (["p", "q"], ["0", "1", "true", "no", "x"], {"layout": "onehot"}, marked),
}


def some_records(rng, form, awkward):
    header, cells, _, _ = FORMS[form]
    if form in ("basket", "long", "table"):
        cells = rng.sample(cells, 4) + rng.sample(AWKWARD, awkward)
    sizes = [1, 2, 3] if form in ("basket", "long") else [len(header)]
    records = [rng.choices(cells, k=rng.choice(sizes)) for _ in range(rng.randint(6, 18))]
    return [record for record in records if any(record)]


def saved(saver, stem, form, records):
    header = FORMS[form][0]
    if form == "long":
        records = [[f"r{at}", item] for at, record in enumerate(records) for item in record]
    return saver(stem, header, records)


def savers(form):
    return SAVERS if form == "basket" else SAVERS_OF_COLUMNS


@pytest.mark.parametrize("form", FORMS)
def test_rows_that_are_dealt_out_give_the_pooled_result_or_a_refusal(form, tmp_path):
    _, _, options, items = FORMS[form]
    rng, compared = random.Random(form), 0
    for _ in range(12):
        records = some_records(rng, form, rng.choice([0, 1]))
        chosen = rng.sample(list(savers(form).values()), 3)
        paths = [saved(s, tmp_path / f"p{p}", form, records[p::3]) for p, s in enumerate(chosen)]
        with suppress(InputError):
            result = mine_in_memory(paths, min_count=2, **options)
            pooled = oracle.frequent_itemsets([sorted(set(items(row))) for row in records], 2)
            assert (result.transactions, result.found.as_dict()) == (len(records), pooled)
            compared += 1
    assert compared >= 4


@pytest.mark.parametrize(("form", "way"), [(form, way) for form in FORMS for way in savers(form)])
def test_each_way_of_saving_gives_the_records_or_a_refusal(form, way, tmp_path):
    _, _, options, items = FORMS[form]
    rng, compared = random.Random(form + way), 0
    for _ in range(16):
        records = some_records(rng, form, rng.choice([0, 2]))
        path = saved(savers(form)[way], tmp_path / "data", form, records)
        with suppress(InputError):
            found = list(read(make_source(path, **options)))
            assert found == [sorted(set(items(row))) for row in records]
            compared += 1
    assert compared >= 6


LINES = ["a,b", "b,a", "a;b", "a|b,c", "a\tb", "a b", "7,7.0", "7.0,", "1,2", "1,5;2", "1.234,1"]
LINES += ['"1,5",2', "NA,a", "x,y", "Total,3", "a", "#a", "0,1", '"a","b"', '"1","a","b"', "a,b,"]


@pytest.mark.parametrize(
    ("head", "name", "options"),
    [
        ("a,b\n", "data.csv", {}),
        ("a\n", "data.csv", {"layout": "basket"}),
        ("a\n", "data.txt", {}),
        ("x,y\n", "data.csv", {"layout": "table"}),
        ('"x","y"\n', "data.csv", {"layout": "table"}),
        ("x\n", "data.csv", {"layout": "table"}),
        ("x,y\n", "data.csv", {"columns": "x"}),
        ("x,y\n", "data.csv", {"bins": "x=2"}),
        ("a,b\n", "data.csv", {"layout": "table", "no_header": True}),
    ],
)
def test_how_a_record_is_read_does_not_depend_on_the_others(rows, head, name, options):
    """Differential privacy needs this: one more line adds one record, and changes no other."""
    rng, compared = random.Random(head + name), 0
    for _ in range(60):
        lines = [f"{line}\n" for line in rng.choices(rng.sample(LINES, 2), k=rng.randint(1, 3))]
        with suppress(InputError):
            before = Counter(map(tuple, rows(head + "".join(lines), name, **options)))
            is_all_records = before.total() >= len(lines)  # or a line has become the header
            for extra in rng.sample(LINES, 4 * is_all_records):
                at = rng.randint(0, len(lines))
                with suppress(InputError):
                    more = head + "".join([*lines[:at], f"{extra}\n", *lines[at:]])
                    after = Counter(map(tuple, rows(more, name, **options)))
                    assert before <= after and after.total() <= before.total() + 1, more
                    compared += 1
    assert compared >= 5


def test_a_whole_number_with_a_point_is_read_alike_apart_and_together(rows):
    assert rows("x,y\n7,7.0\n7,\n", layout="table") == [["x=7", "y=7.0"], ["x=7"]]
    with pytest.raises(InputError, match="--floats whole"):
        rows("x,y\n7,7\n7,7.0\n7,\n", layout="table")
