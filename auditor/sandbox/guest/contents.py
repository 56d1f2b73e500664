"""Keeps copies of files in the supervisor's memory, where no command can see or change them."""

from __future__ import annotations

import errno
import os
import stat
from pathlib import Path
from typing import NamedTuple

from auditor.sandbox.guest.processes import file_in_memory, sizes_in

_CHUNK_BYTES = 2**20


class Content(NamedTuple):
    offset: int
    size: int


class ContentStore:
    """Holds file contents in one memfd, since a large heap would slow the fork that starts each command."""

    def __init__(self, max_bytes: int) -> None:
        self._file, self._max_bytes = file_in_memory(), max_bytes
        self.size = 0

    def room(self) -> int:
        """Returns the bytes that can still be stored: at most half of the free memory, so that commands keep some."""
        free = sizes_in("/proc/meminfo").get("MemAvailable", 2 * self._max_bytes)
        return min(self._max_bytes - self.size, free // 2)

    def add(self, path: str, size: int) -> Content:
        os.lseek(self._file, self.size, os.SEEK_SET)
        source = _open_to_read(path)
        try:
            _copy(source, Content(0, size), self._file)
        finally:
            os.close(source)
        self.size += size
        return Content(self.size - size, size)

    def truncate(self, size: int) -> None:
        os.ftruncate(self._file, size)
        self.size = size

    def matches(self, content: Content, path: str) -> bool:
        """True if the file has this content. The sizes must already be known to match."""
        source = _open_to_read(path)
        try:
            return all(
                os.read(source, _CHUNK_BYTES)
                == os.pread(self._file, min(_CHUNK_BYTES, content.size - start), content.offset + start)
                for start in range(0, content.size, _CHUNK_BYTES)
            )
        finally:
            os.close(source)

    def create(self, content: Content, path: str) -> None:
        target = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            _copy(self._file, content, target)
        finally:
            os.close(target)


def _copy(source: int, part: Content, target: int) -> None:
    done = 0
    while done < part.size:
        if not (sent := os.sendfile(target, source, part.offset + done, part.size - done)):
            raise OSError(errno.EIO, "The file shrank while it was copied")
        done += sent


def _open_to_read(path: str) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        return os.open(path, flags)
    except PermissionError:
        mode = os.lstat(path).st_mode
        Path(path).chmod(mode | stat.S_IRUSR)
        try:
            return os.open(path, flags)
        finally:
            Path(path).chmod(mode)
