"""Random oblivious transfer (OT) between every ordered pair of parties.

Each pair runs 128 base OTs on secp256k1, after Chou and Orlandi, with the roles reversed.
`crypto.iknp` then extends those to any number, with symmetric cryptography alone.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from pparm_smc.crypto import bits, group
from pparm_smc.crypto.bits import Words
from pparm_smc.crypto.iknp import BASE_OTS, Blocks, IknpReceiver, IknpSender
from pparm_smc.crypto.prg import SEED_BYTES, Prg, derive
from pparm_smc.net.network import Network

# Turns keys [transfers, 2] into the blocks to hash, repeating a key for each pad that it owes.
Spread = Callable[[Blocks], Blocks]


class RandomOt:
    """The sender gets two random pads, and the receiver the one that it chose.

    Reveals: nothing to either. Assumes: semi-honest parties, and that Diffie-Hellman in
    secp256k1 is hard. Rounds: 2 to start, then 1 for any number of transfers.
    """

    def __init__(
        self, net: Network, receivers: dict[int, IknpReceiver], senders: dict[int, IknpSender]
    ):
        self.net = net
        self._receivers = receivers
        self._senders = senders

    @classmethod
    async def start(cls, net: Network, salt: bytes) -> "RandomOt":
        """Base OTs in both directions with every peer, as in Chou and Orlandi."""

        def seed(offerer: int, receiver: int, index: int, point: bytes) -> bytes:
            transfer = f"{offerer} {receiver} {index} ".encode()
            return hashlib.blake2b(transfer + point, key=salt, digest_size=SEED_BYTES).digest()

        me = net.me
        secret = net.kept("base key", group.random_scalar())
        public = group.times_generator(secret)
        publics = await net.broadcast("base offer", group.stack([public]))

        senders = {}
        for peer in net.others:
            offer = publics[peer].tobytes()
            delta = net.kept("base choices", bits.unpack(Prg().array([2], np.uint64)))
            scalars = [group.random_scalar() for _ in range(BASE_OTS)]
            with net.blaming(peer):
                common = [group.multiply(scalar, offer) for scalar in scalars]
            # Both answers are worked out, so that the time taken does not depend on the choices.
            for_zero = [group.times_generator(scalar) for scalar in scalars]
            for_one = [group.add(point, offer) for point in for_zero]
            answers = np.where(delta[:, None], group.stack(for_one), group.stack(for_zero))
            net.send(peer, "base answers", answers)
            seeds = [seed(peer, me, index, point) for index, point in enumerate(common)]
            senders[peer] = IknpSender(delta, seeds, derive(salt, f"pads {me} {peer}"))

        receivers = {}
        shift = group.multiply(secret, public)
        for peer in net.others:
            shape = (BASE_OTS, group.POINT_BYTES)
            answers = await net.receive(peer, "base answers", np.uint8, shape)
            with net.blaming(peer):
                common = [group.multiply(secret, answer) for answer in group.unstack(answers)]
            pairs = [
                (seed(me, peer, index, point), seed(me, peer, index, group.subtract(point, shift)))
                for index, point in enumerate(common)
            ]
            receivers[peer] = IknpReceiver(pairs, derive(salt, f"pads {peer} {me}"))
        net.count_public_key_operations(2 + 3 * BASE_OTS * len(net.others))
        return cls(net, receivers, senders)

    def choose(self, sender: int, choices: Words, spread: Spread | None = None) -> Blocks:
        """Make one transfer for each packed choice, and return the chosen pads."""
        receiver = self._receivers[sender]
        message, keys = receiver.extend(choices.reshape(-1))
        self.net.send(sender, "choices", message)
        return receiver.pads(spread(keys) if spread else keys)[0]

    async def offer(
        self, receiver: int, words: int, spread: Spread | None = None
    ) -> tuple[Blocks, Blocks]:
        """Answer `words` words of choices, and return the pads for 0 and for 1."""
        sender = self._senders[receiver]
        message = await self.net.receive(receiver, "choices", np.uint64, (BASE_OTS, words))
        keys = sender.extend(message)
        keys = spread(keys) if spread else keys
        for_zero, for_one = sender.pads(keys, sender.other_keys(keys))
        return for_zero, for_one
