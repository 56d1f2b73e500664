"""Takes the failures one at a time, and looks for the smallest change with which each step passes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from auditor.config import Target
from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.causes import cause_of, cause_without_trials, is_open_to_trials, would_prove
from auditor.diagnosis.cures import is_a_typo, is_readers_part
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.errors import PageError, SandboxError, SetupError, UsageError
from auditor.journey.experiment_events import Fix, FixingEnded, FixTried, PatchVerified
from auditor.journey.log import Journey
from auditor.redaction import HIDDEN
from auditor.repair.agent_changes import changes_by_agent, reader_printed, relevance
from auditor.repair.candidates import candidates_for
from auditor.repair.documents import Documents
from auditor.repair.edits import CannotEditError, Draft
from auditor.repair.faults import Candidate, Fault
from auditor.repair.guards import gives_away_a_check
from auditor.repair.output_fixes import corrected_output
from auditor.repair.page_versions import Version, covers
from auditor.repair.patch import as_patch, changed_lines
from auditor.repair.releases import find_last_good_release, pin_to
from auditor.steps import Step
from auditor.trials import NoMoreTrialsError, Trials, without_timeouts

T = TypeVar("T")

_MAX_TRIED_ALONE = 6
_MAX_FAULTS_IN_A_STEP = 4


def find_cures(target: Target, documents: Documents, trials: Trials, journey: Journey) -> None:
    """Records each trial, each cure, and the patch that they add up to."""
    if not Replay(journey.events).cases and not trials.is_forbidden:
        return
    cut_short = ""
    try:
        trials.require_permission()
        _Search(documents, trials, journey).cure_all(target)
    except NoMoreTrialsError as error:
        cut_short = error.limit.value
    except (SandboxError, SetupError) as error:  # The verdict stands without a fix.
        cut_short = f"a sandbox failed ({error})"
    journey.record(FixingEnded(cut_short=cut_short))


def find_readers_parts(documents: Documents, trials: Trials, journey: Journey) -> list[PlanEntry]:
    """Returns entries for what failing steps need, and the page asks its reader to do, bring or fill in."""
    entries: list[PlanEntry] = []
    with suppress(NoMoreTrialsError):
        trials.require_permission()
        entries += _Search(documents, trials, journey).readers_parts() if Replay(journey.events).cases else ()
    return entries


def smallest(needed: list[T], others: list[T], passes: Callable[[list[T]], bool]) -> list[T]:
    """Cuts down `others`, given that they pass together with `needed`, which does not pass alone."""
    if len(others) <= 1:
        return others
    first, second = others[: len(others) // 2], others[len(others) // 2 :]
    for half in (first, second):
        if passes([*needed, *half]):
            return smallest(needed, half, passes)
    first = smallest([*needed, *second], first, passes)
    return [*first, *smallest([*needed, *first], second, passes)]


@dataclass(frozen=True)
class _Change:
    """A candidate goes into the page if it would prove a fault, and into the plan if it is the reader's part."""

    candidate: Candidate
    is_readers_part: bool = False


