"""Takes the steps one by one, and records an attempt for each."""

import difflib
import math
import re
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from auditor import shell
from auditor.ecosystems import (
    KNOWN_PROGRAMS,
    compiled_ecosystem_of,
    ecosystem_of,
    install_in,
    invocations_in,
    parse_error,
)
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Invocation, Role
from auditor.journey.event import every, within
from auditor.journey.replay_events import StepTried
from auditor.journey.run_events import CommandRan
from auditor.plan.install_steps import activates, makes_a_project
from auditor.plan.main_path import is_example
from auditor.plan.service_steps import service_in_place_of
from auditor.reasons import Reason, Why, why
from auditor.replay.interpreters import Interpreters
from auditor.replay.kernels import Kernel
from auditor.replay.observing import Observer
from auditor.replay.origins import Origins
from auditor.replay.saving import save_file
from auditor.replay.servers import PORT_TAKEN
from auditor.replay.shell_steps import ShellSteps
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Attempt, Failure, Step
from auditor.workspace import Checkpoint as SavedState
from auditor.workspace import Workspace

OUT_OF_TIME = why(Reason.OUT_OF_TIME)
_MIN_SECONDS_FOR_AN_EXAMPLE = 60
_REPEATS = 12
_SECONDS_FOR_REPEATS = 20
_SECONDS_FOR_REPEATS_OF_AN_ERROR = 1.5
_SECONDS_WORTH_SAVING = 1.5
_MAX_CHECKPOINTS = 3
_MAX_PACKAGES_ASKED_ABOUT = 3
_AROUND_A_PATH = "'\"`.,:;()/"
_SAYS_IT_IS_ABSENT = re.compile(r"(not|n't) (be )?(exist|find|found)|\bno (such|files?)\b", re.I)
_LIST_PROGRAMS = """IFS=:; for folder in $PATH */.bin; do
    [[ $folder == /usr/* || $folder == /bin || $folder == /sbin ]] || ls "$folder"
done; true"""


class Checkpoint(NamedTuple):
    """A sandbox as it was after the first steps of a replay."""

    attempts: tuple[Attempt, ...]
    origins: Origins
    saved: SavedState

    def fits(self, steps: Sequence[Step]) -> bool:
        done = [attempt.step for attempt in self.attempts]
        return len(done) < len(steps) and all(map(_does_the_same, done, steps))


def replay(
    steps: Iterable[Step],
    workspace: Workspace,
    *,
    deadline: float = math.inf,
    repeat_failures: bool = False,
    resume: Checkpoint | None = None,
    checkpoints: list[Checkpoint] | None = None,
    until: Callable[[Attempt], bool] = lambda attempt: False,
    answers: dict[str, str] | None = None,
) -> list[Attempt]:
    """Carries the steps out, and stops any servers. `deadline` counts from the start of the run.

    With `resume`, the sandbox has been put back to that checkpoint. New ones are added to `checkpoints`.
    `answers` keeps what registries have said from one replay to the next.
    """
    replayer = _Replayer(workspace, resume, {} if answers is None else answers, repeat_failures=repeat_failures)
    for at, step in enumerate(steps):
        if resume and at < len(resume.attempts):
            attempt = resume.attempts[at].model_copy(update={"step": step})
        else:
            replayer.provide_for(step)
            _get_tool_for(step, workspace)
            if checkpoints is not None and len(checkpoints) < _MAX_CHECKPOINTS and not only_prepares(step):
                checkpoints += filter(None, [replayer.checkpoint_if_worthwhile()])
            attempt = replayer.attempt(step, seconds_left=deadline - workspace.journey.elapsed)
        replayer.attempts.append(attempt)
        workspace.journey.record(StepTried(sandbox=workspace.name, attempt=attempt))
        if until(attempt):
            break
    replayer.stop()
    return replayer.attempts


def only_prepares(step: Step) -> bool:
    """True for a step that is skipped, installs something, or makes or enters a folder."""
    return bool(step.skip) or (step.kind == "command" and not is_example(step))


def installs_in_setup(commands: Iterable[CommandRan]) -> list[Invocation]:
    return [
        install for ran in commands if ran.actor == "setup" for install in invocations_in(ran.command, Role.INSTALL)
    ]


