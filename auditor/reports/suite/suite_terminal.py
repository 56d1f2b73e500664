"""A suite's verdict and panel on a terminal. All text is built as `Text`, so none is ever read as markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from auditor.reports.folder import HTML_REPORT
from auditor.reports.suite import suite_wording as wording
from auditor.reports.suite.task_tables import task_tables
from auditor.reports.terminal_report import STYLES, sentence
from auditor.reports.wording import TextTable, standing
from auditor.summary import Cell, Summary
from auditor.text import one_line, printable

_COLUMN_WIDTH = 26
_MAX_COLUMNS = 5
_MAX_UNTESTED = 10


def show_summary(out: Console, summary: Summary, folder: Path) -> None:
    verdict = wording.verdict(summary)
    out.print()
    out.print(Text(verdict.headline, style=f"bold {STYLES[verdict.tone]}"))
    out.print(sentence(verdict.detail))
    _show_panel(out, wording.panel(summary))
    if any(cell.pass_rate for cell in summary.cells):
        out.print(Text(wording.RANGES, style="dim"))
    # The bullet also keeps a line from starting with `::`, which CI systems take for a command.
    for cell, note in wording.notes(summary):
        out.print(Text(f"• {one_line(cell.title)}: ", style=STYLES[wording.tone_of(cell)]) + sentence(note))
    for cell in summary.cells:
        _show_findings(out, cell)
    _show_untested(out, wording.untested_table(summary))
    for title, header, rows in (*task_tables(summary), *wording.behaviour_tables(summary)):
        out.print(Text(f"\n{title}", style="bold"))
        out.print(_table(header, ([sentence(value) for value in row] for row in rows)))
    out.print(Text(f"\n{wording.spending_sentence(summary)}", style="dim"))
    out.print(Text(f"Report: {printable(str(folder / HTML_REPORT))}"), soft_wrap=True)


def _show_panel(out: Console, panel: wording.Panel) -> None:
    """Prints the panel, split into as many tables as it takes to keep the cells readable."""
    abreast = min(max(out.width // _COLUMN_WIDTH - 1, 1), _MAX_COLUMNS)
    for start in range(0, len(panel.audits), abreast):
        some = slice(start, start + abreast)
        rows = (
            [Text(one_line(arm)), *map(_cell, cells[some])] for arm, cells in panel.rows.items() if any(cells[some])
        )
        out.print(_table(["Reader", *panel.audits[some]], rows))


def _cell(cell: Cell | None) -> Text:
    return Text("\n".join(wording.cell_lines(cell)), style=STYLES[wording.tone_of(cell)]) if cell else Text()


def _show_findings(out: Console, cell: Cell) -> None:
    if cell.findings:
        out.print(Text(f"\nFindings: {one_line(cell.title)}", style="bold"))
    for tally in cell.findings:
        title = Text(f"• {wording.finding_title(tally, cell)}", style=STYLES[standing(tally.finding)[0]])
        place = f", at {one_line(tally.finding.place)}" if tally.finding.place else ""
        out.print(title + Text(f"{place}. ") + sentence(tally.finding.summary))


def _show_untested(out: Console, untested: TextTable) -> None:
    if untested.rows:
        out.print(Text(f"\n{untested.title}", style="bold"))
    for place, _, why, cells in untested.rows[:_MAX_UNTESTED]:
        out.print(Text(f"• {one_line(place)}, in {one_line(cells)}: ") + sentence(why))
    if len(untested.rows) > _MAX_UNTESTED:
        out.print(Text(f"The report lists {len(untested.rows) - _MAX_UNTESTED} more."))


def _table(header: Sequence[str], rows: Iterable[Sequence[Text]]) -> Table:
    table = Table(box=box.ROUNDED, show_lines=True)
    for name in header:
        table.add_column(Text(one_line(name)), overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
