"""Decides whether stored runs are still valid for the docs as they are now."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.diagnosis.journey_facts import pages_read
from auditor.docs import Browser
from auditor.errors import PageError, UsageError
from auditor.journey.event import Event, every
from auditor.journey.inspection_events import LinkFailed, LlmsTxtRead
from auditor.journey.run_events import PageFailed
from auditor.page import Code, Page
from auditor.redaction import Redactor


def change_since(events: Sequence[Event], docs: Browser, redactor: Redactor) -> str | None:
    """Says which page differs from the journey's copy. `redactor` must know the secrets that the run knew."""
    guides = [read.page for read in every(LlmsTxtRead, events)]
    try:
        for index, then in enumerate(pages_read(events)):
            if _differs(then, docs.read(then.url) if index else docs.entry(), redactor.scrub):
                return f"{then.url}, or a file that it includes, has changed"
        for then in guides:
            if not (now := docs.llms_txt()) or _differs(then, now, redactor.scrub):
                return f"{then.url} has changed"
    except PageError as error:
        return f"{error.url} cannot be read again ({error.detail})"
    for failure in events:
        if isinstance(failure, LinkFailed | PageFailed) and failure.problem == "not_found":
            with suppress(PageError):
                docs.read(failure.url)
                return f"{failure.url} was missing, and is there now"
    return None


def redactor_for(runtime: Runtime, credentials: Callable[[Runtime], Credentials]) -> Redactor:
    """Returns a redactor for the run's secrets, or an empty one if they are no longer set."""
    try:
        return Redactor(credentials(runtime).values)
    except UsageError:
        return Redactor()


def _differs(then: Page, now: Page, scrub: Callable[[str], str]) -> bool:
    return _texts(then) != [scrub(text) for text in _texts(now)]


def _texts(page: Page) -> list[str]:
    """Returns the texts by which to compare a page. A site's raw HTML is left out, since it varies between requests."""
    labels = [label for block in page.blocks if isinstance(block, Code) for label in (block.language, block.title)]
    source = [] if page.format == "html" and not page.local else [page.source]
    return [*source, *labels, *(block.text for block in page.blocks)]
