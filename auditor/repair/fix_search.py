"""Takes the failures one at a time, and looks for the smallest change with which each step passes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from auditor.config import Target
from auditor.diagnosis.causes import cause_of, is_open_to_trials, would_prove
from auditor.diagnosis.cures import is_a_typo
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.errors import SandboxError, SetupError
from auditor.journey.event import CONTROL, READER
from auditor.journey.experiment_events import STEP_KINDS, Fix, FixingEnded, PatchVerified
from auditor.journey.log import Journey
from auditor.repair.agent_changes import changes_by_agent, reader_printed, relevance
from auditor.repair.candidates import candidates_for
from auditor.repair.documents import Documents
from auditor.repair.faults import Candidate, Fault
from auditor.repair.fix_trials import FixTrials, smallest
from auditor.repair.guards import gives_away_a_check
from auditor.repair.output_fixes import corrected_output
from auditor.repair.page_versions import Version
from auditor.repair.patch import as_patch, changed_lines
from auditor.repair.readers_parts import as_readers_part
from auditor.repair.releases import find_last_good_release, may_be_a_releases_doing, pin_to
from auditor.trials import NoMoreTrialsError, Trials

_MAX_TRIED_ALONE = 5
_MAX_FAULTS_IN_A_STEP = 4
_MAX_BISECTIONS = 2


def find_cures(target: Target, documents: Documents, trials: Trials, journey: Journey) -> None:
    """Records each trial, and the patch that the cures add up to."""
    if not Replay(journey.events).cases and not trials.is_forbidden:
        return
    cut_short = ""
    try:
        trials.require_permission()
        _Search(target, documents, trials, journey).run()
    except NoMoreTrialsError as error:
        cut_short = error.limit.value
    except (SandboxError, SetupError) as error:  # The verdict stands without a fix.
        cut_short = f"a sandbox failed ({error})"
    journey.record(FixingEnded(cut_short=cut_short))


class _Cure(NamedTuple):
    version: Version
    candidates: list[Candidate]

    @property
    def explains_the_failure(self) -> bool:
        """True if the page only had a typing mistake or left something out, so that no release is to blame."""
        changes = (each.change for each in self.candidates)
        return all(not change.old or (change.kind != "output" and is_a_typo(change)) for change in changes)


class _Search:
    def __init__(self, target: Target, documents: Documents, trials: Trials, journey: Journey) -> None:
        self._target, self._trials, self._journey = target, trials, journey
        self._fix_trials = FixTrials(documents, trials, journey)
        self._kept_candidates: list[Candidate] = []
        self._fixes: list[Fix] = []
        self._bisections = 0

    def run(self) -> None:
        taken_up: set[object] = set()
        while waiting := [case for case in self._fix_trials.kept.replay.cases if case.identity not in taken_up]:
            # Errors first: an output may be wrong only because of one.
            now = min(waiting, key=lambda case: (case.failure.symptom == "wrong_output", not case.is_reported))
            taken_up.add(now.identity)
            case = self._as_first_seen(now)
            if is_open_to_trials(case):
                self._cure(case, self._fix_trials.fault(now, self._fix_trials.kept))

    def _as_first_seen(self, case: FailureCase) -> FailureCase:
        """Returns the same failure in the replay that first had it, where it was confirmed."""
        return next((each for each in Replay(self._journey.events).all_cases if each.identity == case.identity), case)

    def _cure(self, case: FailureCase, fault: Fault) -> None:
        cure = self._one_by_one(case, fault, []) or self._all_at_once(case, fault)
        if cure:
            self._keep(cure, case)
        if (
            not (cure and cure.explains_the_failure)
            and case.replay.sandbox in (READER, CONTROL)
            and may_be_a_releases_doing(case)
            and self._bisections < _MAX_BISECTIONS
        ):
            self._bisections += 1
            found = find_last_good_release(
                case, fault, self._trials, self._fix_trials.kept.documents, is_cured=bool(cure)
            )
            self._fix_trials.has_the_installs = False
            is_to_be_pinned = found and self._journey.record(found) and not cure and not found.is_product
            if found and is_to_be_pinned and (cure := self._verified(case, fault, [pin_to(found, fault)])):
                self._keep(cure, case)

    def _one_by_one(self, case: FailureCase, fault: Fault, so_far: list[Candidate]) -> _Cure | None:
        """`so_far` have moved the failure on to `fault`. They are kept only if the step passes in the end."""
        is_output = fault.failure.symptom == "wrong_output"
        candidates = candidates_for(
            fault,
            (each for each in changes_by_agent(fault) if (each.change.old if is_output else relevance(each, fault))),
        )
        if self._may_correct_output(fault.case, so_far):
            candidates = chain(candidates, corrected_output(fault, self._target))
        usable = (each for each in self._usable(candidates, case, so_far) if so_far or not each.is_readers_part)
        for candidate in islice(usable, _MAX_TRIED_ALONE):
            made = [*so_far, candidate]
            version = self._fix_trials.run(case, fault.step, made, is_final=True)
            if not version or version.lost_since(self._fix_trials.kept):
                continue
            if not version.problem_at(fault.step):
                return _Cure(version, made)
            further = version.case_at(fault.step)
            has_moved_on = (
                further and len(made) < _MAX_FAULTS_IN_A_STEP and _got_further(fault.case, further, candidate)
            )
            if (
                further
                and has_moved_on
                and (cure := self._one_by_one(case, self._fix_trials.fault(further, version), made))
            ):
                return cure
        return None

    def _all_at_once(self, case: FailureCase, fault: Fault) -> _Cure | None:
        """Makes all the agent's changes, and if the step then passes, cuts them down to those that it needs."""
        everything: list[Candidate] = []
        for candidate in self._usable(changes_by_agent(fault), case, []):
            # Of two changes of one line, only the agent's later one applies.
            everything += [candidate] if self._fix_trials.apply(self._fix_trials.kept, [*everything, candidate]) else []

        def passes(candidates: list[Candidate]) -> bool:
            version = self._fix_trials.run(case, fault.step, candidates, is_final=False)
            return bool(version and not version.problem_at(fault.step))

        steps = [each for each in everything if each.kind in STEP_KINDS]
        groups = [everything, [each for each in everything if each not in steps], steps]
        for at, group in enumerate(groups):
            if not all(each.is_readers_part for each in group) and group not in groups[:at] and passes(group):
                return self._verified(case, fault, smallest([], group, passes))
        return None

    def _verified(self, case: FailureCase, fault: Fault, candidates: list[Candidate]) -> _Cure | None:
        version = self._fix_trials.run(case, fault.step, candidates, is_final=True)
        is_a_cure = version and not version.problem_at(fault.step) and not version.lost_since(self._fix_trials.kept)
        return _Cure(version, candidates) if version and is_a_cure else None

    def _usable(
        self, candidates: Iterable[Candidate], case: FailureCase, so_far: list[Candidate]
    ) -> Iterator[Candidate]:
        """Yields those that would prove something, and the reader's parts. Behind a first fault, any change will do."""
        kept = self._fix_trials.kept
        # Putting a line back as it was leads nowhere.
        seen = {(each.change.line, " ".join(each.change.old.split())) for each in so_far if each.change.old}
        for candidate in (as_readers_part(each, case) for each in candidates):
            key = (candidate.change.line, " ".join(candidate.change.new.split()))
            if so_far and not candidate.entry:
                candidate = candidate._replace(is_readers_part=False)
            is_usable = (
                candidate.entry
                if candidate.is_readers_part
                else candidate.edits and (so_far or would_prove(candidate.change, case))
            )
            applied = self._fix_trials.apply(kept, [*so_far, candidate]) if is_usable and key not in seen else None
            texts = ((kept.draft.text(name), applied[1].text(name)) for name in applied[1].changed) if applied else ()
            if applied and not any(gives_away_a_check(old, new, self._target) for old, new in texts):
                seen.add(key)
                yield candidate

    def _may_correct_output(self, case: FailureCase, so_far: Sequence[Candidate]) -> bool:
        """Not where a fault that is still there, or a name that we chose, may be why it differs."""
        chose_a_name = any(each.by_likeness for each in [*self._kept_candidates, *so_far])
        seen_at_first = any(first.failure.error == case.failure.error for first in Replay(self._journey.events).cases)
        failures = (each.failure for each in case.earlier if each.step.section == case.step.section)
        follows_an_error = any(failure and failure.symptom != "wrong_output" for failure in failures)
        is_attainable = reader_printed(case.failure.quote, case.replay.actions) and not case.is_reported
        return not (
            (chose_a_name and not seen_at_first)
            or follows_an_error
            or is_attainable
            or (case.failure.unlike and not case.is_reported)
        )

    def _keep(self, cure: _Cure, case: FailureCase) -> None:
        before, version = self._fix_trials.kept, cure.version
        self._fix_trials.kept = version
        self._trials.confirm([attempt.step for attempt in version.attempts], version.replay.sandbox)
        edits = [each for each in cure.candidates if not each.is_readers_part]
        if not edits:
            return
        self._kept_candidates += edits
        replay, draft = Replay(self._journey.events), version.draft
        gone = {each.identity for each in before.replay.cases if not version.problem_at(before.step_of(each))}
        changes = (changed_lines(before.draft.text(name), draft.text(name)) for name in draft.changed)
        self._fixes.append(
            Fix(
                page=case.failure.page,
                line=case.failure.line,
                summary=" ".join(dict.fromkeys(each.summary for each in edits)),
                changes="\n".join(filter(None, changes)),
                mends=tuple(each.tried.id for each in replay.all_cases if each.identity in gone),
                trial=replay.cures[-1].id,
            )
        )
        left = (each for each in version.replay.cases if not each.accepted)
        failing = tuple(each.failure for each in left if not cause_of(self._as_first_seen(each)).untested)
        diff = as_patch(draft, version.documents, self._journey.redactor.scrub)
        self._journey.record(PatchVerified(diff=diff, fixes=tuple(self._fixes), still_failing=failing))


def _got_further(before: FailureCase, after: FailureCase, candidate: Candidate) -> bool:
    """A wrongly guessed name also gives another error, but in the same statement."""
    is_a_guess = candidate.by_likeness and not candidate.action
    is_another_error = not is_a_guess and after.failure.gist != before.failure.gist
    is_still_wrong_output = after.failure.symptom == before.failure.symptom == "wrong_output"
    return (
        after.failure.symptom != "timeout"
        and not is_still_wrong_output
        and (after.failure.line != before.failure.line or is_another_error)
    )
