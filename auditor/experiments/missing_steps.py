"""Finds out whether a step that the agent thought of is what a failing step lacks."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial

from auditor.diagnosis.agent.actions import Action, actions_of
from auditor.diagnosis.agent.agent_comparison import AgentComparison, comparisons_of
from auditor.diagnosis.agent.comparison_with_replay import REPEATS_OF_A_BLIND_CURE
from auditor.diagnosis.agent.own_steps import bears_on, excuse_for, own_steps, plain_settings
from auditor.diagnosis.agent.workaround import workaround_in
from auditor.diagnosis.causes import replay_findings
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.journey.event import Event
from auditor.journey.experiment_events import AgentStep, StepsTried
from auditor.journey.log import Journey
from auditor.scorecard import Finding
from auditor.steps import Step
from auditor.trials import NoMoreTrialsError, Trials, without_timeouts

_MAX_FAILURES = 3
_MAX_STEPS_ALONE = 3


def try_missing_steps(trials: Trials, journey: Journey) -> None:
    events = journey.events
    replay = Replay(events)
    findings = replay_findings(replay)
    comparisons = zip(findings, comparisons_of(findings, replay, actions_of(events)), strict=True)
    questions = [
        (comparison.case, steps) for finding, comparison in comparisons if (steps := _worth_trying(finding, comparison))
    ]
    with suppress(NoMoreTrialsError), closing(trials):
        for case, steps in questions[:_MAX_FAILURES]:
            passes_with = partial(_passes_with, case, trials, journey)
            cure = next(filter(passes_with, _candidates(case, steps, events)), None)
            # If the error does not mention the step, it must fix the failure in three runs out of three.
            for _ in range(REPEATS_OF_A_BLIND_CURE if cure and not any(bears_on(case, step) for step in cure) else 0):
                if passes_with([]) or not passes_with(cure or []):
                    break


def _passes_with(case: FailureCase, trials: Trials, journey: Journey, steps: Sequence[Action]) -> bool:
    attempts = trials.run(f"steps-{case.tried.id}", without_timeouts(_with_steps(case, steps), case.earlier))
    assert trials.last
    tried = tuple(AgentStep(event=step.event, text=step.text, path=step.path) for step in steps)
    passed = attempts[-1].outcome == "passed"
    journey.record(StepsTried(sandbox=trials.last.name, failed=case.tried.id, steps=tried, passed=passed))
    return passed


def _worth_trying(finding: Finding, comparison: AgentComparison) -> list[Action]:
    case, steps = comparison.case, own_steps(comparison)
    if (
        case.failure.symptom == "timeout"
        or case.step.kind == "visit"
        or (case.again and not case.again.attempt.failure)
    ):
        return []
    if finding.blame == "environment":
        return plain_settings(steps, case)
    workaround = workaround_in(comparison)
    if workaround and workaround.how == "replace" and not comparison.faithful_success:
        # It changed the statement, so only a step that the error itself points to can have mattered.
        return [step for step in steps if bears_on(case, step) and case.failure.quote != case.step.text]
    return steps


def _candidates(case: FailureCase, steps: list[Action], events: Sequence[Event]) -> Iterator[list[Action]]:
    """First those that the docs ask for, which would clear them. Then the others one at a time, and then all."""
    asked_for = [step for step in steps if excuse_for(step, events)]
    others = [step for step in steps if step not in asked_for]
    if asked_for:
        yield asked_for
    untried_alone = others if len(asked_for) == 1 else steps
    likeliest_first = sorted(untried_alone, key=lambda step: (not bears_on(case, step), -step.event))
    yield from ([step] for step in likeliest_first[:_MAX_STEPS_ALONE])
    if others and len(steps) > 1:
        yield steps


def _with_steps(case: FailureCase, steps: Sequence[Action]) -> list[Step]:
    failing = case.step
    route = [*(attempt.step for attempt in case.earlier), failing]
    # A running interpreter would not see a new variable or folder, so the steps go in before it starts.
    at = len(route) - 1
    while at and route[at].kind == route[at - 1].kind == "code":
        at -= 1
    route[at:at] = [
        Step(
            kind="file" if step.path else "command",
            page=failing.page,
            line=failing.line,
            end_line=failing.line,
            text=step.text,
            lines=(failing.line,) * (step.text.count("\n") + 1),
            path=step.path,
        )
        for step in steps
    ]
    return route
