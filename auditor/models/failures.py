"""Classifies failed model requests. The status decides; the message only separates causes that share a status."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

Cause = Literal["passing", "rate_limit", "no_credit", "context_full", "bad_request", "refused"]

CUT_OFF_REASONS = ("length", "model_length", "content_filter", "error", "abort", "insufficient_system_resource")
"""The values of a chat completion's `finish_reason` which say that the model had not finished."""

_MAX_DETAIL_LENGTH = 400
_CONTEXT_FULL = re.compile(
    r"context[ _](length|window|size)|maximum context|(prompt|input) is too long|reduce the length"
    r"|too many (input )?tokens|maximum number of tokens|`inputs` tokens",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
# Providers that parse tool calls answer 400 when the model garbles one. Another try may well work.
_GARBLED_CALL = re.compile(r"tool_use_failed|failed_generation|failed to generate tool", re.IGNORECASE)
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)
_MIN_TRUNCATED_LENGTH = 1000
"""In characters. A reply that is cut off sooner than this counts as empty, not as too long."""
_ADVICE = {
    401: "Check the token or key.",
    403: "Check that the token or key may call this model.",
    404: "Check model_id, and inference_provider or model_base_url.",
}


class RequestFailedError(Exception):
    def __init__(self, cause: Cause, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.cause, self.reason, self.retry_after = cause, reason, retry_after


class EmptyReplyError(RequestFailedError):
    """The request succeeded but the model said nothing, which does not count as a turn."""

    def __init__(self, reason: str) -> None:
        super().__init__("passing", reason)


def empty_reply(text: str, arguments: Sequence[object], *, cut_off: bool) -> EmptyReplyError | None:
    """Returns an error if the reply says nothing. `arguments` holds each tool call's arguments, parsed or as text."""
    said = _THINKING.sub("", text)
    if not cut_off:
        is_blank = not any(character.isprintable() and character != " " for character in said)
        return EmptyReplyError("the reply is empty") if is_blank and not arguments else None
    has_whole_call = any(given and isinstance(given, dict) for given in arguments)
    if has_whole_call or len(said.strip()) + sum(len(str(given)) for given in arguments) >= _MIN_TRUNCATED_LENGTH:
        return None
    return EmptyReplyError("the reply was cut off before it said anything")


def http_failure(status: int, body: str, retry_after: str | None = None) -> RequestFailedError:
    """Turns an HTTP error into a `RequestFailedError`. `body` must already be redacted, since it is truncated here."""
    detail = " ".join(_message(body).split())[:_MAX_DETAIL_LENGTH]
    reason = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    if advice := _ADVICE.get(status):
        reason = f"{reason.rstrip('.')}. {advice}"
    return RequestFailedError(_cause(status, body), reason, _seconds(retry_after))


def _cause(status: int, body: str) -> Cause:
    if status == 402 or (status in (400, 429) and _NO_CREDIT.search(body)):
        return "no_credit"
    if status == 429:
        return "rate_limit"
    if status == 400 and _GARBLED_CALL.search(body):
        return "passing"
    if status == 413 or (status in (400, 422, 500) and _CONTEXT_FULL.search(body)):
        return "context_full"
    if status in (400, 422):
        return "bad_request"
    return "passing" if status in (408, 409, 425) or status >= 500 else "refused"


def _message(body: str) -> str:
    """Extracts the message from an error body. Servers put it in `error`, `error.message` or `message`."""
    try:
        found = json.loads(body)
    except ValueError:
        return body
    for key in ("error", "message"):
        if isinstance(found, dict):
            found = found.get(key, found)
    return found if isinstance(found, str) else body


def _seconds(retry_after: str | None) -> float | None:
    if retry_after and re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return max(parsedate_to_datetime(retry_after or "").timestamp() - time.time(), 0)
    return None
