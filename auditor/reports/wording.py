"""The sentences that every report shares, so that the terminal, Markdown and HTML say the same."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from auditor.exit_codes import ExitCode
from auditor.reasons import Outcome
from auditor.scorecard import Assertion, Check, Finding, Scorecard, Skipped, StepResult, Usage, Verdict
from auditor.scoring import READY
from auditor.stops import Stop
from auditor.text import count, one_line
from auditor.verdict import BY_REPLAY

Tone = Literal["good", "warning", "bad", "neutral"]

VERDICTS: dict[Verdict, str] = {"passed": "Passed", "fails": "Fails", "not_verified": "Not verified"}
ORIGINS = {
    "docs": "the docs",
    "docs_changed": "its own rewrite of the docs",
    "repository": "the repository",
    "error": "an error message",
    "nothing": "no source",
}
SETTLED_BY = "A plan entry that would settle it:"
_OUTCOMES: dict[Outcome, tuple[Tone, str]] = {
    "passed": ("good", "worked"),
    "not_compared": ("neutral", "ran"),
    "failed": ("bad", "failed"),
    "blocked": ("neutral", "blocked"),
    "not_tested": ("neutral", "not tested"),
    "not_applicable": ("neutral", "not needed"),
    "accepted": ("warning", "accepted"),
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


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class StepList(NamedTuple):
    title: str
    steps: list[StepResult]


def spans(sentence: str) -> list[tuple[str, bool]]:
    """Splits a sentence at its backticks, into pairs of text and whether it is code."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_CODE_SPAN.split(one_line(sentence))) if piece]


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown cost"
    return f"${amount:.2f}" if amount == 0 or amount >= 1 else f"${amount:.4f}"


def verdict(card: Scorecard) -> Headline:
    """Returns the headline: the verdict, the count of steps and the score. It is green only on exit 0."""
    warnings = (f"Warning: {warning}" for warning in card.warnings)
    detail = " ".join(filter(None, [*_details(card), *warnings]))
    return Headline(_tone(card), " ".join(filter(None, headline_parts(card))), detail)


def headline_parts(card: Scorecard) -> tuple[str, str, str]:
    """Returns the verdict, the count of steps and the score, each with the punctuation that joins it to the next."""
    if card.mode == "no_docs" and card.status != "invalid":
        return "Completed with no docs" if card.status == "complete" else "Not completed with no docs", "", ""
    word = VERDICTS[card.verdict] + (" (interrupted)" if card.stop is Stop.INTERRUPTED else "")
    score = _score(card)
    if not card.steps:
        return word + ("." if score else ""), "", score
    return f"{word}:", tally(card.steps) + ("." if score else ""), score


def readiness(score: int, *, is_complete: bool) -> str:
    return f"{'Not ready' if not is_complete else 'Ready' if score >= READY else 'Needs work'}: {score}/100"


def count_steps(steps: Sequence[StepResult]) -> StepCounts:
    """Counts the steps that worked, failed and were not tested. Alternatives and saved files are not counted."""
    return StepCounts(
        worked=sum(step.worked and step.kind != "file" for step in steps),
        failed=sum(step.outcome == "failed" for step in steps),
        not_tested=sum(step.is_untested for step in steps),
    )


def tally(steps: Sequence[StepResult]) -> str:
    """Says in words how many steps worked, failed and were not tested."""
    worked, failed, not_tested = count_steps(steps)
    unsure = sum(step.outcome == "not_compared" and step.kind != "file" for step in steps)
    caveat = f" (output not compared for {unsure})" if unsure else ""
    accepted = sum(step.outcome == "accepted" for step in steps)
    known = f", {accepted} accepted as failing" if accepted else ""
    return f"{count(worked, 'step')} worked{caveat}, {failed} failed, {not_tested} not tested{known}"


def verdict_tone(result: Verdict, score: float | None, exit_code: ExitCode | None) -> Tone:
    """Returns the colour of a run, cell or suite. Only a pass that is Ready and exits with 0 is green."""
    if result != "passed":
        return "bad" if result == "fails" else "neutral"
    return "good" if (score is None or score >= READY) and exit_code is ExitCode.OK else "warning"


