"""Seeds that pairs of parties share, so that random values need not be sent.

A share that is only random is drawn by its dealer and its holder from the same stream. Each pair
has one stream for each purpose, and no stream restarts within a job, since a mask that is used
twice cancels. Two parties of which neither computes have no seed, and so need no link.
"""

import hashlib
import secrets
from collections.abc import Mapping

import numpy as np

from pparm_smc.crypto.prg import SEED_BYTES, Prg, derive
from pparm_smc.net.network import Network


class Seeds:
    """A seed for each ordered pair, fresh for the job, and a `salt` that all parties know."""

    def __init__(
        self, me: int, sent: Mapping[int, bytes], received: Mapping[int, bytes], salt: bytes
    ) -> None:
        self.salt = salt
        self.peers = list(sent)
        self._seeds = {(me, party): seed for party, seed in sent.items()}
        self._seeds |= {(party, me): seed for party, seed in received.items()}
        self._streams: dict[tuple[int, int, str], Prg] = {}

    @classmethod
    async def agree(cls, net: Network, computing: int) -> "Seeds":
        """Between each of the first `computing` parties, who also make the salt, and every other.

        Reveals: nothing. Assumes: private channels. Rounds: 1.
        """
        nonces = {net.me: secrets.token_bytes(SEED_BYTES)}
        peers = [party for party in net.others if min(party, net.me) < computing]
        sent, received = {party: secrets.token_bytes(SEED_BYTES) for party in peers}, {}
        for party in peers:
            net.send(party, "seeds", np.frombuffer(sent[party] + nonces[net.me], np.uint8))
        for party in peers:
            message = (await net.receive(party, "seeds", np.uint8, [2 * SEED_BYTES])).tobytes()
            received[party], nonces[party] = message[:SEED_BYTES], message[SEED_BYTES:]
        salt = hashlib.sha256(b"".join(nonces[party] for party in range(computing))).digest()
        return cls(net.me, sent, received, salt)

    def stream(self, dealer: int, holder: int, purpose: str) -> Prg:
        """The stream that these two draw from in step. It never restarts."""
        key = (dealer, holder, purpose)
        if key not in self._streams:
            self._streams[key] = Prg(derive(self._seeds[dealer, holder], purpose))
        return self._streams[key]
