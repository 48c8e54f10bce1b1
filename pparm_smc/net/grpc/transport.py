"""The gRPC transport: one stream of frames from each party to each other, for each job."""

import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from pparm_smc.net.grpc.channels import caller_fingerprint, open_channel, with_heartbeats
from pparm_smc.net.grpc.identity import Card, Identity, fingerprint
from pparm_smc.net.link_pb2 import Empty, Frame
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import Meter
from pparm_smc.net.network import PIECE_BYTES, Network
from pparm_smc.net.settings import LinkSettings

_SERVICE = "pparm.v1.Link"
_LARGEST_FRAME = 2 * PIECE_BYTES
_SECONDS_FOR_LAST_WORDS = 2.0


class GrpcTransport:
    """Routes incoming streams to this party's jobs. Serve `service` with `tls.start_server`."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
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
        """Open a stream to each peer. End with `Network.run` returning, or with `abort`."""
        streams = {
            peer: _Stream(open_channel(self._identity, card), job, link, mailbox, peer)
            for peer, card in enumerate(roster)
            if peer != me
        }
        try:
            yield Network(
                [card.name for card in roster],
                me,
                mailbox,
                lambda peer, frame: streams[peer].post(frame),
                Meter(time.process_time),
            )
        finally:
            mailbox.close()
            deadline = time.monotonic() + link.timeout
            for stream in streams.values():
                stream.close(deadline)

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
                if not stream[0].put(stream[1], frame, len(encoded)):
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


class _Stream:
    """Frames on their way to one peer. gRPC drains them on its own thread."""

    def __init__(
        self, channel: grpc.Channel, job: bytes, link: LinkSettings, mailbox: Mailbox, peer: int
    ) -> None:
        self._channel = channel
        self._job = job
        self._last_word: str | None = None
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        deliver: Any = channel.stream_unary(f"/{_SERVICE}/Deliver")
        heartbeat = Frame(job=job, heartbeat=Empty()).SerializeToString()
        self._call = deliver.future(with_heartbeats(self._queue, heartbeat, link.timeout))

        def lose_peer_on_failure(call: Any) -> None:
            if not call.cancelled() and call.code() != grpc.StatusCode.OK:
                mailbox.lose(peer, "cannot be reached")

        self._call.add_done_callback(lose_peer_on_failure)

    def post(self, frame: Frame) -> None:
        frame.job = self._job
        self._last_word = frame.WhichOneof("kind")
        self._queue.put(frame.SerializeToString())

    def close(self, deadline: float) -> None:
        """Wait until the peer has our last frame: briefly after an abort, as it may be gone."""
        self._queue.put(None)
        patience = deadline - time.monotonic()
        if self._last_word != "end":
            patience = min(patience, _SECONDS_FOR_LAST_WORDS)
        with suppress(grpc.FutureTimeoutError, grpc.FutureCancelledError):
            self._call.exception(timeout=max(patience, 0))
        self._channel.close()
