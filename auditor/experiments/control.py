"""The control of an agent's run: the page's own text, replayed in a sandbox of its own as the agent read it."""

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
from auditor.plan.from_journey import entries_for_disputes, entries_from_journey
from auditor.repair import Documents, find_readers_parts
from auditor.replay import OUT_OF_TIME
from auditor.steps import Plan, Step
from auditor.threads import in_background
from auditor.trials import NoMoreTrialsError, Trials

_MAX_ROUNDS = 3


class Control:
    def __init__(
        self, audit: Audit, entry: Page, plan: Plan, trials: Trials, journey: Journey, shared: Experiments
    ) -> None:
        self._audit, self._entry, self._steps = audit, entry, list(plan.steps)
        self._trials, self._journey, self._shared = trials, journey, shared
        self._first: Future[None] | None = None

    def begin(self) -> None:
        """Starts on the rules' plan while the agent works."""
        self._first = in_background(self._replay_the_rules_plan)

    def finish(self, documents: Documents) -> Documents:
        """Replays again wherever the agent's journey corrects the plan, and returns the docs as it read them."""
        self._first.result() if self._first else self._replay_the_rules_plan()
        replay, followed = Replay(self._journey.events), documents
        planned = [step for plan in documents.plans for step in plan.steps]
        entries = entries_from_journey(documents.pages, planned, replay.attempts, replay.actions)
        disputed = ((quote.page, quote.line) for report, quote in replay.reports if report.kind == "wrong_output")
        entries += entries_for_disputes(documents.pages, replay.attempts, disputed)
        with suppress(NoMoreTrialsError):
            for round_ in range(_MAX_ROUNDS + 1):
                followed = self._replay_if_new(followed.with_entries(entries))
                entries = find_readers_parts(followed, self._trials, self._journey) if round_ < _MAX_ROUNDS else []
                if not entries:
                    break
        return followed

    def _replay_the_rules_plan(self) -> None:
        question = (CONTROL, conditions_of(self._audit), *self._steps)
        with suppress(NoMoreTrialsError):
            if self._steps and not self._trials.is_forbidden:
                self._shared.once(question, (CONTROL, CONFIRM), self._journey, lambda: self._replay(self._steps))

    def _replay_if_new(self, documents: Documents) -> Documents:
        if documents.route != self._steps:
            # With secrets nothing is replayed, and the route only says which steps the agent is held to.
            if not self._trials.is_forbidden:
                self._replay(documents.route)
            self._journey.record(RouteChosen(steps=tuple(documents.route), entries=tuple(documents.entries)))
            self._steps = documents.route
        return documents

    def _replay(self, steps: Sequence[Step]) -> bool:
        """Returns whether other runs may rely on it: one outage must not spoil every repeat."""
        attempts = self._trials.replay(CONTROL, steps)
        assert self._trials.workspace
        run_checks(self._audit.target, self._trials.workspace)
        inspect_claims(self._entry, self._trials.workspace)
        self._trials.confirm(steps, CONTROL)
        hindered = any(finding.blame == "environment" for finding in replay_findings(Replay(self._journey.events)))
        return not hindered and not any(attempt.why == OUT_OF_TIME for attempt in attempts)
