"""The sandbox's processes, as /proc shows them."""

from __future__ import annotations

import ctypes
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

_SET_DUMPABLE, _SET_CHILD_SUBREAPER = 4, 36
_KEYCTL = {"x86_64": 250, "aarch64": 219}
_JOIN_SESSION_KEYRING = _CLOSE_ON_EXEC = 1
_REMOVE_SEGMENT = 0
_SECONDS_TO_END = 10
_libc = ctypes.CDLL(None)


class Process:
    def __init__(self, pid: int) -> None:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        self.pid, self.parent, self.threads = pid, int(fields[1]), int(fields[17])
        self.resident_bytes = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")

    def share_of_memory(self) -> tuple[int, int]:
        """Returns its private memory and its mapped shared memory. A page that forked workers share counts once."""
        sizes = sizes_in(f"/proc/{self.pid}/smaps_rollup")
        shared = sizes.get("Pss_Shmem", 0)
        return sizes.get("Pss", self.resident_bytes) - shared, shared

    def files_in_memory(self) -> dict[int, int]:
        """Returns the size of each memfd that it holds, by inode. Unless mapped, they are in no process's memory."""
        found = {}
        with suppress(OSError):
            for descriptor in list(Path(f"/proc/{self.pid}/fd").iterdir()):
                with suppress(OSError):
                    if os.readlink(descriptor).startswith("/memfd:"):  # noqa: PTH115
                        status = descriptor.stat()
                        found[status.st_ino] = status.st_blocks * 512
        return found


class Segment:
    """System V shared memory, which outlives its processes."""

    def __init__(self, fields: list[str]) -> None:
        self.id, self.creator, self.resident_bytes = int(fields[1]), int(fields[4]), int(fields[14])

    def remove(self) -> None:
        _libc.shmctl(self.id, _REMOVE_SEGMENT, None)


def all_segments() -> list[Segment]:
    with suppress(OSError, IndexError):
        return [Segment(line.split()) for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return []


def sizes_in(file: str) -> dict[str, int]:
    """Parses each `Name: 12 kB` line of a file into bytes."""
    with suppress(OSError):
        lines = [line.split() for line in Path(file).read_text().splitlines() if line.endswith(" kB")]
        return {line[0].rstrip(":"): int(line[1]) * 1024 for line in lines}
    return {}


def all_pids() -> list[int]:
    """Returns every process id but the supervisor's."""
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
    """Kills a process and its descendants. Each is frozen before its children are listed, so none can escape."""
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


def descendants(root: int = 0) -> set[int]:
    """Returns a process's descendants, by default this one's.

    In the supervisor, which adopts orphans, that is all that commands started.
    """
    processes, generation = all_processes(), {root or os.getpid()}
    found: set[int] = set()
    while generation := {process.pid for process in processes if process.parent in generation} - found:
        found |= generation
    return found


def end_descendants() -> bool:
    """Kills all descendants. True once they have gone, and so have closed their files and ports."""
    deadline = time.monotonic() + _SECONDS_TO_END
    while (pids := descendants()) and time.monotonic() < deadline:
        for number in (signal.SIGSTOP, signal.SIGKILL):  # Frozen first, so that none acts on another's end.
            for pid in pids:
                send_signal(pid, number)
        time.sleep(0.002)
    return not pids


def file_in_memory() -> int:
    """Creates a memfd through libc, since the Pythons of conda and uv are built without `os.memfd_create`."""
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
