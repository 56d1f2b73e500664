"""Decides whose fault a failure is. It is the docs' only if its error points at the page, and no doubt is left."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from auditor.diagnosis.dependencies import Suspicion
from auditor.diagnosis.environment import environment_cause
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.finding_words import BLOCKED, PROVEN, Doubt
from auditor.diagnosis.page_faults import Cause, page_cause
from auditor.ecosystems import analyze
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.plan.blocks import calls_it_wrong
from auditor.reasons import Guess, Reason
from auditor.replay.origins import Origin
from auditor.scorecard import Finding
from auditor.steps import Step

_SAYS_NOTHING_EITHER_WAY = (Reason.READERS_OWN, Reason.MAY_BE_MEANT, Reason.NEEDS_ARGUMENTS, Reason.ENVIRONMENT)


def replay_findings(replay: Replay) -> list[Finding]:
    """Returns one finding for each cause, however many steps it made fail. Accepted faults have none."""
    by_cause: dict[object, Finding] = {}
    for case in (case for case in replay.cases if not case.accepted):
        finding = finding_of(case, cause_of(case))
        key = (finding.line if finding.kind == "wrong_output" else case.failure.gist, finding.summary)
        known = by_cause.setdefault(key, finding)
        best = max(known, finding, key=lambda each: (each.proven, each.fails))
        by_cause[key] = best.model_copy(update={"events": tuple(sorted({*known.events, *finding.events}))})
    return list(by_cause.values())


def cause_of(case: FailureCase) -> Cause:
    cause = apparent_cause(case)
    if cause.untested:
        return cause
    suspicion = _unsteadiness(case) or doubt_about_our_reading(case, cause) or _doubt_about_the_tries(case, cause)
    return replace(cause, doubt=suspicion.doubt, detail=suspicion.detail) if suspicion else cause


def apparent_cause(case: FailureCase) -> Cause:
    """Goes by the error alone. Whatever can clear the docs comes before whatever can accuse them."""
    return environment_cause(case) or page_cause(case)


def needs_confirming(case: FailureCase) -> bool:
    """True if a second failure could change what is concluded. With an agent, a step of its own may yet be the cure."""
    if case.accepted or case.failure.symptom == "timeout":
        return False
    return case.replay.has_agent or cause_of(case).untested not in _SAYS_NOTHING_EITHER_WAY


def finding_of(case: FailureCase, cause: Cause) -> Finding:
    failure, tries = case.failure, filter(None, [case.tried, case.again])
    summary, suggestion = cause.in_words(for_check=case.replay.is_check)
    return Finding(
        kind=cause.problem.kind,
        blame=cause.blame,
        proven=cause.blame == "docs",
        fails=cause.untested is None,
        page=failure.page,
        line=failure.line,
        end_line=failure.end_line,
        quote=failure.quote,
        summary=summary,
        error=failure.error,
        suggestion=suggestion,
        basis=cause.doubt.basis.format(detail=cause.detail)
        if cause.doubt
        else PROVEN
        if cause.blame == "docs"
        else BLOCKED,
        events=tuple(dict.fromkeys(id for tried in tries for id in (*tried.attempt.events, tried.id))),
    )


def doubt_about_our_reading(case: FailureCase, cause: Cause) -> Suspicion | None:
    """Says how the replay may differ from what the page intends: by a gap, a guess, or an error that is meant."""
    error, failure = case.error, case.failure
    if cause.is_decisive and not any(step.guess is Guess.TYPES_IGNORED for step in case.code):
        return None
    # No value of the reader's cures a wrong name, and a page that means to show one names it.
    name = error.name if error.names_a_symbol and failure.symptom == "error" else ""
    for step in case.code:
        if step.placeholder and name in step.placeholder:
            return Suspicion(Doubt.PLACEHOLDER, step.placeholder)
    for step in case.code:
        if step.guess and not (name and step.guess is not Guess.TYPES_IGNORED and _is_the_products(name, case)):
            return Suspicion(Doubt.GUESS, step.guess_sentence)
    warning = _warning_at(case) if failure.symptom == "error" else ""
    if warning and (name in warning or calls_it_wrong(warning)):
        return Suspicion(Doubt.MAY_BE_MEANT, warning)
    return case.suspicion


def _is_the_products(name: str, case: FailureCase) -> bool:
    """True if no way of putting the page's blocks together could have supplied the name."""
    steps: Sequence[Step] = [attempt.step for attempt in case.replay.attempts]
    is_on_the_page = any(name in analyze(step.language, step.text).defined or name in step.path for step in steps)
    owners = (analyze(step.language, step.text) for step in steps)
    owner_is_the_pages = any(case.error.owner in info.defined - info.imported for info in owners)
    is_a_module = case.error.kind is ErrorKind.MISSING_MODULE or any(
        case.error.owner in step.path for step in steps if step.path
    )
    return not (is_on_the_page or owner_is_the_pages or is_a_module)


def _warning_at(case: FailureCase) -> str:
    holder, failure = case.holder, case.failure
    inside = [at for at, line in enumerate(holder.lines, 1) if failure.line <= line <= failure.end_line]
    return (Origin(holder, inside[0], inside[-1]).warning if inside else "") or case.step.warning


def _unsteadiness(case: FailureCase) -> Suspicion | None:
    if case.again is None:
        return None
    again, is_output = case.again.attempt, case.failure.symptom == "wrong_output"
    # What an earlier try left behind changes a result for good. Only chance brings the first result back.
    comes_back = "same" in dropwhile("same".__eq__, again.repeats)
    if is_output and (
        not again.failure or "passed" in again.repeats or comes_back or not case.failure.is_like(again.failure)
    ):
        return Suspicion(Doubt.VARIES)
    return Suspicion(Doubt.FLAKY) if not again.failure or (comes_back and "passed" in again.repeats) else None


def _doubt_about_the_tries(case: FailureCase, cause: Cause) -> Suspicion | None:
    if case.failure.held_back:
        return Suspicion(Doubt.HELD_BACK, case.failure.held_back)
    if case.again is None:
        return Suspicion(Doubt.ONCE_WITH_SECRETS if case.replay.forbids_repeats else Doubt.ONLY_ONCE)
    again = case.again.attempt
    if set(again.repeats) - {"same"} or not (again.failure and case.failure.is_like(again.failure)):
        return Suspicion(Doubt.OTHER_FAILURE)
    is_plainly_local = cause.is_decisive or (case.error.is_in_the_text and not case.is_about_a_value)
    return Suspicion(Doubt.UNSEEN_SERVICE) if case.replay.may_call_out_unseen and not is_plainly_local else None
