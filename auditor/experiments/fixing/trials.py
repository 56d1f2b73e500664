"""Replays of a draft, each in a fresh sandbox, and how one compares with another."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from auditor.config import Runtime
from auditor.experiments.fixing.draft import Draft
from auditor.experiments.fixing.fault import numbered_lines
from auditor.instruction import Attempt, Instruction
from auditor.journey.log import Journey
from auditor.readers.literal import replay
from auditor.readers.literal.running import OUT_OF_TIME
from auditor.reasons import Reason, why
from auditor.workspace import Workspace, Workspaces

MOST_TRIALS = 12

Spot = tuple[str, int, str]
"""A page, a line and a kind of instruction. An edit may split or join instructions, so their lines are compared."""


class NoMoreTrialsError(Exception):
    """Its text is the reason, as the report gives it."""


def spots_of(step: Instruction) -> set[Spot]:
    code = (line for line in numbered_lines(step) if line.text.strip() and not line.text.lstrip().startswith("#"))
    return {(step.page, line.number, step.kind) for line in code if line.number >= step.line}


@dataclass(frozen=True)
class Trial:
    draft: Draft
    attempts: Sequence[Attempt]
    sandbox: str = ""

    def at(self, step: Instruction) -> list[Attempt]:
        return [attempt for attempt in self.attempts if spots_of(attempt.instruction) & spots_of(step)]

    def mends(self, step: Instruction, before: "Trial") -> bool:
        """Every line of it ran and passed, and what the page shows for it is still held against it."""
        gained, cleared = self._count(passed=True) - before._count(passed=True), before._count() - self._count()
        is_checked = not step.shown or any(attempt.instruction.shown for attempt in self.at(step))
        return is_checked and set() < spots_of(step) <= gained.keys() & cleared.keys()

    def lost_since(self, before: "Trial") -> list[Spot]:
        """What passed then, and now fails, is skipped or is gone."""
        return sorted(before._count(passed=True) - self._count(passed=True))

    def _count(self, *, passed: bool = False) -> Counter[Spot]:
        chosen = (attempt for attempt in self.attempts if (attempt.outcome == "passed") == passed)
        return Counter(spot for attempt in chosen for spot in spots_of(attempt.instruction))


class Bench:
    """The last trial's sandbox stays open, so that rules can look at what the page installed."""

    def __init__(self, runtime: Runtime, workspaces: Workspaces, journey: Journey) -> None:
        self._runtime, self._workspaces, self._journey = runtime, workspaces, journey
        self._held = ExitStack()
        self._workspace: Workspace | None = None
        self._opened = 0

    def run(self, draft: Draft, instructions: Sequence[Instruction], before: Trial) -> Trial:
        workspace = self._open()
        steps = [_as_before(step, before) for step in instructions]
        attempts = replay(steps, workspace, deadline=self._runtime.max_run_seconds)
        if any(attempt.why == OUT_OF_TIME for attempt in attempts):
            raise NoMoreTrialsError(str(OUT_OF_TIME))
        return Trial(draft, attempts, workspace.name)

    def look(self, trial: Trial, command: str, stdin: bytes) -> str:
        if self._workspace is None:
            self.run(trial.draft, [attempt.instruction for attempt in trial.attempts], trial)
        assert self._workspace
        return self._workspace.look(command, stdin=stdin) or ""

    def close(self) -> None:
        self._workspace = None
        self._held.close()

    def require_a_sandbox(self) -> None:
        runtime = self._runtime
        if runtime.secrets and not runtime.replay_with_secrets:
            raise NoMoreTrialsError("the audit has secrets, and `replay_with_secrets` is not set")
        if not self._workspaces.can_replay:
            raise NoMoreTrialsError("the audit's billed sandboxes were used up")
        if self._journey.elapsed >= runtime.max_run_seconds:
            raise NoMoreTrialsError(str(OUT_OF_TIME))
        if self._opened >= MOST_TRIALS:
            raise NoMoreTrialsError(f"the limit of {MOST_TRIALS} trials was reached")

    def _open(self) -> Workspace:
        self.close()
        self.require_a_sandbox()
        self._opened += 1
        self._workspace = self._held.enter_context(self._workspaces.open(f"fix-{self._opened}"))
        return self._workspace


def _as_before(step: Instruction, before: Trial) -> Instruction:
    earlier = before.at(step)
    if any(attempt.failure and attempt.failure.symptom == "timeout" for attempt in earlier):
        return step.model_copy(update={"skip": why(Reason.TIMED_OUT)})
    # Once an install is spelt right, it or another may count as a mere alternative. Both must still be run.
    if step.kind == "command" and step.is_side_track and any(attempt.outcome != "skipped" for attempt in earlier):
        return step.model_copy(update={"skip": None})
    return step
