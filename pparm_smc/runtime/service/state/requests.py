"""Requests for exact jobs, which wait for the operator's approval.

A request is for one job from one submitter, with its purpose, data set and roster. An approval
holds for one run, and only while this party's data and the warnings are as the request showed them.
If they change, the job gets a new request under a new id. So the id says when the data has changed,
and it never goes to a peer.
"""

import datetime
import os
import pwd
import secrets
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from pparm_smc.errors import InputError
from pparm_smc.job.spec import Job, hides_by_default
from pparm_smc.limits import MAX_REQUEST_DAYS, MAX_WAITING_REQUESTS
from pparm_smc.runtime.service.config.documents import digest_of
from pparm_smc.runtime.service.config.policy import AT_STAKE, refusal
from pparm_smc.runtime.service.proposal import Submission
from pparm_smc.runtime.service.state.audit import AuditLog, timestamp
from pparm_smc.runtime.service.state.database import damaged, has_database, transaction
from pparm_smc.runtime.service.state.ledger import PastJob, Roster

Status = Literal["waiting", "approved", "denied"]
_ID_BYTES = 4
_LOGGED = (
    "submitter",
    "purpose",
    "dataset",
    "job",
    "applied",
    "data",
    "roster_changed",
    "data_changed",
)
_CATALOG_NAMES_SHOWN, _LONGEST_NAME_SHOWN = 10, 60


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """All that an operator is shown. `time` is when it was last asked for, or decided."""

    id: str
    status: Status
    time: str
    submitter: str
    purpose: str | None
    dataset: str | None = None
    job: dict[str, Any]  # as in the audit log
    applied: list[str] = []  # those of its conditions that this party applies
    catalog_start: list[str]
    roster: Roster
    data: str  # the label of this party's records
    earlier_exact_jobs: int
    roster_changed: bool  # since any of those
    roster_changes: list[str]
    data_changed: bool | None  # None where it cannot be known
    at_stake: list[str]
    earlier_decision: Literal["approved", "denied"] | None = None  # on the request it replaces
    decided_by: str | None = None


def new_request(
    submission: Submission,
    submitter: str,
    applied: list[str],
    roster: Roster,
    left_out: Sequence[str],
    data: str,
    past: Sequence[PastJob],
) -> Request:
    """Data sets may overlap, so `data` is compared with that of earlier jobs on any of them."""
    exact = [job for job in past if job.cost is None]
    changes = sorted({change for job in exact for change in _roster_changes(job.roster, roster)})
    other_labels = {job.data for job in exact} - {data}
    data_changed = None if other_labels == {None} else bool(other_labels)
    catalog = (submission.job.catalog or ())[:_CATALOG_NAMES_SHOWN]
    return Request(
        id=secrets.token_hex(_ID_BYTES),
        status="waiting",
        time=timestamp(),
        submitter=submitter,
        purpose=submission.purpose,
        dataset=submission.dataset,
        job=submission.summary()["job"],
        applied=applied,
        catalog_start=[name[:_LONGEST_NAME_SHOWN] for name in catalog],
        roster=roster,
        data=data,
        earlier_exact_jobs=len(exact),
        roster_changed=bool(changes),
        roster_changes=changes,
        data_changed=data_changed,
        at_stake=_at_stake(submission, left_out, bool(changes), data_changed),
    )


def file_request(state: Path, me: str, job: Job, request: Request) -> tuple[Request, bool]:
    """Return the job's approved or waiting request, and whether its last one was denied."""
    subject = digest_of(
        [job.as_json(), request.submitter, request.purpose, request.dataset, request.roster]
    )
    with transaction(state) as database:
        database.execute("DELETE FROM requests WHERE time < ?", [_oldest_valid()])
        found = _select(state, database, "subject = ?", subject)
        earlier = found[0] if found else None
        if earlier is None:
            waiting = "status = 'waiting' AND submitter = ?"
            if len(_select(state, database, waiting, request.submitter)) >= MAX_WAITING_REQUESTS:
                reason = (
                    f"{MAX_WAITING_REQUESTS} exact jobs of {request.submitter} wait for its "
                    "operator, who must approve or deny some first. A job with --epsilon needs no "
                    "approval"
                )
                raise refusal(me, "queue", reason)
        elif earlier.status == "approved" and _as_shown(earlier) == _as_shown(request):
            return earlier, False
        elif earlier.status != "waiting":
            request = replace(request, earlier_decision=earlier.status)
        else:
            same_id = earlier.id if _as_shown(earlier) == _as_shown(request) else request.id
            request = replace(request, id=same_id, earlier_decision=earlier.earlier_decision)
        database.execute(
            "INSERT OR REPLACE INTO requests VALUES (?,?,?,?,?,?)",
            [request.id, subject, request.submitter, *_columns(request)],
        )
    return request, earlier is not None and earlier.status == "denied"


