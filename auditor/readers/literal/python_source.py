"""Questions about Python source from a page. It is parsed here and never run."""

import ast
import builtins
import re
import threading
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_ALWAYS_DEFINED = frozenset([*dir(builtins), "__file__", "_"])
_PARSING = threading.Lock()
"""The filter of warnings is not safe to share between threads."""


class Names(NamedTuple):
    imported: frozenset[str]
    defined: frozenset[str]
    """Bound anywhere, by an import or otherwise."""
    used: frozenset[str]

    @property
    def free(self) -> frozenset[str]:
        return self.used - self.defined


def parse(source: str) -> ast.Module | None:
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def names_in(source: str) -> Names:
    tree = parse(source)
    if tree is None:
        # Broken code may have meant to define or change anything that it mentions.
        words = frozenset(re.findall(r"(?<![\w.])[A-Za-z_]\w*", source)) - _ALWAYS_DEFINED
        return Names(frozenset(), words, words)
    imported, defined, used = set(), set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.alias(name=name, asname=alias):
                imported.add(alias or name.partition(".")[0])
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.Name(id=name) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                defined.add(name)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                defined.add(name)
    return Names(frozenset(imported), frozenset(defined | imported), frozenset(used - _ALWAYS_DEFINED))


def imports_in(source: str) -> Iterator[tuple[str, str]]:
    """Each absolute import, as the module and the name that it binds."""
    for node in ast.walk(parse(source) or ast.Module([], [])):
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias.asname or alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from ((node.module, alias.asname or alias.name) for alias in node.names)


def has_imports(source: str) -> bool:
    return bool(re.search(r"^(from [\w.]+ import |import [\w.]+(,| as |\s*$|\s+#))", source, re.M))


def stands_alone(source: str) -> bool:
    names = names_in(source)
    return bool(names.imported) and not names.free


def without_comments(source: str) -> str:
    tree = parse(source)
    return ast.unparse(tree) if tree else source


def span_of(statement: ast.stmt) -> tuple[int, int]:
    """Its first and last line, decorators included."""
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    return first, statement.end_lineno or first


def statement_at(source: str, line: int) -> tuple[int, int]:
    """The lines of the simple statement that holds `line`; just that line if there is none, or a very long one."""
    longest = 10
    for node in ast.walk(parse(source) or ast.Module([], [])):
        if isinstance(node, ast.stmt) and not hasattr(node, "body"):
            first, last = span_of(node)
            if first <= line <= last < first + longest:
                return first, last
    return line, line
