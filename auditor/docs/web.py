"""Docs on a site, or on a preview of one."""

import copy
import html
import posixpath
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from auditor.config.values import origin_of
from auditor.docs import page_limits
from auditor.docs.cache import WebCache
from auditor.docs.guard import Guard
from auditor.docs.html_signs import markdown_alternate, refresh_target, refuse_if_unreadable
from auditor.docs.links import page_stem, resolve_link
from auditor.docs.parsing import format_of, parse_page
from auditor.docs.parsing.builder import Format
from auditor.docs.rendering import to_markdown
from auditor.errors import PageError
from auditor.page import Code, Page

if TYPE_CHECKING:
    from auditor.docs.fetching import Fetched, Fetcher, Transport

_MARKDOWN_FIRST = "text/markdown, text/html;q=0.9, */*;q=0.5"
_HTML_FIRST = "text/html, */*;q=0.5"
_PLAIN_FIRST = "text/markdown, text/plain, application/xml, */*;q=0.5"
_MARKUP: dict[str, Format] = {
    "application/x-ipynb+json": "notebook",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/x-rst": "rst",
}
_LOCATION = re.compile(r"<loc>([^<]+)</loc>")
_FOLDERS_TRIED = 4
_SITEMAPS_FOLLOWED = 3


class WebSource:
    def __init__(self, docs_url: str, guard: Guard, transport: "Transport | None", shared: WebCache) -> None:
        self.guard = guard
        self._docs_url = docs_url
        self._fetcher = cache(lambda: _fetcher(guard, transport, shared))
        self._sparing = False
        self._guides: dict[str, Page | None] = {}
        self._guides_lock = threading.Lock()

    def sparing(self) -> Self:
        """Returns a copy for background requests, which are given up when the site's rate limit is near."""
        source = copy.copy(self)
        source._sparing = True
        return source

    def start(self) -> str:
        return self._docs_url

    def load(self, url: str) -> Page:
        url = self.guard.checked(url)
        page = self._negotiated(url) or self._as_a_browser_gets_it(url)
        return (self._markdown_version(page) or page) if page.format == "html" else page

    def llms_txt(self) -> Page | None:
        with self._guides_lock:
            for url in self._beside_the_entry("llms.txt"):
                if url not in self._guides:
                    try:
                        fetched = self._extra(url)
                    except PageError:
                        return None
                    self._guides[url] = parse_page(fetched.text, fetched.url, format="markdown") if fetched else None
                if self._guides[url]:
                    return self._guides[url]
        return None

    def listing(self) -> list[str]:
        sitemap = next(filter(None, map(self._extra, self._beside_the_entry("sitemap.xml"))), None)
        urls = _locations(sitemap)
        if sitemap and "<sitemapindex" in sitemap.text:
            urls = [url for part in urls[:_SITEMAPS_FOLLOWED] for url in _locations(self._extra(part))]
        steps = set(enumerate(self._docs_url.split("/")))
        return sorted(urls, key=lambda url: -len(steps.intersection(enumerate(url.split("/")))))

    def _negotiated(self, url: str) -> Page | None:
        """Asks for the page as Markdown. Returns None if that may have given a worse answer than the HTML."""
        try:
            fetched = self._get(url, _MARKDOWN_FIRST)
        except PageError as error:
            if error.problem in ("not_found", "not_a_document"):
                return None
            raise
        page = self._page(fetched)
        if page.format != "html" and (page_stem(page.url) != page_stem(url) or _has_gaps(page)):
            return None
        return page

    def _as_a_browser_gets_it(self, url: str) -> Page:
        try:
            return self._page(self._get(url, _HTML_FIRST))
        except PageError as error:
            if error.problem == "not_found" and (other := self._other_spelling(url)):
                with suppress(PageError):
                    return self._page(self._get(other, _HTML_FIRST))
            raise

    def _other_spelling(self, url: str) -> str | None:
        # A site's Markdown may link to source files, where its built pages link to pages.
        if url.endswith((".md", ".mdx")):
            return page_stem(url)
        # Forgive a stray slash only in the user's own URL. A page's link with one is dead for people too.
        if url == self._docs_url:
            return url.removesuffix("/") if url.endswith("/") else f"{url}/"
        return None

    def _page(self, fetched: "Fetched") -> Page:
        for _ in range(page_limits.REDIRECTS):
            page = parse_page(fetched.text, fetched.url, format=_format(fetched))
            if page.format != "html":
                return page
            target = refresh_target(page)
            if target is None:
                refuse_if_unreadable(page)
                return page
            fetched = self._get(target, _HTML_FIRST)
        raise PageError(fetched.url, "unreachable", f"it redirects more than {page_limits.REDIRECTS} times")

    def _markdown_version(self, page: Page) -> Page | None:
        with suppress(PageError):
            url = markdown_alternate(page) or self._listed_markdown_url(page.url)
            if url and (fetched := self._extra(url)):
                markdown = parse_page(fetched.text, fetched.url, format=_format(fetched))
                return markdown if _says_the_same(markdown, page) else None
        return None

    def _listed_markdown_url(self, url: str) -> str | None:
        guide = self.llms_txt()
        listed = (link.url for link in guide.links) if guide else ()
        return next(
            (each for each in listed if each.endswith((".md", ".mdx")) and page_stem(each) == page_stem(url)), None
        )

    def _extra(self, url: str) -> "Fetched | None":
        """Fetches an optional file such as llms.txt, or returns None. Raises PageError only on a rate limit."""
        try:
            fetched = self._get(url, _PLAIN_FIRST, seconds=page_limits.EXTRAS_SECONDS)
        except PageError as error:
            if error.problem == "rate_limited":
                raise
            return None
        # Many sites answer every unknown path with their home page.
        return fetched if fetched.media_type != "text/html" and fetched.text.strip() else None

    def _get(self, url: str, accept: str, *, seconds: float | None = None) -> "Fetched":
        return self._fetcher().get(url, accept, seconds=seconds, sparing=self._sparing)

    def _beside_the_entry(self, name: str) -> Iterator[str]:
        """Yields the file's URL in each folder above the entry page, nearest first, since a host may serve many
        products.
        """
        if self.guard.allows(self._docs_url):
            path = urlsplit(self._docs_url).path
            folders = [part for part in (posixpath.dirname(path) if format_of(path) else path).split("/") if part]
            for depth in range(min(len(folders), _FOLDERS_TRIED - 1), -1, -1):
                yield "/".join([origin_of(self._docs_url), *folders[:depth], name])


