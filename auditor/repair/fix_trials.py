"""Applies candidates to a version of the docs, replays it, and records how that went."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.errors import PageError, UsageError
from auditor.journey.experiment_events import FixTried
from auditor.journey.log import Journey
from auditor.redaction import HIDDEN
from auditor.repair.documents import Documents
from auditor.repair.edits import CannotEditError, Draft, Edit
from auditor.repair.faults import Candidate, Fault
from auditor.repair.guards import planted_error
from auditor.repair.page_versions import Version, covers
from auditor.steps import Step
from auditor.trials import Trials, only_what_leads_to_the_last, without_timeouts

T = TypeVar("T")


class FixTrials:
    def __init__(self, documents: Documents, trials: Trials, journey: Journey) -> None:
        self.kept = Version.of(documents, documents.untouched, documents.route, Replay(journey.events))
        """The docs with every cure so far."""
        self.has_the_installs = trials.workspace is not None
        """The sandbox holds what the page installs, so it can be asked about that."""
        self._trials, self._journey = trials, journey

    def fault(self, case: FailureCase, version: Version) -> Fault:
        def ask(command: str, stdin: bytes) -> str:
            if not self.has_the_installs:
                steps = only_what_leads_to_the_last([each.step for each in version.attempts[: len(case.earlier) + 1]])
                self._trials.run("fix", without_timeouts(steps[:-1], version.attempts), until=lambda attempt: False)
                self.has_the_installs = True
            return (self._trials.workspace and self._trials.workspace.look(command, stdin=stdin)) or ""

        return Fault(case, version.attempts, version.documents.pages, ask)

    def apply(self, version: Version, candidates: Sequence[Candidate]) -> tuple[Documents, Draft, list[Step]] | None:
        """Returns nothing if the page's source cannot take them."""
        documents = version.documents.with_entries(
            [each.entry for each in candidates if each.is_readers_part and each.entry]
        )
        # Lines are added before any are rewritten, since an addition is placed by its neighbour's text.
        in_order = sorted(
            (each for each in candidates if not each.is_readers_part), key=lambda each: bool(each.change.old)
        )
        try:
            draft = version.draft.with_edits(edit for candidate in in_order for edit in candidate.edits)
            steps = documents.steps(draft)
        except (CannotEditError, PageError, UsageError):
            return None
        scrub = self._journey.redactor.scrub
        texts = ((scrub(version.draft.text(name)), scrub(draft.text(name))) for name in draft.changed)
        adds_a_key = any(new.count(HIDDEN) > old.count(HIDDEN) for old, new in texts)
        return None if adds_a_key else (documents, draft, version.keeping_what_ran(steps))

    def run(self, case: FailureCase, step: Step, candidates: Sequence[Candidate], *, is_final: bool) -> Version | None:
        """Replays the kept docs with these changes as far as the step. A final trial that passes goes on to the end."""
        if not (applied := self.apply(self.kept, candidates)):
            return None
        documents, draft, steps = applied
        end = max((at for at, each in enumerate(steps, 1) if covers(each, step)), default=0)
        tried = without_timeouts(steps if is_final else only_what_leads_to_the_last(steps[:end]), self.kept.attempts)
        name, _ = self._trials.run("fix", tried, until=lambda each: bool(each.failure) and covers(each.step, step))
        version = Version.of(documents, draft, steps, Replay(self._journey.events, name))
        self.has_the_installs = not any(each.step.packages and each.failure for each in version.attempts)
        problem = version.problem_at(step)
        errors = dict.fromkeys(filter(None, (planted_error(each, case) for each in candidates)))
        if is_silenced := is_final and not problem and any(self._passes_with(each, step, version) for each in errors):
            problem = "the line that failed could no longer fail."
        lost = version.lost_since(self.kept) if is_final else []
        self._journey.record(
            FixTried(
                sandbox=name,
                failed=case.tried.id,
                summary=" ".join(dict.fromkeys(each.summary for each in candidates)),
                changes=tuple(each.change for each in candidates),
                problem=problem or (f"line {lost[0]} no longer passed." if lost else ""),
                is_past_the_failure=not problem or _fails_further_down(case, version.case_at(step)),
                is_final=is_final,
            )
        )
        return None if is_silenced else version

    def _passes_with(self, error: Edit, step: Step, version: Version) -> bool:
        if not (applied := self.apply(version, [Candidate("", [error])])):
            return False
        documents, draft, steps = applied
        end = max((at for at, each in enumerate(steps, 1) if covers(each, step)), default=0)
        tried = without_timeouts(only_what_leads_to_the_last(steps[:end]), self.kept.attempts)
        name, _ = self._trials.run("fix", tried, until=lambda each: False)
        return not Version.of(documents, draft, steps, Replay(self._journey.events, name)).problem_at(step)


def _fails_further_down(before: FailureCase, after: FailureCase | None) -> bool:
    """True if a program got beyond the statement at its top level that had failed."""
    if not after or before.holder.kind != "file" or after.holder.block_id != before.holder.block_id:
        return False
    lines = dict(before.holder.numbered_lines)
    is_at_the_top = all(lines.get(case.failure.line, " ")[:1].strip() for case in (before, after))
    is_run = after.failure.symptom == "error" and after.error.kind is not ErrorKind.SYNTAX
    return is_at_the_top and is_run and after.failure.line > before.failure.end_line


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
