"""What the model reported. An opinion is a lead: it needs the page's own words, and an experiment overrules it."""

from collections.abc import Sequence

from auditor.diagnosis.agent.quotes import TESTED_BY_RUNNING, Passage, echoes
from auditor.diagnosis.failure_cases import Replay
from auditor.journey.agent_events import FindingReported
from auditor.scorecard import Finding
from auditor.steps import Attempt, Step


def with_opinions(findings: Sequence[Finding], replay: Replay) -> list[Finding]:
    """An opinion about a place that already has a finding joins it, so that one defect is counted once."""
    attempts = replay.attempts
    merged = list(findings)
    for opinion, passage in replay.reports:
        same = next((f for f in merged if _is_about(f, passage, attempts) or echoes(opinion.summary, f.error)), None)
        if same is None:
            merged.append(_finding(opinion, passage, attempts))
        else:
            merged[merged.index(same)] = _joined(same, opinion)
    return merged


def _joined(finding: Finding, opinion: FindingReported) -> Finding:
    """The model's advice is added where ours shows no change that worked."""
    wanted = finding.is_proven_defect and "\n" not in finding.suggestion and opinion.suggestion.strip()
    advice = f"{finding.suggestion} The model suggests:\n{opinion.suggestion}" if wanted else finding.suggestion
    return finding.model_copy(update={"events": (*finding.events, opinion.id), "suggestion": advice})


def _finding(opinion: FindingReported, passage: Passage, attempts: list[Attempt]) -> Finding:
    tried = [attempt for attempt in attempts if _covers(attempt.step, passage)]
    clean = not any(attempt.failure for attempt in attempts)
    # An output that was not compared refutes nothing that is said about it.
    passed = all(a.outcome == "passed" and not (a.why and opinion.kind == "wrong_output") for a in tried)
    refuted = opinion.kind in TESTED_BY_RUNNING and clean and tried and passed
    return Finding(
        kind=opinion.kind,
        blame="undetermined" if refuted else "docs",
        page=passage.page,
        line=passage.line,
        end_line=passage.end_line,
        quote=passage.text,
        summary=opinion.summary,
        suggestion=opinion.suggestion,
        basis="This is the model's opinion, "
        + ("but these lines ran without error in the replay." if refuted else "and no experiment backs it."),
        events=(opinion.id,),
    )


def _is_about(finding: Finding, passage: Passage, attempts: list[Attempt]) -> bool:
    if finding.page == passage.page and _overlaps(finding.line or 0, finding.end_line or finding.line or 0, passage):
        return True
    # A model quotes the command that failed, the file behind it, or the install that left something out.
    for attempt in attempts:
        if (failure := attempt.failure) and (failure.page, failure.line) == (finding.page, finding.line):
            steps = [other.step for other in attempts]
            related = [
                step for step in steps if step.page == failure.page and step.line <= failure.line <= step.end_line
            ]
            related += [step for step in steps if step.packages and finding.kind == "missing_prerequisite"]
            return any(_covers(step, passage) for step in [attempt.step, *related])
    return False


def _covers(step: Step, passage: Passage) -> bool:
    return step.page == passage.page and _overlaps(step.line, step.last_line, passage)


def _overlaps(line: int, end_line: int, passage: Passage) -> bool:
    return line <= passage.end_line and passage.line <= end_line
