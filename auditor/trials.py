"""Experiments: the plan's steps again, in a fresh sandbox, with at most one thing changed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum

from auditor.config import Runtime
from auditor.diagnosis.causes import needs_confirming
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.event import CONFIRM
from auditor.journey.log import Journey
from auditor.reasons import Reason, why
from auditor.replay import OUT_OF_TIME, replay
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace, Workspaces

MAX_TRIALS = 12
"""For each purpose, such as fixes."""


class Limit(StrEnum):
    SECRETS = "the audit has secrets, and `replay_with_secrets` is not set"
    BILLED = "the audit's billed sandboxes were used up"
    TIME = "the run's time was up"
    TRIALS = f"the limit of {MAX_TRIALS} trials was reached"


class NoMoreTrialsError(Exception):
    def __init__(self, limit: Limit) -> None:
        super().__init__(limit)
        self.limit = limit


class Trials:
    """Owns the sandboxes and the budget of a run's experiments."""

    def __init__(self, runtime: Runtime, workspaces: Workspaces, journey: Journey) -> None:
        self.deadline = runtime.max_run_seconds
        self.is_forbidden = bool(runtime.secrets) and not runtime.replay_with_secrets
        """Replays repeat side effects."""
        self._workspaces, self._journey = workspaces, journey
        self._made: dict[str, int] = {}
        self._held = ExitStack()
        self.last: Workspace | None = None
        """The last trial's sandbox, which stays open so that it can be asked what the page installed."""

    def require_budget(self, purpose: str = "") -> None:
        if self.is_forbidden:
            raise NoMoreTrialsError(Limit.SECRETS)
        if not self._workspaces.can_replay:
            raise NoMoreTrialsError(Limit.BILLED)
        if self._journey.elapsed >= self.deadline:
            raise NoMoreTrialsError(Limit.TIME)
        if self._made.get(purpose, 0) >= MAX_TRIALS:
            raise NoMoreTrialsError(Limit.TRIALS)

    @contextmanager
    def replayed(self, name: str, steps: Sequence[Step]) -> Iterator[tuple[Workspace, list[Attempt]]]:
        """Replays steps in a fresh sandbox, which stays open inside the block."""
        self.require_budget()
        with self._workspaces.open(name) as workspace:
            yield workspace, replay(steps, workspace, deadline=self.deadline, repeat_failures=name == CONFIRM)

    def confirm(self, attempts: Sequence[Attempt]) -> None:
        """Replays as far as the last failure that a second one could tell more about."""
        cases = Replay(self._journey.events).cases
        needed = max((len(case.earlier) + 1 for case in cases if needs_confirming(case)), default=0)
        if needed:
            steps = without_timeouts([attempt.step for attempt in attempts[:needed]], attempts)
            with suppress(NoMoreTrialsError), self.replayed(CONFIRM, steps):
                pass

    def run(self, purpose: str, steps: Sequence[Step]) -> list[Attempt]:
        """Replays changed steps. Raises `NoMoreTrialsError` if the budget does not reach to their end."""
        self.close()
        self.require_budget(purpose)
        self._made[purpose] = self._made.get(purpose, 0) + 1
        self.last, attempts = self._held.enter_context(self.replayed(f"{purpose}-{self._made[purpose]}", steps))
        if any(attempt.why == OUT_OF_TIME for attempt in attempts):
            raise NoMoreTrialsError(Limit.TIME)
        return attempts

    def close(self) -> None:
        self.last = None
        self._held.close()


def without_timeouts(steps: Sequence[Step], earlier: Sequence[Attempt]) -> list[Step]:
    """A timeout proves nothing however often it is seen, so none is waited for twice."""
    slow = (attempt.step for attempt in earlier if attempt.failure and attempt.failure.symptom == "timeout")
    places = {(step.page, step.line, step.kind) for step in slow}
    return [
        step.but(skip=why(Reason.TIMED_OUT)) if (step.page, step.line, step.kind) in places else step for step in steps
    ]
