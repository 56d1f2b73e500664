"""Parses a page's source into a `Page`. Each format's parser is imported when it is first needed."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

from auditor.config.values import is_url
from auditor.docs.parsing.builder import Format, Includer, PageBuilder
from auditor.docs.parsing.lines import numbered
from auditor.page import Page

FORMATS: dict[str, Format] = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "mdx",
    ".rst": "rst",
    ".html": "html",
    ".htm": "html",
    ".txt": "text",
    ".ipynb": "notebook",
}


def format_of(url: str) -> Format | None:
    path = PurePosixPath((urlsplit(url).path if is_url(url) else url).lower())
    # Sphinx publishes its sources as page.rst.txt.
    return "rst" if path.name.endswith(".rst.txt") else FORMATS.get(path.suffix)


def parse_page(source: str, url: str, *, format: Format | None = None, include: Includer | None = None) -> Page:
    """Parses a page. Without `include`, includes are left unresolved. Raises PageError if it is nested too deeply."""
    source = source.removeprefix("\ufeff")
    format = format or format_of(url) or "markdown"
    if format == "notebook":
        from auditor.docs.parsing.notebook import parse_notebook

        return parse_notebook(source, url, include)
    page = PageBuilder(url, include)
    if format == "html":
        from auditor.docs.parsing.html import parse_html

        parse_html(page, source)
    elif format == "rst":
        from auditor.docs.parsing.rst import parse_rst

        parse_rst(page, numbered(source))
        # Substitutions may be defined after their use, so the page is parsed again once they are known.
        if page.substitutions.definitions:
            page = PageBuilder(url, include, page.substitutions)
            parse_rst(page, numbered(source))
    else:
        from auditor.docs.parsing.markdown import parse_markdown

        parse_markdown(page, numbered(source), mdx=format == "mdx")
    return page.finish(source, format)


def whole_page(page: Page, include: Includer | None = None) -> Page:
    """Parses a page again, all of it if it has been narrowed to a section."""
    if page.format != "notebook":
        return parse_page(page.source, page.url, format=page.format, include=include)
    from auditor.docs.parsing.notebook import page_of_cells

    return page_of_cells(page.source, page.cells, page.url, include)
