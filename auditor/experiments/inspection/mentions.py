"""Looks through the docs for the names that a reference solution needs."""

from collections.abc import Iterator, Sequence

from auditor.docs import Browser
from auditor.docs.rendering import has_generated_text
from auditor.journey.inspection_events import NamesSearched
from auditor.page import Code, Page
from auditor.text import find_word


def search_for_names(names: Sequence[str], docs: Browser) -> NamesSearched:
    pages, gap = docs.all_pages()
    mentions = {name: next((place for page in pages for place in _places(name, page)), "") for name in names}
    is_partial = bool(gap) or any(map(_lacks_some_text, pages))
    return NamesSearched(mentions=mentions, pages=len(pages), is_partial=is_partial)


def _places(name: str, page: Page) -> Iterator[str]:
    # The blocks hold what a page includes, and code that highlighting has not cut up.
    texts = [(block.line, block.text) for block in page.blocks]
    if page.format != "html":
        texts[:0] = enumerate(page.source.split("\n"), 1)
    return (f"{page.url}:{line}" for line, text in texts if find_word(name, text.replace("\\_", "_")))


def _lacks_some_text(page: Page) -> bool:
    has_lost_an_include = any(isinstance(block, Code) and block.unresolved for block in page.blocks)
    return has_lost_an_include or has_generated_text(page)