def _tone(card: Scorecard) -> Tone:
    return "neutral" if card.mode == "no_docs" else verdict_tone(card.verdict, card.score, card.exit_code())


def _score(card: Scorecard) -> str:
    if card.score is None:
        return ""
    # A result of format 1 can have a high score, although nothing shows that its docs worked.
    if card.verdict == "not_verified" and card.status == "complete":
        return f"Scored {card.score}/100"
    return readiness(card.score, is_complete=card.status == "complete")


def _details(card: Scorecard) -> Iterator[str]:
    if card.mode == "no_docs" and card.status != "invalid":
        yield "This run shows whether the reader needs the docs. It has no score."
        return
    yield card.verdict_reason
    if card.status == "invalid":
        yield "" if card.mode == "check" else "The run is invalid, and has no score."
    elif any(map(is_by_replay, card.checks)):
        yield _completion_by_replay(card)
    elif card.checks:
        passed = f"{sum(check.passed for check in card.checks)} of {count(len(card.checks), 'check')} passed"
        yield f"The task was {'' if card.status == 'complete' else 'not '}completed: {passed}."
    if defects := len(card.proven_defects):
        yield f"{count(defects, 'proven defect')} in the docs."
    if unexplained := sum(finding.fails and not finding.proven for finding in card.findings):
        yield f"{count(unexplained, 'failure')} whose cause is not proven."
    yield from _what_it_ran_with(card)
    if card.failed_assertions:
        yield f"{count(len(card.failed_assertions), 'assertion')} failed."
    if card.scores_under(card.fail_under):
        yield f"The score is under `--fail-under {card.fail_under}`."
    if {step.tested_by for step in card.steps} - {None} == {"reader"}:
        yield "Nothing was replayed, so this rests on what the reader ran."
    elif by_agent := sum(map(_is_tested_by_agent, card.steps)):
        yield f"The agent tested {count(by_agent, 'step')} that the replay did not."


def _what_it_ran_with(card: Scorecard) -> Iterator[str]:
    if card.provenance.checkout:
        yield f"It tested the checkout ({card.provenance.checkout}), not a published release."
    if card.provenance.services:
        yield f"It ran with {' and '.join(card.provenance.services)}."


def _completion_by_replay(card: Scorecard) -> str:
    if card.verdict != "fails":
        return "The task was to follow the page."
    if card.status == "complete":
        return "The task counts as completed, since each failure has a verified fix."
    return "The task counts as not completed, since a failure has no verified fix."


def step_lists(card: Scorecard) -> list[StepList]:
    """Lists the steps that the verdict does not cover: those accepted as failing, not tested, or not compared."""
    # Format 1 has no steps, and tells only what it skipped.
    skipped = card.coverage.skipped if card.coverage and not card.steps else ()
    untested = card.untested_steps or list(map(_as_step, skipped))
    not_compared = [step for step in card.steps if step.outcome == "not_compared"]
    accepted = [step for step in card.steps if step.outcome == "accepted"]
    lists = {"Accepted as failing": accepted, "Not tested": untested, "Output not compared": not_compared}
    return [StepList(title, steps) for title, steps in lists.items() if steps]


def _as_step(skip: Skipped) -> StepResult:
    return StepResult(
        page=skip.page,
        line=skip.line,
        end_line=skip.line,
        kind="command",
        text=skip.text,
        outcome="not_tested",
        explanation=skip.reason,
    )


def more_steps(steps: Sequence[StepResult]) -> str:
    on_the_path = sum(step.main_path for step in steps)
    return f"{len(steps):,} more" + (f", {on_the_path:,} of them on the main path" if on_the_path else "")


def step_result(step: StepResult) -> tuple[Tone, str]:
    return ("neutral", "saved") if step.worked and step.kind == "file" else _OUTCOMES[step.outcome]


def step_reason(step: StepResult) -> str:
    return f"blocked: {step.explanation}" if step.outcome == "blocked" else step.explanation


