"""The private line between the launcher and one of its own party processes.

It is an inherited socket that no other process can reach, so it may carry pickles. Nothing that
comes from another party is ever unpickled.
"""

import pickle
import socket
from typing import Any

_LENGTH_BYTES = 8


class Pipe:
    def __init__(self, end: socket.socket) -> None:
        self.end = end

    def send(self, *message: Any) -> None:
        arrays: list[pickle.PickleBuffer] = []
        body = pickle.dumps(message, protocol=5, buffer_callback=arrays.append)
        self.end.sendall(len(arrays).to_bytes(_LENGTH_BYTES))
        for part in [memoryview(body), *(array.raw() for array in arrays)]:
            self.end.sendall(len(part).to_bytes(_LENGTH_BYTES))
            # One piece at a time, so that a timeout is about silence and not about size.
            while part:
                part = part[self.end.send(part) :]

    def receive(self) -> tuple[Any, ...]:
        """Raises `EOFError` or `OSError` once the other end is gone."""
        body, *arrays = [self._read(self._read_length()) for _ in range(self._read_length() + 1)]
        message: tuple[Any, ...] = pickle.loads(body, buffers=arrays)
        return message

    def _read_length(self) -> int:
        return int.from_bytes(self._read(_LENGTH_BYTES))

    def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        unfilled = memoryview(buffer)
        while unfilled:
            received = self.end.recv_into(unfilled)
            if not received:
                raise EOFError
            unfilled = unfilled[received:]
        return buffer
