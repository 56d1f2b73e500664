"""Experiments: the plan's steps again, from a clean state, with one thing changed."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from enum import StrEnum
from functools import partial

from auditor.config import Runtime
from auditor.diagnosis.causes import needs_confirming
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.event import confirming
from auditor.journey.log import Journey
from auditor.journey.run_events import SandboxRestored
from auditor.reasons import Reason, why
from auditor.replay import OUT_OF_TIME, Checkpoint, replay
from auditor.replay.origins import Origins
from auditor.shared_installs import HeadStart
from auditor.steps import Attempt, Step
from auditor.text import LOCAL_URL
from auditor.workspace import Workspace, Workspaces

MAX_TRIALS = 60
MAX_SECONDS = 300
"""For all trials together. Replays of the unchanged plan count towards neither limit."""


class Limit(StrEnum):
    SECRETS = "the audit has secrets, and `replay_with_secrets` is not set"
    BILLED = "the audit's billed sandboxes were used up"
    TIME = "the run's time was up"
    TRIALS = f"the limit of {MAX_TRIALS} trials or {MAX_SECONDS // 60} minutes was reached"


class NoMoreTrialsError(Exception):
    def __init__(self, limit: Limit) -> None:
        super().__init__(limit)
        self.limit = limit


class Trials:
    """Owns the sandbox and the budget of a run's experiments. Each starts from the latest checkpoint that fits it."""

    def __init__(self, runtime: Runtime, workspaces: Workspaces, journey: Journey) -> None:
        self.is_forbidden = bool(runtime.secrets) and not runtime.replay_with_secrets
        """Replays repeat side effects."""
        self.workspace: Workspace | None = None
        """As the last replay left it, so that it can be asked what the page installed."""
        self._replay = partial(replay, deadline=runtime.max_run_seconds, answers={})
        self._deadline, self._workspaces, self._journey = runtime.max_run_seconds, workspaces, journey
        self._checkpoints: list[Checkpoint] = []
        self._count, self._seconds = 0, 0.0
        self._held = ExitStack()
        self._head_start: HeadStart | None = None

    def begin_at(self, start: HeadStart) -> Workspace:
        """Has the first replay, and the trials after it, use checkpoints that a site's pages share."""
        self._head_start, self._checkpoints = start, list(start.checkpoints)
        return start.workspace

    def replay_first_in(self, workspace: Workspace, steps: Sequence[Step]) -> list[Attempt]:
        """Replays in a sandbox that has just been opened. It must stay open, since later trials go back into it."""
        self.workspace = workspace
        first = partial(self._replay, steps, workspace, checkpoints=None if self.is_forbidden else self._checkpoints)
        start = self._head_start
        return first(resume=start.checkpoints[-1], until=start.note) if start and start.checkpoints else first()

    def replay(self, name: str, steps: Sequence[Step], *, repeat_failures: bool = False) -> list[Attempt]:
        """Replays steps as the plan has them. Raises `NoMoreTrialsError` if that is not allowed."""
        workspace, start = self._clean_state(name, steps)
        kept = None if repeat_failures else self._checkpoints
        return self._replay(steps, workspace, repeat_failures=repeat_failures, resume=start, checkpoints=kept)

    def confirm(self, steps: Sequence[Step], sandbox: str) -> None:
        """Replays as far as the last failure in that sandbox that a second one could tell more about."""
        first = Replay(self._journey.events, sandbox)
        needed = max((len(case.earlier) + 1 for case in first.new_cases if needs_confirming(case)), default=0)
        if needed:
            steps = without_timeouts(steps[:needed], first.attempts)
            with suppress(NoMoreTrialsError):
                self.replay(confirming(sandbox), steps, repeat_failures=True)

    def run(self, purpose: str, steps: Sequence[Step], until: Callable[[Attempt], bool]) -> tuple[str, list[Attempt]]:
        """Replays changed steps, and returns the name under which they are recorded. Raises `NoMoreTrialsError`."""
        if self._count >= MAX_TRIALS or self._seconds >= MAX_SECONDS:
            raise NoMoreTrialsError(Limit.TRIALS)
        self._count += 1
        name, started = f"{purpose}-{self._count}", time.monotonic()
        workspace, start = self._clean_state(name, steps)
        kept = None if any(each.attempts for each in self._checkpoints) else self._checkpoints
        attempts = self._replay(steps, workspace, resume=start, checkpoints=kept, until=until)
        self._seconds += time.monotonic() - started
        if any(attempt.why == OUT_OF_TIME for attempt in attempts):
            raise NoMoreTrialsError(Limit.TIME)
        return name, attempts

    def require_permission(self) -> None:
        if self.is_forbidden:
            raise NoMoreTrialsError(Limit.SECRETS)
        if self._journey.elapsed >= self._deadline:
            raise NoMoreTrialsError(Limit.TIME)

    def close(self) -> None:
        self.workspace = None
        self._checkpoints.clear()
        self._held.close()

    def _clean_state(self, name: str, steps: Sequence[Step]) -> tuple[Workspace, Checkpoint | None]:
        self.require_permission()
        start = max(
            (each for each in self._checkpoints if each.fits(steps)), key=lambda each: len(each.attempts), default=None
        )
        if start and self.workspace and self.workspace.restore(start.saved, name):
            self._journey.record(SandboxRestored(sandbox=name))
            return self.workspace, start
        if not self._workspaces.can_replay:
            raise NoMoreTrialsError(Limit.BILLED)
        self.close()
        self.workspace = self._held.enter_context(self._workspaces.open(name))
        # Before any step, so that no later trial needs another sandbox.
        if saved := self.workspace.checkpoint():
            self._checkpoints.append(Checkpoint((), Origins(), saved))
        return self.workspace, None


def without_timeouts(steps: Sequence[Step], earlier: Sequence[Attempt]) -> list[Step]:
    """A timeout proves nothing however often it is seen, so none is waited for twice."""
    timed_out = why(Reason.TIMED_OUT)
    slow = (
        each.step for each in earlier if each.why == timed_out or (each.failure and each.failure.symptom == "timeout")
    )
    places = {(step.page, step.line, step.kind) for step in slow}
    return [step.but(skip=timed_out) if (step.page, step.line, step.kind) in places else step for step in steps]


def only_what_leads_to_the_last(steps: Sequence[Step]) -> list[Step]:
    """Skips the examples that we ran as programs of their own, unless the last step is a request to one."""
    last_run = max((at for at, step in enumerate(steps) if step.kind == "command" and step.implied), default=0)
    is_requested = bool(steps) and bool(LOCAL_URL.search(steps[-1].text))
    return [
        step.but(skip=why(Reason.NOT_REACHED))
        if step.scratch
        and step.implied
        and step.block_id != steps[-1].block_id
        and not (is_requested and at == last_run)
        else step
        for at, step in enumerate(steps)
    ]
