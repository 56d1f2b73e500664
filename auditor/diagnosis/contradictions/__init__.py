"""Where a page disagrees with its installed package, with llms.txt, or with its own site. Nothing here is proven."""

from collections.abc import Sequence

from auditor.diagnosis.contradictions.broken_links import link_findings
from auditor.diagnosis.contradictions.guide import guide_findings
from auditor.diagnosis.contradictions.product import product_findings
from auditor.diagnosis.journey_facts import pages_read
from auditor.journey.event import Event
from auditor.scorecard import Finding


def contradiction_findings(events: Sequence[Event]) -> list[Finding]:
    if not (pages := pages_read(events)):
        return []
    return [*product_findings(pages[0], events), *guide_findings(pages[0], events), *link_findings(events)]
