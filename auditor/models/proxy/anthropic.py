"""Anthropic's Messages protocol."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.models.meter import Tokens
from auditor.models.proxy.dialect import Call, Json, Reply, Result, arguments_of, text_of


class Messages:
    def serves(self, path: str) -> bool:
        return path == "/v1/messages"

    def address(self, base: str, path: str, model: str) -> str:
        return f"{base.removesuffix('/v1')}/v1/messages"

    def login(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def prepare(self, request: Json, model: str) -> None:
        request["model"] = model

    def tools(self, request: Json) -> list[Json]:
        return request.get("tools") or []

    def reply_limit(self, request: Json) -> int | None:
        return request.get("max_tokens")

    def limit_reply(self, request: Json, tokens: int) -> None:
        request["max_tokens"] = tokens
        # The provider refuses a thinking budget that is not below the reply's limit.
        if request.get("thinking", {}).get("budget_tokens", 0) >= tokens:
            del request["thinking"]

    def results(self, request: Json) -> Iterator[Result]:
        contents = (message["content"] for message in request["messages"])
        for block in (block for content in contents if isinstance(content, list) for block in content):
            if block["type"] == "tool_result":
                yield Result(block["tool_use_id"], text_of(block.get("content")), not block.get("is_error"))

    def read(self, events: list[Json]) -> Reply:
        blocks: dict[int, Json] = {}
        streamed: dict[int, str] = defaultdict(str)
        usage: Json = {}
        for event in events:
            counts = event.get("message", event).get("usage") or {}
            usage |= {name: count for name, count in counts.items() if count is not None}
            match event.get("type"):
                case "message":
                    blocks = dict(enumerate(event["content"]))
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    streamed[event["index"]] += event["delta"].get("text") or event["delta"].get("partial_json", "")
        return Reply(
            text="".join(block["text"] + streamed[at] for at, block in blocks.items() if block["type"] == "text"),
            calls=[
                Call(block["id"], block["name"], arguments_of(streamed[at]) if streamed[at] else block["input"])
                for at, block in blocks.items()
                if block["type"] == "tool_use"
            ],
            tokens=_tokens(usage) if usage else None,
            whole=any(event.get("type") in ("message", "message_stop") for event in events),
            cut_off=any(event.get("delta", event).get("stop_reason") in ("max_tokens", "refusal") for event in events),
        )


def _tokens(usage: Json) -> Tokens:
    """Reads token usage. Anthropic reports cache reads and writes apart from the input, so they are added to it."""
    cached, stored = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    return Tokens(usage["input_tokens"] + cached + stored, usage["output_tokens"], cached, stored)
