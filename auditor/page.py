"""A parsed page, whatever its source format: a flat list of blocks that know their source lines."""

from typing import Annotated, Literal

from pydantic import Field

from auditor.record import Record


class Heading(Record):
    type: Literal["heading"] = "heading"
    line: int
    level: int
    text: str
    anchor: str


class Prose(Record):
    """One paragraph, list item or table."""

    type: Literal["prose"] = "prose"
    line: int
    text: str
    """Markdown, with the source's line breaks. Literals, file roles and `<code>` are all in backticks."""
    tab: "Tab | None" = None
    aside: bool = False
    """Inside a note, a warning, a quotation or a fold."""


class Comment(Record):
    """An HTML, MDX or reST comment, which the author wrote for tools and not for readers."""

    type: Literal["comment"] = "comment"
    line: int
    text: str


class Tab(Record):
    group: int
    """Tabs that share this number are alternatives to each other."""
    label: str
    default: bool = False
    """The page marks this tab as selected by default."""
    parent: "Tab | None" = None
    """The tab that this one's group sits in."""


class Code(Record):
    type: Literal["code"] = "code"
    text: str
    """The exact code, without the markup's indentation. Lines are joined by LF, with none at the end."""
    source: str
    """The page, or the included file that the text came from."""
    lines: tuple[int, ...]
    """For each line of `text`, its 1-based line in `source`."""
    line: int
    """Where the block, or the include that stands for it, starts in the page."""
    language: str = ""
    """The author's label, in lower case. It may be wrong."""
    flags: tuple[str, ...] = ()
    """The words beside the label, such as `no_run`."""
    title: str = ""
    tab: Tab | None = None
    aside: bool = False
    unresolved: str = ""
    """Why an include could not be followed; `text` is then empty."""
    cell: int = 0
    """The number of the notebook's code cell that it is."""


Block = Annotated[Heading | Prose | Comment | Code, Field(discriminator="type")]


class Link(Record):
    url: str
    """Already resolved against the page's address."""
    text: str
    line: int


class Cell(Record):
    """A notebook's cell of code or of Markdown."""

    number: int
    """From 1, counting cells of every kind."""
    line: int
    """Where it starts in the page's `source`."""
    file_lines: tuple[int, ...]
    """For each of its lines, the line of the notebook's file."""
    language: str = ""
    """For code, that of the kernel."""
    output: str = ""
    """The plain text among its stored outputs."""
    error: str = ""
    """The name of the exception in its stored outputs."""
    was_run: bool = False
    tags: tuple[str, ...] = ()

    @property
    def lines(self) -> range:
        return range(self.line, self.line + len(self.file_lines))


class Page(Record):
    url: str
    """An absolute URL, or a local page's path from the top of its repository or docs folder."""
    local: bool
    format: Literal["markdown", "mdx", "rst", "html", "text", "notebook"]
    title: str
    source: str
    """The text as fetched or saved, without a BOM. Line numbers count its lines. For a notebook, its cells' text."""
    blocks: tuple[Block, ...]
    links: tuple[Link, ...] = ()
    is_narrowed: bool = False
    """True if `blocks` holds only one section of the page."""
    cells: tuple[Cell, ...] = ()
    file: str = Field(default="", exclude=True, repr=False)
    """The JSON of a notebook from the web, for a patch. It is never stored."""

    def cell_at(self, line: int) -> Cell | None:
        return next((cell for cell in self.cells if line in cell.lines), None)

    def file_line(self, line: int) -> int:
        """The same line, except in a notebook whose file has several lines of a cell on one."""
        cell = self.cell_at(line)
        return cell.file_lines[line - cell.line] if cell else line
