"""The literal reader: follows the plan word for word, with no model."""

from auditor.page import Page
from auditor.replay import OUT_OF_TIME
from auditor.steps import Plan
from auditor.stops import Stop
from auditor.trials import Trials
from auditor.workspace import Workspace


class LiteralReader:
    version = "literal 2"

    def __init__(self, plan: Plan, trials: Trials) -> None:
        self._plan, self._trials = plan, trials

    def follow(self, entry: Page | None, workspace: Workspace) -> Stop:
        attempts = self._trials.replay_first_in(workspace, self._plan.steps)
        return Stop.OUT_OF_TIME if any(attempt.why == OUT_OF_TIME for attempt in attempts) else Stop.FINISHED
