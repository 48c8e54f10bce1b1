"""One submitted job at one party, from the proposal to the stored result."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.errors import InputError, PeerError, PparmError, RefusedError, RunError
from pparm_smc.mpc.session import Session
from pparm_smc.net.events import Event, Note
from pparm_smc.net.grpc.transport import GrpcTransport
from pparm_smc.net.link_pb2 import Abort, Empty
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import PartyCost
from pparm_smc.net.network import PIECE_BYTES, Network
from pparm_smc.net.party_pb2 import Failure, Reply
from pparm_smc.protocols.party import Findings, Records
from pparm_smc.protocols.release import Bounds, Goal, Release
from pparm_smc.protocols.runner import make_result, take_part
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.config.policy import partition_refusal, refusal
from pparm_smc.runtime.service.costs import encode_cost
from pparm_smc.runtime.service.likeness import is_like_the_others
from pparm_smc.runtime.service.proposal import Proposed, read_proposal
from pparm_smc.runtime.service.server_stream import JobQueue, ServerStream
from pparm_smc.runtime.service.state.audit import RESULTS, AuditLog
from pparm_smc.runtime.service.state.data import Data, Loaded
from pparm_smc.runtime.service.state.ledger import VERSION_BYTES, Ledger, Use
from pparm_smc.util.files import atomic_write
from pparm_smc.util.text import printable

log = logging.getLogger(__package__)

_DONE = Reply(done=Empty())
_VERSIONS_REVEALED = (
    "whether each party's data is the same as in an earlier job, or too close to it for its policy"
)
_LIKENESS_REVEALED = "whether a party's commonest items are common at other parties too"
_RISK = "and a vertical job would show its own counts"


@dataclass(frozen=True)
class Site:
    """What a party's jobs share. Only the job whose turn it is touches `data` and `ledger`."""

    folder: Folder
    transport: GrpcTransport
    turns: JobQueue
    audit: AuditLog
    ledger: Ledger
    data: Data


