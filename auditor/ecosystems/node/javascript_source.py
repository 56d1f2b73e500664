"""Reads JavaScript and TypeScript from a page with a real parser, so words in strings and comments decide nothing."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce

from tree_sitter import Language, Node, Parser

from auditor.ecosystems.protocol import Entry, Import, Session, SourceInfo, Statement
from auditor.reasons import Reason, Why, why

_BUILT_IN = frozenset(
    """AbortController AbortSignal Array ArrayBuffer BigInt Blob Boolean Buffer DataView Date Error Event
    EventTarget Float32Array Float64Array FormData Function Headers Infinity Int32Array Intl JSON Map
    Math NaN Number Object Promise Proxy RangeError ReadableStream Reflect RegExp Request Response Set
    String Symbol SyntaxError TextDecoder TextEncoder TypeError URL URLSearchParams Uint8Array WeakMap
    WeakSet __dirname __filename arguments atob btoa clearInterval clearTimeout console
    decodeURIComponent encodeURIComponent exports fetch global globalThis isFinite isNaN module
    parseFloat parseInt performance process queueMicrotask require setImmediate setInterval setTimeout
    structuredClone undefined""".split()
)
_OF_COMMONJS = frozenset(["__dirname", "__filename"])
_OF_A_BROWSER = frozenset(["document", "window", "navigator", "localStorage"])
_NEEDS_A_BUILD = frozenset(["decorator", "jsx_element", "jsx_self_closing_element"])
_OF_TYPES = frozenset(
    """abstract_class_declaration accessibility_modifier ambient_declaration as_expression enum_declaration
    implements_clause interface_declaration non_null_expression optional_parameter satisfies_expression type
    type_alias_declaration type_annotation type_arguments type_parameters""".split()
)
_GONE_AT_RUN_TIME = frozenset(
    """ambient_declaration implements_clause interface_declaration nested_type_identifier type_alias_declaration
    type_annotation type_arguments type_parameters type_query""".split()
)
_FUNCTIONS = frozenset(
    [
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    ]
)
_DEFINITIONS = frozenset(
    f"{kind}_declaration" for kind in ("function", "generator_function", "class", "abstract_class", "enum")
)
_BINDING_FIELDS = {
    "variable_declarator": "name",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "arrow_function": "parameter",
    "catch_clause": "parameter",
    "for_in_statement": "left",
    "assignment_expression": "left",
    **dict.fromkeys([*_DEFINITIONS, "function_expression", "class"], "name"),
}
_NAMES = frozenset(["identifier", "shorthand_property_identifier"])


def analyze(source: str) -> SourceInfo:
    root = _parse(source)
    nodes = list(_descendants(root))
    imports = tuple(each for node in nodes for each in _imports_of(node))
    defined = frozenset(name for node in nodes for name in _bound_by(node)) | {each.name for each in imports}
    running = _descendants(root, stop_at=_GONE_AT_RUN_TIME)
    names = [node for node in running if node.type in _NAMES and not _is_a_binding(node)]
    used = frozenset(map(_text, names)) - _BUILT_IN
    comments = tuple((node.start_point.row + 1, _text(node)) for node in nodes if node.type == "comment")
    statements = tuple(_statement(node, dict(comments)) for node in root.named_children if node.type != "comment")
    # Spreading takes a name after its dots, and a comment or a string may end in dots.
    bare = (
        reduce(
            lambda text, node: text.replace(_text(node), "", 1),
            (node for node in nodes if node.type in ("comment", "string")),
            source,
        )
        if root.has_error
        else ""
    )
    return SourceInfo(
        is_valid=not root.has_error,
        statements=() if root.has_error else statements,
        imports=imports,
        defined=defined,
        used=used,
        identifiers=frozenset(_text(node) for node in nodes if node.type.endswith("identifier")),
        strings=tuple(_text(node) for node in nodes if node.type == "string_fragment"),
        comments=comments,
        has_gap="…" in bare
        or any(not after[:1].isalpha() and after[:1] not in ("_", "$", "[") for after in bare.split("...")[1:]),
        depends_on_its_file=any(node.type == "import_statement" for node in nodes)
        and bool(_OF_COMMONJS & set(map(_text, names)) - defined),
        starts_a_server=any(map(_listens, nodes)),
        has_types=any(node.type in _OF_TYPES for node in nodes),
        extends_types=any(_text(node).startswith(("declare module", "declare global")) for node in root.children),
        obstacle=_obstacle(nodes, imports, used - defined),
        alternatives=frozenset() if root.has_error else _alternatives(root, statements, imports),
    )


def is_module(source: str) -> bool:
    root = _parse(source)
    outside_functions = _descendants(root, stop_at=_FUNCTIONS)
    return any(
        node.type in ("import_statement", "export_statement", "await", "meta_property") for node in outside_functions
    )


def read_session(lines: Sequence[str]) -> Session | None:
    opens_node = lines[0] in ("$ node", "node")
    if not opens_node and not lines[0].startswith("> "):
        return None
    code = [""] * opens_node
    for line in lines[opens_node:]:
        prompt, _, rest = line.partition(" ")
        code.append(rest if prompt == ">" or (len(prompt) > 2 and not prompt.strip(".")) else f"//=> {line}")
    source = "\n".join(code)
    return Session(0, [code]) if "(" in source and analyze(source).is_valid else None


def as_cell(entry: Entry) -> dict[str, object]:
    """Prepares code for the live interpreter. Its lines keep their numbers."""
    info, source = analyze(entry.source), entry.source
    root = _parse(source)
    last = next((node for node in reversed(root.named_children) if node.type != "comment"), None)
    if entry.echo and last and last.type == "expression_statement":
        value = _logged_by(last.named_children[0]) or last.named_children[0]
        encoded = source.encode(errors="replace")
        gap = "\n" * (value.start_point.row - last.start_point.row)
        source = f"{encoded[: last.start_byte].decode()};{gap}__session.show({_text(value)});"
    declared = {name for statement in info.statements for name in statement.defines} - set(entry.only_types)
    is_typed = entry.language == "typescript"
    return {
        "source": _with_imports_of_values(source, entry.only_types) if is_typed else source,
        "isTyped": is_typed,
        "name": entry.name,
        "isModule": is_module(entry.source),
        "declared": sorted(declared),
        "used": sorted((info.identifiers | ({"require"} if "require(" in source else set())) - declared),
        "assigned": sorted(name for node in root.named_children for name in _assigned_by(node)),
    }


def _with_imports_of_values(source: str, only_types: Sequence[str]) -> str:
    """Rewrites each import to take only values, and to take them from a package of either module system."""
    encoded = source.encode(errors="replace")
    for node in reversed(_parse(source).named_children):
        imports = [each for each in _imports_of(node) if each.name] if node.type == "import_statement" else []
        if not imports or any(child.type == "import_attribute" for child in node.children):
            continue
        module, whole = json.dumps(imports[0].module), f"__module{node.start_byte}"
        of_all = {_text(each.children[-1]) for each in _descendants(node) if each.type == "namespace_import"}
        members = {each.name: "*" if each.name in of_all else each.member or "default" for each in imports}
        taken = [
            f'{name} = __session.take({whole}, {module}, "{member}")'
            for name, member in members.items()
            if name not in only_types
        ]
        text = f"import * as {whole} from {module}; const {', '.join(taken)};" if taken else ""
        text += "\n" * (node.end_point.row - node.start_point.row)
        encoded = encoded[: node.start_byte] + text.encode() + encoded[node.end_byte :]
    return encoded.decode()


@cache
def _grammars() -> list[Language]:
    import tree_sitter_typescript

    return [Language(tree_sitter_typescript.language_tsx()), Language(tree_sitter_typescript.language_typescript())]


def parse_tree(source: str) -> Node:
    """Returns the syntax tree of JavaScript or TypeScript."""
    return _parse(source)


@lru_cache(maxsize=64)
def _parse(source: str) -> Node:
    """`<T>` opens an element in JSX, and is a type in plain TypeScript."""
    roots = [Parser(grammar).parse(source.encode(errors="replace")).root_node for grammar in _grammars()]
    return min(roots, key=lambda root: root.has_error)


def _statement(node: Node, comments: dict[int, str]) -> Statement:
    inner = node.child_by_field_name("declaration") or node
    # The grammar may count a comment beside a statement as a part of it.
    end = next(child for child in reversed(node.children or [node]) if child.type != "comment").end_point.row + 1
    declarators = [child for child in inner.named_children if child.type == "variable_declarator"]
    imports = [each for child in [inner, *declarators] for each in _imports_of(child)]
    defines = {each.name for each in imports if each.name}
    defines.update(
        name for each in [inner, *declarators] if each.type != "for_in_statement" for name in _bound_by(each)
    )
    never_ends = any(map(_listens, _descendants(node, stop_at=_FUNCTIONS)))
    statement = Statement(node.start_point.row + 1, end, "other", frozenset(defines), comments.get(end, ""), never_ends)
    if node.type == "import_statement" or (imports and len(declarators) == 1):
        return statement._replace(kind="import", is_hoisted=node.type == "import_statement")
    if inner.type in _DEFINITIONS:
        return statement._replace(kind="definition", is_hoisted=inner.type in _FUNCTIONS)
    is_expression = node.type == "expression_statement" and node.named_children[0].type != "assignment_expression"
    return statement._replace(kind="expression") if is_expression else statement


def _imports_of(node: Node) -> Iterator[Import]:
    line = node.start_point.row + 1
    if node.type == "import_statement" and (source := node.child_by_field_name("source")):
        module = _text(source)[1:-1]
        names = [each for each in _descendants(node) if each.type == "identifier" and _is_imported_name(each)]
        for name in names:
            member = name.parent.child_by_field_name("name") if name.parent else None
            yield Import(module, _text(name), line, _text(member) if member else "", module.startswith("."))
        if not names:
            yield Import(module, "", line, is_local=module.startswith("."))
    may_require = node.type in ("variable_declarator", "assignment_expression", "expression_statement")
    if (
        may_require
        and node.named_children
        and (module := _required_by(node.child_by_field_name("value") or node.named_children[-1]))
    ):
        is_whole = node.named_children[0].type == "identifier"
        for bound in _bound_by(node) or [""]:
            yield Import(module, bound, line, "" if is_whole else bound, module.startswith("."))


def _required_by(node: Node) -> str:
    """Returns the module of `require("x")`, also where it is called or a member is taken."""
    while node.type in ("call_expression", "member_expression") and node.named_children:
        if _text(node.named_children[0]) == "require" and node.type == "call_expression":
            strings = [each for each in _descendants(node) if each.type == "string_fragment"]
            return _text(strings[0]) if strings else ""
        node = node.named_children[0]
    return ""


def _is_imported_name(node: Node) -> bool:
    alias = node.parent.child_by_field_name("alias") if node.parent else None
    return alias is None or alias == node


def _bound_by(node: Node) -> list[str]:
    target = node.child_by_field_name(_BINDING_FIELDS[node.type]) if node.type in _BINDING_FIELDS else None
    return [_text(name) for name in _names_in_pattern(target)] if target else []


def _names_in_pattern(pattern: Node) -> Iterator[Node]:
    if pattern.type in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
        yield pattern
    elif pattern.type.endswith("pattern"):
        default = pattern.child_by_field_name("right")
        yield from (name for child in pattern.named_children if child != default for name in _names_in_pattern(child))


def _is_a_binding(name: Node) -> bool:
    """True where a name is declared, as against read."""
    parent = name.parent
    if parent is None or parent.type.startswith(("import_", "namespace_")):
        return True
    if parent.type.endswith("pattern"):
        return name != parent.child_by_field_name("right")
    return parent.type in _BINDING_FIELDS and name == parent.child_by_field_name(_BINDING_FIELDS[parent.type])


def _assigned_by(statement: Node) -> list[str]:
    is_assignment = statement.type == "expression_statement" and statement.named_children
    return _bound_by(statement.named_children[0]) if is_assignment else []


def _logged_by(call: Node) -> Node | None:
    """Returns the only argument of `console.log(…)`."""
    is_log = call.type == "call_expression" and _text(call.named_children[0]) == "console.log"
    arguments = call.named_children[-1].named_children if is_log else []
    return arguments[0] if len(arguments) == 1 else None


def _listens(node: Node) -> bool:
    return node.type == "call_expression" and _text(node.children[0]).endswith(".listen")


def _obstacle(nodes: list[Node], imports: Sequence[Import], free: frozenset[str]) -> Why | None:
    if any(node.type in _NEEDS_A_BUILD for node in nodes):
        return why(Reason.NEEDS_BUILD)
    is_for_a_page = any(
        each.module.endswith((".css", ".scss", ".svg", ".vue")) or "://" in each.module for each in imports
    )
    return why(Reason.NEEDS_BROWSER) if is_for_a_page or free & _OF_A_BROWSER else None


def _alternatives(root: Node, statements: Sequence[Statement], imports: Sequence[Import]) -> frozenset[int]:
    """A block often shows both module systems. CommonJS is kept, since it works whatever package.json says."""
    nodes = [node for node in root.named_children if node.type != "comment"]
    by_import = {node.start_point.row + 1 for node in nodes if node.type == "import_statement"}
    required = {each.module for each in imports if each.line not in by_import}
    by_require = {each.name for each in imports if each.line not in by_import}
    dropped: set[int] = set()
    bound: set[str] = set()
    lost: set[str] = set()
    for node, statement in zip(nodes, statements, strict=True):
        is_copy = any(each.line == statement.first and each.module in required for each in imports)
        is_again = statement.kind == "import" and bool(statement.defines) and statement.defines <= bound
        follows_a_copy = statement.defines & by_require and lost & {_text(each) for each in _descendants(node)}
        if (statement.first in by_import and is_copy) or is_again or (follows_a_copy and statement.kind != "import"):
            dropped.update(range(statement.first, statement.last + 1))
            lost |= statement.defines
        else:
            bound |= statement.defines
    return frozenset(dropped)


def _descendants(root: Node, stop_at: frozenset[str] = frozenset()) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children) if node.type not in stop_at else ()


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
