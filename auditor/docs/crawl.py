"""A bounded walk over the entry page's own section of the docs, nearest pages first."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from auditor.config.values import is_url, origin_of
from auditor.docs import page_limits
from auditor.docs.links import page_stem
from auditor.docs.source import DocsSource
from auditor.errors import PageError
from auditor.page import Page
from auditor.threads import in_background

_AT_ONCE = 4
_NOT_PAGES = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".zip", ".gz", ".whl", ".json", ".py", ".js", ".ipynb"}
_COPIES_OF_PAGES = ("llms-full.txt", "/_sources/")
_NOTHING_TO_SEARCH = ("not_found", "not_a_document", "refused")

Gap = Literal["rate_limit", "page_limit", "size_limit", "time_limit", "unreadable"]


class Coverage(NamedTuple):
    """What a search looks through."""

    pages: int
    section: str
    """The URL prefix under which a site's pages were looked for. Empty for local docs."""
    gap: Gap | None
    """Why some pages there were left out, if any were."""


class Crawl:
    def __init__(
        self,
        entry: Page,
        home: DocsSource,
        load: Callable[[str], Page],
        checked: Callable[[str], str | None],
        *,
        across_sections: bool = False,
    ) -> None:
        """`checked` returns a link's normalised form, or None for one that may not be read."""
        self._across_sections = across_sections
        self._entry, self._home, self._load, self._checked = entry, home, load, checked
        self._pages = {entry.url: entry}
        self._seen = {_identity(entry.url)}
        self._sections: dict[str, str] = {}
        """The URL prefix to crawl, for each origin."""
        self._in_llms_txt: dict[str, str] = {}
        self._gap: Gap | None = None

    def run(self) -> tuple[list[Page], Coverage]:
        listed = self._listed()
        waiting = deque(self._new(link.url for link in self._entry.links))
        waiting.extend(islice(self._new(listed), page_limits.CRAWL_PAGES))
        unfollowed = deque[Page]()
        deadline = time.monotonic() + page_limits.CRAWL_SECONDS
        tried = 1
        while waiting or unfollowed:
            if not waiting:
                waiting.extend(self._new(link.url for link in unfollowed.popleft().links))
            elif limit := self._limit_reached(tried, deadline):
                self._gap = limit
                break
            else:
                batch = [waiting.popleft() for _ in range(min(_AT_ONCE, len(waiting), page_limits.CRAWL_PAGES - tried))]
                tried += len(batch)
                unfollowed.extend(self._loaded(batch, deadline))
        section = "" if self._entry.local else self._sections[origin_of(self._entry.url)]
        return list(self._pages.values()), Coverage(len(self._pages), section, self._gap)

    def _listed(self) -> Iterable[str]:
        """Returns the pages that llms.txt lists, or if it lists none in this section, those of the sitemap."""
        entry, guide = self._entry, self._home.llms_txt()
        guided = list(self._readable(link.url for link in guide.links)) if guide else []
        if entry.local:
            return chain(guided, self._home.listing())
        if guide:  # It is searched too, since it leads to other sections at no cost.
            self._pages.setdefault(guide.url, guide)
            self._seen.add(_identity(guide.url))
        self._in_llms_txt = {_identity(url): url for url in guided}
        known = [*self._readable(link.url for link in entry.links), *guided, *([guide.url] if guide else [])]
        listed = guided
        if not any(url.startswith(_section_of(entry.url, known)) for url in guided):
            try:
                listed = [*guided, *self._readable(self._home.listing())]
            except PageError:
                self._gap = "rate_limit"
        self._sections[origin_of(entry.url)] = _section_of(entry.url, [*known, *listed])
        return listed

    def _readable(self, links: Iterable[str]) -> Iterator[str]:
        return filter(None, (self._checked(link.partition("#")[0]) for link in links if _may_be_a_page(link)))

    def _new(self, links: Iterable[str]) -> Iterator[str]:
        for url in self._readable(links):
            if _identity(url) not in self._seen and (self._across_sections or self._is_in_section(url)):
                self._seen.add(_identity(url))
                yield self._in_llms_txt.get(_identity(url), url)

    def _is_in_section(self, url: str) -> bool:
        """True if the URL is in the section being crawled. On another origin, the first link there sets the section."""
        return not is_url(url) or f"{url}/".startswith(self._sections.setdefault(origin_of(url), _section_of(url, [])))

    def _limit_reached(self, tried: int, deadline: float) -> Gap | None:
        if self._gap == "rate_limit":
            return self._gap
        if tried >= page_limits.CRAWL_PAGES:
            return "page_limit"
        if sum(len(page.source) for page in self._pages.values()) >= page_limits.CRAWL_CHARACTERS:
            return "size_limit"
        return "time_limit" if time.monotonic() >= deadline else None

    def _loaded(self, urls: list[str], deadline: float) -> Iterator[Page]:
        for future in [in_background(partial(self._load, url)) for url in urls]:
            try:
                page = future.result(max(0, deadline - time.monotonic()))
            except TimeoutError:
                self._gap = self._gap or "time_limit"
            except PageError as error:
                if error.problem == "rate_limited":
                    self._gap = "rate_limit"
                elif error.problem not in _NOTHING_TO_SEARCH:
                    self._gap = self._gap or "unreadable"
            else:
                if self._pages.setdefault(page.url, page) is page and page is not self._entry:
                    yield page


def is_source_listing(url: str) -> bool:
    """True for a page on which Sphinx or rustdoc shows the product's code."""
    return "/_modules/" in f"/{url}" or url.endswith(".rs.html")


def _section_of(url: str, known: Iterable[str]) -> str:
    """Returns the folder that holds a page. A page with other pages below it is the front page of its own folder."""
    address = url.partition("?")[0]
    own = f"{page_stem(address)}/"
    is_front_page = any(other.startswith(own) and page_stem(other.partition("?")[0]) != own[:-1] for other in known)
    if is_front_page or own == f"{origin_of(url)}/" or address.endswith("/index"):
        return own
    return own[: own.rindex("/", 0, -1) + 1]


def _identity(url: str) -> str:
    """Returns a key that is the same for a site's page and its Markdown copy."""
    return page_stem(url) if is_url(url) else url


def _may_be_a_page(link: str) -> bool:
    url = link.partition("#")[0]
    suffix = PurePosixPath(url).suffix.lower()
    # On a site, a notebook is a large download of a page that is there anyway.
    is_a_page = suffix not in _NOT_PAGES or (suffix == ".ipynb" and not is_url(url))
    return is_a_page and not is_source_listing(url) and not any(mark in url for mark in _COPIES_OF_PAGES)
