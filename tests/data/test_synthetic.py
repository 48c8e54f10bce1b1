from fractions import Fraction
from math import ceil

import pytest
from click.testing import CliRunner

from pparm_smc.cli.generate import command
from pparm_smc.data.demo import DEMO_MIN_CONFIDENCE, DEMO_MIN_SUPPORT, RARE_DIAGNOSIS, write_demo
from pparm_smc.data.reading.reader import read, resolve_layout
from pparm_smc.data.source import make_source
from pparm_smc.data.synthetic import generate
from pparm_smc.errors import InputError
from tests import oracle


def demo_rules(rows):
    min_count = ceil(Fraction(DEMO_MIN_SUPPORT.rstrip("%")) / 100 * len(rows))
    assert min_count >= 10
    return oracle.rules(oracle.frequent_itemsets(rows, min_count), Fraction(DEMO_MIN_CONFIDENCE))


def test_generated_baskets_follow_the_seed_and_the_sizes():
    baskets = generate(8000, 500, 1, length=8)
    assert list(baskets) == list(generate(8000, 500, 1, length=8))
    assert list(baskets) != list(generate(8000, 500, 2, length=8))
    assert len(baskets) == 8000
    assert 7 < len(baskets.items) / 8000 < 9
    assert all(baskets)
    assert set(baskets.names) <= set(map(str, range(500)))


def test_generated_baskets_hold_patterns():
    counts = oracle.frequent_itemsets(generate(2000, 300, 1, length=6), 20, max_length=3)
    lifts = [
        count * 2000**2 / (counts[a,] * counts[b,] * counts[c,])
        for (a, b, c), count in (entry for entry in counts.items() if len(entry[0]) == 3)
    ]
    assert max(lifts) > 50


@pytest.mark.parametrize("sizes", [(-1, 5), (5, 0), (5, 10**9), (10**12, 5), (5, 5, -1)])
def test_impossible_sizes(sizes):
    with pytest.raises(InputError):
        generate(*sizes)


def test_the_command_writes_what_generate_gives(tmp_path):
    options = ["--transactions", "50", "--items", "20", "--seed", "3"]
    assert CliRunner().invoke(command, [*options, "-o", tmp_path / "a.dat"]).exit_code == 0
    assert list(read(make_source(tmp_path / "a.dat"))) == list(generate(50, 20, 3))


def test_a_rule_shows_only_in_the_joint_hospitals(tmp_path):
    sites = [list(read(make_source(path))) for path in write_demo(tmp_path, "horizontal")]
    joint = demo_rules([row for site in sites for row in site])
    assert 8 <= len(joint) <= 25
    local = set().union(*map(demo_rules, sites))
    assert (("atrial fibrillation",), ("warfarin",)) in joint.keys() - local
    assert [sum(RARE_DIAGNOSIS in row for row in site) for site in sites] == [3, 0, 0]


def test_vertical_rules_span_parties_whose_people_overlap_in_part(tmp_path):
    sources = list(map(make_source, write_demo(tmp_path, "vertical")))
    assert list(map(resolve_layout, sources)) == ["long", "onehot", "table"]
    sites = [read(source, need_ids=True) for source in sources]
    people = {}
    for site in sites:
        for person, row in zip(site.ids, site, strict=True):
            people.setdefault(person, []).extend(row)
    assert all(len(site) < len(people) <= 600 for site in sites)
    rules = demo_rules(list(people.values()))
    owners = [sum(not set(site.names).isdisjoint(a + b) for site in sites) for a, b in rules]
    assert max(owners) > 1
    assert 8 <= len(rules) <= 30


def test_the_demo_replaces_no_other_file(tmp_path):
    assert write_demo(tmp_path, "horizontal") == write_demo(tmp_path, "horizontal")
    (tmp_path / "west.csv").write_text("mine")
    with pytest.raises(InputError, match=r"west\.csv: exists"):
        write_demo(tmp_path, "horizontal")
    assert (tmp_path / "west.csv").read_text() == "mine"
