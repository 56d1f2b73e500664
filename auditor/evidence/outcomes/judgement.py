"""From the steps' outcomes to the verdict: Passed, Fails or Not verified."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.evidence.blame.actions import Action
from auditor.evidence.blame.opinions import TESTED_BY_RUNNING
from auditor.evidence.facts import pages_read, start_of, unknowns_of
from auditor.evidence.outcomes.main_path import is_example, is_program, main_path
from auditor.evidence.outcomes.results import Result, mark_unrun_programs, replay_results, why_untested
from auditor.evidence.outcomes.witness import Sighting, Witness
from auditor.evidence.replay.case import Case, Replay
from auditor.evidence.replay.findings import apparent_cause, finding_of
from auditor.instruction import Attempt, Instruction
from auditor.journey.agent_events import FindingReported
from auditor.journey.event import READER, Event, every
from auditor.journey.replay_events import InstructionTried, StepsPlanned
from auditor.page import Code
from auditor.readers.literal import read_instructions
from auditor.reasons import Reason, why
from auditor.scorecard import Finding, StepResult, Verdict
from auditor.stops import Stop

_LEAVES_DOUBT = (Reason.OUR_GUESS, Reason.UNCONFIRMED, Reason.OUT_OF_TIME, Reason.NOT_REACHED)
"""Wherever such a step is, it may be one that fails."""


class Judgement(NamedTuple):
    verdict: Verdict
    steps: tuple[StepResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those given, less the ones about steps that were no test, and with the failures that only the agent met."""
    stop: Stop = Stop.NOT_VERIFIED
    """How a run ends for not being verified."""
    reason: str = ""


def judge_steps(events: Sequence[Event], findings: Sequence[Finding], actions: Sequence[Action]) -> Judgement:
    replay = Replay(events)
    results = replay_results(_planned(events, replay), replay, findings)
    witness = Witness([result.step for result in results], actions)
    met = [finding for result in results if (finding := _hear(witness, result, results, replay))]
    on_the_path = main_path([result.step for result in results], mark_unrun_programs(results), pages_read(events)[0])
    follows_agent = start_of(events).audit.runtime.has_agent and "commands" not in unknowns_of(events)
    opinions = {opinion.id for opinion in every(FindingReported, events)}
    complaints = [finding for finding in findings if opinions.intersection(finding.events)]
    for at, result in enumerate(results):
        is_on_it = at in on_the_path
        result.main_path |= (
            _is_needed(result, witness, complaints, is_on_pages_path=is_on_it) if follows_agent else is_on_it
        )

    gaps = [result for result in results if result.outcome in ("blocked", "not_tested")]
    in_the_way = [gap for gap in gaps if gap.main_path or (_leaves_doubt(gap) and not follows_agent)]
    is_seen_to_work = _is_seen_to_work(results, witness, events)
    if not in_the_way and not is_seen_to_work:
        in_the_way = ([gap for gap in gaps if is_example(gap.step) or is_program(gap.step)] or gaps)[:1]
        for gap in in_the_way:
            gap.main_path = True
    steps = tuple(result.as_record() for result in _without_our_own_runs(results))
    judgement = Judgement("not_verified", steps, _worth_reporting(findings, met, results))
    if any(result.outcome == "failed" for result in results):
        return judgement._replace(verdict="fails")
    if in_the_way:
        return _stopped_by(in_the_way, judgement)
    if not is_seen_to_work:
        return judgement._replace(stop=Stop.NOTHING_TO_TEST, reason="the page has no step that can be run")
    return judgement._replace(verdict="passed")


def _stopped_by(gaps: Sequence[Result], judgement: Judgement) -> Judgement:
    """Names the most telling: a failure first, and a file that was never run last."""
    gap = min(gaps, key=lambda gap: (not gap.failure, gap.why == why(Reason.NEVER_RUN)))
    line = (gap.failure or gap.step).line
    if gap.outcome == "blocked":
        return judgement._replace(stop=Stop.ENVIRONMENT_BLOCKED, reason=f"line {line} was blocked. {gap.why}")
    return judgement._replace(reason=f"line {line} was not tested: {gap.why}")


def _planned(events: Sequence[Event], replay: Replay) -> Sequence[Instruction]:
    """A journey of format 1 has no plan, nor has one that ended before it was made."""
    if plans := every(StepsPlanned, events):
        return plans[-1].steps
    steps = read_instructions(pages_read(events)[0], start_of(events).audit.target.blocks)
    return [attempt.instruction for attempt in replay.attempts] or steps


def _hear(witness: Witness, result: Result, results: Sequence[Result], replay: Replay) -> Finding | None:
    """Revises the result by what the agent saw. Returns a finding if it met a failure that the replay did not show."""
    if result.outcome in ("failed", "not_applicable") or result.tested_by == "reader":
        return None
    sightings = witness.sightings_of(result.step)
    cases = [_as_a_case(sighting, result, results, replay) for sighting in sightings if sighting.failure]
    # With no replay to show what a later success owes to the agent's own steps, a plain failure stands.
    stands = bool(cases) and replay.forbids_repeats and not result.worked and not apparent_cause(cases[0]).untested
    if sightings and not sightings[-1].failure and not stands:
        if not result.worked:
            result.why = why(Reason.OTHER_LAYOUT) if result.step.shown else None
            result.outcome, result.tested_by = "not_compared" if result.why else "passed", "reader"
        elif is_program(result.step):
            result.tested_by = "reader"
        return None
    return _met_by_the_agent(cases, result, results) if cases else None


