"""reST's `|name|`, which stands for text that is defined elsewhere in the page or in a file that it includes."""

import re
from contextlib import suppress

from auditor.docs import page_limits

_DEFINITION = re.compile(r"\.\.\s+\|(?P<name>[^|]+)\|\s+(?P<kind>[\w-]+)::(?P<text>.*)", re.DOTALL)
_REFERENCE = re.compile(r"\|(?P<name>[^|\s](?:[^|]{0,100}[^|\s])?)\|(?P<link>__?(?!\w))?")
_LITERAL_OR_REFERENCE = re.compile(rf"``\S.{{0,1000}}?``|(?<![\w\\|]){_REFERENCE.pattern}(?![\w|])", re.DOTALL)
_CHARACTER_CODE = re.compile(r"(?:0x|x|\\x|U\+|u|\\u|&#x)([0-9a-f]{1,6});?|(\d{1,7})", re.IGNORECASE)
_OPTION = re.compile(r"^\s*:[\w-]+:(?:\s.*)?$", re.MULTILINE)
_MAX_DEPTH = 5


class Substitutions:
    """A page's substitutions. A name with no definition, such as one from Sphinx's conf.py, is left as written."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}
        self._room = page_limits.PAGE_BYTES

    def define(self, markup: str) -> None:
        """Records `markup` if it is a definition. A picture or raw HTML is replaced by nothing."""
        if not (definition := _DEFINITION.match(markup)):
            return
        name, kind, text = _key(definition["name"]), definition["kind"], definition["text"]
        if kind == "replace":
            self.definitions[name] = " ".join(text.split())
        elif kind == "unicode":
            self.definitions[name] = "".join(map(_character, _OPTION.sub("", text).partition(" .. ")[0].split()))
        elif kind in ("image", "raw"):
            self.definitions[name] = ""

    def in_prose(self, text: str) -> str:
        return self._expand(_LITERAL_OR_REFERENCE, text, _MAX_DEPTH)

    def in_code(self, text: str) -> str:
        return self._expand(_REFERENCE, text, _MAX_DEPTH)

    def _expand(self, pattern: re.Pattern[str], text: str, depth: int) -> str:
        def replace(match: re.Match[str]) -> str:
            new = self.definitions.get(_key(match["name"] or ""))
            if new is None or len(new) >= self._room:  # Definitions that use each other can grow without end.
                return match[0]
            self._room -= len(new) + 1
            new = self._expand(pattern, new, depth - 1)
            if new and match["link"]:
                new = f"`{new.replace('`', '')} <{_key(match['name'])}_>`_"
            return new + "\n" * match[0].count("\n")

        return pattern.sub(replace, text) if depth and self.definitions else text


def _character(word: str) -> str:
    if code := _CHARACTER_CODE.fullmatch(word):
        with suppress(ValueError):
            character = chr(int(code[1], 16) if code[1] else int(code[2]))
            return character if character.isprintable() else " "
    return word


def _key(name: str) -> str:
    return " ".join(name.lower().split())
