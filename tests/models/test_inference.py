import socket
import threading
import time
from email.utils import formatdate

import pytest

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.errors import ModelRefusedError, ModelUnavailableError, RunEndedError
from auditor.journey.agent_events import ModelCalled, ModelRetried
from auditor.journey.event import every, first
from auditor.journey.log import Journey
from auditor.models import Allowance
from auditor.models.failures import http_failure
from auditor.models.inference import InferenceModel
from auditor.redaction import Redactor
from tests.support.models import Response, completion, fails, hangs, says

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "wave", "parameters": {"type": "object", "properties": {}}}}]
WAVE = ("wave", {})
MILLIONS = {"prompt_tokens": 2_000_000, "completion_tokens": 1_000_000}
HUB = Credentials(hub_token="hf_the_runs_own")


@pytest.fixture
def model(model_server, journey):
    def model(credentials=HUB, allowance=None, **keys):
        return InferenceModel(Runtime(**{"model_base_url": model_server.url, **keys}), credentials, journey, allowance)

    return model


@pytest.fixture(autouse=True)
def ambient_tokens(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_ambient")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")


@pytest.mark.parametrize(("key", "header"), [(None, None), ("own-key", "Bearer own-key")])
def test_another_server_gets_its_own_key_or_none_and_nothing_else_is_contacted(model, hf_router, key, header):
    model(Credentials(hub_token="hf_the_runs_own", model_key=key), model_id="llama3:8b").ask(HELLO, TOOLS)
    [request] = hf_router.received
    assert request.headers.get("authorization") == header
    assert request.body["model"] == "llama3:8b"
    assert hf_router.strays == []


@pytest.mark.parametrize(
    ("given", "path"),
    [("", "/v1"), ("/v1/", "/v1"), ("/v1beta/openai", "/v1beta/openai"), ("/v1/chat/completions", "/v1")],
)
def test_a_base_url_works_as_people_write_it(model, model_server, given, path):
    model(model_base_url=model_server.url.removesuffix("/v1") + given).ask(HELLO, TOOLS)
    assert model_server.received[0].path == f"{path}/chat/completions"


@pytest.mark.parametrize(
    ("keys", "routed"),
    [
        ({}, "openai/gpt-oss-120b:cerebras"),
        ({"inference_provider": "auto"}, "openai/gpt-oss-120b"),
        ({"inference_provider": "hf-inference"}, "openai/gpt-oss-120b:hf-inference"),
        ({"model_id": "acme/big:together"}, "acme/big:together"),
    ],
)
def test_inference_providers_is_reached_through_the_router_with_the_runs_token(model, hf_router, keys, routed):
    model(model_base_url=None, **keys).ask(HELLO, TOOLS)
    request = hf_router.received[-1]
    assert (request.headers["host"], request.path) == ("router.huggingface.co", "/v1/chat/completions")
    assert (request.body["model"], request.headers["authorization"]) == (routed, "Bearer hf_the_runs_own")
    assert "ambient" not in str(hf_router.received)
    assert hf_router.strays == []


LISTED = [
    {"provider": "other", "pricing": {"input": 9, "output": 9}},
    {"provider": "cerebras", "pricing": {"input": 1, "output": 2}},
]


@pytest.mark.parametrize(
    ("keys", "listing", "usd"),
    [
        ({"input_usd_per_million": 3.0, "output_usd_per_million": 4.0}, LISTED, 10),
        ({}, LISTED, 4),
        ({}, [{"provider": "cerebras"}], 1.45),
        ({}, "not a list of providers", 1.45),
        ({"model_id": "acme/unlisted"}, LISTED, None),
        ({"inference_provider": "auto"}, LISTED, None),
    ],
)
def test_prices_come_from_the_config_then_the_router_then_the_catalog(model, hf_router, journey, keys, listing, usd):
    hf_router.listings["openai/gpt-oss-120b"] = listing
    hf_router.script(completion(WAVE, usage=MILLIONS))
    model(model_base_url=None, **keys).ask(HELLO, TOOLS)
    assert first(ModelCalled, journey.events).usd == pytest.approx(usd)