class _Search:
    def __init__(self, documents: Documents, trials: Trials, journey: Journey) -> None:
        self._trials, self._journey = trials, journey
        self._kept = Version.of(documents, documents.untouched, documents.route, Replay(journey.events))
        self._in_sandbox: Version | None = self._kept if trials.workspace else None
        self._kept_changes: list[Candidate] = []
        self._fixes: list[Fix] = []

    def readers_parts(self) -> Iterator[PlanEntry]:
        for case in (case for case in self._kept.replay.cases if not case.accepted):
            if (
                case.identity not in {each.identity for each in self._kept.replay.cases}
                or case.failure.symptom == "timeout"
            ):
                continue
            fault, step = self._fault(case, self._kept), self._kept.step_of(case)
            parts = [each for each in self._usable(changes_by_agent(fault), case) if each.is_readers_part]
            named = [each for each in parts if relevance(each.candidate, fault)]
            # A step may need the reader's part and have a fault besides, so another error is progress.
            for changes in filter(None, [named, parts if parts != named and self._was_done_by_agent(case) else []]):

                def helps(some: list[_Change], case: FailureCase = case, step: Step = step) -> bool:
                    version = self._try(self._kept, some, case, step, is_final=False)
                    further = version and version.case_at(step)
                    return bool(version and (version.passes(step) or (further and _got_further(case, further, some))))

                if helps(changes):
                    yield from filter(None, (each.candidate.entry for each in smallest([], changes, helps)))
                    break

    def cure_all(self, target: Target) -> None:
        taken_up: set[object] = set()
        while waiting := [case for case in self._kept.replay.cases if case.identity not in taken_up]:
            # Errors first: an output may be wrong only because of one.
            now = min(waiting, key=lambda case: (case.failure.symptom == "wrong_output", not case.is_reported))
            taken_up.add(now.identity)
            case = next(
                (each for each in Replay(self._journey.events).all_cases if each.identity == now.identity), None
            )
            if case and is_open_to_trials(case):
                self._take_up(case, now, target)

    def _take_up(self, case: FailureCase, now: FailureCase, target: Target) -> None:
        """`case` is the failure as it was first seen, and `now` as it is with the fixes so far."""
        before, fault, step = self._kept, self._fault(now, self._kept), self._kept.step_of(now)
        cure = self._one_by_one(case, now, before, [], target) or self._all_at_once(case, fault, step)
        is_explained = cure and all(
            each.candidate.kind != "output" and is_a_typo(each.candidate.change) for each in cure[1]
        )
        if not is_explained and not (cure and all(not each.candidate.change.old for each in cure[1])):
            found = find_last_good_release(case, fault, self._trials, before.documents)
            self._in_sandbox = self._in_sandbox if found is None else None
            if found and self._journey.record(found) and not cure and not found.is_product:
                cure = self._verified(case, step, before, [_Change(pin_to(found, fault))])
        if cure:
            self._keep(*cure, case)

    def _one_by_one(
        self, case: FailureCase, now: FailureCase, so_far: Version, changes: list[_Change], target: Target
    ) -> tuple[Version, list[_Change]] | None:
        """`changes` have moved the failure on to `now`. They are kept only if the step passes in the end."""
        fault, step = self._fault(now, so_far), so_far.step_of(now)
        candidates = candidates_for(
            fault,
            (
                each
                for each in changes_by_agent(fault)
                if relevance(each, fault) or now.failure.symptom == "wrong_output"
            ),
        )
        if self._may_correct_output(now, changes):
            candidates = chain(candidates, corrected_output(fault, target))
        honest = (each for each in candidates if not self._gives_away_a_check(each, so_far.draft, target))
        # Once the first fault is past, the step has only to pass.
        usable = (
            each for each in self._usable(honest, case, any_kind=bool(changes)) if changes or not each.is_readers_part
        )
        for change in islice(_without_repeats(usable), _MAX_TRIED_ALONE):
            version = self._try(so_far, [change], case, step, earlier=changes)
            if version and version.problem == "":
                return version, [*changes, change]
            further = version and not version.lost_since(self._kept) and version.case_at(step)
            may_go_on = further and len(changes) + 1 < _MAX_FAULTS_IN_A_STEP and _got_further(now, further, [change])
            if (
                version
                and further
                and may_go_on
                and (cure := self._one_by_one(case, further, version, [*changes, change], target))
            ):
                return cure
        return None

    def _all_at_once(self, case: FailureCase, fault: Fault, step: Step) -> tuple[Version, list[_Change]] | None:
        """Makes all the agent's changes, and if the step then passes, cuts them down to those that it needs."""
        by_line = {
            (each.candidate.change.line if each.candidate.change.old else id(each)): each
            for each in reversed(list(self._usable(changes_by_agent(fault), case)))
        }
        everything = [each for each in reversed(by_line.values()) if self._apply(self._kept, [each])]
        edits = [each for each in everything if each.candidate.kind not in ("install", "step", "file")]

        def passes(changes: list[_Change]) -> bool:
            version = self._try(self._kept, changes, case, step, is_final=False)
            return bool(version and version.passes(step))

        groups = [everything, edits, [each for each in everything if each not in edits]]
        for at, changes in enumerate(groups):
            if not all(each.is_readers_part for each in changes) and changes not in groups[:at] and passes(changes):
                return self._verified(case, step, self._kept, smallest([], changes, passes))
        return None

    def _verified(
        self, case: FailureCase, step: Step, so_far: Version, changes: list[_Change]
    ) -> tuple[Version, list[_Change]] | None:
        version = self._try(so_far, changes, case, step)
        return (version, changes) if version and version.problem == "" else None

    def _usable(
        self, candidates: Iterator[Candidate] | list[Candidate], case: FailureCase, *, any_kind: bool = False
    ) -> Iterator[_Change]:
        for candidate in candidates:
            if is_readers_part(candidate.change, case, cause_without_trials(case)) and (
                candidate.entry or not any_kind
            ):
                yield from [_Change(candidate, is_readers_part=True)] if candidate.entry else []
            elif candidate.edits and (any_kind or would_prove(candidate.change, case)):
                yield _Change(candidate)

    def _apply(self, version: Version, changes: Sequence[_Change]) -> tuple[Documents, Draft, list[Step]] | None:
        """Returns nothing if the page's source cannot take the changes."""
        entries = [each.candidate.entry for each in changes if each.is_readers_part and each.candidate.entry]
        documents, scrub = version.documents.with_entries(entries), self._journey.redactor.scrub
        # Lines are added before any are rewritten, since an addition is placed by its neighbour's text.
        in_order = sorted(
            (each.candidate for each in changes if not each.is_readers_part), key=lambda each: bool(each.change.old)
        )
        try:
            draft = version.draft.with_edits(edit for candidate in in_order for edit in candidate.edits)
            steps = documents.steps(draft)
        except (CannotEditError, PageError, UsageError):
            return None
        adds_a_key = any(
            scrub(draft.text(name)).count(HIDDEN) > scrub(version.draft.text(name)).count(HIDDEN)
            for name in draft.changed
        )
        return None if adds_a_key else (documents, draft, version.keeping_what_ran(steps))

    def _try(
        self,
        so_far: Version,
        changes: Sequence[_Change],
        case: FailureCase,
        step: Step,
        *,
        earlier: Sequence[_Change] = (),
        is_final: bool = True,
    ) -> Version | None:
        """Replays up to the step. If the trial is final and the step passes, it goes on to the page's end."""
        if not (applied := self._apply(so_far, changes)):
            return None
        documents, draft, steps = applied
        end = max((at for at, each in enumerate(steps, 1) if covers(each, step)), default=0)
        tried = without_timeouts(steps if is_final else steps[:end], self._kept.attempts)
        name, _ = self._trials.run(
            "fix", tried, until=lambda attempt: bool(attempt.failure) and covers(attempt.step, step)
        )
        version = Version.of(documents, draft, steps, Replay(self._journey.events, name)).judged(step, self._kept)
        self._in_sandbox = None if version.lost_since(self._kept) else version
        made = [each.candidate for each in [*earlier, *changes]]
        summary = " ".join(dict.fromkeys(each.summary for each in made[len(earlier) :]))
        event = FixTried(
            sandbox=name,
            failed=case.tried.id,
            summary=summary,
            changes=tuple(each.change for each in made),
            problem=version.problem or "",
            is_final=is_final,
        )
        self._journey.record(event)
        return version

    def _fault(self, case: FailureCase, version: Version) -> Fault:
        def ask(command: str, stdin: bytes) -> str:
            if self._in_sandbox is None or self._trials.workspace is None:
                steps = [attempt.step for attempt in version.attempts[: len(case.earlier)]]
                self._trials.run("fix", without_timeouts(steps, version.attempts), until=lambda attempt: False)
                self._in_sandbox = version
            return (self._trials.workspace and self._trials.workspace.look(command, stdin=stdin)) or ""

        return Fault(case, version.attempts, version.documents.pages, ask)

    def _was_done_by_agent(self, case: FailureCase) -> bool:
        return bool(AgentComparison(case, case.replay.actions).successes)

    def _may_correct_output(self, case: FailureCase, changes: Sequence[_Change]) -> bool:
        """Not where a fault that is still there, or a name that we chose, may be why it differs."""
        chose_a_name = any(each.by_likeness for each in [*self._kept_changes, *(each.candidate for each in changes)])
        seen_at_first = any(first.failure.error == case.failure.error for first in Replay(self._journey.events).cases)
        follows_a_failure = any(
            each.failure and each.step.section == case.step.section
            for each in case.earlier
            if each.failure and each.failure.symptom != "wrong_output"
        )
        is_attainable = reader_printed(case.failure.quote, case.replay.actions)
        return not ((chose_a_name and not seen_at_first) or follows_a_failure or is_attainable or case.failure.unlike)

    def _gives_away_a_check(self, candidate: Candidate, draft: Draft, target: Target) -> bool:
        try:
            new = draft.with_edits(candidate.edits)
        except CannotEditError:
            return False
        return any(gives_away_a_check(draft.text(name), new.text(name), target) for name in new.changed)

    def _keep(self, version: Version, changes: Sequence[_Change], case: FailureCase) -> None:
        before, self._kept = self._kept, version
        self._trials.confirm([attempt.step for attempt in version.attempts], version.replay.sandbox)
        edits, first = [each.candidate for each in changes if not each.is_readers_part], Replay(self._journey.events)
        if not edits:
            return
        self._kept_changes += edits
        gone = {each.identity for each in before.replay.cases if version.passes(before.step_of(each))}
        self._fixes.append(
            Fix(
                page=case.failure.page,
                line=case.failure.line,
                summary=" ".join(dict.fromkeys(each.summary for each in edits)),
                changes="\n".join(
                    filter(
                        None,
                        (
                            changed_lines(before.draft.text(name), version.draft.text(name))
                            for name in version.draft.changed
                        ),
                    )
                ),
                mends=tuple(each.tried.id for each in first.all_cases if each.identity in gone),
                trial=first.cures[-1].id,
            )
        )
        diff = as_patch(version.draft, version.documents, self._journey.redactor.scrub)
        left = Replay(self._journey.events, version.replay.sandbox).cases
        known = {each.identity: each for each in first.all_cases}
        failing = tuple(
            each.failure for each in left if not each.accepted and not cause_of(known.get(each.identity, each)).untested
        )
        self._journey.record(PatchVerified(diff=diff, fixes=tuple(self._fixes), still_failing=failing))


def _without_repeats(changes: Iterator[_Change]) -> Iterator[_Change]:
    seen = set()
    for change in changes:
        key = (change.candidate.change.line, " ".join(change.candidate.change.new.split()))
        if key not in seen:
            seen.add(key)
            yield change


def _got_further(before: FailureCase, after: FailureCase, changes: Sequence[_Change]) -> bool:
    """A wrong name also gives another error, but in the same statement. The agent has found the right one."""
    is_a_guess = any(each.candidate.by_likeness and not each.candidate.action for each in changes)
    is_another_error = not is_a_guess and after.failure.gist != before.failure.gist
    return after.failure.symptom != "timeout" and (after.failure.line != before.failure.line or is_another_error)
