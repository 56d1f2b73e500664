"""Describes a journey live, with one line for each event."""

import re

from auditor.journey.agent_events import ModelCalled, ModelRetried, ToolCalled
from auditor.journey.event import CONFIRM, CONTROL, PRECHECK, READER, Event
from auditor.journey.experiment_events import FixTried, ReleasesTried
from auditor.journey.run_events import (
    CheckRan,
    CommandRan,
    CommandStarted,
    FileWritten,
    ImagePulling,
    PageFailed,
    PageRead,
    PagesOrdered,
    RunStarted,
    SandboxOpened,
    SandboxRestored,
    ServiceStarted,
)
from auditor.reports.wording import dollars
from auditor.sandbox.contract import REPOSITORY
from auditor.text import one_line

_MAX_LINE_LENGTH = 200
_ERROR_LINE = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_STACK = re.compile(r'^ +(?:at .*:\d+|File ".*", line \d+)', re.MULTILINE)
_PURPOSES = {
    PRECHECK: "Trying the checks in an untouched sandbox",
    CONTROL: "Replaying the page word for word, as a control",
    CONFIRM: "Trying what failed again, from a clean state",
}
_TRIALS = {"steps": "the agent's own steps added", "fix": "a change", "release": "an earlier release"}


class Echoes:
    """Spots tool calls that need no line, because the event for what they did has been shown already."""

    def __init__(self, *deeds: type[Event]) -> None:
        self._deeds, self._has_deed = deeds, False

    def is_echo(self, event: Event) -> bool:
        """True if the event is such a tool call. Call it for every event, in order."""
        had_deed = self._has_deed
        if isinstance(event, ModelCalled | ToolCalled):
            self._has_deed = False
        elif isinstance(event, self._deeds) and getattr(event, "sandbox", READER) == READER:
            self._has_deed = True
        return had_deed and isinstance(event, ToolCalled)


class Narrator:
    def __init__(self) -> None:
        self._step = self._max_steps = 0
        self._usd: float | None = 0.0
        self._echoes = Echoes(CommandRan, FileWritten)
        self._trials = 0
        self._replayed: set[str] = set()

    @property
    def tally(self) -> str:
        """The turn and the cost so far, once a model has been called."""
        turn = f"{self._step}/{self._max_steps}" if self._max_steps else self._step
        return f"turn {turn} · {dollars(self._usd)}" if self._step else ""

    def tell(self, event: Event) -> str:
        """Returns the line for an event, or "" if it is not worth one."""
        if isinstance(event, RunStarted):
            self._max_steps = event.audit.runtime.max_steps
        if isinstance(event, ModelCalled):
            self._step = event.step or self._step
            self._usd = None if event.usd is None or self._usd is None else self._usd + event.usd
        if self._echoes.is_echo(event):
            return ""
        if isinstance(event, SandboxOpened | SandboxRestored) and event.sandbox != READER:
            return self._purpose(event.sandbox)
        return one_line(_about_the_run(event) or _about_the_sandbox(event), _MAX_LINE_LENGTH)

    def _purpose(self, sandbox: str) -> str:
        kind, is_repeated = sandbox.partition("-")[0], sandbox in self._replayed
        self._replayed.add(sandbox)
        if is_trial(sandbox):
            self._trials += 1
            return f"Trial {self._trials}, with {_TRIALS[kind]}"
        if sandbox == CONTROL and is_repeated:
            return "Replaying the page again, as the agent read it"
        return _PURPOSES.get(kind, "Opening a fresh sandbox")


def is_trial(sandbox: str) -> bool:
    return sandbox.partition("-")[0] in _TRIALS


def first_line(text: str) -> str:
    """Returns the first line, with an ellipsis if there are more. Joined lines would read as a different command."""
    first, _, more = text.strip().partition("\n")
    return f"{first} …" if more else first


def describe_call(call: ToolCalled) -> str:
    return f"{call.tool} {next(iter(call.arguments.values()), '')}"


def hidden_error(ran: CommandRan) -> str:
    """Returns the error of a crash that a pipe or a handler may have kept out of the exit code, or ""."""
    return _error_summary(ran.output) if _STACK.search(ran.output) and _ERROR_LINE.search(ran.output) else ""


def _about_the_run(event: Event) -> str:
    match event:
        case PageRead(page=page):
            return f"Read {page.url}"
        case PagesOrdered():
            return f"Following the pages in the order of {' and '.join(event.sources)}"
        case PageFailed():
            return f"Could not read {event.url}: {event.detail}"
        case ModelRetried():
            return f"Asking the model again in {event.wait_seconds:.0f} s: {event.reason}"
        case ToolCalled():
            return describe_call(event) + ("" if event.ok else " (failed)")
        case ImagePulling(layers=0):
            return f"Pulling the image {event.image}, which only the first run does"
        case ImagePulling():
            return f"Pulling: {event.downloaded_bytes / 1e6:,.0f} MB, {event.layers_done} of {event.layers} layers done"
        case SandboxOpened() if event.prepared_for:
            return f"Started from a checkpoint. The commands up to it were run once, for {event.prepared_for}"
        case SandboxOpened():
            return f"Started a clean sandbox: {', '.join(filter(None, [event.backend, event.image]))}"
        case ReleasesTried():
            return f"The step passes with {event.package} {event.last_good}"
        case FixTried():
            return f"{'Not enough' if event.problem else 'The step passed with this change'}: {event.summary}"
    return ""


def _about_the_sandbox(event: Event) -> str:
    if getattr(event, "sandbox", None) != READER:
        return ""
    match event:
        case ServiceStarted():
            return f"Warning: {event.problem}" if event.problem else f"Started {event.description}"
        case CommandStarted(actor="reader" | "setup"):
            return f"$ {first_line(event.command)}"
        case CommandRan(actor="reader" | "setup", timed_out=True):
            return f"↳ stopped after {event.seconds:.0f} s"
        case CommandRan(actor="reader" | "setup") if event.exit_code:
            return f"↳ exit {event.exit_code}: {_error_summary(event.output)}"
        case CommandRan(actor="reader" | "setup", exit_code=0) if error := hidden_error(event):
            return f"↳ exit 0, but it printed: {error}"
        case FileWritten(actor="reader"):
            return f"Wrote {event.path.removeprefix(f'{REPOSITORY}/')}"
        case CheckRan():
            return f"Check {event.index + 1} {'passed' if event.passed else 'failed'}"
    return ""


def _error_summary(output: str) -> str:
    """Returns the last line that looks like an error, or else the last line.

    Node prints its version after the error.
    """
    errors: list[str] = _ERROR_LINE.findall(output)
    return errors[-1] if errors else output.strip().rpartition("\n")[2]
