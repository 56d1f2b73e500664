"""Validates a coding agent's request, and prepares it for sending."""

import json
import re
from collections.abc import Callable
from typing import Any

from auditor.config import Runtime
from auditor.models.proxy.anthropic import Messages
from auditor.models.proxy.dialect import Dialect, Json
from auditor.models.proxy.exchange import Exchange
from auditor.models.proxy.gemini import GenerateContent
from auditor.models.proxy.openai import Chat, Responses

_DIALECTS: dict[str, list[Dialect]] = {
    "anthropic": [Messages()],
    "openai": [Chat(), Responses()],
    "google": [GenerateContent()],
}
_RUN_BY_PROVIDER = re.compile(
    r"web_?(search|fetch) | google_?search | url_?context | code_?(execution|interpreter) | file_?search | mcp",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_REPLY_TOKENS = 32_000
"""Some agents ask for four times as much, and reserving that would use up the whole default cap."""


def dialect_of(exchange: Exchange, provider: str) -> Dialect | None:
    dialects = _DIALECTS[provider] if exchange.method == "POST" else []
    return next((dialect for dialect in dialects if dialect.serves(exchange.path)), None)


class Request:
    def __init__(self, exchange: Exchange, dialect: Dialect, runtime: Runtime, hide: Callable[[str], str]) -> None:
        """Parses the request, or raises one of `MALFORMED`. `hide` removes secrets that the agent may have printed."""
        self.exchange, self.dialect = exchange, dialect
        self.body: Json = _each_text(json.loads(exchange.body), hide)
        self.results = list(dialect.results(self.body))
        self._asked_for = max(int(dialect.reply_limit(self.body) or _MAX_REPLY_TOKENS), 1)
        self.max_reply_tokens = min(self._asked_for, _MAX_REPLY_TOKENS)
        tools = dialect.tools(self.body)
        _require_local(tools, self.body)
        # Agents ask for titles and summaries without offering a tool. A command may never offer one at all.
        self.is_step = bool(tools) or runtime.reader == "command"
        dialect.prepare(self.body, runtime.model_id)

    def limit_reply(self, tokens: int) -> None:
        if tokens < self._asked_for:
            self.dialect.limit_reply(self.body, tokens)


def _require_local(tools: list[Json], body: Json) -> None:
    """Raises ValueError for a tool that the provider would run, which would bypass our network rules, log and meter."""
    names = [*body, *(name for tool in tools for name in (str(tool.get("type")), *tool))]
    for name in filter(_RUN_BY_PROVIDER.match, names):
        raise ValueError(f"{name} would run at the provider")


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
