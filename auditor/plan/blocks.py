"""A page's code blocks with their surroundings, and what the rules have so far made of each."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from auditor.config.plan_entry import PlanEntry
from auditor.ecosystems import ECOSYSTEMS, KNOWN_PROGRAMS, analyze, install_in
from auditor.ecosystems.compiled import CompiledEcosystem
from auditor.ecosystems.protocol import SourceInfo
from auditor.ecosystems.python.ipython_source import IPYTHON
from auditor.page import Cell, Code, Comment, Heading, Page, Prose
from auditor.reasons import Guess, Why
from auditor.steps import Line, Shown, Step

NEARBY_LINES = 2
"""How far from a statement a comment may be, and still speak of it."""
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_MAX_WARNING_LENGTH = 500
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_SPEAKS_OF_ERRORS = re.compile(
    r"""(?i: \b( rais(e[sd]?|ing)(?!\ (an?|the|your)\ (version|limit|number|level|price|count|value)s?\b(?!\ ?error))
               | throw(s|n|ing|\ an?) | fail\w* | panics? | errors? | exceptions? | invalid | illegal
               | wrong | incorrect | bad | boom | oops | don't | can(not|'t)
               | (won't|doesn't|not)\ (work|compile|allowed|valid|supported) )\b )
        | \w(Error|Exception)\b | ❌""",
    re.X,
)
_CALLS_IT_WRONG = re.compile(
    r"❌|\b(wrong|incorrect|bad|don't(?! forget| worry)|(won't|doesn't|not) (work|compile)|will fail|this fails)\b",
    re.I,
)


@dataclass
class Block:
    page: str
    code: Code
    lines: list[Line]
    headings: tuple[str, ...] = ()
    """From the outermost to its own."""
    before: list[str] = field(default_factory=list)
    """The paragraphs since the last block or heading."""
    after: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    language: str = ""
    """What it really is: a language, `shell`, `output`, `drawing`, `visit`, `words`, or else the author's label."""
    entries: list[list[Line]] = field(default_factory=list)
    """For a session: its lines, prompt by prompt."""
    path: str = ""
    edit: Literal["replace", "append", "merge", "update", "insert"] = "replace"
    shown: Shown | None = None
    guess: Guess | None = None
    skip: Why | None = None
    told: PlanEntry | None = None
    """What the plan's entries say of it, taken together."""
    is_forced: bool = False
    """An entry says to carry it out, so no rule passes it over."""
    split_at: set[int] = field(default_factory=set)
    """Lines that an entry singles out. The statements around them are steps of their own."""
    fails_at: set[int] = field(default_factory=set)
    """Those of them that the page means to fail."""
    compare_at: dict[int, bool] = field(default_factory=dict)
    skip_at: dict[int, Why] = field(default_factory=dict)
    """Those of them that the plan skips."""
    cell: Cell | None = None
    """The notebook's code cell that it is."""
    is_sentence: bool = False
    toolchain: CompiledEcosystem | None = None
    """The compiled language that its page is about."""

    @property
    def flags(self) -> tuple[str, ...]:
        """A block may have a flag in place of a label."""
        return self.code.language, *self.code.flags

    @property
    def text(self) -> str:
        return text_of(self.lines)

    @property
    def info(self) -> SourceInfo:
        return analyze(self.language, self.text)

    @property
    def lead_in(self) -> str:
        return self.before[-1] if self.before else ""

    @property
    def is_commands(self) -> bool:
        return self.language == "shell" and not self.path and not self.text.startswith("#!")

    def set_aside(self, reason: Why) -> None:
        self.skip = self.skip or (None if self.is_forced else reason)

    def step(
        self, kind: Literal["command", "file", "code", "visit", "words"], lines: Sequence[Line], **keys: Any
    ) -> Step:
        own = next((self.skip_at[line.number] for line in lines if line.number in self.skip_at), None)
        skip = self.skip or own or (None if self.is_forced else keys.get("skip"))
        inherited: dict[str, Any] = {"language": self.language, "guess": self.guess, "warning": self._warning(lines)}
        if self.told:
            last = keys["shown"].end_line if keys.get("shown") else lines[-1].number
            should_fail = any(lines[0].number <= line <= last for line in self.fails_at)
            inherited |= {
                "answers": self.told.answers,
                "must_match": next(
                    (want for line, want in self.compare_at.items() if lines[0].number <= line <= last), None
                ),
                "is_server": self.told.server,
                "should_fail": should_fail,
            }
        return Step(
            kind=kind,
            page=self.code.source,
            line=min(line.number for line in lines),
            end_line=max(line.number for line in lines),
            text=text_of(lines),
            lines=tuple(line.number for line in lines),
            shown_on=self.page,
            block=self.code.line,
            section=self.headings[-1] if self.headings else "",
            **inherited | keys | {"skip": skip},
        )

    def _warning(self, lines: Sequence[Line]) -> str:
        first, last = lines[0].number, lines[-1].number
        start, end = (bisect_left(self.lines, (number,)) for number in (first - NEARBY_LINES, last + NEARBY_LINES + 1))
        beside = [text for number, text in self.lines[start:end] if not first <= number <= last]
        # A paragraph that ends in a colon belongs to the next block.
        sequel = [paragraph for paragraph in self.after[:1] if not paragraph.endswith(":")]
        sentences = SENTENCE_END.split(" ".join([self.lead_in, *sequel]))
        # What a session prints for one statement says nothing of the next.
        remarks = [text for text in beside if "=> " not in text[:5]]
        said = [*filter(_SPEAKS_OF_ERRORS.search, [*sentences, *self.headings[-1:]]), *warnings_in_comments(remarks)]
        return " ".join(said)[:_MAX_WARNING_LENGTH]


