"""JavaScript blocks, which come as ES modules, as CommonJS, or as both at once."""

import re

from auditor.readers.literal.reading.snippet import Line, Snippet, trimmed
from auditor.reasons import Reason, Why, why

_IMPORT = re.compile(r"""^import\s+(?:(?P<names>[\w$*{},\s]+?)\s+from\s+)?['"](?P<module>[^'"\n]+)['"]""", re.M)
_REQUIRE = re.compile(
    r"""^(?: (?:(?:const|let|var)\s+ | (?=\w+\ =\ ))  # a declaration, or a bare assignment as in a session
             (?P<names>[\w$:{},\s]+?) \s*=\s* )?
        require\(['"](?P<module>[^'"\n]+)['"]\)""",
    re.M | re.X,
)
_MODULE_SYSTEM = re.compile(
    r"\s*//\s*(?:or\s+)?(?:using\s+)?(?:(?P<esm>ESM|ES ?(?:6|2015|modules?))|CommonJS|CJS)\b.{0,20}$", re.I
)
_NODE_PROMPT = re.compile(r"(?:>|\.\.\.+) (?P<code>.*)")
_LINE_COMMENT = re.compile(r"(^|\s)//.*", re.M)
_NEEDS_A_BUILD = re.compile(
    r"""(?:return|=>|[=(])\s*\(?\s*<[A-Za-z>] | ^\s*<[A-Z]                          # JSX
        | ^\s*@\w                                                                   # a decorator
        | ^(?:export\ )?(?:interface|type|enum|declare)\ \w | ^import\ type\b       # a declared type
        | \b(?:const|let)\ \w+:\  | \w\??:\ (?:string|number|boolean|any|void)\b    # an annotation
        | \w<\w[^>]*>\(                                                             # a generic call
    """,
    re.M | re.X,
)
_NEEDS_A_BROWSER = re.compile(r"\b(?:document|window|navigator)\.\w|^import .*\.(?:css|scss|vue|svg)['\"]", re.M)


def has_imports(source: str) -> bool:
    return bool(_IMPORT.search(source) or _REQUIRE.search(source))


def is_module(source: str) -> bool:
    return bool(_IMPORT.search(source) or re.search(r"^export ", source, re.M))


def reason_node_cannot_run(source: str) -> Why | None:
    code = _LINE_COMMENT.sub("", source)
    if _NEEDS_A_BUILD.search(code):
        return why(Reason.NEEDS_BUILD)
    if _NEEDS_A_BROWSER.search(code):
        return why(Reason.NEEDS_BROWSER)
    return None if has_imports(source) else why(Reason.FRAGMENT, "which imports nothing")


def unfold_sessions(snippets: list[Snippet]) -> None:
    """A session at Node's `>` prompt becomes a program, with each result in a comment."""
    for snippet in snippets:
        entered = [prompt["code"] for line in snippet.lines if (prompt := _NODE_PROMPT.match(line.text))]
        opens_with_prompt = snippet.text.startswith(("> ", "$ node\n", "node\n"))
        if opens_with_prompt and (snippet.language == "javascript" or any("require(" in code for code in entered)):
            snippet.language = "javascript"
            snippet.lines = [Line(number, _as_program(text)) for number, text in snippet.lines]


def choose_one_module_system(snippets: list[Snippet]) -> None:
    """Of both in one block, CommonJS is kept: it works whatever package.json says."""
    for snippet in snippets:
        if snippet.language == "javascript":
            snippet.lines = trimmed(_without_twin_imports(_without_marked_esm(snippet.lines))) or snippet.lines


def borrow_imports(snippets: list[Snippet]) -> None:
    """Later examples take the first one's imports as read."""
    imports: dict[str, Line] = {}
    for snippet in snippets:
        if snippet.language not in ("javascript", "typescript") or snippet.skip or snippet.path:
            continue
        if has_imports(snippet.text):
            imports |= {name: line for line in snippet.lines for name in _names_imported_by(line.text)}
            continue
        used = {line for name, line in imports.items() if re.search(rf"(?<![\w.]){re.escape(name)}[.(]", snippet.text)}
        if used and max(used).number < snippet.lines[0].number:
            snippet.lines = [*sorted(used), *snippet.lines]
            snippet.guess = "The block has no imports, so we lent it those of an earlier one."


def _as_program(line: str) -> str:
    prompt = _NODE_PROMPT.match(line)
    return prompt["code"] if prompt else line and f"//=> {line}"


def _without_marked_esm(lines: list[Line]) -> list[Line]:
    marks = [
        (index, bool(mark["esm"])) for index, line in enumerate(lines) if (mark := _MODULE_SYSTEM.match(line.text))
    ]
    if len({esm for _, esm in marks}) < 2:
        return lines
    dropped: set[int] = set()
    for start in (index for index, esm in marks if esm):
        commonjs = (index for index, esm in marks if not esm and index > start)
        blanks = (index for index in range(start, len(lines)) if not lines[index].text.strip())
        dropped.update(range(start, next(commonjs, None) or next(blanks, len(lines))))
    return [line for index, line in enumerate(lines) if index not in dropped]


def _without_twin_imports(lines: list[Line]) -> list[Line]:
    """Two imports of one module by both systems, or of one name, are alternatives."""
    required = {found["module"] for line in lines if (found := _REQUIRE.match(line.text))}
    kept, bound = [], set[str]()
    for line in lines:
        imported, names = _IMPORT.match(line.text), _names_imported_by(line.text)
        is_twin = (imported and imported["module"] in required) or (names and bound.issuperset(names))
        if not is_twin:
            kept.append(line)
            bound.update(names)
    return kept


def _names_imported_by(text: str) -> list[str]:
    found = _IMPORT.match(text) or _REQUIRE.match(text)
    whole_statement = found and not text[found.end() :].partition("//")[0].strip("; ")
    return re.findall(r"[\w$]+", found["names"] or "") if found and whole_statement else []
