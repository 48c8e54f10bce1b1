"""Alice recovers Bob's columns from the scalar product of Vaidya and Clifton (2002).

Bob's message gives Alice half as many linear equations as his column has cells. That would hide
real numbers, but the cells are bits, and usually only one column of bits fits. Alice finds it by a
meet-in-the-middle search over the two halves of the column. Goethals et al. showed that this
protocol is insecure.
"""

from typing import NamedTuple

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.prg import Prg
from pparm_smc.crypto.rings import Elements, PrimeField
from pparm_smc.errors import InputError
from pparm_smc.lab.attacks.demonstration import NAMES, Attempt, Coalition, Demonstration, Experiment
from pparm_smc.lab.attacks.vertical_result import equations_from_result, true_column
from pparm_smc.mining.itemsets import Mask
from pparm_smc.protocols.literature.vaidya_clifton import ALICE, GROUP, field_for, public_matrix

RECORDS = 32  # the search takes 2^(RECORDS / 2) steps
_KEY_BITS = 64  # of the integer by which partial sums are sorted and matched


class BitSolutions(NamedTuple):
    """How many columns fit the equations, and one of them."""

    number: int
    first: Mask


def solve_for_bits(field: PrimeField, matrix: Elements, sums: Elements) -> BitSolutions:
    """The columns y of bits with matrix . y = sums, by meeting in the middle.

    As many random combinations as fit in one key stand for all the equations.
    """
    half, modulus = matrix.shape[1] // 2, field.modulus
    digits = modulus ** np.arange(_KEY_BITS // modulus.bit_length(), dtype=np.uint64)
    mixing = field.random(Prg(), (len(digits), len(matrix)))
    mixed = field.all_dot_products(mixing, field.reduce(np.vstack([matrix.T, sums])))
    *terms, target = mixed.T.astype(np.int64)

    def subset_sums(start: Elements, terms: list[Elements]) -> Elements:
        totals = start[None]
        for term in terms:
            totals = np.concatenate([totals, (totals + term) % modulus])
        keys: Elements = totals.astype(np.uint64) @ digits
        return keys

    low = subset_sums(np.zeros_like(target), terms[:half])
    high = subset_sums(target, [-term for term in terms[half:]])
    order = np.argsort(low)
    starts, ends = (np.searchsorted(low[order], high, side) for side in ("left", "right"))
    if not (number := int((ends - starts).sum())):
        return BitSolutions(0, np.zeros(0, np.bool_))
    upper = int(np.argmax(ends > starts))
    column = int(order[starts[upper]]) | upper << half
    return BitSolutions(number, (column >> np.arange(len(terms)) & 1).astype(np.bool_))


def solve_messages(alice: Coalition, own_items: list[str], rows: int) -> dict[str, BitSolutions]:
    """Each of Bob's items that was paired with one of Alice's, from the first such pair."""
    (seed,) = alice.saw(ALICE, "kept", "matrix seed", None)
    public = np.vstack([block for _, block in public_matrix(seed, rows)]).T.astype(np.int64)
    matrix = public[: rows - 1 : GROUP] - public[1::GROUP]
    pairs = [pair for batch in alice.saw(ALICE, "kept", "candidates", 2) for pair in batch]
    of_bob = [set(pair).difference(own_items) for pair in pairs]
    joint = [items.pop() for items in of_bob if len(items) == 1]
    equations = [sums for batch in alice.saw(ALICE, "opened", "equations", 2) for sums in batch]
    # Reversed, so that an item's first pair overwrites its later ones.
    first = dict(reversed(list(zip(joint, equations, strict=True))))
    return {item: solve_for_bits(field_for(rows), matrix, first[item]) for item in sorted(first)}


def demonstrate(experiment: Experiment) -> Demonstration:
    parts = experiment.split(2, "vertical", RECORDS)
    own, rows = parts[ALICE], len(parts[ALICE])
    broken = experiment.run(parts, partition="vertical", max_length=2, protocol="vaidya-clifton")
    solved = solve_messages(Coalition(broken.views, [ALICE]), own.names, rows)
    if not solved:
        raise InputError(f"each party needs a frequent item in the first {RECORDS} records")

    default = experiment.run(parts, partition="vertical", max_length=2, trace=False)
    from_counts = {
        item: solve_for_bits(field_for(rows), bits.unpack(sums.records, rows), sums.counts)
        for item, sums in equations_from_result(own, default.found)
    }
    truth = {item: _column_text(true_column(parts, item)) for item in solved}
    jobs = {"vaidya-clifton": solved, f"{default.protocol} (default)": from_counts}
    return Demonstration(
        f"Alice and Bob hold different items of {rows} records. For each pair of items, Bob's "
        f"message gives Alice {rows // GROUP} linear equations on his {rows} cells, and she "
        "searches for bits that satisfy them. The default protocol's messages give her no "
        "equations, so there she runs the same search on those in the result's counts.",
        "columns",
        truth,
        [_attempt(job, solutions, truth) for job, solutions in jobs.items()],
        "Half as many equations as unknowns would hide real numbers, but they leave just one "
        "column of bits. This search doubles with every two records, so the demonstration stops "
        f"at {RECORDS}. A column that the counts alone fix is revealed by any protocol.",
    )


def _attempt(job: str, solutions: dict[str, BitSolutions], truth: dict[str, str]) -> Attempt:
    """Alice names a column only where no other fits."""
    sure = {item: _column_text(first) for item, (number, first) in solutions.items() if number == 1}
    right = sum(column == truth[item] for item, column in sure.items())
    shown = {item: f"{number:,} fit" for item, (number, _) in solutions.items()} | sure
    return Attempt(job, [NAMES[ALICE]], shown, len(truth), right, len(sure) - right)


def _column_text(column: Mask) -> str:
    return "".join("1" if cell else "." for cell in column.tolist())
