"""Finds the link by which a page sends its reader on to the next one."""

import re

from auditor.docs.links import resolve_link
from auditor.page import Heading, Link, Page

_SAYS_NEXT = re.compile(r"\W*(next|up next|continue)\b(?![.-]\w)", re.IGNORECASE)
_LEADS_TO_NEXT = re.compile(
    r"(^\W*(next|up next)\b(?![.-]\w)|\b(next (page|part|chapter|section|step|lesson)|"
    r"(continue|go on|move on|proceed) (on )?(to|with))\b)[^.!?\[]{0,60}$",
    re.IGNORECASE,
)
_NEXT_IN_HTML = 'link[rel~="next"], a[rel~="next"], a.next, a.next-page, a.right-next, a[class*="--next"]'


def next_link(page: Page) -> str | None:
    """Returns its address, resolved as a `Link`'s is. Of several, the last in the page counts."""
    if page.format == "html" and (marked := _marked_in_html(page)):
        return marked
    lines = page.source.split("\n")
    others = [link for link in page.links if link.url.partition("#")[0] != page.url]
    found = [link for link in others if _SAYS_NEXT.match(link.text) or _is_announced(link, lines)]
    return found[-1].url if found else _only_link_under_next(page, others)


def _is_announced(link: Link, lines: list[str]) -> bool:
    before, is_there, _ = "".join(lines[link.line - 1 : link.line]).rpartition(f"[{link.text}")
    return bool(is_there and _LEADS_TO_NEXT.search(before[-200:]))


def _only_link_under_next(page: Page, links: list[Link]) -> str | None:
    """A closing "Next steps" with several links is a list of suggestions, and no order."""
    headings = [block for block in page.blocks if isinstance(block, Heading)]
    if not headings or "next" not in re.findall(r"[\w.]+", headings[-1].text.lower()):
        return None
    under = [link.url for link in links if link.line > headings[-1].line]
    return under[0] if len(under) == 1 else None


def _marked_in_html(page: Page) -> str | None:
    """Themes put this link in the head or the footer, which the parsed page leaves out."""
    from bs4 import BeautifulSoup

    tag = BeautifulSoup(page.source, "html.parser").select_one(_NEXT_IN_HTML)
    return resolve_link(str(tag["href"]), page.url) if tag and tag.get("href") else None
