"""A suite's pass rates by level and by tag, and what its reference solutions use that the docs do not mention."""

from collections import defaultdict
from collections.abc import Sequence

from auditor.config.reference import LEVELS
from auditor.reports.wording import TextTable
from auditor.summary import Cell, Summary
from auditor.text import count, some_of


def task_tables(summary: Summary) -> list[TextTable]:
    cells = [cell for cell in summary.cells if cell.planned]
    levels = {words: [cell for cell in cells if cell.level == level] for level, words in LEVELS.items()}
    tags = {tag: [cell for cell in cells if tag in cell.tags] for tag in sorted({t for c in cells for t in c.tags})}
    tables = [_pass_rates("Level", levels), _pass_rates("Tag", tags), _gaps(cells)]
    return [table for table in tables if table.rows]


def _pass_rates(kind: str, groups: dict[str, list[Cell]]) -> TextTable:
    rows = []
    for name, cells in groups.items():
        for arm in dict.fromkeys(cell.arm for cell in cells):
            its = [cell for cell in cells if cell.arm == arm]
            rows.append([name, arm, str(len(its)), _completed(its)])
    return TextTable(f"Pass rate by {kind.lower()}", [kind, "Reader", "Tasks", "Runs that completed it"], rows)


def _gaps(cells: Sequence[Cell]) -> TextTable:
    """Names of which the same is true share a row."""
    needing: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        for name in dict.fromkeys(name for gaps in cell.gaps for name in gaps.names):
            needing[name].append(cell)
    rows: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, its in sorted(needing.items(), key=lambda item: -len(item[1])):
        runs = [gaps for cell in its for gaps in cell.gaps]
        tasks = some_of(
            list(dict.fromkeys(f"{cell.audit} ({cell.variant})" if cell.variant else cell.audit for cell in its))
        )
        doubt = ", which lack some of the docs' text" if any(gaps.is_partial for gaps in runs) else ""
        searched = count(min(gaps.pages for gaps in runs), "page") + doubt
        rows[searched, tasks, _completed(its), str(sum(name in gaps.used for gaps in runs))].append(f"`{name}`")
    header = ["A reference uses", "Not found in", "Tasks", "Runs that completed it", "Runs that used the name"]
    return TextTable("Gaps in the docs", header, [[", ".join(names), *row] for row, names in rows.items()])


def _completed(cells: Sequence[Cell]) -> str:
    passed, valid = sum(cell.passed for cell in cells), sum(cell.valid for cell in cells)
    lost = sum(cell.planned for cell in cells) - valid
    rate = f"{passed} of {valid} ({passed / valid:.0%})" if valid else "none that count"
    return rate + (f"; {lost} invalid or not made" if lost else "")
