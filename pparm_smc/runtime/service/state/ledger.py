"""A party's memory of its jobs, which keeps repeated jobs from reading single records.

Everything is written down before the message that would reveal it is sent. A job that fails
later still counts, since its submitter may have seen enough.
"""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from pparm_smc.errors import InputError
from pparm_smc.job.registry import Partition
from pparm_smc.job.spec import Job
from pparm_smc.runtime.service.config.documents import (
    FORMAT,
    digest_of,
    flush_folder,
    read_document,
)
from pparm_smc.runtime.service.config.policy import Policy, refusal
from pparm_smc.runtime.service.state.audit import AUDIT
from pparm_smc.runtime.service.state.sketch import Sketch
from pparm_smc.runtime.service.state.snapshot import Snapshot
from pparm_smc.util.files import atomic_write

LEDGER, VERSIONS = "ledger.json", "versions"
VERSION_BYTES = 16


class Version(msgspec.Struct, frozen=True):
    """Data that a job has used. Peers see only `id`, which is random.

    Versions with the same records under other columns or ids have the same `budget`.
    """

    id: bytes
    digest: str
    records: int
    budget: bytes
    sketched: bool  # it was on a cluster, so its file holds a `Sketch`


class Hidden(msgspec.Struct, frozen=True):
    """The tests that a job made on counts that it did not show."""

    partition: Partition
    others: str  # a digest of the others' versions, and of how they are joined
    min_count: int
    confidence: str | None


class Charge(msgspec.Struct, frozen=True):
    """One distinct job. One that ended before any count was tested has revealed only sizes."""

    budget: bytes
    inputs: str  # a digest of everyone's version, and of how they are joined
    job: str | None = None
    hidden: Hidden | None = None


class _Book(msgspec.Struct):
    key: bytes
    versions: list[Version] = []
    charges: list[Charge] = []


class Use(NamedTuple):
    """A job on certain data: this party's version, and the id of each other party's."""

    job: Job
    version: Version
    others: dict[str, bytes]

    def sizes_charge(self) -> Charge:
        inputs = digest_of([self.version.id, self.others, self.job.partition, self.job.join])
        return Charge(self.version.budget, inputs)

    def full_charge(self, hidden: Hidden | None = None) -> Charge:
        return msgspec.structs.replace(
            self.sizes_charge(), job=digest_of(self.job.as_json()), hidden=hidden
        )

    def hidden(self, min_count: int) -> Hidden | None:
        job = self.job
        if not job.hide_supports:
            return None
        others = digest_of([self.others, job.partition, job.join])
        confidence = None if job.min_confidence is None else str(job.min_confidence)
        return Hidden(job.partition, others, min_count, confidence)