def blocks_of(page: Page) -> Iterator[Block]:
    paragraphs: list[str] = []
    comments: list[str] = []
    for headings, part in with_headings(page):
        if isinstance(part, Heading):
            paragraphs = []
        elif isinstance(part, Comment):
            comments.append(part.text)
        elif isinstance(part, Prose):
            paragraphs.append(" ".join(part.text.split()))
        else:
            # The paragraphs that follow this block are the ones that lead to the next.
            before, paragraphs = paragraphs, []
            if part.cell:
                lines, cell = (
                    list(map(Line, part.lines, textwrap.dedent(part.text).split("\n"))),
                    page.cell_at(part.line),
                )
                yield Block(page.url, part, lines, headings, before, paragraphs, comments, IPYTHON, cell=cell)
            for lines, language, entries in () if part.cell else _pieces_of(part):
                yield Block(page.url, part, lines, headings, before, paragraphs, comments, language, entries)
            comments = []


def with_headings(page: Page) -> Iterator[tuple[tuple[str, ...], Heading | Prose | Comment | Code]]:
    """Yields each part of a page under the headings that it stands under."""
    open_headings: list[Heading] = []
    for part in page.blocks:
        if isinstance(part, Heading):
            open_headings = [*(outer for outer in open_headings if outer.level < part.level), part]
        yield tuple(heading.text for heading in open_headings), part


def sentence_block(text: str, line: int, prose: Prose, page: str, headings: tuple[str, ...], language: str) -> Block:
    code = Code(text=text, source=page, lines=(line,), line=line, tab=prose.tab, aside=prose.aside)
    return Block(page, code, [Line(line, text)], headings, language=language, is_sentence=True)


def calls_it_wrong(warning: str) -> bool:
    """True if the page calls the example itself wrong, as against speaking of errors that it handles."""
    return bool(_CALLS_IT_WRONG.search(warning))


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


def _is_a_command(line: str, language: str) -> bool:
    """Some pages use a language's prompt for the shell too."""
    return bool(install_in(line)) or (line.partition(" ")[0] in KNOWN_PROGRAMS and not analyze(language, line).is_valid)


def _pieces_of(code: Code) -> Iterator[tuple[list[Line], str, list[list[Line]]]]:
    """A block that opens in the shell, or with a script, and goes on at a language's prompt is two pieces."""
    lines = trimmed(list(map(Line, code.lines, textwrap.dedent(code.text).split("\n"))))
    if code.unresolved or not lines:
        yield from [([Line(code.line, "")], "", [])] if code.unresolved else []
        return
    for ecosystem in ECOSYSTEMS:
        session = ecosystem.read_session([line.text for line in lines])
        if session and not _is_a_command(session.entries[0][0], ecosystem.name):
            if opening := trimmed(lines[: session.start]):
                yield opening, "", []
            numbers = (line.number for line in lines[session.start :])
            entries = [[Line(next(numbers), text) for text in entry] for entry in session.entries]
            yield [line for entry in entries for line in entry], ecosystem.name, entries
            return
    yield lines, "", []
