"""Markdown and MDX, with the additions of MkDocs, MyST, Docusaurus, VitePress and Mintlify."""

import re
from functools import partial
from pathlib import PurePosixPath

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from auditor.docs import page_limits
from auditor.docs.parsing import twoslash
from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.directives import ASIDES, Directive, add_directive
from auditor.docs.parsing.embedded import add_tagged_code, imported_files, imported_partial
from auditor.docs.parsing.includes import Include, markdown_include, with_includes
from auditor.docs.parsing.inline import LINK_TEXT, link_to, replace_markup
from auditor.docs.parsing.lines import Line, dedented, joined, trimmed
from auditor.docs.parsing.markdown_rules import DEFINITION, INDENTED_CONTAINER, SHORTCODE, make_parser
from auditor.docs.parsing.rst import parse_rst
from auditor.docs.parsing.rst_inline import role_to_markdown
from auditor.docs.parsing.tags import CONTAINERS, add_tagged_prose, attributes_of, tab_label, without_tags

_DIRECTIVE = re.compile(r":*\s*\{([a-z][\w:-]*)\}(.*)")
_LANGUAGE = re.compile(r"(?:\{\s*\.?)?([\w+#-]*+)(?!=)")
_FLAG = re.compile(r"(?:,|\s\.?)([a-z][\w-]*+)(?=[\s,}]|$)")
_BRACKETED_TITLE = re.compile(r"\s\[([^\[\]]+)\]|^\w+:(\S+\.\w+)")
_FILE_NAME = re.compile(r"[\w./-]+\.[a-z]+")
_CUSTOM_ANCHOR = re.compile(r"\{(?::? ?|/\* ?)#([\w.:-]+)[^{}]*\}\s*$")
_HTML_HEADING = re.compile(r"<h([1-6])[\s>]")
_REFERENCE = re.compile(rf"\[{LINK_TEXT}\](?:\[(?P<label>[^\[\]]{{0,200}})\]|(?!\())")
_ROLE = re.compile(r"\{([\w:-]{1,40})\}`([^`]{1,500})`")
_MARKER = re.compile(r"(?P<fence>:+|/+|\{%) *(?P<kind>[\w.-]*)(?P<rest>.*)")
_FRONT_MATTER_KEY = re.compile(r"[\w-]+\s*[:=]|#")
# Docusaurus removes these lines. Left in, they would break JSON, or a command that goes on over several lines.
_HIGHLIGHT_MARK = re.compile(r"\s*+(?://|#|\{?/\*|<!--) ?highlight-(?:next-line|start|end) ?(?:\*/\}?|-->)?\s*")
_SITE_MARKUP = re.compile(
    r"""\A\[!(?P<alert>[A-Za-z]{3,9})\]                         # GitHub's alerts
      | ^(?:\[TOC\]|\[\[[a-z-]{1,40}\]\]|\([\w.:-]{1,100}\)=)$   # contents, widgets and MyST's labels
      | (?:\{:|(?<=[)\]*:])\{)[ ]?(?:[.\#][a-z]{2}|[\w-]{1,30}=)[^{}\n]{0,200}\}  # attribute lists
      | :(?:material|octicons|fontawesome|simple)-[\w-]{1,60}:  # icons""",
    re.MULTILINE | re.VERBOSE,
)
_SIGNPOSTS = {"tabs", "steps", "code-group", "raw"}
_BOXES = {"tab", *_SIGNPOSTS, *ASIDES}


def parse_markdown(page: PageBuilder, lines: list[Line], *, mdx: bool) -> None:
    _Markdown(page, mdx).parse_document(lines)


