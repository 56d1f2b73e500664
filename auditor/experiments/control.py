"""The control of an agent's run: the docs replayed word for word, in a sandbox of their own."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from auditor.config import Audit
from auditor.diagnosis.causes import replay_findings
from auditor.diagnosis.failure_cases import Replay
from auditor.experiments.checks import run_checks
from auditor.experiments.inspection import inspect_claims
from auditor.experiments.sharing import Experiments, conditions_of
from auditor.journey.event import CONFIRM, CONTROL
from auditor.journey.log import Journey
from auditor.journey.replay_events import RouteChosen
from auditor.page import Page
from auditor.replay import OUT_OF_TIME
from auditor.steps import Plan, Step
from auditor.threads import in_background
from auditor.trials import NoMoreTrialsError, Trials


class Control:
    def __init__(
        self, audit: Audit, entry: Page, plan: Plan, trials: Trials, journey: Journey, shared: Experiments
    ) -> None:
        self._audit, self._entry, self._planned = audit, entry, list(plan.steps)
        self._trials, self._journey, self._shared = trials, journey, shared
        self._replay: Future[None] | None = None

    def begin(self) -> None:
        """Starts on the plan while the agent works."""
        self._replay = in_background(lambda: self._run(self._planned))

    def finish(self, route: list[Step]) -> None:
        """If the agent took steps from other pages too, the replay that counts is a new one that has them."""
        if self._replay:
            self._replay.result()
        if route != self._planned or not self._replay:
            self._run(route)

    def _run(self, steps: Sequence[Step]) -> None:
        with suppress(NoMoreTrialsError):
            # With secrets nothing is replayed, and the route only says which steps the agent is held to.
            if not self._trials.is_forbidden:
                self._trials.require_budget()
            if steps != self._planned:
                self._journey.record(RouteChosen(step_ids=tuple(step.id for step in steps)))
            if steps and not self._trials.is_forbidden:
                question = (CONTROL, conditions_of(self._audit), *steps)
                self._shared.once(question, (CONTROL, CONFIRM), self._journey, lambda: self._make(steps))

    def _make(self, steps: Sequence[Step]) -> bool:
        """Returns whether other runs may rely on it: one outage must not spoil every repeat."""
        with self._trials.replayed(CONTROL, steps) as (workspace, attempts):
            self._trials.confirm(attempts)
            run_checks(self._audit.target, workspace)
            inspect_claims(self._entry, workspace)
        hindered = any(finding.blame == "environment" for finding in replay_findings(Replay(self._journey.events)))
        return not hindered and not any(attempt.why == OUT_OF_TIME for attempt in attempts)
