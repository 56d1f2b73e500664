"""Reads Python code and sessions from a page. Nothing here runs them."""

import ast
import builtins
import io
import re
import textwrap
import threading
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

from auditor.ecosystems.protocol import Import, Session, SourceInfo, Statement
from auditor.reasons import Reason, why

_BUILT_IN = frozenset([*dir(builtins), "__file__", "_"])
_PARSING = threading.Lock()
"""The filter of warnings is not safe to share between threads."""
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_TEXT_OR_COMMENT = re.compile(r""""[^"\n]*"|'[^'\n]*'|# .*""")
_PROMPT = re.compile(r"\s*(?:>>>(?!>)|In \[\d+\]:) ?")
_CONTINUATION = re.compile(r"\s*(?:\.\.\.:?|…)(?: |$)")
_RESULT = re.compile(r"Out\[\d+\]: ?|<BLANKLINE>")
_SHORT_PROMPT = ">> "
_OUTPUT = "#=> "
_CLAUSES = (" ", "\t", "else", "elif", "except", "finally")
_DEFINES = ("def ", "async def ", "class ", "@")
_MAX_STATEMENT_LINES = 200
_SERVERS = frozenset(["app", "application", "server", "uvicorn", "socketio", "api", "web"])
_STARTS = frozenset(["run", "run_app", "run_server", "run_simple", "serve", "start"])
_ALWAYS_SERVES = frozenset(["serve_forever", "launch", "listen"])
_TAKES_AN_ELLIPSIS = ("Field", "Option", "Argument", "Query", "Body", "Form", "File")
_PARTS_OF_DATA = ast.Expr | ast.Constant | ast.List | ast.Tuple | ast.Set | ast.Dict | ast.UnaryOp
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def parse(source: str) -> ast.Module | None:
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def analyze(source: str) -> SourceInfo:
    tree, comments = parse(source), tuple(_comments_in(source))
    if tree is None:
        # Broken code may have meant to define or change anything that it mentions.
        words = frozenset(_NAME.findall(source)) - _BUILT_IN
        lines = ((number, parse(line)) for number, line in enumerate(source.split("\n"), 1) if "import " in line)
        return SourceInfo(
            is_valid=False,
            imports=tuple(each._replace(line=number) for number, line in lines if line for each in _imports_in(line)),
            defined=words,
            used=words,
            identifiers=words,
            strings=(source,),
            comments=comments,
            has_gap=any(dots in _TEXT_OR_COMMENT.sub("", source) for dots in ("...", "…")),
            obstacle=why(Reason.LANGUAGE, "IPython") if source.startswith(("%", "!")) or source.endswith("?") else None,
        )
    nodes, imports = list(ast.walk(tree)), tuple(_imports_in(tree))
    used = frozenset(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    defined = frozenset(filter(None, map(_name_bound_by, nodes))) | {each.name for each in imports}
    return SourceInfo(
        is_valid=True,
        statements=tuple(_statement(node, dict(comments)) for node in tree.body),
        spans=tuple(
            (node.lineno, node.end_lineno or 0)
            for node in nodes
            if isinstance(node, ast.stmt) and not hasattr(node, "body")
        ),
        imports=imports,
        defined=defined,
        used=used - _BUILT_IN,
        identifiers=used | defined | {node.attr for node in nodes if isinstance(node, ast.Attribute)},
        strings=tuple(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)),
        comments=comments,
        has_gap=_has_elided_value(tree),
        starts_a_server=any(map(_serves, nodes)),
    )


def is_python(text: str) -> bool:
    """Output and commands often parse as Python too, but only as bare expressions or as `NAME=value`."""
    tree = parse(text)
    if tree is None:
        return bool(analyze(text).imports) or text.startswith(_DEFINES[:3]) or " = [" in text.partition("\n")[0]
    if text.partition("=")[0].isidentifier() and "=" in text:
        return False
    calls = [ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]
    is_more_than_a_value = any(not isinstance(node, ast.Expr | ast.AnnAssign) for node in tree.body)
    return is_more_than_a_value or any("." in call or call == "print" for call in calls)


