"""A suite's `report.md`: the verdict, the panel, and each finding with how often it was seen."""

from collections.abc import Iterator

from auditor.reports.markdown_report import finding_paragraphs, step_paragraphs
from auditor.reports.markup import block, code, table, text
from auditor.reports.suite import site_wording
from auditor.reports.suite import suite_wording as wording
from auditor.reports.wording import StepList, suggestion_label
from auditor.summary import Cell, FindingTally, Summary
from auditor.text import count


def render_markdown(summary: Summary) -> str:
    return "\n\n".join(filter(None, (_site_paragraphs if summary.site else _paragraphs)(summary))) + "\n"


def _paragraphs(summary: Summary) -> Iterator[str]:
    verdict, panel = wording.verdict(summary), wording.panel(summary)
    yield from (f"# {verdict.headline}", text(verdict.detail))
    rows = (
        [text(arm), *(" · ".join(wording.cell_lines(cell)) if cell else "" for cell in cells)]
        for arm, cells in panel.rows.items()
    )
    yield table(["Reader", *map(text, panel.audits)], rows)
    yield wording.RANGES
    yield "\n".join(f"- {text(cell.title)}: {text(note)}" for cell, note in wording.notes(summary))
    for cell in summary.cells:
        if cell.findings:
            yield f"## Findings: {text(cell.title)}"
        for tally in cell.findings:
            yield from _finding(tally, cell)
    for title, header, cells in wording.tables(summary):
        yield from (f"## {title}", table(header, ([text(value) for value in row] for row in cells)))
    yield text(wording.spending_sentence(summary))


def _site_paragraphs(summary: Summary) -> Iterator[str]:
    verdict = wording.verdict(summary)
    yield from (f"# {verdict.headline}", text(verdict.detail))
    yield "\n".join(f"- Warning: {text(warning)}" for warning in site_wording.warnings_of(summary))
    rows = site_wording.page_rows(summary)
    passed, others = ([row for row in rows if (row.tone == "good") is wanted] for wanted in (True, False))
    yield _page_table(others) if others else ""
    if passed:
        yield from (f"<details><summary>{count(len(passed), 'page')} that passed</summary>", _page_table(passed))
        yield "</details>"
    if findings := site_wording.findings_of(summary):
        yield "## Findings"
    for number, (finding, _) in enumerate(findings, 1):
        yield from finding_paragraphs(number, finding.model_copy(update={"events": ()}))
    if untested := site_wording.untested_steps(summary):
        yield from step_paragraphs(StepList("Not tested", untested))
    if idle := site_wording.idle_pages(summary):
        yield from (f"## Nothing to run ({len(idle)})", ", ".join(map(code, idle)))
    yield text(site_wording.time_sentence(summary)) if summary.runs else ""


def _page_table(rows: list[site_wording.PageRow]) -> str:
    cells = ([code(row.cell.audit), row.verdict, text(row.remark or row.counts)] for row in rows)
    return table(["Page", "Verdict", "Details"], cells)


def _finding(tally: FindingTally, cell: Cell) -> Iterator[str]:
    finding = tally.finding
    yield f"### {wording.finding_title(tally, cell)}" + (f", at {code(finding.place)}" if finding.place else "")
    yield text(finding.summary)
    for label, quoted in (("The docs say", finding.quote), ("What happened", finding.error)):
        yield f"{label}:\n\n{block(quoted)}" if quoted else ""
    advice, _, example = finding.suggestion.partition("\n")
    yield f"**{suggestion_label(finding)}:** {text(advice)}" if advice else ""
    yield block(example) if example.strip() else ""
    yield f"First seen in {code(tally.runs[0])}."
