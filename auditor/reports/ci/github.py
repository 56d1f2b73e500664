"""GitHub Actions: annotations on the docs' own lines, and the step's outputs and summary."""

from collections.abc import Iterator
from pathlib import Path

from auditor.exit_codes import ExitCode
from auditor.reports.suite.site_wording import all_steps
from auditor.reports.suite.suite_wording import (
    account_of,
    cell_headline,
    shown_score,
    steps_of,
    verdict,
    why_untested,
    worst_cell,
)
from auditor.reports.wording import count_steps, kind_name, standing
from auditor.scorecard import Finding, StepResult
from auditor.summary import Summary
from auditor.text import printable

_MAX_STEP_SUMMARY_BYTES = 1_000_000
_IN_MESSAGES = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(summary: Summary) -> Iterator[str]:
    """Yields the annotations: the verdict first, since GitHub shows only ten per level, then findings and untested
    steps.
    """
    _, headline, detail = verdict(summary)
    yield _command("notice" if summary.exit_code is ExitCode.OK else "error", detail or headline, title=headline)
    yield from _findings(summary)
    yield from _untested_steps(summary)
    gating = [cell for cell in summary.cells if cell.gates]
    for cell in gating if len(gating) > 1 else ():
        if cell.exit_code is not ExitCode.OK:
            yield _command("error", f"{cell_headline(cell)}. {cell.objection}", title=cell.title)


def append_outputs(file: Path, summary: Summary) -> None:
    """Appends the step's outputs, with the worst cell's score, and its counts or those of a whole site.

    None has page text, which could inject more.
    """
    worst = worst_cell(summary)
    steps = all_steps(summary) if summary.site else steps_of(worst) if worst else []
    score, counts = worst and shown_score(worst), count_steps(steps)
    outputs = {
        "verdict": summary.verdict,
        "headline": verdict(summary).headline,
        "score": "" if score is None else score,
        "steps-worked": counts.worked,
        "steps-failed": counts.failed,
        "steps-not-tested": counts.not_tested,
    }
    with file.open("a", encoding="utf-8") as lines:
        lines.writelines(f"{name}={value}\n" for name, value in outputs.items())


def append_step_summary(file: Path, markdown: str) -> None:
    if len(markdown.encode()) > _MAX_STEP_SUMMARY_BYTES:  # GitHub drops a summary that is too large altogether.
        markdown = markdown.partition("\n")[0] + "\n\nThe report is too long to show here. See report.md.\n"
    with file.open("a", encoding="utf-8") as summary:
        summary.write(markdown + "\n")


def _findings(summary: Summary) -> Iterator[str]:
    """Yields an error for each failing step, proven or not, and a warning for each other finding against the docs."""
    seen = [(tally, cell) for cell in summary.cells for tally in cell.findings]
    commands: dict[object, str] = {}
    for tally, cell in sorted(seen, key=lambda pair: (not pair[0].finding.proven, not pair[0].finding.fails)):
        finding = tally.finding
        if finding.fails or finding.blame == "docs":
            level, title = "error" if finding.fails else "warning", f"{standing(finding)[1]}: {kind_name(finding)}"
            command = _command(level, account_of(tally, cell), title=title, at=(tally.file, finding))
            commands.setdefault(
                (tally.file or finding.page, finding.line, finding.cell, finding.fails or finding.kind), command
            )
    yield from commands.values()


def _untested_steps(summary: Summary) -> Iterator[str]:
    """Yields a warning for each untested step on the main path, and a notice for each one off it."""
    untested = [tally for cell in summary.cells if cell.gates for tally in cell.untested_steps]
    commands: dict[object, str] = {}
    for tally in sorted(untested, key=lambda tally: not tally.step.main_path):
        step = tally.step
        level, message = "warning" if step.main_path else "notice", f"{step.place}: {why_untested(step)}"
        command = _command(level, message, title="Not tested", at=(tally.file, step))
        commands.setdefault((tally.file or step.page, step.line, step.cell), command)
    yield from commands.values()


def _command(level: str, message: str, *, title: str, at: tuple[str | None, Finding | StepResult] | None = None) -> str:
    """Formats a workflow command. It gets a file and lines only if the page is a local file."""
    where = {"file": at[0], "line": at[1].line, "endLine": at[1].end_line} if at and at[0] else {}
    properties = {**where, "title": title}
    pairs = (f"{name}={printable(str(value)).translate(_IN_PROPERTIES)}" for name, value in properties.items() if value)
    return f"::{level} {','.join(pairs)}::{printable(message).translate(_IN_MESSAGES)}"
