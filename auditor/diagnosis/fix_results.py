"""What the search for a fix came to, told in each finding that is about a line."""

from collections.abc import Sequence

from auditor.journey.event import Event, every, first
from auditor.journey.experiment_events import Fix, FixingEnded, FixTried, PatchVerified, ReleasesTried
from auditor.scorecard import Finding
from auditor.text import count, one_line

_MAX_ERROR_LENGTH = 160


def with_fixes(findings: Sequence[Finding], events: Sequence[Event]) -> list[Finding]:
    may_be_the_pages = ("docs", "undetermined")
    return [_with_fix(each, events) if each.blame in may_be_the_pages and each.line else each for each in findings]


def _with_fix(finding: Finding, events: Sequence[Event]) -> Finding:
    if finding.proven and (patches := every(PatchVerified, events)):
        patch = patches[-1]
        fixes = [fix for fix in patch.fixes if set(fix.mends) & set(finding.events)]
        place = (finding.page, finding.line)
        if fixes and not any((failure.page, failure.line) == place for failure in patch.still_failing):
            return _verified(finding, fixes, patch, events)
    trials = [trial for trial in every(FixTried, events) if trial.failed in finding.events]
    if finding.fails and (ended := first(FixingEnded, events)) and (trials or not _is_about_releases(finding, events)):
        return finding.model_copy(
            update={
                "basis": f"{finding.basis} {_why_there_is_none(finding, trials, ended)}".strip(),
            }
        )
    return finding


def _verified(finding: Finding, fixes: Sequence[Fix], patch: PatchVerified, events: Sequence[Event]) -> Finding:
    summary = " ".join(dict.fromkeys(fix.summary for fix in fixes))
    advice, *changelog = finding.suggestion.split("\n") if _is_about_releases(finding, events) else [""]
    places = dict.fromkeys(_line(fix.page, fix.line, finding) for fix in fixes)
    changes = dict.fromkeys(fix.changes for fix in fixes)
    basis = [finding.basis, "With the fix, it passed."]
    basis += [f"The patch makes this change at {' and '.join(places)}."] * (len(changes) < len(places))
    basis += (
        f"The patch also mends {_line(fix.page, fix.line, finding)}, which had not been reached: {fix.summary}"
        for fix in patch.fixes
        if not fix.mends and patch.fixes[0] in fixes
    )
    if lines := dict.fromkeys(_line(failure.page, failure.line, finding) for failure in patch.still_failing):
        error = one_line(patch.still_failing[0].error, _MAX_ERROR_LENGTH)
        basis.append(f"With the whole patch, the replay still fails at {', '.join(lines)}. It first prints: {error}")
    return finding.model_copy(
        update={
            "fix_verified": True,
            "suggestion": "\n".join([f"{summary} {advice}".strip(), *changes, *changelog]),
            "basis": " ".join(basis),
            "events": tuple(sorted({*finding.events, *(fix.trial for fix in fixes)})),
        }
    )


def _is_about_releases(finding: Finding, events: Sequence[Event]) -> bool:
    return any(tried.failed in finding.events for tried in every(ReleasesTried, events))


def _why_there_is_none(finding: Finding, trials: Sequence[FixTried], ended: FixingEnded) -> str:
    if not trials:
        reason = "nothing in the error or in the journey suggests a safe change"
        return f"No fix was tried: {ended.cut_short or reason}."
    stop = f", and then {ended.cut_short}" if ended.cut_short else ""
    problem = one_line(trials[0].problem, _MAX_ERROR_LENGTH)
    return (
        f"No fix was verified: we tried {count(len(trials), 'change')}{stop}. "
        f"The first was: {trials[0].summary} With it, {problem}"
    )


def _line(page: str, line: int, finding: Finding) -> str:
    return f"line {line}" if page == finding.page else f"{page}:{line}"
