"""The control of an agent's run: the docs replayed word for word, in a sandbox of their own."""

from collections.abc import Sequence
from concurrent.futures import Future

from auditor.config import Audit
from auditor.docs import Browser
from auditor.evidence.blame.actions import actions_of
from auditor.evidence.blame.route import route_of
from auditor.evidence.facts import pages_read
from auditor.evidence.replay import replay_findings
from auditor.experiments.checks import run_checks
from auditor.experiments.inspection import inspect_claims
from auditor.experiments.sharing import Experiments, conditions_of
from auditor.instruction import Instruction
from auditor.journey.event import CONFIRM, CONTROL, Event
from auditor.journey.log import Journey
from auditor.journey.replay_events import StepsPlanned
from auditor.page import Page
from auditor.readers.literal import LiteralReader, read_instructions
from auditor.readers.literal.running import OUT_OF_TIME
from auditor.threads import in_background
from auditor.workspace import Workspaces


def pages_as_served(entry: Page, docs: Browser, events: Sequence[Event]) -> list[Page]:
    """Those that were read. The journey's copies have had their sample keys blanked."""
    return [entry, *(docs.read(page.url) for page in pages_read(events)[1:])]


class Control:
    def __init__(
        self, audit: Audit, entry: Page, docs: Browser, workspaces: Workspaces, journey: Journey, shared: Experiments
    ) -> None:
        self._audit, self._entry, self._docs = audit, entry, docs
        self._workspaces, self._journey, self._shared = workspaces, journey, shared
        self._begun: list[Instruction] = []
        self._replay: Future[None] | None = None

    def begin(self) -> None:
        """Starts on the entry page while the agent works."""
        self._begun = read_instructions(self._entry, self._audit.target.blocks)
        self._replay = in_background(lambda: self._run(self._begun))

    def finish(self) -> None:
        """If the agent took steps from other pages too, the replay that counts is a new one that has them."""
        if self._replay:
            self._replay.result()
        events = self._journey.events
        pages = pages_as_served(self._entry, self._docs, events)
        if (route := route_of(self._audit, pages, actions_of(events))) != self._begun:
            self._run(route)

    def _run(self, instructions: Sequence[Instruction]) -> None:
        self._journey.record(StepsPlanned(steps=tuple(instructions)))
        if instructions and self._workspaces.can_replay:
            question = (CONTROL, conditions_of(self._audit), *instructions)
            self._shared.once(question, (CONTROL, CONFIRM), self._journey, lambda: self._make(instructions))

    def _make(self, instructions: Sequence[Instruction]) -> bool:
        """Whether other runs may rely on it: one outage must not spoil every repeat."""
        with self._workspaces.open(CONTROL) as workspace:
            attempts = LiteralReader(self._audit, self._workspaces).replay_and_confirm(instructions, workspace)
            run_checks(self._audit.target, workspace)
            inspect_claims(self._entry, workspace)
        hindered = any(finding.blame == "environment" for finding in replay_findings(self._journey.events))
        return not hindered and not any(attempt.why == OUT_OF_TIME for attempt in attempts)
