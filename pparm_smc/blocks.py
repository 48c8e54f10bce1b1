"""The building blocks, for authors of protocols.

A protocol is one async function of a `Network` and one party's input. `run` runs it for every
party, and gives back outputs, costs and views. Blocks that take a `Session` withstand the
coalition that it was started for. Each block's docstring says what it reveals.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pparm_smc.crypto import bits, group, shamir
from pparm_smc.crypto.prg import Prg
from pparm_smc.crypto.rings import Elements, PrimeField, Ring, WordRing
from pparm_smc.crypto.shamir import interpolate as shamir_interpolate
from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError, LimitError
from pparm_smc.limits import DEFAULT_KEY_BITS, MAX_DISTINCT_ITEMS, MAX_NAME_BYTES
from pparm_smc.mining.apriori import Verdict, find_itemsets
from pparm_smc.mining.counting.counter import SupportCounter
from pparm_smc.mpc import sums
from pparm_smc.mpc import threshold as comparison
from pparm_smc.mpc.homomorphic.sums import KEY_HOLDER, encrypted_sum
from pparm_smc.mpc.products import scalar as products
from pparm_smc.mpc.products.plan import Columns
from pparm_smc.mpc.secure_or import agree_bounds
from pparm_smc.mpc.secure_or import secure_or as or_of_bits
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.sets.commutative import intersection_sizes
from pparm_smc.mpc.sets.names import unite_names
from pparm_smc.net.meter import Cost
from pparm_smc.net.network import AtMost, Network, Subnet
from pparm_smc.net.view import View
from pparm_smc.protocols.literature.announcements import announce_counts
from pparm_smc.protocols.literature.horizontal import mine_by_sums
from pparm_smc.protocols.party import Findings, Party
from pparm_smc.runtime.local.run import run
from pparm_smc.runtime.local.task import Outcome

__all__ = [
    "AtMost",
    "Baskets",
    "Cost",
    "Findings",
    "Network",
    "Outcome",
    "Party",
    "Prg",
    "PrimeField",
    "Session",
    "Subnet",
    "SupportCounter",
    "Tally",
    "Verdict",
    "View",
    "WordRing",
    "at_least",
    "find_itemsets",
    "intersection_size",
    "matrix_product",
    "mine_by_sums",
    "paillier_sum",
    "run",
    "scalar_product",
    "secure_or",
    "secure_sum",
    "set_union",
    "shamir_interpolate",
    "shamir_split",
]

Tally = SupportCounter  # its name in the first release


async def secure_sum(
    session: Session, mine: ArrayLike, ring: Ring | None = None, label: str = "sum"
) -> NDArray[np.int64]:
    """Add everyone's integers, in `ring` or else as signed 64-bit numbers.

    Reveals: the totals. Assumes: semi-honest parties. Rounds: 1.
    """
    return await sums.secure_sum(session, _integers(mine), ring, label)


async def at_least(
    session: Session,
    shares: ArrayLike,
    threshold: int,
    bound: int,
    ring: Ring | None = None,
    *,
    label: str = "at least",
    to: Collection[int] | None = None,
) -> NDArray[np.bool_]:
    """Whether each sum of the parties' `shares`, which lies in 0..bound, reaches `threshold`.

    Shares are plain integers, or elements of a `ring` with more than 2 * bound + 2 elements.

    Reveals: those bits, to all or only to the parties in `to`; the others get False.
    Assumes: semi-honest parties, of whom at most t collude. Rounds: 3, and an adder's.
    """
    values = _integers(shares)
    threshold, bound = _integers([threshold, bound]).tolist()
    most = 2**62 if ring is None else (ring.modulus - 3) // 2
    if not 0 <= bound <= most:
        raise InputError(f"the bound must be from 0 to {most:,} for these shares, not {bound:,}")
    threshold = min(max(threshold, 0), bound + 1)
    reached = await comparison.at_least(
        session, values.reshape(-1), threshold, bound, ring, label=label, to=to
    )
    return reached.reshape(values.shape)


async def secure_or(session: Session, label: str, mine: ArrayLike) -> NDArray[np.bool_]:
    """Whether any party has each bit.

    Reveals: that, and not which or how many do. Assumes: semi-honest parties, of whom at most t
    collude. Rounds: 2, and log2(n) layers of ANDs.
    """
    votes = _bits(mine)
    return (await or_of_bits(session, label, votes.reshape(-1))).reshape(votes.shape)


async def scalar_product(session: Session, mine: ArrayLike) -> int:
    """At how many positions every party has a 1. All give equally many bits.

    Reveals: that number. Assumes: semi-honest parties, of whom at most t collude.
    Rounds: a few for each party.
    """
    net, vector = session.net, _bits(mine).reshape(1, -1)
    columns = Columns(net.me, vector.size, np.arange(net.size), bits.pack(vector))
    counter = products.products_for(session, columns, vector.size)
    shares = await counter.count(np.arange(net.size, dtype=np.int32)[None])
    return int((await sums.secure_sum(session, shares, counter.ring, "scalar product"))[0])


async def matrix_product(
    session: Session, mine: ArrayLike | None, rows: int, widths: tuple[int, int]
) -> tuple[Elements, Ring]:
    """Additive shares of the transpose of A times B, and their ring, ready for `at_least`.

    Party 0 holds the bits A [rows, widths[0]] and party 1 holds B [rows, widths[1]]. Others pass
    None.

    Reveals: nothing. Assumes: semi-honest parties, of whom at most t collude. Rounds: a few.
    """
    me = session.net.me
    if me < len(widths) and np.shape(_bits(mine)) != (rows, widths[me]):
        raise InputError(f"party {me} must give {rows:,} rows of {widths[me]:,} bits")
    return await products.matrix_product(session, mine, rows, widths)


async def set_union(session: Session, mine: Iterable[str]) -> list[str]:
    """The sorted union of everyone's strings.

    Reveals: the union, and the size of the largest set rounded up to a power of four. Not who
    holds a string, nor how many do. Assumes: semi-honest parties, of whom at most t collude.
    Rounds: those of four `secure_or`, and of two more each time that hashes collide.
    """
    strings = _strings(mine)
    (bound,) = await agree_bounds(session, "sizes", [len(strings)], MAX_DISTINCT_ITEMS)
    return await unite_names(session, strings, bound)


async def intersection_size(net: Network, mine: Iterable[str]) -> int:
    """How many strings every party has.

    Reveals: that number, and each set's size; to party 0, or to others who collude, how many
    strings any two or more parties have in common. Assumes: semi-honest parties; DDH.
    Rounds: n + 2.
    """
    points = group.hash_to_points(string.encode() for string in _strings(mine))
    told = await net.broadcast("set sizes", np.array(len(points), np.uint32))
    sizes = net.opened("set sizes", [int(size) for size in told])
    common = await intersection_sizes(net, points[None], sizes)
    (size,) = await announce_counts(net, 0, common, 1, min(sizes))
    return net.opened("intersection size", int(size))


async def paillier_sum(
    net: Network, mine: ArrayLike, largest: int, key_bits: int = DEFAULT_KEY_BITS
) -> NDArray[np.int64]:
    """Add everyone's counts, each in 0..largest, packed into ciphertexts under a fresh key.

    Party 0 multiplies the ciphertexts, and party 1 has the key. It needs the extra `paillier`.

    Reveals: the totals. Assumes: semi-honest parties; that those two do not collude. Rounds: 4.
    """
    from pparm_smc.mpc.homomorphic.paillier import PaillierChannel, PaillierCounts

    counts, bound = np.asarray(mine), net.size * int(largest)
    if not 0 <= bound < 2**63:
        raise LimitError(f"{net.size} counts of up to {largest} must add up to less than 2^63")
    if counts.size and (
        counts.dtype.kind not in "biu" or counts.min() < 0 or counts.max() > largest
    ):
        raise InputError(f"counts must be whole numbers from 0 to {largest}")
    cipher = PaillierCounts(await PaillierChannel.start(net, KEY_HOLDER, key_bits), bound)
    totals = await encrypted_sum(net, cipher, counts.astype(np.int64).reshape(-1), bound)
    return net.opened("totals", totals.reshape(counts.shape))


def shamir_split(
    field: PrimeField, secrets: ArrayLike, degree: int, points: Sequence[int]
) -> dict[int, Elements]:
    """A share for each point. Any degree + 1 of them give the secrets, and fewer give nothing."""
    if len(set(points)) < len(points) or not all(0 < point < field.modulus for point in points):
        raise InputError(
            f"points must be distinct and from 1 to {field.modulus - 1:,}: the secret is at 0"
        )
    if not 0 <= degree < len(points):
        raise InputError(f"with {len(points)} points, the degree must be under {len(points)}")
    return shamir.split(field, field.reduce(np.atleast_1d(_integers(secrets))), degree, points)


def _integers(mine: ArrayLike | None) -> NDArray[Any]:
    values = np.asarray(mine)
    if values.dtype.kind in "iu":
        return values
    if values.size and values.dtype.kind != "b":
        raise InputError("give whole numbers that fit in 64 bits")
    return values.astype(np.int64)


def _bits(mine: ArrayLike | None) -> NDArray[np.bool_]:
    values = np.asarray(mine)
    if not ((values == 0) | (values == 1)).all():
        raise InputError("give bits: 0 and 1, or False and True")
    return values.astype(np.bool_)


def _strings(mine: Iterable[str]) -> set[str]:
    strings = set(mine)
    if isinstance(mine, str) or not all(isinstance(string, str) for string in strings):
        raise InputError("give a collection of strings")
    if len(strings) > MAX_DISTINCT_ITEMS:
        raise LimitError(f"a set may have at most {MAX_DISTINCT_ITEMS:,} strings")
    if any(len(string.encode()) > MAX_NAME_BYTES for string in strings):
        raise LimitError(f"a string may have at most {MAX_NAME_BYTES:,} bytes")
    return strings
