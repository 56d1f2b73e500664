"""Captures output of any length in constant memory."""

from __future__ import annotations

import fcntl
import os


class Capture:
    """The first and last `keep` bytes of a pipe, and the count of all."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self.head = self.tail = b""
        self.total = 0

    def read(self, pipe: int) -> bool:
        """Reads all that is in the pipe. Returns False at its end."""
        chunk = os.read(pipe, fcntl.fcntl(pipe, _GET_PIPE_SIZE))
        room = self._keep - len(self.head)
        self.head += chunk[:room]
        self.tail = (self.tail + chunk[room:])[-self._keep :]
        self.total += len(chunk)
        return bool(chunk)


def describe(streams: list[Capture]) -> tuple[list[list[int]], bytes]:
    """Returns each stream's sizes, and all their bytes concatenated."""
    sizes = [[len(stream.head), len(stream.tail), stream.total] for stream in streams]
    return sizes, b"".join(stream.head + stream.tail for stream in streams)


_GET_PIPE_SIZE = 1032
