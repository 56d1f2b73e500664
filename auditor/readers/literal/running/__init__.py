"""Carries instructions out in a workspace, and records one attempt for each."""

import math
import time
from collections.abc import Iterable

from auditor.instruction import Attempt, Instruction
from auditor.journey.event import CONFIRM, CONTROL, READER, every, within
from auditor.journey.replay_events import InstructionTried
from auditor.journey.run_events import CommandRan
from auditor.readers.literal.reading.installs import install_in, installed_by_setup, only_asks_for
from auditor.readers.literal.running.commands import Commands
from auditor.readers.literal.running.consequences import Consequences
from auditor.readers.literal.running.errors import is_never_intended
from auditor.readers.literal.running.files import write_file
from auditor.readers.literal.running.interpreter import Interpreter
from auditor.readers.literal.running.judging import Judge
from auditor.readers.literal.running.releases import held_back
from auditor.readers.literal.running.sources import Sources
from auditor.reasons import Reason, why
from auditor.workspace import Workspace

OUT_OF_TIME = why(Reason.OUT_OF_TIME)
_REPEATS = 12
_SECONDS_FOR_REPEATS = 20
_LEAST_PATIENCE_SECONDS = 60


def replay(instructions: Iterable[Instruction], workspace: Workspace, *, deadline: float = math.inf) -> list[Attempt]:
    """`deadline` counts from the start of the run. Files and the terminal's state stay; servers do not."""
    stage = _Stage(workspace)
    attempts = []
    for instruction in instructions:
        attempts.append(stage.attempt(instruction, seconds_left=deadline - workspace.journey.elapsed))
        workspace.journey.record(InstructionTried(sandbox=workspace.name, attempt=attempts[-1]))
    stage.clear()
    return attempts


class _Stage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._sources = workspace, Sources()
        judge = Judge(workspace, self._sources)
        self._commands = Commands(workspace, judge)
        self._interpreter = Interpreter(workspace, self._sources, judge)
        self._consequences = Consequences()
        self._unpinned: list[str] = []
        self._held_back: str | None = None
        self._provided = installed_by_setup(within(workspace.name, CommandRan, workspace.journey.events))

    def attempt(self, instruction: Instruction, *, seconds_left: float) -> Attempt:
        if not instruction.skip and only_asks_for(instruction, self._provided):
            return Attempt(instruction=instruction, outcome="skipped", why=why(Reason.PROVIDED))
        if reason := instruction.skip or (OUT_OF_TIME if seconds_left <= 0 else None):
            attempt = Attempt(instruction=instruction, outcome="skipped", why=reason)
        else:
            timeout = min(self._workspace.timeout, seconds_left)
            attempt = self._consequences.forestall(instruction) or self._carry_out(instruction, timeout)
        attempt = self._consequences.weigh(attempt, made_good=self._supply_import(attempt))
        return self._with_repeats(attempt) if self._workspace.name == CONFIRM else self._with_releases(attempt)

    def clear(self) -> None:
        self._commands.stop_servers()
        self._interpreter.stop()

    @property
    def _patience(self) -> float:
        """Installs are slow by nature. An example that takes as long is waiting for something."""
        return min(self._workspace.timeout, max(_LEAST_PATIENCE_SECONDS, self._workspace.timeout / 5))

    def _with_repeats(self, attempt: Attempt) -> Attempt:
        """Two failures can be chance, as with the order of a set. So a step that may vary is tried many more times."""
        step, failure = attempt.instruction, attempt.failure
        if not failure or failure.symptom == "timeout" or step.packages or attempt.urls:
            return attempt
        runs = [ran for ran in every(CommandRan, self._workspace.journey.events) if ran.id in attempt.events]
        if (failure.symptom == "error" and is_never_intended(failure.error)) or any(ran.connections for ran in runs):
            return attempt
        repeats: list[str] = []
        deadline = time.monotonic() + _SECONDS_FOR_REPEATS
        while len(repeats) < _REPEATS and time.monotonic() < deadline:
            again = self._again(step).failure
            repeats.append("passed" if not again else "same" if again.is_like(failure) else "other")
        return attempt.model_copy(update={"repeats": tuple(repeats)})

    def _again(self, step: Instruction) -> Attempt:
        with self._workspace.unrecorded():
            if step.kind == "code":
                return self._interpreter.enter_afresh(step, self._patience)
            return self._commands.run(step, timeout=self._patience, patience=self._patience)

    def _with_releases(self, attempt: Attempt) -> Attempt:
        """The index is asked once, and only in the replay that blame is drawn from."""
        install = install_in(attempt.instruction.text) if attempt.instruction.packages else None
        if install and install.language == "python" and attempt.outcome == "passed":
            self._unpinned += [
                name for name, asked in zip(install.packages, install.requirements, strict=True) if "=" not in asked
            ]
        if install or not attempt.failure or self._workspace.name not in (READER, CONTROL):
            return attempt
        if self._held_back is None and self._unpinned:
            self._held_back = held_back(self._unpinned, self._workspace)
        failure = attempt.failure.model_copy(update={"held_back": self._held_back or ""})
        return attempt.model_copy(update={"failure": failure})

    def _supply_import(self, attempt: Attempt) -> bool:
        """The failure stands, but the rest of the page gets tested. No statement that has run is run again."""
        code, failure = attempt.instruction, attempt.failure
        if code.kind != "code" or not failure or "import " not in failure.correction or failure.line != code.line:
            return False
        mended = {"text": f"{failure.correction}\n{code.text}", "lines": (code.line, *code.lines), "fresh": False}
        return self._interpreter.enter(code.model_copy(update=mended), self._patience).outcome == "passed"

    def _carry_out(self, instruction: Instruction, timeout: float) -> Attempt:
        patience = min(timeout, self._patience)
        if instruction.kind == "code":
            return self._interpreter.enter(instruction, patience)
        if instruction.kind == "file":
            self._commands.note_changed_files()
            return write_file(instruction, self._workspace, self._sources)
        if "activate" in instruction.text:
            self._interpreter.stop()
        return self._commands.run(instruction, timeout=timeout, patience=patience)
