"""Compares the output that a page shows with the real one. Only a value that really differs counts."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from auditor.ecosystems.node.javascript_values import literal_value
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.python.python_source import parse

VOLATILE = re.compile(
    r"""\d{4}-\d\d-\d\d (?:[T\ ]\d\d:\d\d[\d:.,+Z-]*)?                      # dates
        | \d\d?:\d\d(?::\d\d)?(?:[.,]\d+)? | datetime\([^)]*\)              # times
        | 0x[0-9a-f]+ | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b     # addresses and UUIDs
        | \b(?=[a-z]*\d)[\w+=-]{20,} | \b\d{9,}\b                           # tokens and timestamps
        | (?<![\w<])(?:~|[a-z]:)?[/\\][\w.-]+[/\\][\w./\\-]+                # paths
        | \bv?\d+\.\d+\.\d+[\w.-]*                                          # versions
        | \b\d+(?:\.\d+)?\ ?(?:[mµun]?s|sec\w*)\b                           # durations
        | \b(?:__main__|builtins|__builtin__)\. | \bnp\.\w+ | dtype[=:]\ ?\w+  # names of types
    """,
    re.I | re.X,
)
_WORD = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|[^\W\d_]+")
_LITERAL_MARK = re.compile(r"\b[ub](?=['\"])|(?<=\d)L\b")
"""Matches the marks that Python 2 printed on literals, as in `u'a'` and `1L`."""
_SHOWS_FAILURE = re.compile(
    r"Traceback|(Error|Exception)\b|\b(error|failed|failures?|invalid|aborted|usage)\b|[✖✕✗]", re.I
)
_NOTHING_FAILED = re.compile(r"\b(0|no|without) (fail|error)\w*|\b(fail|error)\w*\W{1,3}(0|null|none|false)\b", re.I)
_MIN_SHARE_AS_SHOWN = 0.8
_NOT_A_VALUE = object()
_MAX_COMPARED_LENGTH = 20_000
_MIN_SHARE_IN_COMMON = 1 / 3
_MAX_NUMBERS_MATCHED = 200

Comparison = Literal["same", "differs", "unlike", "abridged", "other_layout"]
"""`differs`: same shape, other values. `unlike`: almost nothing in common. The last two are inconclusive."""


def is_value(text: str) -> bool:
    return _value_of(text) is not _NOT_A_VALUE


def compare(shown: str, real: str, *, strictly: bool = False) -> Comparison:
    """A page may leave out some of the output without saying so, unless it is compared `strictly`."""
    if max(len(shown), len(real)) > _MAX_COMPARED_LENGTH:
        return "other_layout"
    expected, actual = _value_of(shown), _value_of(real)
    is_abridged = "..." in shown or "…" in shown
    if expected is not _NOT_A_VALUE and actual is not _NOT_A_VALUE and not is_abridged:
        return "same" if _same(expected, actual) else "differs"
    wanted, printed = _words(shown), _words(real)
    found = _share_found(wanted, printed)
    if found == 1 and (wanted or not printed):
        is_more = len(printed) > len(wanted) or _marks(shown) != _marks(real)
        return "differs" if strictly and not is_abridged and is_more else "same"
    if shown.lstrip().startswith("<") and "</" not in shown and real.strip():
        return "other_layout"  # An object's repr may change between releases, so it is not compared.
    if not is_abridged and _has_other_values(wanted, printed):
        return "differs"
    if found < _MIN_SHARE_IN_COMMON and (printed or not real.strip("[]{}() \n")):
        return "unlike"
    return "abridged" if is_abridged else "other_layout"


def with_strings_unquoted(printed: str) -> str:
    """Node's interpreter gives its last value as JSON. A page shows a text of several lines as it would be printed."""
    *earlier, last = printed.rstrip("\n").split("\n")
    value = _value_of(last) if last.startswith('"') and len(last) <= _MAX_COMPARED_LENGTH else None
    return "\n".join([*earlier, value]) if isinstance(value, str) and "\n" in value else printed


def lines_not_printed(shown: Sequence[str], real: str) -> list[int]:
    """Returns the positions of the shown lines whose words the real output does not have in that order."""
    printed = f" {' '.join(_words(real))} "
    return [at for at, line in enumerate(shown) if _words(line) and f" {' '.join(_words(line))} " not in printed]