def _met_by_the_agent(cases: Sequence[Case], result: Result, results: Sequence[Result]) -> Finding | None:
    case, cause = cases[0], apparent_cause(cases[0])
    place = (case.failure.page, case.failure.line)
    twin = next(
        (other for other in results if other.failure and (other.failure.page, other.failure.line) == place), None
    )
    if twin and (twin.tested_by or cause.untested):
        twin.main_path = True
        return None
    if any(other.step.packages and other.failure and not other.worked for other in results):
        return None  # With no install, everything fails.
    was_run_cleanly = result.worked and result.step.kind != "file"
    counts = case.replay.forbids_repeats or bool(twin) or (len(cases) > 1 and not was_run_cleanly)
    replayed = "The replay met it too, but" if twin else "The replay did not show it, so"
    replayed = "With `secrets` nothing is replayed, so" if case.replay.forbids_repeats else replayed
    cause = cause._replace(
        blame="undetermined" if cause.blame == "docs" else cause.blame,
        basis=f"The reader met this in the page's own text. {replayed} its cause is not proven.",
        untested=cause.untested or (None if counts else Reason.UNCONFIRMED),
    )
    result = twin or result
    result.failure, result.finding, result.main_path = case.failure, finding_of(case, cause), True
    if cause.untested:
        result.leave_untested(why_untested(cause, case.failure))
    else:
        result.outcome, result.why, result.tested_by = "failed", None, "reader"
    return result.finding


def _as_a_case(sighting: Sighting, result: Result, results: Sequence[Result], replay: Replay) -> Case:
    assert sighting.failure
    attempt = Attempt(instruction=result.step, outcome="failed", failure=sighting.failure, events=(sighting.event,))
    earlier = [
        Attempt(instruction=other.step, outcome="skipped" if other.step.skip else "passed", why=other.step.skip)
        for other in results[: results.index(result)]
    ]
    tried = InstructionTried(id=sighting.event, sandbox=READER, attempt=attempt)
    return Case(replay, tried, sighting.failure, earlier, None)


def _is_needed(result: Result, witness: Witness, complaints: Sequence[Finding], *, is_on_pages_path: bool) -> bool:
    """True if the task needed the step: the agent took it up, or reported that it does not work."""
    step = result.step
    if result.outcome == "not_applicable" or step.kind == "words":
        return False
    if result.worked:
        return witness.touched(step)
    last = max(step.end_line, step.shown.end_line if step.shown else 0)
    about_it = (each for each in complaints if each.page == step.page and step.line <= (each.line or 0) <= last)
    is_complained_of = any(each.kind in TESTED_BY_RUNNING for each in about_it) or result.finding in complaints
    return is_complained_of or ((is_on_pages_path or _leaves_doubt(result)) and witness.touched(step))


def _leaves_doubt(result: Result) -> bool:
    return result.why is not None and result.why.reason in _LEAVES_DOUBT


def _is_seen_to_work(results: Sequence[Result], witness: Witness, events: Sequence[Event]) -> bool:
    applicable = [result for result in results if result.outcome != "not_applicable" and result.step.kind != "words"]
    examples = [result for result in applicable if is_example(result.step) or is_program(result.step)]
    if not examples:
        return bool(applicable) and all(result.worked for result in applicable)
    if any(result.worked for result in examples):
        return True
    # Every example may need a key that the task does without. The agent's own use of the product then stands in.
    docs = "\n".join(block.text for page in pages_read(events) for block in page.blocks if isinstance(block, Code))
    is_installed = any(result.step.packages and result.worked for result in results) or any(
        result.why and result.why.reason is Reason.PROVIDED for result in results
    )
    has_crashed = any(result.failure and result.outcome != "blocked" for result in examples)
    return is_installed and not has_crashed and witness.used_the_product(docs)


def _worth_reporting(findings: Sequence[Finding], met: list[Finding], results: Sequence[Result]) -> tuple[Finding, ...]:
    """A step that was no test is listed as such. It is a finding only where it stands in the way of a verdict."""
    met_at = {(finding.page, finding.line) for finding in met}
    about_steps = {result.finding for result in results}
    mattering = {result.finding for result in results if _matters(result)}
    kept = (finding for finding in findings if finding in mattering or finding not in about_steps)
    return (*(finding for finding in kept if (finding.page, finding.line) not in met_at), *met)


def _matters(result: Result) -> bool:
    if result.worked:
        return result.tested_by == "reader"
    return result.outcome == "failed" or result.main_path or _leaves_doubt(result)


def _without_our_own_runs(results: Sequence[Result]) -> list[Result]:
    """A program and our unasked run of it are one step, which went as the run did unless the agent tested it."""
    runs = {(result.step.page, result.step.line): result for result in results if result.step.implied}
    shown = []
    for result in results:
        run = runs.get((result.step.page, result.step.line))
        if not run:
            shown.append(result)
        elif result is not run:
            is_settled = result.failure or (result.tested_by == "reader" and not run.tested_by)
            step = result.step.model_copy(update={"implied": True})
            shown.append(replace(result if is_settled else run, step=step))
    return shown
