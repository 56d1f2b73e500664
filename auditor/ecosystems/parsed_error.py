"""An error as a typed value, and the errors of shells and ordinary programs, which belong to no one language."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from auditor.text import printable


class ErrorKind(Enum):
    MISSING_MODULE = auto()
    MISSING_EXPORT = auto()
    MISSING_MEMBER = auto()
    UNDEFINED_NAME = auto()
    WRONG_KEYWORD = auto()
    WRONG_ARGUMENTS = auto()
    SYNTAX = auto()
    DOES_NOT_COMPILE = auto()
    MODULE_SYSTEM = auto()
    SHARED_STATE = auto()
    MISSING_FILE = auto()
    MISSING_PROGRAM = auto()
    REJECTED_WORD = auto()
    NO_RELEASE = auto()
    CONFLICT = auto()
    BAD_REQUIREMENT = auto()
    BROKEN_BUILD = auto()
    NO_ANSWER = auto()
    """Nothing listens on a port of localhost that `curl` asked."""
    EXCEPTION = auto()
    UNKNOWN = auto()

    NEEDS_INPUT = auto()
    REGISTRY_DOWN = auto()
    NO_SERVICE = auto()
    LACKS_FACILITY = auto()
    OTHER_RUNTIME = auto()
    LIMIT = auto()


class Frame(NamedTuple):
    file: str
    line: int
    """0 where the error names only the file."""


@dataclass(frozen=True)
class ParsedError:
    kind: ErrorKind
    text: str
    """The few lines that say what went wrong."""
    exception: str = ""
    name: str = ""
    """The module, member, option, file or package that it is about."""
    owner: str = ""
    """The module, class or function that lacks it."""
    owner_is_value: bool = False
    """The owner is an object that the code made, which another object could replace."""
    frames: tuple[Frame, ...] = ()
    """Innermost first."""
    package: str = ""
    """The installed package that holds the innermost frame."""
    suggestions: tuple[str, ...] = ()
    """The names or versions that the error itself offers."""
    is_typo: bool = False
    """For a syntax error: a typing mistake, as against pseudo-code or another dialect."""
    language: str = ""

    @property
    def names_a_symbol(self) -> bool:
        """True if it is about a name in the code, which no value of the reader's would cure."""
        return self.kind in _ABOUT_A_SYMBOL

    @property
    def quoted_name(self) -> str:
        """The name that it is about, or else the only one that its message quotes."""
        quoted = set(_QUOTED_NAME.findall(self.text)) if self.kind is ErrorKind.EXCEPTION else set()
        return self.name if self.names_a_symbol else quoted.pop() if len(quoted) == 1 else ""

    @property
    def is_in_the_text(self) -> bool:
        """True if the code's own text causes it, whatever happens while it runs."""
        return self.names_a_symbol or self.kind in (
            ErrorKind.UNDEFINED_NAME,
            ErrorKind.SYNTAX,
            ErrorKind.DOES_NOT_COMPILE,
        )


Patterns = Sequence[tuple[ErrorKind, re.Pattern[str]]]
"""Each may have the groups `name`, `owner` and `value`, which is an owner that is an object."""

COMPILE_ERROR = "compile error"
"""The `exception` of a compiler's error that has no code of its own."""
NO_COMPILER = "a compiler, a system library or another program"

