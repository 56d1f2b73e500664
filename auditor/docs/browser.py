"""Reads and searches one audit's docs. Any number of runs may share a browser."""

import copy
import posixpath
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from auditor import addresses
from auditor.config.tables import Audit, Target
from auditor.config.values import is_url
from auditor.docs.cache import WebCache
from auditor.docs.crawl import Coverage, Crawl, Gap
from auditor.docs.folders import MAX_PAGES_IN_ORDER, Route, route_of
from auditor.docs.guard import Guard
from auditor.docs.links import is_external, resolve_link
from auditor.docs.local import LocalSource
from auditor.docs.navigation.next_links import next_link
from auditor.docs.search import Hit, Index
from auditor.docs.sections import narrowed
from auditor.docs.source import DocsSource
from auditor.docs.web import WebSource
from auditor.errors import PageError, UsageError
from auditor.page import Page

if TYPE_CHECKING:
    from auditor.docs.fetching import Transport


def open_docs(
    audit: Audit,
    base: Path,
    *,
    resolver: addresses.Resolver = addresses.resolve,
    transport: "Transport | None" = None,
    shared: WebCache | None = None,
) -> "Browser":
    """Returns a browser for the audit's docs, without fetching anything yet. `base` is the TOML file's folder."""
    location = audit.target.docs_url
    guard = Guard(location, audit.target.origins, resolver, is_check=audit.is_check)
    web = WebSource(location.partition("#")[0], guard, transport, shared or WebCache())
    path = audit.docs_path(base)
    if path is None:
        return Browser(web, web, section=location.partition("#")[2])
    # A file's own name may hold a #.
    section = Path(location).name.removeprefix(path.name).partition("#")[2]
    source, target = LocalSource(path), audit.target
    try:
        route = route_of(source, path, target, base) if target.in_order else None
    except PageError as error:
        raise UsageError(str(error)) from None
    if route:
        start, _, section = route.pages[0].partition("#")
        return Browser(source, web, section=section, start=start, route=route)
    return Browser(source, web, section=section, start=target.start_page or "")


