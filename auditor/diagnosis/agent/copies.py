"""The agent's copy of the page's code and files, compared with what the replay had."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.actions import PRINTS, Action, line_gist, lines_of
from auditor.diagnosis.failure_cases import FailureCase
from auditor.steps import Step


@dataclass(frozen=True)
class Copies:
    case: FailureCase
    actions: Sequence[Action]

    @cached_property
    def replayed(self) -> list[Step]:
        """What the replay had carried out, ending with the step that failed."""
        earlier = [attempt.step for attempt in self.case.earlier if attempt.outcome != "skipped"]
        return [*earlier, self.case.step]

    @cached_property
    def page_files(self) -> dict[str, str]:
        """By name, what the page had put in each file by then."""
        files: dict[str, str] = {}
        for step in self.replayed:
            if step.kind == "file":
                name = posixpath.basename(step.path)
                files[name] = (
                    f"{files.get(name, '')}\n{step.text}" if step.edit not in ("replace", "merge") else step.text
                )
        return files

    @cached_property
    def page_lines(self) -> set[str]:
        return {line for step in self.replayed for line in lines_of(step.text)}

    def before(self, run: Action) -> Sequence[Action]:
        return self.actions[: self.actions.index(run)]

    def version_of(self, name: str, run: Action) -> Action | None:
        """The last write or edit of a file before a command."""
        return next(
            (action for action in reversed(self.before(run)) if action.name == name or action.edits(name)), None
        )

    def sources_of(self, run: Action) -> list[Action]:
        """The code that a command ran: files that it names, then the page's files, else its own text."""
        named = sorted({action.name for action in self.actions if action.path and run.names(action.name)})
        names = named if self.case.step.kind == "code" else dict.fromkeys([*named, *self.page_files])
        return [version for name in names if (version := self.version_of(name, run))] or [run]

    def renamed_in(self, run: Action) -> dict[str, str]:
        """The agent's name for the page's program, if it gave the page's command with no other change."""
        given = Action(0, self.case.step.text)
        ours, theirs = given.file_run, run.file_run.removeprefix("./")
        is_the_same_otherwise = given.gist.replace(ours, theirs) == run.gist
        if posixpath.basename(ours) not in self.page_files or not theirs or not is_the_same_otherwise:
            return {}
        # If the replay never found the program, its name or place is the very thing in question.
        if self.case.failure.quote == self.case.step.text and self.case.failure.symptom == "error":
            return {}
        return {posixpath.basename(ours): posixpath.basename(theirs)}

    def has_the_session(self, run: Action) -> bool:
        """It ran the failing code, with nothing of its own ahead of it."""
        program = "\n".join(source.code for source in self.sources_of(run))
        return holds(program, self.case.step.text) and not self.added_to(program)

    def has_the_files(self, run: Action) -> bool:
        renamed = self.renamed_in(run)
        return all(self._is_as_on_the_page(name, renamed.get(name, name), run) for name in self.page_files)

    def added_to(self, program: str) -> list[str]:
        """The agent's own lines, down to the failing statement. Prints change nothing."""
        lines = [line.strip() for line in program.split("\n")]
        statement = self.case.failure.quote.strip().partition("\n")[0]
        end = next((index for index, line in enumerate(lines) if holds(line, statement)), len(lines))
        own = (line for line in lines[:end] if line_gist(line) and line_gist(line) not in self.page_lines)
        return [line for line in own if not line.startswith(PRINTS)]

    def _is_as_on_the_page(self, name: str, own_name: str, run: Action) -> bool:
        version, text = self.version_of(own_name, run), self.page_files[name]
        if version is None:
            # A file that the agent never wrote has no part in its success, and must have had none in the failure.
            return name not in f"{self.case.step.text}\n{self.case.output}"
        if version.is_command:
            return False
        if name.endswith(".json"):
            return _is_the_same_json(version.text, text)
        shown = lines_of(text)
        return shown == [line for line in lines_of(version.text) if line in shown or not line.startswith(PRINTS)]


def holds(program: str, statement: str) -> bool:
    """Every line of the statement is in the program, perhaps inside a call that prints it."""
    copy, lines = "\n".join(lines_of(program)), lines_of(statement)
    return bool(lines) and all(re.search(_whole(line), copy) for line in lines)


def _is_the_same_json(one: str, other: str) -> bool:
    try:
        return bool(json.loads(one) == json.loads(other))
    except ValueError:
        return lines_of(one) == lines_of(other)


def _whole(line: str) -> str:
    """`math.p` is not in `math.pi`, nor `f.read` in `f.read()`."""
    ending = r"(?![\w.(\[])" if line[-1].isalnum() or line[-1] == "_" else ""
    return rf"(?<![\w.]){re.escape(line)}{ending}"