def on_one_line(source: str) -> str:
    """Joins simple statements with semicolons, and prints the last one's value. Returns "" for any other code."""
    tree = parse(source)
    if not tree or not tree.body or any(hasattr(node, "body") for node in tree.body):
        return ""
    *statements, last = map(ast.unparse, tree.body)
    if isinstance(tree.body[-1], ast.Expr) and not last.startswith("print("):
        last = f"print(repr({last}))"
    return "; ".join([*statements, last])


def names_rebound(code: str) -> set[str]:
    """Returns the names that no longer mean a module, as after `from clock import clock`. Any text will do."""
    imported = re.findall(r"\w+", " ".join(re.findall(r"\bfrom \S+ import (.*)", code)))
    return {*imported, *re.findall(r"\b(?:def|class|as) (\w+)", code), *re.findall(r"\b(\w+) ?=(?!=)", code)}


def names_taken(source: str, page_code: str) -> Iterator[tuple[str, ...]]:
    if re.search(r"\b(except|hasattr)\b", source):  # A missing name may be just what the code is testing for.
        return
    modules = set(re.findall(r"\bimport (\w+)$", page_code, re.M)) - names_rebound(page_code)
    for node in ast.walk(parse(source) or ast.Pass()):
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from ((*node.module.split("."), alias.name) for alias in node.names if alias.name != "*")
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
            yield node.value.id, node.attr


def read_session(lines: Sequence[str]) -> Session | None:
    has_short_prompts = any(line.startswith(_SHORT_PROMPT) for line in lines) and not any(map(_PROMPT.match, lines))
    if has_short_prompts and analyze("\n".join(line.removeprefix(_SHORT_PROMPT) for line in lines)).imports:
        # Authors write `>>` for the prompt if the block opens with one, and else to point at a result.
        meant = ">>> " if lines[0].startswith(_SHORT_PROMPT) else _OUTPUT
        marked = [
            meant + line.removeprefix(_SHORT_PROMPT) if line.startswith(_SHORT_PROMPT) else line for line in lines
        ]
        if meant == _OUTPUT:
            return Session(0, [marked])
        lines = marked
    start = next((at for at, line in enumerate(lines) if _PROMPT.match(line)), None)
    if start is None or any(quotes in "".join(lines[:start]) for quotes in ('"""', "'''")):
        return None
    if start and _prompts_mark_results(lines):
        return Session(0, [[_PROMPT.sub(_OUTPUT, line, 1) if _PROMPT.match(line) else line for line in lines]])
    entries: list[tuple[list[str], list[str]]] = []
    for line in lines[start:]:
        if entries and not entries[-1][1] and (more := _continuation(entries[-1][0], line)) is not None:
            entries[-1][0].append(more)
        elif prompt := _PROMPT.match(line):
            entries.append(([line[prompt.end() :]], []))
        else:
            entries[-1][1].append(line if line.startswith("#") else _OUTPUT + _RESULT.sub("", line))
    return Session(start, [[*textwrap.dedent("\n".join(code)).split("\n"), *output] for code, output in entries])


def _prompts_mark_results(lines: Sequence[str]) -> bool:
    """True if the lines without a prompt are the code, and those with one are only values."""
    code = "\n".join(line for line in lines if not _PROMPT.match(line))
    marked = [parse(line[prompt.end() :]) for line in lines if (prompt := _PROMPT.match(line))]
    has_results_of_its_own = any(
        isinstance(each, ast.Expr) and _is_data(each) for each in getattr(parse(code), "body", ())
    )
    return all(_is_data(tree) for tree in marked if tree) and is_python(code) and not has_results_of_its_own


def _is_data(tree: ast.AST) -> bool:
    return all(isinstance(node, _PARTS_OF_DATA) for node in ast.walk(tree) if isinstance(node, ast.expr | ast.stmt))


