"""Links on the path taken that lead nowhere, or to a page that an agent cannot read."""

import re
from collections.abc import Iterator, Sequence

from auditor.config.values import is_loopback, is_url
from auditor.diagnosis.contradictions.statements import Statement
from auditor.diagnosis.journey_facts import pages_read, start_of
from auditor.docs.parsing import format_of
from auditor.journey.event import Event, every
from auditor.journey.inspection_events import LinkFailed, LlmsTxtRead
from auditor.journey.run_events import PageFailed
from auditor.page import Link, Page
from auditor.scorecard import Finding

_REMEDIES = {
    "forbidden": "Let programs fetch that page, or put what the reader needs from it on this one.",
    "login_wall": "Serve that page without a login, or put what the reader needs from it on this one.",
    "javascript_shell": "Render that page on the server, or offer it as Markdown.",
}
# Templates, sample addresses, endpoints, and what a CDN rewrites in the browser.
_NO_PAGE = re.compile(r"[{}<>$*]|%7B|%3C|/:\w|\.\.\.|\b(your|my)[-_]|/cdn-cgi/|/(v\d+|graphql|mcp)/?$", re.I)
_ACCOUNT_PAGE = re.compile(
    r"log.?in|sign.?(in|up)|register|dashboard|console|account|settings|token|\bkeys?\b|billing|playground|\bapp\b",
    re.I,
)


def followable(page: Page) -> list[Link]:
    """The first link to each other page."""
    links: dict[str, Link] = {}
    for link in page.links:
        # The address of the reader's own server may happen to be that of the docs' preview.
        is_readers_own = is_url(link.url) and is_loopback(link.url) and link.url in page.source
        is_endpoint = link.text in ("", link.url) and re.search(r"\bapi\b", link.url)
        if not (is_readers_own or is_endpoint or _NO_PAGE.search(link.url) or _leaves_the_preview(link, page)):
            links.setdefault(_address(link.url), link)
    return [link for address, link in links.items() if address != _address(page.url)]


def link_findings(events: Sequence[Event]) -> Iterator[Finding]:
    pages = pages_read(events)
    read = {_address(page.url) for page in pages}
    failures: dict[str, list[LinkFailed | PageFailed]] = {}
    for event in events:
        if isinstance(event, LinkFailed | PageFailed) and _address(event.url) not in read:
            failures.setdefault(_address(event.url), []).append(event)
    from_source = format_of(start_of(events).audit.target.docs_url.partition("#")[0]) not in (None, "html")
    for page in [*pages, *(guide.page for guide in every(LlmsTxtRead, events))] if failures else []:
        for link in followable(page):
            can_be_judged = not (from_source and _needs_a_built_site(link, page))
            if can_be_judged and (failed := failures.pop(_address(link.url), [])):
                yield from _judged(link, page, failed)


def _judged(link: Link, page: Page, failures: list[LinkFailed | PageFailed]) -> Iterator[Finding]:
    last, ids = failures[-1], [failure.id for failure in failures]
    where, error = Statement(page.url, link.line, link.text or link.url), f"{link.url}: {last.detail}"
    if last.problem == "not_found":
        yield where.finding(
            "dead_link",
            ids,
            summary="This link leads nowhere.",
            error=error,
            suggestion="Point it to where that page is now, or remove it.",
            basis="The link is the page's own, and its target is within these docs.",
        )
    elif (
        last.problem in _REMEDIES
        and every(PageFailed, failures)
        and not _ACCOUNT_PAGE.search(f"{link.url} {link.text}")
    ):
        yield where.finding(
            "unreadable_page",
            ids,
            summary="The reader followed this link to a page that an agent cannot read.",
            error=error,
            suggestion=_REMEDIES[last.problem],
            basis="The link is the page's own, and the site gave no text for it.",
        )


def _leaves_the_preview(link: Link, page: Page) -> bool:
    """A preview of /docs/ does not serve the /pricing that will stand beside it."""
    folder = re.match(r"(https?://[^/]+)/[^/]+/(?=.)", page.url)
    if folder is None or not is_loopback(page.url) or link.url.startswith(folder[0]):
        return False
    return any(opening + link.url.removeprefix(folder[1]) in page.source for opening in "(\"'=")


def _needs_a_built_site(link: Link, page: Page) -> bool:
    """A host of raw files has no folders or routes, and its root is not the repository's."""
    is_relative = not page.local and link.url not in page.source
    is_beside = link.url.startswith(page.url.rpartition("/")[0])
    return is_relative and not (is_beside and format_of(link.url.partition("#")[0]) not in (None, "html"))


def _address(url: str) -> str:
    return re.sub(r"^https?:|#.*", "", url)