class Hosting:
    """No view is ever recorded here, and no order can ask for one."""

    def __init__(self, site: Site, call: ServerStream) -> None:
        self._site = site
        self._call = call
        self._name = site.folder.name
        self._policy = site.folder.settings.policy
        self._for_owner = call.submitter == self._name
        self._request: dict[str, Any] = {"submitter": call.submitter}  # in every audit entry
        self._at_stake: list[str] = []  # what the job may have revealed so far
        self._opened: list[str] = []  # and what its protocol has

    def run(self, objection: PparmError | None) -> None:
        """See the job through, unless the service has an `objection` already."""
        try:
            terms = self._decide(objection)
            self._call.next_order()  # reserve
            with self._site.turns.take(self._call), ExitStack() as held:
                self._host(terms, held)
        except Exception as error:
            self._give_up(error)

    def _decide(self, objection: PparmError | None) -> Proposed:
        folder, call = self._site.folder, self._call
        terms = read_proposal(call.next_order().propose, self._name, folder.description())
        self._request |= {"id": terms.id.hex(), **terms.summary()}
        if objection is not None:
            raise objection
        self._policy.check_submitter(self._name, call.submitter)
        self._policy.check_job(self._name, terms.job, len(folder.roster))
        self._policy.check_link(self._name, terms.link)
        call.timeout = terms.link.timeout
        call.reply(_DONE)
        return terms

    def _host(self, terms: Proposed, held: ExitStack) -> None:
        site, call, started = self._site, self._call, time.perf_counter()
        seconds = self._policy.max_seconds
        call.fail_after(seconds, refusal(self._name, "max_seconds", f"it took over {seconds:,} s"))
        call.reply(_DONE)

        # A lone peer could pass the test of likeness by leaving its own data out.
        is_open = terms.job.partition == "vertical" and self._policy.partitions == "auto"
        if is_open and site.ledger.has_hidden_own_counts():
            reason = f"it has run a horizontal job with hidden supports, {_RISK}"
            raise partition_refusal(self._name, "vertical", reason)

        # These very records are judged and mined, whatever happens to the file meanwhile.
        data = held.enter_context(site.data.open(need_ids=terms.job.partition == "vertical"))
        self._at_stake = [_VERSIONS_REVEALED]
        version = site.ledger.version_of(data.snapshot)
        call.reply(Reply(data_version=version.id))
        versions = list(call.next_order().prepare.versions)
        use = Use(terms.job, version, self._others_versions(versions, version.id))
        site.ledger.check_budget(use)

        meeting = (terms.stream_id(call.submitter, versions), site.folder.roster, site.folder.me)
        with site.transport.expect(*meeting, terms.link) as mailbox:
            call.attach(mailbox)
            call.reply(_DONE)
            call.next_order()  # start
            self._record("accepted")
            findings, cost = self._mine(terms, use, data, meeting[0], mailbox)
        self._publish(terms, findings, cost, time.perf_counter() - started)

    def _others_versions(self, versions: list[bytes], mine: bytes) -> dict[str, bytes]:
        names = self._site.folder.names
        others = dict(zip(names, versions, strict=False))
        if list(map(len, versions)) != [VERSION_BYTES] * len(names) or others[self._name] != mine:
            raise self._call.blame("misreported the versions of the data")
        del others[self._name]
        return others

    def _mine(
        self, terms: Proposed, use: Use, data: Loaded, stream_id: bytes, mailbox: Mailbox
    ) -> tuple[Findings, PartyCost]:
        folder, ledger = self._site.folder, self._site.ledger

        def load() -> Records:
            # All parties have agreed by now, so a job that one refuses costs the others nothing.
            ledger.charge_sizes(use, data.snapshot)
            return data.baskets

        def approve(goal: Goal) -> None:
            self._request |= goal._asdict()
            Bounds.check_goal(bounds, goal)
            ledger.check_thresholds(use, goal.min_count)
            # Or a threshold that another party refuses would be the only one left to use here.
            self._call.reply(_DONE)
            self._call.next_order()  # proceed
            ledger.charge_job(use, goal.min_count)

        class Checked(Bounds):
            check_goal = staticmethod(approve)

        policy = self._policy
        bounds = Checked(self._name, policy.min_count, policy.max_transactions, policy.max_itemsets)

        async def mine(net: Network) -> Findings:
            if terms.job.partition == "vertical":
                await self._check_likeness(net, use, data)
            release = Release(net, terms.job, bounds)
            self._opened = release.revealed
            return await take_part(net, terms.job, load, release)

        connection = (stream_id, folder.roster, folder.me, terms.link, mailbox)
        with self._site.transport.connect(*connection) as net:
            net.report = self._report
            try:
                findings = net.run(mine)
            except Exception as error:
                net.abort(error)
                raise
            return findings, net.meter.read()

    async def _check_likeness(self, net: Network, use: Use, data: Loaded) -> None:
        """Parties whose policy leaves the partition open find out whether this job fits them."""
        asks = await net.broadcast("asks", np.array([self._policy.partitions == "auto"]))
        if not (askers := np.flatnonzero(asks).tolist()):
            return
        self._site.ledger.charge_sizes(use, data.snapshot)
        self._at_stake.append(_LIKENESS_REVEALED)
        assert isinstance(data.baskets, Baskets)  # a vertical party's rows are at hand
        session = await Session.start(net, use.job.collusion)
        if await is_like_the_others(session, data.baskets, askers):
            reason = f"other parties hold its commonest items too, as in a horizontal job, {_RISK}"
            raise partition_refusal(self._name, "vertical", reason)

    def _report(self, event: Event) -> None:
        if isinstance(event, Note):
            self._log(event.text)
        if self._for_owner:
            self._call.reply(Reply(event=msgspec.json.encode([type(event).__name__, event])))

    def _publish(
        self, terms: Proposed, findings: Findings, cost: PartyCost, seconds: float
    ) -> None:
        own_cost = {"seconds": seconds, "parties": {self._name: cost.as_json()}}
        result = make_result(terms.job, self._site.folder.names, findings, own_cost)
        details = result.details | {"job": terms.id.hex(), "submitter": self._call.submitter}
        result = replace(result, revealed=self._revealed, details=details)

        # The submitter chooses the id, so the name also has a part that never repeats.
        name = f"{self._site.audit.entries:06}-{terms.id.hex()}.json"
        path = self._site.folder.state / RESULTS / name
        with atomic_write(path, 0o600) as stream:
            result.write_json(stream)
            stream.flush()
            os.fsync(stream.fileno())  # a full disk must show before the log names the file
            with Path(stream.name).open("rb") as draft:
                digest = hashlib.file_digest(draft, "sha256").hexdigest()
            counts = {"itemsets": len(result.itemsets), "rules": len(result.rules)}
            self._record("finished", revealed=result.revealed, **counts, result=name, sha256=digest)
        if self._for_owner:
            self._call.reply_lazily(_pieces(path))
        self._call.reply(Reply(cost=encode_cost(cost, for_owner=self._for_owner)))

    def _give_up(self, error: Exception) -> None:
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
        self._call.reply(Reply(failure=failure))

    @property
    def _revealed(self) -> list[str]:
        return [*self._opened, *self._at_stake]

    def _record(self, event: str, **facts: Any) -> None:
        self._site.audit.append(event, **self._request, **facts)
        self._log(f"{event}: {facts['reason']}" if "reason" in facts else event)

    def _log(self, text: str) -> None:
        job = self._request.get("id", "")[:8]
        log.info("%s", printable(f"job {job} from {self._call.submitter}: {text}"))


def _pieces(path: Path) -> Iterator[Reply]:
    # The submitter notices a result that is cut short.
    with suppress(OSError), path.open("rb") as stream:
        while piece := stream.read(PIECE_BYTES):
            yield Reply(result=piece)
