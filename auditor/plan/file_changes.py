"""A block that shows a change to a file: some of the file's lines, new lines among them, and gaps for the rest."""

import re
from collections.abc import Sequence
from typing import TypeVar

from auditor.text import words_in

Row = TypeVar("Row")

_GAP = re.compile(
    r"""\s* (?: (?:[\w.]+\ =\ )? (?:\.\.\.|…) [,;]? \s* (?:(?:\#|//).*)?
              | (?:\#|//|\{?/\*|<!--) \s* (?: \.\.\.|…|.*\b(?:rest\ of|existing\ code|as\ before|omitted)\b ) .* )""",
    re.X,
)
_HEADER = re.compile(r"\s*(?:export |async )*(?:def|function|class) \w+")


def has_gap_lines(text: str) -> bool:
    return any(map(_GAP.fullmatch, text.split("\n")))


def without_gap_lines(text: str) -> str:
    return "\n".join("" if _GAP.fullmatch(line) else line for line in text.split("\n"))


def inserted(old: Sequence[tuple[str, Row]], excerpt: Sequence[tuple[str, Row]]) -> list[tuple[str, Row]] | None:
    """Puts the excerpt's new lines into the file. Returns None if the two have no line in common.

    Lines that follow a gap go just before the next line that the file has too, and others just after the last.
    """
    merged: list[tuple[str, Row]] = []
    before_gap: list[tuple[str, Row]] = []
    after_gap: list[tuple[str, Row]] = []
    at, has_gap = 0, False
    for row in (row for row in excerpt if row[0].strip()):
        if _GAP.fullmatch(row[0]):
            has_gap = True
            continue
        new = "".join(text for text, _ in [*before_gap, *after_gap])
        is_inside_new_code = sum(map(new.count, "([{")) > sum(map(new.count, ")]}"))
        same = (each for each in range(at, len(old)) if _is_same(old[each][0], row[0]))
        if is_inside_new_code or (found := next(same, None)) is None:
            (after_gap if has_gap else before_gap).append(row)
            continue
        # Inside a block of code, and with no gap, new lines take the place of those that stood there.
        is_replaced = at and before_gap and before_gap[0][0][0].isspace() and not has_gap
        kept = [each for each in old[at:found] if not any(_is_widened(each[0], text) for text, _ in before_gap)]
        merged += [*before_gap, *([] if is_replaced else kept), *after_gap, old[found]]
        at, has_gap, before_gap, after_gap = found + 1, False, [], []
    return [*merged, *before_gap, *old[at:], *after_gap] if at else None


def _is_same(line: str, shown: str) -> bool:
    """An excerpt may leave out a function's parameters."""
    header = _HEADER.match(shown)
    found = _HEADER.match(line)
    return line.rstrip() == shown.rstrip() or bool(header and found and header[0] == found[0])


def _is_widened(line: str, shown: str) -> bool:
    """True for an import that the excerpt gives again, with more names."""
    return line.startswith(("import ", "from ")) and words_in(line) < words_in(shown)
