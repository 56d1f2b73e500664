"""The replay's findings, compared with what the agent did at the same places."""

from collections.abc import Iterator, Sequence

from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.route import taken_at
from auditor.diagnosis.causes import cause_without_trials, findings_with_cases
from auditor.diagnosis.cures import is_readers_part
from auditor.diagnosis.failure_cases import FailureCase, Replay
from auditor.diagnosis.journey_facts import plans_of
from auditor.scorecard import Finding


def revised_by_agent(replay: Replay) -> Iterator[Finding]:
    """Where the agent ran the page's own text and it worked, the replay has misread the page, and yields."""
    for finding, case in findings_with_cases(replay):
        if _is_on_the_path(case):
            yield _compared(finding, AgentComparison(case, replay.actions))


def _is_on_the_path(case: FailureCase) -> bool:
    """Other pages are replayed from their top, but only what the agent took from them is this audit's business."""
    statement = case.step.but(kind="code", text=case.failure.quote)
    taken = any(taken_at(step, case.replay.actions) for step in (case.step, statement))
    return case.step.shown_on in ("", *plans_of(case.replay.events)[0].pages) or taken


def _compared(finding: Finding, comparison: AgentComparison) -> Finding:
    case = comparison.case
    changes = case.cure.changes if case.cure else ()
    evidence = [each.event for each in [comparison.own_failure, *changes] if each and each.event]
    if finding.blame == "environment":
        return finding
    if changes and all(is_readers_part(change, case, cause_without_trials(case)) for change in changes):
        return _cleared(finding, "It passes with something that the reader is to bring.", evidence)
    success, failure, actions = comparison.faithful_success, comparison.own_failure, comparison.actions
    # Once the agent has met the error itself, only the same again, with nothing done between, clears the page.
    between = actions[actions.index(failure) + 1 : actions.index(success)] if success and failure else ()
    is_in_turn = success and failure and failure.event < success.event
    owes_it_to_a_step = finding.fails and failure and not (is_in_turn and all(each.only_looks for each in between))
    if success and not owes_it_to_a_step and not (finding.proven and (changes or case.earlier_release)):
        return _cleared(finding, "The reader ran the same step with success.", [success.event])
    return _revised(finding, evidence)


def _cleared(finding: Finding, basis: str, events: Sequence[int]) -> Finding:
    return _revised(finding, events, blame="undetermined", proven=False, fails=False, basis=basis)


def _revised(finding: Finding, events: Sequence[int], **fields: object) -> Finding:
    return finding.model_copy(update={"events": tuple(sorted({*finding.events, *events})), **fields})