def _continuation(statement: list[str], line: str) -> str | None:
    """Returns the line without its prompt, if it belongs to the statement."""
    if not 0 < len(statement) < _MAX_STATEMENT_LINES:
        return None
    if dots := _CONTINUATION.match(line):
        return line[dots.end() :]
    if prompt := _PROMPT.match(line):
        # Some authors put `>>>` before every line.
        text, in_suite = line[prompt.end() :], any(each.partition("#")[0].rstrip().endswith(":") for each in statement)
        return text if _is_unfinished(statement) or (in_suite and text.startswith(_CLAUSES)) else None
    # Others put no prompt before the lines of a function or a class.
    is_body = statement[0].startswith(_DEFINES) and line.startswith((" ", "\t"))
    return line if is_body or _is_unfinished(statement) else None


def _is_unfinished(statement: list[str]) -> bool:
    source = "\n".join(statement)
    if parse(textwrap.dedent(source)):
        return False
    unclosed = sum(map(source.count, "([{")) > sum(map(source.count, ")]}"))
    in_string = any(source.count(quotes) % 2 for quotes in ('"""', "'''"))
    last = source.rstrip().rpartition("\n")[2]
    return unclosed or in_string or last.startswith("@") or last.endswith((":", "\\"))


def _statement(node: ast.stmt, comments: dict[int, str]) -> Statement:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    last, inner = node.end_lineno or first, list(ast.walk(node))
    plain = Statement(first, last, "other", comment=comments.get(last, ""))
    if isinstance(node, _Definition):
        return plain._replace(kind="definition", defines=frozenset([node.name]))
    if isinstance(node, ast.Import | ast.ImportFrom):
        return plain._replace(kind="import", defines=frozenset(each.name for each in _imports_in(node)))
    loops = isinstance(node, ast.While) and ast.unparse(node.test) in ("True", "1")
    waits = any(isinstance(each, ast.Attribute) and each.attr in ("run_forever", "mainloop") for each in inner)
    never_ends = waits or any(map(_serves, inner)) or (loops and not any(isinstance(each, ast.Break) for each in inner))
    plain = plain._replace(never_ends=never_ends, defines=frozenset(filter(None, map(_name_bound_by, inner))))
    if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):
        return plain._replace(kind="entry_point")
    return plain._replace(kind="expression") if isinstance(node, ast.Expr) else plain


def _imports_in(tree: ast.AST) -> Iterator[Import]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (
                Import(each.name, each.asname or each.name.partition(".")[0], node.lineno) for each in node.names
            )
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                yield Import(
                    node.module or each.name, each.asname or each.name, node.lineno, each.name, bool(node.level)
                )


def _name_bound_by(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
            return name
    return node.name if isinstance(node, _Definition) else ""


def _serves(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)):
            return method in _ALWAYS_SERVES or (method in _STARTS and getattr(owner, "id", "") in _SERVERS)
        case ast.Call(func=ast.Name(id=function)) if function in _STARTS:
            words = [*(keyword.arg for keyword in node.keywords), *(getattr(each, "id", "") for each in node.args)]
            return not {"port", "host", "app"}.isdisjoint(words)
    return False


def _comments_in(source: str) -> Iterator[tuple[int, str]]:
    with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline) if "#" in source else ():
            if token.type == tokenize.COMMENT:
                yield token.start[0], token.string


def _has_elided_value(tree: ast.Module) -> bool:
    """`...` is real code as a function's body, in a subscript, and as the default in `Field(...)` and its kin."""
    values: list[ast.AST] = [node.value for node in tree.body if isinstance(node, ast.Expr)]
    real: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript():
                real.update(ast.walk(node.slice))
            case ast.Call() if not ast.unparse(node.func).endswith(_TAKES_AN_ELLIPSIS):
                values += [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.List() | ast.Set() | ast.Tuple():
                values += node.elts
            case ast.Assign():
                values.append(node.value)
    return any(isinstance(value, ast.Constant) and value.value is ... and value not in real for value in values)
