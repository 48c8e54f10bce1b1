"""The jobs that wait for their turn at a served party."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pparm_smc.runtime.service.streams import POLL_SECONDS, ServerStream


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