class Ledger:
    """One job at a time may use it."""

    def __init__(self, state: Path, name: str, policy: Policy) -> None:
        self._state = state
        self._name = name
        self._policy = policy
        if (state / LEDGER).exists():
            self._book = read_document(state / LEDGER, _Book)
        elif (state / AUDIT).exists():
            raise InputError(
                f"{state / LEDGER}: is missing, so earlier jobs would be forgotten; restore it "
                "from a backup"
            )
        else:
            self._book = _Book(secrets.token_bytes(32))

    @property
    def key(self) -> bytes:
        """The key of this party's snapshots."""
        return self._book.key

    def version_of(self, snapshot: Snapshot | Sketch) -> Version:
        """Recognise the data, or refuse it if it is close to any that a job has used."""
        for version in self._book.versions:
            if version.digest == snapshot.digest:
                return version
        budget = new_id = secrets.token_bytes(VERSION_BYTES)
        least = self._policy.min_changed_records
        for version in self._book.versions:
            if abs(version.records - len(snapshot)) >= least:
                continue
            changes = list(self._changes(snapshot, version))
            if any(0 < changed < least for changed in changes):
                reason = (
                    f"its data differs from an earlier job's by fewer than {least:,} records. It "
                    "can put that data back, or wait for more changes"
                )
                raise refusal(self._name, "min_changed_records", reason)
            if 0 in changes:
                budget = version.budget
        return Version(new_id, snapshot.digest, len(snapshot), budget, isinstance(snapshot, Sketch))

    def jobs_spent(self, version: Version, *further: Charge) -> int:
        charges = [*self._charges(version), *further]
        jobs = {(charge.inputs, charge.job) for charge in charges if charge.job}
        only_sizes = {charge.inputs for charge in charges} - {inputs for inputs, _ in jobs}
        return len(jobs) + len(only_sizes)

    def check_budget(self, use: Use) -> None:
        spent, most = self.jobs_spent(use.version), self._policy.max_jobs
        if self.jobs_spent(use.version, use.full_charge()) > max(spent, most):
            reason = (
                f"it has run its {most:,} distinct jobs on this version of its data. An earlier "
                "job may be repeated while no party's data has changed"
            )
            raise refusal(self._name, "max_jobs", reason)

    def charge_sizes(self, use: Use, snapshot: Snapshot | Sketch) -> None:
        """Call it before anything is sent that depends on the data."""
        with self._editing() as book:
            if use.version not in book.versions:
                snapshot.save(self._snapshot_path(use.version))
                flush_folder(self._state / VERSIONS)
                book.versions.append(use.version)
            if use.sizes_charge() not in book.charges:
                book.charges.append(use.sizes_charge())

    def check_thresholds(self, use: Use, min_count: int) -> None:
        """A series of tests would close in on a hidden count."""
        if (wanted := use.hidden(min_count)) is None:
            return
        earlier = [charge.hidden for charge in self._charges(use.version) if charge.hidden]
        # What this party's count is tested against is T less the others' counts.
        thresholds = {(test.others, test.min_count) for test in earlier}
        confidences = {test.confidence for test in earlier if test.confidence}
        # Only the parties of a job are told its options.
        known = [test for test in earlier if test.others == wanted.others]
        if self._is_one_too_many((wanted.others, min_count), thresholds):
            options = {f"--min-count {test.min_count}" for test in known}
        elif wanted.confidence and self._is_one_too_many(wanted.confidence, confidences):
            options = {f"--min-confidence {test.confidence}" for test in known if test.confidence}
        else:
            return
        reason = "with hidden supports, this version of its data was already mined " + (
            f"at {' and '.join(sorted(options))}, which can be used again"
            if options
            else "with other data at another party, or with another join"
        )
        raise refusal(self._name, "max_hidden_thresholds", reason)

    def charge_job(self, use: Use, min_count: int) -> None:
        """Call it before anything is sent that depends on the minimum count."""
        with self._editing() as book:
            if (charge := use.full_charge(use.hidden(min_count))) not in book.charges:
                book.charges.append(charge)

    def has_hidden_own_counts(self) -> bool:
        """Whether a horizontal job with hidden supports has run, on any version."""
        return any(c.hidden and c.hidden.partition == "horizontal" for c in self._book.charges)

    def save(self) -> None:
        self._write(self._book)

    def _changes(self, snapshot: Snapshot | Sketch, since: Version) -> Iterator[int]:
        path = self._snapshot_path(since)
        if since.sketched:
            return Sketch.of(snapshot).changes(Sketch.load(path))
        return snapshot.changes(Snapshot.load(path))

    def _is_one_too_many(self, wanted: object, used: Collection[object]) -> bool:
        return wanted not in used and len(used) >= self._policy.max_hidden_thresholds

    def _charges(self, version: Version) -> list[Charge]:
        return [charge for charge in self._book.charges if charge.budget == version.budget]

    def _snapshot_path(self, version: Version) -> Path:
        return self._state / VERSIONS / f"{version.id.hex()}.npz"

    @contextmanager
    def _editing(self) -> Iterator[_Book]:
        """A change counts only once it is on disk, so a failed write is tried again next time."""
        book = _Book(self.key, list(self._book.versions), list(self._book.charges))
        yield book
        if book != self._book:
            self._write(book)
            self._book = book

    def _write(self, book: _Book) -> None:
        with atomic_write(self._state / LEDGER, 0o600) as stream:
            stream.write(msgspec.json.encode({"format": FORMAT, **msgspec.structs.asdict(book)}))
        flush_folder(self._state)
