"""Extracts the main content of a built site's page, without its menus, buttons and footers."""

import re
from collections import deque
from collections.abc import Iterable

from bs4.element import Comment, PageElement, Tag

from auditor.docs.links import resolve_link
from auditor.docs.parsing import html_markup as markup
from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.html_text import code_lines, inline_markdown, plain_text
from auditor.docs.parsing.lines import numbered


def parse_html(page: PageBuilder, source: str) -> None:
    soup = markup.read_tree(source, page.url)
    if base := soup.find("base", href=True):
        page.link_base = resolve_link(str(base["href"]), page.url)
    main = markup.main_content(soup)
    _Html(page, source).children(main)
    if soup.title and not main.find("h1"):
        page.title = " ".join(soup.title.get_text().split())
    # The menus are not shown, but they are how a crawl finds the other pages.
    shown = page.linked_urls()
    for anchor in soup.find_all("a", href=True):
        url = str(anchor["href"]).strip()
        if not url.startswith("#") and resolve_link(url, page.link_base) not in shown:
            shown.add(page.link(url, anchor.get_text(), anchor.sourceline or 1))


class _Html:
    def __init__(self, page: PageBuilder, source: str) -> None:
        self.page = page
        self.source = numbered(source)
        self.line = 1
        self.bullet = ""
        self.code_title = ""
        self.tab_labels: deque[str] = deque()

    def children(self, parent: Tag) -> None:
        run: list[PageElement] = []
        for child in parent.children:
            if isinstance(child, Comment) and not run:
                self.page.comment(self.line, child)
            elif isinstance(child, Tag) and markup.is_block(child):
                self.prose(run)
                run = []
                self.line = child.sourceline or self.line
                self.block(child)
            elif run or isinstance(child, Tag) or str(child).strip():
                if isinstance(child, Tag) and not run:
                    self.line = child.sourceline or self.line
                run.append(child)
        self.prose(run)

    def prose(self, run: Iterable[PageElement]) -> None:
        text = re.sub(r" *\n *", "\n", "".join(map(inline_markdown, run)))
        if words := text.strip():
            line = self.line + text[: text.index(words)].count("\n")
            self.page.prose(min(line, len(self.source)), self.bullet + words)
            self.bullet = ""

    def block(self, tag: Tag) -> None:
        if markup.is_tab_list(tag):
            self.tab_labels = deque(map(plain_text, tag.select("[role=tab], label")))
            self.page.end_tab_group()
        elif markup.is_furniture(tag):
            return
        elif markup.is_code_title(tag):
            self.code_title = plain_text(tag)
        elif tag.name == "pre":
            self.page.code(self.line, code_lines(tag, self.source), markup.language_of(tag), self.code_title)
            self.code_title = self.bullet = ""
        elif re.fullmatch("h[1-6]", tag.name):
            self.page.heading(self.line, int(tag.name[1]), inline_markdown(tag), markup.anchor_of(tag))
        elif tag.name == "table" and not tag.find("pre"):
            self.table(tag)
        elif markup.is_aside_title(tag):
            self.page.label(self.line, plain_text(tag))
        else:
            self.container(tag)

    def container(self, tag: Tag) -> None:
        if markup.is_tab_panel(tag):
            self.tab_panel(tag)
        elif markup.is_aside(tag):
            with self.page.inside(aside=True):
                self.children(tag)
        elif tag.name in ("ol", "ul"):
            self.items(tag)
        else:
            if markup.is_tab_set(tag):
                self.page.end_tab_group()
            self.children(tag)

    def items(self, tag: Tag) -> None:
        for number, item in enumerate(tag.find_all(recursive=False), 1):
            self.bullet = f"{number}. " if tag.name == "ol" else "- "
            self.line = item.sourceline or self.line
            self.block(item)
        self.bullet = ""

    def tab_panel(self, tag: Tag) -> None:
        labels, own = self.tab_labels, markup.label_before(tag)
        is_open = tag.get("role") == "tabpanel" and not tag.has_attr("hidden")
        with self.page.inside(tab=plain_text(own) if own else labels.popleft() if labels else "", default=is_open):
            self.children(tag)
        self.tab_labels = labels

    def table(self, tag: Tag) -> None:
        rows = [
            [" ".join(inline_markdown(cell).split()) for cell in row.find_all(("td", "th"), recursive=False)]
            for row in tag.find_all("tr")
        ]
        if rows:
            rows.insert(1, ["---"] * len(rows[0]))
            self.page.prose(self.line, "\n".join(f"| {' | '.join(cells)} |" for cells in rows))
