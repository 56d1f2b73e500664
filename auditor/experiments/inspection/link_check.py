"""Tries the entry page's links, and fetches llms.txt."""

import re
import time
from collections import deque
from contextlib import suppress

from auditor.diagnosis.contradictions.broken_links import followable
from auditor.docs import Browser
from auditor.errors import PageError, RunEndedError
from auditor.journey.inspection_events import LinkFailed, LlmsTxtRead
from auditor.journey.log import Journey
from auditor.page import Link, Page
from auditor.threads import in_background

MAX_LINKS = 40
SECONDS = 15
_AT_ONCE = 4


def inspect_links(entry: Page, docs: Browser, journey: Journey) -> None:
    """Records the page's broken links, in the page's order, and its llms.txt. Returns within `SECONDS`."""
    deadline = time.monotonic() + SECONDS
    guide = in_background(docs.llms_txt)
    failures = _failures(followable(entry), entry, docs, deadline)
    with suppress(RunEndedError):
        with suppress(TimeoutError, PageError):
            if page := guide.result(max(0, deadline - time.monotonic())):
                journey.record(LlmsTxtRead(page=page))
                failures += _failures(
                    [link for link in followable(page) if _stands_for(link, entry)], page, docs, deadline
                )
        for failure in failures:
            journey.record(failure)


def _failures(links: list[Link], page: Page, docs: Browser, deadline: float) -> list[LinkFailed]:
    waiting = deque(links)
    tried: dict[Link, PageError | None] = {}

    def work() -> None:
        with suppress(IndexError):
            while len(tried) < MAX_LINKS and time.monotonic() < deadline:
                link = waiting.popleft()
                tried[link] = None
                try:
                    docs.read(link.url, base=page.url, sparing=True)
                except PageError as error:
                    tried[link] = error
                    if error.problem == "refused":  # No request was made, so it does not count.
                        del tried[link]

    for worker in [in_background(work) for _ in links[:_AT_ONCE]]:
        with suppress(TimeoutError):
            worker.result(max(0, deadline - time.monotonic()))
    errors = ((link, tried.get(link)) for link in links)
    return [LinkFailed(url=link.url, problem=error.problem, detail=error.detail) for link, error in errors if error]


def _stands_for(link: Link, entry: Page) -> bool:
    return link.text.casefold() == entry.title.casefold() or _name(link.url) == _name(entry.url)


def _name(url: str) -> str:
    return re.sub(r"(/index)?(\.\w+)*/?(#.*)?$", "", url).rpartition("/")[2].lower()
