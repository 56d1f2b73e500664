"""Turns an agent's event stream into the journey's commands and files, as they happen."""

import json
import posixpath
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from auditor.errors import FileError
from auditor.journey.agent_events import EvidenceMissing
from auditor.journey.run_events import CommandRan, CommandStarted, FileWritten
from auditor.models.proxy.dialect import MALFORMED, Call, Result
from auditor.readers.coding.activities import Activity, Began, Complained, Ran, Refused, Used, Wrote
from auditor.readers.coding.description import Agent
from auditor.workspace import Workspace

_MAX_EVENT_BYTES = 16 * 2**20
_MAX_FILE_BYTES = 2**20
_KEPT_CHARACTERS = 2**17
_SETTLING_SECONDS = 0.1
_LAST_EVENT_SECONDS = 5


class Transcript:
    def __init__(self, agent: Agent, workspace: Workspace, on_tool: Callable[[Used], None]) -> None:
        self._agent, self._workspace, self._journey, self._on_tool = agent, workspace, workspace.journey, on_tool
        self._folder = workspace.cwd
        self._began: dict[str, float] = {}
        self._last_event = time.monotonic()
        self._reading, self._ended = threading.Lock(), threading.Event()
        self._is_whole = True
        self.complaint = ""
        self.failure: Exception | None = None

    def serve(self, connection: socket.socket) -> None:
        try:
            with connection.makefile("rb") as stream:
                while line := stream.readline(_MAX_EVENT_BYTES):
                    self._read(line)
        except OSError:
            pass  # The agent was stopped.
        except Exception as error:
            self.failure = error
        finally:
            self._ended.set()

    def catch_up(self) -> None:
        """Holds up the next turn until the last one is recorded, so that an edited file is read before it changes
        again.
        """
        time.sleep(_SETTLING_SECONDS)
        with self._reading:
            pass

    def judge(self, call: Call, result: Result) -> bool:
        with self._reading:
            self._record_all(lambda: self._agent.read_result(call, result))
            return result.ok and not self._agent.shows_failure(result.text)

    def close(self) -> None:
        """Waits for the last events, and records the commands that never ended, such as servers."""
        self._ended.wait(_LAST_EVENT_SECONDS)
        with self._reading:
            for command in list(self._began):
                self._record(Ran(command, None, "", background=True))

    def _read(self, line: bytes) -> None:
        if line.startswith(b"{"):  # The rest are its runtime's warnings.
            with self._reading:
                self._record_all(lambda: self._agent.read(json.loads(line)))

    def _record_all(self, read: Callable[[], Iterable[Activity]]) -> None:
        """Records each activity. An event that cannot be parsed is recorded as missing evidence."""
        try:
            for activity in read():
                self._record(activity)
        except MALFORMED:
            if self._is_whole:
                self._journey.record(EvidenceMissing(kinds=("commands",)))
            self._is_whole = False
        self._last_event = time.monotonic()

    def _record(self, activity: Activity) -> None:
        match activity:
            case Began(command):
                self._began[command] = time.monotonic()
                self._journey.record(CommandStarted(sandbox=self._workspace.name, actor="reader", command=command))
            case Refused(command):
                self._began.pop(command, None)
            case Ran():
                self._record_command(activity)
            case Wrote(path, text):
                self._record_file(posixpath.normpath(posixpath.join(self._folder, path)), text)
            case Used():
                self._on_tool(activity)
            case Complained(message):
                self.complaint = message

    def _record_command(self, ran: Ran) -> None:
        began = self._began.pop(ran.command, self._last_event)
        if ran.output_file:
            with suppress(FileError):
                ran = ran._replace(output=self._workspace.read(ran.output_file, limit=_MAX_FILE_BYTES))
        # Scrub before cutting, since half a key would not be recognised.
        output = self._journey.redactor.scrub(ran.output)
        if (dropped := len(output) - 2 * _KEPT_CHARACTERS) > 0:
            output = f"{output[:_KEPT_CHARACTERS]}\n[{dropped:,} characters left out]\n{output[-_KEPT_CHARACTERS:]}"
        self._journey.record(
            CommandRan(
                sandbox=self._workspace.name,
                actor="reader",
                command=ran.command,
                exit_code=ran.exit_code,
                stdout=output,  # Agents join the two streams.
                stderr="",
                output_bytes=len(ran.output.encode(errors="replace")),
                seconds=round(time.monotonic() - began, 3),
                timed_out=ran.timed_out,
                background=ran.background,
                connections=self._workspace.connections_since(began),
            )
        )

    def _record_file(self, path: str, text: str | None) -> None:
        with suppress(FileError):  # It has been moved since, or is too large to be an example.
            text = self._workspace.read(path, limit=_MAX_FILE_BYTES) if text is None else text
            self._journey.record(FileWritten(sandbox=self._workspace.name, actor="reader", path=path, text=text))
