"""One entry of a plan: it points at a block or a sentence of a page, and says what to do with it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from auditor.config.values import Text
from auditor.record import Record
from auditor.text import one_line

_POINTERS = {"containing", "section", "occurrence", "page"}


class PlanEntry(Record):
    containing: Text
    """A few words of the block or sentence."""
    section: Text | None = None
    """The heading above it."""
    occurrence: int | None = Field(None, ge=1, strict=True)
    """Which of the blocks with those words is meant, counting from 1. Default: all of them."""
    page: Text | None = None
    """The end of its page's name, in a plan of several pages."""

    skip: bool | Text = False
    """Skip the block. True, or the reason."""
    only_line: bool = False
    """Skip only the command or statement with those words, and not its whole block."""
    follow: bool = False
    """Carry it out, although the rules would skip it."""
    language: Text | None = None
    """What the block really is: `shell`, `python`, `javascript` or `output`."""
    file: Text | None = None
    """Save the block as this file."""
    edit: Literal["replace", "append", "merge", "update", "insert"] | None = None
    """`merge` is for JSON. `update` puts its functions and classes in place of those with the same names.

    `insert` is for a block that shows new lines among some of the file's own, with `...` for the rest.
    """
    replacing: Text | None = None
    """Put the block in place of the statement or line of `file` that has this text."""
    fill: dict[Text, str] = Field(default_factory=dict)
    """Placeholders, each with its value."""
    answers: tuple[str, ...] = ()
    """What to type at its prompts."""
    server: bool = False
    """It keeps running."""
    url: Text | None = Field(None, pattern=r"^https?://(localhost|127\.0\.0\.1)(:\d+)?(/\S*)?$")
    """Ask the server for this address."""
    compare: bool | None = None
    """Whether to hold its output against the page's, whatever the rules think of it."""
    fails: bool = False
    """The command or statement with those words is meant to fail."""
    before: Text | None = None
    """A command to run first, for something that readers are expected to have."""
    given: Text | None = None
    """Code to put ahead of it, for names that the page takes as given."""
    run: Text | None = None
    """The command that a sentence means, or that runs a block once it is saved."""
    main_path: bool | None = None
    """Whether the page can pass only if this works."""
    accepted: Text | None = None
    """The error of a known fault here. Any other error still fails the page."""

    @property
    def said(self) -> set[str]:
        """The keys that this entry sets, apart from those that locate its block."""
        return set(self.model_dump(exclude_defaults=True)) - _POINTERS

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        said = self.said
        if not said:
            raise ValueError("say what to do with it, such as `skip = true` or `file`")
        if self.skip and (others := said - {"skip", "only_line"}):
            raise ValueError(f"`skip` cannot go with `{min(others)}`")
        if self.only_line and not self.skip:
            raise ValueError("`only_line` needs `skip`")
        if (self.edit or self.replacing) and not self.file:
            raise ValueError("`edit` and `replacing` need a `file`")
        return self


def name_entry(number: int, containing: object) -> str:
    return f'entry {number} (containing = "{one_line(str(containing), 80)}")' if containing else f"entry {number}"
