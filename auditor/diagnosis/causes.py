"""Decides whose fault a failure is. It is the docs' only if its error points at the page, and no doubt is left."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from auditor.diagnosis.agent.copies import holds
from auditor.diagnosis.agent.route import taken_at
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.cures import (
    SETTLED_BY_A_READER,
    UNCLEAR_ERRORS,
    dispels,
    is_a_typo,
    is_readers_part,
    line_at_fault,
    problem_cured_by,
)
from auditor.diagnosis.dependencies import Suspicion
from auditor.diagnosis.environment import environment_cause
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.finding_words import BEHIND_ANOTHER, BLOCKED, PROVEN, Doubt, Problem, release_words
from auditor.diagnosis.page_faults import page_cause
from auditor.ecosystems import analyze
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.event import CONTROL, READER, every
from auditor.journey.experiment_events import STEP_KINDS, Change, PatchVerified
from auditor.outputs import lines_not_printed
from auditor.page import Code
from auditor.plan.blocks import calls_it_wrong
from auditor.reasons import Reason
from auditor.replay.origins import Origin
from auditor.scorecard import Finding
from auditor.steps import Failure, Step

_MAX_LINES_QUOTED_WHOLE = 5
_SAYS_NOTHING_EITHER_WAY = (Reason.READERS_OWN, Reason.MAY_BE_MEANT, Reason.NEEDS_ARGUMENTS, Reason.ENVIRONMENT)


def replay_findings(replay: Replay) -> list[Finding]:
    return [finding for finding, _ in findings_with_cases(replay)]


def findings_with_cases(replay: Replay) -> list[tuple[Finding, FailureCase]]:
    """Returns one finding for each cause, however many steps it made fail. Accepted faults have none."""
    by_cause: dict[object, tuple[Finding, FailureCase]] = {}
    keys: dict[int, object] = {}
    fixes = [fix for patch in every(PatchVerified, replay.events)[-1:] for fix in patch.fixes]
    for case in (case for case in replay.all_cases if not case.accepted):
        finding = finding_of(case, cause_of(case))
        # What another failure's cure has mended too follows from that failure.
        cured_with = (keys[id] for fix in fixes if case.tried.id in fix.mends for id in fix.mends if id in keys)
        own = (finding.line if finding.kind == "wrong_output" else case.failure.gist, page_cause(case).name)
        keys[case.tried.id] = key = own if finding.proven and case.error.is_in_the_text else next(cured_with, own)
        if case.replay is replay or finding.fails:
            known = by_cause.setdefault(key, (finding, case))
            best, its_case = max(known, (finding, case), key=lambda pair: (pair[0].proven, pair[0].fails))
            by_cause[key] = (
                best.model_copy(update={"events": tuple(sorted({*known[0].events, *finding.events}))}),
                its_case,
            )
    return list(by_cause.values())


def cause_of(case: FailureCase) -> Cause:
    """Returns what is wrong. It is proven if the error says so plainly, or if a trial made the step pass."""
    cause = cause_without_trials(case)
    if case.earlier_release and is_open_to_trials(case):
        return replace(cause, problem=Problem.BROKEN_BY_A_RELEASE, doubt=None)
    proofs = [change for change in case.cure.changes if would_prove(change, case)] if case.cure else []
    if cause.problem is Problem.FORGOTTEN_IMPORT and not case.in_whole_example and _is_passed_over(case):
        return replace(cause, doubt=Doubt.IMPORT_AS_READ)
    if proofs and cause.blame != "docs":
        return replace(cause, problem=problem_cured_by(proofs, cause), doubt=None, cure=tuple(proofs))
    if cause.doubt in (*UNCLEAR_ERRORS, Doubt.MAY_BE_A_TYPO) and not cause.untested and _is_passed_over(case):
        return replace(cause, doubt=Doubt.PASSED_OVER)
    return cause


def cause_without_trials(case: FailureCase) -> Cause:
    cause = apparent_cause(case)
    # A reader who has met the error and calls it a fault has settled how the page is to be read.
    is_settled = case.replay.has_agent and case.is_reported and case.is_met_by_agent
    if is_settled and cause.doubt in SETTLED_BY_A_READER:
        cause = replace(cause, doubt=None)
    if cause.untested:
        return cause
    misread = doubt_about_our_reading(case, cause)
    misread = None if is_settled and misread and misread.doubt in SETTLED_BY_A_READER else misread
    held_back = Suspicion(Doubt.HELD_BACK, case.failure.held_back) if case.failure.held_back else None
    suspicion = _unsteadiness(case) or misread or held_back or _doubt_about_the_tries(case, cause)
    return replace(cause, doubt=suspicion.doubt, detail=suspicion.detail) if suspicion else cause


def is_open_to_trials(case: FailureCase) -> bool:
    """True if it failed the same way twice, and nothing outside the page explains that."""
    cause, tries = apparent_cause(case), _unsteadiness(case) or _doubt_about_the_tries(case, apparent_cause(case))
    is_outside = cause.untested in (Reason.ENVIRONMENT, Reason.TIMED_OUT) and cause.doubt is not Doubt.THIS_MACHINE
    # An outside service that may have had a part does not explain why a change to the page makes the step pass.
    is_steady = not tries or tries.doubt is Doubt.UNSEEN_SERVICE
    return not case.accepted and is_steady and (not is_outside or cause.problem is Problem.LACKS_FACILITY)


def would_prove(change: Change, case: FailureCase) -> bool:
    """True if the docs are at fault, should the step pass with this change."""
    cause, apparent = cause_without_trials(case), apparent_cause(case)
    if is_readers_part(change, case, cause):
        return False
    if cause.blame == "docs":
        return True
    if case.failure.held_back and change.kind not in (*STEP_KINDS, "import") and not (change.old and is_a_typo(change)):
        return False  # The page may be right for a release that the sandbox cannot have.
    misread = doubt_about_our_reading(case, apparent)
    doubts = filter(None, [apparent.doubt, misread.doubt if misread else None])
    return is_open_to_trials(case) and change.kind != "output" and all(dispels(change, doubt, case) for doubt in doubts)


def apparent_cause(case: FailureCase) -> Cause:
    """Goes by the error alone. Whatever can clear the docs comes before whatever can accuse them."""
    return environment_cause(case) or page_cause(case)


def needs_confirming(case: FailureCase) -> bool:
    """True if a second failure could change what is concluded."""
    if case.accepted or case.failure.symptom == "timeout":
        return False
    lacks_a_name = case.error.kind is ErrorKind.UNDEFINED_NAME and case.may_have_a_wrong_name
    may_be_cured = case.replay.has_agent or bool(case.failure.missing_import) or lacks_a_name
    return may_be_cured or cause_of(case).untested not in _SAYS_NOTHING_EITHER_WAY


def finding_of(case: FailureCase, cause: Cause) -> Finding:
    failure, tries = case.failure, filter(None, [case.tried, case.again])
    summary, suggestion = cause.in_words(for_check=case.replay.is_check)
    basis = (
        cause.doubt.basis.format(detail=cause.detail) if cause.doubt else PROVEN if cause.blame == "docs" else BLOCKED
    )
    if cause.cure:  # A verified patch, where there is one, takes the place of this.
        suggestion = "\n".join([f"{suggestion} It passes with:", *(each.path or each.new for each in cause.cure)])
    if case.replay.sandbox not in (READER, CONTROL):
        basis = f"{BEHIND_ANOTHER} {basis}"
    if case.earlier_release and cause.problem is Problem.BROKEN_BY_A_RELEASE:
        summary, suggestion = release_words(case.earlier_release, page_cause(case).in_words(for_check=False)[0])
    # An exception shows where a wrong value was used. Its cure shows where it was written.
    is_raised_later = cause.blame == "docs" and cause.problem is Problem.EXCEPTION and case.cure
    place = line_at_fault(case.cure.changes if case.cure and is_raised_later else cause.cure, case)
    place = place or _lines_that_differ(case) or failure
    return Finding(
        kind=cause.problem.kind,
        blame=cause.blame,
        proven=cause.blame == "docs",
        fails=cause.untested is None,
        page=place.page,
        line=place.line,
        end_line=place.end_line,
        quote=place.quote,
        summary=summary,
        error=failure.error,
        suggestion=suggestion,
        basis=basis,
        events=tuple(dict.fromkeys(id for tried in tries for id in (*tried.attempt.events, tried.id))),
    )


def _lines_that_differ(case: FailureCase) -> Failure | None:
    """Narrows a long output down to the part that was not printed."""
    failure, shown = case.failure, case.failure.quote.split("\n")
    is_long = _MAX_LINES_QUOTED_WHOLE < len(shown) == failure.end_line - failure.line + 1
    wrong = lines_not_printed(shown, case.output) if failure.symptom == "wrong_output" and is_long else []
    if not wrong:
        return None
    quote = "\n".join(shown[wrong[0] : wrong[-1] + 1])
    return failure.model_copy(
        update={"line": failure.line + wrong[0], "end_line": failure.line + wrong[-1], "quote": quote}
    )


def _is_passed_over(case: FailureCase) -> bool:
    """True if an agent that followed the page did not take this for one of its steps."""
    actions, statement = case.replay.actions, case.failure.quote
    # In a program of the agent's, the same statement has what it needs around it.
    is_unchanged = any(holds(action.code, statement) for action in actions if action.is_code)
    is_changed = not is_unchanged and any(taken_at(step, actions) for step in (case.step, case.holder))
    # One command prints many things in a tutorial, so only a report says that it was this step.
    is_taken = case.is_reported or ((case.is_met_by_agent or is_changed) and not case.failure.unlike)
    return bool(actions) and not case.step.main_path and not is_taken


def doubt_about_our_reading(case: FailureCase, cause: Cause) -> Suspicion | None:
    """Says how the replay may differ from what the page intends: by a gap, a guess, or an error that is meant."""
    error, failure = case.error, case.failure
    if (case.holder.from_plan or case.lacks_what_the_plan_names) and case.replay.has_agent:
        return Suspicion(Doubt.READERS_COMMAND)
    if line := _unplaced_block_that_names_it(case):
        return Suspicion(Doubt.GAP, line)
    if cause.is_decisive:
        return None
    # No value of the reader's cures a wrong name, and a page that means to show one names it.
    name = error.name if error.names_a_symbol and failure.symptom == "error" else ""
    for step in case.code:
        if step.placeholder and name in step.placeholder and error.kind is not ErrorKind.SYNTAX:
            return Suspicion(Doubt.PLACEHOLDER, step.placeholder)
    for step in () if _is_about_a_name_that_no_block_has(case) else case.code:
        if step.guess and not (name and _is_the_products(name, case)):
            return Suspicion(Doubt.GUESS, step.guess_sentence)
    warning = _warning_at(case) if failure.symptom == "error" else ""
    # A page that speaks of errors does not mean its code to be invalid, unless it says so.
    if warning and (
        (error.name or error.exception if error.is_in_the_text else name) in warning or calls_it_wrong(warning)
    ):
        return Suspicion(Doubt.MAY_BE_MEANT, warning)
    return case.suspicion


def _unplaced_block_that_names_it(case: FailureCase) -> int:
    """Returns the line of an earlier block that has the word in the error as a key, and that became no step."""
    if case.error.kind is not ErrorKind.REJECTED_WORD:
        return 0
    placed, word = {attempt.step.block_id for attempt in case.earlier}, case.error.name
    page = next((page for page in case.replay.pages if page.url == case.step.shown_on), None)
    blocks = (
        block for block in (page.blocks if page else ()) if isinstance(block, Code) and block.line < case.step.block
    )
    naming = (block for block in blocks if any(key in block.text for key in (f'"{word}":', f"{word} =", f" {word}:")))
    return next((block.line for block in naming if (case.step.shown_on, block.line) not in placed), 0)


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


def _is_about_a_name_that_no_block_has(case: FailureCase) -> bool:
    """True if only the failing statement has the name, so that no way of putting the blocks together supplies it."""
    name, quote = case.error.quoted_name, case.failure.quote
    is_in_code = case.holder.kind == "command" or name in analyze(case.holder.language, quote).identifiers
    has_includes = any(each.step.page != each.step.shown_on or not each.step.text for each in case.replay.attempts)
    is_about_it = (
        name and is_in_code and case.failure.symptom == "error" and case.error.kind is not ErrorKind.MISSING_MODULE
    )
    return bool(is_about_it) and not has_includes and case.replay.source.count(name) == quote.count(name) > 0


def _warning_at(case: FailureCase) -> str:
    holder, failure = case.holder, case.failure
    inside = [at for at, line in enumerate(holder.lines, 1) if failure.line <= line <= failure.end_line]
    at_the_call = Origin.of_all(case.step).warning if case.step is not holder else case.step.warning
    return (Origin(holder, inside[0], inside[-1]).warning if inside else "") or at_the_call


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
    if case.again is None:
        return Suspicion(Doubt.ONCE_WITH_SECRETS if case.replay.forbids_repeats else Doubt.ONLY_ONCE)
    again = case.again.attempt
    if set(again.repeats) - {"same"} or not (again.failure and case.failure.is_like(again.failure)):
        return Suspicion(Doubt.OTHER_FAILURE)
    is_plainly_local = cause.is_decisive or (case.error.is_in_the_text and not case.is_about_a_value)
    return Suspicion(Doubt.UNSEEN_SERVICE) if case.replay.may_call_out_unseen and not is_plainly_local else None