class _Markdown:
    def __init__(self, page: PageBuilder, mdx: bool) -> None:
        self.page = page
        self.mdx = mdx
        self.parsers = {dialect: make_parser(mdx=dialect) for dialect in (False, True)}
        self.references: dict[str, dict[str, str]] = {}
        self.depth = 0
        self.imports: dict[str, Include] = {}
        self.bullet = ""

    def parse_document(self, lines: list[Line]) -> None:
        self.parse(lines[self.front_matter(lines) :])

    def front_matter(self, lines: list[Line]) -> int:
        marks = [line.text.rstrip() for line in lines]
        if len(marks) < 3 or marks[0] not in ("---", "+++") or marks[0] not in marks[1:]:
            return 0
        if not _FRONT_MATTER_KEY.match(marks[1]):
            return 0
        end = marks.index(marks[0], 1)
        titles = (text.removeprefix("title:").strip(" \"'") for text in marks[:end] if text.startswith("title:"))
        self.page.title = self.page.title or next(titles, "")
        return end + 1

    def parse(self, lines: list[Line], *, mdx: bool = False) -> None:
        """Parses lines as Markdown, or as MDX, in which indentation never makes a code block."""
        self.depth += 1
        if self.depth > page_limits.NESTING:
            raise self.page.too_deep()
        self.walk(self.parsers[mdx or self.mdx].parse(joined(lines) + "\n", {"references": self.references}), lines)
        self.depth -= 1

    def walk(self, tokens: list[Token], lines: list[Line]) -> None:
        table_end = 0
        for index, token in enumerate(tokens):
            if token.level > 2 * page_limits.NESTING:
                raise self.page.too_deep()
            if token.type == "blockquote_close":
                self.page.close(">")
            if not token.map or not lines or token.map[0] < table_end:
                continue
            start, end = token.map
            # A fence's content starts on the line after its opening mark.
            places = lines[start + (token.type == "fence") : end]
            content = [Line(line.number, text) for line, text in zip(places, token.content.split("\n"), strict=False)]
            if token.type == "table_open":
                table_end = end
                self.prose(lines[start].number, "\n".join(line.text.lstrip(" >") for line in places))
            elif token.type == "code_block":
                self.indented(content, after_tag=index > 0 and _is_tag_ending_at(tokens[index - 1], start))
            elif token.type == "inline" and tokens[index - 1].type == "heading_open":
                self.heading(lines[start].number, int(tokens[index - 1].tag[1]), token.content)
            else:
                self.block(token, lines[start].number, content)

    def block(self, token: Token, line: int, content: list[Line]) -> None:
        match token.type:
            case "blockquote_open":
                self.page.open(">", aside=True)
            case "list_item_open":
                self.bullet = f"{token.info}. " if token.info else "- "
            case "inline" | "tag":
                self.prose(line, token.content.rstrip())
            case "fence":
                self.fence(line, token.info.strip(), content[: token.content.count("\n")])
            case "colon_directive":
                closed = len(content) > 1 and not content[-1].text.strip(": ")
                self.fence(line, content[0].text, content[1 : len(content) - closed])
            case "comment":
                self.comment(line, token.content.lstrip())
            case _:
                self.addition(token, line, content)

    def addition(self, token: Token, line: int, content: list[Line]) -> None:
        match token.type:
            case "pre":
                add_tagged_code(self.page, line, token.content, self.imports)
            case "esm":
                self.imports |= imported_files(token.content)
            case "definition":
                self.definition(content)
            case "indented_container":
                self.indented_container(content)
            case "marker" if shortcode := SHORTCODE.match(token.content.strip()):
                self.shortcode(shortcode)
            case "marker":
                self.marker(line, token.content.strip())
            case "include" if include := markdown_include(token.content.strip()):
                self.include(line, include)

    def heading(self, line: int, level: int, text: str) -> None:
        anchor = _CUSTOM_ANCHOR.search(text)
        words = without_tags(self.page, line, self.with_plain_links(text[: anchor.start()] if anchor else text))
        self.page.heading(line, level, words, anchor[1] if anchor else "")

    def prose(self, line: int, text: str) -> None:
        if (heading := _HTML_HEADING.match(text)) and "</h" in text:
            self.heading(line, int(heading[1]), text)
        elif include := imported_partial(text, self.imports):
            self.include(line, include)
        else:
            add_tagged_prose(self.page, line, self.with_plain_links(text), bullet=self.bullet)
        self.bullet = ""

    def with_plain_links(self, text: str) -> str:
        def inline(link: re.Match[str]) -> str:
            target = self.references.get(normalizeReference(link["label"] or link["text"]))
            return link_to(target["href"], link["text"]) if target else link[0]

        text = replace_markup(_SITE_MARKUP, lambda mark: f"**{mark['alert'].title()}**" if mark["alert"] else "", text)
        text = replace_markup(_ROLE, lambda role: role_to_markdown(role[1], role[2]), text)
        return replace_markup(_REFERENCE, inline, text) if self.references else text

    def comment(self, line: int, text: str) -> None:
        words, _, rest = text[4:].partition("-->") if text.startswith("<") else text[3:].partition("*/}")
        self.page.comment(line, words)
        self.prose(line + words.count("\n"), rest)

    def indented(self, content: list[Line], *, after_tag: bool) -> None:
        in_component = any(scope.name in CONTAINERS and scope.name[0].isupper() for scope in self.page.scopes)
        is_a_fence = all(line.text.lstrip().startswith("```") for line in (content[0], content[-1]))
        if after_tag or in_component or is_a_fence:
            self.parse(dedented(content), mdx=True)
        else:
            self.code(content[0].number, content)

    def fence(self, line: int, info: str, content: list[Line]) -> None:
        self.bullet = ""
        directive = _DIRECTIVE.fullmatch(info)
        if info in ("{eval-rst}", "eval_rst"):
            with self.page.inside():
                parse_rst(self.page, content, heading_level=1)
        elif info == "mdx-code-block":
            self.parse(content, mdx=True)
        elif directive and directive[1] not in ("python", "bash", "sh", "r"):
            # A glossary indents its definitions.
            parse = partial(self.parse, mdx=True) if directive[1] == "glossary" else self.parse_document
            add_directive(self.page, Directive.read(line, directive[1], directive[2], content), parse)
        elif info.startswith("twoslash include "):
            self.page.snippets[info.split()[2]] = content
        else:
            content = twoslash.example_in(content, self.page.snippets) if "twoslash" in info.split() else content
            language = _LANGUAGE.match(info)
            label = ",".join([language[1], *_FLAG.findall(info, language.end())]) if language else ""
            self.code(line, content, label, self.title_of(info))

    def title_of(self, info: str) -> str:
        attributes = attributes_of(info)
        if title := attributes.get("title") or attributes.get("filename") or attributes.get("tab"):
            return title
        if bracketed := _BRACKETED_TITLE.search(info):
            return bracketed[1] or bracketed[2]
        words = [word for word in info.split()[1:] if not re.search("[={}]", word)]
        return " ".join(words) if self.page.scope.code_tabs else next(filter(_FILE_NAME.fullmatch, words), "")

    def code(self, line: int, content: list[Line], language: str = "", title: str = "") -> None:
        content = trimmed([line for line in content if not _HIGHLIGHT_MARK.fullmatch(line.text)])
        if len(content) == 1 and (include := markdown_include(content[0].text)):
            include.as_code(self.page, line, language, title)
        else:
            lines, why = with_includes(self.page, content)
            self.page.code(line, lines, language, title, why=why)

    def include(self, line: int, include: Include) -> None:
        if PurePosixPath(include.path).suffix.lower() in (".md", ".mdx", ".markdown"):
            include.as_document(self.page, line, self.parse_document)
        else:
            include.as_code(self.page, line)

    def definition(self, content: list[Line]) -> None:
        first = Line(content[0].number, DEFINITION.sub("", content[0].text.lstrip(), count=1))
        with self.page.inside():
            self.parse([first, *dedented(content[1:])])

    def indented_container(self, content: list[Line]) -> None:
        line, opener = content[0].number, INDENTED_CONTAINER.match(content[0].text.lstrip())
        if opener is None:
            return
        kind, _, title = opener["rest"].strip().partition('"')
        label = title.removesuffix('"') or kind.strip(" '")
        is_tab = opener["mark"].startswith("=")
        if is_tab and "!" in opener["mark"]:
            self.page.end_tab_group()
        with self.page.inside(tab=label if is_tab else None, aside=not is_tab, default="+" in opener["mark"]):
            self.page.label(line, "" if is_tab else label[:1].upper() + label[1:])
            self.parse(dedented(content[1:]))

    def shortcode(self, shortcode: re.Match[str]) -> None:
        kind, rest = shortcode["kind"], shortcode["rest"]
        if shortcode["close"]:
            self.page.close(kind)
        elif not rest.endswith("/"):
            self.page.open(kind, tab=tab_label(attributes_of(rest)) or rest.strip(' "') if kind == "tab" else None)

    def marker(self, line: int, text: str) -> None:
        marker = _MARKER.match(text)
        if marker is None:
            return
        fence, kind, rest = marker["fence"], marker["kind"], marker["rest"]
        title = attributes_of(rest).get("title") or rest.strip(" |[]%}").removesuffix(fence)
        name = fence + kind.removeprefix("end") if fence == "{%" else fence
        if not kind or (fence == "{%" and kind.startswith("end")):
            self.page.close(name)
        elif "." in kind or rest.endswith(fence) or (fence == ":::" and text[3] == " " and kind not in _BOXES):
            # This directive is complete on one line, like mkdocstrings' `::: package.module`.
            self.page.prose(line, f"{kind} {title}")
        elif kind == "tab":
            self.page.open(name, tab=title)
        else:
            self.page.open(name, aside=kind not in _SIGNPOSTS)
            if kind == "code-group":
                self.page.code_blocks_are_tabs()
            elif kind not in _SIGNPOSTS:
                self.page.label(line, f"{kind.capitalize()}: {title}" if title else kind.capitalize())


def _is_tag_ending_at(token: Token, line: int) -> bool:
    return token.type == "tag" and token.map is not None and token.map[1] == line
