"""The audit log: JSON lines, each of which holds the hash of the one before.

A line ends with its own hash, which is SHA-256 of its bytes up to `,"hash"`. Entries hold only
what the other parties know too.
"""

import datetime
import hashlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from pparm_smc.errors import InputError, RunError
from pparm_smc.runtime.service.config.documents import check_format
from pparm_smc.runtime.service.config.folder import AUDIT

RESULTS = "results"
_FORMAT = 1
_HASH_KEY = b',"hash":"'


class AuditLog:
    """Appends from any thread. Opening it verifies the chain."""

    def __init__(self, state: Path) -> None:
        self._path = state / AUDIT
        self._lock = threading.Lock()
        self.entries, self._head, self._size = 0, "", 0
        for entry, size in _chain(self._path):
            self.entries, self._head = self.entries + 1, entry["hash"]
            self._size += size

    def append(self, event: str, **facts: Any) -> None:
        with self._lock:
            now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
            entry = {
                "format": _FORMAT,
                "time": now,
                "event": event,
                **facts,
                "previous": self._head,
            }
            body = msgspec.json.encode(entry).removesuffix(b"}")
            head = hashlib.sha256(body).hexdigest()
            line = body + _HASH_KEY + head.encode() + b'"}\n'
            try:
                with self._path.open("ab") as stream:
                    if stream.tell() < self._size:
                        raise RunError(f"{self._path}: was cut or moved while the party ran")
                    stream.truncate(self._size)  # a crash or a full disk may leave half a line
                    stream.write(line)
                    stream.flush()
                    os.fsync(stream.fileno())
            except OSError as error:
                raise RunError(f"{self._path}: cannot be written: {error.strerror}") from error
            self.entries, self._head, self._size = self.entries + 1, head, self._size + len(line)


def verify(state: Path) -> tuple[int, str]:
    """Check the chain and the results that it names. Return its length and its last hash."""
    # Listed first, as a running party logs a result before it stores it.
    stored = {file.name: file for file in (state / RESULTS).glob("*.json")}
    entries, head = 0, ""
    for entry, _ in _chain(state / AUDIT):
        entries, head = entries + 1, entry["hash"]
        if file := stored.pop(str(entry.get("result")), None):
            with file.open("rb") as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() != entry.get("sha256"):
                    raise InputError(f"{file}: is not the result that the audit log recorded")
    if stored:
        raise InputError(f"{state / AUDIT}: lacks the job of {min(stored)}; lines were removed")
    return entries, head


def last_start(state: Path) -> dict[str, Any]:
    """The entry of the latest start, which is empty if there was none."""
    starts = [entry for entry, _ in _chain(state / AUDIT) if entry.get("event") == "started"]
    return starts[-1] if starts else {}


def _chain(path: Path) -> Iterator[tuple[dict[str, Any], int]]:
    """Each entry, and the size of its line."""
    head = ""
    try:
        with path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if not line.endswith(b"\n"):
                    return
                try:
                    entry = _checked(line, head)
                except (ValueError, RecursionError, msgspec.DecodeError) as error:
                    raise InputError(f"{path}, line {number}: {error}") from error
                head = entry["hash"]
                yield entry, len(line)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _checked(line: bytes, previous: str) -> dict[str, Any]:
    entry = msgspec.json.decode(line, type=dict[str, Any])
    check_format(entry.get("format"), _FORMAT)
    body, _, ending = line.rpartition(_HASH_KEY)
    if ending != hashlib.sha256(body).hexdigest().encode() + b'"}\n':
        raise ValueError("was changed after it was written")
    if entry.get("previous") != previous:
        raise ValueError("does not follow the line before it; lines were removed or moved")
    return entry
