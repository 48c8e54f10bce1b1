"""Some of the parties, as a network of their own."""

from collections.abc import Sequence
from typing import NoReturn

from numpy.typing import DTypeLike

from pparm_smc.net.network import Array, Network, Shape


class Subnet(Network):
    """Party i here is `members[i]` of the whole network, whose meter and view it shares.

    Only members make one. Any building block then runs among them alone.
    """

    def __init__(self, whole: Network, members: Sequence[int]) -> None:
        names = [whole.names[member] for member in members]
        super().__init__(names, members.index(whole.me), whole.mailbox, _no_post, whole.meter)
        self.view, self.report, self.declared = whole.view, whole.report, whole.declared
        self._whole, self._members = whole, members

    def send(self, receiver: int, label: str, values: Array) -> None:
        self._whole.send(self._members[receiver], label, values)

    async def receive(self, sender: int, label: str, dtype: DTypeLike, shape: Shape) -> Array:
        return await self._whole.receive(self._members[sender], label, dtype, shape)


def _no_post(receiver: int, frame: object) -> NoReturn:
    raise RuntimeError("only the whole network starts and ends a job")
