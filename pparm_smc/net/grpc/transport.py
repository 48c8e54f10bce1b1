"""The gRPC transport: one stream of frames in each direction of each link, for each job.

An incoming stream has a thread of the server. All outgoing streams share one event loop.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from pparm_smc.net.grpc.channels import (
    HEARTBEATS_PER_TIMEOUT,
    caller_fingerprint,
    open_async_channel,
)
from pparm_smc.net.grpc.identity import Card, Identity, fingerprint
from pparm_smc.net.link_pb2 import Empty, Frame
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import Meter
from pparm_smc.net.network import PIECE_BYTES, Network
from pparm_smc.net.settings import LinkSettings

_SERVICE = "pparm.v1.Link"
_LARGEST_FRAME = 2 * PIECE_BYTES
_SECONDS_FOR_LAST_WORDS = 2.0
_LAST_WORDS = ("end", "abort")

# A peer is heard only when a whole frame has arrived, so one must cross in half the timeout even
# on a link of this many bytes a second.
_SLOWEST_RATE = 64_000 / 8


class GrpcTransport:
    """Routes incoming streams to this party's jobs. Serve `service` with `start_server`."""

    def __init__(self, identity: Identity, *, local: bool = False) -> None:
        """Parties that are all `local` to one machine send larger frames, which is faster."""
        self._identity = identity
        self._local = local
        self._lock = threading.Lock()
        self._expected: dict[tuple[bytes, bytes], tuple[Mailbox, int]] = {}  # by job and caller
        self._calls: dict[Mailbox, list[Any]] = {}  # the contexts of each job's incoming streams
        self.service = grpc.method_handlers_generic_handler(
            _SERVICE, {"Deliver": grpc.stream_unary_rpc_method_handler(self._deliver)}
        )

    @contextmanager
    def expect(
        self, job: bytes, roster: Sequence[Card], me: int, link: LinkSettings
    ) -> Iterator[Mailbox]:
        """Accept one stream from each peer. All parties must be here before any connects."""
        mailbox = Mailbox([card.name for card in roster], me, link, remote=True)
        streams = {
            (job, fingerprint(card.certificate)): (mailbox, peer)
            for peer, card in enumerate(roster)
            if peer != me
        }
        with self._lock:
            self._expected |= streams
            self._calls[mailbox] = []
        try:
            yield mailbox
        finally:
            mailbox.close()
            with self._lock:
                for stream in streams:
                    self._expected.pop(stream, None)
                calls = self._calls.pop(mailbox)
            for call in calls:
                call.cancel()  # or a frozen peer's stream would keep its thread

    @contextmanager
    def connect(
        self, job: bytes, roster: Sequence[Card], me: int, link: LinkSettings, mailbox: Mailbox
    ) -> Iterator[Network]:
        """Open a stream to each linked peer. End with `Network.run` returning, or with `abort`."""
        streams: dict[int, _Stream] = {}

        def dial(peer: int) -> None:
            channel = partial(open_async_channel, self._identity, roster[peer], link.timeout)
            lose = partial(mailbox.lose, peer, "cannot be reached")
            streams[peer] = _Stream(channel, job, link.timeout, lose)

        def post(peer: int, frame: Frame) -> None:
            if peer in streams:  # an abort opens no link
                streams[peer].post(frame)

        piece_bytes = PIECE_BYTES
        if not self._local:
            piece_bytes = min(PIECE_BYTES, int(_SLOWEST_RATE * link.timeout / 2))
        names = [card.name for card in roster]
        try:
            mailbox.connect(dial)
            yield Network(names, me, mailbox, post, Meter(time.process_time), piece_bytes)
        finally:
            mailbox.close()
            began = time.monotonic()
            for stream in streams.values():
                stream.close(began)

    def _deliver(self, encoded_frames: Iterator[bytes], context: Any) -> bytes:
        stream = job = None
        problem = "broke off"
        try:
            for encoded in encoded_frames:
                if len(encoded) > _LARGEST_FRAME:
                    problem = "sent a frame that is too large"
                    break
                frame = Frame.FromString(encoded)
                if stream is None:
                    job = frame.job
                    stream = self._claim(job, context)
                if stream is None or frame.job != job:
                    problem = "sent a frame for another job"
                    break
                stream[0].put(stream[1], frame, len(encoded))
                if frame.WhichOneof("kind") in _LAST_WORDS:
                    self._release(stream[0], context)
                    return b""
        except DecodeError:
            problem = "sent a malformed frame"
        except grpc.RpcError:
            pass
        if stream is not None:
            self._release(stream[0], context)
            stream[0].lose(stream[1], problem)
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, f"refused: the caller {problem}")
        raise AssertionError("abort raises")

    def _claim(self, job: bytes, context: Any) -> tuple[Mailbox, int] | None:
        """The caller's inbox in this job, unless it has none or has already claimed it."""
        with self._lock:
            stream = self._expected.pop((job, caller_fingerprint(context)), None)
            if stream is not None:
                self._calls[stream[0]].append(context)
            return stream

    def _release(self, mailbox: Mailbox, context: Any) -> None:
        with self._lock:
            if mailbox in self._calls:
                self._calls[mailbox].remove(context)


