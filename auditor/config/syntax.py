"""Parses TOML, and names invisible causes of errors, such as a no-break space."""

import re
import sys
import tomllib
from typing import Any

from auditor.errors import UsageError
from auditor.text import LOOKALIKE, name_lookalike, retyped

_PLACE = re.compile(r"\(at line (\d+), column (\d+)\)$")
_MAX_LINES_TRIED = 20


def parse_toml(text: str) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"not valid TOML: {_plain_cause(text) or error}") from None


def _plain_cause(text: str) -> str:
    """Explains a syntax error that a code fence or a lookalike character causes, or returns ""."""
    lines = text.split("\n")
    row, column = _stop(text)
    if row < len(lines) and lines[row].startswith("```"):
        return f"line {row + 1} is a Markdown fence; remove it"
    if row < len(lines) and LOOKALIKE.match(lines[row], column):
        return f"line {row + 1} has {name_lookalike(lines[row], column)}; retype it"
    suspects = [at for at, line in enumerate(lines) if at <= row and LOOKALIKE.search(line)]
    for at in reversed(suspects[-_MAX_LINES_TRIED:]):
        if _stop("\n".join([*lines[:at], retyped(lines[at]), *lines[at + 1 :]]))[0] > row:
            return f"line {at + 1} has {name_lookalike(lines[at])}; retype it"
    return ""


def _stop(text: str) -> tuple[int, int]:
    """Returns the row and column of the first syntax error, from 0. With no error, the row is `sys.maxsize`."""
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = _PLACE.search(str(error))
        return (int(place[1]) - 1, int(place[2]) - 1) if place else (text.count("\n") + 1, 0)
    return sys.maxsize, 0
