"""Puts a notebook's lines as its reader finds them: by the line of the file, and by the cell."""

import re
from collections.abc import Sequence
from typing import TypeVar

from auditor.journey.experiment_events import Fix, PatchVerified
from auditor.page import Page
from auditor.reasons import Reason
from auditor.scorecard import CellPlace, Finding, Scorecard, Skipped, StepResult, Trace
from auditor.steps import Failure

_Placed = TypeVar("_Placed", Finding, StepResult)
_OnALine = TypeVar("_OnALine", Trace, Fix, Failure)
_NAME_A_LINE = (Reason.NEEDS_STEP, Reason.BEHIND_ACCEPTED, Reason.ALTERNATIVE, Reason.FROM_SOURCE)
_LINE = re.compile(r"\b([Ll]ine) (\d+)\b")
_QUOTES_AN_ERROR = re.compile(r"\b(?:prints|printed|failed[^:.]*|to fail): ")


def with_notebook_places(card: Scorecard, pages: Sequence[Page]) -> Scorecard:
    notebooks = {page.url: page for page in pages if page.cells}
    if not notebooks:
        return card
    steps = tuple(_placed(step, notebooks.get(step.page)) for step in card.steps)
    named = (step.page for step in card.untested_steps if f"ine {step.line} was" in card.verdict_reason)
    page = notebooks.get(next(named, pages[0].url))
    skipped = tuple(
        Skipped(page=step.page, line=step.line, text=step.text, reason=step.explanation)
        for step in steps
        if step.is_untested
    )
    return card.model_copy(
        update={
            "findings": tuple(_placed(finding, notebooks.get(finding.page or "")) for finding in card.findings),
            "steps": steps,
            "coverage": card.coverage and card.coverage.model_copy(update={"skipped": skipped}),
            "traces": _in_the_file(card.traces, pages),
            "verdict_reason": _with_cells(card.verdict_reason, page),
            "invalid_reason": card.invalid_reason and _with_cells(card.invalid_reason, page),
        }
    )


def with_file_lines(patch: PatchVerified, pages: Sequence[Page]) -> PatchVerified:
    fixes, failing = _in_the_file(patch.fixes, pages), _in_the_file(patch.still_failing, pages)
    return patch.model_copy(update={"fixes": fixes, "still_failing": failing})


def _placed(record: _Placed, page: Page | None) -> _Placed:
    cell = page.cell_at(record.line) if page and record.line else None
    if not (page and cell and record.line):
        return record
    last = min(record.end_line or record.line, cell.lines[-1])
    place = CellPlace(number=cell.number, line=record.line - cell.line + 1, end_line=last - cell.line + 1)
    changes: dict[str, object] = {"line": page.file_line(record.line), "end_line": page.file_line(last), "cell": place}
    if isinstance(record, Finding):
        changes["basis"] = _with_cells(record.basis, page)
    elif record.reason in _NAME_A_LINE:
        changes["explanation"] = _with_cells(record.explanation, page)
    return record.model_copy(update=changes)


def _in_the_file(records: Sequence[_OnALine], pages: Sequence[Page]) -> tuple[_OnALine, ...]:
    by_name = {page.url: page for page in pages}
    return tuple(
        each.model_copy(update={"line": by_name[each.page].file_line(each.line)})
        if each.page in by_name and each.line
        else each
        for each in records
    )


def _with_cells(sentence: str, page: Page | None) -> str:
    """Adds the cell to each line that our own words name. Those in an error that they quote are left alone."""

    def named(found: re.Match[str]) -> str:
        cell = page.cell_at(line := int(found[2])) if page else None
        return f"{found[1]} {page.file_line(line)} (cell {cell.number})" if page and cell else found[0]

    quote = _QUOTES_AN_ERROR.search(sentence)
    end = quote.start() if quote else len(sentence)
    return _LINE.sub(named, sentence[:end]) + sentence[end:]
