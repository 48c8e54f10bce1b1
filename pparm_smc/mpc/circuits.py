"""Boolean circuits on shared bits: AND and OR trees, equality, counting, the sign of a sum.

A number is its bit planes along axis 1, the lowest first. Circuits reveal nothing. XOR is free,
so rounds are counted in layers of ANDs.
"""

from collections.abc import Sequence

import numpy as np

from pparm_smc.mpc.backends.gates import Gates, Shared


async def all_of(gates: Gates, shared: Shared) -> Shared:
    """AND along axis 1. Rounds: log2 of its length."""
    while shared.shape[1] > 1:
        half = shared.shape[1] // 2
        paired = await gates.and_(shared[:, :half], shared[:, half : 2 * half])
        shared = np.concatenate([paired, shared[:, 2 * half :]], axis=1)
    return shared[:, 0]


async def any_of(gates: Gates, shared: Shared) -> Shared:
    """OR along axis 1. Rounds: log2 of its length."""
    return gates.invert(await all_of(gates, gates.invert(shared)))


async def all_equal(gates: Gates, numbers: Sequence[Shared]) -> Shared:
    """Whether all the numbers are the same. Rounds: log2 of the bits compared."""
    differences = np.concatenate([numbers[0] ^ other for other in numbers[1:]], axis=1)
    return await all_of(gates, gates.invert(differences))


async def sign_of_sum(gates: Gates, addends: Sequence[Shared]) -> Shared:
    """The top bit of the sum of two or more numbers of w >= 2 bits, modulo 2^w.

    Rounds: one for each third fewer addends, then 1 + log2(w - 1) for a small batch, or else
    w - 1, which takes a third of the ANDs.
    """
    left, right = await leave_two(gates, addends)
    small = 64 * np.prod(left.shape[2:]) <= gates.small_batch
    carry = await (_carry_by_tree if small else _carry_by_ripple)(
        gates, left[:, :-1], right[:, :-1]
    )
    sign: Shared = left[:, -1] ^ right[:, -1] ^ carry
    return sign


async def count_ones(gates: Gates, shared: Shared) -> Shared:
    """The planes of the number of ones along axis 1, by a Wallace tree.

    Three bits of one weight become one of that weight and one of twice that.
    Rounds: about log3 + log2 of the length.
    """
    columns = [shared]  # the bits of each weight
    while any(column.shape[1] > 1 for column in columns):
        # A pair is added to zero once no carry can still arrive, or it would wait for ever.
        lowest = next(weight for weight, column in enumerate(columns) if column.shape[1] > 1)
        if columns[lowest].shape[1] == 2:
            zero = np.zeros_like(columns[lowest][:, :1])
            columns[lowest] = np.concatenate([columns[lowest], zero], axis=1)
        thirds = [column.shape[1] // 3 for column in columns]
        a, b, c = (
            np.concatenate(
                [x[:, i * n : (i + 1) * n] for x, n in zip(columns, thirds, strict=True)], 1
            )
            for i in range(3)
        )
        cuts = np.cumsum(thirds)[:-1]
        sums, carries = (np.split(x, cuts, 1) for x in (a ^ b ^ c, await _majority(gates, a, b, c)))
        columns = [
            np.concatenate([column[:, 3 * third :], summed, carried], axis=1)
            for column, third, summed, carried in zip(
                columns, thirds, sums, [shared[:, :0], *carries], strict=False
            )
        ] + (carries[-1:] if thirds[-1] else [])
    return np.concatenate(columns, axis=1)


async def leave_two(gates: Gates, addends: Sequence[Shared]) -> Sequence[Shared]:
    """Carry-save adders: three addends become their bitwise sum and their carries."""
    while len(addends) > 2:
        third = len(addends) // 3
        a, b, c = (np.stack(addends[i * third : (i + 1) * third], axis=2) for i in range(3))
        carries = np.zeros_like(a)
        carries[:, 1:] = await _majority(gates, a[:, :-1], b[:, :-1], c[:, :-1])
        sums = a ^ b ^ c
        addends = [*np.moveaxis(sums, 2, 0), *np.moveaxis(carries, 2, 0), *addends[3 * third :]]
    return addends


async def _majority(gates: Gates, a: Shared, b: Shared, c: Shared) -> Shared:
    majority: Shared = await gates.and_(a ^ c, b ^ c) ^ c
    return majority


async def _carry_by_ripple(gates: Gates, left: Shared, right: Shared) -> Shared:
    carry = await gates.and_(left[:, 0], right[:, 0])
    for plane in range(1, left.shape[1]):
        carry = await _majority(gates, left[:, plane], right[:, plane], carry)
    return carry


async def _carry_by_tree(gates: Gates, left: Shared, right: Shared) -> Shared:
    """Each run of planes either generates a carry or propagates one. Join runs in pairs."""
    runs = np.stack([await gates.and_(left, right), left ^ right], axis=2)
    generates, propagates = 0, 1
    while runs.shape[1] > 1:
        even = runs.shape[1] // 2 * 2
        low, high = runs[:, 0:even:2], runs[:, 1:even:2]
        joined = await gates.and_(high[:, :, propagates, None], low)
        joined[:, :, generates] ^= high[:, :, generates]
        runs = np.concatenate([joined, runs[:, even:]], axis=1)
    return runs[:, 0, generates]
