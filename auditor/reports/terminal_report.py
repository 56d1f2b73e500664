"""The verdict and the findings on a terminal. All text is built as `Text`, so none is ever read as markup."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from auditor.reports import wording
from auditor.reports.folder import HTML_REPORT, PATCH
from auditor.scorecard import Finding, Scorecard
from auditor.text import one_line, printable

STYLES: dict[wording.Tone, str] = {"good": "green", "warning": "yellow", "bad": "red", "neutral": "grey54"}
_MAX_QUOTED_LINES = 8
_MAX_STEPS = 5
_LOG_WIDTH = 10_000


def console() -> Console:
    """Returns the console. Output to a log is not wrapped, so that it can be searched."""
    return Console(highlight=False, width=None if sys.stdout.isatty() else _LOG_WIDTH)


def show_scorecard(out: Console, card: Scorecard, folder: Path) -> None:
    verdict = wording.verdict(card)
    out.print()
    out.print(Text(verdict.headline, style=f"bold {STYLES[verdict.tone]}"))
    if verdict.detail:
        out.print(sentence(verdict.detail))
    quoted(out, "It was running:", card.interrupted_command)
    for number, finding in enumerate(card.findings, 1):
        show_finding(out, number, finding)
    for listed in wording.step_lists(card):
        _show_steps(out, listed)
    out.print()
    _show_checks(out, card)
    if card.traces:
        out.print(Text(wording.origins_sentence(card)))
    out.print(Text(wording.cost_sentence(card.usage), style="dim"))
    show_files(out, card.findings, folder)


def show_files(out: Console, findings: Sequence[Finding], folder: Path) -> None:
    if any(finding.fix_verified for finding in findings) and not (folder / PATCH).exists():
        out.print(sentence("Run it again with `--fix` to write the verified fixes as a patch."))
    for label, name in (("Report", HTML_REPORT), ("Patch", PATCH)):
        if (folder / name).exists():
            out.print(Text(f"{label}: {printable(str(folder / name))}"), soft_wrap=True)


def sentence(words: str) -> Text:
    return Text.assemble(*((f"`{piece}`", "bold") if is_code else piece for piece, is_code in wording.spans(words)))


def show_finding(out: Console, number: int, finding: Finding) -> None:
    tone, standing = wording.standing(finding)
    title = Text(f"{number}. {standing}: {wording.kind_name(finding)}", style=f"bold {STYLES[tone]}")
    out.print()
    out.print(title + Text(f" at {one_line(finding.place)}" if finding.place else ""), soft_wrap=True)
    indented(out, sentence(finding.summary))
    quoted(out, "The docs say:", finding.quote)
    quoted(out, "What happened:", finding.error)
    if finding.suggestion:
        advice, _, example = finding.suggestion.partition("\n")
        label = (f"{wording.suggestion_label(finding)}: ", "green" if finding.fix_verified else "bold")
        indented(out, Text.assemble(label, sentence(advice)))
        quoted(out, "", example)
    if finding.basis:
        indented(out, sentence(finding.basis), style="dim")


def _show_steps(out: Console, listed: wording.StepList) -> None:
    out.print()
    out.print(Text(f"{listed.title} ({len(listed.steps)})", style="bold"))
    for step in listed.steps[:_MAX_STEPS]:
        place = Text.assemble(one_line(step.place), (" (main path)", "bold") if step.main_path else "", ": ")
        indented(out, place + sentence(wording.step_reason(step)))
        quoted(out, "", step.text)
        quoted(out, wording.SETTLED_BY, step.settled_by)
    if rest := listed.steps[_MAX_STEPS:]:
        indented(out, Text(f"The report lists {wording.more_steps(rest)}."), style="dim")


def quoted(out: Console, label: str, text: str) -> None:
    lines = printable(text).strip("\n").splitlines()
    if len(lines) > _MAX_QUOTED_LINES:
        lines[_MAX_QUOTED_LINES // 2 : -_MAX_QUOTED_LINES // 2] = ["…"]
    if lines and label:
        indented(out, Text(label), style="dim")
    for line in lines:
        # The bar also keeps a line from starting with `::`, which CI systems take for a command.
        _with_margin(out, "   │ ", Text(line))


def indented(out: Console, text: Text, style: str = "none") -> None:
    _with_margin(out, "   ", text, style)


def _with_margin(out: Console, margin: str, text: Text, style: str = "none") -> None:
    for row in text.wrap(out, max(out.width - len(margin), 20)):
        row.rstrip()
        out.print(Text.assemble((margin, "dim"), row, style=style), soft_wrap=True)


def _show_checks(out: Console, card: Scorecard) -> None:
    for check in filter(wording.has_run, card.checks):
        tone, result = wording.check_result(check)
        out.print(Text.assemble((f"Check {result}: ", STYLES[tone]), one_line(check.criterion)))
    for assertion in card.assertions if card.status != "invalid" else ():
        tone, result = wording.assertion_result(assertion)
        out.print(
            Text.assemble((f"Assertion {result}: ", STYLES[tone]), sentence(wording.assertion_sentence(assertion)))
        )
    if card.categories:
        points = " · ".join(f"{c.name}\u00a0{c.points}/{c.max_points}" for c in card.categories)
        out.print(Text(" ".join(filter(None, [f"{points}.", wording.ceiling_sentence(card)]))))
