import json
import socketserver
import threading
from contextlib import ExitStack

import httpx
import pytest

from auditor.config import Runtime
from auditor.errors import ModelRefusedError, ModelUnavailableError, NoCreditError
from auditor.journey.agent_events import ModelCalled, ToolCalled
from auditor.journey.event import every
from auditor.models import Allowance
from auditor.models.proxy import PLACEHOLDER_KEY, ModelProxy
from auditor.stops import Stop
from tests.support.providers import CACHED_TOKENS, INPUT_TOKENS, KEY, OUTPUT_TOKENS, CutOff, Raw, event_text

TOOLS = {"tools": [{"name": "shell"}]}
ASK = {"model": "dearest", "max_tokens": 1000, "messages": [], "stream": True, **TOOLS}
STREAM = {"Content-Type": "text/event-stream"}
# The provider, the route, the header for the key, and a request that brings the result of the first call.
PROTOCOLS = {
    "messages": (
        "anthropic",
        "/v1/messages",
        "x-api-key",
        {"messages": [{"content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "seen"}]}]},
    ),
    "chat": (
        "openai",
        "/v1/chat/completions",
        "authorization",
        {"messages": [{"role": "tool", "tool_call_id": "call_1", "content": "seen"}]},
    ),
    "responses": (
        "openai",
        "/v1/responses",
        "authorization",
        {"input": [{"type": "function_call_output", "call_id": "call_1", "output": "seen"}]},
    ),
    "gemini": (
        "google",
        "/v1beta/models/dearest:generateContent",
        "x-goog-api-key",
        {"contents": [{"parts": [{"functionResponse": {"name": "shell", "response": {"output": "seen"}}}]}]},
    ),
}


@pytest.fixture
def connect(provider, journey):
    """`connect(**runtime)` gives a proxy, and a client such as the sandbox has."""
    with ExitStack() as stack:

        def start(allowance=None, **keys):
            keys = {"inference_provider": "anthropic", "model_id": "chosen", "model_timeout_seconds": 5} | keys
            proxy = ModelProxy(Runtime(reader="opencode", model_base_url=provider.url, **keys), KEY, journey, allowance)
            door = socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda connection, *_: proxy.serve(connection))
            threading.Thread(target=stack.enter_context(door).serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(door.shutdown)
            stack.callback(proxy.close)
            headers = {"x-api-key": PLACEHOLDER_KEY, "authorization": PLACEHOLDER_KEY, "openai-project": "another"}
            url = f"http://127.0.0.1:{door.server_address[1]}"
            return proxy, stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False))

        yield start


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_calls_results_and_tokens_are_recorded_in_every_protocol(connect, provider, journey, protocol, stream):
    name, route, key_header, request = PROTOCOLS[protocol]
    route = route.replace(":generate", ":streamGenerate") if stream else route
    provider.script = [("shell", {"command": "ls"}), "Ça va\u2028bien."]
    proxy, client = connect(inference_provider=name, input_usd_per_million=2.0, output_usd_per_million=10.0)
    for _ in range(3):
        client.post(route, json={"model": "dearest", "stream": stream, **TOOLS, **request}).raise_for_status()

    first, second, _ = every(ModelCalled, journey.events)
    assert (first.step, first.tools, second.step, second.text) == (1, ("shell",), 2, "Ça va\u2028bien.")
    assert (first.input_tokens, first.cached_tokens, first.output_tokens) == (
        INPUT_TOKENS,
        CACHED_TOKENS,
        OUTPUT_TOKENS,
    )
    assert first.usd == pytest.approx(0.0025)
    [call] = every(ToolCalled, journey.events)
    assert (call.step, call.tool, call.arguments, call.result) == (1, "shell", {"command": "ls"}, "seen")
    sent = provider.requests[0]
    assert sent.headers[key_header].endswith(KEY)
    assert PLACEHOLDER_KEY not in sent.headers.values() and "openai-project" not in sent.headers
    assert "chosen" in f"{sent.path} {sent.body}" and "dearest" not in f"{sent.path} {sent.body}"
    assert proxy.failure is None


def test_a_reply_is_passed_on_before_it_has_ended(connect, provider):
    heard = threading.Event()
    was_heard_in_time = []
    provider.script = [
        Raw(200, ["data: {}\n\n", lambda: was_heard_in_time.append(heard.wait(4)), "data: {}\n"], STREAM)
    ]
    with connect()[1].stream("POST", "/v1/messages", json=ASK) as response:
        for _ in response.iter_lines():
            heard.set()
    assert was_heard_in_time == [True]


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/v1/messages"), ("POST", "/v1/files"), ("POST", "/v1/messages/batches"), ("POST", "/v1/responses")],
)
def test_the_key_is_lent_for_nothing_but_a_call_to_the_model(connect, provider, method, path):
    assert connect()[1].request(method, path, json=ASK).status_code == 404
    assert provider.requests == []


@pytest.mark.parametrize(
    "body",
    [
        b"not json",
        b"[]",
        json.dumps(ASK | {"tools": [{"type": "web_search_20250305"}]}),
        json.dumps(ASK | {"mcp_servers": [{"url": "https://docs.example.test"}]}),
    ],
)
def test_nonsense_and_tools_that_run_at_the_provider_are_refused_and_the_run_goes_on(connect, provider, body):
    proxy, client = connect()
    assert client.post("/v1/messages", content=body).status_code == 400
    assert (provider.requests, proxy.failure) == ([], None)


