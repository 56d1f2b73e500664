"""Reads the errors of Cargo, of the compiler, and of the programs that they build."""

import re
from dataclasses import replace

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

_ERROR = re.compile(r"^error(?:\[(?P<code>E\d+)\])?: (?P<text>.+)(?:\n(?!error|warning).*)*", re.M)
_PLACE = re.compile(r"^ *--> (\S+\.rs):(\d+)", re.M)
_PANIC = re.compile(
    r"^thread '.*' (?:\(\d+\) )?panicked at (?:'(?P<old>.*)', )?(?P<file>\S+\.rs):(?P<line>\d+):\d+:?"
    r"(?P<text>(?:\n(?!note: |stack back).+){0,3})",
    re.M,
)
_OF_THE_SYSTEM = re.compile(r"^Error: .*(?:\n+Caused by:\n.*)?(?:Os \{ code: |\(os error ).*", re.M)
_CRATE_FOLDER = re.compile(r"/registry/src/[^/]+/([\w-]+?)-\d+\.")
_NOTE = re.compile(r"the item is gated behind the `\S+` feature|(?<=\^ )expected .*, found .*")
_OFFER = re.compile(r"(?:similar(?:ly)? named? [\w ]*:? |there is an? [\w ]+ )`(\w+)`")
_VERSIONS = re.compile(r"candidate versions found which didn't match: (.*)")
_OUTSIDE_THE_PAGE: Patterns = [
    (
        ErrorKind.OTHER_RUNTIME,
        re.compile(
            r"""requires\ rustc\ \d | rustc\ [\d.]+\ is\ not\ supported | feature\ `edition\d+`\ is\ required
                | parse\ the\ `edition`\ key | ^error\[E0(?:554|658|670)\] | target\ may\ not\ be\ installed
                | ^error.*\b(?:in\ Rust\ 20\d\d|nightly\ (?:channel|compiler))""",
            re.X,
        ),
    ),
    (
        ErrorKind.REGISTRY_DOWN,
        re.compile(
            r"download of \S+ failed|failed to (?:download from `|get successful HTTP|fetch into|clone into)"
            r"|registry index was not found|no token found for `"
        ),
    ),
    (ErrorKind.LACKS_FACILITY, re.compile(r"^error: (?:linker `|linking with `|failed to run custom build command)")),
]
_IN_CODE: Patterns = [
    (ErrorKind.UNDEFINED_NAME, re.compile(r"^error.*? named `(?P<name>\w+)`(?s:.*)is implemented but not in scope")),
    (ErrorKind.UNDEFINED_NAME, re.compile(r"^error.*import `(?:crate|self|super)::(?:\S*::)?(?P<name>\w+)`")),
    (ErrorKind.DOES_NOT_COMPILE, re.compile(r"is imported here, but it is only a trait")),
    (
        ErrorKind.MISSING_EXPORT,
        re.compile(r"^error.*(?:cannot|could not) find [\w ,]*`(?P<name>\w+)` in (?:crate |module )?`(?P<owner>\S+)`"),
    ),
    (
        ErrorKind.MISSING_EXPORT,
        re.compile(r"^error.*imports? `(?P<owner>\w+)::(?s:.*?)(?:no|could not find) `(?P<name>\w+)` in "),
    ),
    (
        ErrorKind.UNDEFINED_NAME,
        re.compile(r"^error\[E0433.*`(?P<name>\w+)`(?s:.*)(?:consider importing|undeclared type)"),
    ),
    (
        ErrorKind.MISSING_MODULE,
        re.compile(
            r"(?:unlinked crate|undeclared crate or module|external crate|missing crate|find crate for) `(?P<name>\w+)`"
        ),
    ),
    (ErrorKind.UNDEFINED_NAME, re.compile(r"^error.*(?:cannot find [\w ,]+|undeclared [\w ]+) `(?P<name>\w+)`")),
    (
        ErrorKind.MISSING_MEMBER,
        re.compile(r"^error.*no [\w ,]+ `(?P<name>\w+)` (?:found for|on) [\w ]+ `(?:&|mut )*(?P<owner>[^`<]+)"),
    ),
    (
        ErrorKind.MISSING_MEMBER,
        re.compile(r"^error.*`(?P<owner>[^`<]+).* (?:has no|does not have a) field named `(?P<name>\w+)`"),
    ),
    (ErrorKind.MISSING_FILE, re.compile(r"^error.*(?:file not found for module|couldn't read) `?(?P<name>[^\s`:]+)")),
    (ErrorKind.WRONG_ARGUMENTS, re.compile(r"^error\[E0061")),
    (
        ErrorKind.SYNTAX,
        re.compile(r"^error: (?:expected |unexpected |unknown start|mismatched closing|this file contains)"),
    ),
    (ErrorKind.DOES_NOT_COMPILE, re.compile("")),
]
_OF_A_PROGRAM: Patterns = [(ErrorKind.MISSING_FILE, re.compile("No such file"))]
_OF_CARGO: Patterns = [
    (
        ErrorKind.NO_RELEASE,
        re.compile(r"(?:no matching package named|searched package name:) `(?P<name>\S+)`"),
    ),
    (
        ErrorKind.NO_RELEASE,
        re.compile(
            r"`(?P<name>\S+)` (?:could not be found )?in registry(?: `\S+` with version `[\^=~]*(?P<owner>[\d.]+))?"
        ),
    ),
    (
        ErrorKind.NO_RELEASE,
        re.compile(r"select a version for the requirement `(?P<name>[\w-]+) = \"[\^=~]*(?P<owner>[^\"]+)"),
    ),
    (ErrorKind.BAD_REQUIREMENT, re.compile(r"unrecognized features? for crate (?P<name>[\w-]+)")),
    (ErrorKind.BAD_REQUIREMENT, re.compile(r"but `(?P<name>[\w-]+)` does not have (?:these|that) feature")),
    (ErrorKind.BAD_REQUIREMENT, re.compile(r"nothing to install in `(?P<name>[\w-]+)")),
    (ErrorKind.CONFLICT, re.compile(r"failed to select a version for `(?P<name>[\w-]+)`")),
    (ErrorKind.MISSING_FILE, re.compile(r"(?:could not find|failed to read) `(?P<name>\S*Cargo\.toml)`")),
    (
        ErrorKind.MISSING_FILE,
        re.compile(r"no (?:example|bin) target named `(?P<name>\S+)`|a bin target must be|no targets specified"),
    ),
    (ErrorKind.MISSING_PROGRAM, re.compile(r"^error: no such (?:sub)?command: `(?P<name>\S+)`")),
]


