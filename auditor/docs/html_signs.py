"""Reads what an HTML page says about itself: that it has moved, has a Markdown copy, or is no document at all."""

import html
import re
from collections.abc import Iterator

from auditor.docs.links import resolve_link
from auditor.docs.parsing.tags import attributes_of
from auditor.errors import PageError
from auditor.page import Code, Comment, Heading, Page

_FEW_WORDS = 20
_WORDS_AROUND_A_FORM = 150


def refresh_target(page: Page) -> str | None:
    """Returns the target of a meta refresh, which site generators use since static hosts cannot redirect."""
    for meta in _tags("meta", page):
        target = re.search(r"url\s*=\s*['\"]?([^'\"]+)", meta.get("content", ""), re.IGNORECASE)
        if target and meta.get("http-equiv", "").lower() == "refresh" and _word_count(page) < _WORDS_AROUND_A_FORM:
            return resolve_link(target[1].strip(), page.url)
    return None


def markdown_alternate(page: Page) -> str | None:
    for link in _tags("link", page):
        if link.get("rel") == "alternate" and link.get("type") == "text/markdown" and link.get("href"):
            return resolve_link(link["href"], page.url)
    return None


def refuse_if_unreadable(page: Page) -> None:
    if any(isinstance(block, Code) for block in page.blocks):
        return
    words = _word_count(page)
    if words < _WORDS_AROUND_A_FORM and any(field.get("type") == "password" for field in _tags("input", page)):
        raise PageError(page.url, "login_wall", "it asks for a password")
    has_content = words >= _FEW_WORDS or any(isinstance(block, Heading) for block in page.blocks)
    if not has_content and "<script" in page.source.lower():
        raise PageError(page.url, "javascript_shell", "it is empty until JavaScript has run")


def _word_count(page: Page) -> int:
    return sum(len(block.text.split()) for block in page.blocks if not isinstance(block, Comment))


def _tags(name: str, page: Page) -> Iterator[dict[str, str]]:
    for tag in re.findall(rf"<{name}\s[^<>]*>", page.source, re.IGNORECASE):
        yield {key.lower(): html.unescape(value) for key, value in attributes_of(tag[:-1]).items()}
