"""What an agent saw when it ran the page's own text. That tests a step, whatever the replay made of it."""

import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from auditor.actions import PRINTS, Action, gists_of, line_gist, lines_of
from auditor.diagnosis.agent.copies import holds
from auditor.diagnosis.agent.route import taken_at
from auditor.ecosystems import analyze, ecosystem_of, language_of_file, parse_error
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError, complains
from auditor.ecosystems.protocol import Role
from auditor.outputs import compare, shows_failure
from auditor.plan.placeholders import placeholder_in_text
from auditor.reasons import Reason
from auditor.steps import Failure, Step
from auditor.text import printable, words_in

_STOPPED_BY_A_SIGNAL = (124, 130, 143)
"""The statuses after `timeout`, Ctrl-C and `kill`."""


class Sighting(NamedTuple):
    event: int
    failure: Failure | None
    """None if it worked."""
    error: ParsedError | None = None


class _Run(NamedTuple):
    action: Action
    programs: dict[str, str]
    """By name, the code that it may have run. Empty where an edit has left the text unknown."""

    @property
    def output(self) -> str:
        return printable(self.action.ran.output) if self.action.ran else ""

    @property
    def error(self) -> ParsedError:
        return parse_error(self.output)

    @property
    def worked(self) -> bool:
        ran = self.action.ran
        if not ran or ran.timed_out or ran.exit_code or self.error.frames:
            return False
        return self.action.decides or not (self.action.hides_output or complains(self.output))


