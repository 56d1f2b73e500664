"""The text inside HTML elements: prose as Markdown, and code as a reader would copy it."""

import re
from collections.abc import Sequence

from bs4.element import NavigableString, PageElement, Tag

from auditor.docs.parsing.html_markup import is_furniture
from auditor.docs.parsing.inline import code_span, link_to
from auditor.docs.parsing.lines import Line

_EMPHASIS = {"strong": "**", "b": "**", "em": "*", "i": "*"}


def inline_markdown(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return re.sub(r"[ \t]+", " ", _text(node))
    if is_furniture(node):
        return ""
    if node.name in ("code", "kbd", "samp", "tt") and (literal := plain_text(node)):
        return code_span(literal)
    text = "".join([inline_markdown(child) for child in node.children])
    if node.name in ("br", "p", "div", "li"):
        return f"{text} "
    if node.name == "a" and node.get("href") and text.strip():
        return link_to(str(node["href"]).strip(), text.strip())
    mark = _EMPHASIS.get(node.name, "") if text and text == text.strip() else ""
    return f"{mark}{text}{mark}"


def plain_text(tag: Tag) -> str:
    return " ".join(_visible_text(tag).split())


def code_lines(pre: Tag, source: Sequence[Line]) -> list[Line]:
    number = pre.sourceline or 1
    # The parser drops a line break that directly follows <pre>.
    if number < len(source) and re.search(r"<pre\b[^<>]*>\Z", source[number - 1].text, re.IGNORECASE):
        number += (pre.sourcepos or 0) >= len(source[number - 1].text) - 1
    rows: list[tuple[int, list[str]]] = [(number, [])]

    def walk(parent: Tag) -> None:
        nonlocal number
        for node in parent.children:
            if not isinstance(node, Tag):
                first, *others = _text(node).split("\n")
                rows[-1][1].append(first)
                for text in others:
                    number = min(number + 1, len(source))
                    rows.append((number, [text]))
            elif _is_prism_blank(node):
                number += 1
            elif not is_furniture(node):
                number = node.sourceline or number
                count = len(rows)
                walk(node)
                if node.name == "br" or (node.name == "div" and len(rows) == count):
                    rows.append((number, []))

    walk(pre)
    return [Line(number, "".join(texts)) for number, texts in rows]


def _is_prism_blank(tag: Tag) -> bool:
    """True for the extra line feed that Docusaurus puts in an empty line, besides the <br> that ends every line."""
    return tag.string == "\n" and "inline-block" in str(tag.get("style"))


def _text(node: PageElement) -> str:
    """Returns a text node's text, and "" for comments and doctypes, which are string subclasses too."""
    return str(node) if type(node) is NavigableString else ""


def _visible_text(tag: Tag) -> str:
    shown = [child for child in tag.children if not (isinstance(child, Tag) and is_furniture(child))]
    return "".join([_visible_text(child) if isinstance(child, Tag) else _text(child) for child in shown])
