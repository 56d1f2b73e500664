"""The docs' files with changes made in memory. Every row remembers its line in the user's copy."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

_ROW = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LIST_MARKER = re.compile(r"^[\s>]*(?:[-*+]|\d+[.)])(?=\s)")
_MORE_THAN_A_MARGIN = re.compile(r"`|[\w)].*\s(#|//)|[a-z]+ [a-z]+ ")
_INDENT_OR_QUOTE = re.compile(r"[\s>]*")


class Edit(NamedTuple):
    """Puts `new` for `old`. Further lines of `new` get the margin and prompt of the first; none removes the line."""

    page: str
    line: int
    old: str
    new: str


class Addition(NamedTuple):
    """Markup to go above a line, at its depth."""

    page: str
    line: int
    text: str


class Row(NamedTuple):
    origin: int
    """For an added row, that of its neighbour."""
    text: str
    ending: str = "\n"
    block: int = 0
    """In HTML and notebooks, whose rows are those of their code blocks or cells: the index of that."""


class CannotEditError(Exception):
    """The source does not spell the text as the reader sees it, or has no room for more lines there."""


def rows_of(source: str) -> tuple[Row, ...]:
    lines = ((line.rstrip("\r\n"), line) for line in _ROW.findall(source))
    return tuple(Row(number, text, line[len(text) :]) for number, (text, line) in enumerate(lines, 1))


@dataclass(frozen=True)
class Draft:
    original: Callable[[str], tuple[Row, ...]]
    changed: Mapping[str, tuple[Row, ...]]

    def rows(self, name: str) -> tuple[Row, ...]:
        return self.changed[name] if name in self.changed else self.original(name)

    def text(self, name: str) -> str:
        return "".join(row.text + row.ending for row in self.rows(name))

    def origin(self, name: str, line: int) -> int:
        rows = self.changed.get(name)
        return rows[min(line, len(rows)) - 1].origin if rows else line

    def with_edits(self, edits: Iterable[Edit | Addition]) -> "Draft":
        draft = self
        for edit in edits:
            draft = Draft(self.original, {**draft.changed, edit.page: _edited(draft.rows(edit.page), edit)})
        return draft


def whole_word(text: str, before: str = "", after: str = "") -> re.Pattern[str]:
    before += r"(?<![\w-])" if text[:1].isalnum() or text.startswith(("_", "-")) else ""
    after += r"(?![\w-])" if text[-1:].isalnum() or text.endswith("_") else ""
    return re.compile(before + re.escape(text) + after)


def _edited(rows: tuple[Row, ...], edit: Edit | Addition) -> tuple[Row, ...]:
    for at, row in enumerate(rows):
        bom = "\ufeff" * row.text.startswith("\ufeff")
        if row.origin == edit.line and (texts := _in_place_of(row.text.removeprefix(bom), edit)) is not None:
            new = [row._replace(text=text, ending=row.ending or rows[0].ending or "\n") for text in texts]
            if new:
                new[0] = new[0]._replace(text=bom + new[0].text)
                new[-1] = new[-1]._replace(ending=row.ending)
            return (*rows[:at], *new, *rows[at + 1 :])
    raise CannotEditError


def _in_place_of(text: str, edit: Edit | Addition) -> list[str] | None:
    if isinstance(edit, Addition):
        margin = "".join(_INDENT_OR_QUOTE.findall(text)[:1])
        return [*((margin + line).rstrip() for line in edit.text.split("\n")), text]
    # The last, since a shown value stands in a comment after the code.
    found = next(reversed(list(whole_word(edit.old).finditer(text))), None)
    if not found:
        return None
    before, after = text[: found.start()], text[found.end() :]
    first, *more = edit.new.split("\n")
    if (more or not first) and _MORE_THAN_A_MARGIN.search(before):
        raise CannotEditError
    margin = _LIST_MARKER.sub(lambda marker: re.sub(r"[^\s>]", " ", marker[0]), before)
    lines = [before + first, *(margin + line for line in more)]
    return [*lines[:-1], lines[-1] + after] if edit.new else []
