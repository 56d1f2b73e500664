"""A journey's verdict and all its findings, gravest first."""

from collections.abc import Sequence
from typing import NamedTuple

from auditor.actions import actions_of
from auditor.diagnosis.agent.comparison_with_replay import revised_by_agent
from auditor.diagnosis.agent.incomplete_task import early_stop, explain_incomplete_task, obstacle
from auditor.diagnosis.agent.navigation import hard_to_find
from auditor.diagnosis.agent.opinions import with_opinions
from auditor.diagnosis.causes import replay_findings
from auditor.diagnosis.contradictions import contradiction_findings
from auditor.diagnosis.failure_cases import Replay
from auditor.diagnosis.fix_results import with_fixes
from auditor.diagnosis.journey_facts import checks_of, pages_read, start_of, unknowns_of
from auditor.diagnosis.judgement import Judgement, judge_steps
from auditor.journey.event import READER, Event, within
from auditor.journey.run_events import CheckRan
from auditor.scorecard import Finding

_BLAME_ORDER = ("docs", "environment", "reader", "undetermined")


class Conclusions(NamedTuple):
    judgement: Judgement
    findings: list[Finding]
    obstacle: Finding | None = None
    """The finding that shows the environment to have stopped the task, if any does."""


def conclusions_of(events: Sequence[Event]) -> Conclusions:
    if start_of(events).audit.runtime.no_docs:
        blocker = obstacle(events, actions_of(events), []) if _fell_short(events) else None
        judgement = Judgement("not_verified", reason="the reader had no docs")
        return Conclusions(judgement, list(filter(None, [blocker, early_stop(events, [])])), blocker)
    if not pages_read(events):
        return Conclusions(Judgement("not_verified", reason="no page was read"), [])
    actions, has_agent = actions_of(events), start_of(events).audit.runtime.has_agent
    replay = Replay(events)
    if has_agent:
        findings = [*revised_by_agent(replay), *filter(None, [hard_to_find(events)])]
    else:
        findings = replay_findings(replay)
    findings = with_fixes(with_opinions([*findings, *contradiction_findings(events)], replay), events)
    judgement = judge_steps(events, replay, findings, actions)
    barred = [finding for finding in findings if finding.blame == "environment"]
    findings, blocker = list(judgement.findings), None
    if _fell_short(events) and judgement.verdict != "fails":
        blocker = obstacle(events, actions, barred) if has_agent else next(iter(barred), None)
        if not blocker:
            commands_are_known = has_agent and "commands" not in unknowns_of(events)
            findings.append(explain_incomplete_task(events, actions, commands_are_known=commands_are_known))
        elif blocker not in findings:
            findings.append(blocker)
    findings += filter(None, [early_stop(events, findings)])
    findings.sort(key=lambda finding: (not finding.proven, not finding.fails, _BLAME_ORDER.index(finding.blame)))
    return Conclusions(judgement, findings, blocker)


def _fell_short(events: Sequence[Event]) -> bool:
    checks = checks_of(events)
    return len(within(READER, CheckRan, events)) == len(checks) and not all(check.passed for check in checks)
