"""Revises each step's result by what the agent saw when it ran the page's own text."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.diagnosis.agent.stand_ins import is_stubbed
from auditor.diagnosis.agent.witness import Sighting, Witness
from auditor.diagnosis.causes import apparent_cause, finding_of
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.finding_words import Doubt
from auditor.diagnosis.step_results import Result, why_untested
from auditor.journey.event import READER
from auditor.journey.replay_events import StepTried
from auditor.plan.main_path import is_program
from auditor.reasons import Reason, why
from auditor.scorecard import Finding
from auditor.steps import Attempt, Failure


def hear_the_agent(witness: Witness, results: Sequence[Result], replay: Replay) -> list[Finding]:
    """Returns a finding for each failure that the agent met and the replay did not show."""
    findings = []
    stubbed = {step.id for case in replay.cases if is_stubbed(case) for step in case.code}
    for result in results:
        if result.outcome in ("failed", "not_applicable", "accepted") or result.tested_by == "reader":
            continue
        sightings = [
            each for each in witness.sightings_of(result.step) if each.failure or result.step.id not in stubbed
        ]
        cases = [_as_a_case(sighting, result, results, replay) for sighting in sightings if sighting.failure]
        # With no replay to show what a later success owes to the agent's own steps, a plain failure stands.
        stands = bool(cases) and replay.forbids_repeats and not result.worked and not apparent_cause(cases[0]).untested
        if sightings and not sightings[-1].failure and not stands:
            _record_success(result)
        elif cases and not cases[0].accepted and (finding := _record_failure(cases, result, results)):
            findings.append(finding)
    return findings


def _record_success(result: Result) -> None:
    if not result.worked:
        result.why = why(Reason.OTHER_LAYOUT) if result.step.shown else None
        result.outcome, result.tested_by = "not_compared" if result.why else "passed", "reader"
    elif is_program(result.step):
        result.tested_by = "reader"


def _record_failure(cases: Sequence[FailureCase], result: Result, results: Sequence[Result]) -> Finding | None:
    case, cause = cases[0], apparent_cause(cases[0])
    in_replay = next((other for other in results if other.failure and _overlap(other.failure, case.failure)), None)
    if in_replay and (in_replay.tested_by or cause.untested):
        in_replay.main_path = True
        return None
    if cause.untested and result.worked and result.step.kind != "file":
        return None  # It worked in the replay, so the agent ran it in a way that the page does not ask for.
    if any(other.step.packages and other.failure and not other.worked for other in results):
        return None  # With no install, everything fails.
    if not cause.untested:
        was_run_cleanly = result.worked and result.step.kind != "file"
        is_repeated = in_replay or (len(cases) > 1 and not was_run_cleanly)
        doubt = Doubt.MET_BY_READER if is_repeated else Doubt.MET_ONCE
        cause = replace(cause, doubt=Doubt.MET_WITH_SECRETS if case.replay.forbids_repeats else doubt)
    result = in_replay or result
    result.failure, result.finding, result.main_path = case.failure, finding_of(case, cause), True
    if cause.untested:
        result.leave_untested(why_untested(cause, case))
    else:
        result.outcome, result.why, result.tested_by = "failed", None, "reader"
    return result.finding


def _overlap(one: Failure, other: Failure) -> bool:
    return one.page == other.page and one.line <= other.end_line and other.line <= one.end_line


def _as_a_case(sighting: Sighting, result: Result, results: Sequence[Result], replay: Replay) -> FailureCase:
    assert sighting.failure and sighting.error
    attempt = Attempt(step=result.step, outcome="failed", failure=sighting.failure, events=(sighting.event,))
    earlier = [
        Attempt(step=other.step, outcome="skipped" if other.step.skip else "passed", why=other.step.skip)
        for other in results[: results.index(result)]
    ]
    tried = StepTried(id=sighting.event, sandbox=READER, attempt=attempt)
    return FailureCase(replay, tried, sighting.failure, sighting.error, earlier)
