"""Commands in the background: waits until each ends, listens on a port, or lies crashed."""

import re
import shlex
import time
from dataclasses import dataclass

from auditor.ecosystems import parse_error
from auditor.journey.run_events import CommandRan
from auditor.sandbox.terminal import Job
from auditor.workspace import Workspace

_LISTENING_SOCKET = re.compile(r"^\s*\d+: \w+:(?P<port>\w{4}) \w+:0000 0A ", re.M)
PORT_TAKEN = re.compile(r"address already in use|EADDRINUSE|port (\d+ )?is (already )?in use", re.I)
_POLL_SECONDS = 0.5
_SECONDS_SILENT_AFTER_CRASH = 2


@dataclass
class Server:
    job: Job
    script: str
    ports: list[int]
    log_read: int = 0
    gives_way: bool = False
    """A scaffolder started it, and it would hold the port of the page's own server."""


class Servers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.running: list[Server] = []
        self.outdated = False
        """The page has changed a file since the last one started."""
        self._ports_at_start: set[int] | None = None

    def launch(self, script: str, shown_as: str, seconds: float, *, runs_on: bool = False) -> Server | CommandRan:
        """With `runs_on`, a command that has neither ended nor listened in that time is left running."""
        for server in [each for each in self.running if each.gives_way]:
            self.running.remove(server)
            self._workspace.stop(server.job)
        outcome = self._watch(script, shown_as, seconds, runs_on=runs_on)
        if isinstance(outcome, Server):
            self.running.append(outcome)
            self.outdated = False
        elif not outcome.ok and self._is_in_the_way(outcome.output):
            # A person would have pressed Ctrl-C before starting the next one.
            self.stop()
            return self.launch(script, shown_as, seconds, runs_on=runs_on)
        return outcome

    def bring_up_to_date(self, seconds: float) -> None:
        if self.outdated and self.running:
            server = self.running.pop()
            self._workspace.stop(server.job)
            self.launch(server.script, server.job.command, seconds, runs_on=not server.ports)

    def request(self, url: str) -> tuple[CommandRan, int]:
        """Also returns the status of the answer, which is 0 if there was none."""
        command = f"curl -sS -g --noproxy '*' --max-time 10 -o /dev/null -w '%{{http_code}}' {shlex.quote(url)}"
        ran = self._workspace.run_aside(command, shown_as=f"curl {url}")
        return ran, int(ran.stdout) if ran.stdout.isdecimal() else 0

    def read_log(self, server: Server) -> tuple[CommandRan, str]:
        """The recorded log, and the part of its errors that is new."""
        log = self._workspace.observe(server.job, wait=0.2)
        news, server.log_read = log.stderr[server.log_read :], len(log.stderr)
        return log, news

    def stop(self) -> None:
        while self.running:
            self._workspace.stop(self.running.pop().job)
        self._ports_at_start = None  # Whatever else held one may be stopped too.

    def _is_in_the_way(self, output: str) -> bool:
        """Each framework has its own words for a port that is taken."""
        names_our_port = any(f"port {port}" in output.lower() for server in self.running for port in server.ports)
        return bool(self.running) and (names_our_port or bool(PORT_TAKEN.search(output)))

    def _watch(self, script: str, shown_as: str, seconds: float, *, runs_on: bool) -> Server | CommandRan:
        workspace = self._workspace
        if self._ports_at_start is None:
            self._ports_at_start = self._ports()
        taken = self._ports_at_start.union(*(server.ports for server in self.running))
        job = workspace.start(script, shown_as=shown_as)
        started = last_heard = time.monotonic()
        heard = 0
        while (state := workspace.peek(job, wait=_POLL_SECONDS)).exit_code is None:
            now = time.monotonic()
            if state.output_bytes != heard:
                heard, last_heard = state.output_bytes, now
            # A test or a client may listen for a moment, on its way to ending.
            if (ports := self._ports() - taken) and workspace.peek(job, wait=_POLL_SECONDS).exit_code is None:
                return Server(job, script, sorted(ports))
            crashed = now - last_heard > _SECONDS_SILENT_AFTER_CRASH and parse_error(state.output).frames
            if runs_on and now - started > seconds and not (crashed or state.limit):
                return Server(job, script, [])
            if crashed or state.limit or now - started > seconds:
                workspace.stop(job)
                return workspace.record(state.model_copy(update={"timed_out": not crashed}))
        return workspace.record(state.model_copy(update={"background": False}))

    def _ports(self) -> set[int]:
        table = self._workspace.look("cat /proc/net/tcp*") or ""
        return {int(socket["port"], 16) for socket in _LISTENING_SOCKET.finditer(table)}
