"""Sends requests to the provider, the only server that gets the key. Only response bodies go back, redacted."""

import json
import time
from collections.abc import Callable, Iterator

import httpx

from auditor.config import Runtime
from auditor.config.readers import PROVIDERS
from auditor.config.values import is_loopback
from auditor.models.failures import RequestFailedError, http_failure
from auditor.models.proxy.dialect import MALFORMED, Dialect, Reply
from auditor.models.proxy.request import Request

_FORWARDED_HEADERS = (
    "user-agent", "anthropic-beta", "anthropic-version", "x-app",
    "openai-beta", "originator", "session", "x-codex-", "x-openai-internal-",
)  # fmt: skip
_TIMEOUTS_FOR_A_STREAM = 5
"""A stream may last this many timeouts. Long replies need several, but keep-alives must not use up the run."""


class Upstream:
    def __init__(self, runtime: Runtime, key: str | None, hide: Callable[[str], str]) -> None:
        self._base = (runtime.model_base_url or PROVIDERS[runtime.inference_provider].url).rstrip("/")
        self._model, self._key, self._hide = runtime.model_id, key, hide
        self._client = httpx.Client(trust_env=not is_loopback(self._base))

    def relay(self, request: Request, timeout: float) -> Reply:
        """Streams the provider's reply to the agent, and returns it parsed.

        Raises `RequestFailedError`. The agent is told of a failure only if it can fix the cause itself.
        """
        exchange, dialect = request.exchange, request.dialect
        headers = {name: value for name, value in exchange.headers.items() if name.startswith(_FORWARDED_HEADERS)}
        headers |= {"content-type": "application/json", **(dialect.login(self._key) if self._key else {})}
        url, body = dialect.address(self._base, exchange.path, self._model), json.dumps(request.body)
        lines: list[str] = []
        deadline = time.monotonic() + _TIMEOUTS_FOR_A_STREAM * timeout
        try:
            with self._client.stream("POST", url, content=body, headers=headers, timeout=timeout) as response:
                if not response.is_success:
                    raise self._failure(request, response)
                is_stream = "event-stream" in response.headers.get("content-type", "")
                # Redact line by line, so that no key is split between two chunks.
                for line in map(self._hide, _lines(response)):
                    exchange.begin(200, "text/event-stream" if is_stream else "application/json")
                    exchange.send(line)
                    lines.append(line)
                    if time.monotonic() > deadline:
                        break
        except httpx.HTTPError as error:
            if not lines:
                raise RequestFailedError("passing", self._hide(f"the connection failed: {error!r}")) from None
        if not lines:
            raise RequestFailedError("passing", "the reply is empty")
        return _read(dialect, lines)

    def close(self) -> None:
        self._client.close()

    def _failure(self, request: Request, response: httpx.Response) -> RequestFailedError:
        body = self._hide(response.read().decode(errors="replace"))
        failure = http_failure(response.status_code, body, response.headers.get("retry-after"))
        # Agents recover from these by dropping an option, or by summarising their history.
        if failure.cause in ("bad_request", "context_full"):
            request.exchange.begin(response.status_code, "application/json")
            request.exchange.send(body)
        return failure


def _lines(response: httpx.Response) -> Iterator[str]:
    """Yields the response's lines. `iter_lines` would also break at characters that JSON allows, such as U+2028."""
    rest = ""
    for text in response.iter_text():
        *whole, rest = (rest + text).split("\n")
        yield from (f"{line}\n" for line in whole)
    if rest:
        yield rest


def _read(dialect: Dialect, lines: list[str]) -> Reply:
    data = [line.removeprefix("data:").strip() for line in lines if line.startswith("data:")] or ["".join(lines)]
    data = [text for text in data if text != "[DONE]"] or [""]
    try:
        reply = dialect.read([json.loads(text) for text in data])
    except MALFORMED:
        reply = Reply()
    reply.last_event = data[-1]
    return reply
