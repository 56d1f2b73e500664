"""What the proxy needs to know of a provider's protocol."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from auditor.models.failures import EmptyReplyError, empty_reply
from auditor.models.meter import Tokens

Json = dict[str, Any]
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""The exceptions raised by reading JSON that does not have the expected shape."""
_UNPARSED = "unparsed"


class Call(NamedTuple):
    id: str
    tool: str
    arguments: Json


class Result(NamedTuple):
    id: str
    text: str
    ok: bool = True


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    tokens: Tokens | None = None
    whole: bool = False
    """The reply reached its end. A stream can break off, or turn into an error, after a status of 200."""
    cut_off: bool = False
    """The provider ended it before the model did: for its length, or by a filter."""
    last_event: str = ""

    @property
    def emptiness(self) -> EmptyReplyError | None:
        arguments = [call.arguments.get(_UNPARSED, call.arguments) for call in self.calls if call.tool]
        return empty_reply(self.text, arguments, cut_off=self.cut_off)


class Dialect(Protocol):
    def serves(self, path: str) -> bool: ...

    def address(self, base: str, path: str, model: str) -> str:
        """Returns the upstream URL. No part of `path` is copied into it, so the sandbox cannot redirect the key."""

    def login(self, key: str) -> dict[str, str]: ...

    def prepare(self, request: Json, model: str) -> None:
        """Changes the request to use this model, and to report token usage."""

    def tools(self, request: Json) -> list[Json]: ...

    def reply_limit(self, request: Json) -> int | None: ...

    def limit_reply(self, request: Json, tokens: int) -> None: ...

    def results(self, request: Json) -> Iterator[Result]:
        """Yields the tool results that the agent put in the request."""

    def read(self, events: list[Json]) -> Reply:
        """Parses a reply from a stream's events, or from the single object of one that was not streamed."""


def text_of(content: Any) -> str:
    """Returns the text of a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and "text" in part)
    return content or ""


def arguments_of(text: str) -> Json:
    try:
        parsed = json.loads(text or "{}")
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {_UNPARSED: text}
