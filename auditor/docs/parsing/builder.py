"""Collects a page's blocks, and knows which tab, aside or included file the parser is in."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from auditor.config.values import is_url
from auditor.docs import page_limits
from auditor.docs.links import resolve_link, slug
from auditor.docs.parsing.inline import BARE_URL, LINK, link_to, masked, replace_markup, without_links
from auditor.docs.parsing.lines import Line, joined, numbered, trimmed
from auditor.docs.parsing.substitutions import Substitutions
from auditor.errors import PageError
from auditor.page import Block, Code, Comment, Heading, Link, Page, Prose, Tab

Format = Literal["markdown", "mdx", "rst", "html", "text", "notebook"]
Includer = Callable[[str, str], tuple[str, str]]
"""Takes an include's path and the file that has it. Returns the included file's path and text, or raises PageError."""


@dataclass(frozen=True)
class Scope:
    name: str
    source: str
    tab: Tab | None = None
    aside: bool = False
    code_tabs: bool = False
    """Each code block here is a tab of its own."""
    include_line: int | None = None
    """Inside an included file: the line of the page that included it."""


_BADGE = re.compile(r"\[?!\[[^\[\]]{0,200}\]\[[^\[\]]{0,200}\](?:\]\[[^\[\]]{0,200}\])?")
"""An image given by reference, which is how READMEs often put one in their title."""


class PageBuilder:
    def __init__(self, url: str, include: Includer | None, substitutions: Substitutions | None = None) -> None:
        self.url = url
        self.substitutions = substitutions or Substitutions()
        self.link_base = url
        self.title = ""
        self.default_language = self.default_tab = ""
        self.blocks: list[Block] = []
        self.snippets: dict[str, list[Line]] = {}
        """Code that the page names and does not show, for its blocks to include."""
        self.scopes = [Scope("page", url)]
        self._links: list[Link] = []
        self._anchors: Counter[str] = Counter()
        self._groups = count(1)
        self._tab_just_closed: Tab | None = None
        self._include = include
        self._includes = self._included_size = 0

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    def open(self, name: str, *, tab: str | None = None, aside: bool = False, default: bool = False) -> None:
        """Enters a tab, an aside or another container. Tabs with nothing between them form one group."""
        if len(self.scopes) > page_limits.NESTING:
            raise self.too_deep()
        scope = replace(self.scope, name=name, aside=aside or self.scope.aside)
        if tab is not None:
            group = self._tab_just_closed.group if self._tab_just_closed else next(self._groups)
            scope = replace(scope, tab=Tab(group=group, label=tab, default=default, parent=scope.tab), code_tabs=False)
        self.scopes.append(scope)
        self.end_tab_group()

    def close(self, name: str) -> None:
        """Leaves the named container, and any left open inside it. A stray closing mark does nothing."""
        for depth in range(len(self.scopes) - 1, 0, -1):
            if self.scopes[depth].name == name:
                self._unwind(depth)
                return

    @contextmanager
    def inside(self, *, tab: str | None = None, aside: bool = False, default: bool = False) -> Iterator[None]:
        depth = len(self.scopes)
        self.open("", tab=tab, aside=aside, default=default)
        yield
        self._unwind(depth)

    @contextmanager
    def included(self, source: str, line: int) -> Iterator[None]:
        with self.inside():
            self.scopes[-1] = replace(self.scope, source=source, include_line=self._on_page(line))
            yield

    def code_blocks_are_tabs(self) -> None:
        self.scopes[-1] = replace(self.scope, code_tabs=True)

    def end_tab_group(self) -> None:
        self._tab_just_closed = None

    def too_deep(self) -> PageError:
        return PageError(self.url, "too_large", f"its blocks are nested more than {page_limits.NESTING} deep")

    def load(self, path: str) -> tuple[str, list[Line]]:
        if self._include is None:
            raise PageError(path, "refused", "includes are followed only in local docs")
        self._includes += 1
        if self._includes > page_limits.INCLUDES or self._included_size > page_limits.PAGE_BYTES:
            raise PageError(path, "too_large", "the page includes more than the limit")
        source, text = self._include(path, self.scope.source)
        self._included_size += len(text)
        return source, numbered(text)

    def heading(self, line: int, level: int, text: str, anchor: str = "") -> None:
        text = " ".join(_BADGE.sub("", without_links(text)).split())
        if not anchor:
            anchor = slug(text)
            repeats = self._anchors[anchor]
            self._anchors[anchor] += 1
            anchor += f"-{repeats}" if repeats else ""
        self._add(Heading(line=self._on_page(line), level=level, text=text, anchor=anchor))

    def prose(self, line: int, text: str) -> None:
        line += text[: len(text) - len(text.lstrip())].count("\n")
        if text := text.strip():
            text = self._with_links_resolved(text, line)
            self._add(Prose(line=self._on_page(line), text=text, tab=self.scope.tab, aside=self.scope.aside))

    def label(self, line: int, text: str) -> None:
        """Adds the title of a note or a fold, as bold prose."""
        self.prose(line, f"**{text.strip()}**" if text.strip() else "")

    def comment(self, line: int, text: str) -> None:
        self.blocks.append(Comment(line=self._on_page(line), text=text.strip()))

    def code(
        self,
        line: int,
        lines: Sequence[Line],
        language: str = "",
        title: str = "",
        *,
        source: str = "",
        why: str = "",
        cell: int = 0,
    ) -> None:
        """Adds a code block. `why` is the reason if it is an include that could not be followed.

        `language` is its label, and after commas any flags.
        """
        lines = trimmed(lines)
        if self.scope.code_tabs:
            with self.inside(tab=title or language.partition(",")[0]):
                self.code(line, lines, language, title, source=source, why=why)
        elif lines or why:
            label, *flags = language.lower().split(",")
            code = Code(
                text=joined(lines),
                source=source or self.scope.source,
                lines=tuple(each.number for each in lines),
                line=self._on_page(line),
                language=label,
                flags=tuple(flags),
                title=title,
                tab=self.scope.tab,
                aside=self.scope.aside,
                unresolved=why,
                cell=cell,
            )
            self._add(code)

    def link(self, url: str, text: str, line: int) -> str:
        url = resolve_link(url, self.link_base)
        self._links.append(Link(url=url, text=" ".join(text.split()), line=self._on_page(line)))
        return url

    def linked_urls(self) -> set[str]:
        return {link.url for link in self._links}

    def finish(self, source: str, format: Format) -> Page:
        headings = (block.text for block in self.blocks if isinstance(block, Heading))
        return Page(
            url=self.url,
            local=not is_url(self.url),
            format=format,
            title=self.title or next(headings, "") or self.url,
            source=source,
            blocks=tuple(self.blocks),
            links=tuple(self._links),
        )

    def _with_links_resolved(self, text: str, line: int) -> str:
        seen, seen_line = 0, line

        def resolved(link: re.Match[str]) -> str:
            nonlocal seen, seen_line
            seen_line += text.count("\n", seen, link.start())
            seen = link.start()
            url = link["spaced"] or link["url"]
            if link["image"] or not url:
                return link[0]
            return link_to(self.link(url, without_links(link["text"]), seen_line), link["text"])

        for offset, row in enumerate(replace_markup(LINK, lambda _: "", masked(text)).split("\n")):
            for url in BARE_URL.findall(row):
                self.link(url, url, line + offset)
        return replace_markup(LINK, resolved, text)

    def _unwind(self, depth: int) -> None:
        if depth < len(self.scopes):
            tab = self.scopes[depth].tab
            del self.scopes[depth:]
            self._tab_just_closed = tab if tab != self.scope.tab else None

    def _on_page(self, line: int) -> int:
        return self.scope.include_line or line

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        self.end_tab_group()
