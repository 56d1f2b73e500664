"""Makes text from pages, commands and users safe to show, and names invisible or lookalike characters in it."""

import re
from collections.abc import Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
# Control characters, marks that reverse the direction of text, and what XML and UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Characters that editors and web pages substitute for a space, quote or hyphen. An apostrophe in a word is fine.
LOOKALIKE = re.compile(
    r"""
    (?P<space>[\u00a0\u2007\u202f]) | (?P<wide>[\u2000-\u200a\u3000]) | (?P<unseen>[\u200b\u2060\ufeff])
    | (?P<double>[\u201c-\u201e]) | (?P<single>\u2018|(?<!\w)\u2019|\u2019(?!\w))
    | (?P<dash>(?<=\ )[\u2010-\u2014](?=[A-Za-z-]))
    """,
    re.VERBOSE,
)
_LOOKALIKE_NAMES = {
    "space": "a no-break space ({}) in place of a plain space",
    "wide": "a typographic space ({}) in place of a plain space",
    "unseen": "an invisible character ({})",
    "double": 'a curly quote ({}) in place of "',
    "single": "a curly quote ({}) in place of '",
    "dash": "a dash ({}) in place of - or --",
}
_MEANT = {"space": " ", "wide": " ", "unseen": "", "double": '"', "single": "'", "dash": "-"}

LOCAL_URL = re.compile(
    r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(?P<port>\d+)(?P<path>(?:/[^\s`'\"<>)\]*]*)?)"
)
_WORD = re.compile(r"[\w$-]+")


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def find_word(word: str, text: str) -> re.Match[str] | None:
    """Finds the word where it is no part of a longer one."""
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)


def printable(text: str) -> str:
    """Removes escape sequences and replaces control characters, so that the text cannot control a terminal."""
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"\r+\n?", "\n", _ESCAPE_SEQUENCE.sub("", text)))


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Joins the first few names, and counts the others."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def name_lookalike(text: str, start: int = 0) -> str:
    """Describes the first `LOOKALIKE` from `start` on, as in "a no-break space (U+00A0)…", or returns ""."""
    found = LOOKALIKE.search(text, start)
    return _LOOKALIKE_NAMES[str(found.lastgroup)].format(f"U+{ord(found[0]):04X}") if found else ""


def retyped(text: str) -> str:
    """Returns the text with each `LOOKALIKE` replaced by the character that it looks like."""
    return LOOKALIKE.sub(lambda found: _MEANT[str(found.lastgroup)], text)


def without_digits(name: str) -> str:
    return "".join(letter for letter in name if not letter.isdigit())
