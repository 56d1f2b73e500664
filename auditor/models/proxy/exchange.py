"""One HTTP request from the sandbox, and its response. Each connection carries only one."""

import json
import socket
from contextlib import suppress
from http.client import HTTPException, parse_headers
from urllib.parse import unquote, urlsplit

_MAX_LINE_BYTES = 2**13
_MAX_BODY_BYTES = 32 * 2**20


class Exchange:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.method = self.path = ""
        self.headers: dict[str, str] = {}
        self.body = b""
        self.answered = False

    def receive(self) -> None:
        """Reads the request. Raises ValueError unless it states a length within the limit."""
        with self._connection.makefile("rb") as stream:
            self.method, target, _ = stream.readline(_MAX_LINE_BYTES).decode("ascii").split()
            self.path = unquote(urlsplit(target).path)
            try:
                self.headers = {name.lower(): value for name, value in parse_headers(stream).items()}
            except HTTPException as error:
                raise ValueError(error) from None
            length = int(self.headers.get("content-length", 0))
            if "transfer-encoding" in self.headers or not 0 <= length <= _MAX_BODY_BYTES:
                raise ValueError(f"a request needs a Content-Length of at most {_MAX_BODY_BYTES:,}")
            self.body = stream.read(length)

    def begin(self, status: int, content_type: str) -> None:
        """Sends the status line and headers, unless they have been sent already."""
        if not self.answered:
            self.answered = True
            self.send(f"HTTP/1.1 {status} -\r\nContent-Type: {content_type}\r\nConnection: close\r\n\r\n")

    def send(self, text: str) -> None:
        with suppress(OSError):  # A reply that the agent does not wait for is still paid for, so it is read to its end.
            self._connection.sendall(text.encode())

    def refuse(self, status: int, message: str) -> None:
        """Sends an error, in a shape that the clients of every protocol can show."""
        if not self.answered:
            self.begin(status, "application/json")
            error = {"type": "invalid_request_error", "code": status, "message": message}
            self.send(json.dumps({"type": "error", "error": error}))
