"""The outcome of each step in the replay."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from auditor.evidence.outcomes.main_path import is_example, is_program
from auditor.evidence.replay.case import Case, Cause, Replay
from auditor.evidence.replay.findings import cause_of
from auditor.instruction import Attempt, Failure, Instruction
from auditor.reasons import Outcome, Reason, Why, why
from auditor.scorecard import Finding, StepResult
from auditor.text import one_line

_LONGEST_TEXT = 200
_RUNS_ONE_FILE = re.compile(r"(python[\d.]*|node) [^-]")


@dataclass
class Result:
    step: Instruction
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

    def as_record(self) -> StepResult:
        step = self.step
        error = self.failure.error if self.failure and self.outcome == "failed" else ""
        return StepResult(
            page=step.page,
            line=step.line,
            end_line=step.end_line,
            kind="code" if step.scratch or step.implied else step.kind,
            text=one_line(step.path if step.path and not step.scratch else step.text.partition("\n")[0], _LONGEST_TEXT),
            outcome=self.outcome,
            reason=self.why.reason if self.why else None,
            explanation=str(self.why or error),
            main_path=self.main_path,
            tested_by=self.tested_by,
        )


def replay_results(planned: Sequence[Instruction], replay: Replay, findings: Sequence[Finding]) -> list[Result]:
    """One for each planned step. A failure on another page that the reader did not take has none."""
    cases = {case.tried.id: case for case in replay.cases()}
    results = []
    for tried in replay.tried:
        if tried.id not in cases:
            results.append(_of_attempt(tried.attempt))
        elif finding := next((finding for finding in findings if tried.id in finding.events), None):
            results.append(_of_failure(cases[tried.id], finding))
    left = why(Reason.NOT_REPLAYED if replay.forbids_repeats and not replay.tried else Reason.NOT_REACHED)
    for step in planned[len(replay.tried) :]:
        results.append(Result(step, (step.skip or left).outcome, step.skip or left))
    return results


def mark_unrun_programs(results: Sequence[Result]) -> set[int]:
    """Takes the pass from each program that was only saved. Returns the indices of all programs that did not run."""
    unrun = set()
    for at, result in enumerate(results):
        if not is_program(result.step) or result.tested_by == "reader" or result.outcome == "not_applicable":
            continue
        users = _users_of(at, results)
        if not users:
            unrun.add(at)
        if result.worked and not any(user.tested_by or user.failure for user in users):
            result.leave_untested(why(Reason.NEVER_RUN))
    return unrun


def _users_of(at: int, results: Sequence[Result]) -> list[Result]:
    """The later examples that name the file, or a file that names it, or that are tools which find their own."""
    file = results[at].step
    names, users = {_stem(file)}, []
    others = [result.step for result in results if result.step.kind == "file"]
    names |= {_stem(other) for other in others if _stem(file) in re.findall(r"[\w-]+", other.text)}
    for later in results[at + 1 :]:
        step = later.step
        if step.kind == "file" and step.path == file.path and step.edit == "replace" and later.worked:
            break
        finds_its_own = step.kind == "command" and not file.scratch and not _RUNS_ONE_FILE.match(step.text)
        if (
            is_example(step)
            and not step.is_side_track
            and (finds_its_own or names & set(re.findall(r"[\w-]+", step.text)))
        ):
            users.append(later)
    return users


def _stem(file: Instruction) -> str:
    folder, name = posixpath.split(file.path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index") and folder else stem


def _of_attempt(attempt: Attempt) -> Result:
    outcome = attempt.why.outcome if attempt.why else "passed"
    return Result(
        attempt.instruction, outcome, attempt.why, tested_by="replay" if attempt.outcome == "passed" else None
    )


def _of_failure(case: Case, finding: Finding) -> Result:
    cause = cause_of(case)
    result = Result(case.instruction, "failed", failure=case.failure, finding=finding, tested_by="replay")
    if finding.fails and (not cause.untested or finding.line == case.failure.line):
        return result
    if not cause.untested:
        # The agent's success cleared it.
        result.outcome, result.tested_by = "passed", "reader"
    elif cause.untested is Reason.VARIES:
        result.outcome, result.why = "not_compared", why(Reason.VARIES)
    else:
        result.leave_untested(why_untested(cause, case.failure))
    return result


def why_untested(cause: Cause, failure: Failure) -> Why:
    assert cause.untested
    if cause.untested is Reason.ENVIRONMENT:
        return why(cause.untested, f"{cause.summary} {cause.suggestion}")
    return why(cause.untested, one_line(failure.error.partition("\n")[0], _LONGEST_TEXT))
