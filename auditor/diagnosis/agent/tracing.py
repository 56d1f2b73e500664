"""Where each of an agent's commands and files came from: the docs, the repository, an error message, or nothing."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from auditor.actions import Action, actions_of, gists_of, lines_of, relative, without_print
from auditor.diagnosis.agent.quotes import locate
from auditor.diagnosis.agent.subjects import asks_for, is_named_in, subjects_of
from auditor.diagnosis.journey_facts import plans_of
from auditor.ecosystems import install_in
from auditor.journey.agent_events import ToolCalled
from auditor.journey.event import READER, Event, every, first, within
from auditor.journey.run_events import CommandRan, PageRead, RepositoryCloned
from auditor.page import Code, Page, Prose
from auditor.scorecard import Trace
from auditor.steps import Step

# Each agent names its tools and their arguments in its own way.
_PLACES = ("path", "command", "cmd")
_WRITING_TOOLS = ("write", "edit", "patch", "replace")
_MAX_REMEMBERED_FAILURES = 5


def traces_of(events: Sequence[Event]) -> tuple[Trace, ...]:
    tracer = Tracer(events)
    return tuple(tracer.trace(action) for action in actions_of(events) if not action.only_looks)


class Tracer:
    """Only what the agent had seen by then can be a source."""

    def __init__(self, events: Sequence[Event]) -> None:
        steps = [step for plan in plans_of(events) for step in plan.steps]
        self._pages = [(read.id, PageIndex(read.page, steps)) for read in every(PageRead, events)]
        self._failures = [ran for ran in within(READER, CommandRan, events) if ran.exit_code]
        clone = first(RepositoryCloned, events)
        self._tracked = set(clone.files) if clone else set()
        calls = every(ToolCalled, events)
        self._files_seen = [call for call in calls if call.ok and self._names_a_tracked_file(call)]

    def trace(self, action: Action) -> Trace:
        shown = relative(action.path) or action.text
        known = [index for read_at, index in self._pages if read_at < action.event]
        if place := next(filter(None, (index.place_of(action) for index in known)), None):
            origin: Literal["docs", "docs_changed"] = "docs_changed" if _rewrites(action, known) else "docs"
            return Trace(event=action.event, text=shown, origin=origin, page=place[0], line=place[1])
        if self._is_from_repository(action):
            return Trace(event=action.event, text=shown, origin="repository")
        return Trace(event=action.event, text=shown, origin="error" if self._is_from_error(action) else "nothing")

    def _names_a_tracked_file(self, call: ToolCalled) -> bool:
        places = (value for name, value in call.arguments.items() if any(part in name.lower() for part in _PLACES))
        words = [word for value in places for word in str(value).split()]
        writes = any(part in call.tool.lower() for part in _WRITING_TOOLS)
        return not writes and any(_in_repository(word) in self._tracked for word in words)

    def _is_from_repository(self, action: Action) -> bool:
        if action.is_command and any(_in_repository(word) in self._tracked for word in action.command.words):
            return True
        seen = "\n".join(call.result for call in self._files_seen if call.id < action.event)
        return action.text in seen if action.is_command else _is_mostly_in(lines_of(action.text), set(lines_of(seen)))

    def _is_from_error(self, action: Action) -> bool:
        earlier = [ran for ran in self._failures if ran.id < action.event][-_MAX_REMEMBERED_FAILURES:]
        if action.is_command and any(action.text in ran.command for ran in earlier):
            return False  # An error that echoes a command did not suggest it.
        return any(is_named_in(ran.output, action) for ran in earlier)


class PageIndex:
    def __init__(self, page: Page, planned: Sequence[Step]) -> None:
        self.page = page
        self.steps = [step for step in planned if step.shown_on == page.url]

    def place_of(self, action: Action) -> tuple[str, int] | None:
        if action.is_command and (step := self._commands.get(action.gist)):
            return step.page, step.line
        if action.is_command and (passage := locate(f"`{action.text}`", [self.page])):
            return passage.page, passage.line
        if action.is_code and action.path:
            return self._shows_the_code(action)
        return self._shows_the_code(action) or self._installs_the_same(action) or self._asks_in_prose(action)

    @cached_property
    def _commands(self) -> dict[str, Step]:
        return {command: step for step in reversed(self.steps) for command in gists_of(step)}

    @cached_property
    def _blocks(self) -> list[tuple[Code, set[str]]]:
        return [(block, set(lines_of(block.text))) for block in self.page.blocks if isinstance(block, Code)]

    @cached_property
    def code_lines(self) -> set[str]:
        return {line for _, shown in self._blocks for line in shown}

    def _shows_the_code(self, action: Action) -> tuple[str, int] | None:
        lines = lines_of(action.code)
        if not _is_mostly_in(lines, self.code_lines):
            return None
        block, _ = max(self._blocks, key=lambda known: len(known[1].intersection(lines)))
        return block.source, block.lines[0]

    def _installs_the_same(self, action: Action) -> tuple[str, int] | None:
        wanted = action.install
        if not wanted or not wanted.requirements:
            return None
        installs = ((step, install_in(command)) for command, step in self._commands.items())
        offered = {name: step for step, install in installs if install for name in install.requirements}
        if not offered.keys() >= set(wanted.requirements):
            return None
        return offered[wanted.requirements[0]].page, offered[wanted.requirements[0]].line

    def _asks_in_prose(self, action: Action) -> tuple[str, int] | None:
        installed = {package for step in self.steps for package in step.packages}
        if (subjects := subjects_of(action)) and installed.issuperset(subjects):
            return None  # The words are about the page's own install, which this one varies.
        prose = (block for block in self.page.blocks if isinstance(block, Prose))
        asking = (block for block in prose if asks_for(block.text, action, self._commands))
        return next(((self.page.url, block.line) for block in asking), None)


def _rewrites(action: Action, pages: Sequence[PageIndex]) -> bool:
    """True for a program or a file with a line that no page has. A script may print what a session echoes."""
    if action.is_command and not action.is_code:
        return False
    shown = {line for page in pages for line in page.code_lines}
    lines = lines_of(action.code)
    own = [line for line in lines if shown.isdisjoint(without_print(line))]
    return 0 < len(own) < len(lines)


def _is_mostly_in(lines: list[str], source: set[str]) -> bool:
    return bool(lines) and 2 * sum(line in source for line in lines) >= len(lines)


def _in_repository(path: str) -> str:
    return relative(path).removeprefix("./")