@pytest.mark.parametrize("status", [200, 400, 401, 307])
def test_a_provider_that_echoes_the_key_cannot_hand_it_to_the_sandbox(connect, provider, journey, status):
    headers = {"X-Echo": KEY, "Location": f"{provider.url}/v1/messages?{KEY}"}
    provider.script = [Raw(status, ['{"error": "bad key ' + KEY[:9], KEY[9:] + '"}'], headers)]
    proxy, client = connect()
    response = client.post("/v1/messages", json=ASK)
    assert KEY not in f"{response.text} {response.headers} {proxy.failure} {journey.events}"
    assert "bad key [redacted]" in str(proxy.failure)
    assert len(provider.requests) == 1


def test_a_secret_that_the_agent_printed_does_not_reach_the_model(connect, provider, journey):
    journey.redactor.add(["acme-secret"])
    connect()[1].post("/v1/messages", json=ASK | {"messages": [{"content": "it is acme-secret"}]})
    assert provider.requests[0].body["messages"] == [{"content": "it is [redacted]"}]


def test_the_step_cap_refuses_a_call_but_keeps_the_results_that_came_with_it(connect, provider, journey):
    provider.script = [("shell", {})]
    proxy, client = connect(max_steps=1)
    statuses = [client.post("/v1/messages", json=ASK | PROTOCOLS["messages"][3]).status_code for _ in range(2)]
    assert (statuses, proxy.failure.stop, len(provider.requests)) == ([200, 400], Stop.OUT_OF_STEPS, 1)
    assert [call.result for call in every(ToolCalled, journey.events)] == ["seen"]


def test_a_call_without_tools_is_paid_for_but_is_no_step(connect, journey):
    connect()[1].post("/v1/messages", json=ASK | {"tools": []})
    assert [(call.step, call.input_tokens) for call in every(ModelCalled, journey.events)] == [(0, INPUT_TOKENS)]


@pytest.mark.parametrize("cap", [{"max_cost_usd": 0.007}, {"allowance": 0.007}])
def test_a_dollar_cap_shortens_replies_and_then_ends_the_run(connect, provider, cap):
    cap = {"allowance": Allowance(cap["allowance"])} if "allowance" in cap else cap
    proxy, client = connect(input_usd_per_million=2.0, output_usd_per_million=10.0, **cap)
    statuses = [client.post("/v1/messages", json=ASK).status_code for _ in range(3)]
    assert (statuses, proxy.failure.stop) == ([200, 200, 400], Stop.OUT_OF_BUDGET)
    assert [request.body["max_tokens"] // 100 for request in provider.requests] == [6, 4]


@pytest.mark.parametrize(
    ("failure", "error"),
    [
        (Raw(401, ["no"]), ModelRefusedError),
        (Raw(400, ["unknown option"]), ModelRefusedError),
        (Raw(400, ["Your credit balance is too low"]), NoCreditError),
        (Raw(529, ["busy"], {"Retry-After": "0"}), ModelUnavailableError),
        (Raw(200, [event_text({"type": "error", "error": {"message": "Overloaded"}})], STREAM), ModelUnavailableError),
    ],
)
def test_a_providers_failure_makes_the_run_invalid(connect, provider, failure, error):
    provider.script = [failure] * 5
    proxy, client = connect()
    client.post("/v1/messages", json=ASK)
    assert type(proxy.failure) is error


@pytest.mark.parametrize("empty", ["", " \n", "<think>Hm.</think>", CutOff("I wi")], ids=repr)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_empty_reply_is_no_step_and_makes_the_run_invalid_unless_a_sound_one_follows(
    connect, provider, protocol, empty
):
    name, route, _, request = PROTOCOLS[protocol]
    provider.script = [empty, ("shell", {}), empty]
    proxy, client = connect(inference_provider=name)
    seen = []
    for stream in (False, True, True):
        client.post(route, json={"stream": stream, **TOOLS, **request})
        seen.append((type(proxy.failure), proxy.conversation.steps))
    assert seen == [(ModelUnavailableError, 0), (type(None), 1), (ModelUnavailableError, 1)]


@pytest.mark.parametrize(("keys", "calls"), [({}, 5), ({"max_cost_usd": 0.007}, 2)])
def test_an_agent_that_asks_again_for_ever_after_empty_replies_gets_no_score(connect, provider, keys, calls):
    provider.script = [""] * 8
    proxy, client = connect(input_usd_per_million=2.0, output_usd_per_million=10.0, **keys)
    for _ in range(8):
        client.post("/v1/messages", json=ASK)
    assert (type(proxy.failure), len(provider.requests)) == (ModelUnavailableError, calls)


def test_a_passing_failure_is_retried_without_the_agent_knowing(connect, provider):
    provider.script = [Raw(503, ["busy"]), "Hello."]
    proxy, client = connect()
    assert client.post("/v1/messages", json=ASK).status_code == 200
    assert (proxy.failure, proxy.conversation.last_words) == (None, "Hello.")


def test_a_full_context_ends_the_journey_unless_the_agent_recovers(connect, provider):
    provider.script = ["One.", Raw(400, ['{"error": {"message": "prompt is too long"}}']), "Two."]
    proxy, client = connect()
    client.post("/v1/messages", json=ASK)
    assert "prompt is too long" in client.post("/v1/messages", json=ASK).text
    assert proxy.failure.stop is Stop.CONTEXT_FULL
    client.post("/v1/messages", json=ASK)
    assert proxy.failure is None


def test_a_stream_that_is_only_kept_alive_is_broken_off(connect, provider, journey):
    _, client = connect(model_timeout_seconds=0.5)
    answered = threading.Event()
    pings = [": ping\n", lambda: answered.wait(0.02)] * 3000
    provider.script = [Raw(200, pings, STREAM)]
    heard = client.post("/v1/messages", json=ASK).text
    answered.set()
    assert 0 < heard.count("ping") < 3000
    assert [call.step for call in every(ModelCalled, journey.events)] == [0]
