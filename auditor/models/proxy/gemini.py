"""Google's Gemini protocol."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from urllib.parse import quote

from auditor.models.meter import Tokens
from auditor.models.proxy.dialect import Call, Json, Reply, Result

_ROUTE = re.compile(r"/v1(beta)?/models/[^:]+:(streamG|g)enerateContent")


class GenerateContent:
    def serves(self, path: str) -> bool:
        return bool(_ROUTE.fullmatch(path))

    def address(self, base: str, path: str, model: str) -> str:
        method = "generateContent" if path.endswith(":generateContent") else "streamGenerateContent?alt=sse"
        return f"{base.removesuffix('/v1beta')}/v1beta/models/{quote(model, safe='')}:{method}"

    def login(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def prepare(self, request: Json, model: str) -> None:
        request.pop("model", None)  # The URL already names the model.

    def tools(self, request: Json) -> list[Json]:
        return [tool for tool in request.get("tools") or [] if tool != {"functionDeclarations": []}]

    def reply_limit(self, request: Json) -> int | None:
        limit: int | None = request.get("generationConfig", {}).get("maxOutputTokens")
        return limit

    def limit_reply(self, request: Json, tokens: int) -> None:
        request.setdefault("generationConfig", {})["maxOutputTokens"] = tokens

    def results(self, request: Json) -> Iterator[Result]:
        latest = list(takewhile(lambda content: content.get("role") != "model", reversed(request["contents"])))
        parts = [part for content in reversed(latest) for part in content["parts"]]
        for identifier, result in _numbered(parts, "functionResponse"):
            response = result["response"]
            shown = response.get("error", response.get("output", response.get("content", response)))
            yield Result(identifier, shown if isinstance(shown, str) else json.dumps(shown), "error" not in response)

    def read(self, events: list[Json]) -> Reply:
        candidates = [candidate for event in events for candidate in event.get("candidates", [])[:1]]
        parts = [part for candidate in candidates for part in candidate.get("content", {}).get("parts", [])]
        usage = next((event["usageMetadata"] for event in reversed(events) if "usageMetadata" in event), None)
        return Reply(
            text="".join(part.get("text", "") for part in parts if not part.get("thought")),
            calls=[Call(id_, call["name"], call.get("args", {})) for id_, call in _numbered(parts, "functionCall")],
            tokens=_tokens(usage) if usage else None,
            whole=any("finishReason" in candidate for candidate in candidates),
            cut_off=any(candidate.get("finishReason") not in (None, "STOP") for candidate in candidates),
        )


def _numbered(parts: Iterable[Json], kind: str) -> Iterator[tuple[str, Json]]:
    """Yields each call or response with an id made of its tool and its position, since Gemini's ids are optional."""
    seen: Counter[str] = Counter()
    for found in (part[kind] for part in parts if kind in part):
        seen[found["name"]] += 1
        yield f"{found['name']} {seen[found['name']]}", found


def _tokens(usage: Json) -> Tokens:
    written = usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0)
    return Tokens(usage["promptTokenCount"], written, usage.get("cachedContentTokenCount", 0))
