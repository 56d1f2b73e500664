"""The records of a plan's steps, and of what happened when each was tried."""

import re
from typing import Literal, NamedTuple

from auditor.reasons import GUESSES, Guess, Reason, Why
from auditor.record import Record

ANY_ERROR = "*"
_ASIDES = (Reason.ASIDE, Reason.SYNOPSIS)
_VARYING_PARTS = re.compile(r"0x\w+|/tmp/\S+|\d+")


class Line(NamedTuple):
    number: int
    text: str


class Shown(Record):
    """The output that the page shows for a step."""

    text: str
    line: int
    end_line: int
    apart: bool = False
    """The output is in a separate block, which only the prose connects to the step."""
    of_several: bool = False
    """Earlier steps of the same block print a part of it."""


class Step(Record):
    """Something that a page tells its reader to do."""

    id: str = ""
    kind: Literal["command", "file", "code", "visit", "words"]
    """A command to run, a file to save, code for an interpreter, a URL to request, or an edit described in words."""
    page: str
    """The page, or the file that the page includes."""
    line: int
    end_line: int
    text: str
    lines: tuple[int, ...] = ()
    """For each line of `text`, its line in `page`."""
    language: str = "shell"
    shown_on: str = ""
    block: int = 0
    """The line of the page `shown_on` at which its block starts."""
    section: str = ""
    shown: Shown | None = None
    skip: Why | None = None
    guess: Guess | None = None
    main_path: bool = False
    path: str = ""
    edit: Literal["replace", "append", "merge", "update", "insert"] = "replace"
    replacing: str = ""
    flags: tuple[str, ...] = ()
    """For a program in a compiled language: the words beside its block's label."""
    warning: str = ""
    """What the page says around it about errors, which may be the documented result."""
    placeholder: str = ""
    """A placeholder for the reader to fill in, which we left unfilled."""
    packages: tuple[str, ...] = ()
    """What it installs, by name."""
    answers: tuple[str, ...] = ()
    is_server: bool = False
    never_ends: bool = False
    """It runs a program with an endless loop."""
    leaves_next_steps: bool = False
    """It is a scaffolder, and the page leaves it to say how to start what it has made."""
    should_fail: bool = False
    must_match: bool | None = None
    """What an entry says about comparing its output."""
    scratch: bool = False
    """The page names no file for the example, so we made one up in order to run it."""
    implied: bool = False
    """The page leaves it unsaid, as when it shows a program and no command that runs it."""
    from_plan: bool = False
    """An entry of the plan gives its text."""
    whole: bool = False
    """Its example has imports of its own, so it is meant to be complete."""
    fresh: bool = False
    """Nothing from here on needs earlier code, so it starts a new interpreter."""
    ends_block: bool = True
    cell: int = 0
    """The number of the notebook's code cell that it is a part of."""
    magic: str = ""
    """What a cell has before the text of its command or file, such as `!`."""
    raises: str = ""
    """The exception that a cell is stored with, or `ANY_ERROR` if its tag allows all."""
    checks_types: bool = False
    """Its code is given to the compiler, and not run."""
    checks_name: bool = False
    """Its text is a name that one of the page's functions calls, and that the page never defines."""
    only_types: tuple[str, ...] = ()
    """Names that it imports and that no code of the page reads."""

    @property
    def block_id(self) -> tuple[str, int]:
        return self.shown_on, self.block

    @property
    def is_side_track(self) -> bool:
        """True if it is skipped and no later step can depend on it."""
        return bool(self.skip and (self.skip.outcome == "not_applicable" or self.skip.reason in _ASIDES))

    @property
    def is_unasked_run(self) -> bool:
        """True if it runs a program that the page shows with no command."""
        return self.implied and bool(self.path) and not self.checks_types

    @property
    def numbered_lines(self) -> list[Line]:
        return list(map(Line, self.lines, self.text.split("\n")))

    @property
    def last_line(self) -> int:
        """The step's last line, including the output that the page shows for it."""
        return max(self.end_line, self.shown.end_line if self.shown else 0)

    @property
    def guess_sentence(self) -> str:
        return GUESSES[self.guess].format(line=self.line, path=self.path) if self.guess else ""

    def but(self, **changes: object) -> "Step":
        return self.model_copy(update=changes)


class Failure(Record):
    page: str
    line: int
    end_line: int
    """The last line of the failing statement, which may be in a file that an earlier step saved."""
    quote: str
    error: str
    """The lines that say what went wrong. For wrong output, what was really printed."""
    symptom: Literal["error", "wrong_output", "timeout"] = "error"
    unlike: bool = False
    """The output has next to nothing in common with what the page shows."""
    missing_import: str = ""
    """For an unknown name: the import that provides it."""
    similar_program: str = ""
    """For an unknown program: an installed one with nearly its name."""
    missing_path: str = ""
    """For a command's error in words of its own: a path that both name, and that is not there."""
    held_back: str = ""
    """A release that the sandbox's runtime is too old for."""

    @property
    def gist(self) -> str:
        return error_gist(self.error)

    def is_like(self, other: "Failure") -> bool:
        """True for the same failure at the same line, ignoring details that vary between runs."""
        if self.symptom == "wrong_output":
            # Sets, and what is made from them, print in another order each time.
            return self.line == other.line and sorted(self.error) == sorted(other.error)
        return self.line == other.line and self.gist == other.gist


class Attempt(Record):
    step: Step
    outcome: Literal["passed", "failed", "skipped"]
    why: Why | None = None
    """Why it was skipped, or why its output was not compared."""
    failure: Failure | None = None
    events: tuple[int, ...] = ()
    """The ids of the command and file events that carried it out."""
    urls: tuple[str, ...] = ()
    """Where the server that it started was listening."""
    repeats: tuple[Literal["same", "other", "passed"], ...] = ()
    """The result of each repeat of a failed step in the same sandbox."""


class AcceptedFault(Record):
    page: str
    lines: tuple[int, ...]
    """The lines that contain the plan entry's text."""
    error: str

    def is_within(self, page: str, first: int, last: int) -> bool:
        return self.page == page and any(first <= line <= last for line in self.lines)

    def covers(self, failure: Failure, step: Step) -> bool:
        # In wrong output a different number is a different fault, so nothing is ignored.
        if failure.symptom == "wrong_output":
            return self.is_within(step.page, step.line, step.last_line) and self.error.split() == failure.error.split()
        return self.is_within(failure.page, failure.line, failure.end_line) and error_gist(self.error) == failure.gist


class Plan(Record):
    """The steps that some pages ask for, in the order in which to take them, including those to skip."""

    pages: tuple[str, ...]
    steps: tuple[Step, ...]
    accepted: tuple[AcceptedFault, ...] = ()
    loose_entries: tuple[str, ...] = ()
    """The `containing` text of each entry that matched its block only approximately."""


def error_gist(error: str) -> str:
    """Returns the first line without addresses, numbers and temporary names."""
    return " ".join(_VARYING_PARTS.sub("", error.strip().partition("\n")[0]).split())
