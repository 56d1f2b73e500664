"""The sentences that every report shares, so that the terminal, Markdown and HTML say the same."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from auditor.exit_codes import ExitCode
from auditor.scorecard import Assertion, Check, Finding, Scorecard, StepResult, Usage, Verdict
from auditor.scoring import READY
from auditor.stops import Stop
from auditor.text import count, one_line

Tone = Literal["good", "warning", "bad", "neutral"]

VERDICTS: dict[Verdict, str] = {"passed": "Passed", "fails": "Fails", "not_verified": "Not verified"}
_OTHER_ORIGINS = {
    "docs_changed": "from the docs with changes of its own",
    "repository": "from the repository",
    "error": "from an error message",
    "nothing": "from no source",
}
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


class Headline(NamedTuple):
    tone: Tone
    headline: str
    detail: str


class StepCounts(NamedTuple):
    worked: int
    failed: int
    not_tested: int


def spans(sentence: str) -> list[tuple[str, bool]]:
    """A sentence in pieces, each with whether it stood in backticks."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_CODE_SPAN.split(one_line(sentence))) if piece]


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown cost"
    return f"${amount:.2f}" if amount == 0 or amount >= 1 else f"${amount:.4f}"


def verdict(card: Scorecard) -> Headline:
    """The verdict first, then the score or the count of steps. It is green only if the command exits with 0."""
    if card.mode == "no_docs" and card.status != "invalid":
        headline = "Completed with no docs" if card.status == "complete" else "Not completed with no docs"
        details = ["This run shows whether the reader needs the docs. It has no score."]
    else:
        headline, details = f"{VERDICTS[card.verdict]}{_after_the_verdict(card)}", _details(card)
    warnings = (f"Warning: {warning}" for warning in card.warnings)
    return Headline(_tone(card), headline, " ".join(filter(None, [*details, *warnings])))


def readiness(score: int, *, is_complete: bool) -> str:
    return f"{'Not ready' if not is_complete else 'Ready' if score >= READY else 'Needs work'}: {score}/100"


def count_steps(steps: Sequence[StepResult]) -> StepCounts:
    """Alternatives and saved files are in none of the three."""
    return StepCounts(
        worked=sum(step.worked and step.kind != "file" for step in steps),
        failed=sum(step.outcome == "failed" for step in steps),
        not_tested=sum(step.is_untested for step in steps),
    )


def tally(steps: Sequence[StepResult]) -> str:
    """What worked, what failed and what was not tested."""
    worked, failed, not_tested = count_steps(steps)
    unsure = sum(step.outcome == "not_compared" and step.kind != "file" for step in steps)
    caveat = f" (output not compared for {unsure})" if unsure else ""
    return f"{count(worked, 'step')} worked{caveat}, {failed} failed, {not_tested} not tested"


def _tone(card: Scorecard) -> Tone:
    if card.mode == "no_docs" or card.status == "invalid":
        return "neutral"
    if card.verdict == "fails" or card.status == "incomplete":
        return "bad"
    if card.verdict == "not_verified":
        return "neutral"
    is_ready = card.score is None or card.score >= READY
    return "good" if is_ready and card.exit_code() is ExitCode.OK else "warning"


def _after_the_verdict(card: Scorecard) -> str:
    counted = f": {tally(card.steps)}" if card.steps else ""
    if card.score is None:
        return f"{' (interrupted)' if card.stop is Stop.INTERRUPTED else ''}{counted}"
    return f"{counted}. {readiness(card.score, is_complete=card.status == 'complete')}"


def _details(card: Scorecard) -> list[str]:
    details = [card.verdict_reason]
    if card.status == "invalid":
        details.append("" if card.mode == "check" else "The run is invalid, and has no score.")
    elif card.checks:
        passed = f"{sum(check.passed for check in card.checks)} of {count(len(card.checks), 'check')} passed"
        details.append(f"The task was {'' if card.status == 'complete' else 'not '}completed: {passed}.")
    if defects := len(card.proven_defects):
        details.append(f"{count(defects, 'proven defect')} in the docs.")
    if unexplained := sum(finding.fails and not finding.proven for finding in card.findings):
        details.append(f"{count(unexplained, 'failure')} whose cause is not proven.")
    if card.failed_assertions:
        details.append(f"{count(len(card.failed_assertions), 'assertion')} failed.")
    if card.scores_under(card.fail_under):
        details.append(f"The score is under `--fail-under {card.fail_under}`.")
    if card.steps and card.status != "invalid" and not any(step.tested_by == "replay" for step in card.steps):
        details.append("Nothing was replayed, so this rests on what the reader ran.")
    return details


