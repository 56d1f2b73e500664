"""The controller's end of the connection to a supervisor. What arrives is untrusted, so it is bounded and checked."""

import itertools
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

from auditor.errors import SandboxError
from auditor.sandbox.contract import MAX_FILE_BYTES
from auditor.sandbox.guest.wire import MAX_TUNNELS, Tunnel, pack, unpack

Message = tuple[dict[str, Any], bytes]
Serve = Callable[[int, str, socket.socket], None]
"""Takes a tunnel's number, the service that it asks for, if any, and our end of it."""


class Transport(Protocol):
    """The standard input and output of a sandbox's first process."""

    def send(self, data: bytes) -> None: ...

    def read(self, count: int) -> bytes:
        """Reads `count` bytes. Returns fewer only at the end of the stream."""

    def last_words(self) -> str:
        """Returns what the process wrote to standard error, once it has ended."""

    def end(self) -> None:
        """Destroys the sandbox, and wakes whoever is in `send` or `read`."""


class Link:
    def __init__(self, transport: Transport, greeting: bytes, serve: Serve) -> None:
        """`serve` is called, in a thread of its own, for each connection that comes out of the sandbox."""
        self._transport, self._serve = transport, serve
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Message]] = {}
        self._tunnels: dict[int, Tunnel] = {}
        # A tunnel may end inside a moment before it does here, hence the slack.
        self._free_tunnels = threading.Semaphore(2 * MAX_TUNNELS)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._outbox.put(greeting)
        self._failure = ""
        self._state, self._closing = threading.Lock(), threading.Lock()
        self._closed = False
        for work in (self._send_all, self._receive_all):
            threading.Thread(target=work, daemon=True).start()

    def ask(self, request: dict[str, Any], body: bytes = b"", *, patience: float | None) -> Message:
        answer: Future[Message] = Future()
        with self._state:
            if self._failure:
                raise SandboxError(self._failure)
            number = next(self._numbers)
            self._waiting[number] = answer
        self._outbox.put(pack({**request, "request": number}, body))
        try:
            reply, data = answer.result(patience)
        except TimeoutError:
            self._fail("the sandbox stopped answering")
            raise SandboxError(self._failure) from None
        if "error" in reply:
            raise SandboxError(f"the sandbox failed: {str(reply['error'])[:300]}")
        return reply, data

    def close(self) -> None:
        self._fail("the sandbox is closed")
        with self._closing:
            if not self._closed:
                self._transport.end()
                self._closed = True

    def _send_all(self) -> None:
        with suppress(OSError, ValueError):  # The receiver finds out too, and can say why.
            while message := self._outbox.get():
                self._transport.send(message)

    def _receive_all(self) -> None:
        try:
            while not self._failure:
                self._dispatch(*unpack(self._transport.read, MAX_FILE_BYTES))
            self._fail(self._failure)  # For a tunnel that opened in the meantime.
        except (EOFError, OSError):
            self._fail(f"the sandbox ended: {self._transport.last_words().strip()[-500:] or 'it was killed'}")
        except Exception:
            self._fail("the sandbox sent a message that makes no sense")

    def _dispatch(self, header: dict[str, Any], body: bytes) -> None:
        if "request" in header:
            with self._state:
                self._waiting.pop(header["request"]).set_result((header, body))
        elif header["kind"] == "open":
            self._open_tunnel(int(header["tunnel"]), str(header.get("service", "")))
        elif tunnel := self._tunnels.get(header["tunnel"]):
            tunnel.deliver(header["kind"], body)

    def _open_tunnel(self, number: int, service: str) -> None:
        if number in self._tunnels or not self._free_tunnels.acquire(blocking=False):
            self._outbox.put(pack({"kind": "reset", "tunnel": number}))
            return
        near, far = socket.socketpair()
        self._tunnels[number] = Tunnel(number, near, self._outbox.put)
        threading.Thread(target=self._run_tunnel, args=(number, service, far), daemon=True).start()

    def _run_tunnel(self, number: int, service: str, far: socket.socket) -> None:
        carrier = threading.Thread(target=self._tunnels[number].carry, daemon=True)
        carrier.start()
        try:
            with far, suppress(OSError):
                self._serve(number, service, far)
        finally:
            carrier.join()
            del self._tunnels[number]
            self._free_tunnels.release()

    def _fail(self, reason: str) -> None:
        with self._state:
            self._failure = self._failure or reason
            while self._waiting:
                self._waiting.popitem()[1].set_exception(SandboxError(self._failure))
        self._outbox.put(b"")
        for tunnel in list(self._tunnels.values()):
            tunnel.abort()
