"""`read_docs` and `search_docs` as a model sees them and the journey records them, whatever serves them."""

import difflib
from typing import NamedTuple

from auditor.config.values import is_url
from auditor.docs import Browser
from auditor.docs.crawl import Coverage, Gap, is_source_listing
from auditor.docs.rendering import has_generated_text, parts
from auditor.errors import PageError
from auditor.journey.agent_events import DocsSearched
from auditor.journey.log import Journey
from auditor.journey.run_events import PageFailed, PageRead
from auditor.page import Page
from auditor.text import count

_MAX_COMPARED_LENGTH = 300
_GENERATED = "\n[The built site adds text from docstrings here. That is a limit of this audit, not a finding.]"
_GAPS: dict[Gap, str] = {
    "rate_limit": "the site limits how many pages we may ask for",
    "page_limit": "it stopped at its page limit",
    "size_limit": "it stopped at its size limit",
    "time_limit": "it stopped at its time limit",
    "unreadable": "some pages could not be read",
}


class Outcome(NamedTuple):
    ok: bool
    text: str


class DocsTools:
    """The docs tools of one run. Their results are redacted. The entry page must have been recorded already."""

    def __init__(self, docs: Browser, journey: Journey, entry: Page, *, hides_source: bool = False) -> None:
        self._docs, self._journey, self._hides_source = docs, journey, hides_source
        self._entry = entry
        self._read = [entry]
        self._quoted: set[str] = set()
        # Parts of the section that the audit names are not parts of the whole page, so it needs an address of its own.
        self._entry_address = f"{entry.url}#this-section" if _is_section(entry, docs) else entry.url

    def entry(self) -> str:
        text = self._show(self._entry, self._entry_address, 1).text
        return text if self._entry_address == self._entry.url else f"Follow this section of {self._entry.url}.\n{text}"

    def read_docs(self, url: str, part: int = 1) -> Outcome:
        if url == self._entry_address:
            return self._show(self._entry, url, part)
        try:
            page = self._docs.read(url)
            if self._hides_source and is_source_listing(page.url):
                raise PageError(page.url, "refused", "the product's source is not part of its docs")
        except PageError as error:
            asked = url.strip() if is_url(url) else error.url  # A link is known by its address before any redirect.
            self._journey.record(PageFailed(url=asked, problem=error.problem, detail=error.detail))
            ours = (
                ". That is a limit of this audit, not a finding; go on without it."
                if error.problem in ("refused", "rate_limited")
                else ""
            )
            return self._outcome(False, f"Could not read {error}{ours}")
        if page not in self._read:
            self._read.append(page)
            self._journey.record(PageRead(page=page))
        return self._show(page, page.url, part)

    def search_docs(self, query: str) -> Outcome:
        hits, coverage = self._docs.search(query), self._docs.coverage
        urls = tuple(hit.url for hit in hits)
        self._journey.record(DocsSearched(query=query, results=urls, partial=bool(coverage.gap)))
        found = [f"{hit.url} (part {hit.part}): {hit.heading or hit.title}\n  {hit.snippet}" for hit in hits]
        under = f" under {coverage.section}" if coverage.section else ""
        if coverage.gap:
            found = [
                *(found or ["Nothing was found in the pages that were searched."]),
                _gap_note(coverage, coverage.gap),
            ]
        elif not hits:
            found = [f"No page{under} matches. Try other words, or follow a link."]
        elif set(urls) <= {page.url for page in self._read}:
            found.append(f"[No page{under} that you have not opened matches.]")
        return self._outcome(True, "\n".join(found))

    def acknowledge_finding(self, quote: str) -> str:
        """Answers `report_finding` with where the quote is, or how to correct the quote."""
        words = _squeezed(quote)
        for page in self._read:
            if words and any(words in _squeezed(text) for text in (page.source, *parts(page))):
                again = ", in place of your earlier report with that quote" if words in self._quoted else ""
                self._quoted.add(words)
                return f"Recorded against {page.url}{again}."
        lines = {line.strip() for page in self._read for part in parts(page) for line in part.split("\n")}
        closest = difflib.get_close_matches(words[:_MAX_COMPARED_LENGTH], lines, n=1) if words else []
        advice = f"The closest line is: {closest[0]}" if closest else "Copy one line exactly."
        return self._journey.redactor.hide(f"That quote is on no page you have read, so report it again. {advice}")

    def _show(self, page: Page, address: str, part: int) -> Outcome:
        texts = parts(page)
        if not 1 <= part <= len(texts):
            return self._outcome(False, f"{address} has no part {part}: its parts are 1 to {len(texts)}.")
        position = f", part {part} of {len(texts)}" if len(texts) > 1 else ""
        more = f'\n[Continues: read_docs(url="{address}", part={part + 1})]' if part < len(texts) else ""
        note = _GENERATED if has_generated_text(page) else ""
        return self._outcome(True, f"[Page {address}{position}]\n{texts[part - 1]}{note}{more}")

    def _outcome(self, ok: bool, text: str) -> Outcome:
        return Outcome(ok, self._journey.redactor.hide(text))


def _gap_note(coverage: Coverage, gap: Gap) -> str:
    return (
        f"[The search covered only {count(coverage.pages, 'page')}, since {_GAPS[gap]}. "
        "Others may match: follow links. That is a limit of this audit, not a finding.]"
    )


def _is_section(entry: Page, docs: Browser) -> bool:
    try:
        return docs.read(entry.url) != entry
    except PageError:  # A file whose name holds a # cannot be linked to.
        return False


def _squeezed(text: str) -> str:
    return " ".join(text.split())
