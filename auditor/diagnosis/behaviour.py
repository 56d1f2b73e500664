"""Rules that explain a reader's behaviour. They cost the docs nothing. A rule's name is its stable id."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from auditor.journey.agent_events import EvidenceMissing, ModelCalled, ToolCalled
from auditor.journey.event import Event, every, first
from auditor.journey.run_events import ReaderStopped, RunEnded
from auditor.scorecard import Diagnosis
from auditor.stops import Stop

BLOATED_PROMPT_TOKENS = 25_000
OVERSIZED_RESULT_CHARACTERS = 40_000
WASTED_RESULT_CHARACTERS = 2_000
REPEATS = 3

Rule = Callable[[Sequence[Event]], Sequence[Event]]


def diagnoses_of(events: Sequence[Event]) -> tuple[Diagnosis, ...]:
    return tuple(
        Diagnosis(id=rule.__name__, summary=summary, events=tuple(sorted({event.id for event in found})))
        for rule, summary in _RULES.items()
        if (found := rule(events))
    )


def missing_result(events: Sequence[Event]) -> Sequence[Event]:
    answered = Counter(call.step for call in _tool_calls(events))
    return [turn for turn in _turns(events) if len(turn.tools) > answered[turn.step]]


def failed_result(events: Sequence[Event]) -> Sequence[Event]:
    return [call for call in _tool_calls(events) if not call.ok]


def empty_result(events: Sequence[Event]) -> Sequence[Event]:
    return [call for call in _tool_calls(events) if not call.result.strip() and call.tool != "final_answer"]


def repeated_call(events: Sequence[Event]) -> Sequence[Event]:
    groups = _grouped(_tool_calls(events), lambda call: json.dumps([call.tool, call.arguments], sort_keys=True))
    return [call for group in groups if len(group) >= REPEATS for call in group]


def bloated_prompt(events: Sequence[Event]) -> Sequence[Event]:
    return [turn for turn in _turns(events)[:1] if (turn.input_tokens or 0) > BLOATED_PROMPT_TOKENS]


def context_overflow(events: Sequence[Event]) -> Sequence[Event]:
    return [stopped for stopped in every(ReaderStopped, events) if stopped.stop is Stop.CONTEXT_FULL]


def empty_reply(events: Sequence[Event]) -> Sequence[Event]:
    return [turn for turn in _turns(events) if not turn.text.strip() and not turn.tools]


def wasted_input(events: Sequence[Event]) -> Sequence[Event]:
    long = [call for call in _tool_calls(events) if len(call.result) >= WASTED_RESULT_CHARACTERS]
    return [call for group in _grouped(long, lambda call: call.result) for call in group[1:]]


def oversized_input(events: Sequence[Event]) -> Sequence[Event]:
    return [call for call in _tool_calls(events) if len(call.result) > OVERSIZED_RESULT_CHARACTERS]


def gap_in_record(events: Sequence[Event]) -> Sequence[Event]:
    return [
        *(later for earlier, later in pairwise(events) if later.id != earlier.id + 1),
        *(turn for turn in _turns(events) if turn.input_tokens is None),
        *every(EvidenceMissing, events),
        *([] if first(RunEnded, events) else events[-1:]),
    ]


_RULES: dict[Rule, str] = {
    missing_result: "The model called a tool, and no result is on record.",
    failed_result: "A tool call failed.",
    empty_result: "A tool returned nothing.",
    repeated_call: f"The reader made the same call {REPEATS} times or more.",
    bloated_prompt: f"The first request already held over {BLOATED_PROMPT_TOKENS:,} tokens.",
    context_overflow: "The conversation outgrew the model's context.",
    empty_reply: "The model replied with neither text nor a tool call.",
    wasted_input: "The model was sent a long result that it already had.",
    oversized_input: f"One result held over {OVERSIZED_RESULT_CHARACTERS:,} characters.",
    gap_in_record: "Part of the journey is not on record.",
}


def _turns(events: Sequence[Event]) -> list[ModelCalled]:
    """Without the probe."""
    return [turn for turn in every(ModelCalled, events) if turn.step]


def _tool_calls(events: Sequence[Event]) -> list[ToolCalled]:
    return [call for call in every(ToolCalled, events) if call.step]


def _grouped(calls: Sequence[ToolCalled], key: Callable[[ToolCalled], str]) -> list[list[ToolCalled]]:
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return list(groups.values())