def test_another_server_is_not_charged_at_the_catalogs_price(model, journey):
    model().ask(HELLO, TOOLS)
    assert first(ModelCalled, journey.events).usd is None


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 90, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}}, (90, 7, 64)),
        ({"prompt_tokens": 90, "completion_tokens": 7}, (90, 7, None)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, (None, None, None)),
        ({"prompt_tokens": "many", "completion_tokens": -1}, (None, None, None)),
        (None, (None, None, None)),
    ],
)
def test_tokens_are_the_servers_own_counts_or_null(model, model_server, journey, usage, counts):
    model_server.script(completion(WAVE, usage=usage))
    model().ask(HELLO, TOOLS)
    called = first(ModelCalled, journey.events)
    assert (called.input_tokens, called.output_tokens, called.cached_tokens) == counts


def reply_with(**message):
    return Response({"choices": [{"message": message}]})


@pytest.mark.parametrize(
    "reply",
    [
        reply_with(tool_calls=[{"function": {"name": "wave", "arguments": {"Left-Hand": "a\nb"}}}]),
        completion(("functions.wave<|channel|>commentary", {"Left-Hand": "a\nb"})),
        completion(("wave", '{"Left-Hand": "a\nb"}')),
        says('```json\n{"name": "wave", "arguments": {"Left-Hand": "a\\nb"}}\n```'),
        says('<tool_call>{"name": "wave", "arguments": {"Left-Hand": "a\\nb"}}</tool_call>'),
    ],
)
def test_a_call_is_understood_in_the_forms_that_servers_send(model, model_server, reply):
    model_server.script(reply)
    [call] = model().ask(HELLO, TOOLS).calls
    assert (call.tool, call.arguments) == ("wave", {"Left-Hand": "a\nb"})


@pytest.mark.parametrize("text", ['{"name": "my-package"}', 'I will not send {"name": "wave", "arguments": {}}'])
def test_json_in_prose_is_not_run(model, model_server, text):
    model_server.script(says(text))
    assert model().ask(HELLO, TOOLS).calls == ()


@pytest.mark.parametrize(
    "failure",
    [
        500,
        503,
        408,
        Response(b"<html>Bad gateway</html>", 502),
        Response(b"\xff not JSON"),
        Response([]),
        Response({"choices": []}),
        Response({"choices": ["text"]}),
        Response({"error": {"message": "upstream failed"}}),
        Response(b"{", headers={"Content-Length": 50}),
        fails(400, {"code": "tool_use_failed", "message": "Failed to call a function."}),
    ],
)
def test_a_passing_failure_is_retried(model, model_server, journey, failure):
    model_server.script(failure, WAVE)
    assert model(model_timeout_seconds=2).ask(HELLO, TOOLS).calls[0].tool == "wave"
    assert [event.type for event in journey.events] == ["model_retried", "model_called"]


def test_a_server_that_is_down_is_given_up_on(model, journey):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = model(model_base_url=f"http://127.0.0.1:{unused.getsockname()[1]}", model_timeout_seconds=1)
        with pytest.raises(ModelUnavailableError, match=r"connection failed.*tried 5 times"):
            dead.ask(HELLO, TOOLS)


def test_retry_after_is_obeyed_by_every_run_of_a_suite(model, model_server, journey, tmp_path):
    allowance, arrivals = Allowance(), []
    other_journey = Journey(tmp_path / "other.jsonl", Redactor())
    other = InferenceModel(Runtime(model_base_url=model_server.url), HUB, other_journey, allowance)

    def reply(_):
        arrivals.append(time.monotonic())
        return WAVE if arrivals[1:] else fails(429, headers={"Retry-After": "0.5"})

    model_server.always(reply)
    limited = threading.Thread(target=model(allowance=allowance).ask, args=(HELLO, TOOLS))
    limited.start()
    while limited.is_alive() and not journey.events:
        time.sleep(0.005)
    other.ask(HELLO, TOOLS)
    limited.join()
    assert first(ModelRetried, journey.events).wait_seconds == 0.5
    assert [arrival - arrivals[0] >= 0.5 for arrival in arrivals] == [False, True, True]


def test_retry_after_may_be_a_date_or_nonsense():
    assert http_failure(429, "", formatdate(time.time() + 60, usegmt=True)).retry_after == pytest.approx(60, abs=5)
    assert http_failure(429, "", "soon").retry_after is None


@pytest.mark.parametrize("reply", [hangs(), fails(429, headers={"Retry-After": "100"})])
def test_an_ended_run_stops_waiting(model, model_server, journey, reply):
    model_server.script(reply)
    waiting = model()
    threading.Timer(0.1, journey.ended.set).start()
    with pytest.raises(RunEndedError):
        waiting.ask(HELLO, TOOLS)
    assert len(model_server.received) == 1


