"""Starting the parties as processes of this machine, and always ending them.

This side imports nothing heavy and never uses gRPC, so the caller can read its data while the
parties load their libraries.
"""

import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from pparm_smc.errors import PeerError, RunError
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.local.pipe import Pipe
from pparm_smc.runtime.local.task import Finished, Outcome, Task, TaskListener
from pparm_smc.util.cores import core_count

_SECONDS_TO_START = 20.0  # on top of the timeout: loading libraries is not silence
_SECONDS_TO_EXIT = 1.0
_SECONDS_TO_FIND_THE_CAUSE = 0.1

# macOS may abort a process that forks after loading gRPC, so there each party starts by itself.
_FORKS = sys.platform == "linux"

# Collecting garbage while the libraries load would only waste time.
_START = "import gc; gc.disable(); from pparm_smc.runtime.local.worker import main; main()"

# Page faults on short-lived arrays would otherwise take a third of a protocol's time.
_MALLOC = (
    "hugetlb=1",
    "arena_max=1",
    "top_pad=0x800000",
    "mmap_threshold=0x2000000",
    "trim_threshold=0x4000000",
)


class Launcher:
    """One process for each party, for one run. Use it in a `with` block."""

    def __init__(self, names: Sequence[str], link: LinkSettings, preload: Sequence[str] = ()):
        """The modules in `preload` are imported once for all parties."""
        if os.name != "posix":
            raise RunError("local party processes need Linux or macOS; on Windows, use WSL")
        self._names = names
        self._link = link
        self._started = time.perf_counter()
        ours, theirs = zip(*(socket.socketpair() for _ in names), strict=True)
        self._pipes = [Pipe(end) for end in ours]
        for end in ours:
            end.settimeout(link.timeout + _SECONDS_TO_START)
        descriptors = [end.fileno() for end in theirs]
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-P", "-c", _START, ",".join(map(str, group)), *preload],
                stdin=subprocess.DEVNULL,
                pass_fds=group,
                env=_environment(len(names)),
                start_new_session=True,  # Ctrl-C comes here only, and a group can be ended as one
            )
            for group in ([descriptors] if _FORKS else [[one] for one in descriptors])
        ]
        for end in theirs:
            end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # A party exits when its pipe closes, as it also would if this process were killed.
        for pipe in self._pipes:
            pipe.end.close()
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        try:
            with suppress(subprocess.TimeoutExpired):
                for process in self._processes:
                    process.wait(max(deadline - time.monotonic(), 0))
        finally:
            for process in self._processes:
                if process.returncode != 0:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    def run(self, tasks: Sequence[Task], listener: TaskListener) -> Outcome[Any]:
        """Introduce the parties to each other, and wait for all to finish or one to fail."""
        parties = range(len(self._names))
        for party in parties:
            self._send(party, party, self._names, self._link)
        for _ in ("certificates", "ports"):
            everyones = [self._receive(party) for party in parties]
            for party in parties:
                self._send(party, [value for _, value in everyones])
        for party in parties:
            self._send(party, tasks[party])
        finished = self._collect(listener)
        return Outcome.of(self._names, finished, time.perf_counter() - self._started)

    def _collect(self, listener: TaskListener) -> list[Finished]:
        finished: dict[int, Finished] = {}
        accusation = None
        patience = None  # while the job runs, the parties watch each other
        with selectors.DefaultSelector() as selector:
            for party, pipe in enumerate(self._pipes):
                selector.register(pipe.end, selectors.EVENT_READ, party)
            while selector.get_map() and (ready := selector.select(patience)):
                for key, _ in ready:
                    kind, value = self._receive(key.data)
                    if kind == "event":
                        listener(key.data, value)
                        continue
                    selector.unregister(key.fileobj)
                    if kind == "finished":
                        finished[key.data] = value
                        patience = patience or self._link.timeout + _SECONDS_TO_START
                    else:
                        # The party that is blamed may be about to tell the cause itself.
                        accusation = accusation or value
                        patience = _SECONDS_TO_FIND_THE_CAUSE
        if accusation is not None:
            raise accusation
        for party, name in enumerate(self._names):
            if party not in finished:
                raise PeerError(name, "stopped answering")
        return [finished[party] for party in range(len(self._names))]

    def _send(self, party: int, *message: Any) -> None:
        with self._watching(party):
            self._pipes[party].send(*message)

    def _receive(self, party: int) -> tuple[str, Any]:
        with self._watching(party):
            kind, value = self._pipes[party].receive()
        if kind == "failed" and not isinstance(value, PeerError):
            raise value
        return kind, value

    @contextmanager
    def _watching(self, party: int) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise PeerError(self._names[party], "stopped answering") from None
        except (EOFError, OSError):
            raise PeerError(self._names[party], "died") from None


def _environment(parties: int) -> dict[str, str]:
    threads = str(max(1, core_count() // parties))
    defaults = {
        "OPENBLAS_NUM_THREADS": threads,
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "GRPC_VERBOSITY": "NONE",
        "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC),
    }
    return defaults | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(sys.path)}