_ABOUT_A_SYMBOL = (
    ErrorKind.MISSING_MODULE,
    ErrorKind.MISSING_EXPORT,
    ErrorKind.MISSING_MEMBER,
    ErrorKind.WRONG_KEYWORD,
)
_QUOTED_NAME = re.compile(r"""['"`]([A-Za-z_]\w*)['"`]""")
_MAX_LINES = 4
_MAX_LINE_LENGTH = 400
_COMPLAINT = re.compile(
    r"\b(error|fatal|not found|no such|no module|unknown|unrecognized|invalid|cannot)\b|ERR!|Error\b|curl: \(", re.I
)
_NOISE = re.compile(r"^(\S+ )?(warn\w*|\[?notice)\b|complete log of this run|_logs/|^\s+at |HTTP/1\.\d\" \d{3}", re.I)
_OFFER = re.compile(r"(?:did you mean|maybe you meant|possible options?:|choose from)(.*(?:\n[ \t]+.*)*)", re.I)
LOGGED_EXCEPTION = re.compile(r"\b([A-Z]\w+Error)[:)]")
WORD = re.compile(r"(?<![\w-])-{0,2}[A-Za-z_][\w:-]*(?<![:-])")
_OF_ANY_PROGRAM: Patterns = [
    (ErrorKind.NEEDS_INPUT, re.compile(r"Aborted[!.]|not a (tty|terminal)|Inappropriate ioctl|raw ?mode", re.I)),
    (ErrorKind.LIMIT, re.compile(r"No space left|ENOSPC|Too many open files")),
    (ErrorKind.MISSING_PROGRAM, re.compile(r"(?P<name>[\w.+-]+): (?:command )?not found$", re.M)),
    (ErrorKind.MISSING_PROGRAM, re.compile(r"Failed to spawn: `?(?P<name>[\w.+-]+)")),
    (ErrorKind.NO_ANSWER, re.compile(r"Failed to connect to (localhost|127\.0\.0\.1|0\.0\.0\.0)\b")),
    (
        ErrorKind.REJECTED_WORD,
        re.compile(
            r"""(?: no\ such | unrecognized | unknown | invalid | bad | unexpected | missing(?=\ script)
                  | could\ not\ consume )
                \ (?: option | (?:sub)?command | argument | arg | flag | choice | script )s?
                :?\ (?:--\ )? ["'`]?(?P<name>[\w:.-]*\w)""",
            re.I | re.X,
        ),
    ),
    (
        ErrorKind.NO_SERVICE,
        re.compile(
            r"""Connection\ ?(?:Refused|Error|reset) | ConnectError | Proxy\ ?Error | Tunnel\ connection | URLError
                | gaierror | name\ resolution | Name\ or\ service | resolve\ host
                | Network\ is\ unreachable | fetch\ failed | Failed\ to\ fetch\ http
                | (?:Could\ not|Couldn't|Can't|Unable\ to|Failed\ to)\ connect | Error\ \d+\ connecting | Connect\ call
                | ServerSelectionTimeout | connection\ to\ server
                | \bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)\b""",
            re.I | re.X,
        ),
    ),
    (ErrorKind.SHARED_STATE, re.compile(r"already (been )?(declared|defined|registered|exists|running|in use)")),
]
_FACILITIES: Mapping[str, re.Pattern[str]] = {
    "a key or an account": re.compile(
        r"(?i:api[ _-]?key|credential|access[ _-]token|unauthori[sz]ed|environment variable)|KeyError: '[A-Z_]{4,}'"
    ),
    "a display or a device": re.compile(
        r"DISPLAY|/dev/\w+|(?i:cannot open display|platform plugin|no such device|cuda)"
    ),
    "Jupyter's front end": re.compile(r"needs Jupyter's front end"),
    "wider rights": re.compile(
        r"Read-only file system|Permission ?(denied|Error)|\bE(ACCES|ROFS)\b|not permitted|sudo:"
    ),
    NO_COMPILER: re.compile(
        r"""command\ '\S*(cc|g\+\+|clang)'\ failed | \.h:\ No\ such\ file | pkg-config | cannot\ open\ (shared|resource)
            | (?i: rust\ compiler | cmake | (find|load)\ (\w+\ ){0,2}(library|lib\w+) | executable )
            | \b(on|in)\ (your\ |the\ |system\ )*\$?PATH\b | spawn\ \S+\ ENOENT
            | unsupported\ locale | No\ time\ zone""",
        re.X,
    ),
}
_MISSING_FILE = re.compile(
    r"""(?:cd|line\ \d+):\ (?!cd:)(?P<name>[^\s:]+):\ No\ such\ file
        | No\ such\ file\ or\ directory | ENOENT | (?i:file\b.*(?:not\ found|does\ not\ exist))
        | NotFound(Error)?:(?:\ (?P<named>[\w./-]+)$)?""",
    re.X,
)
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]|^[\w-]+: ([^\s:]+): No such""", re.M)


def parse_general_error(output: str) -> ParsedError:
    """Reads the output of any program that has failed."""
    text = error_summary(output)
    logged = LOGGED_EXCEPTION.search(text)
    error = ParsedError(ErrorKind.EXCEPTION, text, logged[1]) if logged else ParsedError(ErrorKind.UNKNOWN, text)
    return classified(error, (), output)


def classified(error: ParsedError, patterns: Patterns, output: str) -> ParsedError:
    """Gives an error the kind of the first pattern that fits: the language's own, then those of any program."""
    offers = _OFFER.search(output)
    error = replace(error, suggestions=tuple(WORD.findall(offers[1])) if offers else ())
    for kind, pattern in [*patterns, *_OF_ANY_PROGRAM]:
        if found := pattern.search(error.text):
            groups = {key.rstrip("_0123456789"): text for key, text in found.groupdict().items() if text}
            owner = groups.get("owner") or groups.get("value", "")
            return replace(error, kind=kind, name=groups.get("name", ""), owner=owner, owner_is_value="value" in groups)
    if facility := facility_lacked(error.text):
        return replace(error, kind=ErrorKind.LACKS_FACILITY, name=facility)
    if missing := _MISSING_FILE.search(error.text):
        # The name of an argument may be quoted before its value.
        quoted = max(_QUOTED.finditer(error.text), key=lambda each: "." in each[0] or "/" in each[0], default=None)
        return replace(
            error,
            kind=ErrorKind.MISSING_FILE,
            name=missing["name"] or missing["named"] or (quoted and (quoted[1] or quoted[2])) or "",
        )
    return error


def facility_lacked(output: str) -> str:
    return next((facility for facility, pattern in _FACILITIES.items() if pattern.search(output)), "")


def error_summary(output: str) -> str:
    """Returns the lines that complain, or else the last few."""
    lines = [line for line in printable(output).splitlines() if any(map(str.isalnum, line)) and not _NOISE.search(line)]
    # A boxed error has its text on the line after the word.
    boxed = [line for above, line in pairwise(lines) if "─ Error" in above]
    return shortened(boxed or list(dict.fromkeys(filter(_COMPLAINT.search, lines))) or lines[-_MAX_LINES:])


def shortened(lines: Sequence[str]) -> str:
    return "\n".join([text[:_MAX_LINE_LENGTH] for line in lines if (text := line.strip("│ "))][:_MAX_LINES])


def complains(output: str) -> bool:
    return any(_COMPLAINT.search(line) and not _NOISE.search(line) for line in output.splitlines())
