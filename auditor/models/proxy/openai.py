"""OpenAI's two protocols: Chat Completions, which most other servers speak too, and Responses."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import urlsplit

from auditor.models.failures import CUT_OFF_REASONS
from auditor.models.meter import Tokens
from auditor.models.proxy.dialect import Call, Json, Reply, Result, arguments_of, text_of


class _Route:
    route: str

    def serves(self, path: str) -> bool:
        return path == f"/v1{self.route}"

    def address(self, base: str, path: str, model: str) -> str:
        return base.removesuffix(self.route) + ("" if urlsplit(base).path else "/v1") + self.route

    def login(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}


class Chat(_Route):
    route = "/chat/completions"

    def prepare(self, request: Json, model: str) -> None:
        request["model"] = model
        if request.get("stream"):
            request["stream_options"] = {"include_usage": True}

    def tools(self, request: Json) -> list[Json]:
        return request.get("tools") or []

    def reply_limit(self, request: Json) -> int | None:
        return request.get("max_tokens") or request.get("max_completion_tokens")

    def limit_reply(self, request: Json, tokens: int) -> None:
        request["max_tokens" if "max_tokens" in request else "max_completion_tokens"] = tokens

    def results(self, request: Json) -> Iterator[Result]:
        for message in request["messages"]:
            if message["role"] == "tool":
                yield Result(message["tool_call_id"], text_of(message["content"]))

    def read(self, events: list[Json]) -> Reply:
        reply = Reply()
        calls: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
        for event in events:
            reply.tokens = _tokens(event.get("usage"), "prompt", "completion") or reply.tokens
            for choice in (event.get("choices") or [])[:1]:
                message = choice.get("delta") or choice.get("message") or {}
                reply.text += text_of(message.get("content"))
                reply.whole |= bool(choice.get("finish_reason"))
                reply.cut_off |= choice.get("finish_reason") in CUT_OFF_REASONS
                for position, piece in enumerate(message.get("tool_calls") or []):
                    call, function = calls[piece.get("index", position)], piece.get("function", {})
                    call["id"] = piece.get("id") or call["id"]
                    call["name"] = function.get("name") or call["name"]
                    call["arguments"] += function.get("arguments") or ""
        reply.calls = [Call(call["id"], call["name"], arguments_of(call["arguments"])) for call in calls.values()]
        return reply


class Responses(_Route):
    route = "/responses"

    def prepare(self, request: Json, model: str) -> None:
        request["model"] = model
        request.pop("background", None)  # A background reply would be billed later, out of the meter's sight.

    def tools(self, request: Json) -> list[Json]:
        """Returns the tools on offer, including those that Codex lists inside the conversation."""
        holders = [request, *(item for item in _items(request) if item.get("type") == "additional_tools")]
        return [tool for holder in holders for tool in holder.get("tools") or []]

    def reply_limit(self, request: Json) -> int | None:
        return request.get("max_output_tokens")

    def limit_reply(self, request: Json, tokens: int) -> None:
        request["max_output_tokens"] = tokens

    def results(self, request: Json) -> Iterator[Result]:
        for item in _items(request):
            if item.get("type", "").endswith("_output"):
                found = ", ".join(tool["name"] for tool in item.get("tools", ()))  # What a search for tools returns.
                yield Result(item["call_id"], text_of(item.get("output")) or found)

    def read(self, events: list[Json]) -> Reply:
        response = events[-1].get("response", events[-1]) if events else {}
        streamed = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
        items = streamed or response.get("output") or []
        return Reply(
            text="\n".join(text_of(item["content"]) for item in items if item["type"] == "message"),
            calls=[_call(item) for item in items if item.get("call_id")],
            tokens=_tokens(response.get("usage"), "input", "output"),
            whole=response.get("status") in ("completed", "incomplete"),
            cut_off=response.get("status") == "incomplete",
        )


def _items(request: Json) -> list[Json]:
    return request["input"] if isinstance(request["input"], list) else []


def _call(item: Json) -> Call:
    given = item.get("arguments", {"input": item.get("input")})
    name = ".".join(filter(None, [item.get("namespace"), item.get("name") or item["type"].removesuffix("_call")]))
    return Call(item["call_id"], name, arguments_of(given) if isinstance(given, str) else given)


def _tokens(usage: Json | None, read: str, written: str) -> Tokens | None:
    if not usage:
        return None
    details = usage.get(f"{read}_tokens_details") or {}
    cached, stored = details.get("cached_tokens"), details.get("cache_write_tokens") or 0
    return Tokens(usage[f"{read}_tokens"], usage[f"{written}_tokens"], cached, stored)
