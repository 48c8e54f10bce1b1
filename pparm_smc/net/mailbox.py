"""Frames that have arrived for one party, and what it knows of its peers' health.

Transports fill it from their own threads and keep sending heartbeats there. So a protocol may
compute for as long as it likes without being taken for dead.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pparm_smc.errors import PeerError, PparmError
from pparm_smc.net.link_pb2 import Abort, Frame
from pparm_smc.net.settings import LinkSettings
from pparm_smc.util.text import printable

# A sender is made to wait while this much of its traffic is unread.
_MOST_UNREAD_BYTES = 16 * 2**20
_BYTES_TO_HOLD_A_FRAME = 1024
_LONGEST_ABORT_TEXT = 1000


def accusation(abort: Abort, names: Sequence[str], sender: str) -> PeerError:
    """The error that `sender` reports, cut down to what is safe to print."""
    blamed = abort.party if abort.party in names else sender
    return PeerError(blamed, printable(abort.problem[:_LONGEST_ABORT_TEXT]))


@dataclass
class _Inbox:
    frames: deque[tuple[Frame, int, float]] = field(default_factory=deque)  # size, when due
    unread_bytes: int = 0
    last_heard: float = field(default_factory=time.monotonic)
    link_free_at: float = 0.0
    heard: bool = False
    closed: bool = False

    @property
    def full(self) -> bool:
        return self.unread_bytes > _MOST_UNREAD_BYTES


class Mailbox:
    """One inbox for each peer. It also delays frames as an emulated link would."""

    def __init__(self, names: Sequence[str], me: int, link: LinkSettings, *, remote: bool) -> None:
        """Only remote peers can fall silent or outrun us; threads of this process do neither."""
        self._names = names
        self._link = link
        self._remote = remote
        self._inboxes = {peer: _Inbox() for peer in range(len(names)) if peer != me}
        self._changed = threading.Condition()
        self._failure: PparmError | None = None
        self._waiter: tuple[int, asyncio.Future[None]] | None = None

    @property
    def waiting(self) -> tuple[int, object] | None:
        """The peer that the protocol waits for, if any, and a token of this one wait."""
        return self._waiter

    def put(self, peer: int, frame: Frame, size: int) -> bool:
        """Take a frame of `size` bytes from a transport. Say whether more are wanted."""
        inbox = self._inboxes[peer]
        kind = frame.WhichOneof("kind")
        with self._changed:
            if inbox.closed:
                return False
            inbox.last_heard = time.monotonic()
            if not inbox.heard:
                inbox.heard = True
                self._changed.notify_all()
            if kind == "heartbeat":
                return True
            inbox.frames.append((frame, size, self._due(inbox, size)))
            inbox.unread_bytes += size + _BYTES_TO_HOLD_A_FRAME
            inbox.closed = kind in ("end", "abort")
            self._wake(peer)
            while self._remote and inbox.full and not inbox.closed:
                self._changed.wait()
            return not inbox.closed

    def wait_for_peers(self) -> None:
        """Block until a first frame has come from every peer. Heartbeats count."""
        inboxes, timeout = self._inboxes, self._link.timeout
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or all(inbox.heard for inbox in inboxes.values()), timeout
            )
            if self._failure is not None:
                raise self._failure
            for peer, inbox in inboxes.items():
                if not inbox.heard:
                    raise PeerError(self._names[peer], f"was silent for {timeout:g} s")

    def lose(self, peer: int, problem: str) -> None:
        """Fail the job in a peer's name, unless that peer has already said its last word."""
        with self._changed:
            if not self._inboxes[peer].closed:
                self.fail(PeerError(self._names[peer], problem))

    def fail(self, error: PparmError) -> None:
        """Fail the job from any thread, the next time that the protocol waits for a message."""
        with self._changed:
            self._failure = self._failure or error
            self._wake(None)
            self._changed.notify_all()

    def close(self) -> None:
        """Drop what is unread, and release the transport's threads."""
        with self._changed:
            self._waiter = None
            for inbox in self._inboxes.values():
                inbox.closed = True
                inbox.frames.clear()
            self._changed.notify_all()

    async def take(self, peer: int) -> Frame:
        """The next frame from a peer."""
        inbox = self._inboxes[peer]
        while True:
            with self._changed:
                self._check_peers()
                if inbox.frames:
                    frame, size, due = inbox.frames.popleft()
                    if inbox.full:
                        inbox.last_heard = time.monotonic()  # its silence was our doing
                        self._changed.notify_all()
                    inbox.unread_bytes -= size + _BYTES_TO_HOLD_A_FRAME
                    break
                arrival = asyncio.get_running_loop().create_future()
                self._waiter = (peer, arrival)
            await asyncio.wait([arrival], timeout=self._link.timeout / 20)
        # Aborts wait their turn, so that all parties meet an error in public values themselves.
        if frame.HasField("abort"):
            raise accusation(frame.abort, self._names, self._names[peer])
        if due > time.monotonic():
            await asyncio.sleep(due - time.monotonic())
        return frame

    def _check_peers(self) -> None:
        if self._failure is not None:
            raise self._failure
        if not self._remote:
            return
        deadline = time.monotonic() - self._link.timeout
        for peer, inbox in self._inboxes.items():
            if inbox.last_heard < deadline and not inbox.closed and not inbox.full:
                raise PeerError(self._names[peer], f"was silent for {self._link.timeout:g} s")

    def _due(self, inbox: _Inbox, size: int) -> float:
        transmission = size / self._link.bandwidth if self._link.bandwidth else 0.0
        inbox.link_free_at = max(inbox.link_free_at, inbox.last_heard) + transmission
        return inbox.link_free_at + self._link.latency

    def _wake(self, peer: int | None) -> None:
        if self._waiter is not None and peer in (None, self._waiter[0]):
            arrival = self._waiter[1]
            self._waiter = None
            arrival.get_loop().call_soon_threadsafe(arrival.set_result, None)
