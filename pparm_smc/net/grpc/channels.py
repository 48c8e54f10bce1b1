"""gRPC servers and channels with mutual TLS and pinned certificates, and their heartbeats.

There is no other kind of channel. Heartbeats tell a slow end of a stream from a dead one.
"""

import os
import queue
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from pparm_smc.errors import RunError
from pparm_smc.limits import MAX_JOB_BYTES, MAX_PARTIES, MAX_WAITING_JOBS
from pparm_smc.net.grpc.identity import AUTHORITY, Card, Identity, fingerprint
from pparm_smc.net.settings import LinkSettings

# Find hosts as every other program here does, and not by gRPC's own DNS client. gRPC reads this
# when it is first used.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")

# Each peer's waiting jobs, its link, and a few probes and jobs that are refused. Threads are
# started only as calls need them.
_MOST_CALLS = MAX_PARTIES * (MAX_WAITING_JOBS + 4)
_KEEPALIVE_MS = 20_000

# Pings free the threads of a call whose other end has vanished.
_BOTH_ENDS = [
    ("grpc.keepalive_time_ms", _KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_frame_size", 2**20),
]
_SERVER = [
    *_BOTH_ENDS,
    ("grpc.http2.min_ping_interval_without_data_ms", _KEEPALIVE_MS // 2),
    ("grpc.max_receive_message_length", MAX_JOB_BYTES + 2**16),  # the job and its roster
    ("grpc.so_reuseport", 0),  # or two servers would share a port without a word
]
_CHANNEL = [
    *_BOTH_ENDS,
    ("grpc.default_authority", AUTHORITY),
    ("grpc.enable_http_proxy", 0),  # or proxy variables would divert even loopback
    ("grpc.enable_retries", 0),  # retries keep a copy of all that is sent
    ("grpc.use_local_subchannel_pool", 1),  # forget an earlier job's failures to connect
]

# gRPC would give up on a paused peer by these, after 20 to 120 seconds.
_TIMERS = (
    "grpc.keepalive_timeout_ms",
    "grpc.http2.ping_timeout_ms",
    "grpc.http2.settings_timeout",
    "grpc.min_reconnect_backoff_ms",  # which is also the time allowed for connecting
    "grpc.server_handshake_timeout_ms",
)

HEARTBEATS_PER_TIMEOUT = 5


def start_server(
    identity: Identity,
    callers: Iterable[bytes],
    bind: str,
    services: Sequence[grpc.GenericRpcHandler],
    timeout: float = LinkSettings.timeout,
) -> tuple[grpc.Server, int]:
    """Serve those who hold one of the `callers` certificates. Return the server and its port.

    `timeout` is the longest that any job may ask for.
    """
    server = grpc.server(
        ThreadPoolExecutor(_MOST_CALLS),
        handlers=list(services),
        options=[*_SERVER, *_timers(timeout)],
        maximum_concurrent_rpcs=_MOST_CALLS,
    )
    credentials = grpc.ssl_server_credentials(
        [(identity.key, identity.certificate)],
        root_certificates=b"\n".join(callers),
        require_client_auth=True,
    )
    try:
        port = server.add_secure_port(bind, credentials)
    except RuntimeError as error:
        raise RunError(f"cannot listen on {bind}: it is in use, or not this host's") from error
    server.start()
    return server, port


def open_channel(
    identity: Identity, peer: Card, timeout: float = LinkSettings.timeout
) -> grpc.Channel:
    """A channel that trusts this one peer's certificate and no other."""
    return grpc.secure_channel(*_channel_to(identity, peer, timeout))


def open_async_channel(identity: Identity, peer: Card, timeout: float) -> grpc.aio.Channel:
    """The same for the running event loop. Its calls need no threads of their own."""
    return grpc.aio.secure_channel(*_channel_to(identity, peer, timeout))


def _channel_to(
    identity: Identity, peer: Card, timeout: float
) -> tuple[str, grpc.ChannelCredentials, list[tuple[str, Any]]]:
    credentials = grpc.ssl_channel_credentials(peer.certificate, identity.key, identity.certificate)
    # Without a scheme, a host named "unix" or "xds" would be taken for one.
    return f"dns:///{peer.address}", credentials, [*_CHANNEL, *_timers(timeout)]


def _timers(timeout: float) -> list[tuple[str, int]]:
    """Well past the timeout, so that heartbeats alone decide when a job gives up on a peer."""
    milliseconds = min(int(2000 * timeout) + _KEEPALIVE_MS, 2**31 - 2)
    in_seconds = ("grpc.server_max_unrequested_time_in_server", milliseconds // 1000)
    return [*((timer, milliseconds) for timer in _TIMERS), in_seconds]


def caller_fingerprint(context: Any) -> bytes:
    """Identify the caller of a gRPC method by its whole certificate."""
    return fingerprint(context.auth_context()["x509_pem_cert"][0])


def with_heartbeats(
    messages: queue.SimpleQueue[bytes | None], heartbeat: bytes, timeout: float
) -> Iterator[bytes]:
    """The messages up to a None, after a first heartbeat and with one in every pause."""
    encoded: bytes | None = heartbeat
    while encoded is not None:
        yield encoded
        try:
            encoded = messages.get(timeout=timeout / HEARTBEATS_PER_TIMEOUT)
        except queue.Empty:
            encoded = heartbeat
