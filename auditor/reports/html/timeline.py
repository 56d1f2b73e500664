"""Splits the journey into chapters: the reader's own, then one for each replay and trial.

A command is never green, since it can exit with 0 after a crash or the wrong output. Green is for a check or a fix.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from itertools import filterfalse
from typing import NamedTuple

from auditor.diagnosis.journey_facts import pages_read, unfinished_commands
from auditor.journey.agent_events import Answered, FindingReported, ModelCalled, ToolCalled
from auditor.journey.event import PRECHECK, READER, Event, SandboxEvent, every
from auditor.journey.experiment_events import FixTried
from auditor.journey.run_events import (
    Actor,
    CheckRan,
    CommandRan,
    CommandStarted,
    FileWritten,
    PageFailed,
    RunEnded,
    SandboxOpened,
    SandboxRestored,
)
from auditor.page import Code
from auditor.reports.narration import Echoes, Narrator, describe_call, first_line, hidden_error, is_trial
from auditor.reports.wording import Tone, dollars
from auditor.sandbox.contract import REPOSITORY
from auditor.scorecard import Trace
from auditor.stops import POLICIES
from auditor.text import one_line

MAX_ENTRIES = 400
_MAX_CAPTION = 160
_DEEDS = (CommandRan, FileWritten, FindingReported, Answered)
_MAX_LINES = 1000


class Description(NamedTuple):
    label: str
    title: str
    body: str = ""
    """The text shown when the entry is expanded. A title too long for one line is repeated before it."""
    note: str = ""
    tone: Tone = "neutral"
    is_code: bool = False

    @property
    def caption(self) -> str:
        return one_line(first_line(self.title), _MAX_CAPTION)

    @property
    def is_cut(self) -> bool:
        return self.caption != one_line(self.title)


@dataclass(frozen=True)
class Entry:
    id: int
    at: float
    told: Description
    left_out_before: int = 0


@dataclass
class Chapter:
    title: str
    is_trial: bool = False
    entries: list[Entry] = field(default_factory=list)
    result: Description | None = None
    """For a trial of a change: what was changed, and how that came out."""


def chapters_of(events: Sequence[Event], *, cited: Collection[int]) -> list[Chapter]:
    """Groups the events by sandbox, since sandboxes work in parallel and their events interleave."""
    narrator, echoes = Narrator(), Echoes(*_DEEDS)
    chapters = [Chapter("The reader's journey")]
    current = {READER: chapters[0]}
    unfinished = {started.id for started in unfinished_commands(events)}
    for event in filterfalse(echoes.is_echo, events):
        sandbox = event.sandbox if isinstance(event, SandboxEvent) else READER
        if isinstance(event, SandboxOpened | SandboxRestored) and sandbox != READER:
            current[sandbox] = Chapter(narrator.tell(event), is_trial(sandbox))
            chapters.append(current[sandbox])
        elif told := _in_the_sandbox(event, unfinished) or _from_the_model(event) or _of_the_run(event, narrator):
            chapter = current.get(sandbox, chapters[0])
            chapter.entries.append(Entry(event.id, event.at, told))
            if isinstance(event, FixTried):
                changed = "\n".join(change.path or change.new or f"without {change.old}" for change in event.changes)
                chapter.result = told._replace(title=changed or event.summary)
    return _bounded(chapters, cited)


def _bounded(chapters: list[Chapter], cited: Collection[int]) -> list[Chapter]:
    """Shortens a long journey to its beginning, its end, and the events that findings cite."""
    ids = [entry.id for chapter in chapters for entry in chapter.entries]
    ends = [chapter.entries[-1].id for chapter in chapters if chapter.entries]
    own = [entry.id for entry in chapters[0].entries]
    wanted = dict.fromkeys([*(id_ for id_ in ids if id_ in cited), *own[-MAX_ENTRIES // 4 :], *ends, *ids])
    kept = set(list(wanted)[:MAX_ENTRIES])
    for chapter in chapters:
        entries, chapter.entries, left_out = chapter.entries, [], 0
        for entry in entries:
            if entry.id in kept:
                chapter.entries.append(replace(entry, left_out_before=left_out))
            left_out = 0 if entry.id in kept else left_out + 1
    return [chapter for chapter in chapters if chapter.entries]


def _in_the_sandbox(event: Event, unfinished: Collection[int]) -> Description | None:
    match event:
        case CommandStarted() if event.id in unfinished:
            return Description(_label(event.actor), event.command, note="did not finish", tone="warning", is_code=True)
        case CommandRan():
            return Description(_label(event.actor), event.command, event.output, *_ending(event), is_code=True)
        case FileWritten():
            return Description("write", event.path.removeprefix(f"{REPOSITORY}/"), event.text, "saved", is_code=True)
        case CheckRan():
            return _check(event)
        case FixTried(problem=""):
            return Description("fix", event.summary, _changes(event), "the step passed", "good")
        case FixTried():
            body = f"{_changes(event)}\nWith it, {event.problem}".strip()
            return Description("fix", event.summary, body, "not enough", "warning")
    return None


def _changes(trial: FixTried) -> str:
    sides = (side for change in trial.changes for side in (("-", change.old), ("+", change.path or change.new)))
    return "\n".join(f"{sign} {line}" for sign, text in sides for line in text.splitlines())


def _label(actor: Actor) -> str:
    return {"reader": "run", "auditor": "look"}.get(actor, actor)


def _ending(ran: CommandRan) -> tuple[str, Tone]:
    if ran.exit_code:
        is_expected = ran.sandbox == PRECHECK and ran.actor == "check"
        return f"exit {ran.exit_code}", "neutral" if is_expected else "bad"
    if ran.ok and hidden_error(ran):
        return "exit 0, with an error", "warning"
    if ran.ok:
        return f"exit 0 · {ran.seconds:.1f} s", "neutral"
    if ran.timed_out:
        return f"stopped after {ran.seconds:.0f} s", "bad"
    return "still running" if ran.background else "stopped", "neutral"


def _check(ran: CheckRan) -> Description:
    title, body = f"Check {ran.index + 1}", "" if ran.passed else ran.output
    tone: Tone
    if ran.sandbox == PRECHECK:
        note, tone = ("passes already", "warning") if ran.passed else ("fails, as it should", "neutral")
    else:
        note, tone = ("passed", "good") if ran.passed else ("failed", "bad")
    return Description("result", title, body, note, tone)


def _from_the_model(event: Event) -> Description | None:
    match event:
        case ModelCalled():
            title = event.text.strip() or f"Called {', '.join(event.tools) or 'no tool'}"
            cost = "" if event.usd is None else dollars(event.usd)
            return Description(f"turn {event.step}" if event.step else "probe", title, note=cost)
        case ToolCalled(ok=True):
            return Description("tool", describe_call(event), event.result, is_code=True)
        case ToolCalled():
            return Description("tool", describe_call(event), event.result, "failed", "warning", is_code=True)
        case FindingReported():
            return Description("opinion", event.summary, f"{event.quote}\n\n{event.suggestion}", tone="warning")
        case Answered():
            return Description("answer", event.answer)
    return None


def _of_the_run(event: Event, narrator: Narrator) -> Description | None:
    if isinstance(event, RunEnded):
        return Description("end", POLICIES[event.stop].meaning, event.detail)
    # A command is shown once, when it has finished.
    if isinstance(event, CommandStarted) or not (line := narrator.tell(event)):
        return None
    return Description("", line, tone="warning" if isinstance(event, PageFailed) else "neutral")


def rewrites_of(traces: Sequence[Trace], events: Sequence[Event]) -> dict[int, str]:
    """Returns a diff against the docs' block for each event in which an agent changed one."""
    texts = {ran.id: ran.command for ran in every(CommandRan, events)}
    texts |= {written.id: written.text for written in every(FileWritten, events)}
    blocks = [block for page in pages_read(events) for block in page.blocks if isinstance(block, Code)]
    diffs = {}
    for trace in traces:
        if trace.origin == "docs_changed" and trace.event in texts:
            sources = (block for block in blocks if block.source == trace.page and trace.line in block.lines)
            if block := next(sources, None):
                diffs[trace.event] = _diff(block.text, texts[trace.event])
    return diffs


def _diff(old: str, new: str) -> str:
    lines = unified_diff(old.splitlines()[:_MAX_LINES], new.splitlines()[:_MAX_LINES], lineterm="", n=1)
    return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])
