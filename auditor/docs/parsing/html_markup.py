"""How MkDocs, Sphinx, Docusaurus and similar generators mark up the parts of a page."""

import re
import time
from itertools import islice
from typing import Any

from bs4 import BeautifulSoup
from bs4.element import Tag

from auditor.docs import page_limits
from auditor.errors import PageError

_MAIN_CONTENT = (
    ".theme-doc-markdown",
    "article.md-content__inner",
    "[itemprop=articleBody]",
    "article.markdown-body",
    "main article",
    "[role=main]",
    "main",
    "article",
    "body",
)
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "dd", "details", "div", "dl", "dt", "fieldset", "figcaption"),
    *("figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "ol", "p"),
    *("pre", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_FURNITURE_TAGS = {"script", "style", "noscript", "template", "svg", "button", "nav", "footer", "select", "label"}
_FURNITURE = {
    *("headerlink", "hash-link", "header-anchor", "viewcode-link", "sr-only"),
    *("linenos", "lineno", "linenodiv", "line-number", "line-numbers-wrapper", "gutter", "codeLineNumber"),
    *("copybtn", "md-clipboard", "buttonGroup", "md-content__button", "md-source-file", "md-annotation"),
}
_CODE_TITLES = {"filename", "code-block-caption", "codeBlockTitle"}
_ASIDES = {"admonition", "theme-admonition", "custom-block", "markdown-alert", "versionadded", "deprecated"}
_TAB_SETS = {"tabbed-set", "sd-tab-set", "tab-set"}
_TAB_PANELS = {"tabbed-block", "sd-tab-content"}
_PANELS_AFTER_A_LABEL = {"tabbed-content", "tab-content"}
_FLAGS = frozenset(["compile_fail", "ignore", "no_run", "should_panic"])
"""The classes by which mdBook says how an example is tested."""
_LANGUAGE = re.compile(r"(?:language|lang|highlight(?:-source)?)-([\w+#-]+)")
_WRAPPERS_AROUND_CODE = 7


class _BoundedSoup(BeautifulSoup):
    """A parser that checks its limits as it goes, since deep or tangled markup takes HTML5 parsers quadratic time."""

    def __init__(self, source: str, url: str) -> None:
        self._url = url
        self._deadline = time.thread_time() + page_limits.HTML_SECONDS
        # The doctype keeps Beautiful Soup from warning of text that looks like a file name or like XML.
        super().__init__(f"<!doctype html>{source}", "html5lib")

    def new_tag(self, *args: Any, **kwargs: Any) -> Tag:
        if len(self.builder.underlying_builder.openElements) > page_limits.HTML_NESTING:  # type: ignore[attr-defined]
            raise PageError(
                self._url, "too_large", f"its elements are nested more than {page_limits.HTML_NESTING} deep"
            )
        if time.thread_time() > self._deadline:
            raise PageError(self._url, "too_large", f"its markup takes more than {page_limits.HTML_SECONDS} s to read")
        return super().new_tag(*args, **kwargs)


def read_tree(source: str, url: str) -> BeautifulSoup:
    return _BoundedSoup(source, url)


def main_content(soup: BeautifulSoup) -> Tag:
    for selector in _MAIN_CONTENT:
        # Several articles are cards in a list, and none of them is the page.
        if len(found := soup.select(selector, limit=2)) == 1:
            return found[0]
    return soup


def classes(tag: Tag) -> set[str]:
    """Returns the tag's classes, also without the hash that CSS modules add, as in codeBlockTitle_OeMC."""
    names = set(tag.get_attribute_list("class"))
    return names | {name.partition("_")[0] for name in names if "__" not in name[:-2]}


def is_block(tag: Tag) -> bool:
    return tag.name in _BLOCKS or is_code_title(tag) or tag.find("pre") is not None


def is_furniture(tag: Tag) -> bool:
    return tag.name in _FURNITURE_TAGS or tag.get("role") == "navigation" or bool(classes(tag) & _FURNITURE)


def is_code_title(tag: Tag) -> bool:
    if tag.name != "figcaption" and not classes(tag) & _CODE_TITLES:
        return False
    # Beside line numbers, Material puts the title in a table row of its own.
    holder = tag.parent if tag.name == "th" and tag.parent else tag
    after = holder.find_next_sibling()
    return isinstance(after, Tag) and (after.name == "pre" or after.find("pre") is not None)


def is_aside(tag: Tag) -> bool:
    return tag.name in ("details", "blockquote", "aside") or bool(classes(tag) & _ASIDES)


def is_aside_title(tag: Tag) -> bool:
    return tag.name == "summary" or bool(classes(tag) & {"admonition-title", "admonitionHeading"})


def is_tab_set(tag: Tag) -> bool:
    return bool(classes(tag) & _TAB_SETS)


def is_tab_list(tag: Tag) -> bool:
    return tag.get("role") == "tablist" or "tabbed-labels" in classes(tag)


def is_tab_panel(tag: Tag) -> bool:
    if classes(tag) & _PANELS_AFTER_A_LABEL:
        return label_before(tag) is not None
    return tag.get("role") == "tabpanel" or bool(classes(tag) & _TAB_PANELS)


def label_before(panel: Tag) -> Tag | None:
    before = panel.find_previous_sibling()
    return before if isinstance(before, Tag) and before.name == "label" else None


def anchor_of(heading: Tag) -> str:
    """Returns a heading's id, or that of its section, where Sphinx puts it."""
    section = heading.parent
    in_section = section and (section.name == "section" or "section" in classes(section))
    return str(heading.get("id") or (section.get("id", "") if section and in_section else ""))


def language_of(pre: Tag) -> str:
    for tag in (*pre.find_all("code", limit=1), pre, *islice(pre.parents, _WRAPPERS_AROUND_CODE)):
        names = tag.get_attribute_list("class")
        if "doctest" in names:
            return "pycon"
        labels = (match[1] for name in names if (match := _LANGUAGE.fullmatch(name)))
        if language := str(tag.get("data-language") or next(labels, "")):
            flags = sorted(_FLAGS.intersection(names))
            return "" if language == "default" else ",".join([language, *flags])
        if tag.name in ("section", "article", "main", "body"):
            break
    return ""
