"""What a local party is asked to do, and what comes back. Imports nothing heavy."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pparm_smc.net.events import Event
from pparm_smc.net.meter import Cost, PartyCost
from pparm_smc.net.view import View

if TYPE_CHECKING:
    from pparm_smc.net.network import Network

Output = TypeVar("Output")
PartyFunction = Callable[["Network", Any], Awaitable[Output]]
TaskListener = Callable[[int, Event], None]  # gets the party's number, and its event


class Finished(NamedTuple):
    output: Any
    cost: PartyCost
    view: View | None


class Task(NamedTuple):
    protocol: PartyFunction[Any]
    input: Any
    record: bool

    def perform(self, net: "Network", report: Callable[[Event], None]) -> Finished:
        net.report = report
        net.view = View() if self.record else None
        output = net.run(lambda net: self.protocol(net, self.input))
        return Finished(output, net.meter.read(), net.view)


@dataclass(frozen=True)
class Outcome(Generic[Output]):
    """Each party's output, the cost, and each party's view if views were recorded."""

    outputs: list[Output]
    cost: Cost
    views: list[View]

    @classmethod
    def of(cls, names: Sequence[str], ends: Sequence[Finished], seconds: float) -> "Outcome[Any]":
        cost = Cost(seconds, {name: end.cost for name, end in zip(names, ends, strict=True)})
        views = [end.view for end in ends if end.view is not None]
        return cls([end.output for end in ends], cost, views)
