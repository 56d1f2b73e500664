"""Recognises a finding in another run, even after its line has moved or its site has changed."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import urlsplit

from auditor.config.values import is_url
from auditor.redaction import HIDDEN
from auditor.scorecard import Finding, Scorecard
from auditor.text import one_line

ENTRY_PAGE = "the entry page"


class Identity(NamedTuple):
    blame: str
    standing: str
    """`proven` or `fails`, or else its kind: an agent's workaround can change the kind of a failure."""
    page: str
    quote: str
    occurrence: int


def identified(card: Scorecard) -> dict[Identity, Finding]:
    seen: Counter[tuple[str, str, str, str]] = Counter()
    findings = {}
    for finding in card.findings:
        standing = "proven" if finding.proven else "fails" if finding.fails else finding.kind
        likeness = (finding.blame, standing, page_identity(finding.page or "", card), one_line(finding.quote))
        seen[likeness] += 1
        findings[Identity(*likeness, seen[likeness])] = finding
    return findings


def page_identity(page: str, card: Scorecard) -> str:
    """Returns a name for the page that is the same on a preview site and in production."""
    if page == next(iter(card.provenance.page_hashes), None):
        return ENTRY_PAGE
    # Brackets in a host would not parse.
    return urlsplit(page.replace(HIDDEN, "")).path if is_url(page) else page
