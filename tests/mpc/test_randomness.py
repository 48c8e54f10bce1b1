"""Streams, tweaks, masks and shuffles, in the cases that the small whole jobs do not reach."""

import numpy as np
import pytest

from pparm_smc.crypto import group
from pparm_smc.crypto.iknp import PadHash
from pparm_smc.crypto.prg import Prg
from pparm_smc.mpc.backends.seeds import Seeds
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets import commutative
from pparm_smc.runtime.local.run import run


def test_long_draws_repeat_no_block():
    prg = Prg()
    blocks = np.concatenate([prg.array([2**14], "V16") for _ in range(2)]).tolist()
    assert len(set(blocks)) == len(blocks)


def test_long_hashes_repeat_no_tweak():
    pads, zeros = PadHash(bytes(16)), np.zeros((3 * 2**13 + 5, 2), np.uint64)
    blocks = np.concatenate([pads(zeros)[0] for _ in range(2)]).view("V16").ravel().tolist()
    assert len(set(blocks)) == len(blocks)


@pytest.mark.parametrize("purpose", ["field shares", "bit shares", "sum", "gather", "zero"])
def test_a_stream_depends_on_the_seed_of_its_pair(purpose):
    def drawn(pairs, others):
        seeds = Seeds(0, {1: pairs, 2: others}, {1: others, 2: others}, salt=others)
        return seeds.stream(0, 1, purpose).array([16], np.uint8).tobytes()

    assert drawn(b"a", b"x") != drawn(b"b", b"x")


@pytest.mark.parametrize("secret", [True, False])
@pytest.mark.parametrize(("parties", "words"), [(3, 4), (5, 4), (5, 2**14)])
def test_a_gate_adds_secret_randomness_of_its_own(parties, words, secret, monkeypatch):
    """Shares of a constant are the same in every run, so only the gate can make messages differ."""
    if not secret:
        monkeypatch.setattr(Seeds, "stream", lambda *_: Prg(bytes(16)))

    async def protocol(net, _):
        gates = (await Session.start(net)).gates
        shared = gates.constant(np.arange(words, dtype=np.uint64))
        await gates.and_(shared, shared)

    def messages():
        views = run(protocol, [None] * parties, record=True).views
        return np.concatenate([e.value.ravel() for v in views for e in v.find("received", "and")])

    assert (messages() != messages()).all() == secret


@pytest.mark.parametrize("shuffles", [True, False])
@pytest.mark.parametrize("back_to_first", [True, False])
def test_each_turn_of_decryption_hides_the_order(back_to_first, shuffles, monkeypatch):
    if not shuffles:
        monkeypatch.setattr(commutative, "shuffled", lambda points: points)
    points = group.hash_to_points(b"%d" % number for number in range(30))

    async def protocol(net, key):
        return await commutative.decrypt_in_turn(net, key, points, 30, back_to_first=back_to_first)

    def orders():
        keys = [group.random_scalar() for _ in range(3)]
        outcome = run(protocol, keys, record=True)
        for key, view, output in zip(keys, outcome.views, outcome.outputs, strict=True):
            before = [points, *(entry.value for entry in view.find("received"))][-1]
            after = view.find("sent")[-1].value if output is None else output
            places = group.unstack(before)
            yield [places.index(group.multiply(key, point)) for point in group.unstack(after)]

    # Two random orders agree in 15 places with odds below 1e-12.
    for one, other in zip(orders(), orders(), strict=True):
        assert (np.equal(one, other).sum() < 15) == shuffles
