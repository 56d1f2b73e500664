"""Events of readers that have a model."""

from typing import Literal

from pydantic import JsonValue

from auditor.journey.event import Event
from auditor.scorecard import DefectKind


class ModelCalled(Event):
    type: Literal["model_called"] = "model_called"
    step: int
    """From 1. The probe is step 0."""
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
    """Some pages were not searched."""


class FindingReported(Event):
    """The model's opinion: a lead, and no more."""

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
    """What this reader gives no record of, so that it is shown as unknown and not as none."""

    type: Literal["evidence_missing"] = "evidence_missing"
    kinds: tuple[Evidence, ...]


AgentEvent = ModelCalled | ModelRetried | ToolCalled | DocsSearched | FindingReported | Answered | EvidenceMissing