class Witness:
    def __init__(self, steps: Sequence[Step], actions: Sequence[Action]) -> None:
        self._steps, self._actions = steps, actions
        self._page_lines = {line for step in steps for line in lines_of(step.text)}

    def sightings_of(self, step: Step) -> list[Sighting]:
        """Each time that the agent ran it as the page has it, in order."""
        if step.kind in ("words", "visit") or step.implied or not step.text:
            return []
        found = (
            self._of_command(step, run) if step.kind == "command" else self._of_code(step, run) for run in self._runs
        )
        return list(filter(None, found))

    def touched(self, step: Step) -> bool:
        """True if the agent took it up, as written or not."""
        if step.kind == "file" and any(action.name == posixpath.basename(step.path) for action in self._actions):
            return True
        if step.kind == "command" and not step.implied:
            return taken_at(step, self._actions) is not None
        block = (other for other in self._steps if (other.page, other.block) == (step.page, step.block))
        lines = [line for other in block if other.kind != "command" for line in lines_of(other.text)]
        return bool(lines) and 2 * sum(line in self._written for line in lines) >= len(lines)

    def wrote(self, text: str) -> bool:
        """True if a file or a program of the agent's has that text."""
        return bool(lines_of(text)) and all(line.rstrip(",") in self._written for line in lines_of(text))

    def used_the_product(self) -> bool:
        """True if code of the agent's imports from a package that the page installs."""
        installed = [package.replace("-", "_") for step in self._steps for package in step.packages]
        for action in (action for action in self._actions if action.is_code):
            language = action.invocation.ecosystem.name if action.invocation else language_of_file(action.path)
            ecosystem = ecosystem_of(language)
            modules = [
                ecosystem.package_of(each.module) for each in analyze(language, action.code).imports if ecosystem
            ]
            if any(
                module.replace("-", "_").lower() in [*package.split("_"), package]
                for module in modules
                for package in installed
            ):
                return True
        return False

    @cached_property
    def _written(self) -> str:
        return "\n".join(line for action in self._actions for line in lines_of(action.code))

    @cached_property
    def _runs(self) -> list[_Run]:
        return list(self._each_run())

    def _each_run(self) -> Iterator[_Run]:
        files: dict[str, str] = {}
        for action in self._actions:
            if action.touches_installed_code:
                return  # From here on, the product is no longer the one that readers get.
            if action.path:
                files[action.name] = action.text
            elif edited := list(filter(action.edits, files)):
                files |= dict.fromkeys(edited, "")
            elif action.is_code:
                yield _Run(action, {"": action.code, **_imported_by(action.code, files)})
            else:
                named = {name: text for name, text in files.items() if _names(action.text, name)}
                if action.invocation and action.has_role(Role.RUN_PROJECT):
                    program = posixpath.basename(action.invocation.target)
                    named |= {program: files[program]} if program in files else {}
                loaded = files if not named and action.has_role(Role.FIND_FILES, Role.FETCH_AND_RUN) else named
                yield _Run(action, {} if action.only_looks else loaded | _imported_by("\n".join(named.values()), files))

    def _of_command(self, step: Step, run: _Run) -> Sighting | None:
        action = run.action
        if not _is_the_command(action, step) or not self._has_the_pages_files(step, run):
            return None
        if run.worked:
            is_unlike = step.shown and not step.packages and compare(step.shown.text, run.output) == "unlike"
            return None if is_unlike else Sighting(action.event, None)
        if action.ran and action.ran.exit_code in _STOPPED_BY_A_SIGNAL:
            return None  # That is how a server ends.
        error = run.error.text
        others = [other for other in self._actions if other.event == action.event and not other.only_looks]
        program = action.gist.partition(" ")[0]
        is_its_own = others == [action] or f"\n{program}" in f"\n{error}" or f"{program}:" in error
        if (
            not action.failed
            or not is_its_own
            or self._frame_in(run)
            or (step.skip and step.skip.reason is Reason.PLACEHOLDER)
        ):
            return None
        return self._failure(step, run, step.line, step.text)

    def _of_code(self, step: Step, run: _Run) -> Sighting | None:
        wanted = "\n".join(line for line in step.text.split("\n") if not placeholder_in_text(line))
        copies = [name for name, program in run.programs.items() if holds(program, wanted)]
        if not copies:
            return None
        if run.worked:
            is_changed = step.kind == "file" and all(self._own_lines(step, run.programs[name]) for name in copies)
            return None if is_changed else Sighting(run.action.event, None)
        name, text = self._frame_in(run) or ("", "")
        numbered = zip(step.lines, step.text.split("\n"), strict=False)
        at_fault = (pair for pair in numbered if line_gist(pair[1]) and holds(text, pair[1]))
        line = next(at_fault, None) if name in copies else None
        return self._failure(step, run, line[0], line[1].strip()) if line else None

    def _failure(self, step: Step, run: _Run, line: int, quote: str) -> Sighting | None:
        """Unless the page shows it, or the agent had left out something that comes first."""
        if run.error.kind is ErrorKind.NEEDS_INPUT or self._is_documented(step, run):
            return None
        done = [action for action in self._actions if action.event <= run.action.event]
        earlier = self._steps[: self._steps.index(step)]
        needed = (other for other in earlier if other.packages or other.section == step.section)
        if not all(other.skip or other.implied or other.kind == "visit" or taken_at(other, done) for other in needed):
            return None
        failure = Failure(page=step.page, line=line, end_line=line, quote=quote, error=run.error.text)
        return Sighting(run.action.event, failure, run.error)

    def _is_documented(self, step: Step, run: _Run) -> bool:
        """The page shows a file's failure under the command that runs it. Chained commands share one output."""
        chained = [action for action in self._actions if action.event == run.action.event]
        commands = (
            other
            for other in self._steps
            if other.kind == "command" and any(_is_the_command(action, other) for action in chained)
        )
        return any(
            shows_failure(run.error, run.output, shown=each.shown.text if each.shown else "", warning=each.warning)
            for each in (step, *commands)
        )

    def _frame_in(self, run: _Run) -> tuple[str, str] | None:
        """The file and the text of the innermost line that the agent wrote."""
        for file, number in run.error.frames:
            name = "" if file in ("<stdin>", "<string>", "[eval]") else posixpath.basename(file)
            lines = run.programs.get(name, "").split("\n")
            if (
                name in run.programs
                and "packages/" not in file
                and "node_modules/" not in file
                and 0 < number <= len(lines)
            ):
                return name, lines[number - 1]
        return None

    def _has_the_pages_files(self, command: Step, run: _Run) -> bool:
        saved = {
            posixpath.basename(step.path): step
            for step in self._steps[: self._steps.index(command)]
            if step.kind == "file" and not step.is_side_track and not step.scratch
        }
        used = (step for name, step in saved.items() if name in run.programs or _names(command.text, name))
        programs = ((step, run.programs.get(posixpath.basename(step.path), "")) for step in used)
        return all(holds(program, step.text) and not self._own_lines(step, program) for step, program in programs)

    def _own_lines(self, step: Step, program: str) -> list[str]:
        """Lines that the agent added. It may print more, and fill in a placeholder."""
        own = [line for line in lines_of(program) if line not in self._page_lines and not line.startswith(PRINTS)]
        return own[sum(bool(placeholder_in_text(line)) for line in step.text.split("\n")) :]


def _names(text: str, file_name: str) -> bool:
    return posixpath.splitext(file_name)[0] in words_in(text)


def _imported_by(code: str, files: dict[str, str]) -> dict[str, str]:
    imports = "\n".join(line for line in code.split("\n") if words_in(line) & {"import", "require"})
    return {name: text for name, text in files.items() if _names(imports, name)}


def _is_the_command(action: Action, step: Step) -> bool:
    """The agent may fill in a placeholder, which is then one word."""
    if step.skip and step.skip.reason is Reason.PLACEHOLDER:
        filled = step.but(text=step.text.replace(step.skip.detail, "PLACEHOLDER"))
        return any(fnmatchcase(action.gist, gist.replace("PLACEHOLDER", "*")) for gist in gists_of(filled)[-1:])
    return action.gist in gists_of(step)[-1:]
