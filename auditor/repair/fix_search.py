"""Takes the faults one at a time, and keeps for each the first change that passes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from auditor.config import Target
from auditor.diagnosis.causes import apparent_cause, doubt_about_our_reading
from auditor.diagnosis.conclusions import conclusions_of
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.errors import PageError, SandboxError, SetupError, UsageError
from auditor.journey.experiment_events import Fix, FixingEnded, FixTried, PatchVerified
from auditor.journey.log import Journey
from auditor.redaction import HIDDEN
from auditor.repair.agent_fixes import agent_fixes_for, reader_printed
from auditor.repair.candidates import candidates_for
from auditor.repair.documents import Documents
from auditor.repair.edits import CannotEditError, Draft
from auditor.repair.faults import Candidate, Fault, numbered_lines
from auditor.repair.guards import gives_away_a_check, swallowed_error
from auditor.repair.output_fixes import corrected_output
from auditor.repair.patch import as_patch, changed_lines
from auditor.steps import Attempt, Step
from auditor.trials import NoMoreTrialsError, Trials, without_timeouts

_PURPOSE = "fix"
_MAX_CANDIDATES = 4
_MAX_FAULTS_IN_A_STEP = 3

Spot = tuple[str, int, str]
"""A page, a line and a kind of step. An edit may split or join steps, so their lines are compared."""


def try_fixes(target: Target, documents: Documents, trials: Trials, journey: Journey) -> None:
    findings = conclusions_of(journey.events).findings
    proven = {event for finding in findings if finding.is_proven_defect for event in finding.events}
    cut_short = ""
    try:
        with closing(trials):
            trials.require_budget()
            if proven:
                _Search(target, documents, trials, journey, proven).run()
    except NoMoreTrialsError as error:
        cut_short = error.limit.value
    except (SandboxError, SetupError) as error:  # The verdict stands without a fix.
        cut_short = f"a fresh sandbox failed ({error})"
    journey.record(FixingEnded(cut_short=cut_short))


def spots_of(step: Step) -> set[Spot]:
    code = (line for line in numbered_lines(step) if line.text.strip() and not line.text.lstrip().startswith("#"))
    return {(step.page, line.number, "loaded" if step.implied and step.kind == "code" else step.kind) for line in code}


@dataclass(frozen=True)
class _Trial:
    """A version of the docs, and how its replay went."""

    draft: Draft
    attempts: Sequence[Attempt]
    cases: Sequence[FailureCase]
    sandbox: str = ""

    @classmethod
    def of(cls, draft: Draft, steps: Sequence[Step], replay: Replay, sandbox: str = "") -> "_Trial":
        """Takes the steps apart from the replay, since the journey's copies have had their sample keys blanked."""
        attempts = [
            attempt.model_copy(update={"step": step}) for attempt, step in zip(replay.attempts, steps, strict=True)
        ]
        return cls(draft, attempts, replay.cases, sandbox)

    def step_of(self, case: FailureCase) -> Step:
        return self.attempts[len(case.earlier)].step

    def at(self, step: Step) -> list[Attempt]:
        return [attempt for attempt in self.attempts if spots_of(attempt.step) & spots_of(step)]

    def cures(self, step: Step, before: "_Trial") -> bool:
        """True if every line of it ran and passed, and what the page shows for it is still held against it."""
        gained, cleared = self._count(passed=True) - before._count(passed=True), before._count() - self._count()
        is_checked = not step.shown or any(attempt.step.shown for attempt in self.at(step))
        return is_checked and set() < spots_of(step) <= gained.keys() & cleared.keys()

    def lost_since(self, before: "_Trial") -> list[Spot]:
        """Returns what passed then, and now fails, is skipped or is gone."""
        return sorted(spot for spot in before._count(passed=True) - self._count(passed=True) if spot[2] != "loaded")

    def _count(self, *, passed: bool = False) -> Counter[Spot]:
        chosen = (attempt for attempt in self.attempts if (attempt.outcome == "passed") == passed)
        return Counter(spot for attempt in chosen for spot in spots_of(attempt.step))


