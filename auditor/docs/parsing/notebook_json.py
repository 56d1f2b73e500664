"""Where a notebook's file holds the source of each cell, which nbformat does not say."""

import json
import json.scanner
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_CHARACTER = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\?.", re.S)


class Literal(str):
    """A JSON string that knows where it stands in the file, inside its quotes."""

    start: int
    end: int


class StoredSource(NamedTuple):
    literals: list[Literal]
    is_list: bool

    @property
    def text(self) -> str:
        return "".join(self.literals)

    def offsets(self, file: str) -> list[int]:
        """Returns where the file spells each character of `text`, and then where the last one ends."""
        spelt = (found.start() for each in self.literals for found in _CHARACTER.finditer(file, each.start, each.end))
        return [*spelt, *(each.end for each in self.literals[-1:])]


def stored_sources(file: str) -> list[StoredSource]:
    """Returns one for each cell of a file that nbformat has read."""
    return [
        StoredSource(source, is_list=True) if isinstance(source, list) else StoredSource([source], is_list=False)
        for source in _sources_in(_decoded(file))
    ]


def _sources_in(notebook: dict[str, Any]) -> Iterator[Any]:
    # Format 3 has worksheets, and calls the source of a code cell its input.
    for sheet in notebook.get("worksheets", []) if notebook["nbformat"] < 4 else [notebook]:
        yield from (cell.get("source", cell.get("input", [])) for cell in sheet["cells"])


def _decoded(file: str) -> Any:
    decoder: Any = json.JSONDecoder()
    parse_string = decoder.parse_string

    def located(text: str, start: int, strict: bool) -> tuple[Literal, int]:
        value, end = parse_string(text, start, strict)
        literal = Literal(value)
        literal.start, literal.end = start, end - 1
        return literal, end

    decoder.parse_string = located
    # The scanner that is written in C takes no such hook.
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.raw_decode(file, file.index("{"))[0]
