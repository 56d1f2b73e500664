"""Whatever the model or its provider does, the run stops in the way that the table of stops expects."""

import itertools

import pytest

from auditor.errors import ModelRefusedError, ModelUnavailableError, NoCreditError, RunEndedError, SandboxError
from auditor.journey.agent_events import Answered, ModelCalled, ModelRetried, ToolCalled
from auditor.journey.run_events import CommandRan, FileWritten
from auditor.models import Allowance
from auditor.stops import Stop
from tests.support.models import LAST_CALL, PROBE_CALL, Response, completion, fails, hangs, says

PRICED = {"input_usd_per_million": 1.0, "output_usd_per_million": 1.0}


def run(command):
    return ("run_command", {"command": command})


@pytest.mark.parametrize(
    ("reply", "error", "requests"),
    [
        (400, ModelRefusedError, 1),
        (401, ModelRefusedError, 1),
        (fails(402, "Credits depleted. Request id 429-503"), NoCreditError, 1),
        (fails(429, {"message": "Over quota", "code": "insufficient_quota"}), NoCreditError, 1),
        (fails(429, headers={"Retry-After": "0"}), ModelUnavailableError, 5),
        (fails(429, headers={"Retry-After": "3600"}), ModelUnavailableError, 1),
        (fails(503, headers={"Retry-After": "0"}), ModelUnavailableError, 5),
    ],
)
def test_a_provider_that_keeps_failing_makes_the_run_invalid(trial, reply, error, requests):
    trial.server.always(reply)
    with pytest.raises(error):
        trial.follow()
    assert len(trial.server.requests) == requests


@pytest.mark.parametrize("reply", [hangs(), Response(b" " * 10_000, drip=0.05)], ids=["hangs", "drips"])
def test_a_provider_that_never_finishes_a_reply_is_unavailable(trial, reply):
    trial.server.probe_script(*[reply] * 5)
    with pytest.raises(ModelUnavailableError, match=r"no reply within 0.3 s \(tried 2 times\)"):
        trial.follow(model_timeout_seconds=0.3)


def test_a_retry_costs_no_step(trial):
    assert (
        trial.follow(500, fails(429, headers={"Retry-After": "0"}), max_steps=1, model_timeout_seconds=5)
        == Stop.FINISHED
    )
    assert [retry.reason[:8] for retry in trial.every(ModelRetried)] == ["HTTP 500", "HTTP 429"]


@pytest.mark.parametrize(
    "overflow",
    [
        fails(400, {"message": "Too long.", "code": "context_length_exceeded"}),
        fails(400, "This model's maximum context length is 8192 tokens."),
        fails(500, "the request exceeds the available context size"),
        fails(413),
    ],
)
def test_a_full_context_is_a_result(trial, overflow):
    assert trial.follow(run("true"), overflow) == Stop.CONTEXT_FULL


def test_replies_without_usage_have_null_counts_and_still_reach_the_cap(trial):
    numbers = itertools.count()
    trial.server.always(lambda _: completion(run(f"echo {next(numbers)}")))
    assert trial.follow(max_cost_usd=0.006, **PRICED) == Stop.OUT_OF_BUDGET
    assert {(call.input_tokens, call.usd) for call in trial.every(ModelCalled) if call.step} == {(None, None)}


def test_the_cap_stops_the_run_before_it_is_passed(trial):
    assert trial.follow(*[run(f"echo {n}") for n in range(17)], max_cost_usd=0.008, **PRICED) == Stop.OUT_OF_BUDGET
    assert 0.004 < sum(call.usd for call in trial.every(ModelCalled)) <= 0.008


def test_a_spent_suite_makes_no_call(trial):
    assert trial.follow(allowance=Allowance(1, spent_usd=1), **PRICED) == Stop.OUT_OF_BUDGET
    assert trial.server.received == []


def test_there_is_no_call_after_the_last_step_and_the_model_is_warned(trial):
    assert trial.follow(run("echo a"), run("echo b"), run("echo c"), max_steps=2) == Stop.OUT_OF_STEPS
    assert len(trial.server.requests) == 2
    assert "1 step left" in trial.server.results[0]


@pytest.mark.parametrize("slow", [run("sleep 600"), hangs()], ids=["command", "model"])
def test_the_runs_time_limit_cuts_short_whatever_is_under_way(trial, slow):
    assert trial.follow(slow, max_run_seconds=2.5) == Stop.OUT_OF_TIME


@pytest.mark.parametrize("keys", [{}, {"max_steps": 2}, {"max_cost_usd": 0.02, **PRICED}])
def test_empty_replies_from_the_middle_of_a_run_make_it_invalid_whichever_cap_is_near(trial, keys):
    empty = completion(text="", usage={"prompt_tokens": 9000, "completion_tokens": 1})
    with pytest.raises(ModelUnavailableError, match="the reply is empty"):
        trial.follow(run("true"), *[empty] * 20, model_timeout_seconds=2, **keys)


def test_an_empty_reply_costs_no_step_and_is_answered_with_a_reminder(trial):
    assert trial.follow(says(""), max_steps=1, model_timeout_seconds=2) == Stop.FINISHED
    assert "That was empty" in trial.server.requests[-1]["messages"][-1]["content"]
    assert [call.step for call in trial.every(ModelCalled)] == [0, 0, 1]


def test_reasoning_that_uses_the_last_of_the_budget_is_not_the_providers_fault(trial):
    def think_to_the_limit(request):
        usage = {"prompt_tokens": 1500, "completion_tokens": request["max_tokens"]}
        return completion(reasoning="Hm.", finish_reason="length", usage=usage)

    assert trial.follow(think_to_the_limit, max_cost_usd=0.004, **PRICED) == Stop.OUT_OF_BUDGET


