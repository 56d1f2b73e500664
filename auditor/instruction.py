"""What a page tells its reader to do, and what came of doing it word for word."""

import re
from typing import Literal

from auditor.reasons import Reason, Why
from auditor.record import Record

_ASIDES = (Reason.ASIDE, Reason.SYNOPSIS)


class Shown(Record):
    """The output that the page shows for an instruction."""

    text: str
    line: int
    end_line: int
    apart: bool = False
    """It is a block of its own, which only the prose ties to the instruction."""


class Instruction(Record):
    kind: Literal["command", "file", "code", "words"]
    """Run it in the terminal, write it to `path`, or enter it in an interpreter. `words` is a sentence."""
    page: str
    line: int
    end_line: int
    text: str
    path: str = ""
    skip: Why | None = None
    lines: tuple[int, ...] = ()
    """For each line of `text`, its line in `page`."""
    language: str = "shell"
    block: int = 0
    """The line at which its code block starts."""
    section: str = ""
    shown: Shown | None = None
    warning: str = ""
    """What the page says around it about errors, which may be the documented result. Its own comments are left out."""
    placeholder: str = ""
    """A gap for the reader to fill, which we left as it was."""
    edit: Literal["replace", "append", "merge"] = "replace"
    scratch: bool = False
    """The page gives the example no file. It has one only so that it can be run."""
    implied: bool = False
    """The page leaves it unsaid, as when it shows a program and no command that runs it."""
    guess: str = ""
    """What we assumed in reading it this way."""
    packages: tuple[str, ...] = ()
    """What it installs, by name."""
    visits: tuple[str, ...] = ()
    """Paths on localhost that the page goes on to open."""
    whole: bool = False
    """Its example has imports of its own, so it presents itself as more than a fragment."""
    fresh: bool = False
    """Nothing from here on needs earlier code, so it starts in a new interpreter."""

    @property
    def is_side_track(self) -> bool:
        """True if it is skipped and nothing later can miss it."""
        return bool(self.skip and (self.skip.outcome == "not_applicable" or self.skip.reason in _ASIDES))


class Failure(Record):
    page: str
    line: int
    end_line: int
    """The failing statement, which may lie in a file that an earlier instruction wrote."""
    quote: str
    error: str
    """The telling lines. For wrong output, what was really printed."""
    symptom: Literal["error", "wrong_output", "timeout"] = "error"
    raised_in: str = ""
    """The installed package whose own code raised the error, if the page's did not."""
    in_whole_example: bool = False
    correction: str = ""
    """For an unknown name or program: the import that provides it, or the name that was meant."""
    doubt: str = ""
    """How this replay may differ from what the page intends: a guess of ours, or a step that was left out."""
    doubt_reason: Reason = Reason.OUR_GUESS
    unlike: bool = False
    """The output has next to nothing in common with what the page shows."""
    held_back: str = ""
    """A package's latest release, if the sandbox's Python is too old for it and an earlier one was installed."""

    def is_like(self, other: "Failure") -> bool:
        """True for the same failure at the same line, but for what differs from one run to the next."""
        if self.symptom == "wrong_output":
            # Sets, and what is made from them, print in another order each time.
            ours, theirs = (sorted(re.findall(r"\w+", failure.error)) for failure in (self, other))
            return self.line == other.line and ours == theirs
        return self.line == other.line and self.gist == other.gist

    @property
    def gist(self) -> str:
        """The error's first line, without addresses, numbers and temporary names."""
        return re.sub(r"0x\w+|/tmp/\S+|\d+", "", self.error.partition("\n")[0])


class Attempt(Record):
    instruction: Instruction
    outcome: Literal["passed", "failed", "skipped"]
    why: Why | None = None
    """Why it was skipped, or why its output was not compared."""
    failure: Failure | None = None
    events: tuple[int, ...] = ()
    """The commands and writes that carried it out."""
    blocked_by: int | None = None
    """The line of the failed instruction that it needs, when that is why it was skipped."""
    urls: tuple[str, ...] = ()
    """Where the server that it started was listening."""
    repeats: tuple[Literal["same", "other", "passed"], ...] = ()
    """How a failure went when it was tried again and again in the same sandbox."""
