"""The long-running service of one party."""

import fcntl
import gc
import importlib
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import grpc
from grpc_health.v1 import health, health_pb2

from pparm_smc.errors import InputError, PeerError, PparmError, RunError
from pparm_smc.limits import MAX_WAITING_JOBS
from pparm_smc.net.grpc.channels import caller_fingerprint, start_server
from pparm_smc.net.grpc.identity import fingerprint
from pparm_smc.net.grpc.transport import GrpcTransport
from pparm_smc.runtime.service.config.cards import spoken_fingerprint
from pparm_smc.runtime.service.config.documents import flush_folder
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.config.policy import refusal
from pparm_smc.runtime.service.config.trust import check_dates
from pparm_smc.runtime.service.handshake import Hosting, Site, log
from pparm_smc.runtime.service.probe import SERVICE
from pparm_smc.runtime.service.server_stream import JobQueue, ServerStream
from pparm_smc.runtime.service.state.audit import RESULTS, AuditLog
from pparm_smc.runtime.service.state.data import Data
from pparm_smc.runtime.service.state.ledger import VERSIONS, Ledger
from pparm_smc.util.text import printable
from pparm_smc.version import __version__

_SECONDS_TO_STOP = 5.0  # well within the ten that Docker allows


class Service:
    """Serves the party of a folder for the length of a `with` block."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder.open(path)
        self.folder.check_peers()
        check_dates(self.folder.roster[self.folder.me])
        self._callers = {fingerprint(card.certificate): card.name for card in self.folder.roster}
        self._changed = threading.Condition()
        self._calls: set[ServerStream] = set()
        self._stopping: PeerError | None = None

    def __enter__(self) -> Self:
        folder, policy = self.folder, self.folder.settings.policy
        with ExitStack() as stack:
            _lock_state(folder.state, stack)
            audit, ledger = AuditLog(folder.state), Ledger(folder.state, folder.name, policy)
            ledger.save()
            data = Data(folder.source, ledger.key)
            self._site = Site(
                folder, GrpcTransport(folder.identity), JobQueue(), audit, ledger, data
            )
            self._warm_up()
            self._health = health.HealthServicer()
            self._server, _ = start_server(
                folder.identity,
                [card.certificate for card in folder.roster],
                folder.settings.bind,
                [self._site.transport.service, *self._handlers()],
            )
            stack.callback(self._stop)
            audit.append(
                "started",
                version=__version__,
                roster={card.name: spoken_fingerprint(card) for card in folder.roster},
                policy=policy,
                settings=folder.settings.digest(),
            )
            flush_folder(folder.state)
            self._resources = stack.pop_all()
        log.info(
            "%s listens on %s for %s", folder.name, folder.settings.bind, ", ".join(folder.names)
        )
        return self

    def __exit__(self, *exception: object) -> None:
        with self._resources:
            self._stop()
            self._site.audit.append("stopped")
        log.info("%s has stopped", self.folder.name)

    def _warm_up(self) -> None:
        """Spare the first job the loading. Data that cannot be read may be mended meanwhile."""
        for partition in self.folder.settings.policy.possible_partitions():
            importlib.import_module(f"pparm_smc.protocols.{partition}")
        try:
            if not self.folder.source.dask:
                self._site.data.load(need_ids=False)
        except PparmError as error:
            log.warning("jobs will fail until this is mended: %s", printable(str(error)))

    def _stop(self) -> None:
        self._health.enter_graceful_shutdown()
        with self._changed:
            if self._stopping is not None:
                return
            self._stopping = PeerError(self.folder.name, "is shutting down")
            for call in self._calls:
                call.fail(self._stopping)
            self._changed.wait_for(lambda: not self._calls, _SECONDS_TO_STOP)
        self._server.stop(grace=1).wait()

    def _handlers(self) -> list[grpc.GenericRpcHandler]:
        party: dict[str, Any] = {
            "Describe": grpc.unary_unary_rpc_method_handler(self._describe),
            "Run": grpc.stream_stream_rpc_method_handler(self._run),
        }
        check: Any = grpc.unary_unary_rpc_method_handler(
            self._health.Check,
            health_pb2.HealthCheckRequest.FromString,
            health_pb2.HealthCheckResponse.SerializeToString,
        )
        return [
            grpc.method_handlers_generic_handler(SERVICE, party),
            grpc.method_handlers_generic_handler(health.SERVICE_NAME, {"Check": check}),
        ]

    def _describe(self, request: bytes, context: Any) -> bytes:
        self._identify(context)
        return self.folder.description().SerializeToString()

    def _run(self, encoded_orders: Iterator[bytes], context: Any) -> Iterator[bytes]:
        call = ServerStream(self._identify(context), self.folder.names)
        with self._changed:
            objection = self._stopping
            if sum(other.submitter == call.submitter for other in self._calls) >= MAX_WAITING_JOBS:
                reason = f"{call.submitter} has {MAX_WAITING_JOBS} jobs waiting; try again later"
                objection = refusal(self.folder.name, "queue", reason)
            self._calls.add(call)
        threading.Thread(target=call.listen, args=[encoded_orders], daemon=True).start()
        threading.Thread(target=self._host, args=[call, objection], daemon=True).start()
        return call.replies()

    def _host(self, call: ServerStream, objection: PeerError | None) -> None:
        try:
            Hosting(self._site, call).run(objection)
        finally:
            call.finish()
            with self._changed:
                self._calls.remove(call)
                self._changed.notify_all()
            gc.collect()  # an idle party would keep a job's reference cycles for days

    def _identify(self, context: Any) -> str:
        name = self._callers.get(caller_fingerprint(context))
        if name is None:
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "this party holds no such card")
        return str(name)


def _lock_state(state: Path, stack: ExitStack) -> None:
    """Two services on one folder would each spend its budget, and fork its audit log."""
    try:
        state.mkdir(mode=0o700, exist_ok=True)
        for folder in (RESULTS, VERSIONS):
            (state / folder).mkdir(exist_ok=True)
        fcntl.flock(stack.enter_context((state / "lock").open("wb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RunError(f"{state.parent}: is being served already") from None
    except OSError as error:
        raise InputError(f"{state}: cannot be written: {error.strerror}") from error
    for draft in state.rglob(".*.part"):  # left by a party that was killed as it wrote
        draft.unlink()
