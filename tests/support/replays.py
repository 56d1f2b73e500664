"""Pages followed by the literal reader in real sandboxes."""

import textwrap

import pytest


def page_of(text, url="README.md"):
    from auditor.docs.parsing import parse_page

    return parse_page(textwrap.dedent(text).lstrip("\n"), url)


@pytest.fixture
def follow(open_workspaces, journey):
    """`follow(markdown, **runtime)` replays and confirms the page offline, and returns the events."""
    from auditor.config import Audit, Runtime, Target
    from auditor.journey.event import READER
    from auditor.journey.run_events import PageRead, RunEnded
    from auditor.readers.literal import LiteralReader
    from auditor.stops import Stop
    from tests.support.journeys import beginning

    def follow_page(text, **runtime):
        page = page_of(text)
        audit = Audit(target=Target(name="Test", docs_url=page.url), runtime=Runtime(**{"network": "none", **runtime}))
        workspaces = open_workspaces(audit)
        journey.record(beginning().model_copy(update={"audit": audit}))
        journey.record(PageRead(page=page))
        with workspaces.open(READER) as workspace:
            LiteralReader(audit, workspaces).follow(page, workspace)
        journey.record(RunEnded(stop=Stop.FINISHED))
        return journey.events

    return follow_page
