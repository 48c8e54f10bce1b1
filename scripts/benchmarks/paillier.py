"""CPU time at 3072 bits, without making keys. One encryption is the mean of many, by the key holder
and with tables built, as sf-heu's are. The product is of two 2,000 x 50 bit matrices, and ours is
both parties' time over gRPC, tables included. phe takes one ciphertext per bit, so it is timed on a
sample of the rows and of the product's cells, and scaled up.
"""

import secrets
import time
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from phe import paillier

from benchmarks.harness.bench import Bench, Sample
from benchmarks.harness.commands import run_command
from benchmarks.harness.peers import Peer
from benchmarks.harness.tables import Table, Target
from pparm_smc import blocks
from pparm_smc.crypto import bits
from pparm_smc.crypto.paillier import PrivateKey
from pparm_smc.errors import RunError
from pparm_smc.mpc.products.paillier import PaillierKeys, PaillierProducts
from pparm_smc.mpc.products.plan import Columns

KEY_BITS = 3072
ROWS, COLUMNS = 2_000, 50
SAMPLE_ROWS, SAMPLE_ENCRYPTIONS = 3, 500
MASK_BITS = ROWS.bit_length() + 40

HEU = Peer("sf-heu", "encrypt_heu.py", ("sf-heu==0.5.2b0",))


def run(bench: Bench) -> list[Table]:
    bench.versions |= {name: version(name) for name in ("phe", "gmpy2")}
    public, private = paillier.generate_paillier_keypair(n_length=KEY_BITS)
    left, right = np.random.default_rng(1).random((2, ROWS, COLUMNS)) < 0.5
    encryption = bench.race(
        "encryption",
        {
            "pparm": our_encryption,
            "phe": lambda: phe_encryption(public),
            "sf-heu ZPaillier": lambda: heu_encryption(bench),
        },
    )
    product = bench.race(
        "product",
        {
            "pparm": lambda: our_product(left, right),
            "phe": lambda: phe_product(private, left, right),
        },
    )
    encryption_ratio = encryption["pparm"].seconds / encryption["sf-heu ZPaillier"].seconds
    saving = product["phe"].seconds / product["pparm"].seconds
    return [
        Table(
            "One encryption",
            ("Tool", "CPU, ms"),
            [(name, sample.seconds * 1000) for name, sample in encryption.items()],
            [Target.at_most("Our time over sf-heu's", encryption_ratio, 1)],
        ),
        Table(
            f"A {COLUMNS} x {COLUMNS} product over {ROWS:,} rows",
            ("Tool", "CPU, s"),
            [(name, sample.seconds) for name, sample in product.items()],
            [Target.at_least("phe's time over ours", saving, 200)],
        ),
    ]


def our_encryption() -> Sample:
    key = PrivateKey.generate(KEY_BITS)
    key.prepare(ROWS)
    plaintexts = [secrets.randbits(KEY_BITS - 8) for _ in range(SAMPLE_ENCRYPTIONS)]
    start = time.process_time()
    ciphertexts = key.encrypt(plaintexts)
    seconds = time.process_time() - start
    if key.decrypt(ciphertexts[-1:]) != plaintexts[-1:]:
        raise RunError("a ciphertext did not decrypt to its plaintext")
    return Sample(seconds / SAMPLE_ENCRYPTIONS)


def our_product(left: NDArray[np.bool_], right: NDArray[np.bool_]) -> Sample:
    outcome = blocks.run(shares_of_product, [left, right], transport="grpc")
    if not np.array_equal(np.add(*outcome.outputs), (left.T.astype(int) @ right).ravel()):
        raise RunError("its counts are wrong")
    phases = [phase for party in outcome.cost.parties.values() for phase in party.phases]
    return Sample(sum(phase.cpu_seconds for phase in phases if phase.phase == "product"))


async def shares_of_product(net: blocks.Network, mine: NDArray[np.bool_]) -> NDArray[np.uint16]:
    columns = Columns(net.me, ROWS, np.repeat([0, 1], COLUMNS), bits.pack_columns(mine))
    session = await blocks.Session.start(net)
    products = PaillierProducts(session, columns, ROWS, PaillierKeys(net, KEY_BITS))
    cells = np.indices((COLUMNS, COLUMNS)).reshape(2, -1).T
    return await products.count((cells + np.array([0, COLUMNS])).astype(np.int32))


def heu_encryption(bench: Bench) -> Sample:
    return Sample(float(run_command(HEU.command(bench, KEY_BITS, SAMPLE_ENCRYPTIONS)).stdout))


def phe_encryption(public: paillier.PaillierPublicKey) -> Sample:
    start = time.process_time()
    for _ in range(COLUMNS):
        public.raw_encrypt(1)
    return Sample((time.process_time() - start) / COLUMNS)


def phe_product(
    private: paillier.PaillierPrivateKey, left: NDArray[np.bool_], right: NDArray[np.bool_]
) -> Sample:
    """Additive shares of left.T @ right, with one ciphertext per bit of `left`."""
    public = private.public_key
    left, right = left[:SAMPLE_ROWS], right[:SAMPLE_ROWS]
    zero = public.encrypt(0)

    start = time.process_time()
    sums = [[zero] * COLUMNS for _ in range(COLUMNS)]
    for own, other in zip(left, right, strict=True):
        encrypted = [public.encrypt(int(bit)) for bit in own]
        for column in np.flatnonzero(other):
            sums[column] = [a + b for a, b in zip(sums[column], encrypted, strict=True)]
    per_row = (time.process_time() - start) / SAMPLE_ROWS

    # Adding an encrypted mask also re-randomises. One column of cells stands for all.
    start = time.process_time()
    masks = [secrets.randbits(MASK_BITS) for _ in range(COLUMNS)]
    replies = [total + public.encrypt(mask) for total, mask in zip(sums[0], masks, strict=True)]
    counts = [private.decrypt(reply) - mask for reply, mask in zip(replies, masks, strict=True)]
    per_column = time.process_time() - start

    if counts != left[right[:, 0]].sum(axis=0).tolist():
        raise RunError("its counts are wrong")
    return Sample(per_row * ROWS + per_column * COLUMNS)
