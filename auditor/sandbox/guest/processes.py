"""The sandbox's processes, as /proc shows them."""

from __future__ import annotations

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

_SET_DUMPABLE, _SET_CHILD_SUBREAPER = 4, 36
_KEYCTL = {"x86_64": 250, "aarch64": 219}
_JOIN_SESSION_KEYRING = _CLOSE_ON_EXEC = 1
_libc = ctypes.CDLL(None)


class Process:
    def __init__(self, pid: int) -> None:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        self.pid, self.parent, self.threads = pid, int(fields[1]), int(fields[17])
        self.resident_bytes = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")

    def share_of_memory(self) -> int:
        """Slower than `resident_bytes`, but counts a page that forked workers share only once."""
        with suppress(OSError, IndexError):
            return int(Path(f"/proc/{self.pid}/smaps_rollup").read_bytes().split(b"\nPss:")[1].split()[0]) * 1024
        return self.resident_bytes


def all_pids() -> list[int]:
    """All but the supervisor's."""
    return [int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit() and entry.name != "1"]


def all_processes() -> list[Process]:
    found = []
    for pid in all_pids():
        with suppress(OSError, IndexError):
            found.append(Process(pid))
    return found


def send_signal(pid: int, number: int) -> None:
    with suppress(OSError):
        os.kill(pid, number)


def kill_tree(root: int) -> None:
    """Each process is frozen before its children are sought, so none can fork its way out."""
    frozen: set[int] = set()
    found = {root}
    send_signal(-root, signal.SIGSTOP)
    while found:
        for pid in found:
            send_signal(pid, signal.SIGSTOP)
        frozen |= found
        found = {process.pid for process in all_processes() if process.parent in frozen} - frozen
    for pid in (-root, *frozen):
        send_signal(pid, signal.SIGKILL)


def file_in_memory() -> int:
    """The Pythons of conda and uv are built without `os.memfd_create`."""
    if (descriptor := _libc.memfd_create(b"input", _CLOSE_ON_EXEC)) < 0:
        raise OSError("a file could not be made in memory")
    return int(descriptor)


def adopt_orphans() -> None:
    """Keeps daemons in the tree of the calling process, where `kill_tree` finds them."""
    _libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def seal() -> None:
    """Hides our memory and descriptors from commands, which share our user, and leaves the host's keyring."""
    _libc.prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    if os.uname().machine in _KEYCTL:
        _libc.syscall(_KEYCTL[os.uname().machine], _JOIN_SESSION_KEYRING, None)
