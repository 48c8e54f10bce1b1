"""The public building blocks, used as their docs say."""

from dataclasses import make_dataclass
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pparm_smc import InputError, blocks
from pparm_smc.crypto import elgamal
from pparm_smc.errors import InvalidValueError
from tests.literature.support import TOY_KEY_BITS

strings = st.sets(st.sampled_from(["", "a", "A", " a", "a\0", "a\x01", "é", "😀", "x" * 300]))
some_sets = st.lists(strings, min_size=2, max_size=4)


def in_session(block):
    async def protocol(net, mine):
        return await block(await blocks.Session.start(net), mine)

    return protocol


def is_documented(public):
    """Dataclasses and named tuples without a docstring get their signature as one."""
    text = (public.__doc__ or "").strip()
    return bool(text) and not text.startswith(f"{public.__name__}(")


def test_every_public_name_is_documented():
    assert [name for name in blocks.__all__ if not is_documented(getattr(blocks, name))] == []


def test_a_generated_docstring_does_not_count():
    generated = [make_dataclass("Pair", ["left"]), NamedTuple("Pair", [("left", int)])]
    assert all(one.__doc__ and not is_documented(one) for one in generated)


@settings(max_examples=12)
@given(sets=some_sets)
def test_set_union(sets):
    outputs = blocks.run(in_session(blocks.set_union), sets).outputs
    assert outputs == [sorted(set.union(*sets))] * len(sets)


@settings(max_examples=25)
@given(sets=some_sets)
def test_intersection_size(sets):
    outcome = blocks.run(blocks.intersection_size, sets)
    assert outcome.outputs == [len(set.intersection(*sets))] * len(sets)
    assert outcome.cost.rounds == len(sets) + 2


@pytest.mark.parametrize("bad", ["abc", [1], ["x" * 5000]])
def test_sets_hold_short_strings(bad):
    with pytest.raises(InputError, match="string"):
        blocks.run(blocks.intersection_size, [["a"], bad])


def paillier_sum(net, mine):
    return blocks.paillier_sum(net, mine, largest=85, key_bits=TOY_KEY_BITS)


@pytest.mark.parametrize("shape", [(), (0,), (2, 100)])
def test_paillier_sum(shape):
    counts = np.random.default_rng(1).choice([0, 84, 85], (3, *shape))
    outcome = blocks.run(paillier_sum, list(counts))
    assert all(np.array_equal(output, counts.sum(axis=0)) for output in outcome.outputs)
    assert outcome.cost.rounds <= 4


@pytest.mark.parametrize("bad", [86, -1, 0.5])
def test_a_count_that_would_spill_into_the_next_slot_is_refused(bad):
    with pytest.raises(InputError, match="from 0 to 85"):
        blocks.run(paillier_sum, [[1], [bad], [1]])


@pytest.mark.parametrize("parties", [2, 3])
def test_a_matrix_product_feeds_the_threshold_test(parties):
    left, right = np.random.default_rng(1).integers(0, 2, (2, 9, 3))

    async def block(session, mine):
        shares, ring = await blocks.matrix_product(session, mine, 9, (3, 2))
        return await blocks.at_least(session, shares, 3, 9, ring)

    outcome = blocks.run(in_session(block), [left, right[:, :2], None][:parties])
    assert outcome.outputs[-1].tolist() == (left.T @ right[:, :2] >= 3).tolist()


@pytest.mark.parametrize("threshold", [-9, 0, 3, 4, 8, 1000])
def test_any_threshold_is_right(threshold):
    block = in_session(lambda session, mine: blocks.at_least(session, mine, threshold, 3))
    assert blocks.run(block, [1, 1, 1]).outputs == [threshold <= 3] * 3


def test_secure_or_takes_lists():
    block = in_session(lambda session, mine: blocks.secure_or(session, "any", mine))
    assert blocks.run(block, [[[1, 0, 0]], [[1, 1, 0]]]).outputs[0].tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    ("block", "mine", "message"),
    [
        (blocks.secure_sum, [0.5], "whole numbers"),
        (blocks.secure_sum, [2**70], "64 bits"),
        (blocks.scalar_product, [2, 3], "give bits"),
        (lambda session, mine: blocks.at_least(session, mine, 2, 3), [0.9], "whole numbers"),
        (lambda s, mine: blocks.at_least(s, mine, 2, 200, blocks.WordRing(200)), [1], "0 to 126"),
        (lambda s, mine: blocks.matrix_product(s, mine, 2, (1, 1)), [[1]], "2 rows of 1"),
    ],
)
def test_numbers_that_a_block_would_get_wrong_are_refused(block, mine, message):
    with pytest.raises(InputError, match=message):
        blocks.run(in_session(block), [mine] * 2)


@pytest.mark.parametrize("points", [[0, 1, 2], [1, 2, 0], [1, 1, 2], [1, 2, 251], [1]])
def test_points_that_would_show_or_lose_the_secret_are_refused(points):
    with pytest.raises(InputError, match="points"):
        blocks.shamir_split(blocks.PrimeField(100), [42], 1, points)


def test_a_block_runs_among_some_of_the_parties():
    async def protocol(net, mine):
        if net.me != 1:
            return await blocks.scalar_product(
                await blocks.Session.start(blocks.Subnet(net, [2, 0])), mine
            )

    outcome = blocks.run(protocol, [[1, 1, 0, 1], None, [1, 0, 0, 1]], record=True)
    assert outcome.outputs == [2, None, 2]
    assert {entry.peer for entry in outcome.views[0].find("sent")} == {2}
    assert outcome.views[1] == []


def test_elgamal_finds_every_count_up_to_its_bound_and_no_other():
    key = elgamal.PrivateKey()

    def decrypted(number, bound):
        points = elgamal.decode(elgamal.encode(elgamal.encrypt(key.public, number)))
        return key.logarithm(key.unmask(elgamal.Ciphertext(*points)), bound)

    numbers = [0, 1, 2, 3, 100_000, *range(430, 470), 0]
    assert [decrypted(number, number) for number in numbers] == numbers
    for number in (8, 100_001):
        with pytest.raises(InvalidValueError):
            decrypted(number, number - 1)