class Browser:
    def __init__(
        self, home: DocsSource, web: WebSource, *, section: str = "", start: str = "", route: Route | None = None
    ) -> None:
        self.route = route
        """For a tutorial that names a folder."""
        self._home, self._start = home, start
        self._web, self._sparing_web = web, web.sparing()
        self._section = section
        self._outcomes: dict[str, Page | PageError] = {}
        self._loading: dict[str, threading.Lock] = {}
        self._links_shown: set[str] = set()
        self._index: Index | None = None
        self._coverage = Coverage(0, "", None)
        self._index_lock = threading.Lock()

    def entry(self) -> Page:
        page = self._whole_entry()
        return narrowed(page, self._section) if self._section else page

    def starting_at(self, page: str) -> "Browser":
        """Returns a browser for another page of the same folder. What either reads is parsed once for both."""
        other = copy.copy(self)
        other._start, other._index, other._index_lock = page, None, threading.Lock()
        return other

    def to_follow(self, target: Target) -> list[Page]:
        """Returns the pages of the target that the browser was opened for, in the order in which to follow them."""
        if self.route:
            return self.in_order(self.route.pages[1:], are_names=True)
        return self._by_next_links() if target.in_order and not target.then_pages else self.in_order(target.then_pages)

    def in_order(self, links: Sequence[str], *, are_names: bool = False) -> list[Page]:
        """Returns the entry page, and then the pages or sections that these links from it lead to."""
        pages = [entry := self.entry()]
        for link in links:
            address, _, section = link.partition("#")
            page = self._load(address) if are_names else self.read(link, base=entry.url)
            pages.append(narrowed(page, section) if section else page)
        return pages

    def read(self, link: str, *, base: str | None = None, sparing: bool = False) -> Page:
        """Returns the whole page that a link leads to, from `base` or else from the entry page.

        With `sparing`, the request is given up if the site's rate limit is near.
        """
        failures = []
        for url in self._readings(link.strip(), base):
            try:
                return self._load(url, sparing=sparing)
            except PageError as error:
                failures.append(error)
        raise failures[0]

    def search(self, query: str) -> list[Hit]:
        with self._index_lock:
            if self._index is None or self._coverage.gap == "rate_limit":
                pages, self._coverage = self._crawl()
                if self._index:
                    self._index.close()
                self._index = Index(pages)
            return self._index.search(query)

    def all_pages(self) -> tuple[list[Page], Gap | None]:
        """Returns the pages of every section that may be read, and why some were left out, if any were."""
        own, _ = self._crawl()  # First, so that the page limit does not cost the entry page's own section.
        others, coverage = self._crawl(across_sections=True)
        return list({page.url: page for page in [*own, *others]}.values()), coverage.gap

    @property
    def coverage(self) -> Coverage:
        """What the latest search looked through."""
        return self._coverage

    def llms_txt(self) -> Page | None:
        return self._home.llms_txt()

    def close(self) -> None:
        """Frees the search index, without waiting for a crawl under way, so that an interrupted run ends at once."""
        if self._index_lock.acquire(blocking=False):
            if self._index:
                self._index.close()
            self._index = None
            self._index_lock.release()

    def _crawl(self, *, across_sections: bool = False) -> tuple[list[Page], Coverage]:
        load = partial(self._load, sparing=True)
        return Crawl(self._whole_entry(), self._home, load, self._checked, across_sections=across_sections).run()

    def _whole_entry(self) -> Page:
        return self._load(self._start or self._home.start())

    def _by_next_links(self) -> list[Page]:
        """Follows "next" links for as long as they stay in the entry page's folder."""
        pages, page = [self.entry()], self._whole_entry()
        folder = posixpath.join(posixpath.dirname(page.url), "")
        while (link := next_link(page)) and is_url(link) == is_url(page.url):
            if is_url(link) and not link.startswith(folder):
                break
            page = self.read(link, base=page.url)
            if not page.url.startswith(folder) or any(page.url == each.url for each in pages):
                break
            if len(pages) == MAX_PAGES_IN_ORDER:
                raise UsageError(f'a tutorial has {MAX_PAGES_IN_ORDER} pages at most, and the "next" links go on')
            pages.append(page)
        return pages

    def _readings(self, link: str, base: str | None) -> list[str]:
        """Returns the addresses that a link may mean. A local one may be relative to the page, or to the docs' root."""
        if is_url(link):
            return [link.partition("#")[0]]
        origin = base or self._whole_entry().url
        address = link.partition("#")[0]
        relative = resolve_link(address, origin)
        if is_url(origin) or is_external(link) or not address:
            return [relative]
        if base is None:
            return [address] if address in self._links_shown else [address, relative]
        page = self._outcomes.get(base)
        if isinstance(page, Page) and any(shown.url == link for shown in page.links):
            return [address]
        return [relative, address]

    def _load(self, url: str, *, sparing: bool = False) -> Page:
        with self._loading.setdefault(url, threading.Lock()):
            if url not in self._outcomes:
                self._outcomes[url] = self._attempt(url, self._sparing_web if sparing else self._web)
        outcome = self._outcomes[url]
        if isinstance(outcome, PageError):
            raise PageError(outcome.url, outcome.problem, outcome.detail)
        return outcome

    def _attempt(self, url: str, web: WebSource) -> Page | PageError:
        """Loads a page. A permanent failure is returned, so that it can be cached; a temporary one is raised."""
        try:
            page = (web if is_external(url) else self._home).load(url)
        except PageError as error:
            if error.problem in ("unreachable", "rate_limited"):
                raise
            return error
        self._outcomes.setdefault(page.url, page)
        self._links_shown.update([link.url.partition("#")[0] for link in page.links])
        return page

    def _checked(self, url: str) -> str | None:
        with suppress(PageError):
            return self._web.guard.checked(url) if is_external(url) else url
        return None
