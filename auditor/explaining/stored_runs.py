"""A stored run as numbered text files, which a model can read, search and cite. Nothing else is read from the disk."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from auditor.actions import actions_of
from auditor.config import Audit
from auditor.diagnosis.journey_facts import pages_read, start_of
from auditor.errors import UsageError
from auditor.journey.agent_events import AgentBriefed, ModelCalled, SkillsGiven, ToolCalled
from auditor.journey.event import CONTROL, READER, Event, SandboxEvent, every, within
from auditor.journey.experiment_events import FixTried, ReleasesTried
from auditor.journey.inspection_events import NamesSearched
from auditor.journey.log import read_journey
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import (
    CheckRan,
    CommandRan,
    FileEdited,
    FileWritten,
    PackagesListed,
    PageFailed,
    ReaderStopped,
    RunEnded,
)
from auditor.page import Code, Page
from auditor.reports.folder import JOURNEY
from auditor.reports.markdown_report import render_markdown
from auditor.sandbox.contract import REPOSITORY
from auditor.scorecard import Scorecard
from auditor.suite.stored_results import read_results

Lines = dict[int, str]
"""A file's text by line. In a journey, each event's by its id."""
EVENTS, PAGES, SOLUTION, REFERENCE, GIVEN = "journey", "pages/", "solution/", "reference/", "given/"

_ALWAYS_SHOWN = (AgentBriefed, FileEdited, PageFailed, ReaderStopped, NamesSearched, FixTried, ReleasesTried, RunEnded)


class StoredRun:
    def __init__(self, name: str, folder: Path, card: Scorecard) -> None:
        self.name, self.card, self._folder = name, card, folder

    @cached_property
    def events(self) -> list[Event]:
        return read_journey(self._folder / JOURNEY)

    @property
    def audit(self) -> Audit:
        return start_of(self.events).audit

    @cached_property
    def solution(self) -> dict[str, str]:
        """The files that an agent wrote in the repository, as it left them."""
        actions = actions_of(self.events) if self.audit.runtime.has_agent else []
        written = (action for action in actions if action.path.startswith(f"{REPOSITORY}/"))
        return {action.path.removeprefix(f"{REPOSITORY}/"): action.text for action in written}

    @property
    def was_configured(self) -> bool:
        return any(self._given())

    @cached_property
    def files(self) -> dict[str, Lines]:
        reference = self.audit.reference
        texts = {
            "report.md": render_markdown(self.card),
            **{SOLUTION + path: text for path, text in self.solution.items()},
            **{REFERENCE + path: text for path, text in (reference.files if reference else {}).items()},
            **{GIVEN + path: text for path, text in self._given()},
        }
        files = {EVENTS: {event.id: _as_text(event) for event in self.events if self._matters(event)}}
        for page in pages_read(self.events):
            for name, lines in _files_of(page).items():
                files.setdefault(PAGES + name, {}).update(lines)
        return files | {name: _numbered(text) for name, text in texts.items()}

    def _given(self) -> Iterator[tuple[str, str]]:
        for written in within(READER, FileWritten, self.events):
            if written.actor == "setup":
                yield written.path.removeprefix(f"{REPOSITORY}/"), written.text
        for given in every(SkillsGiven, self.events):
            yield from given.files.items()
        if servers := self.audit.runtime.model_dump(exclude_defaults=True).get("mcp_servers"):
            yield "mcp_servers.json", json.dumps(servers, indent=2)

    def _matters(self, event: Event) -> bool:
        """Leaves out what repeats another event, and what went well in a replay."""
        if isinstance(event, ToolCalled):
            return bool(event.step)
        if isinstance(event, ModelCalled):
            return bool(event.step and event.text)
        if isinstance(event, _ALWAYS_SHOWN) or any(event.id in finding.events for finding in self.card.findings):
            return True
        if isinstance(event, StepTried):
            return bool(event.attempt.failure) and event.sandbox in (READER, CONTROL)
        if not isinstance(event, SandboxEvent) or event.sandbox != READER:
            return False
        if isinstance(event, CommandRan | FileWritten):
            return event.actor == "setup" or (event.actor == "reader" and self.audit.runtime.reader != "agent")
        return isinstance(event, CheckRan | PackagesListed)


def read_stored_runs(folder: Path) -> list[StoredRun]:
    made = read_results(folder).runs.values()
    if not made:
        raise UsageError(f"{folder}: the suite has made no run")
    return [StoredRun(Path(run.path).name or "run", folder / run.path, run.last) for run in made]


def _numbered(text: str) -> Lines:
    return {number: line.removesuffix("\r") for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)}


def _files_of(page: Page) -> dict[str, Lines]:
    """Returns the page, and the code that it includes. Of HTML, only what a visitor reads."""
    is_html = page.format == "html"
    files = {page.url: {} if is_html else _numbered(page.source)}
    for block in page.blocks:
        name, texts = page.url, [(block.line, block.text)]
        if isinstance(block, Code):
            name, texts = block.source, list(zip(block.lines, block.text.split("\n"), strict=False))
        if name == page.url and not is_html:
            continue
        for number, text in texts:
            lines = files.setdefault(name, {})
            lines[number] = f"{lines[number]}\n{text}" if is_html and number in lines else text
    return files


def _as_text(event: Event) -> str:
    if isinstance(event, ToolCalled):
        return "\n".join([event.tool, *_fields(event.arguments), *_fields({"result": event.result})])
    if isinstance(event, ModelCalled):
        return f"the model said: {event.text}"
    fields = event.model_dump(mode="json", exclude_defaults=True, exclude={"id", "at", "seconds", "output_bytes"})
    if isinstance(event, StepTried):
        fields = {"sandbox": event.sandbox, "step": event.attempt.step.text, **fields["attempt"].get("failure", {})}
    if isinstance(event, CheckRan):
        fields = {"check": event.index + 1, "passed": event.passed, "output": event.output}
    return "\n".join([type(event).model_fields["type"].default, *_fields(fields)])


def _fields(fields: Mapping[str, object]) -> Iterator[str]:
    for name, value in fields.items():
        with suppress(TypeError):
            value = "\n".join(value) if isinstance(value, list) else value
        if value != "":
            yield f"{name}: {value}"
