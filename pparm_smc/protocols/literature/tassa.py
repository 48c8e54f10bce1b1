"""`tassa`: Tassa's horizontal protocol (2014), whose union needs no public-key operations."""

import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from pparm_smc.crypto.prg import AES_BLOCK_BYTES, SEED_BYTES, Prg
from pparm_smc.mining.itemsets import Mask
from pparm_smc.net.network import Network
from pparm_smc.protocols.literature.announcements import announce_bits
from pparm_smc.protocols.literature.fdm import mine_with_pruning
from pparm_smc.protocols.party import Findings, Party

Residues = NDArray[np.uint8]  # modulo n + 1
_FIRST, _SECOND = 0, 1


async def mine(party: Party) -> Findings:
    """Reveals, assumes and rounds: as `mine_with_pruning`, with `unifi`."""
    return await mine_with_pruning(party, unifi)


async def unifi(net: Network, mine: Mask) -> Mask:
    """UNIFI: the union of subsets of a public list is where at least one party has a 1."""
    return await threshold(net, mine, 1)


async def threshold(net: Network, mine: Mask, least: int) -> Mask:
    """THRESHOLD: the positions at which at least `least` parties have a 1.

    Reveals: those positions.
    Assumes: semi-honest parties; private channels; that no two of the first, second and last
    party collude, or they learn how many parties have each 1. Rounds: 4.
    """
    modulus, last = net.size + 1, net.size - 1

    # Reducing 64 random bits leaves a bias below 2^-57.
    shares = (Prg().array((net.size, len(mine)), np.uint64) % modulus).astype(np.int64)
    shares[net.me] += mine - shares.sum(axis=0)
    dealt = net.kept("shares", (shares % modulus).astype(np.uint8))
    subtotal = np.array(await net.exchange("shares", list(dealt)), np.int64).sum(axis=0) % modulus

    # The first party adds all subtotals but the last, so the count is its sum plus the last's.
    held = None
    if net.me == _FIRST:
        for party in range(1, last):
            subtotal += await net.receive(party, "subtotal", np.uint8, mine.shape)
        held = (subtotal[:, None] % modulus).astype(np.uint8)
    elif net.me == last:
        held = ((np.arange(least) - subtotal[:, None]) % modulus).astype(np.uint8)
    else:
        net.send(_FIRST, "subtotal", subtotal.astype(np.uint8))
    return ~await setinc(net, held, len(mine), least)


async def setinc(net: Network, held: Residues | None, count: int, size: int) -> Mask:
    """SETINC: for each position, is the first party's one value in the last party's set?

    Those two tag what they hold under a fresh key, and the second party compares the tags.

    Reveals: the answers. Assumes: that the second party does not learn the key. Rounds: 3.
    """
    included, last = None, net.size - 1
    if held is not None:
        if net.me == last:
            key = net.kept("tag key", np.frombuffer(secrets.token_bytes(SEED_BYTES), np.uint8))
            net.send(_FIRST, "tag key", key)
        else:
            key = await net.receive(last, "tag key", np.uint8, [SEED_BYTES])
        net.send(_SECOND, "tags", _tags(key.tobytes(), held))
    elif net.me == _SECOND:
        value = await net.receive(_FIRST, "tags", np.uint8, (count, 1, AES_BLOCK_BYTES))
        members = await net.receive(last, "tags", np.uint8, (count, size, AES_BLOCK_BYTES))
        included = (value.view(np.uint64) == members.view(np.uint64)).all(axis=2).any(axis=1)
    return await announce_bits(net, _SECOND, "included", included, count)


def _tags(key: bytes, values: Residues) -> NDArray[np.uint8]:
    """AES of each position and value. A row is sorted, or a match's place would give the count."""
    blocks = np.empty((*values.shape, 2), np.uint64)
    blocks[..., 0], blocks[..., 1] = np.arange(len(values))[:, None], values
    tags = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(blocks.tobytes())
    in_order = np.sort(np.frombuffer(tags, f"S{AES_BLOCK_BYTES}").reshape(values.shape), axis=1)
    return in_order.view(np.uint8).reshape(*values.shape, AES_BLOCK_BYTES)
