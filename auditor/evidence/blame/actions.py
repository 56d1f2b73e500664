"""An agent's commands and files, taken apart so that each can be compared with a page's."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from auditor.evidence.blame.shell import HERE_DOCUMENT, pieces_of, simple_commands, unquoted
from auditor.evidence.facts import start_of
from auditor.instruction import Instruction
from auditor.journey.event import READER, Event
from auditor.journey.run_events import CommandRan, FileWritten
from auditor.readers.literal.shell_source import without_comments, words_of
from auditor.sandbox.protocol import REPOSITORY

INSTALLED_CODE = re.compile(r"site-packages|dist-packages|node_modules/(?!\.bin)|sitecustomize")
SETTINGS = re.compile(r"""(?:\w+=(?:"[^"]*"|'[^']*'|\S*)\s+)*""")
"""The variables that a command is given, before its program."""
_OUTPUT_PLUMBING = re.compile(r"\s+(2>&1|2>\s*/dev/null|\|\s*(head|tail|cat)\b.*)$")
_LAUNCHERS = re.compile(r"^((nohup|time|exec|env(?= \w+=)|timeout \d+\w?) +)+")
_PROGRAM_FOLDER = re.compile(r"(?<!\S)(\S*env|/usr(/local)?)/bin/(?=\w)(?!activate)")
_ONLY_LOOKS = re.compile(
    r"""(ls|cat|pwd|echo|printf|head|tail|grep|rg|which|type|tree|wc|test|env|sleep|ps|curl|p?kill|sed\ -n)\b[^>]*$
      | find\b(?!.*-exec) | true$ | set\ [-+] | cd\ \.$
      | (pip|npm)\ (list|ls|show|view|freeze|index)\b | git\ (status|log|diff|show)\b | .*\ --(help|version)$""",
    re.X,
)
_CODE_FILE = re.compile(r"\.(py|[cm]?[jt]sx?|sh)$")
_INLINE_CODE = re.compile(r"(python|node)[\d.]* (-[ce] |(- )?<<)")
_EDITS_IN_PLACE = re.compile(r"\b(sed|perl)\b.* -\w*i")
_REWRITES = re.compile(r"\b(tee|(apply_)?patch|mv|cp|ln|rm)\s|(?<!\d)>|\.write(_text|FileSync)?\(")
_RUNS_A_FILE = re.compile(r"(python|node) (?P<path>[^\s<-]\S*)")


@dataclass(frozen=True)
class Action:
    event: int
    text: str
    """One simple command, or what a file holds."""
    path: str = ""
    ran: CommandRan | None = None
    """The last that was seen of the command line that it was part of."""
    decides: bool = True
    """Had it failed, that line would have."""

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_command(self) -> bool:
        return not self.path

    @cached_property
    def gist(self) -> str:
        """Empty for a file."""
        return gist(self.text) if self.is_command else ""

    @property
    def is_code(self) -> bool:
        """A program, in a file or given to the interpreter on the spot."""
        return is_code_file(self.path) or self._is_inline_code

    @cached_property
    def code(self) -> str:
        """Its text, without the command around a program that is given on the spot."""
        if not self._is_inline_code:
            return self.text
        if document := HERE_DOCUMENT.search(self.text):
            return document["body"]
        return re.sub(r";\s*", "\n", next(iter(words_of(plain(self.text))[2:]), ""))

    @property
    def failed(self) -> bool:
        return bool(self.is_command and self.ran and (self.ran.exit_code or self.ran.timed_out))

    @cached_property
    def only_looks(self) -> bool:
        return bool(_ONLY_LOOKS.match(self.gist))

    @property
    def hides_output(self) -> bool:
        """An error that it printed may not have reached the record."""
        signs = unquoted(self.text.partition("\n")[0])
        cut = re.search(r"\|\s*(?:head|tail) -(?:n ?)?(?P<lines>\d+)$", signs)
        if cut and self.ran and len(self.ran.output.splitlines()) < int(cut["lines"]):
            signs = signs[: cut.start()]
        return bool(re.search(r"\|(?!\s*(cat|tee)\b)|>(?!&)", signs))

    def names(self, file_name: str) -> bool:
        is_there = self.is_command and file_name in self.text
        return is_there and bool(re.search(rf"(?<![\w.-]){re.escape(file_name)}(?![\w-])", self.text))

    def edits(self, file_name: str) -> bool:
        if not self.names(file_name):
            return any(fnmatchcase(file_name, pattern) for pattern in self._edited_wildcards)
        runs_it = posixpath.basename(file_run_by(self.gist)) == file_name
        return not runs_it and bool(_EDITS_IN_PLACE.search(self.text) or _REWRITES.search(plain(self.text)))

    @cached_property
    def _edited_wildcards(self) -> list[str]:
        if not self.is_command or not _EDITS_IN_PLACE.search(self.text):
            return []
        if re.search(r"\bxargs\b|-exec\b|\$\(", self.text):
            return ["*"]  # Whatever another command found.
        return [posixpath.basename(word) for word in words_of(self.text) if "*" in word]

    @cached_property
    def _is_inline_code(self) -> bool:
        return self.is_command and bool(_INLINE_CODE.match(without_settings(plain(self.text))))


