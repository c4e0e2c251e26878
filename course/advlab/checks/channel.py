"""Length-prefixed messages over a socket, between a judge and the process that runs an answer."""

import socket
from collections.abc import Callable

MAX_MESSAGE_BYTES = 64 * 2**20


class Oversized(Exception):
    pass


class Channel:
    """`wait(is_write)` returns when `link` is ready, or raises. A blocking socket needs none."""

    def __init__(
        self, link: socket.socket, wait: Callable[[bool], None] = lambda is_write: None
    ) -> None:
        self._link = link
        self._wait = wait

    def send(self, tag: bytes, body: bytes = b"") -> None:
        remaining = memoryview(tag + len(body).to_bytes(8) + body)
        while remaining:
            self._wait(True)
            remaining = remaining[self._link.send(remaining) :]

    def receive(self) -> tuple[bytes, bytes]:
        header = self._read(9)
        size = int.from_bytes(header[1:])
        if size > MAX_MESSAGE_BYTES:
            raise Oversized
        return header[:1], self._read(size)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            self._wait(False)
            chunk = self._link.recv(min(size - len(data), 2**20))
            if not chunk:
                raise EOFError
            data += chunk
        return bytes(data)


# The tags of messages. The judge sends the first four, and the child the rest.
RESET, RUN, CALL, SERVED = b"N", b"S", b"C", b"V"
READY, REPLY, ASK = b"Y", b"R", b"Q"
