"""`report.md`: the verdict, then each finding with its line, words, error and suggestion together."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from auditor.reports import wording
from auditor.reports.markup import block, code, table, text
from auditor.scorecard import Finding, Scorecard, StepResult, Trace
from auditor.text import count, one_line

_UNFOLDED_STEPS = 10
_MAX_COMMAND = 2000


def render_markdown(card: Scorecard) -> str:
    return "\n\n".join(filter(None, _paragraphs(card))) + "\n"


def _paragraphs(card: Scorecard) -> Iterator[str]:
    verdict = wording.verdict(card)
    yield f"# {verdict.headline}"
    yield f"{text(card.name)}. {text(verdict.detail)}".strip()
    if card.interrupted_command:
        yield from ("It was running:", block(card.interrupted_command))
    if card.findings:
        yield "## Findings"
    for number, finding in enumerate(card.findings, 1):
        yield from finding_paragraphs(number, finding)
    for listed in wording.step_lists(card):
        yield from step_paragraphs(listed)
    yield from _checks(card)
    yield from _assertions(card)
    yield from _score(card)
    yield from _coverage(card)
    yield from _origins(card)
    yield from _diagnoses(card)
    yield "## This run"
    yield "\n".join(f"- {label}: {text(value)}" for label, value in wording.setting(card))


def finding_paragraphs(number: int, finding: Finding) -> Iterator[str]:
    place = f" at {code(finding.place)}" if finding.place else ""
    yield f"### {number}. {wording.standing(finding)[1]}: {wording.kind_name(finding)}{place}"
    yield text(finding.summary)
    if finding.quote:
        yield from ("The docs say:", block(finding.quote))
    if finding.error:
        yield from ("What happened:", block(finding.error))
    if finding.suggestion:
        advice, _, example = finding.suggestion.partition("\n")
        yield f"**{wording.suggestion_label(finding)}:** {text(advice)}"
        yield block(example) if example.strip() else ""
    cost = f"Cost: {count(finding.points, 'point')}." if finding.points else ""
    events = f"Journey events: {', '.join(map(str, finding.events))}." if finding.events else ""
    yield " ".join(filter(None, [text(finding.basis), cost, events]))


def step_paragraphs(listed: wording.StepList) -> Iterator[str]:
    yield f"## {listed.title} ({len(listed.steps)})"
    yield _step_items(listed.steps[:_UNFOLDED_STEPS])
    if rest := listed.steps[_UNFOLDED_STEPS:]:
        yield from (f"<details><summary>{wording.more_steps(rest)}</summary>", _step_items(rest), "</details>")


def _step_items(steps: Sequence[StepResult]) -> str:
    lines = []
    for step in steps:
        place = code(step.place) + (" **(main path)**" if step.main_path else "")
        lines.append(f"- {place} {code(step.text)}: {text(wording.step_reason(step))}")
        if step.settled_by:
            lines.append(indent(f"\n{wording.SETTLED_BY}\n\n{block(step.settled_by, 'toml')}\n", "  "))
    return "\n".join(lines).rstrip()


def _checks(card: Scorecard) -> Iterator[str]:
    if not card.checks:
        return
    yield "## Checks"
    if wording.is_by_replay(only := card.checks[0]):
        yield f"{text(only.criterion)}: {wording.check_result(only)[1]}."
        return
    rows = ([text(check.criterion), code(check.command), wording.check_result(check)[1]] for check in card.checks)
    yield table(["Criterion", "Command", "Result"], rows)
    for check in card.checks:
        if not check.passed and check.output and wording.has_run(check):
            yield from (f"{code(check.command)} printed:", block(check.output))


def _assertions(card: Scorecard) -> Iterator[str]:
    if card.assertions:
        yield "## Assertions"
        rows = ([text(wording.assertion_sentence(a)), wording.assertion_result(a)[1]] for a in card.assertions)
        yield table(["Expected", "Result"], rows)


def _diagnoses(card: Scorecard) -> Iterator[str]:
    if card.diagnoses:
        yield "## How the reader behaved"
        rows = ([code(found.id), text(found.summary), ", ".join(map(str, found.events))] for found in card.diagnoses)
        yield table(["Rule", "What it saw", "Journey events"], rows)


def _score(card: Scorecard) -> Iterator[str]:
    if card.categories:
        yield "## Score"
        yield table(["Category", "Points"], ([c.name, f"{c.points} of {c.max_points}"] for c in card.categories))
        yield wording.ceiling_sentence(card)


def _coverage(card: Scorecard) -> Iterator[str]:
    if sentence := wording.coverage_sentence(card):
        yield from ("## Coverage", sentence)


def _origins(card: Scorecard) -> Iterator[str]:
    if card.traces:
        yield from ("## Where the reader's commands and files came from", wording.origins_sentence(card))
        rows = ([code(one_line(trace.text, _MAX_COMMAND)), _source(trace)] for trace in card.traces)
        yield table(["Command or file", "Source"], rows)


def _source(trace: Trace) -> str:
    return wording.ORIGINS[trace.origin] + (f" at {code(f'{trace.page}:{trace.line}')}" if trace.page else "")
