"""Turns a journey into its scorecard. The same journey always gives the same one."""

from collections.abc import Iterator, Sequence

from auditor import scoring
from auditor.diagnosis.agent.tracing import traces_of
from auditor.diagnosis.assertion_results import assertions_of, tool_use_of
from auditor.diagnosis.behaviour import diagnoses_of
from auditor.diagnosis.conclusions import Conclusions, conclusions_of
from auditor.diagnosis.journey_facts import (
    checks_of,
    gaps_of,
    pages_read,
    provenance_of,
    start_of,
    unfinished_commands,
    usage_of,
)
from auditor.diagnosis.judgement import Judgement
from auditor.diagnosis.notebook_places import with_notebook_places
from auditor.journey.event import Event, every, first
from auditor.journey.run_events import PagesOrdered, RunEnded, SandboxClosed
from auditor.scorecard import Check, Coverage, Mode, Scorecard, Skipped, Status, StepResult
from auditor.stops import POLICIES, Stop
from auditor.text import some_of

BY_REPLAY = "a replay of its plan"
"""Stands for the command in the one check of an audit that has none of its own."""


def judge(events: Sequence[Event]) -> Scorecard:
    start = start_of(events)
    end = first(RunEnded, events)
    # After an error of our own, the code that draws conclusions may be what is broken.
    has_crashed = end is not None and end.stop is Stop.CRASHED
    conclusions = Conclusions(Judgement("not_verified"), []) if has_crashed else conclusions_of(events)
    judgement, findings, _ = conclusions
    audit = start.audit
    checks = (_check_by_replay(conclusions),) if audit.is_judged_by_replay else checks_of(events)
    stop, detail = _how_it_ended(events, conclusions)
    policy = POLICIES[stop]
    mode: Mode = "check" if audit.is_check else "no_docs" if audit.runtime.no_docs else "audit"
    scored = scoring.score(checks, findings) if policy.scored and mode == "audit" else None
    status: Status = "complete" if audit.is_check or scoring.is_complete(checks) else "incomplete"
    invalid_reason = None if policy.scored else ": ".join(filter(None, [policy.meaning, detail]))
    is_about_a_step = policy.scored or (stop, detail) == (judgement.stop, judgement.reason)
    running = unfinished_commands(events) if stop is Stop.INTERRUPTED else []
    card = Scorecard(
        run_id=start.run_id,
        name=audit.target.name,
        docs_url=audit.target.docs_url,
        mode=mode,
        started_at=start.started_at,
        verdict=judgement.verdict if policy.scored else "not_verified",
        verdict_reason=_sentence(judgement.reason if is_about_a_step else invalid_reason or ""),
        status=status if policy.scored else "invalid",
        invalid_reason=invalid_reason,
        stop=stop,
        interrupted_command=running[-1].command if running else "",
        score=scored.total if scored else None,
        fail_under=start.fail_under,
        categories=scored.categories if scored else (),
        checks=checks,
        findings=scored.findings if scored else tuple(findings),
        steps=judgement.steps,
        coverage=coverage_of(judgement.steps),
        traces=() if has_crashed else traces_of(events),
        assertions=assertions_of(events),
        gaps=gaps_of(events),
        diagnoses=diagnoses_of(events),
        tool_use=tool_use_of(events),
        warnings=(*_warnings(events), *judgement.warnings),
        usage=usage_of(events),
        provenance=provenance_of(events, scoring.RUBRIC_VERSION),
    )
    return with_notebook_places(card, pages_read(events))


def _warnings(events: Sequence[Event]) -> Iterator[str]:
    yield from (closed.problem for closed in every(SandboxClosed, events) if closed.problem)
    if (ordered := first(PagesOrdered, events)) and ordered.left_out:
        yield f"Not in the navigation, and so not followed: {some_of(ordered.left_out)}."


def _check_by_replay(conclusions: Conclusions) -> Check:
    """Completion never rests on the agent's word. A page with faults counts as done if each has a verified fix."""
    unfixed = [finding for finding in conclusions.findings if finding.fails and not finding.fix_verified]
    return Check(
        criterion="The agent's plan works in a replay, or each step that fails has a verified fix",
        command=BY_REPLAY,
        passed=conclusions.judgement.verdict != "not_verified" and not unfixed,
        passed_before=False,
        output="\n".join(f"{finding.place}: {finding.error}" for finding in unfixed),
    )


def _how_it_ended(events: Sequence[Event], conclusions: Conclusions) -> tuple[Stop, str]:
    """Returns the recorded stop and its detail, unless the evidence shows that the run says nothing about the docs."""
    end, audit, judgement = first(RunEnded, events), start_of(events).audit, conclusions.judgement
    if not end:
        return Stop.INTERRUPTED, "the journey stops before its end"
    if judgement.verdict == "fails" or not POLICIES[end.stop].scored:
        return end.stop, end.detail
    is_complete = scoring.is_complete(checks_of(events))
    if conclusions.obstacle and not is_complete:
        return Stop.ENVIRONMENT_BLOCKED, conclusions.obstacle.summary
    if audit.runtime.has_agent and end.stop is Stop.OUT_OF_BUDGET and not usage_of(events).steps:
        return Stop.NOTHING_TO_TEST, "the cost cap allows no step"
    # An agent that does not finish still gets a score. A replay that ran nothing does not.
    has_tried = audit.runtime.has_agent or any(step.tested_by for step in judgement.steps)
    needs_a_verdict = not audit.runtime.no_docs and (
        not audit.target.validation_commands or is_complete or not has_tried
    )
    if judgement.verdict == "not_verified" and needs_a_verdict:
        return judgement.stop, judgement.reason
    return end.stop, end.detail


def coverage_of(steps: Sequence[StepResult]) -> Coverage | None:
    skipped = tuple(
        Skipped(page=step.page, line=step.line, text=step.text, reason=step.explanation)
        for step in steps
        if step.is_untested
    )
    total = sum(step.outcome != "not_applicable" for step in steps)
    return Coverage(ran=total - len(skipped), total=total, skipped=skipped) if steps else None


def _sentence(words: str) -> str:
    return words and f"{words[0].upper()}{words[1:].removesuffix('.')}."