def coverage_sentence(card: Scorecard) -> str:
    return f"{tally(card.steps)}." if card.steps else ""


def origins_sentence(card: Scorecard) -> str:
    if not card.traces:
        return ""
    origins: Counter[str] = Counter(trace.origin for trace in card.traces)
    others = [f"{origins[origin]} {words}" for origin, words in _OTHER_ORIGINS.items() if origins[origin]]
    lead = f"Of the reader's commands and files, {origins['docs']} of {len(card.traces)} came from the docs"
    return f"{', '.join([lead, *others])}."


def ceiling_sentence(card: Scorecard) -> str:
    """Says why the categories add up to more than the score, when they do."""
    if card.score is None or sum(category.points for category in card.categories) == card.score:
        return ""
    cause = "An incomplete run" if card.status == "incomplete" else "A run in which a step fails"
    return f"{cause} scores {card.score} at most."


def standing(finding: Finding) -> tuple[Tone, str]:
    if finding.is_proven_defect or finding.fails:
        return "bad", "Proven" if finding.proven else "Fails, cause not proven"
    if finding.blame == "docs":
        return "warning", "Not proven"
    labels = {"reader": "Not the docs", "environment": "Environment", "undetermined": "Undetermined"}
    return "neutral", labels[finding.blame]


def kind_name(finding: Finding) -> str:
    return "the reader's mistake" if finding.kind == "reader_mistake" else finding.kind.replace("_", " ")


def suggestion_label(finding: Finding) -> str:
    return "Verified fix" if finding.fix_verified else "Suggestion"


def check_result(check: Check) -> tuple[Tone, str]:
    if not check.passed:
        return "bad", "not run" if check.output == "not run" else "failed"
    return ("neutral", "passed, but also before the start") if check.passed_before else ("good", "passed")


def assertion_result(assertion: Assertion) -> tuple[Tone, str]:
    results: dict[bool | None, tuple[Tone, str]] = {True: ("good", "held"), False: ("bad", "failed")}
    return results.get(assertion.passed, ("neutral", "unknown"))


def assertion_sentence(assertion: Assertion) -> str:
    return f"the reader {assertion.description}" + ("" if assertion.passed else f" ({assertion.detail})")


def cost_sentence(usage: Usage) -> str:
    parts = [f"{usage.seconds:.1f} s"]
    if usage.steps or usage.input_tokens != 0:
        known = usage.tokens is not None
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if known else "tokens unknown"
        parts += [count(usage.steps, "step"), tokens, f"model: {dollars(usage.model_usd)}"]
    if usage.sandbox_usd != 0:
        parts.append(f"sandbox: {dollars(usage.sandbox_usd)}")
    return " · ".join(parts)


def setting(card: Scorecard) -> list[tuple[str, str]]:
    """What the run ran on, as labelled facts."""
    about = card.provenance
    tools = ", ".join(f"{name} {version}".strip() for name, version in about.sandbox_tools.items())
    hosts = "not logged" if about.hosts is None else ", ".join(about.hosts) or "none"
    facts = {
        "Docs": card.docs_url,
        "Reader": ", ".join(filter(None, [about.reader_version or about.reader, about.persona])),
        "Model": " on ".join(filter(None, [about.model, about.provider])),
        "Sandbox": ", ".join(filter(None, [about.backend, about.image])),
        "It provided": tools,
        "Network": f"{about.network}; hosts asked for: {hosts}",
        "Commit": about.commit,
        "Installed": ", ".join(f"{name} {version}" for name, version in about.installed_versions.items()),
        "Cost": cost_sentence(card.usage),
        "Run": f"{card.run_id}, readiness-audit {about.tool_version}, rubric {about.rubric_version}",
    }
    return [(label, value) for label, value in facts.items() if value]
