"""Lines that keep their numbers while markup is stripped from them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Not str.splitlines, which also breaks at form feeds and U+2028, as no editor does.
LINE_BREAK = re.compile(r"\r\n|\r|\n")
TAB_STOP = 8


class Line(NamedTuple):
    number: int
    text: str

    @property
    def blank(self) -> bool:
        return not self.text.strip()

    @property
    def indent(self) -> int:
        margin = self.text[: len(self.text) - len(self.text.lstrip(" \t"))]
        return len(margin.expandtabs(TAB_STOP))

    def outdented(self, columns: int) -> "Line":
        """Returns the line with this much indentation removed. Further tabs stay tabs, which a Makefile needs."""
        column = cut = 0
        while column < columns and self.text[cut : cut + 1] in (" ", "\t"):
            column += 1 if self.text[cut] == " " else TAB_STOP - column % TAB_STOP
            cut += 1
        return Line(self.number, " " * max(0, column - columns) + self.text[cut:])


def numbered(text: str, first: int = 1) -> list[Line]:
    texts = LINE_BREAK.split(text)
    if not texts[-1]:
        texts.pop()
    return [Line(number, text) for number, text in enumerate(texts, first)]


def joined(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def trimmed(lines: Sequence[Line]) -> list[Line]:
    filled = [index for index, line in enumerate(lines) if not line.blank]
    return list(lines[filled[0] : filled[-1] + 1]) if filled else []


def dedented(lines: Sequence[Line]) -> list[Line]:
    margin = min((line.indent for line in lines if not line.blank), default=0)
    return [line.outdented(margin) for line in lines]
