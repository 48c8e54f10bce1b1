"""The link to a party's own Dask cluster, and what can go wrong with it."""

import asyncio
import copy
import logging
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from pparm_smc.errors import InputError, PparmError, RunError, require
from pparm_smc.version import __version__

distributed: Any = require("distributed", "dask")

Future = Any  # a value on the cluster. It is dropped there when the last reference here is

_SECONDS_TO_CONNECT = 8
_SECONDS_WITHOUT_WORKERS = 30
_SECONDS_BETWEEN_LOOKS = 1
_FAN_IN = 8
_LATE = "A worker that joins without pparm-smc dies at its first task; see the workers' logs"
_INSTALL = f"pip install 'pparm-smc[dask]=={__version__}'"


@dataclass(frozen=True)
class _Failure:
    """A task's error, as its value.

    Dask logs an error that a task raises, with the task's arguments, and shows both on HTTP pages
    that ask for no certificate. Either may quote the data.
    """

    error: Exception


class Cluster:
    """Use it in a `with` block, at whose end the cluster forgets everything.

    Every value there is the result of a task, never scattered, so Dask can compute again
    whatever a dead worker held.
    """

    def __init__(self, address: str) -> None:
        self._name = f"the Dask cluster at {address}"
        logging.getLogger("distributed.client").addFilter(_has_no_traceback)
        try:
            self._client = distributed.Client(
                address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except Exception as error:  # Dask has no error class for a bad address or TLS setting
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            # An attempt that the deadline cut short has no cause of its own to tell.
            timed_out = isinstance(cause, asyncio.CancelledError | TimeoutError)
            why = f"no answer in {_SECONDS_TO_CONNECT} s" if timed_out else _first_line(cause)
            raise RunError(f"{self._name} cannot be reached: {why}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._client.close()

    def threads(self) -> int:
        with self._explaining():
            return sum(self._client.nthreads().values())

    def check_software(self) -> None:
        """The probe is a function of the standard library, which any worker can run."""
        probe, client = pkgutil.resolve_name, self._client
        with self._explaining():
            for module in ("pparm_smc", "pyarrow"):
                name = f"{module}:__version__"
                found = client.run(probe, name, on_error="return")
                found = {f"the worker {address}": version for address, version in found.items()}
                try:  # it unpickles the tasks too
                    found["the scheduler"] = client.run_on_scheduler(probe, name)
                except ImportError as error:
                    found["the scheduler"] = error
                for who, version in found.items():
                    if isinstance(version, ImportError):
                        raise InputError(f"{self._name}: {who} lacks {module}; there, {_INSTALL}")
                    if module == "pparm_smc" and isinstance(version, str):
                        _check_version(f"{self._name}: {who}", version, __version__)

    def submit(self, function: Callable[..., Any], *futures: Future) -> Future:
        """Bind other arguments with `partial`, or Dask would search them for keys of tasks."""
        with self._explaining():
            return self._client.submit(
                partial(_perform, __version__, function), *futures, pure=False
            )

    def fold(self, add: Callable[..., Any], futures: list[Future]) -> Any:
        """Combine values on the cluster, so that only their total comes back."""
        while len(futures) > 1:
            starts = range(0, len(futures), _FAN_IN)
            futures = [self.submit(add, *futures[start : start + _FAN_IN]) for start in starts]
        return self.gather(futures)[0]

    def gather(self, futures: Iterable[Future]) -> list[Any]:
        """The values, or the error of the first that has one."""
        try:
            with self._explaining():
                return [self._result(future) for future in futures]
        except RunError as error:
            if error.__cause__ is not None:
                self.check_software()  # a worker that joined late may be the cause
            raise

    def _result(self, future: Future) -> Any:
        staffed = time.monotonic()
        while True:
            try:
                future.exception(timeout=_SECONDS_BETWEEN_LOOKS)  # waits, and fetches nothing
            except TimeoutError:
                if self.threads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _SECONDS_WITHOUT_WORKERS:
                    raise RunError(
                        f"{self._name} has had no worker for {_SECONDS_WITHOUT_WORKERS} s. {_LATE}"
                    ) from None
            else:
                value = future.result()
                if isinstance(value, _Failure):
                    raise value.error
                return value

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except PparmError:
            raise
        except distributed.KilledWorker as error:
            raise RunError(
                f"{self._name} lost one worker after another to the same task. If they ran out of "
                f"memory, give them more, or write smaller row groups. {_LATE}"
            ) from error
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise RunError(f"{self._name} was lost in the middle of the job") from None
            raise RunError(f"{self._name} failed: {_first_line(error)}") from error


def _perform(wanted: str, function: Callable[..., Any], *values: Any) -> Any:
    """Run a task on a worker, or pass on the first failure of those that it depends on."""
    for value in values:
        if isinstance(value, _Failure):
            return value
    try:
        _check_version("a Dask worker", __version__, wanted)
        return function(*values)
    except PparmError as error:
        return _Failure(copy.copy(error))  # without its traceback, which holds the data
    except Exception as error:  # as text, since it may not survive pickling
        return _Failure(RunError(f"a task failed on the Dask cluster: {_first_line(error)}"))


def _check_version(who: str, version: str, wanted: str) -> None:
    if version != wanted:
        raise InputError(
            f"{who} has pparm-smc {version}, and this party has {wanted}; install the same there"
        )


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one when it loses the scheduler, which `Cluster` explains itself."""
    return not record.exc_info


def _first_line(error: BaseException) -> str:
    error = getattr(error, "real_error", None) or error  # Tornado wraps those of sockets
    return f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": ")
