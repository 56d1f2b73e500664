"""Reads the errors of the `go` command, of its compiler, and of the programs that it builds."""

import re
from dataclasses import replace

from auditor.ecosystems.go.go_source import is_readers_own, is_standard
from auditor.ecosystems.parsed_error import (
    COMPILE_ERROR,
    NO_COMPILER,
    ErrorKind,
    Frame,
    ParsedError,
    Patterns,
    classified,
    shortened,
)

_COMPLAINT = re.compile(r"^(?:vet: )?(?P<file>\S+\.go):(?P<line>\d+):\d+: (?P<text>.+(?:\n\t.+)*)", re.M)
_OF_THE_TOOL = re.compile(
    r"^go(?: \w+)?: (?!downloading|finding|found|added|upgraded|creating|to add|warning).+(?:\n\t.+)*", re.M
)
_IMPORTED_BY_A_PACKAGE = re.compile(r"(?<= imports\n\t)\S+: package \S+ is not in (?:GOROOT|std)")
_PANIC = re.compile(r"^(?:panic|fatal error): .+(?=(?:\n.*){0,6}\ngoroutine \d+ )", re.M)
_FRAME = re.compile(r"^\t(\S+\.go):(\d+)", re.M)
_EXIT = re.compile(r"^(.+)\nexit status \d+$", re.M)
_TIME = re.compile(r"^\d{4}/\d\d/\d\d [\d:.]+ ")
_MODULE_CACHE = re.compile(r"/pkg/mod/([^@]+)@")
_OFFER = re.compile(r"but (?:does )?have (?:\w+ )?(\w+)\)|declares its path as: (\S+)")
_OUTSIDE_THE_PAGE: Patterns = [
    (
        ErrorKind.OTHER_RUNTIME,
        re.compile(
            r"""requires\ [Gg]o\ ?(?:>=\ )?1\.\d | invalid\ go\ version | toolchain\ not\ available | download\ go1\.
                | unknown\ directive:\ tool | undefined:\ (?:min|max|clear)$
                | cannot\ range\ over\ .*\b(?:int\d*|func)\b""",
            re.M | re.X,
        ),
    ),
    (
        ErrorKind.REGISTRY_DOWN,
        re.compile(
            r"""reading\ http\S+:\ (?!404|410)\d{3} | (?:module\ |@)\S+\ (?:Get|Head)\ "http | module\ lookup\ disabled
                | verifying\ (?:module|go\.mod|\S+@) | unrecognized\ import\ path | git\ ls-remote | GOPROXY\ list""",
            re.X,
        ),
    ),
    (
        ErrorKind.LACKS_FACILITY,
        re.compile(
            r'C compiler "|exec: "(?:gcc|g\+\+|pkg-config)"|\.h: No such|requires cgo|build constraints exclude'
        ),
    ),
]
_IN_CODE: Patterns = [
    (ErrorKind.MISSING_EXPORT, re.compile(r"^undefined: (?P<owner>\w+)\.(?P<name>\w+)")),
    (ErrorKind.UNDEFINED_NAME, re.compile(r"^undefined: (?P<name>\w+)")),
    (ErrorKind.MISSING_MEMBER, re.compile(r"type \*?(?P<owner>\S+) has no (?:field or )?method (?P<name>\w+)")),
    (
        ErrorKind.MISSING_MEMBER,
        re.compile(r"^unknown field '?(?P<name>\w+)'? in struct literal of type (?P<owner>\S+?),?(?: |$)"),
    ),
    (ErrorKind.MISSING_MODULE, re.compile(r"(?:provides|providing|not contain) package (?P<name>[^\s;:]+)")),
    (ErrorKind.MISSING_MODULE, re.compile(r"package (?P<name>\S+) is not in (?:GOROOT|std)")),
    (ErrorKind.MISSING_FILE, re.compile(r"^pattern (?P<name>\S+): no matching files")),
    (ErrorKind.WRONG_ARGUMENTS, re.compile(r"^(?:too many|not enough) arguments in call")),
    (ErrorKind.SYNTAX, re.compile(r"^(?:syntax error|expected |missing ',')|not terminated|newline in string|U\+")),
    (ErrorKind.DOES_NOT_COMPILE, re.compile("")),
]
_IN_COMMANDS: Patterns = [
    (
        ErrorKind.MISSING_FILE,
        re.compile(r"(?P<name>go\.mod) file not found|cannot find main module|does not contain main"),
    ),
    (
        ErrorKind.BAD_REQUIREMENT,
        re.compile(r"declares its path as|requires a version|replace directives|malformed module"),
    ),
    (ErrorKind.MISSING_MODULE, re.compile(r" imports\n(?s:.*)(?:providing|not contain) package (?P<name>[^\s;:]+)")),
    (
        ErrorKind.NO_RELEASE,
        re.compile(
            r"^go(?: \w+)?: (?:module )?(?P<name>[^\s:]+):? "
            r".*(?:: 4(?:04|10)|invalid version|no matching versions|not contain package)"
        ),
    ),
]
_OF_A_PROGRAM: Patterns = [
    (ErrorKind.MISSING_FILE, re.compile(r"(?:open|stat) (?P<name>\S+): no such file|pattern matches no files")),
    (ErrorKind.NO_SERVICE, re.compile(r"\bdial (?:tcp|udp|unix)|no such host|proxyconnect")),
    (ErrorKind.LACKS_FACILITY, re.compile(r"permission denied|read-only file system|executable file not found")),
    (ErrorKind.NEEDS_INPUT, re.compile(r"\bEOF$|unexpected newline|/dev/tty")),
]