def parse_error(output: str) -> ParsedError | None:
    errors = list(_ERROR.finditer(output))
    for kind, pattern in _OUTSIDE_THE_PAGE if errors else ():
        if line := next(filter(pattern.search, output[errors[0].start() :].splitlines()), ""):
            return ParsedError(
                kind, shortened([line]), name=NO_COMPILER * (kind is ErrorKind.LACKS_FACILITY), language="Rust"
            )
    if in_code := [_in_code(error, place) for error in errors if (place := _PLACE.search(error[0]))]:
        # A name that is missing brings other errors with it.
        return min(
            in_code,
            key=lambda error: (
                error.kind is not ErrorKind.MISSING_MODULE,
                error.kind is not ErrorKind.MISSING_EXPORT,
                error.kind is not ErrorKind.UNDEFINED_NAME,
            ),
        )
    if panic := _PANIC.search(output):
        text = shortened(f"panicked: {(panic['old'] or panic['text']).strip()}".split("\n"))
        return classified(_at(panic["file"], panic["line"], text, "panic"), _OF_A_PROGRAM, "")
    if failure := _OF_THE_SYSTEM.search(output):
        return classified(
            ParsedError(ErrorKind.UNKNOWN, shortened(failure[0].split("\n")), language="Rust"), _OF_A_PROGRAM, ""
        )
    return _of_cargo(errors[0][0]) if errors else None


def _in_code(found: re.Match[str], place: re.Match[str]) -> ParsedError:
    error = classified(_at(place[1], place[2], found[0], found["code"] or COMPILE_ERROR), _IN_CODE, "")
    is_too_new = bool(error.package)  # A release that others can build is most likely too new for our compiler.
    return replace(
        error,
        kind=ErrorKind.OTHER_RUNTIME if is_too_new else error.kind,
        text=shortened([found[0].partition("\n")[0], *_NOTE.findall(found[0])[:1]]),
        suggestions=tuple(_OFFER.findall(found[0])[:1]),
        is_typo=error.kind is ErrorKind.SYNTAX,
    )


def _of_cargo(text: str) -> ParsedError | None:
    if not any(pattern.search(text) for _, pattern in _OF_CARGO):
        return None
    error = classified(ParsedError(ErrorKind.UNKNOWN, text, language="Rust"), _OF_CARGO, "")
    lines = text.split("\n")
    versions = [each for found in _VERSIONS.findall(text) for each in reversed(found.split(", ")) if each != "..."]
    prefix = "cargo-" * (error.kind is ErrorKind.MISSING_PROGRAM)
    return replace(
        error,
        text=shortened([lines[0], *(line for line in lines[1:] if re.search("searched package|does not have", line))]),
        name=prefix + error.name + f"@{error.owner}" * bool(error.owner),
        owner="",
        frames=(Frame("Cargo.toml", 0),) * bool(re.search("required by package|depends on `", text)),
        suggestions=tuple(versions),
    )


def _at(file: str, line: str, text: str, exception: str) -> ParsedError:
    package = "".join(_CRATE_FOLDER.findall(file))
    return ParsedError(
        ErrorKind.EXCEPTION, text, exception, frames=(Frame(file, int(line)),), package=package, language="Rust"
    )