def use_approval(database: sqlite3.Connection, me: str, request: Request) -> None:
    used = "DELETE FROM requests WHERE id = ? AND status = 'approved'"
    if not database.execute(used, [request.id]).rowcount:
        raise refusal(me, "exact", "its operator has just withdrawn the approval")


def list_requests(state: Path) -> list[Request]:
    """Those that wait, and those that are decided but have not run. It changes nothing."""
    if not has_database(state):
        return []
    with transaction(state, write=False) as database:
        return _select(state, database, "time >= ?", _oldest_valid())


def decide(state: Path, request_id: str, status: Literal["approved", "denied"]) -> Request:
    """A decision can be reversed until the job has started. It counts only if it is logged."""
    missing = InputError(
        f"{state.parent}: has no request {request_id[:40]!r}. It may have run or lapsed, or have "
        "been replaced because the data changed; `pparm party requests` lists those that wait"
    )
    if not has_database(state) or not request_id.isalnum():
        raise missing
    audit = AuditLog(state)
    with transaction(state) as database:
        found = _select(state, database, "id = ? AND time >= ?", request_id, _oldest_valid())
        if not found:
            raise missing
        request = replace(found[0], status=status, time=timestamp(), decided_by=_user())
        database.execute(
            "UPDATE requests SET status = ?, time = ?, details = ? WHERE id = ?",
            [*_columns(request), request.id],
        )
        facts = {name: getattr(request, name) for name in _LOGGED}
        audit.append(status, request=request.id, by=request.decided_by, **facts)
    return request


def _as_shown(request: Request) -> object:
    return request.data, request.applied, request.roster_changes, request.data_changed


def _roster_changes(old: Roster, new: Roster) -> list[str]:
    return [
        *(f"{name} has joined" for name in new.keys() - old.keys()),
        *(f"{name} has left" for name in old.keys() - new.keys()),
        *(f"{name} has a new card" for name in old.keys() & new.keys() if old[name] != new[name]),
    ]


def _at_stake(
    submission: Submission, left_out: Sequence[str], roster_changed: bool, data_changed: bool | None
) -> list[str]:
    job, owners, risks = submission.job, len(submission.roles.owners), list(AT_STAKE)
    if left_out:
        risks.append(
            f"This job leaves out {', '.join(left_out)}, who are not asked. Subtracted from the "
            "same job with them, it gives exactly their counts."
        )
    if job.partition == "horizontal" and owners > 2:
        risks.append(
            "The others can run the same job without this party, which is not told. The difference "
            "is exactly this party's counts."
        )
    if job.partition == "vertical":
        risks.append(
            "A vertical job also shows the others this party's own frequent items and counts, "
            "its number of records, and how many ids it shares with them."
        )
    elif hides_by_default(job.partition, owners, job.collusion) and not job.hide_supports:
        risks.append("The others can subtract their own counts, which leaves this party's.")
    if job.helper:
        risks.append("The helper is the last of the parties. It counts as one of a coalition.")
    if job.top and (job.min_length or job.contains or job.across_parties):
        risks.append(
            "To find the commonest that pass its filters, it opens all that are commoner. That can "
            "be every combination down to the minimum count."
        )
    if job.taxonomy:
        risks.append("A taxonomy can show the count of a rare item, through that of its parent.")
    if job.where:
        risks.append(
            "A condition can single out a few people. Results with and without it, or with two "
            "that are nearly the same, differ by exactly the records between them."
        )
    if not job.protocol.full_guarantee:
        leaks = "; ".join(job.protocol.leaks) or "the names of items"
        risks.append(f"The protocol {job.protocol.name} reveals more than the result: {leaks}.")
    if roster_changed:
        risks.append(
            "Results with and without a party differ by exactly that party's counts. Make sure "
            "that you know who holds each card."
        )
    if data_changed is not False:
        risks.append(
            "Results from before and after a change of the data differ by exactly the records "
            "that changed, even if that is one person's."
        )
    return risks


def _select(state: Path, database: sqlite3.Connection, where: str, *values: str) -> list[Request]:
    rows = database.execute(f"SELECT details FROM requests WHERE {where} ORDER BY time", values)
    try:
        return [msgspec.json.decode(details, type=Request) for (details,) in rows]
    except (TypeError, msgspec.DecodeError) as error:
        raise damaged(state, error) from error


def _columns(request: Request) -> list[str]:
    return [request.status, request.time, msgspec.json.encode(request).decode()]


def _oldest_valid() -> str:
    return timestamp(ago=datetime.timedelta(days=MAX_REQUEST_DAYS))


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
