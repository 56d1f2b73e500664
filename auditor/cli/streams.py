"""Guards standard output and error, so that a GitHub Actions runner never takes what we print for a command.

The runner takes `##[name]` anywhere in a line, and `::name::` after a line's leading white space. A space after the
`##` or the `::` makes either plain text. It is always added, since a container cannot tell that it is in a job.
"""

import io
import re
import sys
from typing import TYPE_CHECKING, BinaryIO, TextIO

import typer

from auditor.redaction import Redactor
from auditor.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_COMMAND_MARK = re.compile(r"##(?=\[)|(?:\A|[\r\n])(?:[^\S\r\n]|\ufeff)*+::(?=\w)")
_LEADING_SPACE = re.compile(r"[\s\ufeff]*")


def guard_streams() -> None:
    """Wraps stdout and stderr, which covers every writer in the process: commands, libraries, logs and tracebacks."""
    sys.stdout, sys.stderr = (stream and _guarded(stream) for stream in (sys.stdout, sys.stderr))


def send_workflow_command(command: str, *, err: bool) -> None:
    """Prints a workflow command of our own, bypassing the guard. Any second command in its message is defused."""
    typer.echo(command.replace("##[", "## ["), file=sys.__stderr__ if err else sys.__stdout__)


def echo_json(document: str) -> None:
    """Prints JSON with the bracket of `##[` as a JSON escape, so that the guard changes no value."""
    typer.echo(document.replace("##[", r"##\u005b").encode())


def _guarded(stream: TextIO) -> TextIO:
    output = GuardedOutput(stream.buffer)
    return io.TextIOWrapper(output, stream.encoding, stream.errors, line_buffering=bool(stream.line_buffering))


class GuardedOutput(io.BufferedIOBase):
    """A stream that defuses workflow commands, even when their marker is split between two writes."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self.name = getattr(output, "name", "")
        self._line = ""
        """The part of the unfinished line that could be the start of a marker."""

    def write(self, data: "ReadableBuffer") -> int:
        content, earlier = bytes(data), self._line
        text = _COMMAND_MARK.sub(r"\g<0> ", earlier + content.decode(errors="surrogateescape"))
        line = _LEADING_SPACE.sub("", text[max(text.rfind("\n"), text.rfind("\r")) + 1 :], count=1)
        self._line = line if len(line) <= 2 else f"…{line[-2:]}"
        self._output.write(text[len(earlier) :].encode(errors="surrogateescape"))
        return len(content)

    def flush(self) -> None:
        self._output.flush()

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._output.isatty()

    def fileno(self) -> int:
        return self._output.fileno()


def say_error(message: str) -> None:
    """Prints an error with credentials scrubbed, since it may echo what was typed and CI logs keep it."""
    typer.echo(f"Error: {printable(Redactor().scrub(message))}", err=True)
