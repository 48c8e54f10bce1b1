"""`vaidya-clifton`: the algebraic scalar product of Vaidya and Clifton (2002). It is broken."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pparm_smc.crypto.prg import SEED_BYTES, Prg
from pparm_smc.crypto.rings import Elements, PrimeField
from pparm_smc.mining.itemsets import Candidates, Counts
from pparm_smc.mpc.forecast import forecast
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.net.network import Network
from pparm_smc.net.progress import paced
from pparm_smc.protocols.literature.announcements import announce_counts
from pparm_smc.protocols.literature.vertical import aligned, mine_by_products, own_vectors
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.util.arrays import slices

ALICE, BOB = 0, 1
GROUP = 2  # rows that share one of Bob's random numbers, so that each side gets N / 2 equations

_ELEMENTS_PER_BLOCK = 2**22
_SECONDS_PER_TERM = 1e-10  # of a matrix product; only for estimates


async def mine(party: Party) -> Findings:
    """Reveals: every joint candidate's count, and N / 2 linear equations on each of its columns.

    Those would hide real numbers. But the columns are bits, so the equations fix them, as
    Goethals, Laur, Lipmaa and Mielikainen showed.
    Assumes: two semi-honest parties who do not solve them. Rounds: 4 for each block of candidates.
    """
    net = party.net
    seed = await net.announce(
        ALICE, "matrix seed", Prg().array([SEED_BYTES], np.uint8), np.uint8, [SEED_BYTES]
    )
    net.kept("matrix seed", seed.tobytes())
    return await mine_by_products(party, await aligned(party), partial(_count, net, seed.tobytes()))


def field_for(rows: int) -> PrimeField:
    return PrimeField(max(rows, 2**20))


def public_matrix(seed: bytes, rows: int) -> Iterator[tuple[slice, Elements]]:
    """The N x N matrix C, some rows at a time."""
    field, prg = field_for(rows), Prg(seed)
    for block in slices(rows, max(1, _ELEMENTS_PER_BLOCK // rows)):
        yield block, field.random(prg, (block.stop - block.start, rows))


async def _count(net: Network, seed: bytes, columns: Columns, itemsets: Candidates) -> Counts:
    rows, field = columns.rows, field_for(columns.rows)
    seconds = len(itemsets) * rows**2 * _SECONDS_PER_TERM
    forecast(net, f"counting {len(itemsets):,} candidates", seconds)
    counts = np.empty(len(itemsets), np.int64)
    for block in paced(net, "scalar products", len(itemsets), _ELEMENTS_PER_BLOCK // rows):
        vectors = net.kept("vectors", own_vectors(columns, itemsets[block]).astype(field.dtype))
        products = await (_alice if net.me == ALICE else _bob)(net, field, seed, vectors)
        counts[block] = await announce_counts(net, BOB, products, len(vectors), rows)
    return counts


async def _alice(net: Network, field: PrimeField, seed: bytes, x: Elements) -> None:
    count, rows = x.shape
    a = net.kept("a", field.random(Prg(), x.shape))
    c_a = np.hstack([field.all_dot_products(a, c) for _, c in public_matrix(seed, rows)])
    net.send(BOB, "x + Ca", field.sum([x, c_a]))

    s = await net.receive(BOB, "S", field.dtype, [count])
    masked = await net.receive(BOB, "C'y + b", field.dtype, x.shape)
    # Within a group Bob's random number cancels, which leaves an equation on y alone.
    net.opened("equations", field.subtract(masked[:, : rows - 1 : GROUP], masked[:, 1::GROUP]))

    net.send(BOB, "S - a.y'", field.subtract(s, field.dot_products(a, masked)))
    group_sums = np.add.reduceat(a, np.arange(0, rows, GROUP), axis=1, dtype=np.int64)
    net.send(BOB, "group sums of a", field.reduce(group_sums))


async def _bob(net: Network, field: PrimeField, seed: bytes, y: Elements) -> Elements:
    count, rows = y.shape
    b = net.kept("b", field.random(Prg(), (count, -(-rows // GROUP))))
    masked = b.repeat(GROUP, axis=1)[:, :rows]
    for block, c in public_matrix(seed, rows):
        masked = field.sum([masked, field.all_dot_products(y[:, block], c.T)])

    hidden_x = await net.receive(ALICE, "x + Ca", field.dtype, y.shape)
    net.send(ALICE, "S", field.dot_products(hidden_x, y))
    net.send(ALICE, "C'y + b", masked)

    # What Alice sends is x.y, less each group's sum of a times its b. With x + Ca, each of those
    # sums is an equation on x.
    short = await net.receive(ALICE, "S - a.y'", field.dtype, [count])
    group_sums = net.opened(
        "equations", await net.receive(ALICE, "group sums of a", field.dtype, b.shape)
    )
    return field.sum([short, field.dot_products(group_sums, b)])
