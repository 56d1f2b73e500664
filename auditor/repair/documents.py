"""The pages that the replay followed, read again from a draft."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from auditor.actions import Action
from auditor.config import Audit
from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.agent.route import route_of
from auditor.docs.local import LocalSource
from auditor.docs.parsing import parse_page
from auditor.docs.sections import narrowed
from auditor.errors import PageError
from auditor.page import Code, Heading, Page
from auditor.plan import draft_plan
from auditor.plan.entries import moved_entries
from auditor.repair.edits import CannotEditError, Draft, Row, rows_of
from auditor.repair.notebook_edits import edited_file, page_from_rows, rows_of_cells
from auditor.steps import Plan, Step

CHANGELOG_NAMES = (
    "CHANGELOG.md",
    "CHANGELOG.rst",
    "CHANGES.md",
    "CHANGES.rst",
    "HISTORY.md",
    "HISTORY.rst",
    "NEWS.rst",
)


@dataclass(frozen=True)
class Documents:
    audit: Audit
    base: Path
    plans: Sequence[Plan]
    """The run's own first."""
    pages: Sequence[Page]
    actions: Sequence[Action]
    entries: Sequence[PlanEntry] = ()
    """From an agent's journey. The audit's own entries overrule them."""

    @cached_property
    def untouched(self) -> Draft:
        return Draft(cache(self._rows), {})

    @cached_property
    def route(self) -> list[Step]:
        return self.steps(self.untouched) if self.entries else route_of(self.plans, self.actions)

    @property
    def _path(self) -> Path | None:
        return self.audit.docs_path(self.base)

    def with_entries(self, entries: Sequence[PlanEntry]) -> "Documents":
        return replace(self, entries=[*self.entries, *entries]) if entries else self

    def changelogs(self) -> Iterator[str]:
        """Yields those at the top of the local docs' repository."""
        for name in CHANGELOG_NAMES if self._path else ():
            with suppress(PageError):
                yield LocalSource(self._path or self.base).load(name).source

    def page(self, name: str) -> Page | None:
        """Returns None for a file that a page includes."""
        return next((page for page in self.pages if page.url == name), None)

    def steps(self, draft: Draft) -> list[Step]:
        """Plans the changed docs. Lines are numbered as in the user's copy, so that all replays can be compared."""
        pages = [self._parsed_again(page, draft) if draft.changed else page for page in self.pages]
        entries = moved_entries(
            [*self.entries, *self.audit.target.blocks], self.pages, pages, partial(self._origin, draft)
        )
        plans = [
            draft_plan([page for page in pages if page.url in plan.pages], entries, keys=self.audit.runtime.keys)
            for plan in self.plans
        ]
        return [
            step if self._is_html(step.page) else _renumbered(step, draft) for step in route_of(plans, self.actions)
        ]

    def files(self, name: str, draft: Draft) -> tuple[str, str]:
        """Returns a changed file's text before and after."""
        if (page := self.page(name)) and page.format == "notebook":
            return (file := self._file(name)), edited_file(file, page, draft.rows(name))
        return self.untouched.text(name), draft.text(name)

    def _origin(self, draft: Draft, name: str, line: int) -> int:
        return line if self._is_html(name) else draft.origin(name, line)

    def _is_html(self, name: str) -> bool:
        return any(page.url == name and page.format == "html" for page in self.pages)

    def _rows(self, name: str) -> tuple[Row, ...]:
        page = self.page(name)
        if page and page.format == "html":
            return tuple(
                Row(line, text, block=index)
                for index, block in enumerate(page.blocks)
                if isinstance(block, Code)
                for line, text in zip(block.lines, block.text.split("\n"), strict=False)
            )
        return rows_of_cells(page) if page and page.format == "notebook" else rows_of(self._file(name))

    def _file(self, name: str) -> str:
        if (page := self.page(name)) and not page.local:
            return page.file or page.source
        assert self._path
        try:
            # As saved: a patch that touches the first line must know of a BOM.
            return (LocalSource(self._path).root / name).read_bytes().decode()
        except (OSError, UnicodeDecodeError) as error:
            raise CannotEditError from error

    def _parsed_again(self, page: Page, draft: Draft) -> Page:
        if page.format == "html":
            return _with_code(page, draft.rows(page.url))
        include = partial(_included, LocalSource(self._path), draft) if self._path and page.local else None
        if page.format != "notebook":
            whole = parse_page(draft.text(page.url), page.url, format=page.format, include=include)
        else:
            whole = page_from_rows(page, draft.changed.get(page.url), include)
        return (
            narrowed(whole, page.blocks[0].anchor)
            if page.is_narrowed and isinstance(page.blocks[0], Heading)
            else whole
        )


def _included(source: LocalSource, draft: Draft, target: str, including: str) -> tuple[str, str]:
    """Finds a file as the browser does, but gives the draft's text for one that it has changed."""
    name, text = source.include(target, including)
    return name, draft.text(name).removeprefix("\ufeff") if name in draft.changed else text


def _with_code(page: Page, rows: Sequence[Row]) -> Page:
    """Highlighted HTML is generated, and nobody edits it, so the change is made to the blocks as they read."""
    blocks = list(page.blocks)
    for index in {row.block for row in rows}:
        own = [row for row in rows if row.block == index]
        code = {"text": "\n".join(row.text for row in own), "lines": tuple(row.origin for row in own)}
        blocks[index] = blocks[index].model_copy(update=code)
    return page.model_copy(update={"blocks": tuple(blocks)})


def _renumbered(step: Step, draft: Draft) -> Step:
    origin = partial(draft.origin, step.page)
    shown = step.shown and step.shown.model_copy(
        update={"line": origin(step.shown.line), "end_line": origin(step.shown.end_line)}
    )
    lines = {"line": origin(step.line), "end_line": origin(step.end_line), "lines": tuple(map(origin, step.lines))}
    return step.model_copy(update={**lines, "shown": shown})
