"""The four tools that work in the sandbox, and how their results are worded."""

import re
import shlex
from dataclasses import dataclass

from auditor.errors import FileError
from auditor.journey.run_events import CommandRan
from auditor.models.meter import LimitReachedError
from auditor.readers.agent.calls import ListFiles, ReadFile, RunCommand, WriteFile
from auditor.readers.agent.condense import condense
from auditor.readers.docs_tools import Outcome
from auditor.sandbox.keyboard import on_a_terminal
from auditor.sandbox.terminal import Job
from auditor.shell import commands_in
from auditor.stops import Stop
from auditor.text import count
from auditor.workspace import Workspace

_MAX_ENTRIES = 150
_MAX_FILE_BYTES = 2**20
_SHOWN_FILE_CHARACTERS = 12_000
_START_UP_SECONDS = 2
_READ_IN_PIECES = "Use run_command with sed or grep to see more."
_MAX_HOSTS = 5
_ONLY_PRINT = ("echo", "printf", "yes")
_LISTENING_SOCKET = re.compile(r"^\s*\d+: \w+:(\w{4}) \S+ 0A ", re.MULTILINE)
_LISTING = r"""
cd -- {folder} && find . -mindepth 1 -maxdepth 2 \
    \( -name .git -o -name node_modules -o -name .venv -o -name venv -o -name __pycache__ \) -printf '%d %P/\n' -prune \
    -o -type d -printf '%d %P/\n' -o -printf '%d %P\n' | LC_ALL=C sort | head -n {most} | cut -d ' ' -f 2-
"""


@dataclass
class _Background:
    job: Job
    seen: CommandRan


class SandboxTools:
    def __init__(self, workspace: Workspace, run_seconds: float) -> None:
        self._workspace, self._run_seconds = workspace, run_seconds
        self._running: list[_Background] = []

    def list_files(self, call: ListFiles) -> Outcome:
        folder = self._workspace.resolve(call.path.replace("\0", ""))
        listing = self._workspace.look(_LISTING.format(folder=shlex.quote(folder), most=_MAX_ENTRIES + 1))
        if listing is None:
            return Outcome(False, f"{folder} is not a folder that can be read.")
        entries = listing.splitlines()  # The top level comes first, so that it is never what is left out.
        more = ["[More are left out.]"] if len(entries) > _MAX_ENTRIES else []
        return Outcome(True, "\n".join([f"{folder}:", *(sorted(entries[:_MAX_ENTRIES]) or ["(empty)"]), *more]))

    def read_file(self, call: ReadFile) -> Outcome:
        try:
            text = self._workspace.read(call.path, limit=_MAX_FILE_BYTES)
        except FileError as error:
            if error.problem not in ("too_large", "outside"):
                raise
            return Outcome(False, f"{error}. {_READ_IN_PIECES}")
        if "\0" in text:
            return Outcome(False, f"{call.path} is not a text file.")
        if (left_out := len(text) - _SHOWN_FILE_CHARACTERS) > 0:
            text = f"{text[:_SHOWN_FILE_CHARACTERS]}\n[{count(left_out, 'character')} left out. {_READ_IN_PIECES}]"
        return Outcome(True, text or "(empty)")

    def write_file(self, call: WriteFile) -> Outcome:
        written = self._workspace.write(call.path, call.text)
        return Outcome(True, f"Wrote {written.path}.")

    def run_command(self, call: RunCommand) -> Outcome:
        workspace = self._workspace
        if (time_left := self._run_seconds - workspace.journey.elapsed) <= 0:
            raise LimitReachedError(Stop.OUT_OF_TIME)
        before, started, readiness = workspace.cwd, [], []
        script = on_a_terminal(call.command, call.answers, takes_defaults=False) if call.answers else call.command
        if call.background:
            taken = self._open_ports()
            job = workspace.start(script, shown_as=_as_recorded(call))
            ran = workspace.observe(job, wait=min(_START_UP_SECONDS, time_left))
            if _is_running(ran):
                started, readiness = [_Background(job, ran)], [_readiness(ran, self._open_ports() - taken)]
        else:
            ran = workspace.run(script, shown_as=_as_recorded(call), timeout=min(workspace.timeout, time_left))
        moved = [f"[Now in {workspace.cwd}]"] if workspace.cwd != before else []
        lines = [_status(ran), *self._output(ran), *readiness, *_network_notes(ran), *moved, *self._background_news()]
        self._running += started
        return Outcome(ran.ok or _is_running(ran), "\n".join(lines))

    def _open_ports(self) -> set[int]:
        sockets = self._workspace.look("command -p cat /proc/net/tcp /proc/net/tcp6; builtin :") or ""
        return {int(port, 16) for port in _LISTENING_SOCKET.findall(sockets)}

    def _output(self, ran: CommandRan, seen: CommandRan | None = None) -> list[str]:
        streams = [ran.stdout, ran.stderr]
        if seen:
            streams = [_unseen(ran.stdout, seen.stdout), _unseen(ran.stderr, seen.stderr)]
        failed, hide = not (ran.ok or _is_running(ran)), self._workspace.journey.redactor.hide
        printed, errors = (condense(stream, failed=failed, hide=hide) for stream in streams)
        label = "[Standard error, from any point of the command]" if printed and errors else ""
        return list(filter(None, [printed, label, errors]))

    def _background_news(self) -> list[str]:
        """Returns new output of background commands, since a server's traceback may explain a failed request."""
        news = []
        for background in self._running:
            now = self._workspace.peek(background.job)
            if now.output_bytes != background.seen.output_bytes or not _is_running(now):
                now = self._workspace.observe(background.job)
                status = "Still running." if _is_running(now) else _status(now)
                news += [f"[Meanwhile, `{now.command[:80]}`]", status, *self._output(now, background.seen)]
                background.seen = now
        self._running = [background for background in self._running if _is_running(background.seen)]
        return news


