"""reStructuredText, block by block.

docutils expands tabs, loses lines inside directives and knows Sphinx's only through a process-wide registry. We need
the exact text and line of every block, and nothing of the document tree, so the blocks are cut by their indentation.
"""

import re

from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.directives import Directive, add_directive
from auditor.docs.parsing.lines import Line, dedented, joined, trimmed
from auditor.docs.parsing.rst_inline import link_targets, to_markdown

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1+\s*")
_DIRECTIVE = re.compile(r"\.\.\s+([\w:.+-]+?) ?::(?:\s+(.*))?")
_LABEL = re.compile(r"\.\.\s+_([^:]+):\s*")
_DEFINITION = re.compile(r"\.\.\s+[_|]|__ ")
_ITEM = re.compile(r"(?P<marker>[-*+•]|\(?(?:\d+|#|[a-z])[.)]|:[\w -]+:|\.\. \[[^\]]+\])(?:\s+|$)")
_PAGE_SETTING = re.compile(r":(?:tocdepth|orphan|nosearch|no-search|nocomments|hide-toc|html_theme\.[\w.]+):.*")
_TABLE_BORDER = re.compile(r"\+[-=+]+\+\s*|=+(?: +=+)+\s*")


def parse_rst(page: PageBuilder, lines: list[Line], *, heading_level: int = 0) -> None:
    _Rst(page, heading_level).parse_document(lines)


class _Rst:
    """Each method that takes `at` reads the block that starts there, and returns where the next one may start."""

    def __init__(self, page: PageBuilder, heading_level: int) -> None:
        self.page = page
        self.heading_level = heading_level
        self.targets: dict[str, str] = {}
        self.heading_styles: list[str] = []
        self.anchor = ""
        self.bullet = ""

    def parse_document(self, lines: list[Line]) -> None:
        self.targets |= link_targets(joined(lines))
        at = 0
        while at < len(lines):
            at = at + 1 if lines[at].blank else self.block(lines, at)

    def block(self, lines: list[Line], at: int) -> int:
        line = lines[at]
        if line.indent:
            return self.quotation(lines, at)
        if end := self.heading(lines, at):
            return end
        if _PAGE_SETTING.fullmatch(line.text):
            return at + 1
        if item := _ITEM.match(line.text):
            return self.item(lines, at, item)
        if line.text.rstrip() == ".." or line.text.startswith((".. ", "..\t", "__ ")):
            return self.explicit_markup(lines, at)
        self.anchor = ""
        if line.text.startswith(">>>"):
            end = _end_of_run(lines, at)
            self.page.code(line.number, lines[at:end], "pycon")
            return end
        if _TABLE_BORDER.fullmatch(line.text):
            end = _end_of_run(lines, at)
            self.prose(lines[at:end])
            return end
        return self.paragraph(lines, at)

    def heading(self, lines: list[Line], at: int) -> int | None:
        overlined = bool(_ADORNMENT.fullmatch(lines[at].text))
        end = at + 2 + overlined
        if end > len(lines):
            return None
        title, underline = lines[end - 2], lines[end - 1].text.rstrip()
        if title.blank or not _ADORNMENT.fullmatch(underline) or len(underline) < min(4, len(title.text.strip())):
            return None
        style = underline[0] * (1 + overlined)
        if style not in self.heading_styles:
            self.heading_styles.append(style)
        level = self.heading_level + self.heading_styles.index(style) + 1
        self.page.heading(title.number, level, self.inline(title.text), self.anchor)
        self.anchor = ""
        return end

    def quotation(self, lines: list[Line], at: int) -> int:
        end = _end_of_indented(lines, at)
        # Sessions, lists, directives and definitions are often indented, and none of them is an aside.
        with self.page.inside():
            self.parse_document(dedented(lines[at:end]))
        return end

    def item(self, lines: list[Line], at: int, item: re.Match[str]) -> int:
        end = _end_of_indented(lines, at + 1)
        first, rest = Line(lines[at].number, lines[at].text[item.end() :]), lines[at + 1 : end]
        margin = min([item.end(), *(line.indent for line in rest if not line.blank)])
        marker = item["marker"]
        self.bullet = "- " if len(marker) == 1 else marker.removeprefix(".. ").replace("#", "1") + " "
        with self.page.inside():
            self.parse_document([first, *(line.outdented(margin) for line in rest)])
        self.bullet = ""
        return end

    def explicit_markup(self, lines: list[Line], at: int) -> int:
        line = lines[at]
        if line.text.rstrip() == ".." and _end_of_run(lines[at : at + 2], 0) == 1:
            return at + 1
        end = _end_of_indented(lines, at + 1)
        body = dedented(lines[at + 1 : end])
        if match := _DIRECTIVE.fullmatch(line.text.rstrip()):
            directive = Directive.read(line.number, match[1], match[2] or "", body)
            add_directive(self.page, directive, self.parse_document)
        elif (label := _LABEL.fullmatch(line.text)) and not trimmed(body):
            self.anchor = label[1].strip("`")
        elif _DEFINITION.match(line.text):
            self.page.substitutions.define(f"{line.text}\n{joined(body)}")
        else:
            self.page.comment(line.number, f"{line.text[2:]}\n{joined(body)}")
        return end

    def paragraph(self, lines: list[Line], at: int) -> int:
        end = at + 1
        while end < len(lines) and not lines[end].blank and not lines[end].indent:
            end += 1
        last = lines[end - 1]
        text = last.text.rstrip()
        if not text.endswith("::"):
            if not _ADORNMENT.fullmatch(lines[at].text) or end > at + 1:
                self.prose(lines[at:end])
            return end
        lead = text[:-2]
        self.prose([*lines[at : end - 1], Line(last.number, lead + ":" if lead[-1:].strip() else lead)])
        return self.literal(lines, end)

    def literal(self, lines: list[Line], at: int) -> int:
        while at < len(lines) and lines[at].blank:
            at += 1
        if at == len(lines):
            return at
        # A literal block may also go unindented, where each line starts with the same mark.
        quoted = lines[at].text.startswith(("$", ">", "%"))
        end = _end_of_run(lines, at) if quoted else _end_of_indented(lines, at)
        self.page.code(lines[at].number, dedented(lines[at:end]), self.page.default_language)
        return end

    def prose(self, lines: list[Line]) -> None:
        if text := self.inline(joined(lines)).rstrip():
            self.page.prose(lines[0].number, self.bullet + text)
        self.bullet = ""

    def inline(self, text: str) -> str:
        return to_markdown(self.page.substitutions.in_prose(text), self.targets)


def _end_of_run(lines: list[Line], at: int) -> int:
    while at < len(lines) and not lines[at].blank:
        at += 1
    return at


def _end_of_indented(lines: list[Line], at: int) -> int:
    while at < len(lines) and (lines[at].blank or lines[at].indent):
        at += 1
    return at
