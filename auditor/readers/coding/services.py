"""The services that an agent reaches outside its sandbox: the model proxy, the docs, and a sink for its events."""

from typing import Self

from auditor.config import Runtime
from auditor.config.readers import OWN_MCP_SERVER
from auditor.journey.agent_events import ToolCalled
from auditor.models import Allowance
from auditor.models.proxy import ModelProxy
from auditor.readers.agent.toolbox import Toolbox, reading_actions
from auditor.readers.coding.activities import Used
from auditor.readers.coding.description import Agent
from auditor.readers.coding.docs_server import DocsServer, pipe_to
from auditor.readers.coding.transcript import Transcript
from auditor.readers.docs_tools import DocsTools
from auditor.sandbox.contract import Tunnelled
from auditor.workspace import Workspace


class Services:
    """One agent's services. Each is on a port of its sandbox's loopback, and none listens on the host."""

    def __init__(
        self,
        runtime: Runtime,
        workspace: Workspace,
        agent: Agent | None,
        docs: DocsTools | None,
        key: str | None,
        allowance: Allowance | None,
    ) -> None:
        self._journey, sandbox = workspace.journey, workspace.sandbox
        assert isinstance(sandbox, Tunnelled)
        self._docs = DocsServer(Toolbox(self._journey, reading_actions(docs, self._journey) if docs else {}))
        self._transcript = Transcript(agent, workspace, self._record_inner_call) if agent else None
        self._proxy = (
            ModelProxy(runtime, key, self._journey, allowance, self._transcript) if runtime.has_proxy else None
        )
        self.mcp_servers = dict(runtime.mcp_servers)
        if docs:
            self.mcp_servers[OWN_MCP_SERVER] = pipe_to(sandbox.offer("docs", self._docs.serve))
        self.model_url = f"http://127.0.0.1:{sandbox.offer('model', self._proxy.serve)}" if self._proxy else ""
        self.stream_port = sandbox.offer("events", self._transcript.serve) if self._transcript else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._proxy:
            self._proxy.close()
        if self._transcript and not kind:
            self._transcript.close()

    @property
    def ending(self) -> Exception | None:
        """Why the agent must stop now."""
        own_fault = self._docs.failure or (self._transcript.failure if self._transcript else None)
        return own_fault or (self._proxy.ending if self._proxy else None)

    @property
    def failure(self) -> Exception | None:
        """What ended the journey, if the agent did not."""
        return self.ending or (self._proxy.failure if self._proxy else None)

    @property
    def steps(self) -> int:
        return self._proxy.conversation.steps if self._proxy else 0

    @property
    def seconds_at_rest(self) -> float:
        return self._proxy.conversation.seconds_at_rest if self._proxy else 0

    @property
    def last_words(self) -> str:
        return self._proxy.conversation.last_words if self._proxy else ""

    @property
    def complaint(self) -> str:
        return self._transcript.complaint if self._transcript else ""

    def _record_inner_call(self, used: Used) -> None:
        if self._proxy and not self._proxy.conversation.awaits(used.tool):
            self._journey.record(ToolCalled(step=max(self.steps, 1), **used._asdict()))
