"""Normalises a model's reply, since servers differ in how they follow the protocol."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from pydantic import JsonValue

from auditor.models.failures import CUT_OFF_REASONS, EmptyReplyError, RequestFailedError, empty_reply
from auditor.models.meter import Tokens

Message = dict[str, Any]
"""A chat message as it is sent to the server."""
REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details")
"""The keys that hold a model's reasoning. Each provider has its own, and may refuse the others."""
_UNNAMED = "unnamed"


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict[str, JsonValue] | str
    """The raw text, if the arguments were not a JSON object."""


class Reply(NamedTuple):
    text: str
    calls: tuple[Call, ...]
    tokens: Tokens | None
    cut_off: bool
    """It reached a limit on its length, or a filter stopped it."""
    reasoning: Message
    """The model's reasoning, under the keys that it came with. Some models need it sent back."""

    @property
    def emptiness(self) -> EmptyReplyError | None:
        arguments = [call.arguments for call in self.calls if call.tool != _UNNAMED]
        return empty_reply(self.text, arguments, cut_off=self.cut_off)

    @property
    def message(self) -> Message:
        """The reply as a history message. Servers refuse empty messages, and arguments that are not JSON."""
        message = {"role": "assistant", **self.reasoning}
        if not self.calls:
            return message | {"content": self.text or "(no reply)"}
        return message | {"content": self.text or None, "tool_calls": [_on_the_wire(call) for call in self.calls]}


def read_reply(response: object, *, step: int, offered: Collection[str]) -> Reply:
    choices = _field(response, "choices")
    message = _field(choices[0], "message") if isinstance(choices, list) and choices else None
    if not isinstance(message, dict):
        raise RequestFailedError("passing", "the reply is not a chat completion")
    text, listed = _text(_field(message, "content")), _field(message, "tool_calls")
    functions = [_field(call, "function") for call in listed] if isinstance(listed, list) else []
    if not functions and (written := _call_written_as_text(text, offered)):
        text, functions = "", [written]
    # Servers omit ids and reuse them, so we number the calls. Some servers require exactly nine letters and digits.
    calls = tuple(_call(f"c{step:04}{index:04}", function) for index, function in enumerate(functions))
    cut_off = _field(choices[0], "finish_reason") in CUT_OFF_REASONS
    reasoning = _json_object(json.dumps({key: _field(message, key) for key in REASONING_KEYS})) or {}
    reasoning = {key: value for key, value in reasoning.items() if value is not None}
    return Reply(text, calls, _tokens(_field(response, "usage")), cut_off, reasoning)


def _field(holder: object, name: str) -> Any:
    """Reads a field of a client object. It is a dict too, but fields that it has no type for are only attributes."""
    return getattr(holder, name, holder.get(name)) if isinstance(holder, dict) else None


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(_text(_field(part, "text")) for part in content)
    return _encodable(content) if isinstance(content, str) else ""


def _call_written_as_text(text: str, offered: Collection[str]) -> dict[str, JsonValue] | None:
    """Parses a reply that is nothing but a tool call in text, as servers send that cannot parse their model's calls."""
    bare = text.strip().removeprefix("<tool_call>").removesuffix("</tool_call>").strip("`").removeprefix("json")
    found = _json_object(bare)
    return found if found and str(found.get("name")) in offered else None


def _call(call_id: str, function: object) -> Call:
    # gpt-oss lets its chat format leak into names: `functions.run_command<|channel|>commentary`.
    tool = _text(_field(function, "name")).partition("<|")[0].removeprefix("functions.").strip() or _UNNAMED
    given = _field(function, "arguments") or "{}"
    text = given if isinstance(given, str) else json.dumps(given)
    parsed = _json_object(text)
    return Call(call_id, tool, _encodable(text) if parsed is None else parsed)


def _json_object(text: str) -> dict[str, JsonValue] | None:
    try:
        # Not strict, since models put real line breaks in strings.
        found = json.loads(_encodable(json.dumps(json.loads(text, strict=False), ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _encodable(text: str) -> str:
    """Replaces half a surrogate pair, which a model can send but which could not be sent back."""
    return text.encode(errors="replace").decode()


def _tokens(usage: object) -> Tokens | None:
    read, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if not read or written is None:  # No request is empty: a zero means that the server does not count.
        return None
    return Tokens(read, written, _count(_field(usage, "prompt_tokens_details"), "cached_tokens"))


def _count(holder: object, name: str) -> int | None:
    value = _field(holder, name)
    return value if type(value) is int and value >= 0 else None


def _on_the_wire(call: Call) -> Message:
    arguments = json.dumps(call.arguments if isinstance(call.arguments, dict) else {}, ensure_ascii=False)
    return {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": arguments}}
