"""A scripted model that speaks Anthropic's, OpenAI's two and Gemini's protocols, on loopback."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "made-up-provider-key-7f3a"
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50


@dataclass
class Raw:
    """Sent as it is. A piece that is callable is called in its turn, which can hold the rest back."""

    status: int
    pieces: list
    headers: dict | None = None


@dataclass
class CutOff:
    """A turn that ends at the limit on its length."""

    turn: object


_CUT_OFF = {
    '"stop_reason": "(end_turn|tool_use)"': '"stop_reason": "max_tokens"',
    '"finish_reason": "(stop|tool_calls)"': '"finish_reason": "length"',
    '"status": "completed"': '"status": "incomplete"',
    '"response.completed"': '"response.incomplete"',
    '"finishReason": "STOP"': '"finishReason": "MAX_TOKENS"',
}


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


class Provider(ThreadingHTTPServer):
    """`script` holds a turn for each request that offers tools: text, a (tool, arguments) pair, `CutOff` or `Raw`.

    A function is called when its turn comes, and gives one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []

    @property
    def heard(self):
        return json.dumps([request.body for request in self.requests], ensure_ascii=False)

    def answer(self, request):
        self.requests.append(request)
        has_tools = request.body.get("tools") or "additional_tools" in json.dumps(request.body)
        turn = self.script.pop(0) if has_tools and self.script else "Done."
        turn = turn() if callable(turn) else turn
        if isinstance(turn, Raw):
            return turn
        speak = next(speak for route, speak in _ROUTES.items() if route in request.path)
        spoken = json.dumps(speak(turn.turn if isinstance(turn, CutOff) else turn, f"call_{len(self.requests)}"))
        for ending, cut_off in _CUT_OFF.items() if isinstance(turn, CutOff) else ():
            spoken = re.sub(ending, cut_off, spoken)
        whole, events = json.loads(spoken)
        if not (request.body.get("stream") or "alt=sse" in request.path):
            return Raw(200, [json.dumps(whole)])
        return Raw(200, [*map(event_text, events)], {"Content-Type": "text/event-stream"})


def event_text(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _messages(turn, identifier):
    if isinstance(turn, str):
        block, empty = {"type": "text", "text": turn}, {"text": ""}
        deltas = [{"type": "text_delta", "text": half} for half in _halves(turn)]
    else:
        block, empty = {"type": "tool_use", "id": identifier, "name": turn[0], "input": turn[1]}, {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(json.dumps(turn[1]))]
    usage = {"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 1}
    message = {"type": "message", "id": f"msg_{identifier}", "role": "assistant", "model": "scripted", "usage": usage}
    stop, written = (
        {"stop_reason": "end_turn" if isinstance(turn, str) else "tool_use"},
        {"output_tokens": OUTPUT_TOKENS},
    )
    return message | stop | {"content": [block], "usage": usage | written}, [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": written},
        {"type": "message_stop"},
    ]


def _openai_usage(read, written):
    details = {f"{read}_tokens_details": {"cached_tokens": CACHED_TOKENS}}
    counts = {f"{read}_tokens": INPUT_TOKENS, f"{written}_tokens": OUTPUT_TOKENS}
    return counts | details | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}


def _chat(turn, identifier):
    if isinstance(turn, str):
        message, deltas, reason = {"content": turn}, [{"content": half} for half in _halves(turn)], "stop"
    else:
        text, reason = json.dumps(turn[1]), "tool_calls"
        call, (first, second) = {"id": identifier, "type": "function"}, _halves(text)
        message = {"tool_calls": [call | {"function": {"name": turn[0], "arguments": text}}]}
        pieces = [call | {"function": {"name": turn[0], "arguments": first}}, {"function": {"arguments": second}}]
        deltas = [{"tool_calls": [{"index": 0, **piece}]} for piece in pieces]
    usage = _openai_usage("prompt", "completion")
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}, [
        *({"choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
        {"choices": [], "usage": usage},
    ]


def _responses(turn, identifier):
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(turn[1], str):
        item = {"type": "custom_tool_call", "call_id": identifier, "name": turn[0], "input": turn[1]}
    else:
        item = {"type": "function_call", "call_id": identifier, "name": turn[0], "arguments": json.dumps(turn[1])}
    item |= {"id": f"item_{identifier}", "status": "completed"}
    response = {"id": f"resp_{identifier}", "created_at": 0, "model": "scripted"}
    whole = response | {"status": "completed", "output": [item], "usage": _openai_usage("input", "output")}
    delta = {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "delta": turn}
    return whole, [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        *([delta] if isinstance(turn, str) else []),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _gemini(turn, identifier):
    part = {"text": turn} if isinstance(turn, str) else {"functionCall": {"name": turn[0], "args": turn[1]}}
    usage = {"promptTokenCount": INPUT_TOKENS, "cachedContentTokenCount": CACHED_TOKENS}
    usage |= {"candidatesTokenCount": OUTPUT_TOKENS - 10, "thoughtsTokenCount": 10}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return whole, [whole]


_ROUTES = {"/messages": _messages, "/chat/completions": _chat, "/responses": _responses, "enerateContent": _gemini}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = self.server.answer(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        self.send_response(raw.status)
        for name, value in (raw.headers or {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # The proxy may hang up first.
            for piece in raw.pieces:
                if callable(piece):
                    piece()
                else:
                    self.wfile.write(piece.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
