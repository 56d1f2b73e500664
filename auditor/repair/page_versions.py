"""A version of the docs with its replay, and whether that replay counts as a cure."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.repair.documents import Documents
from auditor.repair.edits import Draft
from auditor.repair.guards import swallowed_error
from auditor.steps import Attempt, Step
from auditor.text import LOCAL_URL


def covers(step: Step, target: Step) -> bool:
    """True if the step stands where the target did. An edit may split or join steps, so their lines are compared."""
    is_loaded = step.implied and step.kind == "code" and not (step.checks_types and target.checks_types)
    return step.page == target.page and step.line <= target.end_line and target.line <= step.end_line and not is_loaded


def _may_be_a_matter_of_timing(attempt: Attempt) -> bool:
    """True for another answer from a server, which can depend on how soon it is asked."""
    return bool(attempt.failure and attempt.failure.symptom == "wrong_output" and LOCAL_URL.search(attempt.step.text))


@dataclass(frozen=True)
class Version:
    documents: Documents
    draft: Draft
    attempts: Sequence[Attempt]
    """They may stop short of the page's end."""
    replay: Replay

    @classmethod
    def of(cls, documents: Documents, draft: Draft, steps: Sequence[Step], replay: Replay) -> "Version":
        """Takes the steps apart from the replay, since the journey's copies have had their sample keys blanked."""
        attempts = [each.model_copy(update={"step": step}) for each, step in zip(replay.attempts, steps, strict=False)]
        return cls(documents, draft, attempts, replay)

    def step_of(self, case: FailureCase) -> Step:
        return self.attempts[len(case.earlier)].step

    def case_at(self, target: Step) -> FailureCase | None:
        return next((case for case in self.replay.cases if covers(self.step_of(case), target)), None)

    def problem_at(self, target: Step) -> str:
        """Returns nothing if it ran and passed, and what the page shows for it is still held against it."""
        here = [attempt for attempt in self.attempts if covers(attempt.step, target)]
        for attempt in here:
            if (
                error := attempt.failure.error
                if attempt.failure
                else swallowed_error(attempt, self.replay.error_of(attempt))
            ):
                return f"the step printed: {error}"
        is_run = any(each.step.kind != "file" for each in here) and all(each.outcome == "passed" for each in here)
        is_compared = not target.shown or any(attempt.step.shown for attempt in here)
        return "" if is_run and is_compared else "the step was not run."

    def lost_since(self, before: "Version") -> list[int]:
        """Returns the lines of steps that passed then, and now fail or are skipped."""
        failed = [attempt.step for attempt in before.attempts if attempt.outcome != "passed"]
        passed = [attempt.step for attempt in before.attempts if attempt.outcome == "passed"]
        broken = [
            each.step for each in self.attempts if each.outcome != "passed" and not _may_be_a_matter_of_timing(each)
        ]
        sound = (step for step in passed if not any(covers(other, step) for other in failed))
        return [step.line for step in sound if any(covers(other, step) for other in broken)]

    def keeping_what_ran(self, steps: Sequence[Step]) -> list[Step]:
        """Once an install is spelt right, it or another may count as a mere alternative. Both must still be run."""
        ran = [
            attempt.step for attempt in self.attempts if attempt.outcome != "skipped" and attempt.step.kind == "command"
        ]
        is_needed = (
            step.kind == "command" and step.is_side_track and any(covers(step, old) for old in ran) for step in steps
        )
        return [step.but(skip=None) if needed else step for step, needed in zip(steps, is_needed, strict=True)]
