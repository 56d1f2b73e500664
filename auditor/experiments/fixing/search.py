"""Takes the faults one at a time, and keeps for each the first change that passes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from auditor.config import Audit
from auditor.docs import Browser
from auditor.errors import PageError, SandboxError, SetupError
from auditor.evidence.findings import conclusions_of
from auditor.evidence.replay.case import Replay
from auditor.experiments.fixing.documents import Documents
from auditor.experiments.fixing.draft import CannotEditError, Draft
from auditor.experiments.fixing.fault import Candidate, Fault
from auditor.experiments.fixing.patch import as_patch, changed_lines
from auditor.experiments.fixing.rules import candidates_for, corrected_output, reader_printed, workarounds_for
from auditor.experiments.fixing.trials import Bench, NoMoreTrialsError, Trial, spots_of
from auditor.experiments.fixing.vetting import gives_away_a_check, swallowed_error
from auditor.instruction import Attempt, Failure
from auditor.journey.event import every
from auditor.journey.experiment_events import Fix, FixingEnded, FixTried, PatchVerified
from auditor.journey.log import Journey
from auditor.journey.run_events import CommandRan
from auditor.redaction import HIDDEN
from auditor.workspace import Workspaces

_MOST_CANDIDATES = 4
_MOST_FAULTS_IN_AN_INSTRUCTION = 3


def try_fixes(audit: Audit, docs: Browser, base: Path, workspaces: Workspaces, journey: Journey) -> None:
    events = journey.events
    proven = {
        event for finding in conclusions_of(events).findings if finding.is_proven_defect for event in finding.events
    }
    cut_short = ""
    try:
        with closing(Bench(audit.runtime, workspaces, journey)) as bench:
            bench.require_a_sandbox()
            if proven:
                _Search(audit, Documents(audit, docs, base, events), bench, journey, proven).run()
    except NoMoreTrialsError as reason:
        cut_short = str(reason)
    except (SandboxError, SetupError) as error:  # The verdict stands without a fix.
        cut_short = f"a fresh sandbox failed ({error})"
    journey.record(FixingEnded(cut_short=cut_short))


class _Cure(NamedTuple):
    trial: Trial
    changes: tuple[Candidate, ...]
    event: int


class _Search:
    def __init__(self, audit: Audit, documents: Documents, bench: Bench, journey: Journey, proven: set[int]) -> None:
        self._audit, self._documents, self._bench, self._journey = audit, documents, bench, journey
        self._proven, self._events = proven, journey.events
        tried = Replay(self._events).tried
        self._first = Trial(documents.untouched, _unblanked([event.attempt for event in tried], documents))
        self._failed = {event.id: at for event, at in zip(tried, self._first.attempts, strict=True) if at.failure}
        self._kept = self._first
        self._changes: list[Candidate] = []
        self._fixes: list[Fix] = []
        self._drafts_tried: set[str] = set()

    def run(self) -> None:
        taken_up: set[object] = set()
        while waiting := [pair for pair in self._faults() if _place_of(*pair) not in taken_up]:
            # Errors first: an output may be wrong only because of one.
            attempt, failure = min(waiting, key=lambda pair: pair[1].symptom == "wrong_output")
            taken_up.add(_place_of(attempt, failure))
            if cure := self._cure(attempt, self._kept, attempt, ()):
                self._keep(cure, failure)

    def _faults(self) -> Iterator[tuple[Attempt, Failure]]:
        """Those that are proven to be the page's, and those that mending one of them brought to light."""
        for attempt in self._kept.attempts:
            if (failure := attempt.failure) and failure.symptom != "timeout":
                event = self._first_failure_of(attempt)
                if event in self._proven or (event is None and not failure.doubt):
                    yield attempt, failure

    def _first_failure_of(self, attempt: Attempt) -> int | None:
        failed = {event: first.instruction for event, first in self._failed.items()}
        in_its_place = [event for event, step in failed.items() if spots_of(step) & spots_of(attempt.instruction)]
        with_its_text = [event for event in in_its_place if failed[event].text == attempt.instruction.text]
        return next(iter(with_its_text or in_its_place), None)

    def _cure(self, target: Attempt, so_far: Trial, attempt: Attempt, changes: tuple[Candidate, ...]) -> _Cure | None:
        """`changes` have moved the target's failure on to `attempt`'s. They are kept only if it passes in the end."""
        for candidate, draft in islice(self._drafts(so_far, attempt, changes), _MOST_CANDIDATES):
            trial = self._bench.run(draft, self._documents.instructions(draft), self._kept)
            problem = self._problem_with(trial, target)
            failed = self._first_failure_of(target)
            tried = FixTried(sandbox=trial.sandbox, failed=failed, summary=candidate.summary, problem=problem)
            event = self._journey.record(tried).id
            if not problem:
                return _Cure(trial, (*changes, candidate), event)
            if trial.lost_since(self._kept):
                self._bench.close()  # It no longer shows what the page installs.
            elif len(changes) + 1 < _MOST_FAULTS_IN_AN_INSTRUCTION:
                further = next((a for a in trial.at(target.instruction) if _got_further(attempt, a, candidate)), None)
                if further and (cure := self._cure(target, trial, further, (*changes, candidate))):
                    return cure
        return None

    def _drafts(
        self, trial: Trial, attempt: Attempt, changes: Sequence[Candidate]
    ) -> Iterator[tuple[Candidate, Draft]]:
        fault = self._fault(trial, attempt)
        event = self._first_failure_of(attempt)
        candidates = candidates_for(fault, workarounds_for(fault, event, self._events) if event else iter(()))
        if self._may_correct_output(fault, changes):
            candidates = chain(candidates, corrected_output(fault, self._audit.target))
        for candidate in candidates:
            try:
                draft = trial.draft.with_edits(candidate.edits)
                self._documents.instructions(draft)
            except (CannotEditError, PageError):
                continue
            changed = self._changed_lines(self._first.draft, draft)
            if candidate.edits and changed not in self._drafts_tried and self._may_be_shown(trial.draft, draft):
                self._drafts_tried.add(changed)
                yield candidate, draft

    def _fault(self, trial: Trial, attempt: Attempt) -> Fault:
        assert attempt.failure
        output = self._output_of(attempt)
        at = trial.attempts.index(attempt)
        earlier, later = trial.attempts[:at], trial.attempts[at + 1 :]
        look = partial(self._bench.look, trial)
        return Fault(attempt.instruction, attempt.failure, output, earlier, later, self._documents.pages, look)

    def _may_correct_output(self, fault: Fault, changes: Sequence[Candidate]) -> bool:
        """Not where a fault that is still there, or a name that we chose, may be why it differs."""
        seen_at_first = any(at.failure and at.failure.error == fault.failure.error for at in self._failed.values())
        may_be_ours = not seen_at_first and any(change.by_likeness for change in [*self._changes, *changes])
        section = fault.instruction.section
        follows_a_failure = any(at.failure and at.instruction.section == section for at in fault.earlier)
        is_attainable = reader_printed(fault.failure.quote, self._events)
        return not (may_be_ours or follows_a_failure or is_attainable or fault.failure.doubt)

    def _may_be_shown(self, old: Draft, new: Draft) -> bool:
        texts, scrub = [(old.text(name), new.text(name)) for name in new.changed], self._journey.redactor.scrub
        adds_a_key = any(scrub(after).count(HIDDEN) > scrub(before).count(HIDDEN) for before, after in texts)
        return not adds_a_key and not any(gives_away_a_check(*pair, self._audit.target) for pair in texts)

    def _problem_with(self, trial: Trial, target: Attempt) -> str:
        if lost := trial.lost_since(self._kept):
            return f"line {lost[0][1]} no longer passed."
        for attempt in trial.at(target.instruction):
            error = attempt.failure.error if attempt.failure else swallowed_error(attempt, self._output_of(attempt))
            if error:
                return f"the step printed: {error}"
        return "" if trial.mends(target.instruction, self._kept) else "the step was not run."

    def _output_of(self, attempt: Attempt) -> str:
        return "\n".join(ran.output for ran in every(CommandRan, self._journey.events) if ran.id in attempt.events)

    def _keep(self, cure: _Cure, failure: Failure) -> None:
        trial, before = cure.trial, self._kept
        self._kept = trial
        self._changes += cure.changes
        self._fixes.append(
            Fix(
                page=failure.page,
                line=failure.line,
                summary=" ".join(change.summary for change in cure.changes),
                changes=self._changed_lines(before.draft, trial.draft),
                mends=tuple(id for id, attempt in self._failed.items() if trial.mends(attempt.instruction, before)),
                trial=cure.event,
            )
        )
        diff = as_patch(trial.draft, self._documents, self._journey.redactor.scrub)
        left = tuple(attempt.failure for attempt in trial.attempts if attempt.failure)
        self._journey.record(PatchVerified(diff=diff, fixes=tuple(self._fixes), still_failing=left))

    def _changed_lines(self, old: Draft, new: Draft) -> str:
        return "\n".join(filter(None, (changed_lines(old.text(name), new.text(name)) for name in new.changed)))


def _unblanked(attempts: list[Attempt], documents: Documents) -> list[Attempt]:
    """With the sample keys that the journey's copies lack, since edits must find their text in the source."""
    steps = documents.instructions(documents.untouched)
    if len(steps) != len(attempts):
        raise NoMoreTrialsError("the steps that the reader took from other pages were not replayed")
    return [attempt.model_copy(update={"instruction": step}) for attempt, step in zip(attempts, steps, strict=True)]


def _place_of(attempt: Attempt, failure: Failure) -> object:
    return failure.page, failure.line, failure.quote, attempt.instruction.line


def _got_further(before: Attempt, after: Attempt, change: Candidate) -> bool:
    """A wrong name also gives another error, but in the same statement."""
    if not before.failure or not after.failure or after.failure.symptom == "timeout":
        return False
    return after.failure.line != before.failure.line or (
        not change.by_likeness and after.failure.error != before.failure.error
    )
