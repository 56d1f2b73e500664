"""The replay's findings, compared with what the agent did at the same places."""

from collections.abc import Iterator, Sequence

from auditor.diagnosis.agent.actions import Action
from auditor.diagnosis.agent.agent_comparison import AgentComparison, comparisons_of
from auditor.diagnosis.agent.own_steps import bears_on, excuse_for, own_steps
from auditor.diagnosis.agent.route import taken_at
from auditor.diagnosis.agent.workaround import workaround_in
from auditor.diagnosis.causes import apparent_cause, doubt_about_our_reading, replay_findings
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.journey_facts import plans_of
from auditor.journey.event import Event, every
from auditor.journey.experiment_events import StepsTried
from auditor.scorecard import Finding

REPEATS_OF_A_BLIND_CURE = 2
"""A step that nothing ties to the error may have passed by luck, so the replay is repeated without it and with it."""
_WORKAROUND_WORDS = {
    "replace": "The reader got past it by writing this instead:",
    "add": "The reader got past it by adding this:",
    "run": "The reader got past it by running this:",
}


def revised_by_agent(replay: Replay, events: Sequence[Event], actions: Sequence[Action]) -> Iterator[Finding]:
    findings = replay_findings(replay)
    for finding, comparison in zip(findings, comparisons_of(findings, replay, actions), strict=True):
        if _is_on_the_path(comparison, events):
            revised = _compared(finding, comparison, events)
            # Only proof takes the blame off the environment.
            yield finding if finding.blame == "environment" and not revised.proven else revised


def _is_on_the_path(comparison: AgentComparison, events: Sequence[Event]) -> bool:
    """Other pages are replayed from their top, but only what the agent took from them is this audit's business."""
    case = comparison.case
    statement = case.step.model_copy(update={"kind": "code", "text": case.failure.quote})
    taken = any(taken_at(step, comparison.actions) for step in (case.step, statement))
    return case.step.shown_on in ("", *plans_of(events)[0].pages) or taken


def _compared(finding: Finding, comparison: AgentComparison, events: Sequence[Event]) -> Finding:
    trials = [trial for trial in every(StepsTried, events) if trial.failed == comparison.case.tried.id]
    if cure := next((trial for trial in trials if trial.passed), None):
        return _cured(finding, comparison.case, trials[trials.index(cure) :], events)
    if success := comparison.faithful_success:
        # With no sandbox to spare for a trial, the agent's own failure and cure are the experiment.
        since = (comparison.own_failure or success).event
        steps = [step for step in own_steps(comparison) if step.event > since and bears_on(comparison.case, step)]
        if steps and not trials and not any(excuse_for(step, events) for step in steps):
            return _revised(finding, [step.event for step in steps], suggestion=_add_the_steps(steps, comparison.case))
        return _cleared(finding, "The reader ran the same step with success.", [success.event])
    if workaround := workaround_in(comparison):
        suggestion = f"{_WORKAROUND_WORDS[workaround.how]}\n{workaround.text}"
        return _revised(finding, workaround.events, suggestion=suggestion)
    return _revised(finding, [comparison.own_failure.event] if comparison.own_failure else [])


def _cured(finding: Finding, case: FailureCase, trials: Sequence[StepsTried], events: Sequence[Event]) -> Finding:
    """`trials` are the first that passed, and its repeats."""
    cure, *repeats = trials
    steps = [Action(step.event, step.text, step.path) for step in cure.steps]
    evidence = [*(step.event for step in steps), *(trial.id for trial in trials)]
    missing = [step for step in steps if not excuse_for(step, events)]
    if not missing:
        basis = f"It passes after a step that the replay did not take. {excuse_for(steps[0], events)}"
        return _cleared(finding, basis, evidence)
    if any(trial.passed != bool(trial.steps) for trial in repeats):
        basis = "It passed in some fresh sandboxes and not in others, so it is flaky."
        return _revised(finding, evidence, blame="undetermined", proven=False, basis=basis)
    suggestion = _add_the_steps(missing, case)
    is_sure = any(bears_on(case, step) for step in steps) or len(repeats) == 2 * REPEATS_OF_A_BLIND_CURE
    if not is_sure or not (finding.proven or _failed_alike_twice(case)):
        return _revised(finding, evidence, suggestion=suggestion)
    already_said = finding.proven and finding.kind == "missing_prerequisite"
    return _revised(
        finding,
        evidence,
        kind="missing_prerequisite",
        blame="docs",
        proven=True,
        fails=True,
        summary=finding.summary if already_said else "This works only after a step that the page leaves out.",
        suggestion=suggestion,
        basis="It failed as the page wrote it in two fresh sandboxes, and passed in a third with the reader's step.",
    )


def _failed_alike_twice(case: FailureCase) -> bool:
    """True if it failed at the same line twice, with no guess or outside call involved."""
    again = case.again and case.again.attempt.failure
    called_out = any(not connection.package_source for ran in case.runs for connection in ran.connections)
    is_in_doubt = doubt_about_our_reading(case, apparent_cause(case))
    return bool(again and again.line == case.failure.line and not is_in_doubt and not called_out)


def _add_the_steps(steps: Sequence[Action], case: FailureCase) -> str:
    shown = [f"# {step.name} holds:\n{step.text.rstrip()}" if step.path else step.text for step in steps]
    return "\n".join([f"Add what the reader did, before line {case.step.line}:", *shown])


def _cleared(finding: Finding, basis: str, events: Sequence[int]) -> Finding:
    return _revised(finding, events, blame="undetermined", proven=False, fails=False, basis=basis)


def _revised(finding: Finding, events: Sequence[int], **fields: object) -> Finding:
    return finding.model_copy(update={"events": tuple(sorted({*finding.events, *events})), **fields})
