"""Reads a notebook's code: Python with IPython's magics and shell escapes. Nothing here runs it."""

import io
import re
import tokenize
from dataclasses import replace
from typing import NamedTuple

from auditor.ecosystems.protocol import SourceInfo
from auditor.ecosystems.python import python_source

IPYTHON = "ipython"
"""The language of the steps that a notebook's kernel runs."""

_BUILT_IN = frozenset(["display", "get_ipython", "In", "Out"])
_ESCAPE = re.compile(
    r"""(?P<indent>\s*) (?: (?P<target>\w[\w.,\[\]'"\ ]*=\s*)? (?P<escape>!|%(?=[A-Za-z]))
                          | \?\??[\w.%*]+\s*$ | [\w.%*]+\?\??\s*$ )""",
    re.X,
)
_RUNS_PYTHON = re.compile(r"%%?(?:time|timeit|prun|capture)\b(?: +-[nrpslTD] ?\S+| +--?[\w-]+)* *(?P<rest>.*)")
_COMMAND = re.compile(r'! *(?:"?\$?\{sys\.executable\}"? +-m +(?=pip ))?|%?(?=(?:pip|conda|mamba|uv) )')
_SCRIPT = re.compile(r"%%(?:bash|sh) *\n")
_FILE = re.compile(r"%%(?:writefile|file) +(?P<append>(?:-a|--append) +)?(?P<path>[\w./-]+) *\n")
_NOTHING = "get_ipython()"


class Escape(NamedTuple):
    """A piece of a notebook that is a shell command, or the text of a file."""

    prefix: str
    """What hands the rest to IPython, such as `!` or `%%bash` and its line break."""
    path: str = ""
    appends: bool = False


def escape_of(source: str) -> Escape | None:
    if file := _FILE.match(source):
        return Escape(file[0], file["path"], bool(file["append"]))
    is_one_line = "\n" not in source.replace("\\\n", "")
    found = _SCRIPT.match(source) or (is_one_line and not python_source.parse(source) and _COMMAND.match(source))
    return Escape(found[0]) if found and source[found.end() :].strip() else None


def analyze(source: str) -> SourceInfo:
    info = python_source.analyze(_as_python(source))
    if source.startswith("%%") and info.statements:
        defines = frozenset().union(*(each.defines for each in info.statements))
        whole = info.statements[-1]._replace(first=1, last=source.count("\n") + 1, kind="other", defines=defines)
        info = replace(info, statements=(whole,))
    return replace(info, used=info.used - _BUILT_IN, obstacle=None)


def _as_python(source: str) -> str:
    """Puts plain Python that uses and defines the same names for each of IPython's additions, line for line."""
    first, _, body = source.partition("\n")
    if first.startswith("%%"):
        magic = _RUNS_PYTHON.match(first)
        name = magic["rest"].strip() if magic and first.startswith("%%capture") else ""
        return f"{name or '_'} = {_NOTHING}\n{_as_python(body) if magic else ''}"
    rows, start, is_continued = list[str](), 0, False
    for row in source.split("\n"):
        found = None if is_continued else _ESCAPE.match(row)
        if is_continued:
            rows[-1:] = [rows[-1].removesuffix(")"), ")"]
        elif found and _is_complete(rows[start:]):
            rows.append(found["indent"] + (found["target"] or "") + _python_in(row[found.start("escape") :]))
        else:
            rows.append(row)
            continue
        start, is_continued = len(rows), row.endswith("\\")
    return "\n".join(rows)


def _python_in(magic: str) -> str:
    found = _RUNS_PYTHON.match(magic)
    return found["rest"] if found and found["rest"] and python_source.parse(found["rest"]) else _NOTHING


def _is_complete(rows: list[str]) -> bool:
    """False inside brackets or a string, where `%` and `!` are Python's own."""
    try:
        list(tokenize.generate_tokens(io.StringIO("".join(f"{row.lstrip()}\n" for row in rows)).readline))
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
