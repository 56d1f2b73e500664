"""Ranked search over the sections of pages."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator

from auditor.docs.parsing.inline import without_links
from auditor.docs.rendering import pieces
from auditor.page import Heading, Page, Prose
from auditor.record import Record

_HITS = 8
_HITS_PER_PAGE = 2
_QUERY_WORDS = 32
_SCHEMA = """
    CREATE VIRTUAL TABLE sections
    USING fts5(title, heading, body, url UNINDEXED, part UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2')
"""
_SEARCH = """
    SELECT url, title, heading, snippet(sections, 2, '', '', '…', 40), part
    FROM sections WHERE sections MATCH ? ORDER BY bm25(sections, 2, 5, 1), rowid LIMIT 200
"""


class Hit(Record):
    url: str
    title: str
    heading: str
    snippet: str
    part: int
    """Which of the page's parts holds it, counting from 1."""


class Index:
    """A full-text index. Any thread may use it, but only one at a time."""

    def __init__(self, pages: Iterable[Page]) -> None:
        rows = [row for page in pages for row in _sections(page)]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(_SCHEMA)
        self._database.executemany("INSERT INTO sections VALUES (?, ?, ?, ?, ?)", rows)

    def search(self, query: str) -> list[Hit]:
        # Only words are passed on, each in quotes, so nothing in a query is taken for FTS5's own syntax.
        words = list(dict.fromkeys(re.findall(r"\w+", query)))[:_QUERY_WORDS]
        if not words:
            return []
        hits = []
        per_page: Counter[str] = Counter()
        match = " OR ".join(f'"{word}"' for word in words)
        for url, title, heading, snippet, part in self._database.execute(_SEARCH, [match]):
            per_page[url] += 1
            if per_page[url] <= _HITS_PER_PAGE:
                hits.append(Hit(url=url, title=title, heading=heading, snippet=" ".join(snippet.split()), part=part))
        return hits[:_HITS]

    def close(self) -> None:
        self._database.close()


def _sections(page: Page) -> Iterator[tuple[str, str, str, str, int]]:
    bodies: dict[tuple[int, str, int], list[str]] = {}
    line, heading = 0, ""
    for part, block, text in pieces(page):
        if isinstance(block, Heading):
            line, heading = block.line, block.text
        body = bodies.setdefault((line, heading, part), [])
        if not isinstance(block, Heading):
            body.append(without_links(text) if isinstance(block, Prose) else text)
    for (_, heading, part), body in bodies.items():
        yield page.title, heading, "\n".join(body), page.url, part
