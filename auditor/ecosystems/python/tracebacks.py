"""Reads Python's errors."""

import re
from dataclasses import replace

from auditor.ecosystems.parsed_error import ErrorKind, Frame, ParsedError, Patterns, classified, shortened

_HEADER = "Traceback (most recent call last)"
_FRAME = re.compile(r'File "([^"]+)", line (\d+)|^(\S+\.py):(\d+):? (?:in |\w+$)', re.M)
_AFTER_FRAMES = re.compile(r"^(?:[A-Za-z_]\w*\.)*(?P<exception>[A-Za-z_]\w*)(?::|$)", re.M)
_ANYWHERE = re.compile(r"^(?:E {2,})?(?:\w+\.)*(?P<exception>\w+(?:Error|Exception))\b(?::|$)", re.M)
_PACKAGE_FOLDER = re.compile(r"(?:site|dist)-packages/([\w-]+)")
_TYPO = re.compile(
    r"was never closed|(?<!f-string: )unmatched '|does not match opening|expected ':'|unterminated string"
    r"|Missing parentheses|unexpected indent|unindent does not"
)
_NAMES_SOMETHING: Patterns = [
    (ErrorKind.LACKS_FACILITY, re.compile(r"No module named '?(?P<name>_?tkinter|ensurepip|pip|venv)\b")),
    (ErrorKind.MISSING_MODULE, re.compile(r"attempted relative import with no known parent")),
    (ErrorKind.MISSING_MODULE, re.compile(r"No module named '?(?P<name>[\w.]*\w)")),
    (ErrorKind.MISSING_EXPORT, re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'")),
    (
        ErrorKind.MISSING_MEMBER,
        re.compile(r"(?:'(?P<owner>[\w.]+)'|'(?!NoneType)(?P<value>[\w.]+)' object) has no attribute '(?P<name>\w+)'"),
    ),
    (
        ErrorKind.WRONG_KEYWORD,
        re.compile(r"(?P<owner>[\w.<>]+)\(\) got an unexpected keyword argument '(?P<name>\w+)'"),
    ),
    (ErrorKind.UNDEFINED_NAME, re.compile(r"name '(?P<name>\w+)' is not defined")),
    (ErrorKind.MISSING_FILE, re.compile(r"can't open file '(?P<name>[^']+)'")),
]
_OTHERS: Patterns = [
    (ErrorKind.WRONG_ARGUMENTS, re.compile(r"(?P<owner>[\w.<>]+)\(\) (?:takes |missing .*?'(?P<name>\w+)')")),
    (ErrorKind.SHARED_STATE, re.compile(r"event loop|source code|__main__|[Pp]ickle")),
    (ErrorKind.MISSING_FILE, re.compile(r"unable to open database file")),
]
_BY_EXCEPTION = {
    "SyntaxError": ErrorKind.SYNTAX,
    "IndentationError": ErrorKind.SYNTAX,
    "TabError": ErrorKind.SYNTAX,
    "EOFError": ErrorKind.NEEDS_INPUT,
    "MemoryError": ErrorKind.LIMIT,
}


def parse_error(output: str) -> ParsedError | None:
    if "note: This error originates from a subprocess" in output:
        return None  # A build's traceback is the installer's to explain.
    frames = tuple(Frame(file or short, int(line or at)) for file, line, short, at in reversed(_FRAME.findall(output)))
    lines, exception = _exception_in(output) if frames else ([], "")
    if not lines:
        # Only the message was printed, as `python -m` and many handlers do.
        lines = [line for line in output.splitlines() if any(pattern.search(line) for _, pattern in _NAMES_SOMETHING)]
        frames, exception = (), found["exception"] if (found := _ANYWHERE.search("\n".join(lines))) else ""
    if not lines:
        return None
    inner = next((frame.file for frame in frames if "importlib" not in frame.file), "")
    package = next(reversed(_PACKAGE_FOLDER.findall(inner)), "")
    error = ParsedError(
        ErrorKind.EXCEPTION, shortened(lines), exception, frames=frames, package=package, language="python"
    )
    if exception in _BY_EXCEPTION:
        return replace(error, kind=_BY_EXCEPTION[exception], is_typo=bool(_TYPO.search(error.text)))
    return classified(error, [*_NAMES_SOMETHING, *_OTHERS], error.text)


def _exception_in(output: str) -> tuple[list[str], str]:
    """Returns the last exception's lines and its name."""
    last = output.rpartition(_HEADER)[2].partition("\n")[2] if _HEADER in output else ""
    if found := _AFTER_FRAMES.search(last):
        return last[found.start() :].partition("\n\n")[0].split("\n"), found["exception"]
    if found := _ANYWHERE.search(output):
        return [output[found.start() :].partition("\n")[0].removeprefix("E ")], found["exception"]
    return [], ""
