"""Stops processes that exceed the sandbox's limits, and records why, which the kernel's own limits never do."""

from __future__ import annotations

import os
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from auditor.sandbox.guest.processes import Process, all_pids, all_processes, all_segments, send_signal, sizes_in

_SECONDS_BETWEEN_LOOKS = 0.1
_DISKS = ("/workspace", "/tmp", "/dev/shm")
_NEARLY_FULL_BYTES = 2**16
_NOTICE = Path("/dev/shm/.limit")
"""Tells background jobs, which outlive the command that started them, what killed them."""


class Watch:
    def __init__(self, *, memory_bytes: int, processes: int) -> None:
        self._memory_bytes, self._processes = memory_bytes, processes
        self._last_stop = (0.0, "")
        self._kernel_kills = _killed_for_memory()

    def patrol(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            self._look()

    def stopped_since(self, moment: float) -> str:
        when, limit = self._last_stop
        return limit if when >= moment else ""

    def explain_failure(self, last_words: bytes) -> str:
        """Returns the limit that the kernel enforced by itself, or ""."""
        before, self._kernel_kills = self._kernel_kills, _killed_for_memory()
        if self._kernel_kills > before:  # The machine had less to give than our limit.
            return "memory"
        # Installers tidy up when they run out of room, so the disk may be empty again by now.
        is_full = any(disk.f_bavail * disk.f_frsize < _NEARLY_FULL_BYTES for disk in map(os.statvfs, _DISKS))
        return "disk" if is_full or b"no space left on device" in last_words.lower() else ""

    def _look(self) -> None:
        # A fork bomb leaves us little processor time, so names are counted before any process is read.
        is_crowded = len(all_pids()) > self._processes
        processes = [] if is_crowded else all_processes()
        if is_crowded or sum(process.threads for process in processes) > self._processes:
            self._stop(-1, "processes")
            return
        # The whole machine's shared memory is a bound on ours, and far quicker to find.
        shared_at_most = sizes_in("/proc/meminfo").get("Shmem", 0)
        if sum(process.resident_bytes for process in processes) + shared_at_most > self._memory_bytes:
            self._limit_memory(processes)

    def _limit_memory(self, processes: list[Process]) -> None:
        segments = all_segments()
        files = {process.pid: process.files_in_memory() for process in processes}
        holders = Counter(inode for held in files.values() for inode in held)
        shares, total_own, total_mapped, total_held = {}, 0, 0, sum(segment.resident_bytes for segment in segments)
        for process in processes:
            own, mapped = process.share_of_memory()
            held = sum(size // holders[inode] for inode, size in files[process.pid].items())
            made = sum(segment.resident_bytes for segment in segments if segment.creator == process.pid)
            shares[process.pid] = own + max(mapped, held + made)
            total_own, total_mapped, total_held = total_own + own, total_mapped + mapped, total_held + held
        # What is mapped may be the very pages that are held, so the two are not added.
        if shares and total_own + max(total_mapped, total_held) > self._memory_bytes:
            largest = max(shares, key=shares.__getitem__)
            self._stop(largest, "memory")
            for segment in segments:
                if segment.creator == largest or segment.creator not in shares:
                    segment.remove()

    def _stop(self, pid: int, limit: str) -> None:
        self._last_stop = (time.monotonic(), limit)
        with suppress(OSError):
            notice = os.open(_NOTICE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK | os.O_NOFOLLOW, 0o600)
            with os.fdopen(notice, "w") as file:
                file.write(limit)
        send_signal(pid, signal.SIGKILL)


def _killed_for_memory() -> int:
    with suppress(OSError, IndexError):
        return int(Path("/proc/vmstat").read_text().split("oom_kill ")[1].split()[0])
    return 0
