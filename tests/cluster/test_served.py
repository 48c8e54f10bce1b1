"""A served party whose records stay on its cluster keeps its rule on changed records."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError, RefusedError
from pparm_smc.runtime.service.check import check_party
from pparm_smc.runtime.service.state.sketch import Sketch
from pparm_smc.runtime.service.state.snapshot import Snapshot
from tests.cluster.support import some_baskets, write_long
from tests.served.sites import Sites, eventually

KEY = bytes(32)
ROWS = some_baskets(5)


@pytest.fixture
def sites(tmp_path, cluster):
    with closing(Sites(tmp_path)) as sites:
        export(sites, ROWS)
        source = make_source(tmp_path / "orders", id="order", item="item", dask=cluster.address)
        sites.create("a", source)
        yield sites.make("bc")


def export(sites, rows, **options):
    sites.rows["a"] = rows
    shutil.rmtree(sites.root / "orders", ignore_errors=True)
    write_long(sites.root / "orders", rows, **options)


def assert_refused(sites):
    with pytest.raises(RefusedError, match="min_changed_records"):
        sites.submit("b")


def test_small_changes_are_refused_and_large_ones_are_served(sites, cluster):
    sites.start().assert_serving("b")
    export(sites, ROWS, files=2)
    sites.assert_serving("b")
    assert len(list((sites["a"] / "state" / "versions").iterdir())) == 1

    export(sites, [["a", "b", "c", "d", "e", "f"], *ROWS[1:]])
    assert_refused(sites)
    export(sites, [["stamp"], *([*row, "stamp"] for row in ROWS[1:])])
    assert_refused(sites)
    export(sites, some_baskets(6, 30) + ROWS[30:])
    sites.assert_serving("b")

    (data,) = [finding for finding in check_party(sites["a"]) if finding.subject == "data"]
    assert data.text.startswith("120 records of 6 items; 1 of")
    with cluster.client() as link:
        assert eventually(lambda: not link.who_has())


@pytest.mark.parametrize("first_on_cluster", [True, False])
def test_moving_to_or_from_a_cluster_forgets_nothing(sites, first_on_cluster):
    settings = sites["a"] / "party.toml"
    texts = [settings.read_text().replace("dask =", "# dask ="), settings.read_text()]
    settings.write_text(texts[first_on_cluster])
    sites.start().assert_serving("b")
    settings.write_text(texts[not first_on_cluster])
    sites.restart("a")
    sites.assert_serving("b")
    export(sites, ROWS[:-1])
    assert_refused(sites)


def test_a_policy_with_vertical_jobs_is_refused(sites):
    sites.set("a", partitions=["horizontal", "vertical"])
    with pytest.raises(InputError, match="dask serves horizontal jobs only"):
        sites.start("a")


some_rows = st.lists(st.sets(st.sampled_from("abcd")), min_size=1, max_size=6)
some_items = st.sets(st.sampled_from("abcd"), max_size=1)


def snapshot(rows, without, prefix=""):
    ids = [f"{prefix}{number}" for number in range(len(rows))]
    return Snapshot.of(Baskets.of([row - without for row in rows], ids), KEY)


@given(some_rows, st.just([]) | some_rows, some_items, some_items, st.sampled_from(["", "new"]))
def test_a_sketch_never_finds_more_changes_than_a_snapshot(rows, more, gained, lost, prefix):
    old, new = snapshot(rows, gained), snapshot(rows[len(more) // 2 :] + more, lost, prefix)
    exact = list(new.changes(old))
    assert list(Sketch.of(new).changes(old)) == exact

    stored = replace(Sketch.of(old), restrict=None)
    bounds = list(Sketch.of(new).changes(stored))
    if set(old.names) <= set(new.names):
        assert bounds == exact
    for bound, changed in zip(bounds, exact, strict=True):
        assert 1 <= bound <= changed if changed else bound <= 1
