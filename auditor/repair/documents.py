"""The pages that the replay followed, read again from a draft."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from auditor.config import Audit
from auditor.diagnosis.agent.actions import actions_of
from auditor.diagnosis.agent.route import route_of
from auditor.docs.local import LocalSource
from auditor.docs.parsing import parse_page
from auditor.docs.sections import narrowed
from auditor.journey.event import Event
from auditor.page import Code, Heading, Page
from auditor.plan import draft_plan
from auditor.repair.edits import CannotEditError, Draft, Row, rows_of
from auditor.steps import Plan, Step


class Documents:
    def __init__(
        self, audit: Audit, base: Path, plans: Sequence[Plan], pages: Sequence[Page], events: Sequence[Event]
    ) -> None:
        self._target, self._path, self._plans, self._actions = (
            audit.target,
            audit.docs_path(base),
            plans,
            actions_of(events),
        )
        self.pages = pages
        self.route = route_of(plans, self._actions)
        self.untouched = Draft(cache(self._rows), {})

    def page(self, name: str) -> Page | None:
        """Returns None for a file that a page includes."""
        return next((page for page in self.pages if page.url == name), None)

    def steps(self, draft: Draft) -> list[Step]:
        """Plans the changed docs. Lines are numbered as in the user's copy, so that all replays can be compared."""
        pages = {page.url: self._parsed_again(page, draft) for page in self.pages}
        entry = self.pages[0]
        if entry.is_narrowed and entry.format != "html" and isinstance(entry.blocks[0], Heading):
            pages[entry.url] = narrowed(pages[entry.url], entry.blocks[0].anchor)
        entries, strict = self._target.blocks, bool(self._target.plan)
        plans = [
            draft_plan([pages[url] for url in plan.pages], entries, strict=strict and plan is self._plans[0])
            for plan in self._plans
        ]
        return [
            step if self._is_html(step.page) else _renumbered(step, draft) for step in route_of(plans, self._actions)
        ]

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
        if page and not page.local:
            return rows_of(page.source)
        assert self._path
        try:
            # As saved: a patch that touches the first line must know of a BOM.
            return rows_of((LocalSource(self._path).root / name).read_bytes().decode())
        except (OSError, UnicodeDecodeError) as error:
            raise CannotEditError from error

    def _parsed_again(self, page: Page, draft: Draft) -> Page:
        if page.format == "html":
            return _with_code(page, draft.rows(page.url))
        include = partial(_included, LocalSource(self._path), draft) if self._path and page.local else None
        return parse_page(draft.text(page.url), page.url, format=page.format, include=include)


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