def parse_error(output: str) -> ParsedError | None:
    complaints, panic = list(_COMPLAINT.finditer(output)), _PANIC.search(output)
    if panic:
        frames = tuple(Frame(file, int(line)) for file, line in _FRAME.findall(output))
        return _read(panic[0], _OF_A_PROGRAM, frames, "panic")
    if imported := _IMPORTED_BY_A_PACKAGE.search(output):
        error = _read(imported[0], _IN_CODE)
        return replace(error, kind=ErrorKind.OTHER_RUNTIME) if is_standard(error.name) else error
    if not (failure := _OF_THE_TOOL.search(output)) and not complaints and "\nnote: module requires Go" not in output:
        ended = _EXIT.search(output)
        return _read(_TIME.sub("", ended[1]), _OF_A_PROGRAM) if ended else None
    for kind, pattern in _OUTSIDE_THE_PAGE:
        if lines := [line for line in output.splitlines() if pattern.search(line)]:
            return ParsedError(
                kind, shortened(lines[:1]), name=NO_COMPILER * (kind is ErrorKind.LACKS_FACILITY), language="Go"
            )
    if not complaints:
        return _read(failure[0] if failure else output, _IN_COMMANDS)
    # A name that is missing brings other errors with it, such as an import that goes unused.
    first = min(complaints, key=lambda each: "undefined" not in each["text"])
    error = _read(first["text"], _IN_CODE, (Frame(first["file"], int(first["line"])),), COMPILE_ERROR)
    if error.package and "go.sum" not in error.text:  # A release that others can build is most likely too new for us.
        return replace(error, kind=ErrorKind.OTHER_RUNTIME)
    return replace(error, is_typo=error.kind is ErrorKind.SYNTAX)


def _read(text: str, patterns: Patterns, frames: tuple[Frame, ...] = (), exception: str = "") -> ParsedError:
    package = "".join(_MODULE_CACHE.findall(frames[0].file)[:1]) if frames else ""
    lines = shortened([line.strip() for line in text.split("\n")])
    kind = ErrorKind.EXCEPTION if exception else ErrorKind.UNKNOWN
    error = classified(ParsedError(kind, lines, exception, frames=frames, package=package, language="Go"), patterns, "")
    if error.kind is ErrorKind.MISSING_MODULE and is_readers_own(error.name):
        return replace(error, name=f"./{error.name}")
    name = error.name or ("wider rights, or another program" if error.kind is ErrorKind.LACKS_FACILITY else "")
    return replace(error, name=name, suggestions=tuple(map("".join, _OFFER.findall(text))))
