"""One failure, with all that the journey knows about it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from auditor.config import Runtime
from auditor.instruction import Attempt, Failure, Instruction
from auditor.journey.event import CONFIRM, CONTROL, READER, Event, every, first, within
from auditor.journey.replay_events import InstructionTried
from auditor.journey.run_events import CommandRan, PageRead, RepositoryCloned, RunStarted, SandboxOpened
from auditor.page import Prose
from auditor.readers.literal.reading.installs import install_in, installed_by_setup
from auditor.readers.literal.shell_source import program_of
from auditor.reasons import Reason
from auditor.scorecard import Blame, FindingKind

_BLOCKS_IN_FIRST_EXAMPLE = 3


class Cause(NamedTuple):
    kind: FindingKind
    blame: Blame
    summary: str
    suggestion: str
    basis: str
    decisive: bool = False
    """No guess of ours, and no step left out, could have caused it."""
    group: str = ""
    """Set where failures with different errors are one finding."""
    untested: Reason | None = None
    """Set where the failure does not show that the step fails as the page wrote it."""


class Replay:
    def __init__(self, events: Sequence[Event]) -> None:
        self.tried = within(READER, InstructionTried, events) or within(CONTROL, InstructionTried, events)
        self.tried_again = within(CONFIRM, InstructionTried, events)
        self.attempts = [event.attempt for event in self.tried]
        sandbox = self.tried[0].sandbox if self.tried else READER
        self.commands = {event.id: event for event in every(CommandRan, events)}
        self.setup = [ran for ran in within(sandbox, CommandRan, events) if ran.actor == "setup"]
        opened, start = next(iter(within(sandbox, SandboxOpened, events)), None), first(RunStarted, events)
        self.tools = opened.tools if opened else {}
        runtime = start.audit.runtime if start else Runtime()
        self.is_check = bool(start and start.audit.is_check)
        self.forbids_repeats = bool(runtime.secrets) and not runtime.replay_with_secrets
        self.is_offline = runtime.network == "none"
        reaches_services = runtime.network == "public" or (runtime.network == "packages" and runtime.allowed_hosts)
        self.logs_hosts = opened is None or opened.logs_hosts
        self.may_call_out_unseen = bool(reaches_services) and not self.logs_hosts
        """With no host log, any step may have depended on an outside service."""
        self.has_repository = first(RepositoryCloned, events) is not None
        self._pages = [read.page for read in every(PageRead, events)]

    @cached_property
    def prose(self) -> str:
        return "\n".join(block.text for page in self._pages for block in page.blocks if isinstance(block, Prose))

    @cached_property
    def source(self) -> str:
        return "\n".join(page.source for page in self._pages)

    def cases(self) -> Iterator["Case"]:
        for index, event in enumerate(self.tried):
            if event.attempt.failure:
                again = (other for other in self.tried_again if other.attempt.instruction == event.attempt.instruction)
                yield Case(self, event, event.attempt.failure, self.attempts[:index], next(again, None))


@dataclass(frozen=True)
class Case:
    replay: Replay
    tried: InstructionTried
    failure: Failure
    earlier: list[Attempt]
    again: InstructionTried | None

    @property
    def instruction(self) -> Instruction:
        return self.tried.attempt.instruction

    @property
    def runs(self) -> list[CommandRan]:
        """In both sandboxes."""
        ids = [*self.tried.attempt.events, *(self.again.attempt.events if self.again else ())]
        return [self.replay.commands[id] for id in ids if id in self.replay.commands]

    @cached_property
    def output(self) -> str:
        return "\n".join([*(ran.output for ran in self.runs), self.failure.error])

    @property
    def runtime(self) -> str:
        """The interpreter that the failing step is for."""
        install = install_in(self.instruction.text) if self.instruction.kind == "command" else None
        if install:
            return "python" if install.language == "python" else "node"
        runs_node = program_of(self.instruction.text) in ("node", "npm", "npx")
        return "node" if runs_node or re.search(r"node:internal|node_modules|Node\.js v", self.output) else "python"

    @property
    def failing_example(self) -> Instruction:
        """The file or code that holds the failing line, which an earlier instruction may have written."""
        steps = [*(attempt.instruction for attempt in self.earlier), self.instruction]
        holders = (step for step in steps if step.kind != "command" and self.failure.line in step.lines)
        return next(holders, self.instruction)

    @cached_property
    def installed(self) -> list[str]:
        """Packages that the page, or the audit's set-up, had installed by name when this failed."""
        by_page = (attempt.instruction for attempt in self.earlier if attempt.outcome == "passed")
        return [
            *(package for install in by_page for package in install.packages),
            *installed_by_setup(self.replay.setup),
        ]

    @property
    def in_first_example(self) -> bool:
        """Later ones are often optional, and lean on what their readers are likely to have."""
        steps = [*(attempt.instruction for attempt in self.earlier), self.instruction]
        examples = [step for step in steps if step.kind in ("file", "code") and not step.is_side_track]
        # A settings file often comes first, in a section of its own.
        examples = [step for step in examples if step.language in ("python", "javascript")] or examples
        blocks = list(dict.fromkeys(step.block for step in examples if step.section == examples[0].section))
        opening = [step for step in examples if step.block in blocks[:_BLOCKS_IN_FIRST_EXAMPLE]]
        return not examples or any(step.line <= self.failure.line <= step.end_line for step in opening)

    def error_says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.failure.error, re.M) if self.failure.symptom == "error" else None

    def prose_mentions(self, word: str) -> bool:
        return bool(re.search(rf"(?<![\w-]){re.escape(word).replace('_', '[_-]')}(?![\w-])", self.replay.prose, re.I))


def defect(kind: FindingKind, summary: str, suggestion: str, *, decisive: bool = False) -> Cause:
    basis = "It failed as the page wrote it, and in the same way in a second, fresh sandbox."
    return Cause(kind, "docs", summary, suggestion, basis, decisive)


def open_question(
    kind: FindingKind, summary: str, suggestion: str, *, because: str, untested: Reason | None = None
) -> Cause:
    return Cause(kind, "undetermined", summary, suggestion, because, untested=untested)