@pytest.mark.parametrize("refused", [["max_tokens"], ["max_tokens", "max_completion_tokens"]])
def test_a_length_limit_that_the_server_refuses_is_renamed_and_then_dropped(model, model_server, journey, refused):
    def reply(request):
        return next((fails(400, f"Unsupported parameter: '{name}'") for name in refused if name in request), WAVE)

    model_server.always(reply)
    fussy = model()
    fussy.ask(HELLO, TOOLS)
    fussy.ask(HELLO, TOOLS)
    assert len(every(ModelRetried, journey.events)) == len(refused)
    assert ("max_completion_tokens" in model_server.requests[-1]) == (len(refused) == 1)
    assert model_server.requests[-1]["tool_choice"] == "required"


def test_a_key_that_the_server_echoes_is_not_in_the_error(model, model_server, journey):
    journey.redactor.add(["own-key-123456"])
    model_server.script(fails(401, {"message": "x" * 390 + " own-key-123456"}))
    with pytest.raises(ModelRefusedError, match="Check the token") as refusal:
        model(Credentials(model_key="own-key-123456")).ask(HELLO, TOOLS)
    assert "own-key" not in str(refusal.value)


def test_a_provider_that_fails_when_the_model_makes_no_call_is_asked_with_auto(model, hf_router):
    hf_router.always(says("All done."))
    cerebras = model(model_base_url=None)
    cerebras.step = 3
    assert cerebras.ask(HELLO, TOOLS).text == "All done."
    assert [request["tool_choice"] for request in hf_router.requests] == ["required", "auto"]


@pytest.mark.parametrize(
    ("provider", "reasoning"),
    [
        ("cerebras", {"reasoning": "Wave first."}),
        ("deepinfra", {"reasoning_content": "Wave first."}),
        ("deepinfra", {"reasoning_content": ""}),
        ("other", {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2VhbGVk"}]}),
        ("cerebras", {}),
    ],
)
def test_reasoning_goes_back_under_the_key_that_it_came_with(model, hf_router, provider, reasoning):
    hf_router.script(completion(WAVE, **reasoning))
    thinker = model(model_base_url=None, inference_provider=provider)
    thinker.ask([*HELLO, thinker.ask(HELLO, TOOLS).message], TOOLS)
    _, second = hf_router.requests
    assert {key: value for key, value in second["messages"][1].items() if "reasoning" in key} == reasoning


def test_a_server_that_refuses_its_own_reasoning_is_asked_without(model, hf_router):
    hf_router.always(completion(WAVE, reasoning_content="Wave first."))
    thinker = model(model_base_url=None)
    assert thinker.ask([*HELLO, thinker.ask(HELLO, TOOLS).message], TOOLS).calls
    assert ["reasoning" in str(request) for request in hf_router.requests] == [False, True, False]


EMPTY_REPLIES = {
    "no content": completion(),
    "no choices": Response({"choices": []}),
    "white space": completion(text=" \n\u00a0\u200b"),
    "reasoning": completion(reasoning="Let me see."),
    "reasoning in tags": completion(text="<think>Let me see.</think>\n"),
    "endless reasoning": completion(text="<think>" + "Hm. " * 500, finish_reason="length"),
    "a call of nothing": reply_with(tool_calls=[{}]),
    "cut off in a word": completion(text="I wi", finish_reason="length"),
    "cut off in a call": completion(("wave", '{"ha'), finish_reason="length"),
    "cut off before the arguments": completion(("wave", ""), finish_reason="length"),
    "filtered": completion(text="I", finish_reason="content_filter"),
}


@pytest.mark.parametrize("kind", EMPTY_REPLIES)
def test_a_provider_that_sends_only_empty_replies_is_unavailable(model, model_server, kind):
    model_server.always(EMPTY_REPLIES[kind])
    with pytest.raises(ModelUnavailableError, match="tried 5 times"):
        model(model_timeout_seconds=1).ask(HELLO, TOOLS)


@pytest.mark.parametrize(
    "reply",
    [
        completion(("wave", '{"hand": "' + "left " * 500), finish_reason="length"),
        completion(("wave", {"hand": "left"}), finish_reason="length"),
    ],
)
def test_a_reply_that_is_cut_off_after_saying_something_is_the_models_own(model, model_server, reply):
    model_server.script(reply)
    assert model().ask(HELLO, TOOLS).cut_off
