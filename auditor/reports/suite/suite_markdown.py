"""A suite's `report.md`: the verdict, the panel, and each finding with how often it was seen."""

from collections.abc import Iterator

from auditor.reports.markup import block, code, table, text
from auditor.reports.suite import suite_wording as wording
from auditor.reports.wording import suggestion_label
from auditor.summary import Cell, FindingTally, Summary


def render_markdown(summary: Summary) -> str:
    return "\n\n".join(filter(None, _paragraphs(summary))) + "\n"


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
