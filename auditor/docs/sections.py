"""One section of a page, for a docs_url that ends in #section."""

import difflib
import math
import re
from urllib.parse import unquote

from auditor.errors import UsageError
from auditor.page import Heading, Page


def narrowed(page: Page, section: str) -> Page:
    """Returns the page cut down to one heading and all under it. Line numbers and `source` stay the whole page's."""
    headings = {index: block for index, block in enumerate(page.blocks) if isinstance(block, Heading)}
    start = _find(unquote(section), headings, page.url)
    heading = headings[start]
    end = next((at for at, other in headings.items() if at > start and other.level <= heading.level), None)
    # Minified HTML has every heading on one line.
    last_line = math.inf if end is None else max(heading.line, headings[end].line - 1)
    links = tuple(link for link in page.links if heading.line <= link.line <= last_line)
    return page.model_copy(update={"blocks": page.blocks[start:end], "links": links, "is_narrowed": True})


def _find(section: str, headings: dict[int, Heading], url: str) -> int:
    exact = [at for at, heading in headings.items() if heading.anchor == section]
    loose = [at for at, heading in headings.items() if _key(section) in (_key(heading.anchor), _key(heading.text))]
    if exact or loose:
        return (exact or loose)[0]
    anchors = [heading.anchor for heading in headings.values()]
    nearest = ", ".join(f"#{anchor}" for anchor in difflib.get_close_matches(section.lower(), anchors, cutoff=0))
    advice = f"the nearest are {nearest}" if anchors else "it has no headings"
    raise UsageError(f"{url} has no section {section!r}; {advice}")


def _key(text: str) -> str:
    """Returns an anchor without case or punctuation, which differ between site generators."""
    return re.sub(r"[\W_]", "", text.casefold())