def step_remark(step: StepResult) -> str:
    """Returns a note to go with a step's one-word result. A failure's error is left to its finding."""
    label = "output not compared" if step.outcome == "not_compared" else step_result(step)[1]
    has_reason = step.explanation and step.outcome != "failed"
    stop = "" if step.explanation.endswith((".", "?", "!")) else "."
    reason = f"{label.capitalize()}: {step.explanation}{stop}" if has_reason else ""
    tester = "Tested by the agent, not by the replay." if _is_tested_by_agent(step) else ""
    return f"{reason} {tester}".strip()


def _is_tested_by_agent(step: StepResult) -> bool:
    return step.tested_by == "reader" and not (step.worked and step.kind == "file")


def coverage_sentence(card: Scorecard) -> str:
    if not card.steps:
        return f"Ran {card.coverage.ran} of {count(card.coverage.total, 'step')}." if card.coverage else ""
    saved = sum(step.worked and step.kind == "file" for step in card.steps)
    aside = sum(step.outcome == "not_applicable" for step in card.steps)
    others = [saved and count(saved, "saved file"), aside and f"{count(aside, 'step')} not needed here"]
    uncounted = " and ".join(words for words in others if words)
    return f"{tally(card.steps)}." + (f" Not counted: {uncounted}." if uncounted else "")


def origins_sentence(card: Scorecard) -> str:
    if not card.traces:
        return ""
    origins: Counter[str] = Counter(trace.origin for trace in card.traces)
    others = [f"{origins[key]} from {words}" for key, words in ORIGINS.items() if origins[key] and key != "docs"]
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
    if not has_run(check):
        return "neutral", "not run"
    if not check.passed:
        return "bad", "failed"
    return ("neutral", "passed, but also before the start") if check.passed_before else ("good", "passed")


def is_by_replay(check: Check) -> bool:
    return check.command == BY_REPLAY


def has_run(check: Check) -> bool:
    return check.passed or check.output != "not run"


def assertion_result(assertion: Assertion) -> tuple[Tone, str]:
    results: dict[bool | None, tuple[Tone, str]] = {True: ("good", "held"), False: ("bad", "failed")}
    return results.get(assertion.passed, ("neutral", "unknown"))


def assertion_sentence(assertion: Assertion) -> str:
    sentence = f"the reader {assertion.description}" + ("" if assertion.passed else f" ({assertion.detail})")
    is_to_be_asked = assertion.question and assertion.passed is False
    return sentence + (f'. `readiness-audit explain` will ask: "{assertion.question}"' if is_to_be_asked else "")


def cost_sentence(usage: Usage) -> str:
    parts = [f"{usage.seconds:.1f} s"]
    if usage.steps or usage.input_tokens != 0:
        known = usage.tokens is not None
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if known else "tokens unknown"
        parts += [count(usage.steps, "turn"), tokens, f"model: {dollars(usage.model_usd)}"]
    if usage.sandbox_usd != 0:
        parts.append(f"sandbox: {dollars(usage.sandbox_usd)}")
    return " · ".join(parts)


def setting(card: Scorecard) -> list[tuple[str, str]]:
    """Returns the run's setting, such as its sandbox and versions, as pairs of label and value."""
    about = card.provenance
    tools = ", ".join(f"{name} {version}".strip() for name, version in about.sandbox_tools.items())
    hosts = "not logged" if about.hosts is None else ", ".join(about.hosts) or "none"
    facts = {
        "Docs": card.docs_url,
        "Reader": ", ".join(filter(None, [about.reader_version or about.reader, about.persona])),
        "Model": " on ".join(filter(None, [about.model, about.provider])),
        "Sandbox": ", ".join(filter(None, [about.backend, about.image])),
        "It provided": tools,
        "Checkout": about.checkout,
        "Services": ", ".join(about.services),
        "Network": f"{about.network}; hosts asked for: {hosts}",
        "Commit": about.commit,
        "Installed": ", ".join(f"{name} {version}" for name, version in about.installed_versions.items()),
        "Cost": cost_sentence(card.usage),
        "Run": f"{card.run_id}, readiness-audit {about.tool_version}, rubric {about.rubric_version}",
    }
    return [(label, value) for label, value in facts.items() if value]
