"""Resolves links, on the web or among local files."""

import posixpath
import re
from urllib.parse import unquote, urljoin

from auditor.config.values import is_url

_SCHEME_OR_HOST = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_PAGE_ENDING = re.compile(r"(/index)?(\.html?)?(\.mdx?)?/?$")


def is_external(link: str) -> bool:
    return bool(_SCHEME_OR_HOST.match(link))


def resolve_link(link: str, base: str) -> str:
    """Resolves a link against its page. A local one becomes a path like `Page.url`, but keeps any leading slash."""
    if is_url(base) or link.startswith("//"):
        try:
            return urljoin(base if is_url(base) else "https:", link)
        except ValueError:
            return link
    if is_external(link):
        return link
    path, mark, fragment = link.partition("#")
    path = unquote(path.partition("?")[0])
    path = posixpath.normpath(posixpath.join(posixpath.dirname(base), path)) if path else base
    return path + mark + fragment


def page_stem(url: str) -> str:
    """Returns the address without its ending, which is the same for a page and its Markdown copy."""
    return _PAGE_ENDING.sub("", url, count=1)


def slug(text: str) -> str:
    """Returns a heading's anchor, as GitHub makes it."""
    return re.sub(r"[^\w\s-]", "", text.strip().lower()).replace(" ", "-")
