"""Keeps secrets out of everything that is shown or stored.

Known values are hidden from everyone. Text that is only shaped like a credential is hidden from what is stored but
left for the reader, since tutorials print sample keys.
"""

import base64
import html
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from auditor.text import printable

HIDDEN = "[redacted]"
STANDS_FOR_A_SECRET = "value-of-"
"""Followed by a variable's name."""
MIN_SECRET_LENGTH = 6
"""Shorter values are not hidden: that would mangle ordinary text, and the gaps would give the value away."""

_CREDENTIAL_SHAPES = re.compile(
    r"""
    (?=[hsrgnpxAe])  # The first letters of those below, which spares most of a text the rest.
    # At the start of a word, which may follow a colour code or an escaped space or line break.
    (?: (?<![A-Za-z0-9]) | (?<=[\d\[]m) | (?<=\\[nrt]) | (?<=%[0-9A-Fa-f]{2}) )
    (?:
        hf_(?:oauth_[\w.-]{20,}|[A-Za-z0-9]{30,})
      | sk-(?=[\w-]{0,80}\d)[\w-]{20,}
      | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}
      | (?:gh[pousr]|npm)_[A-Za-z0-9]{30,}
      | (?:github_pat_|glpat-|pypi-AgE|xox[abprs]-)[\w-]{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}
      | AIza[\w-]{35}
      | (?<![-_])eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}
    )
    """,
    re.VERBOSE | re.ASCII,
)
_BEARER_TOKEN = re.compile(r"(bearer(?:[ \t]|%20)+)(?=[\w.~+/-]{0,80}\d)[\w.~+/-]{20,}=*", re.ASCII | re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)((?:\s+[A-Za-z0-9+/=]{4,})+)")
_CREDENTIAL_NAME = re.compile(r"(?:(?:^|_|API|ACCESS)KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)")

_PIECE_LENGTH = 16
"""Programs shorten, wrap and split what they print, so any word with this many characters of a secret is hidden."""
_LONG_WORD = re.compile(rf"[\w+/-]{{{_PIECE_LENGTH},}}", re.ASCII)
_PLAIN_WORDS = re.compile(r"[a-z_/-]+|[A-Z_/-]+")
_KEY_CHARACTERS = re.compile(r"[\w.~+/=-]{0,500}", re.ASCII)
MAX_ENCODED_GROWTH = 6
"""The most characters that one byte takes in any encoding that we match."""
_WRAP = r"(?:\r?\n)?"
_SPACING = r"(?:\s|\+|\\{1,4}[nrt ]|%20|%0[9aAdD])+"


class Redactor:
    """Hides secrets in text. It is thread-safe, and keeps every line break so that line numbers stay correct."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: frozenset[str] = frozenset()
        self._patterns: list[re.Pattern[str]] = []
        self._pieces: set[str] = set()
        self._adding = threading.Lock()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Adds secrets that are found only once a run is under way, such as those in the host's package settings."""
        with self._adding:
            self._secrets |= {value for secret in secrets if len(value := secret.strip()) >= MIN_SECRET_LENGTH}
            longest_first = sorted(self._secrets, key=lambda secret: (-len(secret), secret))
            self._patterns = [re.compile(form) for secret in longest_first for form in patterns_for(secret)]
            words = [word for secret in longest_first for word in _LONG_WORD.findall(secret)]
            self._pieces = {piece for word in words for piece in _pieces_of(word) if not _PLAIN_WORDS.fullmatch(piece)}

    def hide(self, text: str) -> str:
        """Returns the text with known secrets masked, which makes it safe to send to a model."""
        text = _also_as_shown(self._hide_whole, text) if self._patterns else text
        return _also_as_shown(partial(_LONG_WORD.sub, self._mask_if_piece), text) if self._pieces else text

    def hide_around_cut(self, head: str, tail: str) -> tuple[str, str]:
        """Like `hide`, for text whose middle was dropped.

        It also removes what could be part of a key next to the cut.
        """
        reach = MAX_ENCODED_GROWTH * max((len(secret.encode(errors="replace")) for secret in self._secrets), default=0)
        head, tail = (_KEY_CHARACTERS.sub("", side[reach:], 1) for side in (self.hide(head)[::-1], self.hide(tail)))
        return head[::-1], tail

    def scrub(self, text: str) -> str:
        """Masks known secrets and anything shaped like a credential, for storing. Call it before shortening a text."""
        return _also_as_shown(_hide_shapes, self.hide(text))

    def _hide_whole(self, text: str) -> str:
        # Separate patterns are faster than one alternation, since each can skip ahead to its first character.
        for pattern in self._patterns:
            text = pattern.sub(_mask, text)
        return text

    def _mask_if_piece(self, word: re.Match[str]) -> str:
        return word[0] if self._pieces.isdisjoint(_pieces_of(word[0])) else HIDDEN


