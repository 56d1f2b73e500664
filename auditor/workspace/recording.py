"""One sandbox as readers and checks use it: with a terminal, and with all that happens in it recorded."""

import posixpath
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from auditor.addresses import Connection
from auditor.config.service_spec import WantedService
from auditor.errors import RunError, ServiceError
from auditor.journey.event import E
from auditor.journey.log import Journey
from auditor.journey.run_events import (
    Actor,
    CheckoutOffered,
    CommandRan,
    CommandStarted,
    FileWritten,
    HostContacted,
    ImagePulling,
    ServiceStarted,
)
from auditor.redaction import STANDS_FOR_A_SECRET
from auditor.sandbox.contract import (
    MAX_FILE_BYTES,
    Backend,
    CommandResult,
    Output,
    Pull,
    Sandbox,
    SandboxSpec,
)
from auditor.sandbox.terminal import Checkpoint, Job, Terminal

_MAX_CONNECTIONS = 200
_STAND_IN = re.compile(rf"{STANDS_FOR_A_SECRET}(\w+)")
_PLAIN_VALUE = re.compile(r"[\w.+/=:~@-]+", re.ASCII)


class Workspace:
    """A sandbox with a terminal. Each command returns the event that records it, with known secrets hidden."""

    def __init__(self, name: str, backend: Backend, spec: SandboxSpec, journey: Journey, timeout: float) -> None:
        self.name, self.journey, self.timeout = name, journey, timeout
        self.opened_as, self._variables = name, spec.env
        self.checkout: Callable[[str], CheckoutOffered] | None = None
        """Tells, as an event of the named sandbox, what has become of the checkout's build."""
        self.has_fetched_checkout = False
        self._hosts: set[Connection] = set()
        self._last_asked: dict[Connection, float] = {}
        self._noting = threading.Lock()
        self._is_recording = True
        self._credentials: list[str] = []
        self._sandbox = backend.open(
            replace(spec, on_connection=self._note, on_credentials=self._hide, on_pull=self._note_pull)
        )
        self._terminal = Terminal(self._sandbox)
        self.facts = self._sandbox.facts
        self.services: list[ServiceStarted] = []
        """With those that a page starts and that could not be started."""

    @property
    def cwd(self) -> str:
        return self._terminal.cwd

    @property
    def sandbox(self) -> Sandbox:
        """The underlying sandbox, for a reader's own machinery. Nothing that is done through it is recorded."""
        return self._sandbox

    @property
    def has_processes(self) -> bool:
        """Whether anything that a command started is still running. A checkpoint would not hold it."""
        return self._sandbox.has_processes()

    def start_service(self, wanted: WantedService) -> None:
        """Raises `ServiceError` if it is required and does not start."""
        started = ServiceStarted(sandbox=self.name, service=wanted.spec, is_from_page=wanted.is_from_page)
        try:
            outcome = self._sandbox.start_service(wanted.spec)._asdict()
        except ServiceError as error:
            outcome = {"problem": self.journey.redactor.scrub(str(error))}
            if wanted.is_required:
                raise ServiceError(outcome["problem"]) from None
        self.services.append(self.journey.record(started.model_copy(update=outcome)))

    def checkpoint(self) -> Checkpoint | None:
        """Saves the files and the terminal's state, or returns None if it cannot. Nothing is stopped."""
        return self._terminal.checkpoint()

    def restore(self, checkpoint: Checkpoint, name: str) -> bool:
        """Ends every process, goes back to the checkpoint, and records what follows under `name`.

        After False the workspace keeps its name, and its state is unknown: use a fresh one.
        """
        if not self._terminal.restore(checkpoint):
            return False
        with self._noting:
            self.name = name
            self._hosts.clear()
        return True

    def record_in(self, journey: Journey) -> None:
        """Goes on in another run's journey, which must hide the same credentials."""
        journey.redactor.add(self._credentials)
        self.journey = journey

    def connections_since(self, started: float) -> tuple[Connection, ...]:
        """Returns the connections that the sandbox has asked for since a `time.monotonic` value."""
        with self._noting:
            return tuple(connection for connection, when in self._last_asked.items() if when >= started)

    def run(
        self,
        command: str,
        *,
        shown_as: str = "",
        actor: Actor = "reader",
        timeout: float | None = None,
        stdin: bytes = b"",
    ) -> CommandRan:
        """Runs a command in the terminal, where `cd`, `export` and `source` last."""
        return self._recorded(
            shown_as or command,
            actor,
            lambda: self._terminal.run(self._with_secrets(command), timeout=timeout or self.timeout, stdin=stdin),
        )

    def run_check(self, command: str, *, shown_as: str = "") -> CommandRan:
        """Runs a check in a fresh shell that keeps only the reader's virtual environment."""
        return self._recorded(
            shown_as or command, "check", lambda: self._terminal.run_fresh(command, timeout=self.timeout)
        )

    def run_aside(
        self, command: str, *, shown_as: str, actor: Actor = "reader", timeout: float | None = None, stdin: bytes = b""
    ) -> CommandRan:
        """Runs a helper command for the reader and records it as `shown_as`, without changing the terminal's state."""
        given = self._with_secrets(stdin.decode("latin-1")).encode("latin-1") if actor == "reader" else stdin
        return self._recorded(
            shown_as, actor, lambda: self._terminal.run_aside(command, timeout=timeout or self.timeout, stdin=given)
        )

    def look(self, command: str, *, timeout: float = 30, stdin: bytes = b"") -> str | None:
        """Runs a command of our own without recording it. Returns its output, or None if it failed."""
        result = self._terminal.run_aside(command, timeout=timeout, stdin=stdin)
        return self._text(result.stdout) if result.exit_code == 0 else None

    def start(self, command: str, *, shown_as: str = "", actor: Actor = "reader") -> Job:
        self._announce(shown_as or command, actor)
        return replace(self._terminal.start(self._with_secrets(command)), command=shown_as or command)

    def peek(self, job: Job, *, wait: float = 0) -> CommandRan:
        """Waits up to `wait` for a background command, and returns its state and output so far, unrecorded."""
        result = self._terminal.poll(job, wait=wait)
        return self._event(job.command, "reader", result, job.started, background=True)

    def observe(self, job: Job, *, wait: float = 0, actor: Actor = "reader") -> CommandRan:
        """Like `peek`, but records the result."""
        return self.record(self.peek(job, wait=wait).model_copy(update={"actor": actor}))

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Keeps commands out of the journey, for repeats of which only the result matters."""
        self._is_recording = False
        try:
            yield
        finally:
            self._is_recording = True

    def record(self, event: E) -> E:
        return self.journey.record(event) if self._is_recording else event

    def stop(self, job: Job) -> None:
        self._terminal.stop(job)

    def interact(self, *, keyboard: int = 0, screen: int = 1) -> int:
        """Hands the terminal to a person, and returns their shell's exit code. What they do is not recorded."""
        return self._terminal.interact(keyboard=keyboard, screen=screen)

    def resolve(self, path: str) -> str:
        """Returns an absolute path. A relative one starts where the terminal is, as it would for a person."""
        return posixpath.normpath(posixpath.join(self.cwd, self._terminal.expand_home(path)))

    def read(self, path: str, *, limit: int = MAX_FILE_BYTES) -> str:
        data = self._sandbox.read(self.resolve(path), limit=limit)
        return self.journey.redactor.hide(data.decode(errors="replace"))

    def write(self, path: str, text: str, *, actor: Actor = "reader") -> FileWritten:
        path = self.resolve(path)
        self._sandbox.write(path, self._with_secrets(text).encode(errors="replace"))
        return self.journey.record(FileWritten(sandbox=self.name, actor=actor, path=path, text=text))

    def close(self) -> float | None:
        """As `Sandbox.close`."""
        return self._sandbox.close()

    def _with_secrets(self, text: str) -> str:
        """Puts in each value that can stand in any kind of quotes without changing the code around it."""

        def value_of(stand_in: re.Match[str]) -> str:
            value = self._variables.get(stand_in[1], "")
            return value if _PLAIN_VALUE.fullmatch(value) else stand_in[0]

        return _STAND_IN.sub(value_of, text)

    def _announce(self, command: str, actor: Actor) -> None:
        self.record(CommandStarted(sandbox=self.name, actor=actor, command=command))

    def _recorded(self, command: str, actor: Actor, run: Callable[[], CommandResult]) -> CommandRan:
        self._announce(command, actor)
        started = time.monotonic()
        return self.record(self._event(command, actor, run(), started))

    def _event(
        self, command: str, actor: Actor, result: CommandResult, started: float, *, background: bool = False
    ) -> CommandRan:
        return CommandRan(
            sandbox=self.name,
            actor=actor,
            command=command,
            exit_code=result.exit_code,
            stdout=self._text(result.stdout),
            stderr=self._text(result.stderr),
            output_bytes=result.stdout.total + result.stderr.total,
            seconds=round(time.monotonic() - started, 3),
            timed_out=result.timed_out,
            limit=result.limit,
            background=background,
            connections=self.connections_since(started),
        )

    def _text(self, output: Output) -> str:
        redactor = self.journey.redactor
        if not output.dropped:
            return redactor.hide((output.head + output.tail).decode(errors="replace"))
        head, tail = redactor.hide_around_cut(*(part.decode(errors="replace") for part in (output.head, output.tail)))
        return f"{head}\n[{output.dropped:,} bytes left out]\n{tail}"

    def _hide(self, credentials: list[str]) -> None:
        self._credentials += credentials
        self.journey.redactor.add(credentials)

    def _note_pull(self, pull: Pull) -> None:
        self.journey.record(ImagePulling(**pull._asdict()))

    def _note(self, connection: Connection) -> None:
        with self._noting:
            self._last_asked[connection] = time.monotonic()
            if len(self._last_asked) > _MAX_CONNECTIONS:
                del self._last_asked[min(self._last_asked, key=self._last_asked.__getitem__)]
            is_news = connection not in self._hosts and len(self._hosts) < _MAX_CONNECTIONS
            if is_news:
                self._hosts.add(connection)
        if is_news:
            # Nobody would see an error in the proxy's thread. The reader's next event will raise it again.
            with suppress(RunError):
                self.journey.record(HostContacted(sandbox=self.name, connection=connection))
