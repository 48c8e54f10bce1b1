"""Two of three parties input a 100,000 x 128 bit matrix each, and only the bits [A^T B >= T] are
opened. Times run from when the parties are connected until the slowest is done, over TLS, and every
output is checked against numpy. MP-SPDZ has a 32-bit ring, binary input files and its
`direct_mul_trans` on blocks of 1,000 rows.
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import mp_spdz
from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.kernels import bits_answer, time_bits
from benchmarks.harness.tables import MB, Table
from pparm_smc.mpc.products.scalar import matrix_product
from pparm_smc.mpc.session import Session
from pparm_smc.mpc.threshold import at_least

ROWS, COLUMNS, THRESHOLD = 100_000, 128, 25_000
MP_SPDZ_BLOCK = 1_000

Bits = NDArray[np.bool_]


def run(bench: Bench) -> list[Table]:
    left, right = np.random.default_rng(1).integers(2, size=(2, ROWS, COLUMNS), dtype=np.bool_)
    results = bench.race(
        "product",
        {
            "pparm": lambda: time_bits(kernel, [left, right, None]),
            "MP-SPDZ": lambda: run_mp_spdz(bench, left, right),
        },
        # Single precision is exact for counts below 2^24.
        expected=bits_answer(left.T.astype(np.float32) @ right >= THRESHOLD),
    )
    return [
        Table(
            "Matrix product and threshold test",
            ("Tool", "Seconds", "Sent, MB"),
            [(name, sample.seconds, sample.sent / MB) for name, sample in results.items()],
            mp_spdz.targets(results["pparm"], results["MP-SPDZ"], speedup=6),
        )
    ]


async def kernel(session: Session, mine: Bits | None) -> Bits:
    shares, ring = await matrix_product(session, mine, ROWS, (COLUMNS, COLUMNS))
    return await at_least(session, shares.ravel(), THRESHOLD, ROWS, ring)


def run_mp_spdz(bench: Bench, left: Bits, right: Bits) -> Sample:
    # It reads each block of rows already transposed.
    inputs = {
        (party, 0): matrix.reshape(-1, MP_SPDZ_BLOCK, COLUMNS).swapaxes(1, 2).astype(np.int8, "C")
        for party, matrix in enumerate((left, right))
    }
    return mp_spdz.run_kernel(bench, ("product", ROWS, COLUMNS, MP_SPDZ_BLOCK, THRESHOLD), inputs)
