"""The submitter's side of a job: it leads all parties to the start, and then waits."""

import threading
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pparm_smc.errors import PeerError, PparmError, RefusedError
from pparm_smc.job.spec import Job
from pparm_smc.net import events
from pparm_smc.net.events import Listener
from pparm_smc.net.link_pb2 import Abort, Empty
from pparm_smc.net.party_pb2 import DataVersions, Order, Reply
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.client_stream import ClientStream
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.costs import joint_cost
from pparm_smc.runtime.service.probe import own_card
from pparm_smc.runtime.service.proposal import propose

if TYPE_CHECKING:
    from pparm_smc.results.result import Result


_SECONDS_TO_FIND_THE_CAUSE = 5.0
_SECONDS_BETWEEN_LOOKS = 0.1


class Answer(NamedTuple):
    """A result as JSON, and how many itemsets and rules it lists."""

    json: bytes
    itemsets: int
    rules: int

    def result(self) -> "Result":
        from pparm_smc.results.result import Result

        return Result.from_json(self.json, "the party's reply")


class _Parts(msgspec.Struct):
    itemsets: list[msgspec.Raw]
    rules: list[msgspec.Raw]
    cost: msgspec.Raw


def submit_job(folder: Folder, job: Job, link: LinkSettings, listener: Listener) -> Answer:
    """The result comes from the folder's own party. The others send only their public costs."""
    proposal = propose(folder, job, link)
    started = time.perf_counter()
    with ExitStack() as stack:
        arrival = threading.Event()
        lines = []
        for card in folder.roster:
            card = own_card(folder) if card.name == folder.name else card
            lines.append(ClientStream(folder, card, link, arrival))
            stack.callback(lines[-1].close)
        own = lines[folder.me]
        meeting = _Meeting(lines, own, arrival, listener)
        try:
            meeting.ask(lines, Order(propose=proposal))
            listener(folder.name, events.Progress("waiting for this job's turn"))
            for line in lines:
                meeting.ask([line], Order(reserve=Empty()))
            listener(folder.name, events.Progress("reading"))
            versions = [reply.data_version for reply in meeting.wait(lines)]
            meeting.ask(lines, Order(prepare=DataVersions(versions=versions)))
            meeting.ask(lines, Order(start=Empty()))
            meeting.ask(lines, Order(proceed=Empty()))
        except PparmError as error:
            cause = meeting.cancel(error)
            if own.cost is None:
                _check_cards(folder)
                raise cause from None
            # The protocol had ended at every party, so the result is whole.
            listener(folder.name, events.Note(f"the cost is incomplete, as {cause}"))
    seconds = time.perf_counter() - started
    costs = {line.name: line.cost for line in lines if line.cost is not None}
    return _answer(own, msgspec.json.encode(joint_cost(seconds, costs, folder.name)))


def _answer(own: ClientStream, cost: bytes) -> Answer:
    """The party's result as it wrote it, with everyone's cost in place of its own."""
    try:
        parts = msgspec.json.decode(own.result, type=_Parts)
    except msgspec.DecodeError as error:
        raise PeerError(own.name, "sent a result that is cut short") from error
    text, start = memoryview(own.result), own.result.rindex(parts.cost)
    json = b"".join([text[:start], cost, text[start + len(parts.cost) :]])
    return Answer(json, len(parts.itemsets), len(parts.rules))


def _check_cards(folder: Folder) -> None:
    """TLS does not say why it fails, and a bad key or an expired card would be the cause."""
    from pparm_smc.runtime.service.config.trust import check_dates

    folder.verify()
    for card in folder.roster:
        check_dates(card)


class _Meeting:
    """All of one job's lines, as the submitter's own thread sees them."""

    def __init__(
        self,
        lines: list[ClientStream],
        own: ClientStream,
        arrival: threading.Event,
        listener: Listener,
    ) -> None:
        self._lines = lines
        self._own = own
        self._arrival = arrival
        self._listener = listener

    def ask(self, lines: list[ClientStream], order: Order) -> None:
        for line in lines:
            line.send(order)
        self.wait(lines)

    def wait(self, lines: list[ClientStream]) -> list[Reply]:
        """The next answer of each of these. A failure of any party ends the wait."""
        while not all(line.answers for line in lines):
            for line in self._lines:
                if line.error is not None:
                    raise line.error
            self._attend()
        self._relay_events()
        return [line.answers.popleft() for line in lines]

    def cancel(self, first: PparmError) -> PparmError:
        """Tell everyone why the job is off, hear their last words, and return the best cause."""
        public = (
            first if isinstance(first, PeerError) else PeerError(self._own.name, first.for_peers)
        )
        for line in self._lines:
            line.send(Order(cancel=Abort(party=public.party, problem=public.problem)))
        deadline = time.monotonic() + _SECONDS_TO_FIND_THE_CAUSE
        while not all(line.ended for line in self._lines) and time.monotonic() < deadline:
            self._attend()
        # The others only pass on what a party said of itself, without its rule or its details.
        for line in (self._own, *self._lines):
            error = line.error
            if isinstance(error, RefusedError) or (error and not isinstance(error, PeerError)):
                return error
        return first

    def _attend(self) -> None:
        self._arrival.wait(_SECONDS_BETWEEN_LOOKS)
        self._arrival.clear()
        self._relay_events()
        for line in self._lines:
            line.check_silence()

    def _relay_events(self) -> None:
        while self._own.news:
            self._listener(self._own.name, self._own.news.popleft())
