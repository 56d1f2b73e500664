"""The few things that an agent's event stream can tell us."""

from typing import NamedTuple

from auditor.models.proxy.dialect import Json


class Began(NamedTuple):
    command: str


class Ran(NamedTuple):
    command: str
    exit_code: int | None
    output: str
    timed_out: bool = False
    background: bool = False
    output_file: str = ""
    """Where the agent left the output, if not in the event."""


class Refused(NamedTuple):
    """The agent would not run a command after all."""

    command: str


class Wrote(NamedTuple):
    path: str
    text: str | None = None
    """The file's text. None after an edit."""


class Used(NamedTuple):
    """A tool that may have been called from code that the model wrote, where the proxy cannot see the call."""

    tool: str
    arguments: Json
    ok: bool
    result: str


class Complained(NamedTuple):
    message: str


Activity = Began | Ran | Refused | Wrote | Used | Complained