def actions_of(events: Sequence[Event]) -> list[Action]:
    """Empty for the literal reader, whose every step is the page's."""
    if not start_of(events).audit.runtime.has_agent:
        return []
    own = [e for e in events if isinstance(e, CommandRan | FileWritten) and (e.sandbox, e.actor) == (READER, "reader")]
    return [action for number, event in _last_sightings(own).items() for action in _taken_apart(number, event)]


def is_code_file(path: str) -> bool:
    return bool(_CODE_FILE.search(path))


def file_run_by(command_gist: str) -> str:
    found = _RUNS_A_FILE.match(without_settings(command_gist))
    return found["path"] if found else ""


def plain(command: str) -> str:
    """Without what agents add for their own comfort."""
    command = _LAUNCHERS.sub("", without_comments(command))
    while _OUTPUT_PLUMBING.search(command):
        command = _OUTPUT_PLUMBING.sub("", command)
    return _PROGRAM_FOLDER.sub("", command)


def without_settings(command: str) -> str:
    return SETTINGS.sub("", command, count=1)


def relative(text: str, folder: str = REPOSITORY) -> str:
    """With its paths as they are written from that folder."""
    start = rf"(?<![\w./-]){re.escape(folder)}"
    the_folder_itself = rf"{start}/?(?![^\s'\"])"
    return re.sub(f"{start}/", "", re.sub(the_folder_itself, ".", text))


def gist(command: str) -> str:
    """The same for two spellings of one command. Variables set for it are part of it."""
    command = relative(plain(command))
    settings = command.removesuffix(without_settings(command))
    words = " ".join(word if word in "<>|" else shlex.quote(word) for word in words_of(command))
    words = re.sub(r"^(python|pip)3[\d.]*\b", r"\1", words)
    words = re.sub(r"^python -u ", "python ", words)
    words = re.sub(r"^python -m (?=pip )", "", words)
    words = re.sub(r"^npm i\b", "npm install", words)
    words = re.sub(r"^\. ", "source ", words)
    return settings + re.sub(r" (-q+|--quiet|--silent)\b|(?<= )\./(?=\w)", "", words)


def gists_of(instruction: Instruction) -> list[str]:
    return list(map(gist, simple_commands(instruction.text))) if instruction.kind == "command" else []


def lines_of(source: str) -> list[str]:
    """The lines that do something, however they are indented, spaced or quoted."""
    return list(filter(None, map(line_gist, source.split("\n"))))


def line_gist(line: str) -> str:
    line = re.sub(r"^\s*(>>>|\.\.\.)( |$)", "", line)
    line = re.sub(r"(^|\s)(#|//)(\s.*|!.*)?$", "", line)
    return "".join(line.split()).replace("'", '"').rstrip(";")


def _last_sightings(events: Sequence[CommandRan | FileWritten]) -> dict[int, CommandRan | FileWritten]:
    """By the event in which each was first seen: a background command is recorded whenever it has news."""
    sightings: dict[int, CommandRan | FileWritten] = {}
    running: dict[str, int] = {}
    for event in events:
        number = event.id
        if isinstance(event, CommandRan) and event.background:
            number = running.pop(event.command, event.id)
            if event.exit_code is None:
                running[event.command] = number
        sightings[number] = event
    return sightings


def _taken_apart(number: int, event: CommandRan | FileWritten) -> Iterator[Action]:
    if isinstance(event, FileWritten):
        yield Action(number, event.text, event.path)
        return
    for piece in pieces_of(event.command):
        yield Action(number, piece.text, piece.path, ran=None if piece.path else event, decides=piece.decides)
