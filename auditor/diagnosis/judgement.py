"""From the steps' outcomes to the verdict: Passed, Fails or Not verified."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.actions import Action
from auditor.diagnosis.agent.quotes import TESTED_BY_RUNNING
from auditor.diagnosis.agent.testimony import hear_the_agent
from auditor.diagnosis.agent.witness import Witness
from auditor.diagnosis.failure_cases import Replay
from auditor.diagnosis.journey_facts import plans_of, start_of, unknowns_of
from auditor.diagnosis.step_results import Result, mark_unrun_programs, replay_results
from auditor.journey.agent_events import FindingReported
from auditor.journey.event import Event, every, first
from auditor.journey.replay_events import PlanMade, RouteChosen
from auditor.journey.run_events import CheckoutOffered
from auditor.page import Code
from auditor.plan.entries import Pointers
from auditor.plan.main_path import is_example, is_program, with_main_path
from auditor.plan.suggested_entries import entry_that_settles
from auditor.reasons import Reason, why
from auditor.scorecard import Finding, StepResult, Verdict
from auditor.steps import Step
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
    warnings: tuple[str, ...] = ()
    """Entries of the plan that no longer fit the page."""


def judge_steps(
    events: Sequence[Event], replay: Replay, findings: Sequence[Finding], actions: Sequence[Action]
) -> Judgement:
    results = replay_results(_planned(events, replay), replay, findings)
    witness = Witness([result.step for result in results], actions)
    met = hear_the_agent(witness, results, replay)
    mark_unrun_programs(results)
    follows_agent = start_of(events).audit.runtime.has_agent and "commands" not in unknowns_of(events)
    opinions = {opinion.id for opinion in every(FindingReported, events)}
    complaints = [finding for finding in findings if opinions.intersection(finding.events)]
    for result in results:
        is_the_task = not follows_agent or start_of(events).audit.is_judged_by_replay
        result.main_path |= (is_the_task and result.step.main_path) or (
            follows_agent and _is_needed(result, witness, complaints)
        )

    has_accepted = any(result.outcome == "accepted" for result in results)
    gaps = [
        result for result in results if result.outcome in ("blocked", "not_tested") and not _is_behind_accepted(result)
    ]
    in_the_way = [gap for gap in gaps if gap.main_path or (_leaves_doubt(gap) and not follows_agent)]
    is_seen_to_work = has_accepted or _is_seen_to_work(results, witness)
    if not in_the_way and not is_seen_to_work:
        in_the_way = ([gap for gap in gaps if is_example(gap.step) or is_program(gap.step)] or gaps)[:1]
        for gap in in_the_way:
            gap.main_path = True
    pointers = Pointers(replay.pages, names_pages=bool(start_of(events).audit.target.start_page))
    steps = tuple(result.as_record(_settled_by(result, pointers)) for result in _without_our_own_steps(results))
    judgement = Judgement("not_verified", steps, _worth_reporting(findings, met, results, follows_agent=follows_agent))
    judgement = judgement._replace(warnings=tuple(_outdated_entries(events, results)))
    if any(result.outcome == "failed" for result in results):
        return judgement._replace(verdict="fails")
    if in_the_way:
        return _stopped_by(in_the_way, judgement)
    if not is_seen_to_work:
        return judgement._replace(stop=Stop.NOTHING_TO_TEST, reason="the page has no step that can be run")
    if report := _untested_report(complaints, results, witness, replay):
        return judgement._replace(reason=f"the reader found fault with line {report.line}, which no replay has tested")
    if (checkout := first(CheckoutOffered, events)) and not checkout.was_installed:
        return judgement._replace(reason=f"no step installed `{checkout.package}`, so the checkout was not tested")
    return judgement._replace(verdict="passed")


def _untested_report(
    complaints: Sequence[Finding], results: Sequence[Result], witness: Witness, replay: Replay
) -> Finding | None:
    """Returns what the agent said of code that it ran, where the replay has nothing to set against it."""
    blocks = [block for page in replay.pages for block in page.blocks if isinstance(block, Code)]
    last_run = max((at for at, result in enumerate(results) if result.tested_by and is_example(result.step)), default=0)
    for report in (each for each in complaints if each.kind in ("broken_example", "wrong_output")):
        is_code = any(block.source == report.page and report.line in block.lines for block in blocks)
        here = [each for each in results[: last_run + 1] if each.tested_by and _has_line(each.step, report)]
        is_unchecked = report.kind == "wrong_output" and any(each.outcome == "not_compared" for each in here)
        if is_unchecked or (is_code and not here and witness.wrote(report.quote)):
            return report
    return None


def _has_line(step: Step, finding: Finding) -> bool:
    return step.page == finding.page and step.line <= (finding.line or 0) <= step.last_line


def _outdated_entries(events: Sequence[Event], results: Sequence[Result]) -> Iterator[str]:
    plan = plans_of(events)[0]
    for fault in plan.accepted:
        here = [each for each in results if fault.is_within(each.step.page, each.step.line, each.step.last_line)]
        failures = filter(None, (result.failure for result in results))
        has_failed = any(fault.is_within(each.page, each.line, each.end_line) for each in failures)
        if here and all(result.worked for result in here) and not has_failed:
            yield f"The accepted fault at {fault.page}:{fault.lines[0]} now passes. Remove its entry from the plan."
    for words in plan.loose_entries:
        yield f'The plan\'s entry "{words}" found its block only with a word changed. Update the entry.'


def _settled_by(result: Result, pointers: Pointers) -> str:
    is_untested = result.why and result.outcome in ("blocked", "not_tested")
    return entry_that_settles(result.step, result.why, pointers) if result.why and is_untested else ""


def _is_behind_accepted(result: Result) -> bool:
    return result.why is not None and result.why.reason is Reason.BEHIND_ACCEPTED


def _stopped_by(gaps: Sequence[Result], judgement: Judgement) -> Judgement:
    """Names the most telling: a failure first, and a file that was never run last."""
    gap = min(gaps, key=lambda gap: (not gap.failure, gap.why == why(Reason.NEVER_RUN)))
    line = (gap.failure or gap.step).line
    if gap.outcome == "blocked":
        return judgement._replace(stop=Stop.ENVIRONMENT_BLOCKED, reason=f"line {line} was blocked. {gap.why}")
    return judgement._replace(reason=f"line {line} was not tested: {gap.why}")


def _planned(events: Sequence[Event], replay: Replay) -> Sequence[Step]:
    if replay.attempts and not first(PlanMade, events):  # A journey of format 1 knows no main path.
        return with_main_path([attempt.step for attempt in replay.attempts], replay.pages[:1])
    plans = plans_of(events)
    if routes := every(RouteChosen, events):
        return routes[-1].steps
    return plans[0].steps


def _is_needed(result: Result, witness: Witness, complaints: Sequence[Finding]) -> bool:
    """True if the task needed the step: the agent took it up, or reported that it does not work."""
    step = result.step
    if result.outcome == "not_applicable" or step.kind in ("words", "visit"):
        return False
    if result.worked:
        return witness.touched(step)
    about_it = (each for each in complaints if _has_line(step, each))
    is_complained_of = any(each.kind in TESTED_BY_RUNNING for each in about_it) or result.finding in complaints
    return is_complained_of or ((step.main_path or _leaves_doubt(result)) and witness.touched(step))


def _leaves_doubt(result: Result) -> bool:
    return result.why is not None and result.why.reason in _LEAVES_DOUBT


def _is_seen_to_work(results: Sequence[Result], witness: Witness) -> bool:
    applicable = [result for result in results if result.outcome != "not_applicable" and result.step.kind != "words"]
    examples = [result for result in applicable if is_example(result.step) or is_program(result.step)]
    if not examples:
        return bool(applicable) and all(result.worked for result in applicable)
    if any(result.worked and (is_example(result.step) or result.tested_by == "reader") for result in examples):
        return True
    # Every example may need a key that the task does without. The agent's own use of the product then stands in.
    is_installed = any(result.step.packages and result.worked for result in results) or any(
        result.why and result.why.reason is Reason.PROVIDED for result in results
    )
    has_crashed = any(result.failure and result.outcome != "blocked" for result in examples)
    return is_installed and not has_crashed and witness.used_the_product()


def _worth_reporting(
    findings: Sequence[Finding], met: list[Finding], results: Sequence[Result], *, follows_agent: bool
) -> tuple[Finding, ...]:
    """A step that was no test is listed as such. It is a finding only where it stands in the way of a verdict."""
    met_at = {(finding.page, finding.line) for finding in met}
    about_steps = {result.finding for result in results}
    mattering = {result.finding for result in results if _matters(result, follows_agent=follows_agent)}
    kept = (finding for finding in findings if finding in mattering or finding not in about_steps)
    return (*(finding for finding in kept if (finding.page, finding.line) not in met_at), *met)


def _matters(result: Result, *, follows_agent: bool) -> bool:
    """A step that worked for the agent was misread by the rules, and that is no news about the docs."""
    is_in_the_way = result.main_path or (_leaves_doubt(result) and not follows_agent)
    return result.outcome == "failed" or (is_in_the_way and not result.worked)


def _without_our_own_steps(results: Sequence[Result]) -> list[Result]:
    """A program and our unasked run of it are one step, which went as the run did unless the agent tested it."""
    runs = {result.step.block_id: result for result in results if result.step.is_unasked_run}
    shown = []
    for result in results:
        step, run = result.step, runs.get(result.step.block_id)
        if run and step.kind == "file":
            is_settled = result.failure or (result.tested_by == "reader" and not run.tested_by)
            shown.append(replace(result if is_settled else run, step=step.but(implied=True)))
        elif not step.implied or (result is not run and result.failure):
            shown.append(result)
    return shown
