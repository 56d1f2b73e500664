"""Looks through the docs for the names that a reference solution needs."""

import re
from collections.abc import Iterator, Sequence

from auditor.docs import Browser
from auditor.journey.inspection_events import NamesSearched
from auditor.page import Code, Page
from auditor.text import find_word

# Sphinx and MyST put docstrings here when the site is built.
_AUTODOC = re.compile(r"^[ \t]*(?:\.\. auto\w+::|[`:]{3,}\{auto\w+\})", re.MULTILINE)
_COLONS = re.compile(r"^:::+ *(\S*)", re.MULTILINE)


def search_for_names(names: Sequence[str], docs: Browser) -> NamesSearched:
    pages = docs.all_pages()
    mentions = {name: next((place for page in pages for place in _places(name, page)), "") for name in names}
    is_partial = bool(docs.coverage.gap) or any(map(_lacks_some_text, pages))
    return NamesSearched(mentions=mentions, pages=len(pages), is_partial=is_partial)


def _places(name: str, page: Page) -> Iterator[str]:
    # The blocks hold what a page includes, and code that highlighting has not cut up.
    texts = [(block.line, block.text) for block in page.blocks]
    if page.format != "html":
        texts[:0] = enumerate(page.source.split("\n"), 1)
    return (f"{page.url}:{line}" for line, text in texts if find_word(name, text.replace("\\_", "_")))


def _lacks_some_text(page: Page) -> bool:
    has_lost_an_include = any(isinstance(block, Code) and block.unresolved for block in page.blocks)
    # So does mkdocstrings, whose `::: name`, unlike a note's, is never closed.
    names = _COLONS.findall(page.source)
    return has_lost_an_include or bool(_AUTODOC.search(page.source)) or len(names) > 2 * names.count("")
