"""HTML tags and JSX components in Markdown. Some open a tab or an aside; the rest are stripped, leaving their text."""

import html
import re

from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.inline import code_span, link_to, masked, replace_markup

_BLOCKS = "details|summary|div|p|center|section|blockquote|table|thead|tbody|tr|td|th|ul|ol|li|dl|dt|dd|h[1-6]|hr"
_INLINES = "a|b|i|u|em|strong|span|font|small|sub|sup|br|img|picture|source|video|iframe|abbr|code|kbd|tt"
_HTML = re.compile(f"{_BLOCKS}|{_INLINES}")
# A component is named in CamelCase; <NAME> and <name> are placeholders that the reader has to see.
BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS}|hfoptions?|[A-Z][a-z][\w.]*)(?=[\s/>]|$)")
_WORD_IN_BRACKETS = re.compile(r"<([A-Z]\w*)> *[^\s<]")
_QUOTED = r""""[^"]{0,2000}"|'[^'\n]{0,2000}'|\{(?:[^{}]|\{[^{}]{0,2000}\}){0,2000}+\}"""
TAG = re.compile(
    rf"""<(?P<close>/?)(?P<name>[A-Za-z][\w.]*+)(?P<attributes>(?:\s(?:{_QUOTED}|[^<>"'{{]){{0,500}}+)?/?)>"""
)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]+)=\{?(?:"([^"]*)"|'([^']*)'|([^\s"'{}]+))""")
_CODE = re.compile(r"<(code|kbd|tt)(?:\s[^<>]*)?>(.{0,1000}?)</\1>", re.DOTALL)
_ANCHOR = re.compile(r"<a(\s[^<>]*)>(.{0,1000}?)</a>", re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,30};")
COMMENT = re.compile(r"<!--(.{0,2000}?)-->|\{/\*(.{0,2000}?)\*/\}", re.DOTALL)

_IS_DEFAULT = re.compile(r"\sdefault(=\{true\})?(?=\s+\w+=|\s*/?>)")
_TABS = {"Tab", "TabItem", "TabPanel", "Tabs.Tab", "hfoption"}
_CODE_GROUPS = {"CodeGroup", "CodeTabs"}
_ASIDES = {
    *("details", "Details", "blockquote", "Accordion", "Expandable", "Admonition", "Aside", "Callout"),
    *("Note", "Tip", "Info", "Warning", "Caution", "Danger", "Check"),
}
_GROUPS = {"Tabs", "hfoptions", "Steps", "Step", "Card", "CardGroup", "AccordionGroup", "Frame"}
CONTAINERS = _GROUPS | _TABS | _CODE_GROUPS | _ASIDES


def attributes_of(text: str) -> dict[str, str]:
    return {name: double or single or bare for name, double, single, bare in _ATTRIBUTE.findall(text)}


def tab_label(attributes: dict[str, str]) -> str:
    return next(filter(None, map(attributes.get, ("label", "title", "header", "name", "value", "id"))), "")


def starts_with_markup(text: str) -> bool:
    placeholder = _WORD_IN_BRACKETS.match(text)
    if placeholder and placeholder[1] not in CONTAINERS and f"</{placeholder[1]}>" not in text:
        return False
    return bool(BLOCK_TAG.match(text))


def add_tagged_prose(page: PageBuilder, line: int, text: str, *, bullet: str = "") -> None:
    done = 0
    for tag in TAG.finditer(masked(text)):
        # In the middle of a sentence, <Tab> is a key.
        is_markup = tag["close"] or starts_with_markup(text.lstrip())
        if is_markup and tag["name"] in CONTAINERS and not tag[0].endswith("/>"):
            page.prose(line, without_tags(page, line, text[done : tag.start()]))
            line += text.count("\n", done, tag.end())
            done = tag.end()
            _open_or_close(page, line, tag, attributes_of(text[tag.start() : done]))
    words = without_tags(page, line, text[done:])
    page.prose(line, bullet + words if words.strip() else "")


def without_tags(page: PageBuilder, line: int, text: str) -> str:
    def comment(match: re.Match[str]) -> str:
        page.comment(line, match[1] or match[2] or "")
        return ""

    def anchor(match: re.Match[str]) -> str:
        url = attributes_of(match[1]).get("href")
        # A badge is a link around an image, and has no words to show.
        return link_to(url, match[2].strip()) if url and TAG.sub("", match[2]).strip() else match[2]

    def peel(tag: re.Match[str]) -> str:
        if _HTML.fullmatch(tag["name"]):
            return " " if tag["name"] in ("br", "td") else ""
        opens_line = tag.start() == 0 and starts_with_markup(tag.string)
        is_component = BLOCK_TAG.match(tag[0]) and (opens_line or tag["close"] or re.search("=|/>", tag[0]))
        return _component_words(attributes_of(tag["attributes"])) if is_component else tag[0]

    if "<" in text or "{/*" in text:
        text = replace_markup(COMMENT, comment, text)
        text = replace_markup(_CODE, lambda code: code_span(html.unescape(TAG.sub(peel, code[2]))), text)
        text = replace_markup(TAG, peel, replace_markup(_ANCHOR, anchor, text))
    return replace_markup(_ENTITY, lambda entity: html.unescape(entity[0]).replace("\n", " "), text)


def _component_words(attributes: dict[str, str]) -> str:
    title, url = attributes.get("title", ""), attributes.get("href") or attributes.get("to")
    return f"{link_to(url, title or url)} " if url else title


def _open_or_close(page: PageBuilder, line: int, tag: re.Match[str], attributes: dict[str, str]) -> None:
    name = tag["name"]
    if tag["close"]:
        page.close(name)
    elif name in _TABS:
        label = tab_label(attributes)
        is_default = _IS_DEFAULT.search(tag[0]) or attributes.get("value", label) == page.default_tab
        page.open(name, tab=label, default=bool(is_default))
    else:
        page.default_tab = attributes.get("defaultValue", "")
        page.open(name, aside=name in _ASIDES)
        page.label(line, _component_words(attributes))
        if name in _CODE_GROUPS:
            page.code_blocks_are_tabs()