def shows_failure(error: ParsedError, output: str, *, shown: str, warning: str) -> bool:
    """True if the page shows or names this very failure, which is then the documented result."""
    if error.exception not in ("", "Error") and error.exception in shown + warning:
        return True
    if error.is_in_the_text or error.kind is ErrorKind.MISSING_PROGRAM:
        return bool(shown) and error.text in shown
    # Linters and test runners exit non-zero while printing just what the page shows.
    words = [word for word in _words(shown) if word.isalpha()]
    is_as_shown = not error.exception and len(words) > 3 and _share_found(words, _words(output)) > _MIN_SHARE_AS_SHOWN
    return is_as_shown or bool(_SHOWS_FAILURE.search(_NOTHING_FAILED.sub("", shown)))


def _value_of(text: str) -> Any:
    """Parses text as JSON, a JavaScript literal or a Python literal. Returns `_NOT_A_VALUE` if it is none of them."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    match parse(text.strip()):
        case ast.Module(body=[ast.Expr(value=expression)]):
            with suppress(ValueError, TypeError, RecursionError):
                return ast.literal_eval(expression)
    with suppress(ValueError, RecursionError):
        return literal_value(text)
    return _NOT_A_VALUE


def _same(shown: Any, real: Any) -> bool:
    match shown, real:
        case dict(), dict():
            # Later releases add keys, which does not make the page wrong.
            real = {str(key): value for key, value in real.items()}
            return all(str(key) in real and _same(value, real[str(key)]) for key, value in shown.items())
        case list() | tuple() | set(), list() | tuple() | set():
            return len(shown) == len(real) and (
                all(map(_same, shown, real)) or all(map(_same, sorted(shown, key=repr), sorted(real, key=repr)))
            )
        case int() | float(), int() | float():
            return _close(repr(shown + 0), repr(real + 0))
        case str() | bytes(), str() | bytes():
            return _same_string(*(text if isinstance(text, str) else text.decode("latin-1") for text in (shown, real)))
    return _words(str(shown)) == _words(str(real))


def _same_string(shown: str, real: str) -> bool:
    if shown.startswith(("{", "[")) and is_value(shown) and is_value(real):
        return _same(_value_of(shown), _value_of(real))
    shown, real = ("".join(VOLATILE.sub("", text).split()) for text in (shown, real))
    # The same characters in another order: attributes, query parameters or members of a set.
    return shown == real or ((len(shown) > 20 or "&" in shown) and sorted(shown) == sorted(real))


def _has_other_values(wanted: list[str], printed: list[str]) -> bool:
    """True if both have the same number of parts, and some but at most half of them differ."""
    if len(wanted) != len(printed):
        return False
    return 0 < sum(not _close(ours, theirs) for ours, theirs in zip(wanted, printed, strict=True)) <= len(wanted) / 2


def _share_found(wanted: list[str], printed: list[str]) -> float:
    missing = Counter(wanted) - Counter(printed)
    spare = [word for word in Counter(printed) - Counter(wanted) if word[-1].isdigit()][:_MAX_NUMBERS_MATCHED]
    lost = sum(times for word, times in missing.items() if not any(_close(word, other) for other in spare))
    return 1 - lost / len(wanted) if wanted else 1


def _words(text: str) -> list[str]:
    return _WORD.findall(_LITERAL_MARK.sub("", VOLATILE.sub(" ", text)).lower())


def _marks(text: str) -> set[str]:
    """Returns the signs that stand by themselves, as a status does before a name."""
    return {part for part in text.split() if not any(letter.isalnum() or letter in "()[]{},'\"" for letter in part)}


def _close(shown: str, real: str) -> bool:
    """True if they are equal. Numbers are compared to as many decimal places as the page shows."""
    try:
        ours, theirs = float(shown), float(real)
    except ValueError:
        return shown == real
    places = len(shown.partition(".")[2])
    is_timestamp = all(1e9 < number < 1e10 for number in (ours, theirs))
    return (
        shown == real
        or is_timestamp
        or math.isclose(ours, theirs, rel_tol=1e-5, abs_tol=max(0.999 * 10**-places, 1e-9))
    )
