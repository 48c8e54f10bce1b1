"""The submitter's end of its call to one party."""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import grpc
import msgspec
from google.protobuf.message import DecodeError

from pparm_smc.errors import InputError, PeerError, PparmError, RefusedError, RunError
from pparm_smc.net import events
from pparm_smc.net.grpc.channels import open_channel, with_heartbeats
from pparm_smc.net.grpc.identity import Card
from pparm_smc.net.link_pb2 import Empty
from pparm_smc.net.mailbox import accusation
from pparm_smc.net.meter import PartyCost
from pparm_smc.net.party_pb2 import Failure, Order, Reply
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.probe import SERVICE, unreachable
from pparm_smc.util.text import printable

_ANSWERS = ("done", "done", "data_version", "done", "done", "cost")


class ClientStream:
    """The call to one party. A thread of its own reads the replies, and sets `arrival`."""

    def __init__(
        self, folder: Folder, card: Card, link: LinkSettings, arrival: threading.Event
    ) -> None:
        self.name = card.name
        self.answers: deque[Reply] = deque()
        self.news: deque[events.Event] = deque()
        self.result = bytearray()
        self.cost: PartyCost | None = None
        self.error: PparmError | None = None
        self._folder, self._card, self._timeout = folder, card, link.timeout
        self._arrival = arrival
        self._answered = False
        self._last_heard = time.monotonic()
        self._orders: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._channel = open_channel(folder.identity, card)
        heartbeat = Order(heartbeat=Empty()).SerializeToString()
        run: Any = self._channel.stream_stream(f"/{SERVICE}/Run")
        replies = run(with_heartbeats(self._orders, heartbeat, link.timeout))
        threading.Thread(target=self._listen, args=[replies], daemon=True).start()

    @property
    def ended(self) -> bool:
        return self.cost is not None or self.error is not None

    def send(self, order: Order) -> None:
        self._orders.put(order.SerializeToString())

    def check_silence(self) -> None:
        if not self.ended and time.monotonic() > self._last_heard + self._timeout:
            self.error = PeerError(self.name, f"was silent for {self._timeout:g} s")

    def close(self) -> None:
        self._orders.put(None)
        self._channel.close()

    def _listen(self, encoded_replies: Iterator[bytes]) -> None:
        due = list(_ANSWERS)
        try:
            for encoded in encoded_replies:
                self._answered, self._last_heard = True, time.monotonic()
                self._take(Reply.FromString(encoded), due)
                self._arrival.set()
                if self.ended:
                    return
            raise PeerError(self.name, "broke off")
        except PparmError as error:
            self.error = self.error or error
        except (DecodeError, msgspec.DecodeError, UnicodeError):
            self.error = PeerError(self.name, "sent a malformed reply")
        except grpc.RpcError as error:
            if self._answered or error.code() != grpc.StatusCode.UNAVAILABLE:
                self.error = self.error or PeerError(self.name, "broke off")
            else:
                self.error = self.error or unreachable(self._folder, self._card)
        self._arrival.set()

    def _take(self, reply: Reply, due: list[str]) -> None:
        kind, is_own = reply.WhichOneof("kind"), self.name == self._folder.name
        if kind == "failure":
            raise self._error_of(reply.failure, is_own)
        if kind == "event" and is_own:
            name, fields = msgspec.json.decode(reply.event)
            self.news.append(getattr(events, name)(*fields))
        elif kind == "result" and is_own:
            self.result += reply.result
        elif kind == due[0]:
            if due.pop(0) == "cost":
                self.cost = msgspec.json.decode(reply.cost, type=PartyCost)
            self.answers.append(reply)
        elif kind != "heartbeat":
            raise PeerError(self.name, "sent a reply out of turn")

    def _error_of(self, failure: Failure, is_own: bool) -> PparmError:
        error = accusation(failure.abort, self._folder.names, self.name)
        if failure.rule:
            return RefusedError(self.name, error.problem, printable(failure.rule[:64]))
        if failure.detail and is_own:
            own_error = (InputError if failure.bad_input else RunError)(failure.detail)
            own_error.for_peers = error.problem
            return own_error
        return error
