"""Seeds that pairs of parties share, so that random values need not be sent.

A share that is only random is drawn by its dealer and its holder from the same stream. Each pair
has one stream for each purpose, and no stream restarts within a job, since a mask that is used
twice cancels.
"""

import hashlib
import secrets
from collections.abc import Sequence

import numpy as np

from pparm_smc.crypto.prg import SEED_BYTES, Prg, derive
from pparm_smc.net.network import Network


class Seeds:
    """A seed for each ordered pair, fresh for the job, and a `salt` that all parties know."""

    def __init__(self, me: int, sent: Sequence[bytes], received: Sequence[bytes], salt: bytes):
        self.salt = salt
        self._seeds = {(me, party): seed for party, seed in enumerate(sent)}
        self._seeds |= {(party, me): seed for party, seed in enumerate(received)}
        self._streams: dict[tuple[int, int, str], Prg] = {}

    @classmethod
    async def agree(cls, net: Network) -> "Seeds":
        """Reveals: nothing. Assumes: private channels. Rounds: 1."""
        nonce = secrets.token_bytes(SEED_BYTES)
        sent = [secrets.token_bytes(SEED_BYTES) for _ in net.parties]
        messages = await net.exchange("seeds", [np.frombuffer(s + nonce, np.uint8) for s in sent])
        received = [message[:SEED_BYTES].tobytes() for message in messages]
        nonces = b"".join(message[SEED_BYTES:].tobytes() for message in messages)
        return cls(net.me, sent, received, hashlib.sha256(nonces).digest())

    def stream(self, dealer: int, holder: int, purpose: str) -> Prg:
        """The stream that these two draw from in step. It never restarts."""
        key = (dealer, holder, purpose)
        if key not in self._streams:
            self._streams[key] = Prg(derive(self._seeds[dealer, holder], purpose))
        return self._streams[key]
