"""What a party does at each step of the handshake, and what it writes in its audit log.

No view is ever recorded here, and no order can ask for one.
"""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from pparm_smc.errors import InputError, PeerError, PparmError, RefusedError, RunError
from pparm_smc.net.events import Event, Note
from pparm_smc.net.grpc.transport import GrpcTransport
from pparm_smc.net.link_pb2 import Abort
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import PartyCost
from pparm_smc.net.network import PIECE_BYTES
from pparm_smc.net.party_pb2 import Failure, Proposal, Reply
from pparm_smc.protocols.party import Findings, Records
from pparm_smc.protocols.release import Bounds, Release
from pparm_smc.protocols.runner import make_result, take_part
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.config.policy import refusal
from pparm_smc.runtime.service.costs import encode_cost
from pparm_smc.runtime.service.proposal import Submission, read_proposal
from pparm_smc.runtime.service.state.audit import RESULTS, AuditLog
from pparm_smc.runtime.service.state.data import DataCache
from pparm_smc.runtime.service.streams import POLL_SECONDS, ServerStream
from pparm_smc.util.files import atomic_write
from pparm_smc.util.text import printable

log = logging.getLogger(__package__)


class JobQueue:
    """One job at a time, in the order of arrival."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[ServerStream] = []

    @contextmanager
    def turn(self, stream: ServerStream) -> Iterator[None]:
        try:
            with self._changed:
                self._waiting.append(stream)
                while self._waiting[0] is not stream:
                    self._changed.wait(POLL_SECONDS)
                    stream.check()
            yield
        finally:
            with self._changed:
                self._waiting.remove(stream)
                self._changed.notify_all()


@dataclass(frozen=True)
class PartyState:
    """What a party's jobs share. Only the job whose turn it is touches `data`."""

    folder: Folder
    transport: GrpcTransport
    queue: JobQueue
    audit: AuditLog
    data: DataCache


