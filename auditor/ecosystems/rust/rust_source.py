"""Reads Rust code without building it, and makes a program of a snippet as rustdoc does."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_rust
from tree_sitter import Language, Node

from auditor.ecosystems.compiled import Row, Shape, descendants, parse_tree, rows_of, source_info, text_of
from auditor.ecosystems.protocol import Import, SourceInfo

STANDARD = frozenset(["alloc", "core", "std"])

_OWN = ("crate", "self", "super")
_HIDDEN = re.compile(r"^([ \t]*)#(?: |$|(?=#))", re.M)
_MAIN = re.compile(r"^[ \t]*(?:pub )?(?:async )?fn main\(", re.M)
_FOR_THE_CRATE = re.compile(r"\s*(?:#!\[|#\[macro_use\]|extern crate )")
_OWN_RESULT = re.compile(r"Ok::<.*>\(\(\)\)\s*$")
_IMPORTS = ("use_declaration", "extern_crate_declaration")
_STATEMENTS = ("expression_statement", "let_declaration", "ERROR")


def analyze(source: str) -> SourceInfo:
    root = _tree(source)
    return source_info(root, list(_imports_in(root)), import_types=_IMPORTS)


def shape_of(source: str, *, is_named: bool) -> Shape:
    root = _tree(source)
    types = {node.type for node in root.named_children if "comment" not in node.type}
    if _MAIN.search(_unhidden(source)):
        return Shape.SNIPPET if _HIDDEN.search(source) and not is_named else Shape.PROGRAM
    if is_named:
        return Shape.FILE if types.isdisjoint(_STATEMENTS) else Shape.FRAGMENT
    uses_a_crate = any(_imports_in(root)) and types.difference(_IMPORTS, ["attribute_item"])
    needs_a_runtime = any(node.type == "await_expression" for node in _outside_functions(root))
    return Shape.SNIPPET if uses_a_crate and not needs_a_runtime else Shape.FRAGMENT


def as_saved(source: str, *, by_itself: bool) -> list[Row]:
    rows = rows_of(_unhidden(source))
    if not by_itself or _MAIN.search(_unhidden(source)):
        return rows
    head = [row for row in rows if _FOR_THE_CRATE.match(row[0])]
    body = [row for row in rows if row not in head]
    if _OWN_RESULT.search(source):
        start, end = (
            "fn main() { fn example() -> core::result::Result<(), impl core::fmt::Debug> {",
            "} example().unwrap() }",
        )
    elif any(node.type == "try_expression" for node in _outside_functions(_tree(source))):
        start, end = "fn main() -> core::result::Result<(), Box<dyn std::error::Error>> { {", "}; Ok(()) }"
    else:
        start, end = "fn main() { {", "}; }"
    return [("#![allow(unused)]", 0), *head, (start, 0), *body, (end, 0)]


def _unhidden(source: str) -> str:
    """A line that starts with `# ` is compiled, and not shown."""
    return _HIDDEN.sub(r"\1", source)


def _tree(source: str) -> Node:
    root = parse_tree(_grammar(), _unhidden(source))
    # A snippet may end in an expression, which only a function's body can.
    closed = parse_tree(_grammar(), f"{_unhidden(source)}\n;") if root.has_error else root
    return root if closed.has_error else closed


def _outside_functions(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += (
            each for each in node.children if each.type not in ("function_item", "closure_expression", "async_block")
        )


def _imports_in(root: Node) -> Iterator[Import]:
    """A path that starts at a crate needs no `use`, so it counts as one."""
    seen = {text_of(node.child_by_field_name("name")) for node in descendants(root) if node.type == "mod_item"}
    for node in descendants(root):
        line = node.start_point.row + 1
        if node.type in _IMPORTS:
            path = text_of(node.child_by_field_name("argument") or node.child_by_field_name("name")).lstrip(":")
            crate = path.partition("::")[0]
            for name in re.findall(r"(\w+|\*)\s*(?=[,}]|$)", path):
                seen.add(name)
                yield Import(crate, name, line, name * (name != crate), is_local=crate in _OWN)
        elif _starts_a_path(node) and (crate := text_of(node)).islower() and crate not in seen:
            seen.add(crate)
            yield Import(crate, crate, line)


def _starts_a_path(node: Node) -> bool:
    is_first = text_of(node.prev_sibling) not in ("::", ".") if node.type == "identifier" else False
    return (
        is_first
        and text_of(node.next_sibling) == "::"
        and not text_of(node.next_sibling and node.next_sibling.next_sibling).startswith("<")
    )


@cache
def _grammar() -> Language:
    return Language(tree_sitter_rust.language())
