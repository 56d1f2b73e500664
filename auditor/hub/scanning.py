"""Scans a run for secrets one last time, before it leaves the machine.

Credential shapes are sought in the text that a file holds, not in its markup. Escaping can hide a token (`hf\\_…`),
and can make harmless text look like a password in a URL (`http://localhost:8000\\n@app.get`).
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt

from auditor.errors import UsageError
from auditor.redaction import Redactor
from auditor.text import printable


class Scanner:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        """`secrets` maps each value to what a message may call it."""
        self._secrets = secrets
        self._redactor = Redactor(secrets)
        self._shapes = Redactor()

    def require_clean(self, file: Path, text: str) -> None:
        for place, source, written in _passages(file, text):
            # A terminal's colour codes can split a secret, or touch it so that it seems the end of a longer word.
            pieces = [*written, *(shown for piece in written if (shown := printable(piece)) != piece)]
            if found := self._known_secret([source, "".join(pieces)]) or self._credential_shape(pieces):
                raise UsageError(
                    f"{place} holds {found}, so nothing was published. If it is real, revoke it. "
                    "Then take it out of the run's files, or run the audit again with it named in `secrets`."
                )

    def _known_secret(self, texts: list[str]) -> str | None:
        for text in texts:
            if self._redactor.hide(text) != text:
                return next(name for value, name in self._secrets.items() if Redactor([value]).hide(text) != text)
        return None

    def _credential_shape(self, pieces: list[str]) -> str | None:
        hit = any(self._shapes.scrub(piece) != piece for piece in set(pieces))
        return "something shaped like a credential" if hit else None


def _passages(file: Path, text: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yields each passage of a file as its location, its raw text, and the pieces of text that it decodes to."""
    if file.suffix == ".jsonl":
        for number, line in enumerate(text.split("\n"), 1):
            yield f"{file}:{number}", line, _json_pieces(line)
    else:
        readers = {"scorecard.json": _json_pieces, "report.md": _markdown_pieces, "report.html": _html_pieces}
        yield str(file), text, readers[file.name](text) if file.name in readers else [text]


def _json_pieces(text: str) -> list[str]:
    try:
        # As pairs, so that a repeated key does not hide its first value.
        return list(_strings(json.loads(text, object_pairs_hook=list)))
    except ValueError:
        return [text]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _markdown_pieces(text: str) -> list[str]:
    # With no other rule on, links, tags and tables stay in the text.
    parser = MarkdownIt("zero").enable(["escape", "entity", "backticks", "fence"])
    tokens = [token for block in parser.parse(text) for token in block.children or [block]]
    return [piece for token in tokens for piece in (token.info, token.content or "\n") if piece]


def _html_pieces(text: str) -> list[str]:
    nodes = list(BeautifulSoup(text, "html.parser", multi_valued_attributes=None).descendants)
    attributes = [str(value) for node in nodes if isinstance(node, Tag) for value in node.attrs.values()]
    return [str(node) for node in nodes if not isinstance(node, Tag)] + attributes
