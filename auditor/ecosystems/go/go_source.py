"""Reads Go code without building it."""

import re
from functools import cache

import tree_sitter_go
from tree_sitter import Language

from auditor.ecosystems.compiled import Shape, descendants, parse_tree, source_info, text_of
from auditor.ecosystems.protocol import Import, SourceInfo

PACKAGE = re.compile(r"^package \w+", re.M)

_MAIN = re.compile(r"^func main\(\)", re.M)
_MAJOR_VERSION = re.compile(r"[/.]v\d+$")
_AT_THE_TOP = frozenset(
    ["comment", *(f"{kind}_declaration" for kind in ("const", "function", "method", "type", "var"))]
)
_STANDARD = frozenset(
    """archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag fmt go
    hash html image index io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv
    strings structs sync syscall testing text time unicode unique unsafe weak""".split()
)
_MADE_UP = re.compile(
    r"example\.\w+/|[^/]+/(?:you|me|user(?:name)?|org|owner|foo|(?:your|my|some)[_-]?(?:user|name|org|company|account)\w*)/",
    re.I,
)


def analyze(source: str) -> SourceInfo:
    root = parse_tree(_grammar(), source)
    imports = []
    for spec in (node for node in descendants(root) if node.type == "import_spec"):
        path = text_of(spec.child_by_field_name("path")).strip('"`')
        name = text_of(spec.child_by_field_name("name")) or name_of(path)
        imports.append(Import(path, name, spec.start_point.row + 1, is_local=is_readers_own(path)))
    return source_info(root, imports, import_types=("import_declaration", "package_clause"))


def shape_of(source: str, *, is_named: bool) -> Shape:
    if PACKAGE.search(source):
        return Shape.PROGRAM if _MAIN.search(source) else Shape.FILE
    if _MAIN.search(source) and analyze(source).imports and not is_named:
        return Shape.SNIPPET
    types = {node.type for node in parse_tree(_grammar(), source).named_children}
    return Shape.DECLARATIONS if types <= _AT_THE_TOP else Shape.FRAGMENT


def name_of(path: str) -> str:
    """Returns the name that a package most likely declares."""
    return _MAJOR_VERSION.sub("", path).rpartition("/")[2].removeprefix("go-").removesuffix("-go")


def module_of(path: str) -> str:
    """Returns the start of an import path that is most likely its module."""
    parts = path.split("/")
    length = 3 if "." in parts[0] else 1
    return "/".join(parts[: length + bool(_MAJOR_VERSION.search("/".join(parts[: length + 1])))])


def is_standard(path: str) -> bool:
    return path.partition("/")[0] in _STANDARD


def is_made_up(path: str) -> bool:
    return bool(_MADE_UP.match(path))


def is_readers_own(path: str) -> bool:
    return is_made_up(path) or not (is_standard(path) or "." in path.partition("/")[0])


@cache
def _grammar() -> Language:
    return Language(tree_sitter_go.language())
