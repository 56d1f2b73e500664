"""Languages with no live interpreter: an example is saved in a project, built and run."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import Literal

from tree_sitter import Language, Node, Parser

from auditor.ecosystems.protocol import Ecosystem, Import, Requirement, SourceInfo, Statement

Row = tuple[str, int]
"""A line of a file, and which line of the page's block it is, from 1. What we have added has 0."""

_GAP = re.compile(r"(?:^|[({\[,=])\s*(?:\.\.\.|…)\s*(?:$|[)}\],;])", re.M)
_OF_DECLARATIONS = ("name", "pattern", "left")


class Shape(Enum):
    """How much of a program a block is."""

    PROGRAM = auto()
    SNIPPET = auto()
    """It may be a program once it has the usual lines around it."""
    FILE = auto()
    """A whole file that is no program."""
    DECLARATIONS = auto()
    """Something to add to a file."""
    FRAGMENT = auto()


class CompiledEcosystem(Ecosystem):
    """Its `name` is none of its `labels`. A block takes that name only on a page that is about this language."""

    in_every_sandbox = False
    entry_file: str
    """Where a project keeps its program."""
    manifest = ""
    """The TOML file to which pages tell their readers to add dependencies."""
    start_project: str
    """The command that makes a project of the working folder, unless it is one."""
    fetch_dependencies: str
    """The command that gets what a project needs."""
    chatter: re.Pattern[str]
    """Matches each line in which the build tool reports its progress."""
    reads_arguments: re.Pattern[str]
    reads_input: re.Pattern[str]
    """Matches code that reads the keyboard or the environment."""
    word_for_extras = ""
    """What its packages call a part that has to be switched on."""

    @abstractmethod
    def shape_of(self, source: str, *, is_named: bool = False) -> Shape:
        """A block that the page gives a file's name is saved as it is, and so is never a snippet."""

    @abstractmethod
    def command_for(self, path: str, source: str, flags: Collection[str]) -> str:
        """Returns the command that tries a saved program. `flags` are the words beside its block's label."""

    def as_saved(self, source: str, *, by_itself: bool) -> Sequence[Row]:
        """Returns the file for a block. With `by_itself`, a snippet gets what makes it a program."""
        return rows_of(source)

    def place(self, path: str) -> str:
        """Returns where in a project a file belongs that the page calls by this name."""
        return path

    def dependencies_in(self, text: str) -> Sequence[Requirement]:
        """Returns what a part of a manifest asks for."""
        return ()

    def merged_manifest(self, old: str, addition: str) -> str:
        """Raises ValueError if the two do not fit."""
        raise ValueError(f"{self.title} has no manifest")


def rows_of(source: str) -> list[Row]:
    return [(text, number) for number, text in enumerate(source.split("\n"), 1)]


def parse_tree(grammar: Language, source: str) -> Node:
    return Parser(grammar).parse(source.encode(errors="replace") + b"\n").root_node


def descendants(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def source_info(root: Node, imports: Sequence[Import], *, import_types: Collection[str]) -> SourceInfo:
    """Names are not resolved, since the compiler does that: none counts as free."""
    nodes = list(descendants(root))
    names = Counter(text_of(node) for node in nodes if node.type.endswith("identifier") and not node.children)
    declared = (node.child_by_field_name(field) for node in nodes for field in _OF_DECLARATIONS if _declares(node))
    defined = frozenset(map(text_of, filter(None, declared)))
    statements, first = [], 0
    for node in (each for each in root.named_children if "comment" not in each.type):
        first = first or node.start_point.row + 1
        if node.type != "attribute_item":  # It belongs to what follows.
            kind: Literal["import", "definition"] = "import" if node.type in import_types else "definition"
            name = "" if node.child_by_field_name("receiver") else text_of(node.child_by_field_name("name"))
            statements.append(Statement(first, node.end_point.row + 1, kind, frozenset([name]) - {""}))
            first = 0
    return SourceInfo(
        is_valid=not root.has_error,
        statements=tuple(statements),
        imports=tuple(imports),
        defined=defined,
        used=frozenset(name for name in defined if names[name] > 1),
        identifiers=frozenset(names),
        strings=tuple(text_of(node).strip('"`') for node in nodes if node.type.endswith("string_literal")),
        comments=tuple(
            (node.start_point.row + 1, text_of(node).strip()) for node in nodes if node.type.endswith("comment")
        ),
        has_gap=root.has_error and bool(_GAP.search(text_of(root))),
    )


def _declares(node: Node) -> bool:
    return node.type.endswith(("_declaration", "_item", "_spec"))
