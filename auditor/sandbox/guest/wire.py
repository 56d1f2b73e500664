"""Messages between the controller and the supervisor, and byte streams carried in them. Both ends use this file."""

from __future__ import annotations

import json
import queue
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

MAX_TUNNELS = 128
CHUNK_BYTES = 2**17
PIECE_BYTES = 2**20
"""The piece size for a hosted machine. It is below the size at which its client transfers files in ranges."""
_CHUNKS_IN_FLIGHT = 4
_LENGTHS = struct.Struct("!II")


def pack(header: dict[str, Any], body: bytes = b"") -> bytes:
    encoded = json.dumps(header).encode()
    return _LENGTHS.pack(len(encoded), len(body)) + encoded + body


def unpack(read: Callable[[int], bytes], max_bytes: int) -> tuple[dict[str, Any], bytes]:
    """Reads one message. Raises EOFError when the other end has gone, and ValueError when it sends nonsense."""

    def exactly(count: int) -> bytes:
        data = read(count)
        if len(data) < count:
            raise EOFError
        return data

    header_length, body_length = _LENGTHS.unpack(exactly(_LENGTHS.size))
    if header_length > 2**22 or body_length > max_bytes:
        raise ValueError("a message is too long")
    return json.loads(exactly(header_length)), exactly(body_length)


class Tunnel:
    """Joins a socket to one at the other end. Each chunk is acknowledged, so a slow reader costs no memory."""

    def __init__(self, number: int, connection: socket.socket, send: Callable[[bytes], object]) -> None:
        self._number, self._connection, self._send = number, connection, send
        self._arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._window = threading.BoundedSemaphore(_CHUNKS_IN_FLIGHT)
        self._broken = False

    def deliver(self, kind: str, body: bytes) -> None:
        """Takes a message from the other end. It never blocks, since one thread delivers to every tunnel."""
        if kind == "data" and len(body) <= CHUNK_BYTES and self._arrived.qsize() <= _CHUNKS_IN_FLIGHT:
            self._arrived.put(body)
        elif kind == "ack":
            self._widen_window()
        else:
            self.abort()

    def abort(self) -> None:
        if not self._broken:
            self._broken = True
            self._arrived.put(b"")
            self._widen_window()
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def carry(self) -> None:
        """Copies bytes both ways until both directions have ended."""
        with self._connection:
            outward = threading.Thread(target=self._guarded, args=(self._carry_out,), daemon=True)
            outward.start()
            self._guarded(self._carry_in)
            outward.join()

    def _carry_out(self) -> None:
        while self._window.acquire() and not self._broken:
            chunk = self._connection.recv(CHUNK_BYTES)
            self._tell("data", chunk)
            if not chunk:
                return

    def _carry_in(self) -> None:
        while chunk := self._arrived.get():
            self._connection.sendall(chunk)
            self._tell("ack")
        self._connection.shutdown(socket.SHUT_WR)

    def _guarded(self, direction: Callable[[], None]) -> None:
        try:
            direction()
        except OSError:
            self.abort()
            self._tell("reset")

    def _widen_window(self) -> None:
        with suppress(ValueError):
            self._window.release()

    def _tell(self, kind: str, body: bytes = b"") -> None:
        self._send(pack({"kind": kind, "tunnel": self._number}, body))
