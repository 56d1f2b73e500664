"""Whether the agent had to hunt for what it needed, or was kept from it."""

from collections.abc import Sequence

from auditor.diagnosis.agent.tracing import traces_of
from auditor.diagnosis.journey_facts import pages_read
from auditor.docs.links import page_stem
from auditor.journey.agent_events import DocsSearched
from auditor.journey.event import Event, every
from auditor.journey.run_events import PageFailed, PageRead
from auditor.scorecard import Finding
from auditor.text import count

_MAX_LOOKUPS = 4
"""Searches and other pages before the one that helped."""


def hard_to_find(events: Sequence[Event]) -> Finding | None:
    """Only a page that a step was then taken from counts: browsing for its own sake says nothing of the docs."""
    entry, *_ = pages_read(events)
    reads, searches = every(PageRead, events)[1:], every(DocsSearched, events)
    at_hand = {entry.url, *(link.url.partition("#")[0] for link in entry.links)}
    for trace in traces_of(events):
        found = next((read for read in reads if read.page.url == trace.page and trace.page not in at_hand), None)
        pages = [read.id for read in reads if found and read.id < found.id]
        queries = [search.id for search in searches if found and search.id < found.id and not search.partial]
        if found and len(pages) + len(queries) >= _MAX_LOOKUPS:
            return Finding(
                kind="hard_to_find",
                blame="docs",
                page=trace.page,
                line=trace.line,
                end_line=trace.line,
                quote=found.page.source.split("\n")[(trace.line or 1) - 1].strip()[:300],
                summary=f"The reader needed this, and found it only after {count(len(pages), 'other page')} "
                f"and {count(len(queries), 'use')} of search.",
                suggestion=f"Put this step on {entry.url}, or link to it from there.",
                basis="Counted from the journey; another reader may find it sooner.",
                events=tuple(sorted([*pages, *queries, found.id])),
            )
    return None


def rate_limited_page(events: Sequence[Event]) -> Finding | None:
    """A page that the agent asked for and never got, because we had asked its site for too many."""
    read = {page_stem(page.url) for page in pages_read(events)}
    for failure in every(PageFailed, events):
        if failure.problem == "rate_limited" and page_stem(failure.url.partition("#")[0]) not in read:
            return Finding(
                kind="blocked",
                blame="environment",
                summary="The reader could not get a page, because of the site's rate limit.",
                error=f"{failure.url}: {failure.detail}",
                suggestion="Run it again in a few minutes.",
                events=(failure.id,),
            )
    return None