class _Replayer:
    def __init__(
        self, workspace: Workspace, resume: Checkpoint | None, answers: dict[str, str], *, repeat_failures: bool
    ) -> None:
        self.attempts: list[Attempt] = []
        self._workspace, self._repeat_failures = workspace, repeat_failures
        self._origins = resume.origins.copy() if resume else Origins()
        setup = () if resume else within(workspace.name, CommandRan, workspace.journey.events)
        self._saved_at = time.monotonic() - sum(ran.seconds for ran in setup)
        observer = Observer(workspace, self._origins)
        self._shell = ShellSteps(workspace, observer)
        self._interpreters = Interpreters(workspace, self._origins, observer)
        self._kernel = Kernel(workspace, self._origins, observer)
        self._setup = installs_in_setup(every(CommandRan, workspace.journey.events))
        self._answers = answers
        # Installs are slow by nature. An example that takes as long is waiting for something.
        self._patience = min(workspace.timeout, max(_MIN_SECONDS_FOR_AN_EXAMPLE, workspace.timeout / 5))

    def provide_for(self, step: Step) -> None:
        """Ahead of any checkpoint, so that no trial installs IPython again."""
        if self._kernel.takes(step):
            self._kernel.provide()

    def attempt(self, step: Step, *, seconds_left: float) -> Attempt:
        if reason := service_in_place_of(step, self._workspace.services):
            return Attempt(step=step, outcome="skipped", why=reason)
        if reason := step.skip or self._reason_to_skip(step) or (OUT_OF_TIME if seconds_left <= 0 else None):
            return Attempt(step=step, outcome="skipped", why=reason)
        timeout = min(self._workspace.timeout, seconds_left)
        attempt = self._carry_out(step, timeout)
        if attempt.failure and PORT_TAKEN.search(attempt.failure.error) and self._free_ports():
            attempt = self._carry_out(step, timeout)
        if not attempt.failure or attempt.failure.symptom == "timeout":
            return attempt
        runs = [ran for ran in every(CommandRan, self._workspace.journey.events) if ran.id in attempt.events]
        error = parse_error("\n".join(ran.output for ran in runs))
        failure = self._with_facts(attempt.failure, step, error)
        may_vary = failure.symptom == "wrong_output" or not error.is_in_the_text
        is_local = not (step.packages or step.leaves_next_steps or attempt.urls or any(ran.connections for ran in runs))
        repeats = self._repeats(step, failure) if self._repeat_failures and may_vary and is_local else ()
        self._supply_import(step, failure)
        return attempt.model_copy(update={"failure": failure, "repeats": repeats})

    def checkpoint_if_worthwhile(self) -> Checkpoint | None:
        """One holds no process. And one from after a failure could not show that the failure repeats."""
        is_clean = not any(
            each.failure or each.urls or (each.step.kind == "code" and each.events) for each in self.attempts
        )
        if time.monotonic() - self._saved_at < _SECONDS_WORTH_SAVING or not is_clean or self._workspace.has_processes:
            return None
        saved, self._saved_at = self._workspace.checkpoint(), time.monotonic()
        return Checkpoint(tuple(self.attempts), self._origins.copy(), saved) if saved else None

    def stop(self) -> None:
        self._shell.stop_servers()
        self._interpreters.stop()
        self._kernel.stop()

    def _free_ports(self) -> bool:
        """A reader stops one example's server before starting the next. Returns whether there may have been one."""
        self._shell.stop_servers()
        return self._interpreters.close_servers() or any(attempt.urls for attempt in self.attempts)

    def _reason_to_skip(self, step: Step) -> Why | None:
        if step.checks_types or step.checks_name:
            return self._reason_not_to_check(step)
        if step.kind != "command":
            return None
        install = install_in(step.text) if len(shell.commands_in(step.text)) == 1 else None
        provided = {package for each in self._setup for package in each.packages}
        # With no version, extra or option that could be wrong, all it could do is replace the version under test.
        if (
            install
            and install.packages
            and install.is_plain
            and {each.text.lower() for each in install.requirements} <= provided
        ):
            return why(Reason.PROVIDED)
        for earlier in self.attempts:
            if earlier.step.block_id == step.block_id and earlier.outcome != "passed" and _moves(earlier.step):
                return why(Reason.NEEDS_STEP, earlier.step.line)  # It would run in the wrong folder.
        return None

    def _reason_not_to_check(self, step: Step) -> Why | None:
        """What running the example has already found is not reported twice."""
        for failure in (each.failure for each in self.attempts if each.step.block_id == step.block_id):
            if failure and parse_error(failure.error).is_in_the_text:
                return why(Reason.NEEDS_STEP, failure.line)
        return None

    def _carry_out(self, step: Step, timeout: float) -> Attempt:
        patience = min(timeout, self._patience)
        if self._kernel.takes(step):
            return self._kernel.enter(step, timeout if install_in(step.text) else patience)
        if step.kind == "code":
            return self._interpreters.enter(step, patience)
        if step.kind == "file":
            self._shell.note_changed_files()
            return save_file(step, self._workspace, self._origins)
        if step.kind == "visit":
            ran_last = (attempt for attempt in reversed(self.attempts) if attempt.step.kind != "visit")
            return self._shell.visit(
                step, follows_server=any(attempt.urls for attempt in [*ran_last][:1]), patience=patience
            )
        if any(map(activates, shell.commands_in(step.text))):
            self._interpreters.stop()
        self._expose_what_was_set_up(step)
        project = next((each.project for each in invocations_in(step.text, Role.INSTALL) if each.project), None)
        # Where the page makes a project, it has to lead its reader into it too.
        if project and not any(makes_a_project(attempt.step) for attempt in self.attempts):
            self._workspace.run(project.start, actor="auditor")
        attempt = self._shell.run(step, timeout=timeout, patience=patience)
        if project and attempt.outcome == "passed":
            self._interpreters.stop()
            self._workspace.run(project.enter, actor="auditor")
        return attempt

    def _expose_what_was_set_up(self, step: Step) -> None:
        """A page with no install takes its product's programs as given, wherever the set-up has put them."""
        folders = {install.ecosystem.local_programs for install in self._setup} - {""}
        if is_example(step) and not any(attempt.step.packages for attempt in self.attempts):
            for folder in (f"{REPOSITORY}/{each}" for each in folders):
                self._workspace.run(f"[[ $PATH == *{folder}* ]] || PATH=$PATH:{folder}", actor="auditor")

    def _with_facts(self, failure: Failure, step: Step, error: ParsedError) -> Failure:
        """Adds what only the live sandbox can tell about a failure."""
        facts: dict[str, str] = {}
        ecosystem = ecosystem_of(error.language or step.language)
        if error.kind is ErrorKind.UNDEFINED_NAME and ecosystem and not error.package:
            facts["missing_import"] = ecosystem.find_import(error.name, self._example(step, failure), self._ask)
        if error.kind is ErrorKind.MISSING_PROGRAM:
            installed = sorted(set(self._ask(_LIST_PROGRAMS, b"").split()) - KNOWN_PROGRAMS - {error.name})
            facts["similar_program"] = "".join(difflib.get_close_matches(error.name, installed, n=1, cutoff=0.75))
        is_vague = error.kind in (ErrorKind.UNKNOWN, ErrorKind.MISSING_FILE) and not error.name
        if is_vague and step.kind == "command" and is_example(step):
            facts["missing_path"] = self._missing_path(step, failure)
        if not step.packages and not self._repeat_failures and error.kind is not ErrorKind.UNDEFINED_NAME:
            facts["held_back"] = self._held_back(error)
        return failure.model_copy(update=facts)

    def _missing_path(self, step: Step, failure: Failure) -> str:
        if not _SAYS_IT_IS_ABSENT.search(failure.error):
            return ""
        named = {word.removeprefix(f"{self._workspace.cwd}/").strip(_AROUND_A_PATH) for word in failure.error.split()}
        for word in (word for command in shell.commands_in(step.text) for word in command.operands):
            is_a_path = ("." in word or "/" in word or "exist" in failure.error) and "://" not in word
            if word.strip(_AROUND_A_PATH) in named and is_a_path:
                return "" if self._ask(f"compgen -G {shlex.quote(word)}", b"") else word
        return ""

    def _installs(self) -> list[Invocation]:
        passed = (attempt.step for attempt in self.attempts if attempt.step.packages and attempt.outcome == "passed")
        return [install for step in passed for install in invocations_in(step.text, Role.INSTALL)]

    def _held_back(self, error: ParsedError) -> str:
        toolchain = compiled_ecosystem_of(error.language)
        if library := toolchain.held_back("", error, self._ask_once) if toolchain else "":
            return library
        unpinned = [
            (install.ecosystem, each.name)
            for install in self._installs()
            for each in install.requirements
            if not each.version
        ]
        for ecosystem, package in unpinned[:_MAX_PACKAGES_ASKED_ABOUT]:
            if version := ecosystem.held_back(package, error, self._ask_once):
                return f"{package} {version}"
        return ""

    def _example(self, failed: Step, failure: Failure) -> Example:
        steps = self._origins.steps
        holder = next(
            (step for step in reversed(steps) if step.page == failure.page and failure.line in step.lines), None
        )
        return Example(
            statement=f"{failure.quote}()" if failed.checks_name else failure.quote,
            line=holder.lines.index(failure.line) + 1 if holder else 1,
            source=holder.text if holder else failure.quote,
            earlier=[step.text for step in steps if step is not holder],
            files={step.path: step.text for step in steps if step.path and not step.scratch},
            packages=[package for install in [*self._setup, *self._installs()] for package in install.packages],
        )

    def _repeats(self, step: Step, failure: Failure) -> tuple[str, ...]:
        """Two failures can be chance, as with the order of a set, so the step is tried many more times."""
        results: list[str] = []
        deadline = time.monotonic() + (
            _SECONDS_FOR_REPEATS if failure.symptom == "wrong_output" else _SECONDS_FOR_REPEATS_OF_AN_ERROR
        )
        while len(results) < _REPEATS and time.monotonic() < deadline:
            with self._workspace.unrecorded():
                is_code = step.kind == "code"
                again = (
                    (self._kernel if step.cell else self._interpreters).enter_afresh(step, self._patience)
                    if is_code
                    else self._carry_out(step, self._patience)
                )
            results.append("passed" if not again.failure else "same" if again.failure.is_like(failure) else "other")
        return tuple(results)

    def _supply_import(self, step: Step, failure: Failure) -> None:
        """The failure stands, but the rest of the page gets tested. No statement that has run is run again."""
        if step.kind == "code" and failure.missing_import and failure.line == step.line:
            text, lines = f"{failure.missing_import}\n{step.text}", (step.line, *step.lines)
            with self._workspace.unrecorded():
                self._carry_out(step.but(text=text, lines=lines, fresh=False), self._patience)

    def _ask_once(self, command: str, stdin: bytes) -> str:
        if command not in self._answers:
            self._answers[command] = self._ask(command, stdin)
        return self._answers[command]

    def _ask(self, command: str, stdin: bytes) -> str:
        return self._workspace.look(command, stdin=stdin) or ""


def _get_tool_for(step: Step, workspace: Workspace) -> None:
    """Installs it ahead of the step, so that a checkpoint holds it. If that fails, the step says so."""
    ecosystem = ecosystem_of(step.language)
    if ecosystem and not step.skip and (tool := ecosystem.typed_languages.get(step.language)):
        workspace.look(tool.ensure, timeout=workspace.timeout)


def _does_the_same(one: Step, other: Step) -> bool:
    keys = {
        "kind",
        "text",
        "path",
        "edit",
        "replacing",
        "answers",
        "skip",
        "shown",
        "should_fail",
        "must_match",
        "is_server",
        "magic",
        "checks_types",
        "leaves_next_steps",
    }
    return one.model_dump(include=keys) == other.model_dump(include=keys)


def _moves(step: Step) -> bool:
    commands = shell.commands_in(step.text) if step.kind == "command" and not step.is_side_track else ()
    return any(command.program == "cd" or command.words[:2] == ("git", "clone") for command in commands)