class _Cure(NamedTuple):
    trial: _Trial
    changes: tuple[Candidate, ...]
    event: int


class _Search:
    def __init__(
        self, target: Target, documents: Documents, trials: Trials, journey: Journey, proven: set[int]
    ) -> None:
        self._target, self._documents, self._trials, self._journey = target, documents, trials, journey
        self._proven, self._events = proven, journey.events
        self._first = self._kept = _Trial.of(documents.untouched, documents.route, Replay(self._events))
        self._changes: list[Candidate] = []
        self._fixes: list[Fix] = []
        self._drafts_tried: set[str] = set()

    def run(self) -> None:
        taken_up: set[object] = set()
        while waiting := [
            case for case in self._kept.cases if self._is_a_fault(case) and _place_of(case) not in taken_up
        ]:
            # Errors first: an output may be wrong only because of one.
            case = min(waiting, key=lambda case: case.failure.symptom == "wrong_output")
            taken_up.add(_place_of(case))
            if cure := self._cure(self._kept.step_of(case), self._kept, case, ()):
                self._keep(cure, case)

    def _is_a_fault(self, case: FailureCase) -> bool:
        """True if it is proven to be the page's, or if fixing such a one brought it to light."""
        if first := self._first_failure_of(self._kept.step_of(case)):
            return first.tried.id in self._proven
        cause = apparent_cause(case)
        return not (case.accepted or cause.untested or doubt_about_our_reading(case, cause))

    def _first_failure_of(self, step: Step) -> FailureCase | None:
        in_its_place = [case for case in self._first.cases if spots_of(self._first.step_of(case)) & spots_of(step)]
        return min(in_its_place, key=lambda case: self._first.step_of(case).text != step.text, default=None)

    def _cure(self, target: Step, so_far: _Trial, case: FailureCase, changes: tuple[Candidate, ...]) -> _Cure | None:
        """`changes` have moved the target's failure on to `case`. They are kept only if it passes in the end."""
        first = self._first_failure_of(target)
        for candidate, draft, steps in islice(self._drafts(so_far, case, changes), _MAX_CANDIDATES):
            trial = self._replay(draft, steps)
            problem = self._problem_with(trial, target)
            tried = FixTried(
                sandbox=trial.sandbox, failed=first and first.tried.id, summary=candidate.summary, problem=problem
            )
            event = self._journey.record(tried).id
            if not problem:
                return _Cure(trial, (*changes, candidate), event)
            if trial.lost_since(self._kept):
                self._trials.close()  # It no longer shows what the page installs.
            elif len(changes) + 1 < _MAX_FAULTS_IN_A_STEP:
                in_target = (each for each in trial.cases if spots_of(trial.step_of(each)) & spots_of(target))
                further = next((each for each in in_target if _got_further(case, each, candidate)), None)
                if further and (cure := self._cure(target, trial, further, (*changes, candidate))):
                    return cure
        return None

    def _replay(self, draft: Draft, steps: Sequence[Step]) -> _Trial:
        # Once an install is spelt right, it or another may count as a mere alternative. Both must still be run.
        ran = {
            spot for attempt in self._kept.attempts if attempt.outcome != "skipped" for spot in spots_of(attempt.step)
        }
        steps = [
            step.but(skip=None) if step.kind == "command" and step.is_side_track and spots_of(step) & ran else step
            for step in steps
        ]
        self._trials.run(_PURPOSE, without_timeouts(steps, self._kept.attempts))
        assert self._trials.last
        return _Trial.of(draft, steps, Replay(self._journey.events, self._trials.last.name), self._trials.last.name)

    def _drafts(
        self, trial: _Trial, case: FailureCase, changes: Sequence[Candidate]
    ) -> Iterator[tuple[Candidate, Draft, list[Step]]]:
        def ask(command: str, stdin: bytes) -> str:
            if self._trials.last is None:
                self._replay(trial.draft, [attempt.step for attempt in trial.attempts])
            return (self._trials.last and self._trials.last.look(command, stdin=stdin)) or ""

        fault, first = (
            Fault(case, trial.attempts, self._documents.pages, ask),
            self._first_failure_of(trial.step_of(case)),
        )
        candidates = candidates_for(fault, agent_fixes_for(fault, first, self._events) if first else ())
        if self._may_correct_output(case, changes):
            candidates = chain(candidates, corrected_output(fault, self._target))
        for candidate in candidates:
            try:
                draft = trial.draft.with_edits(candidate.edits)
                steps = self._documents.steps(draft)
            except (CannotEditError, PageError, UsageError):
                continue
            changed = _changed_lines(self._first.draft, draft)
            if candidate.edits and changed not in self._drafts_tried and self._may_be_shown(trial.draft, draft):
                self._drafts_tried.add(changed)
                yield candidate, draft, steps

    def _may_correct_output(self, case: FailureCase, changes: Sequence[Candidate]) -> bool:
        """Not where a fault that is still there, or a name that we chose, may be why it differs."""
        seen_at_first = any(first.failure.error == case.failure.error for first in self._first.cases)
        may_be_ours = not seen_at_first and any(change.by_likeness for change in [*self._changes, *changes])
        follows_a_failure = any(
            attempt.failure and attempt.step.section == case.step.section for attempt in case.earlier
        )
        is_attainable = reader_printed(case.failure.quote, self._events)
        return not (may_be_ours or follows_a_failure or is_attainable or case.failure.unlike)

    def _may_be_shown(self, old: Draft, new: Draft) -> bool:
        texts, scrub = [(old.text(name), new.text(name)) for name in new.changed], self._journey.redactor.scrub
        adds_a_key = any(scrub(after).count(HIDDEN) > scrub(before).count(HIDDEN) for before, after in texts)
        return not adds_a_key and not any(gives_away_a_check(*pair, self._target) for pair in texts)

    def _problem_with(self, trial: _Trial, target: Step) -> str:
        if lost := trial.lost_since(self._kept):
            return f"line {lost[0][1]} no longer passed."
        replay = Replay(self._journey.events, trial.sandbox)
        for attempt in trial.at(target):
            if (
                error := attempt.failure.error
                if attempt.failure
                else swallowed_error(attempt, replay.error_of(attempt))
            ):
                return f"the step printed: {error}"
        return "" if trial.cures(target, self._kept) else "the step was not run."

    def _keep(self, cure: _Cure, case: FailureCase) -> None:
        trial, before = cure.trial, self._kept
        self._kept = trial
        self._changes += cure.changes
        self._fixes.append(
            Fix(
                page=case.failure.page,
                line=case.failure.line,
                summary=" ".join(change.summary for change in cure.changes),
                changes=_changed_lines(before.draft, trial.draft),
                mends=tuple(
                    each.tried.id for each in self._first.cases if trial.cures(self._first.step_of(each), before)
                ),
                trial=cure.event,
            )
        )
        diff = as_patch(trial.draft, self._documents, self._journey.redactor.scrub)
        left = tuple(each.failure for each in trial.cases if not apparent_cause(each).untested and not each.accepted)
        self._journey.record(PatchVerified(diff=diff, fixes=tuple(self._fixes), still_failing=left))


def _changed_lines(old: Draft, new: Draft) -> str:
    return "\n".join(filter(None, (changed_lines(old.text(name), new.text(name)) for name in new.changed)))


def _place_of(case: FailureCase) -> object:
    return case.failure.page, case.failure.line, case.failure.quote, case.step.line


def _got_further(before: FailureCase, after: FailureCase, change: Candidate) -> bool:
    """A wrong name also gives another error, but in the same statement."""
    is_another_error = not change.by_likeness and after.failure.error != before.failure.error
    return after.failure.symptom != "timeout" and (after.failure.line != before.failure.line or is_another_error)
