"""A plan's steps, and the facts of trying each one."""

import re
from typing import Literal

from auditor.reasons import GUESSES, Guess, Reason, Why
from auditor.record import Record

_ASIDES = (Reason.ASIDE, Reason.SYNOPSIS)
_VARYING_PARTS = re.compile(r"0x\w+|/tmp/\S+|\d+")


class Shown(Record):
    """The output that the page shows for a step."""

    text: str
    line: int
    end_line: int
    apart: bool = False
    """It is a block of its own, which only the prose ties to the step."""


class Step(Record):
    """Something that a page tells its reader to do."""

    id: str = ""
    kind: Literal["command", "file", "code", "visit", "words"]
    """Run it, save it at `path`, enter it in an interpreter, or request it. `words` asks for an edit."""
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
    edit: Literal["replace", "append", "merge", "update"] = "replace"
    replacing: str = ""
    warning: str = ""
    """What the page says around it about errors, which may be the documented result."""
    placeholder: str = ""
    """A gap for the reader to fill, which we left as it was."""
    packages: tuple[str, ...] = ()
    """What it installs, by name."""
    answers: tuple[str, ...] = ()
    is_server: bool = False
    should_fail: bool = False
    scratch: bool = False
    """The page gives the example no file. It has one only so that it can be run."""
    implied: bool = False
    """The page leaves it unsaid, as when it shows a program and no command that runs it."""
    from_plan: bool = False
    """An entry of the plan gives its text."""
    whole: bool = False
    """Its example has imports of its own, so it presents itself as more than a fragment."""
    fresh: bool = False
    """Nothing from here on needs earlier code, so it starts a new interpreter."""
    ends_block: bool = True

    @property
    def block_id(self) -> tuple[str, int]:
        return self.shown_on, self.block

    @property
    def is_side_track(self) -> bool:
        """True if it is skipped and nothing later can miss it."""
        return bool(self.skip and (self.skip.outcome == "not_applicable" or self.skip.reason in _ASIDES))

    @property
    def last_line(self) -> int:
        """With the output that the page shows for it."""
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
    """The failing statement, which may lie in a file that an earlier step saved."""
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
    held_back: str = ""
    """A release that the sandbox's runtime is too old for."""

    @property
    def gist(self) -> str:
        return error_gist(self.error)

    def is_like(self, other: "Failure") -> bool:
        """True for the same failure at the same line, but for what differs from one run to the next."""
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
    """The commands and writes that carried it out."""
    urls: tuple[str, ...] = ()
    """Where the server that it started was listening."""
    repeats: tuple[Literal["same", "other", "passed"], ...] = ()
    """How a failure went when it was tried again and again in the same sandbox."""


class AcceptedFault(Record):
    page: str
    lines: tuple[int, ...]
    """Those that have the entry's words."""
    error: str

    def is_within(self, page: str, first: int, last: int) -> bool:
        return self.page == page and any(first <= line <= last for line in self.lines)

    def covers(self, failure: Failure, step: Step) -> bool:
        if failure.symptom == "wrong_output":  # Here another number is another fault.
            return self.is_within(step.page, step.line, step.last_line) and self.error.split() == failure.error.split()
        return self.is_within(failure.page, failure.line, failure.end_line) and error_gist(self.error) == failure.gist


class Plan(Record):
    """What some pages ask for, in the order in which to do it, with the steps to skip among them."""

    pages: tuple[str, ...]
    steps: tuple[Step, ...]
    accepted: tuple[AcceptedFault, ...] = ()
    loose_entries: tuple[str, ...] = ()
    """The `containing` of each entry that found its block only with a word changed."""


def error_gist(error: str) -> str:
    """Returns the first line without addresses, numbers and temporary names."""
    return " ".join(_VARYING_PARTS.sub("", error.strip().partition("\n")[0]).split())
