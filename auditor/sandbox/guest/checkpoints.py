"""Saves the sandbox's files, and puts them back. Only what has changed is copied, either way."""

from __future__ import annotations

import os
import stat
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from auditor.sandbox.guest.contents import Content, ContentStore
from auditor.sandbox.guest.ports import free_ports
from auditor.sandbox.guest.processes import all_segments, descendants, end_descendants
from auditor.sandbox.guest.trees import System, is_locked, saved_roots, scan

_CLOCK_REALTIME_COARSE = 5


class Entry(NamedTuple):
    mode: int
    modified_ns: int
    content: Content | str | None
    """A file's bytes, or a link's target."""


class Saved(NamedTuple):
    entries: dict[str, Entry]
    system: int
    segments: set[int]
    stored_bytes: int


class Seen(NamedTuple):
    """What a file held when we last read or wrote it."""

    content: Content
    inode: int
    stamps: tuple[int, int] | None
    """Its change and access times. None if they cannot be trusted to show a later change."""


class Checkpoints:
    def __init__(self, max_bytes: int) -> None:
        self._store, self._roots = ContentStore(max_bytes), saved_roots()
        self._saved: list[Saved] = []
        self._seen: dict[str, Seen] = {}
        self._lock = threading.Lock()

    @cached_property
    def _system(self) -> System:
        return System(self._roots)

    def save(self) -> int | None:
        """Saves a checkpoint and returns its number. None if there is no room, or files vanish while they are read."""
        with self._lock:
            size, is_quiet = self._store.size, not descendants()
            found: dict[str, os.stat_result] = {}
            try:
                system = self._system.fingerprint()
                scan(self._roots, found)
                entries = self._copy_out(found, is_quiet)
            except OSError:
                self._store.truncate(size)
                return None
            finally:
                _lock_folders_again(found)
            self._saved.append(Saved(entries, system, {segment.id for segment in all_segments()}, self._store.size))
            _wait_for_next_tick()
            return len(self._saved) - 1

    def restore(self, number: int) -> bool:
        with self._lock:
            saved = self._saved[number]
            try:
                if not end_descendants() or self._system.fingerprint() != saved.system:
                    return False
                for segment in all_segments():
                    if segment.id not in saved.segments:
                        segment.remove()
                self._put_back(saved.entries)
                _wait_for_next_tick()
                return free_ports()
            except OSError:
                return False

    def forget_after(self, number: int) -> None:
        with self._lock:
            del self._saved[number + 1 :]
            self._store.truncate(size := self._saved[number].stored_bytes)
            self._seen = {path: seen for path, seen in self._seen.items() if sum(seen.content) <= size}

    def _copy_out(self, found: dict[str, os.stat_result], is_quiet: bool) -> dict[str, Entry]:
        files = {path: status for path, status in found.items() if stat.S_ISREG(status.st_mode)}
        held = {path: self._content_of(path, status) for path, status in files.items()}
        # By inode, so that hard links share one copy.
        new = {(status.st_dev, status.st_ino): path for path, status in files.items() if held[path] is None}
        if sum(files[path].st_size for path in new.values()) > self._store.room():
            raise OSError("there is no room")
        added = {inode: self._store.add(path, files[path].st_size) for inode, path in new.items()}
        entries, seen = {}, {}
        for path, status in found.items():
            content: Content | str | None = None
            if path in files:
                content = held[path] or added[status.st_dev, status.st_ino]
                seen[path] = Seen(content, status.st_ino, None)
                if is_quiet:  # Else a process may have the file mapped already.
                    seen[path] = self._seen[path] if self._is_untouched(path, status) else _mark(path, status, content)
            elif stat.S_ISLNK(status.st_mode):
                content = _target_of(path)
            entries[path] = Entry(status.st_mode, status.st_mtime_ns, content)
        self._seen = seen
        return entries

    def _put_back(self, entries: dict[str, Entry]) -> None:
        found: dict[str, os.stat_result] = {}
        scan(self._roots, found)
        changed_folders = set()
        for path, status in reversed(list(found.items())):
            if not self._can_stay(path, status, entries.get(path)):
                (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(path)
                del found[path]
                self._seen.pop(path, None)
                changed_folders.add(path.rpartition("/")[0])
        unsettled = []
        for path, entry in entries.items():
            now = found.get(path)
            if now is None:
                self._create(path, entry)
                changed_folders.add(path.rpartition("/")[0])
            if now is None or not self._is_settled(path, now, entry):
                unsettled.append(path)
        # Contents come before their folder, which may be locked.
        for path in sorted({*unsettled, *changed_folders & entries.keys()}, reverse=True):
            if path not in found or found[path].st_uid == os.geteuid():  # A folder such as /tmp may be root's.
                self._settle(path, entries[path])

    def _can_stay(self, path: str, status: os.stat_result, entry: Entry | None) -> bool:
        if entry is None or stat.S_IFMT(status.st_mode) != stat.S_IFMT(entry.mode):
            return False
        if isinstance(entry.content, Content):
            return self._content_of(path, status) == entry.content
        return entry.content is None or _target_of(path) == entry.content

    def _is_settled(self, path: str, status: os.stat_result, entry: Entry) -> bool:
        if status.st_mode != entry.mode or status.st_mtime_ns != entry.modified_ns:
            return False
        return self._is_untouched(path, status) if stat.S_ISREG(entry.mode) else not is_locked(status)

    def _create(self, path: str, entry: Entry) -> None:
        if isinstance(entry.content, Content):
            self._store.create(entry.content, path)
        elif entry.content is not None:
            Path(path).symlink_to(entry.content)
        elif stat.S_ISDIR(entry.mode):
            Path(path).mkdir()
        else:
            os.mknod(path, entry.mode)

    def _settle(self, path: str, entry: Entry) -> None:
        """Restores a path's mode and modification time."""
        if not stat.S_ISLNK(entry.mode):
            Path(path).chmod(stat.S_IMODE(entry.mode))
        status = _set_times(path, entry.modified_ns)
        if isinstance(entry.content, Content):
            self._seen[path] = Seen(entry.content, status.st_ino, _stamps(status))

    def _is_untouched(self, path: str, status: os.stat_result) -> bool:
        seen = self._seen.get(path)
        return seen is not None and seen.stamps == _stamps(status) and seen.inode == status.st_ino

    def _content_of(self, path: str, status: os.stat_result) -> Content | None:
        """Returns our saved copy of the file, if the file has not changed since."""
        seen = self._seen.get(path)
        if seen is None or seen.inode != status.st_ino or seen.content.size != status.st_size:
            return None
        return seen.content if seen.stamps == _stamps(status) or self._store.matches(seen.content, path) else None


def _target_of(link: str) -> str:
    return os.readlink(link)  # noqa: PTH115 (Path would tidy the text)


def _stamps(status: os.stat_result) -> tuple[int, int]:
    """Returns the change and access times. On tmpfs, a write through a memory map may move only the latter."""
    return status.st_ctime_ns, status.st_atime_ns


def _set_times(path: str, modified_ns: int) -> os.stat_result:
    """Sets both times to the same value, so that the kernel will record the next access."""
    os.utime(path, ns=(modified_ns, modified_ns), follow_symlinks=False)
    return os.lstat(path)


def _mark(path: str, status: os.stat_result, content: Content) -> Seen:
    is_ours = status.st_uid == os.geteuid()
    return Seen(content, status.st_ino, _stamps(_set_times(path, status.st_mtime_ns)) if is_ours else None)


def _lock_folders_again(found: dict[str, os.stat_result]) -> None:
    for path, status in reversed(list(found.items())):
        if stat.S_ISDIR(status.st_mode) and is_locked(status):
            with suppress(FileNotFoundError):
                Path(path).chmod(status.st_mode)


def _wait_for_next_tick() -> None:
    """Waits for the file clock to tick, since a change within the same tick would not show in a file's times."""
    now = time.time_ns()
    while 0 <= now - time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) < 10**9:
        time.sleep(0.001)