def _fetcher(guard: Guard, transport: "Transport | None", shared: WebCache) -> "Fetcher":
    from auditor.docs.fetching import Fetcher  # Local docs need no HTTP library.

    return Fetcher(guard, transport, shared)


def _format(fetched: "Fetched") -> Format:
    by_name = format_of(fetched.url)
    if fetched.media_type in _MARKUP:
        return _MARKUP[fetched.media_type]
    if fetched.media_type in ("text/markdown", "text/x-markdown", "text/mdx"):
        return "mdx" if by_name == "mdx" else "markdown"
    if by_name or fetched.media_type == "text/plain":
        return by_name or "text"
    raise PageError(fetched.url, "not_a_document", f"it is {fetched.media_type or 'of no stated type'}")


def _locations(sitemap: "Fetched | None") -> list[str]:
    if sitemap is None:
        return []
    return [resolve_link(html.unescape(url.strip()), sitemap.url) for url in _LOCATION.findall(sitemap.text)]


def _has_gaps(page: Page) -> bool:
    return any(isinstance(block, Code) and block.unresolved for block in page.blocks)


def _says_the_same(markdown: Page, page: Page) -> bool:
    """True if the Markdown copy matches the HTML that people read. Generated copies go stale, or drop tabs."""

    def code(of: Page) -> list[list[str]]:
        return [block.text.split() for block in of.blocks if isinstance(block, Code)]

    def words(of: Page) -> set[str]:
        return set(re.findall(r"\w+", to_markdown(of).lower()))

    ours, theirs = words(page), words(markdown)
    return code(markdown) == code(page) and len(ours & theirs) >= 0.7 * len(ours | theirs)
