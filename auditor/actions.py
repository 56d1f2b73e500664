"""An agent's commands and files, taken apart so that each can be compared with a page's."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from auditor import shell
from auditor.ecosystems import ECOSYSTEMS, invocation_of, language_of_file
from auditor.ecosystems.protocol import Invocation, Role
from auditor.journey.event import READER, Event, every, first
from auditor.journey.run_events import CommandRan, FileEdited, FileWritten, RunStarted
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Step

_INSTALLED_CODE = re.compile(r"site-packages|dist-packages|node_modules/(?!\.bin)|sitecustomize")
_LOOKS = frozenset(
    """cat curl echo env grep head jq kill ls pkill printf ps pwd rg set sleep tail test tree true type wait wc
    which""".split()
)
_ASKS = frozenset(["diff", "freeze", "index", "list", "log", "ls", "show", "status", "view"])
_REWRITES = frozenset(["apply_patch", "cp", "ln", "mv", "patch", "rm", "tee"])
_QUIET = frozenset(["-q", "-qq", "--quiet", "--silent"])
_ERRORS_TO_A_FILE = re.compile(r"\s2>(?!&1)")
_PROMPT = re.compile(r"^\s*(>>>|\.\.\.)( |$)")
_CODE_THEN_COMMENT = re.compile(r"""(?P<code>(?:"[^"]*"|'[^']*'|[^"'])*?)(?:^|\s+)(?:\#|//)(?:[\s!=-].*)?""")
_MAX_LINE_LENGTH = 400
_ANSWERS_FROM_YES = 10
PRINTS = ("print(", "console.log(")


@dataclass(frozen=True)
class Action:
    event: int
    text: str
    """One command, or what a file holds."""
    path: str = ""
    ran: CommandRan | None = None
    """The last that was seen of the command line that it was part of."""
    decides: bool = True
    """Had it failed, that line would have."""
    hides_output: bool = False
    """An error that it printed may not have reached the record."""
    folder: str = REPOSITORY
    """Where the terminal stood."""
    typed: tuple[str, ...] = ()
    """The lines that were piped into it."""
    edited_by: str = ""
    """For a file: the command that left it so."""

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_command(self) -> bool:
        return not self.path

    @cached_property
    def command(self) -> shell.Command:
        return shell.first_command("" if self.path else self.text)

    @cached_property
    def invocation(self) -> Invocation | None:
        return invocation_of(self.command)

    @property
    def install(self) -> Invocation | None:
        return self.invocation if self.has_role(Role.INSTALL, Role.BUILD_FROM_SOURCE) else None

    def has_role(self, *roles: Role) -> bool:
        return self.invocation is not None and self.invocation.role in roles

    @cached_property
    def gist(self) -> str:
        """Empty for a file."""
        return gist(self.command)

    @property
    def is_code(self) -> bool:
        """A program, in a file or given to the interpreter on the spot."""
        return is_code_file(self.path) or self.has_role(Role.RUN_CODE)

    @cached_property
    def code(self) -> str:
        """Its text, without the command around a program that is given on the spot."""
        if not self.invocation or self.invocation.role is not Role.RUN_CODE:
            return self.text
        program = self.invocation.target
        return program if "\n" in program else "\n".join(part.strip() for part in program.split(";"))

    @property
    def failed(self) -> bool:
        return bool(self.is_command and self.ran and (self.ran.exit_code or self.ran.timed_out))

    @cached_property
    def only_looks(self) -> bool:
        command = self.command
        is_a_question = command.program in ("git", "pip", "npm") and _ASKS.intersection(command.words[1:2])
        finds = command.program == "find" and "-exec" not in command.words
        prints = (
            command.words[:2] == ("sed", "-n")
            or self.gist == "cd ."
            or command.words[-1:] in (("--help",), ("--version",))
        )
        return bool(
            (command.program in _LOOKS and command.output_file in ("", "/dev/null")) or is_a_question or finds or prints
        )

    @property
    def touches_installed_code(self) -> bool:
        return not self.only_looks and bool(_INSTALLED_CODE.search(self.path or self.text))

    def names(self, file_name: str) -> bool:
        is_there = self.is_command and file_name in self.text
        return is_there and bool(re.search(rf"(?<![\w.-]){re.escape(file_name)}(?![\w-])", self.text))

    def edits(self, file_name: str) -> bool:
        words = self.command.words
        in_place = {"sed", "perl"}.intersection(words) and any(word[:1] == "-" and "i" in word[:4] for word in words)
        if not self.names(file_name):
            is_given_files = self.command.program in ("xargs", "find") or "$(" in self.text
            patterns = ["*"] if is_given_files else [posixpath.basename(word) for word in words if "*" in word]
            return bool(in_place) and any(fnmatchcase(file_name, pattern) for pattern in patterns)
        writes = (
            self.command.program in _REWRITES or ".write" in self.text or self.command.output_file.endswith(file_name)
        )
        return posixpath.basename(self.file_run) != file_name and bool(in_place or writes)

    @property
    def file_run(self) -> str:
        return relative(self.invocation.target) if self.invocation and self.invocation.role is Role.RUN_FILE else ""


def actions_of(events: Sequence[Event]) -> list[Action]:
    """Returns nothing for the literal reader, whose every step is the page's."""
    start = first(RunStarted, events)
    if not start or not start.audit.runtime.has_agent:
        return []
    own = [e for e in events if isinstance(e, CommandRan | FileWritten) and (e.sandbox, e.actor) == (READER, "reader")]
    edits, folder = every(FileEdited, events), REPOSITORY
    actions: list[Action] = []
    for number, event in _last_sightings(own).items():
        for action in _taken_apart(number, event):
            action = replace(action, folder=folder, path=action.path and _from_folder(folder, action.path))
            files = (each for each in edits if (each.event, each.command) == (number, action.text))
            actions += [
                Action(number, each.text, each.path, folder=folder, edited_by=action.text) for each in files
            ] or [action]
            if (
                action.command.program == "cd"
                and action.command.operands
                and not (action.ran and action.ran.background)
            ):
                folder = _from_folder(folder, action.command.operands[0])
    return actions


def is_code_file(path: str) -> bool:
    return bool(language_of_file(path)) or path.endswith(".sh")


def plain(command: shell.Command) -> str:
    """Returns a command without what agents add for their own comfort."""
    is_a_tool = command.program.startswith("/usr/") or "env/bin/" in command.program
    bare = command.bare.replace(command.program, command.name, 1) if is_a_tool else command.bare
    return " ".join(filter(None, [*map(_assignment, command.variables), bare]))


def relative(text: str, folder: str = REPOSITORY) -> str:
    """Writes the paths in a text as they are from that folder."""
    start = rf"(?<![\w./-]){re.escape(folder)}"
    return re.sub(
        rf"{start}(?:/(?=[^\s'\"])|(?P<itself>/?)(?![^\s'\"]))", lambda found: "." * (found["itself"] is not None), text
    )


def gist(command: shell.Command) -> str:
    """Returns the same for two spellings of one command. Variables set for it are part of it."""
    words: Sequence[str] = [relative(word).removeprefix("./") or "." for word in command.words if word not in _QUIET]
    for ecosystem in ECOSYSTEMS:
        words = ecosystem.usual_spelling(words)
    words = ["source", *words[1:]] if command.program == "." else words
    redirect = [">", command.output_file] if command.output_file not in ("", "/dev/null") else []
    return " ".join(
        [
            *map(_assignment, command.variables),
            *map(shlex.quote, words),
            *redirect,
            *filter(None, [command.here_document]),
        ]
    )


def gists_of(step: Step) -> list[str]:
    """Leaves out the commands that only filter another's output."""
    commands = shell.commands_in(step.text) if step.kind == "command" else ()
    return [gist(each) for each in commands if not (each.is_fed and each.program in shell.ORDINARY_TOOLS)]


def lines_of(source: str) -> list[str]:
    """Returns the lines that do something, however they are indented, spaced or quoted."""
    return list(filter(None, map(line_gist, source.split("\n"))))


def line_gist(line: str) -> str:
    return "".join(without_comment(_PROMPT.sub("", line)).split()).replace("'", '"').rstrip(";")


def without_comment(line: str) -> str:
    """Works for any language whose comments start with `#` or `//`."""
    commented = _CODE_THEN_COMMENT.fullmatch(line) if len(line) < _MAX_LINE_LENGTH else None
    return commented["code"] if commented else line.rstrip()


def without_print(line: str) -> list[str]:
    """Returns what the line may stand for, since a script has to print what a session echoes."""
    inner, forms = line.strip().removesuffix(";"), [line.strip()]
    while (call := next((each for each in (*PRINTS, "repr(") if inner.startswith(each)), "")) and inner.endswith(")"):
        inner = inner.removeprefix(call).removesuffix(")")
        label, _, rest = inner.partition(", ")
        inner = rest if rest and label[0] == label[-1] in "'\"" else inner
        forms.append(inner)
    return forms


def _from_folder(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _assignment(variable: str) -> str:
    name, _, value = variable.partition("=")
    return f'{name}="{value}"' if " " in value else variable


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


def _taken_apart(
    number: int, event: CommandRan | FileWritten, line: str = "", *, decides: bool = True
) -> Iterator[Action]:
    if isinstance(event, FileWritten):
        yield Action(number, event.text, event.path)
        return
    commands = shell.commands_in(line or event.command)
    for previous, command, following in zip([None, *commands], commands, [*commands[1:], None], strict=False):
        saved_as = (
            command.output_file
            if command.program == "cat"
            else "".join(command.operands[:1] * (command.program == "tee"))
        )
        if command.inner_script:
            yield from _taken_apart(number, event, command.inner_script, decides=decides and command.decides)
        elif command.here_document is not None and saved_as and not command.appends:
            yield Action(number, command.here_document, saved_as)
        elif not (command.is_fed and command.program in shell.ORDINARY_TOOLS):
            is_redirected = bool(command.output_file or _ERRORS_TO_A_FILE.search(shell.parse(command.text).unquoted))
            is_hidden = command.in_background or is_redirected or _is_filtered(command, following, event)
            yield Action(
                number,
                command.text,
                ran=event,
                decides=decides and command.decides,
                hides_output=is_hidden,
                typed=_typed_into(command, previous),
            )


def _typed_into(command: shell.Command, previous: shell.Command | None) -> tuple[str, ...]:
    if not (command.is_fed and previous):
        return tuple(command.here_document.split("\n")) if command.here_document else ()
    match previous.words:
        case ("printf", "%s\\n", *lines):
            return tuple(lines)
        case ("echo" | "printf", *_):
            return tuple(" ".join(previous.operands).removesuffix("\\n").split("\\n"))
        case ("yes", *answer):
            return (" ".join(answer) if answer else "y",) * _ANSWERS_FROM_YES
    return ()


def _is_filtered(command: shell.Command, following: shell.Command | None, ran: CommandRan) -> bool:
    if not command.is_piped or following is None or following.program in ("cat", "tee"):
        return False
    kept = following.words[-1].lstrip("-n") if following.program in ("head", "tail") else ""
    return not kept.isdecimal() or len(ran.output.splitlines()) >= int(kept)
