"""A replay of the page, watched for what a check would need to do each step again."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.journey.event import every
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import CommandRan
from auditor.readers.literal import replay
from auditor.readers.literal.shell_source import program_of, steps_of
from auditor.sandbox.protocol import REPOSITORY
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace

_LIST_FILES = (
    f"cd {REPOSITORY} && find . -maxdepth 4 \\( -name node_modules -o -name __pycache__ -o -name '.?*' "
    "-o -type d -exec test -f '{}/pyvenv.cfg' \\; \\) -prune -o -type f -printf '%P\\n' | sort | head -n 500"
)


@dataclass(frozen=True)
class Step:
    attempt: Attempt
    folder: str
    """Where the terminal stood, from the folder in which checks start."""
    exports: tuple[str, ...]
    """The page's `export` commands so far, which a check's fresh shell lacks."""
    runs: tuple[CommandRan, ...]
    answers: dict[str, str]
    """If it started a server: what that said at each URL."""

    @property
    def step(self) -> Step:
        return self.attempt.step

    @property
    def passed(self) -> bool:
        return self.attempt.outcome == "passed"

    @property
    def printed(self) -> str:
        return self.runs[-1].output if self.runs else ""

    def in_place(self, command: str) -> str:
        return " && ".join([*self.exports, self.in_folder(command)])

    def in_folder(self, command: str) -> str:
        return command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {command}"


def try_page(steps: Sequence[Step], workspace: Workspace, *, deadline: float) -> list[Step]:
    steps: list[Step] = []

    def watched() -> Iterator[Step]:
        """The replay asks for the next step when the last is done, and while its server still runs."""
        exports: list[str] = []
        for step in steps:
            folder, known = posixpath.relpath(workspace.cwd, REPOSITORY), len(workspace.journey.events)
            yield step
            news = workspace.journey.events[known:]
            attempt = every(StepTried, news)[-1].attempt.model_copy(update={"step": step})
            runs = tuple(ran for ran in every(CommandRan, news) if ran.command == step.text)
            answers = {url: _fetch(url, workspace) for url in attempt.urls}
            steps.append(Step(attempt, folder, tuple(exports), runs, answers))
            if step.kind == "command" and attempt.outcome == "passed":
                exports += (part for part in steps_of(step.text) if program_of(part) == "export")

    replay(watched(), workspace, deadline=deadline)
    return steps


def files_in(workspace: Workspace) -> list[str]:
    """Without what installers put there."""
    return (workspace.look(_LIST_FILES) or "").splitlines()


def _fetch(url: str, workspace: Workspace) -> str:
    return workspace.look(f"curl -s --noproxy '*' --max-time 10 {shlex.quote(url)}") or ""
