"""Reads and searches one audit's docs. Any number of runs may share a browser."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from auditor import addresses
from auditor.config.tables import Audit
from auditor.config.values import is_url
from auditor.docs.cache import WebCache
from auditor.docs.crawl import Coverage, Crawl
from auditor.docs.guard import Guard
from auditor.docs.links import is_external, resolve_link
from auditor.docs.local import LocalSource
from auditor.docs.search import Hit, Index
from auditor.docs.sections import narrowed
from auditor.docs.source import DocsSource
from auditor.docs.web import WebSource
from auditor.errors import PageError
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
    return Browser(LocalSource(path), web, section=section)


class Browser:
    def __init__(self, home: DocsSource, web: WebSource, *, section: str = "") -> None:
        self._home = home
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

    def in_order(self, links: Sequence[str]) -> list[Page]:
        """Returns the entry page, and then the pages or sections that these links from it lead to."""
        pages = [entry := self.entry()]
        for link in links:
            page, section = self.read(link, base=entry.url), link.partition("#")[2]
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
                load = partial(self._load, sparing=True)
                pages, self._coverage = Crawl(self._whole_entry(), self._home, load, self._checked).run()
                if self._index:
                    self._index.close()
                self._index = Index(pages)
            return self._index.search(query)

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

    def _whole_entry(self) -> Page:
        return self._load(self._home.start())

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
