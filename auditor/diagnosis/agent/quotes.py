"""Finds words on the pages that were read."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from auditor.page import Code, Page, Prose

TESTED_BY_RUNNING = ("broken_example", "wrong_output", "missing_prerequisite", "stale", "version_mismatch")
"""The kinds of finding that running a step can bear out or refute."""
_WORDS_OF_AN_ECHO = 4
_MIN_QUOTE_LENGTH = 6
_MAX_QUOTE_LENGTH = 2000


class Passage(NamedTuple):
    page: str
    line: int
    end_line: int
    text: str


def locate(quote: str, pages: Sequence[Page]) -> Passage | None:
    """Spacing aside, the words must be the page's own. A very short quote, such as `42`, must be a whole line."""
    if not 0 < len(quote.strip()) <= _MAX_QUOTE_LENGTH:
        return None
    pattern = r"\s+".join(map(re.escape, quote.split()))
    words = re.compile(pattern if len(quote.strip()) >= _MIN_QUOTE_LENGTH else rf"(?m)^{pattern}$")
    for page in pages:
        for source, lines, text in _texts(page):
            if found := words.search(text):
                first, last = text.count("\n", 0, found.start()), text.count("\n", 0, found.end())
                return Passage(source, lines[first], lines[last], found[0])
    return None


def echoes(words: str, error: str) -> bool:
    """True if the words tell of this error."""
    said, raised = (re.findall(r"\w+", text.lower()) for text in (words, error.partition("\n")[0]))
    return SequenceMatcher(None, said, raised, autojunk=False).find_longest_match().size >= _WORDS_OF_AN_ECHO


def _texts(page: Page) -> Iterator[tuple[str, Sequence[int], str]]:
    """Blocks first: they are what a model was shown. A quote may also run across blocks, or hold their markup."""
    for block in page.blocks:
        if isinstance(block, Code):
            yield block.source, block.lines, block.text
            if cell := page.cell_at(block.line) if block.cell else None:
                yield page.url, block.lines[-1:] * (cell.output.count("\n") + 1), cell.output
        elif isinstance(block, Prose):
            yield page.url, range(block.line, block.line + block.text.count("\n") + 1), block.text
    yield page.url, range(1, page.source.count("\n") + 2), page.source
