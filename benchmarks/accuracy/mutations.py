"""Faults, each a general rewrite of one line. None knows a page or a package."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchmarks.accuracy.originals import Block, Page

LineKind = Literal["code", "command", "install", "output"]


class Seed(NamedTuple):
    page: Page
    line: int
    fault_lines: list[int]


@dataclass(frozen=True)
class Mutation:
    applies_to: LineKind
    pattern: str
    """Its group `target` is what gets rewritten."""
    rewrite: Callable[[str], str]
    removes_a_name: bool = False
    """The fault then also shows wherever the group `name` is used."""

    def seeds(self, page: Page) -> Iterator[Seed]:
        for block, number, text in page.numbered_code():
            for site in re.finditer(self.pattern, text) if _kind_of(block, text) == self.applies_to else []:
                mutated = text[: site.start("target")] + self.rewrite(site["target"]) + text[site.end("target") :]
                uses = _lines_using(site["name"], page) if self.removes_a_name else []
                if mutated != text:
                    yield Seed(page.with_line(number, mutated), number, sorted({number, *uses}))


def _misspelt(word: str) -> str:
    """Swaps two letters in the middle of the word."""
    middle = len(word) // 2
    return word[: middle - 1] + word[middle] + word[middle - 1] + word[middle + 1 :]


def _another_value(word: str) -> str:
    return str(int(word) + 7) if word.isdigit() else _misspelt(word)


def _nothing(_: str) -> str:
    return ""


_IMPORT_LINE = r"^(?P<target>(?:>>> )?(?:from \S+ import|import|const) (?P<name>\w+)(?:$| from .*| = require.*))"
_IMPORTED_NAME = r"(?:from \S+ import |import \{ |const \{ )(?P<target>\w{4,})"

# No mutation changes a package's name: that would install whatever a stranger has published under the new one.
MUTATIONS = {
    "renamed function": Mutation("code", r"\.(?P<target>[a-z]\w{3,})\(", lambda name: f"get_{name}"),
    "misspelt function": Mutation("code", r"\.(?P<target>[a-z]\w{3,})\(", _misspelt),
    "wrong keyword": Mutation("code", r"[(,] ?(?P<target>[a-z_]{4,})=", _misspelt),
    "wrong import": Mutation("code", _IMPORTED_NAME, _misspelt),
    "missing import": Mutation("code", _IMPORT_LINE, _nothing, removes_a_name=True),
    "unclosed bracket": Mutation("code", r"\(.*(?P<target>\));?$", _nothing),
    "wrong output": Mutation("output", r"\b(?P<target>\d+|[A-Za-z]{4,})\b", _another_value),
    "unpublished version": Mutation("install", r"(?:==|@)(?P<target>\d+)\.", lambda major: f"{major}9"),
    "missing package": Mutation("install", r"\d(?P<target> (?P<name>[\w-]+)(==|@)\S+)$", _nothing, removes_a_name=True),
    "wrong flag": Mutation("command", r" --(?P<target>[a-z-]{4,})", _misspelt),
    "wrong file name": Mutation("command", r" (?P<target>\w{4,})\.(?:py|[cm]?js|json)\b", _misspelt),
    "wrong port": Mutation("command", r"localhost:(?P<target>\d+)", _another_value),
}


def _kind_of(block: Block, text: str) -> LineKind:
    if block.role in ("shell", "server") and text.startswith("$ "):
        return "install" if " install " in text else "command"
    is_code = block.role.startswith(("file", "script")) or text.startswith((">>> ", "... "))
    return "code" if is_code else "output"


def _lines_using(name: str, page: Page) -> list[int]:
    use = re.compile(rf"\b{re.escape(name)}\b", re.I)
    return [number for _, number, text in page.numbered_code() if use.search(text)]
