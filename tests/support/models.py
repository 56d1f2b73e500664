"""A scripted OpenAI-compatible server on loopback, which can also stand in for the Inference Providers router.

    model_server.script(("run_command", {"command": "ls"}), 503, says("Hello"), [call, call], lambda request: call)
    Runtime(model_base_url=model_server.url)

Each request takes the script's next entry: a `(tool, arguments)` call, a list of calls, an HTTP status, a `Response`,
or a function from the request's JSON to any of those. After the last, the reply is `final_answer`. The probe is
answered apart, from `probe_script`. Token counts are characters / 4: an estimate, not a measurement.
"""

import itertools
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ROUTER_HOST = "router.huggingface.co"
PROBE_CALL = ("write_file", {"path": "probe.txt", "lines": ["first line", "second line"]})
LAST_CALL = ("final_answer", {"answer": "done"})


@dataclass
class Response:
    """Sent as it is: JSON, or bytes."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    """Seconds before the first byte."""
    drip: float = 0
    """Seconds between the body's bytes."""


@dataclass
class Request:
    path: str
    headers: dict
    """Names in lower case."""
    body: dict | None

    @property
    def is_probe(self):
        return [tool["function"]["name"] for tool in (self.body or {}).get("tools", [])] == ["write_file"]


def completion(*calls, text=None, usage=None, finish_reason=None, **more):
    """Arguments given as a string go out untouched. `usage` is left out unless given. `more` joins the message."""
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None, **more}
    choice = {"index": 0, "finish_reason": finish_reason or ("tool_calls" if calls else "stop"), "message": message}
    return Response({"object": "chat.completion", "choices": [choice]} | ({"usage": usage} if usage else {}))


def says(text):
    return lambda request: _counted(request, [], text)


def fails(status, message="scripted failure", headers=None):
    return Response({"error": message}, status, headers or {})


def hangs():
    return Response({}, delay=3600)


def _counted(request, calls, text=None):
    read, written = len(json.dumps(request)) // 4, len(json.dumps([calls, text])) // 4
    return completion(*calls, text=text, usage={"prompt_tokens": read, "completion_tokens": written})


def _as_cerebras(request, reply):
    """It refuses other providers' key for reasoning, and turns a reply without a required call into an error."""
    if any("reasoning_content" in message for message in request["messages"]):
        message = "messages.2.assistant.reasoning_content: property 'reasoning_content' is unsupported"
        return Response({"message": message, "type": "invalid_request_error", "code": "wrong_api_format"}, 400)
    choices = reply.body.get("choices") if isinstance(reply.body, dict) else None
    if choices and request.get("tool_choice") == "required" and not choices[0]["message"].get("tool_calls"):
        message = "Failed to generate tool call but tool_choice = 'required'."
        error = {"message": message, "type": "generation_error", "param": "tool_calls", "code": "parser_error"}
        return Response(error, 400)
    return reply


class ModelServer:
    """A context manager. Runs that share one at the same time need a script of functions, such as `by_step`."""

    def __init__(self, delay=0):
        self.delay = delay
        """Seconds before every reply."""
        self.received = []
        """Every `Request`, in order."""
        self.listings = {}
        """Model id to its `providers` list, for GET /v1/models/{id}."""
        self._script, self._probe_script = iter(()), iter(())
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        self._script = iter(replies)

    def probe_script(self, *replies):
        self._probe_script = iter(replies)

    def always(self, reply):
        self._script = itertools.repeat(reply)

    def by_step(self, *replies):
        """The same script for every run, however many there are at once."""

        def reply(request):
            taken = sum(message["role"] == "assistant" for message in request["messages"])
            return replies[taken] if taken < len(replies) else LAST_CALL

        self.always(reply)

    @property
    def requests(self):
        """The JSON of each chat request, less the probe's."""
        return [request.body for request in self.received if request.body and not request.is_probe]

    @property
    def results(self):
        """What the tools had told the model by the last request."""
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    def _answer(self, request):
        with self._lock:
            self.received.append(request)
            if request.body is None:
                return self._listing(request.path.removeprefix("/v1/models/"))
            reply = next(self._probe_script, PROBE_CALL) if request.is_probe else next(self._script, LAST_CALL)
        while callable(reply):
            reply = reply(request.body)
        if isinstance(reply, int):
            return fails(reply)
        if not isinstance(reply, Response):
            reply = _counted(request.body, reply if isinstance(reply, list) else [reply])
        return _as_cerebras(request.body, reply) if request.body["model"].endswith(":cerebras") else reply

    def _listing(self, model):
        if model not in self.listings:
            return fails(404)
        return Response({"data": {"id": model, "providers": self.listings[model]}})


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._serve(None)

    def do_POST(self):
        self._serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _serve(self, body):
        owner = self.server.owner
        response = owner._answer(Request(self.path, {name.lower(): text for name, text in self.headers.items()}, body))
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        if owner._closed.wait(owner.delay + response.delay):
            return
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **response.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            for piece in [bytes([byte]) for byte in data] if response.drip else [data]:
                self.wfile.write(piece)
                if owner._closed.wait(response.drip):
                    return

    def log_message(self, *_):
        pass


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def hf_router(model_server):
    """`model_server`, at the router's address for the Hub's client in this process. Only loopback is reachable."""
    import httpx2
    from huggingface_hub import set_client_factory
    from huggingface_hub.utils._http import default_client_factory

    class ToLoopback(httpx2.HTTPTransport):
        def handle_request(self, request):
            if request.url.host == ROUTER_HOST:
                request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=model_server.port)
            if request.url.host not in ("127.0.0.1", "localhost"):
                model_server.strays.append(str(request.url))
                raise httpx2.ConnectError(f"tests do not contact {request.url.host}")
            return super().handle_request(request)

    model_server.strays = []
    set_client_factory(lambda: httpx2.Client(transport=ToLoopback(), follow_redirects=True, timeout=None))
    yield model_server
    set_client_factory(default_client_factory)