def names_a_credential(variable: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(variable.upper()))


def may_be_a_real_key(variable: str, value: str) -> bool:
    """A stored audit has had a dummy that is shaped like a key blanked."""
    return names_a_credential(variable) and "dummy" not in value.lower() and HIDDEN not in value


def _also_as_shown(hide: Callable[[str], str], text: str) -> str:
    """Applies `hide`, and again without colour codes, which can split a key.

    They are dropped only if that hides more.
    """
    text = hide(text)
    if "\x1b" in text and (hidden := hide(shown := printable(text))) != shown:
        return hidden
    return text


def _hide_shapes(text: str) -> str:
    text = _CREDENTIAL_SHAPES.sub(HIDDEN, text)
    text = _PRIVATE_KEY.sub(lambda key: key[1] + re.sub(r"\S+", HIDDEN, key[2]), text)
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}", _BEARER_TOKEN.sub(rf"\1{HIDDEN}", text))


def _mask(secret: re.Match[str]) -> str:
    return HIDDEN + "\n" * secret[0].count("\n")


def _pieces_of(word: str) -> Iterator[str]:
    return (word[start : start + _PIECE_LENGTH] for start in range(len(word) - _PIECE_LENGTH + 1))


def patterns_for(secret: str) -> Iterator[str]:
    """Yields patterns for the secret as it is, escaped, and hex and base64 encoded; each may be wrapped over lines."""
    yield _SPACING.join(_WRAP.join(map(_character_forms, word)) for word in secret.split())
    raw = secret.encode(errors="surrogateescape")
    yield "(?i)" + r"[\s:]{0,3}".join(f"{byte:02x}" for byte in raw)
    yield _base64_pattern(base64.b64encode(raw).decode().rstrip("=")) + "={0,2}"
    # Inside a longer text, base64 has three alignments, and the characters at each end depend on the neighbours.
    for shift, mixed in enumerate((0, 2, 3)):
        encoded = base64.b64encode(bytes(shift) + raw).decode()
        yield _base64_pattern(encoded[mixed : (shift + len(raw)) * 8 // 6])


def _character_forms(character: str) -> str:
    """Returns a pattern for a character as it is, or as URLs, JSON, HTML, Python and the shell escape it."""
    percent = "".join(f"%{byte:02x}" for byte in character.encode(errors="surrogateescape"))
    spellings = {character, percent, percent.upper(), json.dumps(character)[1:-1]}
    if not character.isalnum():
        code = ord(character)
        spellings |= {html.escape(character), f"&#{code};", f"\\u{code:04x}", f"\\u{code:04X}"}
        spellings |= {"\\" * times + character for times in (1, 2, 3)}
    if character == "'":
        spellings |= {"'\\''", "'\"'\"'"}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings, key=lambda each: (-len(each), each))))})"


def _base64_pattern(encoded: str) -> str:
    signs = {"+": f"(?:-|{_character_forms('+')})", "/": f"(?:_|{_character_forms('/')})"}
    return _WRAP.join(signs.get(character, character) for character in encoded)
