"""Replays a page, and notes for each step what a check would need in order to repeat it."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from auditor import shell
from auditor.diagnosis.dependencies import line_needed
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.event import every
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import CommandRan
from auditor.reasons import Reason
from auditor.replay import replay
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace

_LIST_FILES = (
    f"cd {REPOSITORY} && find . -maxdepth 4 \\( -name node_modules -o -name __pycache__ -o -name '.?*' "
    "-o -type d -exec test -f '{}/pyvenv.cfg' \\; \\) -prune -o -type f -printf '%P\\n' | sort | head -n 500"
)


@dataclass(frozen=True)
class WatchedStep:
    step: Step
    attempt: Attempt
    folder: str
    """The terminal's working directory, relative to the folder in which checks start."""
    exports: tuple[str, ...]
    """The page's `export` commands so far, which a check's fresh shell lacks."""
    runs: tuple[CommandRan, ...]
    answers: dict[str, str]
    """The response at each URL that the step served or visited."""
    is_blocked: bool = False
    """It could not work because an earlier step failed."""

    @property
    def passed(self) -> bool:
        return self.attempt.outcome == "passed"

    @property
    def is_broken(self) -> bool:
        return bool(self.attempt.failure) or self.is_blocked

    @property
    def printed(self) -> str:
        return self.runs[-1].output if self.runs else ""

    def in_place(self, command: str) -> str:
        """Returns the command, preceded by what restores this step's variables and folder."""
        return " && ".join([*self.exports, self.in_folder(command)])

    def in_folder(self, command: str) -> str:
        return command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {command}"


def watch_replay(steps: Sequence[Step], workspace: Workspace, *, deadline: float) -> list[WatchedStep]:
    watched: list[WatchedStep] = []

    def one_by_one() -> Iterator[Step]:
        # The replay asks for the next step once the last is done, and while any server still runs.
        exports: list[str] = []
        for step in steps:
            folder, known = posixpath.relpath(workspace.cwd, REPOSITORY), len(workspace.journey.events)
            yield step
            news = workspace.journey.events[known:]
            attempt = every(StepTried, news)[-1].attempt
            runs = tuple(ran for ran in every(CommandRan, news) if ran.command == step.text)
            urls = [step.text] if step.kind == "visit" and attempt.outcome == "passed" else attempt.urls
            answers = {url: _fetch(url, workspace) for url in urls}
            watched.append(WatchedStep(step, attempt, folder, tuple(exports), runs, answers))
            if step.kind == "command" and attempt.outcome == "passed":
                exports += (command.text for command in shell.commands_in(step.text) if command.program == "export")

    replay(one_by_one(), workspace, deadline=deadline)
    attempts = Replay(workspace.journey.events, workspace.name).attempts
    failed_lines = {line for each in attempts if each.failure for line in (each.failure.line, each.step.line)}
    return [
        replace(each, attempt=attempt, is_blocked=_needed_line(attempt) in failed_lines)
        for each, attempt in zip(watched, attempts, strict=True)
    ]


def files_in(workspace: Workspace) -> list[str]:
    """Lists the workspace's files, leaving out what installers put there."""
    return (workspace.look(_LIST_FILES) or "").splitlines()


def _needed_line(attempt: Attempt) -> int | None:
    return line_needed(attempt.why) if attempt.why and attempt.why.reason is Reason.NEEDS_STEP else None


def _fetch(url: str, workspace: Workspace) -> str:
    return workspace.look(f"curl -s -g --noproxy '*' --max-time 10 {shlex.quote(url)}") or ""
