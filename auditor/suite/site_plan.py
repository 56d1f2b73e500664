"""Turns the pages and folders that a command names into one run, or into a suite with a run for each page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from auditor.config import Audit
from auditor.config.plan_entry import PlanEntry
from auditor.config.suite import Arm, reader_label
from auditor.config.values import is_url
from auditor.docs import Browser, WebCache, open_docs
from auditor.docs.changes import Changes
from auditor.docs.folders import is_excluded, pages_in
from auditor.docs.local import LocalSource
from auditor.errors import PageError, UsageError
from auditor.page import Page
from auditor.plan import draft_plan, ecosystem_for
from auditor.plan.entries import match_entries
from auditor.redaction import Redactor
from auditor.shared_installs import Install, install_of
from auditor.steps import Step
from auditor.suite.suite_plan import SuitePlan, cell_of, folder_name, outline_of
from auditor.summary import Gate, SiteOutline


class SitePage(NamedTuple):
    title: str
    """Its path from the folder of the command or the plan, or its URL."""
    audit: Audit
    docs: Browser
    source: LocalSource | None
    page: Page | None
    """None if it cannot be read."""


class SitePlan(NamedTuple):
    suite: SuitePlan
    browsers: dict[str, Browser]
    shared_installs: set[Install]


@dataclass(frozen=True)
class Docs:
    """The pages that a command or a plan names."""

    places: Sequence[str]
    """Files, folders and URLs."""
    audit: Audit
    """Has the options and the plan's entries for them all."""
    base: Path = Path()
    exclude: Sequence[str] = ()

    @property
    def is_a_site(self) -> bool:
        """True for several pages or a folder, unless they are followed in order. `FOLDER#section` is one page."""
        is_folder = (self.base / Path(self.places[0]).expanduser()).is_dir() and not is_url(self.places[0])
        return not self.audit.target.in_order and (len(self.places) > 1 or is_folder)

    def as_one_run(self, changes: Changes | None = None) -> Audit | None:
        """Returns the audit of a page or a tutorial. None for several pages, and where nothing has changed."""
        if self.is_a_site and len(self.pages) > 1:
            return None
        if changes and not self._changed(changes):
            return None
        return self.pages[0].audit if self.is_a_site else self.audit

    @cached_property
    def pages(self) -> list[SitePage]:
        """Each page once. In a site, each has an audit of its own, with the entries that are about it."""
        if not self.is_a_site:
            docs, path = open_docs(self.audit, self.base), self.audit.docs_path(self.base)
            try:
                read = docs.to_follow(self.audit.target)
            except PageError as error:
                raise UsageError(str(error)) from None
            return [SitePage(page.url, self.audit, docs, LocalSource(path) if path else None, page) for page in read]
        web, found = WebCache(), dict[object, SitePage]()
        for each in (each for place in self.places for each in self._pages_at(place, web)):
            source, page = each.source, each.page
            found.setdefault(source.root / page.url if source and page and not page.is_narrowed else each.title, each)
        if not found:
            which = " that is not excluded" if self.exclude else ""
            raise UsageError(f"there is no page in {', '.join(self.places)}{which}")
        return self._with_own_entries(list(found.values()))

    def as_suite(self, gate: Gate, changes: Changes | None = None) -> SitePlan:
        chosen = self._changed(changes) if changes else self.pages
        groups: dict[tuple[str, Install], list[SitePage]] = defaultdict(list)
        idle = []
        for each in chosen:
            plan = (
                draft_plan([each.page], each.audit.target.blocks, keys=each.audit.runtime.keys, strict=True)
                if each.page
                else None
            )
            if plan and not any(map(_is_to_run, plan.steps)):
                idle.append(each.title)
            else:
                groups[(ecosystem_for(plan).runtime, install_of(plan.steps)) if plan else ("", ())].append(each)
        runtime, named = self.audit.runtime, dict[str, SitePage]()
        # A sandbox is for one language, and keeps only the latest install. So pages that are alike run together.
        for each in (each for key in sorted(groups) for each in groups[key]):
            named[folder_name([each.title], taken=named)] = each
        reader = reader_label(runtime, {}) if runtime.has_agent else ""
        cells = [cell_of(Arm(reader, "", each.audit), self.base, name=n, title=each.title) for n, each in named.items()]
        scrub = Redactor().scrub
        site = SiteOutline(
            name=scrub(", ".join(self.places)),
            nothing_to_run=tuple(map(scrub, idle)),
            changed_since=scrub(changes.ref) if changes else "",
            unchanged=len(self.pages) - len(chosen),
        )
        suite = SuitePlan(
            outline=outline_of(cells, 1, gate).model_copy(update={"site": site}),
            audits={name: each.audit for name, each in named.items()},
            bases=dict.fromkeys(named, self.base),
            obstacles={},
        )
        shared = {install for (_, install), group in groups.items() if len(group) > 1}
        return SitePlan(suite, {name: each.docs for name, each in named.items()}, shared)

    def _changed(self, changes: Changes) -> list[SitePage]:
        if any(map(is_url, self.places)):
            raise UsageError("--changed-since: it takes files and folders, since Git cannot tell of a URL")
        changed = [
            each for each in self.pages if not (each.source and each.page) or changes.has_page(each.source, each.page)
        ]
        # A changed plan may change how any page is followed.
        plan = self.audit.target.plan
        return self.pages if plan and changes.has_file(self.base / plan) else changed

    def _pages_at(self, place: str, web: WebCache) -> Iterator[SitePage]:
        audit = _with_target(self.audit, name=place, docs_url=place, then_pages=())
        path, docs = audit.docs_path(self.base), open_docs(audit, self.base, shared=web)
        source = LocalSource(path) if path else None
        if path and source and path.is_dir():
            for name, page in pages_in(source, path.resolve(), self.exclude).items():
                is_inside = (source.root / name).is_relative_to(path.resolve())  # A link may lead elsewhere.
                title = Path(place, (source.root / name).relative_to(path.resolve())).as_posix() if is_inside else name
                own = _with_target(audit, name=title, start_page=name)
                yield SitePage(title, own, docs.starting_at(name), source, page)
        elif not (path and is_excluded(path.resolve(), self.base.resolve(), self.exclude)):
            page = None
            with suppress(PageError):
                page = docs.entry()
            yield SitePage(place, audit, docs, source, page)

    def _with_own_entries(self, pages: list[SitePage]) -> list[SitePage]:
        """An entry is lost only if no page of the site has its block."""
        entries, read = self.audit.target.blocks, [each.page for each in pages if each.page]
        try:
            # While a page cannot be read, nobody can tell whether an entry has lost its block.
            matches = match_entries(entries, read, strict=len(read) == len(pages))
        except UsageError as error:
            raise UsageError(f"{self.audit.target.plan}: {error}") from None
        names = Counter(page.url for page in read)
        matched = {(id(match.entry), match.place.page): match for match in matches}

        def is_about(entry: PlanEntry, page: Page) -> bool:
            match = matched.get((id(entry), page.url))
            # Occurrences are counted within each page, and outside a repository two pages may have one name.
            if entry.occurrence or names[page.url] > 1:
                is_loose = bool(match and match.is_loose and any(part is match.place.part for part in page.blocks))
                return is_loose or bool(match_entries([entry], [page], strict=False))
            return match is not None

        def own(page: Page | None) -> tuple[PlanEntry, ...]:
            return tuple(entry for entry in entries if page and is_about(entry, page))

        return [each._replace(audit=_with_target(each.audit, blocks=own(each.page))) for each in pages]


def _with_target(audit: Audit, **changes: object) -> Audit:
    return audit.model_copy(update={"target": audit.target.model_copy(update=changes)})


def _is_to_run(step: Step) -> bool:
    """True for a step that would be run, or reported as not tested. An address or an edit in words needs one such."""
    return step.kind not in ("visit", "words") and not (step.skip and step.skip.outcome == "not_applicable")
