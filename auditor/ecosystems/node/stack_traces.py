"""Reads Node's errors."""

import re
from dataclasses import replace

from auditor.ecosystems.parsed_error import ErrorKind, Frame, ParsedError, Patterns, classified, shortened

_THROWN = re.compile(r"^ *(?:Uncaught |\[)?(?P<exception>\w*(?:Error|Exception))\b(?: \[\w+\])?(?::|$).*", re.M)
_STACK = re.compile(r"^\s+at .*:\d+", re.M)
_FRAME = re.compile(r"(?:file://|\(|\s|^)((?:\.?/)?[^\s:()]+\.[cm]?[jt]s):(\d+)|imported from (/\S+)", re.M)
_PACKAGE_FOLDER = re.compile(r"node_modules/((?:@[\w.-]+/)?[\w.-]+)")
_TYPO = re.compile(r"missing \) after|Unexpected (identifier|string|end of input)")
_BUILT_INS = frozenset(["Array", "Iterator", "Map", "Object", "Promise", "Set", "URL", "process"])
_NAMES_SOMETHING: Patterns = [
    (ErrorKind.MISSING_MODULE, re.compile(r"(?:Cannot find (?:module|package)|Directory import) '(?P<name>[^']+)'")),
    (
        ErrorKind.MISSING_MODULE,
        re.compile(r"Package subpath '\./(?P<name>\S+)' is not .*node_modules/(?P<owner>\S+)/pack"),
    ),
    (
        ErrorKind.MISSING_EXPORT,
        re.compile(r"module '(?P<owner>\S+)' does not provide an export named '(?P<name>[\w$]+)'"),
    ),
    (
        ErrorKind.MISSING_MEMBER,
        re.compile(r"(?:(?P<value>[\w$.()]*[\w$)])\.)?(?P<name>[\w$]+) is not a (function|constructor)"),
    ),
]
_OTHERS: Patterns = [
    (ErrorKind.OTHER_RUNTIME, re.compile(r'Unknown file extension "\.[cm]?ts"')),
    (ErrorKind.MODULE_SYSTEM, re.compile(r"Named export '(?P<name>[\w$]+)' not found")),
    (
        ErrorKind.MODULE_SYSTEM,
        re.compile(r"ERR_REQUIRE_ESM|import statement outside|in ES module scope|token 'export'"),
    ),
    (ErrorKind.UNDEFINED_NAME, re.compile(r"ReferenceError: (?P<name>[\w$]+) is not defined")),
    (ErrorKind.SYNTAX, re.compile(r"^SyntaxError(?!.*(already been declared|JSON))")),
]


def parse_error(output: str) -> ParsedError | None:
    thrown = _THROWN.search(output) if _STACK.search(output) else None
    # Where only the message was logged, there is no stack.
    logged = (line for line in output.splitlines() if any(pattern.search(line) for _, pattern in _NAMES_SOMETHING))
    text = thrown[0] if thrown else next(logged, "")
    if not text:
        return None
    frames = tuple(Frame(file or importer, int(line or 0)) for file, line, importer in _FRAME.findall(output))
    frames += (Frame("node:internal", 0),) * bool(thrown)
    package = next(reversed(_PACKAGE_FOLDER.findall(frames[0].file)), "") if frames else ""
    exception = thrown["exception"] if thrown else ""
    error = ParsedError(
        ErrorKind.EXCEPTION, shortened([text]), exception, frames=frames, package=package, language="javascript"
    )
    return _refined(classified(error, [*_NAMES_SOMETHING, *_OTHERS], error.text))


def _refined(error: ParsedError) -> ParsedError:
    is_in_a_package = bool(error.package) and error.kind in (ErrorKind.SYNTAX, ErrorKind.UNDEFINED_NAME)
    if is_in_a_package or (error.kind is ErrorKind.MISSING_MEMBER and error.owner in _BUILT_INS):
        return replace(error, kind=ErrorKind.OTHER_RUNTIME)
    if error.kind is ErrorKind.MISSING_MODULE:
        # A path into a package is told as the import that led there.
        name = f"{error.owner}/{error.name}" if error.owner else error.name.rpartition("/node_modules/")[2]
        is_the_program = name.startswith("/") and len(error.frames) == 1
        return replace(error, name=name, owner="", kind=ErrorKind.MISSING_FILE if is_the_program else error.kind)
    return replace(error, is_typo=bool(_TYPO.search(error.text)))
