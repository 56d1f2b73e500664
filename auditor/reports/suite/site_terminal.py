"""A site's verdict on a terminal: what needs attention in full, and the rest as counts."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from auditor.reports.suite import site_wording as wording
from auditor.reports.terminal_report import STYLES, sentence, show_files, show_finding
from auditor.reports.wording import kind_name, standing
from auditor.summary import Summary
from auditor.text import one_line, some_of

_MAX_IN_FULL = 10
_MAX_LINES = 20


def show_site(out: Console, summary: Summary, folder: Path) -> None:
    findings = [finding for finding, _ in wording.findings_of(summary)]
    in_full = [finding for finding in findings if finding.fails][:_MAX_IN_FULL]
    for number, finding in enumerate(in_full, 1):
        show_finding(out, number, finding)
    others = [
        f"{standing(finding)[1]}: {kind_name(finding)} at {finding.place or 'no line'}. {finding.summary}"
        for finding in findings[len(in_full) :]
        if finding.kind != "blocked"  # Its page is listed below.
    ]
    _show_list(out, "Other findings" if in_full else "Findings", others)
    # A missing sandbox or a failed set-up stops every page with the same words.
    stopped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in (row for row in wording.page_rows(summary) if row.remark):
        stopped["Not verified" if row.cell.verdict == "not_verified" else "Short of the gate", row.remark].append(
            row.cell.audit
        )
    for title in dict.fromkeys(title for title, _ in stopped):
        _show_list(out, title, [f"{some_of(pages, 3)}: {why}" for (its, why), pages in stopped.items() if its == title])
    _show_list(out, "Warnings", wording.warnings_of(summary))
    if idle := wording.idle_pages(summary):
        out.print(Text.assemble(("\nNothing to run: ", "bold"), one_line(some_of(idle, _MAX_LINES))))
    # The verdict comes last, since a site's findings can fill the screen.
    verdict = wording.site_verdict(summary)
    out.print(Text(f"\n{verdict.headline}", style=f"bold {STYLES[verdict.tone]}"))
    if verdict.detail:
        out.print(sentence(verdict.detail))
    if summary.runs:
        out.print(Text(wording.time_sentence(summary), style="dim"))
    show_files(out, findings, folder)


def _show_list(out: Console, title: str, lines: Sequence[str]) -> None:
    if lines:
        out.print(Text(f"\n{title}", style="bold"))
    for line in lines[:_MAX_LINES]:
        # The bullet also keeps a line from starting with `::`, which CI systems take for a command.
        out.print(Text("• ") + sentence(line))
    if len(lines) > _MAX_LINES:
        out.print(Text(f"The report lists {len(lines) - _MAX_LINES} more.", style="dim"))
