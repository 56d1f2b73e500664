"""A server check: frees the port, starts the server, asks until it answers, and stops it. Exit 0 is a pass."""

from __future__ import annotations

import http.client
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from auditor.sandbox.guest.capture import Capture
from auditor.sandbox.guest.processes import adopt_orphans, all_pids, all_processes, kill_tree, send_signal

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2
_MAX_ANSWER_LENGTH = 16 * 2**20
_MAX_REDIRECTS = 5
_QUOTED = 500
_LISTENING = "0A"


def main() -> None:
    command, url, text, seconds = json.loads(sys.argv[1])
    adopt_orphans()
    log = Capture(_QUOTED)
    with _freed(_port_of(url)), _started(command, log) as server:
        problem = _await_answer(server, url, text, seconds)
    if problem:
        printed = (log.head + (b"\n...\n" if log.total > 2 * _QUOTED else b"") + log.tail).decode(errors="replace")
        sys.exit(f"{problem}\n" + (f"The server printed:\n{printed}" if printed else "The server printed nothing."))
    print(f"{url} answered.")


@contextmanager
def _freed(port: int) -> Iterator[None]:
    """Ends whatever listens on the port. Its parent is paused meanwhile, so that it cannot restart the server."""
    holders, parents = _holders(port), _parents()
    paused = {parents[pid] for pid in holders if pid in parents} - {1, *_lineage(os.getpid(), parents)}
    for pid in paused:
        send_signal(pid, signal.SIGSTOP)
    for pid in holders:
        kill_tree(pid)
    deadline = time.monotonic() + _GRACE_SECONDS
    while _sockets(port) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        for pid in paused:
            send_signal(pid, signal.SIGCONT)


@contextmanager
def _started(command: str, log: Capture) -> Iterator[subprocess.Popen[bytes]]:
    output, output_end = os.pipe()
    # Some servers take the end of their input as the order to stop, so it is held open.
    server = subprocess.Popen(
        ["bash", "-c", command],
        stdin=subprocess.PIPE,
        stdout=output_end,
        stderr=output_end,
        env={**os.environ, "PYTHONUNBUFFERED": "1"},
        start_new_session=True,
    )
    os.close(output_end)
    reading = threading.Thread(target=_read_all, args=(output, log), daemon=True)
    reading.start()
    try:
        yield server
    finally:
        send_signal(-server.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(_GRACE_SECONDS)
        for pid, parent in _parents().items():
            if parent == os.getpid():
                kill_tree(pid)
        reading.join(_GRACE_SECONDS)


def _read_all(pipe: int, log: Capture) -> None:
    while log.read(pipe):
        pass


def _await_answer(server: subprocess.Popen[bytes], url: str, text: str, seconds: float) -> str:
    """Polls the URL until it answers as expected. Returns what went wrong, or ""."""
    deadline = time.monotonic() + seconds
    seen = "nothing was listening there"
    while (left := deadline - time.monotonic()) > 0:
        # A command that ends well may have left its server in the background.
        if (code := server.poll()) is not None and (code or not _has_children()):
            return f"The server ended with status {code} before {url} answered."
        if _is_ours(_holders(_port_of(url))):
            try:
                status, body = _get(url, left)
            except (OSError, http.client.HTTPException) as error:
                seen = f"the request failed: {error}"
            else:
                seen = f"it answered {status}: {body[:_QUOTED]}"
                if status != http.client.SERVICE_UNAVAILABLE:  # A 503 is how a server says that it is still starting.
                    return _fault_in(status, body, url, text)
        elif _sockets(_port_of(url)):
            seen = "another program, which could not be stopped, holds the port"
        time.sleep(_POLL_SECONDS)
    return f"{url} did not answer in {seconds:g} s: {seen}"


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _fault_in(status: int, body: str, url: str, text: str) -> str:
    if status >= http.client.BAD_REQUEST:
        return f"{url} answered {status}: {body[:_QUOTED]}"
    if " ".join(text.split()) not in body:
        return f'{url} answered without "{text}": {body[:_QUOTED] or "(nothing)"}'
    return ""


def _get(url: str, seconds: float) -> tuple[int, str]:
    """Returns a URL's status and text. Redirects are followed only on this server."""
    home = urlsplit(url)
    for _ in range(_MAX_REDIRECTS):
        parts = urlsplit(url)
        connection = http.client.HTTPConnection(home.netloc, timeout=seconds)
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection.request("GET", quote(path, safe="%/?&=:+,;@!$'()*"), headers={"Accept": "*/*"})
        answer = connection.getresponse()
        location = answer.getheader("Location") if answer.status // 100 == 3 else None
        url = urljoin(url, location or "")
        if not location or urlsplit(url).netloc != home.netloc:
            break
    return answer.status, " ".join(answer.read(_MAX_ANSWER_LENGTH).decode(errors="replace").split())


def _port_of(url: str) -> int:
    return urlsplit(url).port or http.client.HTTP_PORT


def _sockets(port: int) -> set[str]:
    """Returns the sockets that listen on the port, as /proc names them."""
    rows = [row.split() for table in Path("/proc/net").glob("tcp*") for row in table.read_text().splitlines()[1:]]
    return {f"socket:[{row[9]}]" for row in rows if row[3] == _LISTENING and row[1].endswith(f":{port:04X}")}


def _holders(port: int) -> list[int]:
    sockets = _sockets(port)
    return [pid for pid in all_pids() if sockets and sockets.intersection(_open_files(pid))]


def _open_files(pid: int) -> Iterator[str]:
    with suppress(OSError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                yield os.readlink(entry.path)  # noqa: PTH115


def _is_ours(pids: list[int]) -> bool:
    """True if this check started any of the processes."""
    parents = _parents()
    return any(os.getpid() in _lineage(pid, parents) for pid in pids)


def _parents() -> dict[int, int]:
    return {process.pid: process.parent for process in all_processes()}


def _lineage(pid: int, parents: dict[int, int]) -> Iterator[int]:
    while pid in parents:
        pid = parents[pid]
        yield pid
