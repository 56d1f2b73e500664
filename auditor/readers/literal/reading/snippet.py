"""A code block with its surroundings, and what the rules have so far made of it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from auditor.instruction import Instruction, Shown
from auditor.page import Code
from auditor.readers.literal.reading.placeholders import placeholder_comment_in
from auditor.readers.literal.shell_source import LOCAL_URL
from auditor.reasons import Why

NEARBY_LINES = 2
"""How far from a statement a comment may be, and still speak of it."""
_MOST_VISITS = 5
_LONGEST_WARNING = 500
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_SPEAKS_OF_ERRORS = re.compile(
    r"""(?i: \b( rais(e[sd]?|ing)(?!\ (an?|the|your)\ (version|limit|number|level|price|count|value)s?\b(?!\ ?error))
               | throw(s|n|ing|\ an?) | fail\w* | errors? | exceptions? | invalid | illegal
               | wrong | incorrect | bad | boom | oops | don't | can(not|'t)
               | (won't|doesn't|not)\ (work|allowed|valid|supported) )\b )
        | \w(Error|Exception)\b | ❌""",
    re.X,
)


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Snippet:
    code: Code
    lines: list[Line]
    headings: tuple[str, ...] = ()
    """From the outermost to its own."""
    before: list[str] = field(default_factory=list)
    """The paragraphs since the last block or heading."""
    after: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    language: str = ""
    """What it really is: shell, python, session, javascript, output, or else the author's label."""
    path: str = ""
    edit: Literal["replace", "append", "merge"] = "replace"
    shown: Shown | None = None
    guess: str = ""
    skip: Why | None = None

    @property
    def text(self) -> str:
        return text_of(self.lines)

    @property
    def lead_in(self) -> str:
        return self.before[-1] if self.before else ""

    def set_aside(self, reason: Why) -> None:
        self.skip = self.skip or reason

    def instruction(
        self, kind: Literal["command", "file", "code", "words"], lines: Sequence[Line], **keys: Any
    ) -> Instruction:
        own = [line.number for line in lines if line.number >= self.code.lines[0]]
        inherited = {
            "language": self.language,
            "guess": self.guess,
            "warning": self._warning(lines),
            "placeholder": placeholder_comment_in(self.text),
            "visits": () if kind == "code" else self._visits(),
        }
        return Instruction(
            kind=kind,
            page=self.code.source,
            line=min(own),
            end_line=max(own),
            text=text_of(lines),
            lines=tuple(line.number for line in lines),
            block=self.code.line,
            section=self.headings[-1] if self.headings else "",
            **inherited | keys | {"skip": self.skip or keys.get("skip")},
        )

    def _visits(self) -> tuple[str, ...]:
        urls = LOCAL_URL.finditer(" ".join(self.after))
        return tuple(dict.fromkeys(url["path"].rstrip(".,:;!") or "/" for url in urls))[:_MOST_VISITS]

    def _warning(self, lines: Sequence[Line]) -> str:
        first, last = lines[0].number, lines[-1].number
        start, end = (bisect_left(self.lines, (number,)) for number in (first - NEARBY_LINES, last + NEARBY_LINES + 1))
        beside = [text for number, text in self.lines[start:end] if not first <= number <= last]
        # A paragraph that ends in a colon belongs to the next block.
        sequel = [paragraph for paragraph in self.after[:1] if not paragraph.endswith(":")]
        sentences = re.split(r"(?<=[.!?])\s+", " ".join([self.lead_in, *sequel]))
        said = [*filter(_SPEAKS_OF_ERRORS.search, [*sentences, *self.headings[-1:]]), *warnings_in_comments(beside)]
        return " ".join(said)[:_LONGEST_WARNING]


def warnings_in_comments(code: Iterable[str]) -> list[str]:
    comments = (comment[0].strip() for line in code if (comment := _COMMENT.search(line)))
    return list(filter(_SPEAKS_OF_ERRORS.search, comments))


def text_of(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def trimmed(lines: Sequence[Line]) -> list[Line]:
    filled = [index for index, line in enumerate(lines) if line.text.strip()]
    return list(lines[filled[0] : filled[-1] + 1]) if filled else []


def shown_in(lines: Sequence[Line], *, apart: bool = False) -> Shown | None:
    lines = trimmed(lines)
    return Shown(text=text_of(lines), line=lines[0].number, end_line=lines[-1].number, apart=apart) if lines else None


def skipped(instruction: Instruction, reason: Why) -> Instruction:
    return instruction if instruction.skip else instruction.model_copy(update={"skip": reason})