class ServedJob:
    """One submitted job at one party. Its public methods are in the order of the handshake."""

    def __init__(self, party: PartyState, stream: ServerStream, busy: PparmError | None) -> None:
        """`busy` says why the party takes no further job just now."""
        self._party = party
        self._stream = stream
        self._busy = busy
        self._name = party.folder.name
        self._policy = party.folder.settings.policy
        self._for_owner = stream.submitter == self._name
        self._facts: dict[str, Any] = {"submitter": stream.submitter}  # in each of its audit lines
        self._revealed: list[str] = []
        self._began = 0.0

    def admit(self, proposal: Proposal) -> Submission:
        """Refuse a job that is malformed, or against a rule that needs no data."""
        folder = self._party.folder
        submission = read_proposal(proposal, self._name, folder.description())
        self._facts |= submission.summary()
        if self._busy is not None:
            raise self._busy
        self._policy.check_submitter(self._name, self._stream.submitter)
        self._policy.check_job(self._name, submission.job, len(folder.roster))
        self._policy.check_link(self._name, submission.link)
        self._stream.timeout = submission.link.timeout
        return submission

    @contextmanager
    def take_turn(self) -> Iterator[None]:
        with self._party.queue.turn(self._stream):
            self._began, seconds = time.perf_counter(), self._policy.max_seconds
            overdue = refusal(self._name, "max_seconds", f"it took over {seconds:,} s")
            self._stream.fail_after(seconds, overdue)
            yield

    def read_data(self, submission: Submission) -> AbstractContextManager[Records]:
        return self._party.data.open(submission.job.partition)

    @contextmanager
    def expect_peers(self, submission: Submission) -> Iterator[Mailbox]:
        folder, link_id = self._party.folder, submission.link_id(self._stream.submitter)
        transport = self._party.transport
        with transport.expect(link_id, folder.roster, folder.me, submission.link) as mailbox:
            self._stream.attach(mailbox)
            yield mailbox

    def accept(self) -> None:
        self._record("accepted")

    def mine(
        self, submission: Submission, data: Records, mailbox: Mailbox
    ) -> tuple[Findings, PartyCost]:
        folder, policy, job = self._party.folder, self._policy, submission.job
        bounds = Bounds(self._name, policy.min_count, policy.max_transactions, policy.max_itemsets)
        link_id, transport = submission.link_id(self._stream.submitter), self._party.transport
        mailbox.forget_silence()  # peers that were still reading their data sent no heartbeats
        with transport.connect(link_id, folder.roster, folder.me, submission.link, mailbox) as net:
            net.report = self._report
            release = Release(net, job, bounds)
            self._revealed = release.revealed
            try:
                findings = net.run(lambda net: take_part(net, job, lambda: data, release))
            except Exception as error:
                net.abort(error)
                raise
            return findings, net.meter.read()

    def store_result(self, submission: Submission, findings: Findings, cost: PartyCost) -> None:
        """Keep it, and send it on if the submitter holds this party's key."""
        folder, job_id = self._party.folder, submission.id.hex()
        seconds = time.perf_counter() - self._began
        own_cost = {"seconds": seconds, "parties": {self._name: cost.as_json()}}
        result = make_result(submission.job, folder.names, findings, own_cost)
        origin = {"job": job_id, "submitter": self._stream.submitter}
        result = replace(result, details=result.details | origin)

        # The submitter chooses the id, so the name also has a part that never repeats.
        path = folder.state / RESULTS / f"{self._party.audit.entries:06}-{job_id}.json"
        with atomic_write(path, 0o600) as stream:
            result.write_json(stream)
            stream.flush()
            os.fsync(stream.fileno())  # a full disk must show before the log names the file
            with Path(stream.name).open("rb") as draft:
                digest = hashlib.file_digest(draft, "sha256").hexdigest()
            self._record(
                "finished",
                transactions=result.transactions,
                min_count=result.min_count,
                revealed=result.revealed,
                itemsets=len(result.itemsets),
                rules=len(result.rules),
                result=path.name,
                sha256=digest,
            )
        if self._for_owner:
            self._stream.send_lazily(_pieces(path))

    def cost_reply(self, cost: PartyCost) -> Reply:
        return Reply(cost=encode_cost(cost, for_owner=self._for_owner))

    def give_up(self, error: Exception) -> None:
        """Log the end of the job, and tell the submitter as much of the cause as it may know."""
        if isinstance(error, MemoryError):
            error = RunError("ran out of memory")
        elif not isinstance(error, PparmError):
            log.error("an unexpected error", exc_info=error)
            error = RunError(f"{type(error).__name__}: {error}")
        assert isinstance(error, PparmError)
        public = error if isinstance(error, PeerError) else PeerError(self._name, error.for_peers)
        failure = Failure(abort=Abort(party=public.party, problem=public.problem))
        facts: dict[str, Any] = {"reason": str(public), "revealed_at_most": self._revealed}
        if isinstance(error, RefusedError):
            failure.rule = facts["rule"] = error.rule
        if error is not public:
            self._log(str(error))
            if self._for_owner:
                failure.detail = printable(str(error))
                failure.bad_input = isinstance(error, InputError)
        try:
            self._record("refused" if failure.rule else "failed", **facts)
        except PparmError as unwritten:
            self._log(str(unwritten))
        self._stream.send(Reply(failure=failure))

    def _report(self, event: Event) -> None:
        if isinstance(event, Note):
            self._log(event.text)
        if self._for_owner:
            self._stream.send(Reply(event=msgspec.json.encode([type(event).__name__, event])))

    def _record(self, event: str, **facts: Any) -> None:
        self._party.audit.append(event, **self._facts, **facts)
        self._log(f"{event}: {facts['reason']}" if "reason" in facts else event)

    def _log(self, text: str) -> None:
        job = self._facts.get("id", "")[:8]
        log.info("%s", printable(f"job {job} from {self._stream.submitter}: {text}"))


def _pieces(path: Path) -> Iterator[Reply]:
    # The submitter notices a result that is cut short.
    with suppress(OSError), path.open("rb") as stream:
        while piece := stream.read(PIECE_BYTES):
            yield Reply(result=piece)
