"""Events recorded by readers that have a model."""

from typing import Literal

from pydantic import JsonValue

from auditor.journey.event import Event
from auditor.scorecard import DefectKind


class AgentBriefed(Event):
    """How our own agent's conversation began. With its turns, that is enough to resume it."""

    type: Literal["agent_briefed"] = "agent_briefed"
    system: str
    message: str


class SkillsGiven(Event):
    """The Markdown of a coding agent's skills and plugins. Their other files are named, with no text."""

    type: Literal["skills_given"] = "skills_given"
    files: dict[str, str]


class ModelCalled(Event):
    type: Literal["model_called"] = "model_called"
    step: int
    """The turn's number, from 1. The probe is 0."""
    text: str = ""
    tools: tuple[str, ...] = ()
    """The names of the tools that the reply called."""
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    usd: float | None
    seconds: float


class ModelRetried(Event):
    type: Literal["model_retried"] = "model_retried"
    reason: str
    wait_seconds: float


class ToolCalled(Event):
    type: Literal["tool_called"] = "tool_called"
    step: int
    tool: str
    arguments: dict[str, JsonValue]
    ok: bool
    result: str
    """What the model was shown."""


class DocsSearched(Event):
    type: Literal["docs_searched"] = "docs_searched"
    query: str
    results: tuple[str, ...]
    partial: bool = False
    """True if some pages were not searched."""


class FindingReported(Event):
    """A problem that the model reported. It is only an opinion until the evidence backs it."""

    type: Literal["finding_reported"] = "finding_reported"
    kind: DefectKind
    summary: str
    quote: str
    suggestion: str


class Answered(Event):
    type: Literal["answered"] = "answered"
    answer: str


Evidence = Literal["commands", "tools", "answer", "model calls"]


class EvidenceMissing(Event):
    """Names what this reader does not record, so that reports show it as unknown and not as empty."""

    type: Literal["evidence_missing"] = "evidence_missing"
    kinds: tuple[Evidence, ...]


AgentEvent = (
    AgentBriefed
    | SkillsGiven
    | ModelCalled
    | ModelRetried
    | ToolCalled
    | DocsSearched
    | FindingReported
    | Answered
    | EvidenceMissing
)