def test_prose_is_answered_with_a_reminder(trial):
    assert trial.follow(says("I would install it.")) == Stop.FINISHED
    *_, said, reminder = trial.server.requests[-1]["messages"]
    assert said["content"]
    assert "called no tool" in reminder["content"]


@pytest.mark.parametrize(
    ("replies", "steps"),
    [
        ([run("date +%N")], 4),
        ([says("Let me think.")], 4),
        ([("write_file", {"path": "a", "lines": ["a"]}), run("cat b")], 8),
    ],
)
def test_the_same_calls_for_ever_are_warned_of_and_then_stopped(trial, replies, steps):
    assert trial.follow(*replies * 18) == Stop.LOOPING
    assert len(trial.server.requests) == steps
    assert "repeating yourself" in trial.server.requests[-1]["messages"][-1]["content"]


def test_the_same_command_after_a_new_edit_is_no_loop(trial):
    edits = [[("write_file", {"path": "a", "lines": [str(n)]}), run("false")] for n in range(5)]
    assert trial.follow(*itertools.chain(*edits)) == Stop.FINISHED


def test_malformed_calls_do_nothing_are_recorded_and_are_explained(trial):
    hints = {
        "not a valid JSON object": ("run_command", '{"command": "touch a'),
        "JSON object": ("run_command", '["touch a"]'),
        "valid JSON": ("run_command", '{"command": NaN}'),
        "lines: Input should be a valid list": ("write_file", {"path": "a", "lines": "text"}),
        "lines.0: Input should be a valid string": ("write_file", {"path": "a", "lines": [1, None, {}]}),
        "command: Field required": ("run_command", {}),
        "cwd: Extra inputs": ("run_command", {"command": "touch a", "cwd": "/tmp"}),
        "NUL": run("touch a\0"),
        "command: Input should be": ("run_command", '{"command": ' + "[" * 300 + "]" * 300 + "}"),
        "'broken_example'": ("report_finding", {"kind": "bad", "summary": "s", "quote": "q", "suggestion": "s"}),
        "no tool award_points": ("award_points", {"points": 100}),
    }
    assert trial.follow(list(hints.values())) == Stop.FINISHED
    refused = [call for call in trial.every(ToolCalled) if call.step == 1]
    assert [(call.ok, hint in call.result) for call, hint in zip(refused, hints, strict=True)] == [(False, True)] * 11
    assert trial.workspace.look("ls -A") == ""
    assert trial.server.requests[-1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_half_a_surrogate_pair_does_not_break_the_history(trial):
    assert trial.follow(completion(run("echo \ud83d"), text="\ud83d")) == Stop.FINISHED
    assert trial.server.results == ["Exit 0\n?"]


def test_several_calls_run_in_order_and_a_bad_one_loses_no_other(trial):
    trial.follow([run("sleep 0.1; echo one >> log"), ("read_file", {}), run("echo two >> log; cat log")])
    _, _, asked, *answers = trial.server.requests[-1]["messages"]
    assert [answer["tool_call_id"] for answer in answers] == [call["id"] for call in asked["tool_calls"]]
    assert answers[2]["content"] == "Exit 0\none\ntwo"


def test_one_reply_cannot_run_calls_without_limit(trial):
    trial.follow([run(f"echo {n}") for n in range(14)])
    assert len(trial.every(CommandRan)) == 12
    assert trial.server.results[-1].startswith("Not run")


def test_an_answer_given_before_the_results_is_not_accepted(trial):
    assert trial.follow([run("false"), ("final_answer", {"answer": "It works"})]) == Stop.FINISHED
    assert [event.answer for event in trial.every(Answered)] == ["done"]


def test_findings_may_come_with_the_answer(trial):
    finding = ("report_finding", {"kind": "stale", "summary": "Old.", "quote": "Make a widget", "suggestion": "Mend."})
    assert trial.follow([finding, LAST_CALL]) == Stop.FINISHED
    assert len(trial.server.requests) == 1


def test_a_dead_sandbox_ends_the_run_and_is_no_hint(trial):
    def kill_it(_):
        trial.workspace.close()
        return run("true")

    with pytest.raises(SandboxError):
        trial.follow(kill_it)
    assert len(trial.server.requests) == 1


def test_an_ended_journey_ends_the_agent(trial):
    def end_it(_):
        trial.journey.ended.set()
        return run("touch a")

    with pytest.raises(RunEndedError):
        trial.follow(end_it)
    assert trial.every(CommandRan) == []


def test_the_probe_takes_any_well_formed_call_and_leaves_no_trace(trial):
    trial.server.probe_script(
        says("Sure."), ("write_file", "{"), ("write_file", {"path": "widget.txt", "lines": ["x"]})
    )
    assert trial.follow() == Stop.FINISHED
    [written] = trial.every(FileWritten)
    assert written.actor == "auditor"
    assert trial.workspace.look(f"test ! -e {written.path} && ls -A") == ""
    assert [call.step for call in trial.every(ModelCalled)] == [0, 0, 0, 1]


def test_a_model_that_cannot_call_tools_is_refused_before_the_journey(trial):
    trial.server.probe_script(*[says("Here is your file.")] * 3)
    with pytest.raises(ModelRefusedError, match="support tools"):
        trial.follow()
    assert trial.server.requests == []


def test_a_provider_that_refuses_a_forced_tool_choice_is_asked_without(trial):
    trial.server.probe_script(fails(400, "Invalid request"), PROBE_CALL)
    assert trial.follow() == Stop.FINISHED
    assert [request.body["tool_choice"] for request in trial.server.received] == ["required", "auto", "auto"]