def _as_recorded(call: RunCommand) -> str:
    """Answers are recorded as if they were piped in, which is how every reader's are recognized."""
    return f"printf '%s\\n' {shlex.join(call.answers)} | {call.command}" if call.answers else call.command


def _is_running(ran: CommandRan) -> bool:
    return ran.background and ran.exit_code is None


def _unseen(text: str, seen: str) -> str:
    """Returns the output that is new, or all of it once it is so long that its middle has been dropped."""
    return text.removeprefix(seen)


def _status(ran: CommandRan) -> str:
    if _is_running(ran):
        return "Running in the background."
    if ran.timed_out:
        return f"Stopped after {ran.seconds:.0f} s. If it is meant to keep running, use background=true."
    if ran.exit_code == 0 and not ran.limit and _may_hide_a_failure(ran):
        return "Exit 0 from the last command. Only the output tells how the earlier ones went."
    status = "Stopped" if ran.exit_code is None else f"Exit {ran.exit_code}"
    return f"{status}. It ran into the sandbox's limit on {ran.limit}." if ran.limit else status


def _may_hide_a_failure(ran: CommandRan) -> bool:
    """True if some command could fail without changing the exit code, as one before a pipe, `;` or a new line can."""
    return any(not (each.decides or each.program in _ONLY_PRINT) for each in commands_in(ran.command) if each.words)


def _readiness(ran: CommandRan, ports: set[int]) -> str:
    state = f"Listening on port {', '.join(map(str, sorted(ports)))}" if ports else "Not listening on a port yet"
    return f"[{state}. {'More output' if ran.output else 'No output yet; any'} will come with your next command's.]"


def _network_notes(ran: CommandRan) -> list[str]:
    """Returns notes on refused or failed connections, so that the model does not blame the docs for our network."""
    reached = {connection.host for connection in ran.connections if connection.outcome == "connected"}
    hosts: dict[str, dict[str, None]] = {"refused": {}, "failed": {}}
    for connection in ran.connections:
        if connection.outcome == "refused" or connection.host not in reached:
            hosts[connection.outcome][connection.host] = None
    refused, failed = (", ".join(list(names)[:_MAX_HOSTS]) for names in hosts.values())
    notes = {
        f"[The sandbox blocked {refused}. If the step needed that, it is no finding; if not, ignore this.]": refused,
        f"[No answer from {failed}, though the sandbox allows it.]": failed,
    }
    return [note for note, applies in notes.items() if applies]
