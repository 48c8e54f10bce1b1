"""The docs' table is current, and its closed forms are what the meter reads."""

import math
import re
from collections import defaultdict, deque
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

from pparm_smc.cli import protocols
from pparm_smc.job.registry import PROTOCOLS
from tests.literature.support import TOY_KEY_BITS, by_items, by_rows, count, mine_with, random_rows

PAGE = (Path(__file__).parents[2] / "docs" / "protocols.md").read_text()
FORMS = re.findall(r"^\| `([a-z-]+)` \| (\w+) \| `([a-z ]+)` \| `(.+)` \| `(.+)` \|$", PAGE, re.M)
CASES = [
    (*form, parties)
    for form in FORMS
    for parties in ([3, 5, 6] if form[1] == "horizontal" else [2, 3])
    if parties <= (PROTOCOLS[form[0]].most_parties or parties)
]


def test_the_comparison_is_current():
    assert protocols.markdown_table() in PAGE, "paste the output of `pparm protocols --markdown`"


def test_every_protocol_but_the_defaults_has_a_closed_form():
    assert {form[0] for form in FORMS} == PROTOCOLS.keys() - {"shamir", "ot"}


def longest_chain(views, counted):
    """Replay the messages, and count the rounds of those for which `counted` holds."""
    clocks, in_flight = [0] * len(views), defaultdict(deque)
    pending = [deque(e for e in view if e.kind in ("sent", "received")) for view in views]
    while any(pending):
        for me, entries in enumerate(pending):
            while entries and (entries[0].kind == "sent" or in_flight[entries[0].peer, me]):
                entry = entries.popleft()
                if entry.kind == "sent":
                    in_flight[me, entry.peer].append(clocks[me] + 1 if counted(entry) else 0)
                else:
                    clocks[me] = max(clocks[me], in_flight[entry.peer, me].popleft())
    return max(clocks)


def horizontal_symbols(sites, pairs, result):
    total, least, n = result.transactions, result.min_count, len(sites)
    local = [{p for p in pairs if count(s, p) * total >= least * len(s)} for s in sites]
    union = set().union(*local)
    # The list that party p ends with is that of party p + 1.
    merged = [local[(p + 1) % n] for p in range(1, n) if p % 2 or p == n - 1]
    return {
        "c": len(pairs),
        "u": len(union),
        "f": len(result.found.levels[1]),
        "d": len(set().union(*merged)) + sum(len(pairs) - len(its) for its in merged),
        "e": len(union) + sum(len(pairs) - len(its) for its in local),
        "W": 2 if 2 * Fraction(least, total).denominator * (total + 1) + 2 < 2**16 else 4,
        "s": (TOY_KEY_BITS - 1) // total.bit_length(),
    }


def vertical_symbols(parts, pairs):
    owner = {i: party for party, part in enumerate(parts) for row in part.values() for i in row}
    joint = [pair for pair in pairs if owner[pair[0]] != owner[pair[1]]]
    held = [list(owner.values()).count(party) for party in (0, 1)]
    return {"c": len(joint), "m": 2, "p": held[0], "g": 1, "r": max(held)}


@pytest.mark.parametrize(("protocol", "partition", "phase", "rounds", "size", "parties"), CASES)
def test_closed_forms(protocol, partition, phase, rounds, size, parties):
    horizontal = partition == "horizontal"
    rows = random_rows(301, "abcdefghijklmn") if horizontal else random_rows(25, "abcde")
    parts = (by_rows if horizontal else by_items)(rows, parties)
    paths = {"paths": (parties - 1) // 2} if protocol == "ring-sum" else {}
    options = {"min_count": 97 if horizontal else 7, "max_length": 2, "trace": True}
    result = mine_with(protocol, parts, partition=partition, **options, **paths)

    pairs = list(combinations(result.found.names, 2))
    symbols = {"n": parties, "N": len(rows), "T": result.min_count, "k": paths.get("paths")}
    symbols |= {"w": 2 if horizontal else 1, "C": TOY_KEY_BITS // 4, "ceil": math.ceil}
    symbols |= (
        horizontal_symbols(parts, pairs, result) if horizontal else vertical_symbols(parts, pairs)
    )

    def counted(its_phase, level):
        return its_phase == phase and level in (2, None)  # a dealer knows of no levels

    phases = [cost for party in result.cost["parties"].values() for cost in party["phases"]]
    sent = sum(cost["bytes"] for cost in phases if counted(cost["phase"], cost["level"]))
    assert sent == eval(size, symbols)
    assert longest_chain(result.views, lambda entry: True) == result.cost["rounds"]
    if (protocol, parties) != ("set-intersection", 3):  # there, three pairs of owners take turns
        measured = longest_chain(result.views, lambda entry: counted(entry.phase, entry.level))
        assert measured == eval(rounds, symbols)


@pytest.mark.parametrize(("protocol", "each"), [("paillier-sum", 1), ("elgamal-sum", 15)])
def test_public_key_operations_are_counted(protocol, each):
    result = mine_with(protocol, by_rows(random_rows(30), 3), min_count=9, max_length=2)
    operations = [
        sum(cost["public_key_operations"] for cost in party["phases"] if cost["level"] == 2)
        for party in result.cost["parties"].values()
    ]
    assert operations == [each, 2 * each, each]  # the key holder also decrypts
