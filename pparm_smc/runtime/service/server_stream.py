"""A party's end of one submitter's call, and the queue in which calls wait their turn."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import grpc
from google.protobuf.message import DecodeError

from pparm_smc.errors import PeerError, PparmError
from pparm_smc.net.grpc.channels import HEARTBEATS_PER_TIMEOUT
from pparm_smc.net.link_pb2 import Empty
from pparm_smc.net.mailbox import Mailbox, accusation
from pparm_smc.net.party_pb2 import Order, Reply
from pparm_smc.net.settings import LinkSettings

_ORDERS = ("propose", "reserve", "prepare", "start", "proceed")
_SECONDS_BETWEEN_LOOKS = 0.1


class ServerStream:
    """Three threads share it: one listens, one does the job, and gRPC's own sends the replies."""

    def __init__(self, submitter: str, names: Sequence[str]) -> None:
        self.submitter = submitter
        self.timeout = LinkSettings.timeout  # until the job states its own
        self._names = names
        self._changed = threading.Condition()
        self._orders: deque[Order] = deque()
        self._replies: queue.SimpleQueue[Iterable[Reply] | None] = queue.SimpleQueue()
        self._last_heard = time.monotonic()
        self._failure: PparmError | None = None
        self._mailbox: Mailbox | None = None
        self._deadline: tuple[float, PparmError | None] = (math.inf, None)

    def listen(self, encoded_orders: Iterator[bytes]) -> None:
        """At most five orders are ever held, as each comes once and in its place."""
        due = list(_ORDERS)
        try:
            for encoded in encoded_orders:
                order = Order.FromString(encoded)
                kind = order.WhichOneof("kind")
                self._last_heard = time.monotonic()
                if kind == "cancel":
                    return self.fail(accusation(order.cancel, self._names, self.submitter))
                if kind == "heartbeat":
                    continue
                if not due or kind != due.pop(0):
                    return self.fail(self.blame("sent an order out of turn"))
                with self._changed:
                    self._orders.append(order)
                    self._changed.notify_all()
        except DecodeError:
            self.fail(self.blame("sent a malformed order"))
        except grpc.RpcError:
            pass
        self.fail(self.blame("went away"))

    def next_order(self) -> Order:
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._failure)
            # A proposal is decided and logged even if it has been withdrawn meanwhile.
            if not self._orders or not self._orders[0].HasField("propose"):
                self.check()
            return self._orders.popleft()

    def reply(self, reply: Reply) -> None:
        self._replies.put([reply])

    def reply_lazily(self, replies: Iterable[Reply]) -> None:
        """These are made only as fast as the submitter reads them."""
        self._replies.put(replies)

    def finish(self) -> None:
        self._replies.put(None)

    def replies(self) -> Iterator[bytes]:
        """The replies, with heartbeats. Between them, it watches the clock."""
        next_heartbeat = 0.0
        while True:
            now = time.monotonic()
            deadline, overdue = self._deadline
            if overdue is not None and now > deadline:
                self.fail(overdue)
            if now > self._last_heard + self.timeout:
                self.fail(self.blame(f"was silent for {self.timeout:g} s"))
            interval = self.timeout / HEARTBEATS_PER_TIMEOUT
            if now >= next_heartbeat or next_heartbeat > now + interval:
                next_heartbeat = now + interval
                yield Reply(heartbeat=Empty()).SerializeToString()
            with suppress(queue.Empty):
                replies = self._replies.get(timeout=min(interval, _SECONDS_BETWEEN_LOOKS))
                if replies is None:
                    return
                yield from (reply.SerializeToString() for reply in replies)

    def blame(self, problem: str) -> PeerError:
        return PeerError(self.submitter, f"submitted the job, and its submitter {problem}")

    def fail(self, error: PparmError) -> None:
        """End the job from any thread, the next time that it waits. The first cause is kept."""
        with self._changed:
            self._failure = self._failure or error
            if self._mailbox is not None:
                self._mailbox.fail(self._failure)
            self._changed.notify_all()

    def fail_after(self, seconds: float, error: PparmError) -> None:
        self._deadline = (time.monotonic() + seconds, error)

    def check(self) -> None:
        if self._failure is not None:
            raise self._failure

    def attach(self, mailbox: Mailbox) -> None:
        """From now on, a failure also interrupts the protocol."""
        with self._changed:
            self._mailbox = mailbox
            self.check()


class JobQueue:
    """One job at a time, in the order of arrival."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: list[ServerStream] = []

    @contextmanager
    def take(self, call: ServerStream) -> Iterator[None]:
        try:
            with self._changed:
                self._line.append(call)
                while self._line[0] is not call:
                    self._changed.wait(_SECONDS_BETWEEN_LOOKS)
                    call.check()
            yield
        finally:
            with self._changed:
                self._line.remove(call)
                self._changed.notify_all()
