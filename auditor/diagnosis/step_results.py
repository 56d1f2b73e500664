"""The outcome of each step in the replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from auditor.actions import line_gist
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.causes import cause_of
from auditor.diagnosis.dependencies import line_needed
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.finding_words import Doubt
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.plan.blocks import text_of
from auditor.plan.main_path import is_example, is_program, users_of
from auditor.reasons import Outcome, Reason, Why, why
from auditor.scorecard import Finding, StepResult
from auditor.steps import Attempt, Failure, Step
from auditor.text import one_line

_MAX_TEXT_LENGTH = 200


@dataclass
class Result:
    step: Step
    outcome: Outcome
    why: Why | None = None
    failure: Failure | None = None
    finding: Finding | None = None
    tested_by: Literal["replay", "reader"] | None = None
    main_path: bool = False

    @property
    def worked(self) -> bool:
        return self.outcome in ("passed", "not_compared")

    def leave_untested(self, reason: Why) -> None:
        self.outcome, self.why, self.tested_by = reason.outcome, reason, None

    def as_record(self, settled_by: str) -> StepResult:
        step = self.step
        error = self.failure.error if self.failure and self.outcome in ("failed", "accepted") else ""
        kind = "code" if step.scratch or step.implied else "command" if step.kind == "visit" else step.kind
        return StepResult(
            page=step.page,
            line=step.line,
            end_line=step.end_line,
            kind=kind,
            text=one_line(
                step.path if step.path and not step.scratch else step.text.partition("\n")[0], _MAX_TEXT_LENGTH
            ),
            outcome=self.outcome,
            reason=self.why.reason if self.why else None,
            explanation=str(self.why or error),
            main_path=self.main_path,
            tested_by=self.tested_by,
            settled_by=settled_by,
        )


def replay_results(planned: Sequence[Step], replay: Replay, findings: Sequence[Finding]) -> list[Result]:
    """Returns one for each planned step. A failure on another page that the reader did not take has none."""
    cases = {case.tried.id: case for case in replay.cases}
    results = []
    for tried, step in zip(replay.tried, planned, strict=False):
        case = cases.get(tried.id)
        if case and case.accepted:
            results += [Result(step, "accepted", failure=case.failure, tested_by="replay"), *_unreached_by(case)]
        elif not case:
            results.append(_of_attempt(tried.attempt.model_copy(update={"step": step})))
        elif finding := next((finding for finding in findings if tried.id in finding.events), None):
            results.append(_of_failure(step, case, finding))
    left = why(Reason.NOT_REPLAYED if replay.forbids_repeats and not replay.tried else Reason.NOT_REACHED)
    results += (Result(step, (step.skip or left).outcome, step.skip or left) for step in planned[len(replay.tried) :])
    _mark_what_accepted_faults_hide(results)
    return results


def mark_unrun_programs(results: Sequence[Result]) -> None:
    """Takes the pass from each program that was only saved."""
    steps = [result.step for result in results]
    ran = {id(result.step) for result in results if result.tested_by or result.failure}
    for at, result in enumerate(results):
        is_only_saved = is_program(result.step) and result.worked and result.tested_by == "replay"
        if is_only_saved and not any(id(user) in ran for user in users_of(at, steps)):
            result.leave_untested(why(Reason.NEVER_RUN))


def _unreached_by(case: FailureCase) -> list[Result]:
    """A program stops at its first fault, and what follows in it is then no more tested than before."""
    holder, failure = case.holder, case.failure
    later = [
        line for line in holder.numbered_lines if line.number > failure.end_line and line_gist(line.text).strip(")]};")
    ]
    if not later or holder.kind != "file" or failure.symptom != "error":
        return []
    rest = holder.but(kind="code", line=later[0].number, text=text_of(later), path="", main_path=False)
    return [Result(rest, "not_tested", why(Reason.BEHIND_ACCEPTED, failure.line))]


def _mark_what_accepted_faults_hide(results: Sequence[Result]) -> None:
    accepted = {result.failure.line for result in results if result.outcome == "accepted" and result.failure}
    for result in results:
        if result.why and result.why.reason is Reason.NEEDS_STEP and (line := line_needed(result.why)) in accepted:
            result.why = why(Reason.BEHIND_ACCEPTED, line)


def _of_attempt(attempt: Attempt) -> Result:
    outcome = attempt.why.outcome if attempt.why else "passed"
    return Result(attempt.step, outcome, attempt.why, tested_by="replay" if attempt.outcome == "passed" else None)


def _of_failure(step: Step, case: FailureCase, finding: Finding) -> Result:
    cause = cause_of(case)
    result = Result(step, "failed", failure=case.failure, finding=finding, tested_by="replay")
    if _is_the_tools_answer(case, cause):
        result.outcome, result.failure, result.tested_by = "passed", None, "reader"
    elif finding.fails and cause.untested and finding.line != case.failure.line:
        result.leave_untested(why(Reason.NEEDS_STEP, finding.line))
    elif finding.fails:
        return result
    elif not cause.untested:
        # The agent's success cleared it.
        result.outcome, result.tested_by = "passed", "reader"
    elif cause.untested is Reason.VARIES:
        result.outcome, result.why = "not_compared", why(Reason.VARIES)
    else:
        result.leave_untested(why_untested(cause, case))
    return result


def _is_the_tools_answer(case: FailureCase, cause: Cause) -> bool:
    """A linter or a test runner ends with an error when it has worked. An agent saw that, and found no fault in it."""
    error, is_a_command = case.error, case.step.kind == "command" and is_example(case.step)
    if not (is_a_command and error.kind is ErrorKind.UNKNOWN and case.failure.symptom == "error" and not error.frames):
        return False
    brought = (step.text for step in case.done if step.from_plan and step.implied)
    files = {word for text in brought for word in text.partition("<<")[0].split() if "." in word}
    is_expected = cause.doubt is Doubt.MAY_BE_MEANT or any(f"{file}:" in case.output for file in files)
    is_unopposed = case.replay.hears_reports and case.is_met_by_agent and not case.is_reported
    return is_expected and is_unopposed and cause.blame != "docs"


def why_untested(cause: Cause, case: FailureCase) -> Why:
    assert cause.untested
    if cause.untested is Reason.ENVIRONMENT:
        return why(cause.untested, " ".join(cause.in_words(for_check=case.replay.is_check)))
    return why(cause.untested, one_line(case.failure.error.partition("\n")[0], _MAX_TEXT_LENGTH))
