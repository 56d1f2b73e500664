"""Runs our own agent through the docs, from the probe until it stops."""

import smolagents

from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.docs import Browser
from auditor.journey.agent_events import AgentBriefed, Answered
from auditor.journey.log import Journey
from auditor.models import Allowance
from auditor.models.inference import InferenceModel
from auditor.models.meter import LimitReachedError
from auditor.page import Page
from auditor.readers.agent import prompt
from auditor.readers.agent.calls import FinalAnswer
from auditor.readers.agent.loop import converse, opening
from auditor.readers.agent.probe import probe
from auditor.readers.agent.sandbox_tools import SandboxTools
from auditor.readers.agent.toolbox import Toolbox, reading_actions, sandbox_actions
from auditor.readers.docs_tools import DocsTools, Outcome
from auditor.stops import Stop
from auditor.workspace import Workspace

_REVISION = 2
"""Raise it when the prompt, the tools or what they show change enough to move scores."""


class AgentReader:
    def __init__(
        self,
        audit: Audit,
        docs: Browser,
        credentials: Credentials,
        journey: Journey,
        *,
        allowance: Allowance | None = None,
    ) -> None:
        self._audit, self._docs, self._credentials = audit, docs, credentials
        self._journey, self._allowance = journey, allowance

    @property
    def version(self) -> str:
        return f"agent {_REVISION}, smolagents {smolagents.__version__}"

    def follow(self, entry: Page | None, workspace: Workspace) -> Stop:
        """Runs the agent. With no entry page, the model gets only the task, and no tools for docs."""
        runtime, journey = self._audit.runtime, self._journey
        journey.redactor.add(self._credentials.values)
        model = InferenceModel(runtime, self._credentials, journey, self._allowance)
        docs = DocsTools(self._docs, journey, entry, hides_source=bool(self._audit.reference)) if entry else None
        actions = reading_actions(docs, journey) if docs else {}
        actions |= sandbox_actions(SandboxTools(workspace, runtime.max_run_seconds)) | {FinalAnswer: self._answer}
        briefing = prompt.first_message(
            self._audit, workspace.facts, workspace.cwd, docs.entry() if docs else None, workspace.services
        )
        briefed = AgentBriefed(system=prompt.system(runtime.agent_persona), message=journey.redactor.hide(briefing))
        try:
            probe(model, workspace)
        except LimitReachedError as limit:
            return limit.stop
        journey.record(briefed)
        return converse(model, Toolbox(journey, actions), opening(briefed.system, briefed.message), runtime.max_steps)

    def _answer(self, call: FinalAnswer) -> Outcome:
        self._journey.record(Answered(answer=call.answer))
        return Outcome(True, "Done.")
