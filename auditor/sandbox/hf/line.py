"""The connection to a supervisor in a Hugging Face Sandbox. The other end is `guest.keeper`.

The control server runs commands and opens files as root. So it is given one command, before any untrusted code has run,
and opens only the keeper's files. Variables and secrets travel on this connection, and are not in the Job's record.

The server cannot resume a command's stream, and a second command might run something that a page has changed. So when
the stream drops or stalls, we carry on by fetching the keeper's copies of what it sent.
"""

import base64
import io
import itertools
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

from huggingface_hub import Sandbox
from huggingface_hub.errors import SandboxError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from auditor.sandbox.guest.wire import PIECE_BYTES, pack, unpack
from auditor.sandbox.hf.hub_jobs import Account
from auditor.sandbox.shipping import guest_program
from auditor.sandbox.supervised import SUPERVISOR_ARGUMENTS
from auditor.threads import in_background

_INBOX = "/.readiness-audit"
_BEATS_PER_SILENCE = 12
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.05, 1.0
_OUTAGE_SECONDS = 25
"""Shorter than the timeout of a request to the supervisor, so that the error has the server's message."""

T = TypeVar("T")


class Line:
    def __init__(self, remote: Sandbox, account: Account, *, silence_seconds: float, has_allowlist: bool) -> None:
        """The keeper ends everything when it has heard nothing for `silence_seconds`."""
        self._remote, self._account = remote, account
        self._numbers = itertools.count()
        self._taken = 0
        self._is_streaming = True
        self._sending, self._taking = threading.Lock(), threading.Lock()
        self._ended, self._answer_is_due = threading.Event(), threading.Event()
        self._arrivals, self._intake = socket.socketpair()
        self._unfinished = self._last_words = ""
        in_background(lambda: self._listen([_INBOX, str(silence_seconds), "allowlist" if has_allowlist else "plain"]))
        in_background(lambda: self._beat(silence_seconds / _BEATS_PER_SILENCE))
        in_background(lambda: self._fetch_all(silence_seconds / _BEATS_PER_SILENCE))

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), PIECE_BYTES):
            self._post(data[start : start + PIECE_BYTES])
        if not self._is_streaming:
            self._answer_is_due.set()

    def read(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count and (more := self._arrivals.recv(min(count - len(data), PIECE_BYTES))):
            data += more
        return bytes(data)

    def last_words(self) -> str:
        return self._last_words

    def end(self) -> None:
        self._hang_up()
        self._arrivals.close()
        self._intake.close()

    def _listen(self, arguments: list[str]) -> None:
        try:
            self._remote.run(
                ["python3", *SUPERVISOR_ARGUMENTS, *arguments],
                stdin=f"{guest_program('wire', 'processes', 'keeper')!a}\n",
                on_stdout=self._take_lines,
                on_stderr=self._note,
                capture_output=False,
                check=False,
            )
        except Exception as error:  # The client's own errors, and those of the HTTP library beneath it.
            if self._taken:  # Else the keeper may never have started.
                self._is_streaming = False
                self._answer_is_due.set()
                return
            self._note(self._account.explain(error))
        self._hang_up()

    def _take_lines(self, text: str) -> None:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for number, _, encoded in (line.partition(" ") for line in lines):
            if encoded:  # The last piece is not acted on, since the keeper's last words may follow it.
                self._take(int(number), base64.b64decode(encoded), streamed=True)

    def _fetch_all(self, seconds: float) -> None:
        """Fetches pieces from the keeper's copies.

        While the stream works, it looks only every `seconds`, for a stall.
        """
        pause = _MIN_PAUSE_SECONDS
        while not self._ended.is_set():
            was_asked = self._answer_is_due.wait(seconds if self._is_streaming else pause)
            self._answer_is_due.clear()
            pause = _MIN_PAUSE_SECONDS if was_asked else min(1.5 * pause, _MAX_PAUSE_SECONDS)
            while not self._ended.is_set() and self._persist(self._fetch_next):
                pause = _MIN_PAUSE_SECONDS

    def _fetch_next(self) -> bool:
        """Fetches the next piece, and returns True if there was one."""
        try:
            copy = self._remote.files.read(f"{_INBOX}/out-{self._taken}")
            header, piece = unpack(io.BytesIO(copy).read, PIECE_BYTES)
        except EOFError:  # It is half written.
            return False
        except SandboxError as error:
            if error.status_code == HTTPStatus.NOT_FOUND:
                return False
            raise
        if not piece:
            self._hang_up()
        return bool(piece) and self._take(header["number"], piece, streamed=False)

    def _take(self, number: int, piece: bytes, *, streamed: bool) -> bool:
        """Accepts a piece if it is the next one. A piece may arrive both by stream and by fetch, and counts once."""
        with self._taking:
            if is_next := number == self._taken:
                self._intake.sendall(piece)
                self._taken, self._is_streaming = number + 1, streamed
            return is_next

    def _note(self, text: str) -> None:
        self._last_words = (self._last_words + text)[-4096:]

    def _beat(self, seconds: float) -> None:
        """Sends heartbeats, which also keep the server from taking a model's long silence for idleness."""
        while not self._ended.wait(seconds):
            self._post(b"")

    def _post(self, piece: bytes) -> None:
        """Sends a piece. The write is safe to retry, since the keeper takes each number once."""
        with self._sending:
            path, data = f"{_INBOX}/{next(self._numbers)}", pack({"taken": self._taken}, piece)
            self._persist(lambda: self._remote.files.write(path, data))

    def _persist(self, request: Callable[[], T]) -> T:
        """Retries a request through an outage, for as long as the Job runs. Otherwise it hangs up."""
        retrying = Retrying(
            retry=retry_if_exception(lambda _: not self._ended.is_set() and self._account.may_be_live(self._remote.id)),
            stop=stop_after_delay(_OUTAGE_SECONDS),
            wait=wait_exponential(multiplier=0.25, max=4),
            reraise=True,
        )
        try:
            return retrying(request)
        except Exception as error:
            self._note(self._account.explain(error))
            self._hang_up()
            raise ConnectionError from None

    def _hang_up(self) -> None:
        self._ended.set()
        self._answer_is_due.set()
        with suppress(OSError):
            self._intake.shutdown(socket.SHUT_RDWR)
