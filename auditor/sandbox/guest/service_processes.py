"""Services that run inside the sandbox, and what can be seen of any service from there."""

from __future__ import annotations

import os
import select
import shutil
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from auditor.sandbox.guest.capture import Capture
from auditor.sandbox.guest.commands import Shells, in_background
from auditor.sandbox.guest.processes import descendants
from auditor.sandbox.guest.trees import SERVICE_DATA

_KEPT_BYTES = 2**11
_SECONDS_TO_ANSWER = 2


class ServiceProcesses:
    def __init__(self, shells: Shells) -> None:
        self._shells = shells
        self._running: dict[int, _Service] = {}
        self.own_connections = 0
        """How many the supervisor itself has accepted."""

    def start(self, port: int, text: str, env: dict[str, str], *, has_folder: bool) -> None:
        """With `has_folder` it starts in an empty folder that no checkpoint holds, and with the system's PATH."""
        if has_folder:
            folder = Path(SERVICE_DATA, str(port))
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            text, env = f"cd {folder} || exit; {text}", {**env, "PATH": os.environ["PATH"]}
        self._running[port] = _Service(self._shells, text, env)

    def state(self, port: int) -> dict[str, Any]:
        service = self._running[port]
        exit_code = service.exit_code()
        return {"exit_code": exit_code, "log": (service.log.head + service.log.tail).decode(errors="replace")}

    def pids(self) -> set[int]:
        roots = {service.pid for service in self._running.values() if service.exit_code() is None}
        return roots.union(*map(descendants, roots))

    def connections(self) -> int | None:
        """Counts the TCP connections that anything but the supervisor has accepted. None if the kernel does not say."""
        with suppress(OSError, ValueError):
            lines = Path("/proc/net/snmp").read_text().splitlines()
            names, counts = (line.split() for line in lines if line.startswith("Tcp:"))
            return int(counts[names.index("PassiveOpens")]) - self.own_connections
        return None


class _Service:
    def __init__(self, shells: Shells, text: str, env: dict[str, str]) -> None:
        output, output_end = os.pipe()
        # Some servers take the end of their input as the order to stop, so it is held open.
        keyboard, self._keyboard_end = os.pipe()
        # The text is in a variable, where a page's `pkill -f` does not match it.
        arguments = ["--noprofile", "--norc", "-c", 'export -n __text; eval "$__text"']
        self.pid, self._ended = shells.spawn(arguments, [keyboard, output_end, output_end], {**env, "__text": text})
        self.log, self._read_all, self._lock = Capture(_KEPT_BYTES), threading.Event(), threading.Lock()
        self._exit_code: int | None = None
        in_background(self._read, output)

    def exit_code(self) -> int | None:
        with self._lock:
            if self._exit_code is None and select.select([self._ended], [], [], 0)[0]:
                self._exit_code = os.read(self._ended, 1)[0]
                self._read_all.wait(0.5)
            return self._exit_code

    def __del__(self) -> None:
        os.close(self._ended)
        os.close(self._keyboard_end)

    def _read(self, output: int) -> None:
        while self.log.read(output):
            pass
        os.close(output)
        self._read_all.set()


def greet(port: int, greeting: bytes) -> bytes | None:
    """Returns what the server on a port answers, or None if none does. With no greeting, it only has to listen."""
    for host in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((host, port), _SECONDS_TO_ANSWER) as connection:
            if connection.getsockname()[1] == port:  # With nothing listening, a socket can connect to itself.
                continue
            connection.sendall(greeting)
            return (connection.recv(2**14) or None) if greeting else b""
    return None
