"""Counting across owners: right for any itemsets, and at the cost that was forecast."""

import re
from itertools import combinations

import numpy as np
import pytest

from pparm_smc.crypto import bits
from pparm_smc.mpc import forecast
from pparm_smc.mpc.products import plan, shamir
from pparm_smc.mpc.products.plan import Columns, Plan
from pparm_smc.mpc.products.scalar import products_for
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.alignment import align
from pparm_smc.mpc.sums import secure_sum
from pparm_smc.net.events import Note
from pparm_smc.runtime.local.run import run


def counted(table, owner, batches, parties, collusion, largest=None, **options):
    async def protocol(net, _):
        session = await Session.start(net, collusion)
        own = bits.pack_columns(table[:, owner == net.me])
        products = products_for(
            session, Columns(net.me, len(table), owner, own), largest or len(table)
        )
        return [await secure_sum(session, await products.count(b), products.ring) for b in batches]

    return run(protocol, [None] * parties, **options)


@pytest.mark.parametrize(
    ("owners", "parties", "collusion"), [(2, 3, 1), (4, 4, 1), (4, 5, 2), (2, 3, 2), (4, 4, 3)]
)
@pytest.mark.parametrize("largest", [301, 2**17, 2**35])
def test_itemsets_may_be_unsorted_and_repeat_a_column(owners, parties, collusion, largest):
    rng = np.random.default_rng(owners)
    table, owner = rng.random((301, 16)) < 0.8, np.arange(16) % owners
    batches = [rng.integers(16, size=(150, length), dtype=np.int32) for length in (1, 2, 4, 6)]
    batches[-1][:, :3] = [7, 2, 7]  # common parts, which are then multiplied first
    for counts in counted(table, owner, batches, parties, collusion, largest).outputs:
        for itemsets, found in zip(batches, counts, strict=True):
            assert np.array_equal(found, table[:, itemsets].all(axis=2).sum(axis=0))


def test_common_parts_are_multiplied_first():
    owner = np.arange(60) % 3
    # Each owner has one common item, and any two of those go with each of the third's rare ones.
    itemsets = [(*pair, rare) for pair in combinations(range(3), 2) for rare in range(3, 60)]
    itemsets = np.array([one for one in itemsets if len(set(owner[list(one)])) == 3], np.int32)
    assert Plan.of(itemsets, owner, most_parts_last=True).products == 3


def test_a_batch_deals_each_column_once(monkeypatch):
    monkeypatch.setattr(shamir, "_CACHE_BYTES", 0)
    table, owner = np.ones((64, 800), np.bool_), np.arange(800) % 2
    pairs = np.transpose(np.triu_indices(800, 1)).astype(np.int32)
    assert len(pairs) > 2 * plan._VECTORS_PER_PLAN
    views = counted(table, owner, [pairs], 3, 1, record=True).views
    assert sum(len(entry.value) for view in views for entry in view.find("sent", "parts")) == 800


def notes_of(work):
    events = []
    outcome = work(listener=lambda party, event: events.append(event))
    return [event.text for event in events if isinstance(event, Note)], outcome


@pytest.mark.parametrize(
    ("parties", "collusion", "remedy"),
    [(3, 1, "--max-length"), (5, 2, "--collusion 1"), (2, 1, "--helper"), (3, 2, "--collusion 1")],
)
def test_one_party_forecasts_a_large_batch(parties, collusion, remedy, monkeypatch):
    table, owner = np.ones((20_000, 9), np.bool_), np.arange(9) % parties
    triples = np.array(list(combinations(range(9), 3)), np.int32)

    def work(**options):
        return counted(table, owner, [triples], parties, collusion, **options)

    assert not notes_of(work)[0]
    monkeypatch.setattr(forecast, "_BYTES_WORTH_A_NOTE", 10**5)
    monkeypatch.setattr(forecast, "_bytes_in_words", lambda sent: f"{sent:.0f} bytes")
    (note,), outcome = notes_of(work)
    assert "a higher threshold" in note
    assert note.endswith(remedy)
    assert int(re.search(r"(\d+) bytes", note)[1]) == pytest.approx(outcome.cost.bytes, rel=0.1)


@pytest.mark.parametrize(
    ("parties", "collusion", "ending"),
    [(3, 1, "MB"), (5, 2, "give --collusion 1"), (2, 1, "give --helper")],
)
def test_one_party_forecasts_a_large_alignment(parties, collusion, ending, monkeypatch):
    async def protocol(net, ids):
        await align(await Session.start(net, collusion), ids)

    def work(**options):
        return run(protocol, [["all", str(party)] for party in range(parties)], **options)

    assert not notes_of(work)[0]
    monkeypatch.setattr(forecast, "_SECONDS_WORTH_A_NOTE", 0)
    (note,), _ = notes_of(work)
    assert note.startswith(f"aligning {2 * parties} ids will take about")
    assert note.endswith(ending)
