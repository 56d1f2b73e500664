"""Finds what failing steps need that the page asks its reader to do, bring or fill in. It belongs in the plan."""

from collections.abc import Iterator
from contextlib import suppress

from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.causes import cause_without_trials
from auditor.diagnosis.cures import is_readers_part
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.log import Journey
from auditor.plan.placeholders import placeholder_in_text
from auditor.repair.agent_changes import changes_by_agent, relevance
from auditor.repair.documents import Documents
from auditor.repair.faults import Candidate
from auditor.repair.fix_trials import FixTrials, smallest
from auditor.trials import NoMoreTrialsError, Trials

_LACKS_SOMETHING = (
    ErrorKind.MISSING_FILE,
    ErrorKind.MISSING_MODULE,
    ErrorKind.MISSING_PROGRAM,
    ErrorKind.UNDEFINED_NAME,
)


def find_readers_parts(documents: Documents, trials: Trials, journey: Journey) -> list[PlanEntry]:
    entries: list[PlanEntry] = []
    if Replay(journey.events).cases:
        fix_trials, seen = FixTrials(documents, trials, journey), set()
        with suppress(NoMoreTrialsError):
            for case in fix_trials.kept.replay.cases:
                if case.failure.gist not in seen and not case.accepted and case.failure.symptom != "timeout":
                    seen.add(case.failure.gist)
                    entries += (entry for entry in _entries_for(case, fix_trials) if entry not in entries)
    return entries


def as_readers_part(candidate: Candidate, case: FailureCase) -> Candidate:
    """Marks it, if it is one."""
    change, cause = candidate.change, cause_without_trials(case)
    # A line that is rewritten to do without what the sandbox blocks is no longer the page's.
    goes_round = cause.blame == "environment" and change.old and not placeholder_in_text(change.old)
    entry = None if goes_round else candidate.entry
    return candidate._replace(is_readers_part=is_readers_part(change, case, cause), entry=entry)


def _entries_for(case: FailureCase, fix_trials: FixTrials) -> Iterator[PlanEntry]:
    fault = fix_trials.fault(case, fix_trials.kept)
    marked = (as_readers_part(each, case) for each in changes_by_agent(fault))
    parts = [each for each in marked if each.is_readers_part and each.entry]
    named = [each for each in parts if relevance(each, fault)]

    def helps(candidates: list[Candidate]) -> bool:
        """A step may need the reader's part and have a fault besides, so it is enough that it no longer lacks it."""
        version = fix_trials.run(case, fault.step, candidates, is_final=False)
        further = version and version.case_at(fault.step)
        is_the_steps_own = further and further.step.from_plan == case.step.from_plan
        if further and is_the_steps_own and case.error.kind in _LACKS_SOMETHING:
            return further.error.name != case.error.name and further.failure.line >= case.failure.line
        return bool(version and not version.problem_at(fault.step))

    is_worth_all = parts != named and AgentComparison(case, case.replay.actions).faithful_success
    for candidates in filter(None, [named, parts if is_worth_all else []]):
        if helps(candidates):
            yield from filter(None, (each.entry for each in smallest([], candidates, helps)))
            return
