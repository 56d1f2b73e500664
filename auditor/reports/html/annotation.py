"""Lays pages out line by line, with each step's outcome and each finding at its place.

Rows come from a page's blocks, so an HTML page shows its text, an include its code, and a narrowed page its section.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from auditor.page import Block, Code, Comment, Heading, Page
from auditor.scorecard import Finding, StepResult
from auditor.text import one_line

MAX_FINDINGS = 100
MAX_ROWS = 1500
_MAX_ROW_LENGTH = 1000
_ROWS_AROUND_A_FINDING = 5
_COMPARED_CHARACTERS = 100
_PROMPT = re.compile(r"^(?:[$%>]|>>>|\.\.\.) +")


@dataclass(slots=True)
class Row:
    kind: Literal["heading", "prose", "code", "label"]
    source: str
    line: int
    text: str
    opens_block: bool
    part_of: StepResult | None = None
    starts_step: bool = False
    ends: list[tuple[int, StepResult]] = field(default_factory=list)
    """The steps that end on this row, each with its number in the scorecard."""
    findings: list[tuple[int, Finding]] = field(default_factory=list)
    """The findings on this row, each with its number in the report."""
    left_out_before: int = 0


@dataclass(frozen=True)
class AnnotatedPage:
    page: Page
    rows: list[Row]
    left_out_after: int

    @property
    def finding_numbers(self) -> list[int]:
        return [number for row in self.rows for number, _ in row.findings]

    @property
    def step_numbers(self) -> dict[StepResult, int]:
        return {step: number for row in self.rows for number, step in row.ends if step.explanation}


def annotate(read: Sequence[Page], steps: Sequence[StepResult], findings: Sequence[Finding]) -> list[AnnotatedPage]:
    """Annotates the entry page, and any other page that has a step or a finding."""
    pages = [(page, list(_rows_of(page))) for page in read]
    places = _Places([row for _, rows in pages for row in rows])
    starts = {(page.url, cell.number): cell.line for page in read for cell in page.cells}
    for number, step in enumerate(steps, 1):
        places.mark(number, step, *_span(step, starts))
    for number, finding in enumerate(findings, 1):
        places.attach(number, finding, _span(finding, starts)[0])
    marked = pages[:1] + [(page, rows) for page, rows in pages[1:] if any(r.part_of or r.findings for r in rows)]
    return [_within(MAX_ROWS // len(marked), page, rows) for page, rows in marked if rows]


def _span(of: StepResult | Finding, cell_starts: dict[tuple[str, int], int]) -> tuple[int, int]:
    """Returns its first and last line as rows count them. A notebook's file may have a whole cell on one line."""
    if of.cell and (start := cell_starts.get((of.page or "", of.cell.number))):
        return start + of.cell.line - 1, start + of.cell.end_line - 1
    return of.line or 0, of.end_line or 0


def _rows_of(page: Page) -> Iterator[Row]:
    for block in page.blocks:
        if isinstance(block, Heading):
            yield Row("heading", page.url, block.line, block.text[:_MAX_ROW_LENGTH], opens_block=True)
        elif not isinstance(block, Comment):
            if label := _label(block, page):
                yield Row("label", page.url, block.line, label, opens_block=True)
            yield from _lines_of(block, page, opens_block=not label)


def _label(block: Block, page: Page) -> str:
    if not isinstance(block, Code):
        return ""
    included = f"from {block.source}" if block.source != page.url else ""
    if block.cell:
        return f"cell {block.cell}"
    return " · ".join(filter(None, [block.tab.label if block.tab else "", block.title, included, block.unresolved]))


def _lines_of(block: Block, page: Page, *, opens_block: bool) -> Iterator[Row]:
    for index, whole in enumerate(block.text.split("\n") if block.text else []):
        text = whole if len(whole) <= _MAX_ROW_LENGTH else f"{whole[:_MAX_ROW_LENGTH]}…"
        opens = opens_block and index == 0
        if isinstance(block, Code):
            yield Row("code", block.source, block.lines[min(index, len(block.lines) - 1)], text, opens)
        else:
            yield Row("prose", page.url, block.line + index, text, opens)


class _Places:
    """Finds a row by its line, and by its words where a line holds many, as in minified HTML."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._by_line: dict[tuple[str | None, int | None], list[int]] = defaultdict(list)
        self._by_words: dict[tuple[str | None, int | None, str], list[int]] = defaultdict(list)
        self._last_marked = -1
        for index, row in enumerate(rows):
            self._by_line[row.source, row.line].append(index)
            self._by_words[row.source, row.line, _first_words(row.text)].append(index)

    def mark(self, number: int, step: StepResult, line: int, end_line: int) -> None:
        """Marks the rows of a step. Call it for the steps in order."""
        found = self._find(step.page, line, step.text)
        # A file's text is its path, which no row shows.
        found = [index for index in found if (self._rows[index].kind == "code") == (step.kind != "words")] or found
        if not found:
            return
        start = self._last_marked = found[min(bisect_right(found, self._last_marked), len(found) - 1)]
        last = self._rows[start]
        last.starts_step = True
        for index in range(start, min(start + end_line - line + 1, len(self._rows))):
            row = self._rows[index]
            if index > start and (row.opens_block or row.line > end_line):
                break
            row.part_of = min(filter(None, [row.part_of, step]), key=_precedence)
            last = row
        last.ends.append((number, step))

    def attach(self, number: int, finding: Finding, line: int) -> None:
        if found := self._find(finding.page, line, finding.quote):
            self._rows[min(found, key=lambda index: self._rows[index].kind == "label")].findings.append(
                (number, finding)
            )

    def _find(self, page: str | None, line: int | None, words: str) -> list[int]:
        return self._by_words.get((page, line, _first_words(words))) or self._by_line.get((page, line), [])


def _precedence(step: StepResult) -> tuple[bool, bool, bool]:
    """A sort key for steps that share a line, so that one that worked never hides one that did not."""
    return step.outcome != "failed", not step.is_untested, step.outcome == "not_applicable"


def _first_words(text: str) -> str:
    return _PROMPT.sub("", one_line(text.strip().partition("\n")[0]))[:_COMPARED_CHARACTERS]


def _within(most: int, page: Page, rows: list[Row]) -> AnnotatedPage:
    """Cuts a page to `most` rows, keeping first its findings with their context, then its steps, then its beginning."""
    reach = _ROWS_AROUND_A_FINDING
    at_fault = [index for index, row in enumerate(rows) if row.findings]
    around = [near for index in at_fault for near in range(max(index - reach, 0), min(index + reach + 1, len(rows)))]
    starts = [index for index, row in enumerate(rows) if row.starts_step or row.ends]
    in_steps = [index for index, row in enumerate(rows) if row.part_of]
    wanted = list(dict.fromkeys([*at_fault, *around, *starts, *in_steps, *range(len(rows))]))
    kept = sorted(wanted[: max(most, len(at_fault), 1)])
    for previous, index in zip([-1, *kept], kept, strict=False):
        rows[index].left_out_before = index - previous - 1
    return AnnotatedPage(page, [rows[index] for index in kept], left_out_after=len(rows) - 1 - kept[-1])