@cache
def _sending_loop() -> asyncio.AbstractEventLoop:
    """gRPC's asyncio interface wants a single loop in a process."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="links", daemon=True).start()
    return loop


class _Stream:
    """Frames on their way to one peer, with a heartbeat first and in every pause."""

    _starting = threading.Lock()

    def __init__(
        self,
        open_channel: Callable[[], grpc.aio.Channel],
        job: bytes,
        timeout: float,
        lose_peer: Callable[[], None],
    ) -> None:
        self._job = job
        self._timeout = timeout
        self._last_kind: str | None = None
        self._queue: asyncio.Queue[bytes | None] = asyncio.Queue()
        with self._starting:
            self._loop = _sending_loop()
        self._sent = asyncio.run_coroutine_threadsafe(
            self._send(open_channel, lose_peer), self._loop
        )

    def post(self, frame: Frame) -> None:
        if self._last_kind in _LAST_WORDS:
            return
        frame.job = self._job
        self._last_kind = frame.WhichOneof("kind")
        self._loop.call_soon_threadsafe(self._queue.put_nowait, frame.SerializeToString())
        if self._last_kind in _LAST_WORDS:
            self._loop.call_soon_threadsafe(self._queue.put_nowait, None)

    def close(self, began: float) -> None:
        """Wait until the peer has our last frame: briefly after an abort, as it may be gone."""
        if self._last_kind in _LAST_WORDS:
            patience = self._timeout
            if self._last_kind == "abort":
                patience = min(patience, _SECONDS_FOR_LAST_WORDS)
            futures.wait([self._sent], max(began + patience - time.monotonic(), 0))
        self._sent.cancel()

    async def _send(
        self, open_channel: Callable[[], grpc.aio.Channel], lose_peer: Callable[[], None]
    ) -> None:
        channel = open_channel()
        deliver: Any = channel.stream_unary(f"/{_SERVICE}/Deliver")
        call = deliver()
        writing = asyncio.create_task(self._write(call))
        try:
            await call
        except grpc.RpcError:
            if self._last_kind not in _LAST_WORDS:  # after which the peer may hang up
                lose_peer()
        finally:
            writing.cancel()
            call.cancel()
            await channel.close()

    async def _write(self, call: Any) -> None:
        heartbeat = Frame(job=self._job, heartbeat=Empty()).SerializeToString()
        encoded: bytes | None = heartbeat
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # `_send` hears of the end too
            while encoded is not None:
                await call.write(encoded)
                try:
                    async with asyncio.timeout(self._timeout / HEARTBEATS_PER_TIMEOUT):
                        encoded = await self._queue.get()
                except TimeoutError:
                    encoded = heartbeat
