"""What the rest of the tool asks of a programming language, and the types of the answers."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from auditor.ecosystems.packaging import Packager
from auditor.ecosystems.parsed_error import ParsedError
from auditor.ecosystems.registry import Registry
from auditor.ecosystems.tools import Tool
from auditor.reasons import Why
from auditor.shell import Command

SandboxQuery = Callable[[str, bytes], str]
"""Runs a command with this input where the page has been replayed. Returns its output, or nothing if it failed."""


class Role(Enum):
    """What a command of the language's own tools is for."""

    INSTALL = auto()
    UNINSTALL = auto()
    BUILD_FROM_SOURCE = auto()
    MAKE_ENVIRONMENT = auto()
    PREPARE = auto()
    OPEN_PROMPT = auto()
    WATCH = auto()
    RUN_FILE = auto()
    RUN_CODE = auto()
    LOAD_FILE = auto()
    """A tool runs the file, as a web server does."""
    FIND_FILES = auto()
    """A tool finds files for itself, as a test runner does."""
    FETCH_AND_RUN = auto()
    BUILD = auto()
    RUN_PROJECT = auto()
    """It builds the code in the working folder, and runs it."""


class Requirement(NamedTuple):
    text: str
    """As the page wrote it."""
    name: str
    extras: str = ""
    version: str = ""


class Project(NamedTuple):
    """For an installer that works only in a project, which a page may take for granted."""

    start: str
    """The command that makes one in the working folder, unless there is one."""
    enter: str
    """The command after which plain commands and code see what was installed in it."""


class Invocation(NamedTuple):
    ecosystem: "Ecosystem"
    role: Role
    target: str = ""
    """The file, folder, package or code that it is about."""
    requirements: tuple[Requirement, ...] = ()
    """What it installs from a registry. Installers and build tools are left out."""
    is_native: bool = True
    """It uses the installer that every sandbox has."""
    is_global: bool = False
    is_plain: bool = True
    """It has no option that could be wrong."""
    project: Project | None = None
    scaffolds: bool = False
    """It makes a project, often after asking questions, and then says how to start it."""
    build: str = ""
    """A command that does its slow part ahead of it, and nothing else."""
    obstacle: Why | None = None
    """Why it cannot be run in a sandbox."""

    @property
    def packages(self) -> tuple[str, ...]:
        return tuple(requirement.name for requirement in self.requirements)


class Import(NamedTuple):
    module: str
    name: str
    """What it binds."""
    line: int
    member: str = ""
    """What it takes from the module, unless it takes all of it."""
    is_local: bool = False


class Statement(NamedTuple):
    """A statement at the top level. Lines count from 1."""

    first: int
    last: int
    kind: Literal["import", "definition", "expression", "entry_point", "other"]
    """`entry_point` runs only when the file is run as a program."""
    defines: frozenset[str] = frozenset()
    """The names that it declares at the top level."""
    comment: str = ""
    """The one beside its last line, with its mark."""
    never_ends: bool = False
    is_hoisted: bool = False
    """What it defines can be used above it."""


@dataclass(frozen=True)
class SourceInfo:
    is_valid: bool
    statements: tuple[Statement, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()
    """The first and last line of each statement, at any depth, that holds no other."""
    imports: tuple[Import, ...] = ()
    defined: frozenset[str] = frozenset()
    """Names that are bound anywhere in it."""
    used: frozenset[str] = frozenset()
    """Names that it reads, less the language's own."""
    identifiers: frozenset[str] = frozenset()
    """Every name in the code, members too."""
    strings: tuple[str, ...] = ()
    comments: tuple[tuple[int, str], ...] = ()
    """Each with its line."""
    has_gap: bool = False
    """An ellipsis stands for code that is left out."""
    starts_a_server: bool = False
    depends_on_its_file: bool = False
    """It would behave otherwise in a live interpreter than as a file."""
    has_types: bool = False
    """It has annotations that the language's runtime cannot read."""
    extends_types: bool = False
    """It adds to types that are declared elsewhere."""
    obstacle: Why | None = None
    """Why it cannot be run as it is."""
    alternatives: frozenset[int] = frozenset()
    """Lines that only repeat others in another style."""

    @property
    def free(self) -> frozenset[str]:
        return self.used - self.defined

    @cached_property
    def imported(self) -> frozenset[str]:
        return frozenset(each.name for each in self.imports)

    @property
    def stands_alone(self) -> bool:
        return bool(self.imports) and not self.free


class Session(NamedTuple):
    """A transcript at the language's prompt, as code with each result in a comment. No line is lost or added."""

    start: int
    """How many lines come before the first prompt."""
    entries: list[list[str]]


class Entry(NamedTuple):
    """A piece of code for a live interpreter."""

    source: str
    name: str
    """The file name under which its errors appear."""
    echo: bool
    """Print the value of its last expression."""
    seconds: float
    fresh: bool = False
    typed: str = ""
    """What it reads as input."""
    settle: bool = True
    """Wait for work that it has started."""
    in_kernel: bool = False
    """It is from a notebook's cell, and goes to an interpreter of its own."""
    language: str = ""
    only_types: tuple[str, ...] = ()
    """Names that it imports, and that need not be there when it runs."""


SESSION_TIMED_OUT = 124
SESSION_DIED = 70
SESSION_NO_VALUE = 99
"""The code worked, and its value has no plain form to compare."""


class Example(NamedTuple):
    """The page's code around a failure."""

    statement: str
    line: int
    """Where the statement starts in `source`, from 1."""
    source: str
    earlier: Sequence[str]
    """The sources that ran before it."""
    files: Mapping[str, str]
    """What the page has saved so far, by path."""
    packages: Sequence[str]


class Rename(NamedTuple):
    old: str
    new: str
    why: str
    part: Literal["name", "keyword", "module", "path", "program"] = "name"


class AddImport(NamedTuple):
    statement: str


class Install(NamedTuple):
    requirement: str
    summary: str


class Rewrite(NamedTuple):
    lines: Mapping[int, str]
    """New text for lines of the example, counted from 1."""
    summary: str


Repair = Rename | AddImport | Install | Rewrite


class InstallCheck(NamedTuple):
    command: str
    """Succeeds if the package is installed."""
    noun: str
    """What a sentence calls such a package."""
    is_per_folder: bool
    """Each project folder has packages of its own."""


class Releases(NamedTuple):
    package: str
    installed: str
    earlier: Sequence[str]
    """The published releases before it, oldest first."""
    notes: str
    """Any changelog that comes with it."""


class Needs(NamedTuple):
    """What a sandbox does for a language. In a path, `{home}` is the reader's home and `{own}` a folder of ours."""

    tools: tuple[str, ...] = ()
    """The programs that it looks for. None of them counts if the runtime does not start."""
    version_command: str = ""
    """Prints the runtime's version."""
    folders: tuple[str, ...] = ()
    """Made at the start. Those that are called `bin` go on the PATH."""
    variables: Mapping[str, str] = MappingProxyType({})


class Installation(NamedTuple):
    """A toolchain on this machine, for a sandbox that has no image. It holds none of the user's packages."""

    programs: Sequence[Path] = ()
    """They go on the PATH."""
    files: Sequence[Path] = ()
    """The files and folders that they need."""


class Ecosystem(ABC):
    """A language with its tools. Nothing outside its folder knows anything else about it.

    Three methods are required. The others answer "none" for a language that lacks what they ask about.
    """

    name: str
    """The language that steps and stored results name."""
    title: str
    runtime: str
    """The program that runs a file, and whose version a sandbox reports."""
    installer: str
    """The command that installs packages in any sandbox."""
    labels: Mapping[str, str]
    """From a code block's label to its language."""
    extensions: Mapping[str, tuple[str, ...]]
    """For each of its languages."""
    typed_languages: Mapping[str, Tool] = MappingProxyType({})
    """Those of them whose types are checked apart from running them, each with the tool that does both."""
    programs: frozenset[str]
    comment_mark: str
    preamble: tuple[str, ...] = ()
    """How the lines start that must stay above a file's imports."""
    runs_statements_alone = False
    """Nothing changes if there is a pause between two statements."""
    closes_servers = ""
    """Code that frees the ports on which its live interpreter listens."""
    image: str
    """The container image for a page in this language."""
    runtime_pattern: str
    """A regular expression for the runtime's name, where a sentence gives its version."""
    runners: tuple[str, ...] = ()
    """What may stand before a package's own program on a command line, such as `npx`."""
    registry: Registry
    local_programs = ""
    """The folder in which a project's packages put their programs, if that is not on the PATH."""
    packager: Packager | None = None
    tools: tuple[Tool, ...] = ()
    """What a sandbox provides to a page that uses it."""
    may_have_packages = "false"
    """A shell test that fails where none of its packages can be installed, which spares starting its runtime."""
    needs = Needs()
    in_every_sandbox = True
    """Otherwise only a sandbox for a page in this language gets its toolchain and its registry."""

    @property
    def first_install(self) -> str:
        """The installer, as a set-up command has to give it in an empty folder."""
        return self.installer

    def installation(self) -> Installation:
        """Finds the toolchain on this machine. What lies in the system's own folders need not be listed."""
        return Installation()

    @abstractmethod
    def parse_command(self, command: Command) -> Invocation | None:
        """Says what a command does, if it is one of this ecosystem's."""

    def usual_spelling(self, words: Sequence[str]) -> Sequence[str]:
        """Returns one spelling for all commands that do the same."""
        return words

    @abstractmethod
    def analyze(self, source: str) -> SourceInfo:
        """Parses code without running it."""

    def recognizes(self, text: str) -> bool:
        """True if a block with no label is code in this language."""
        return False

    def read_session(self, lines: Sequence[str]) -> Session | None:
        """Returns None if the block is no transcript at the language's prompt."""
        return None

    def is_standard(self, module: str) -> bool:
        """True if the module comes with the language."""
        return False

    def package_of(self, module: str) -> str:
        """Returns the part of a module's name that one install provides."""
        return module

    def file_for(self, module: str) -> str:
        """Returns the path of the file that an import of the page's own module would load."""
        return ""

    def scratch_name(self, stem: str, source: str) -> str:
        """Returns a name under which this code can be saved and run."""
        return f"{stem}.{self.extensions[self.name][0]}"

    def enter(self, entry: Entry, earlier: Sequence[Entry] | None = None) -> tuple[str, bytes]:
        """Returns the command and input that run code in the live interpreter, or after `earlier` in a new one."""
        raise NotImplementedError(f"{self.title} has no live interpreter")

    def check_types(self, entry: Entry, folder: str) -> tuple[str, bytes]:
        """Returns the command and input that fail if the code, as a file in that folder, has a wrong type."""
        raise NotImplementedError(f"{self.title} has no typed language")

    def run_command(self, path: str) -> str:
        """Returns the command that runs a saved program."""
        return f"{self.runtime} {shlex.quote(path)}"

    @abstractmethod
    def parse_error(self, output: str) -> ParsedError | None:
        """Reads an error of this language or its installer."""

    def find_import(self, name: str, example: Example, ask: SandboxQuery) -> str:
        """Returns the statement that imports a name which the example forgot, or nothing."""
        return ""

    def held_back(self, package: str, error: ParsedError, ask: SandboxQuery) -> str:
        """Returns a version that the sandbox's runtime is too old for, if that may explain the error.

        With no package, it is asked about the language's own library.
        """
        return ""

    def registry_question(self, package: str) -> str:
        """Returns a command whose output tells a missing package from a registry that is down, if one is needed."""
        return ""

    def repairs(self, error: ParsedError, example: Example, ask: SandboxQuery | None) -> Iterator[Repair]:
        """Proposes changes: from the error alone, or with `ask` from what is installed."""
        return iter(())

    def install_check(self, package: str) -> InstallCheck | None:
        """Returns the check that `init` drafts for an install."""
        return None

    def one_liner(self, source: str) -> Sequence[str]:
        """Returns the words of a command that runs the code and prints its last value. Empty if there is none."""
        return []

    def stub(self, source: str, words: str) -> str:
        """Returns a program that holds this one's text, but only prints the words. Empty if none can be made."""
        return ""

    def package_probe(self) -> str:
        """Returns a command that answers a question about installed packages, as JSON on its last line of output.

        The question is appended to the command, as one argument in JSON:

        - `["installed"]`: the version of each package that the reader has installed, by name.
        - `["describe", PACKAGE]`: its `version`, the runtime that it `requires`, the `runtime` that is here, the
          `files` or folders with its code, its top `modules`, and its `programs`, each with the command that runs it.
        - `["missing", PACKAGE, PATHS]`: for each `[module, name, ...]`, either `[owner, name, names that it has]` for
          the first name that is certainly missing once the module is imported, or null.
        """
        return ""

    def resolve_name(self, dotted: Sequence[str], page_code: str) -> tuple[str, ...]:
        """Returns `(module, name, ...)` for a dotted name in a sentence, or nothing if it is not from a module."""
        return ()

    def names_taken(self, source: str, page_code: str) -> Iterator[tuple[str, ...]]:
        """Yields `(module, name, ...)` for each name that the code expects a module to have."""
        return iter(())

    def releases(self, name: str, ask: SandboxQuery) -> Releases | None:
        """Takes the name of an installed package, or of one of its modules."""
        return None

    def install_release(self, package: str, version: str) -> str:
        """Returns the command that puts this release in place of the installed one."""
        return f"{self.installer} {shlex.quote(self.requirement_up_to(package, version))}"

    def requirement_up_to(self, package: str, version: str) -> str:
        """Returns what a page would install so as to get no later release."""
        return f"{package}@{version}"
