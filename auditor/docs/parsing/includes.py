"""Text that a page takes from another file, and the ways in which it picks a part of that file."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from auditor.docs.parsing.builder import PageBuilder
from auditor.docs.parsing.lines import Line, dedented, joined
from auditor.errors import PageError

Parse = Callable[[list[Line]], None]

_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".sh": "bash", ".yml": "yaml", ".txt": "text"}
_SNIPPET = re.compile(r"""\s*-+8<-+\s+(["'])(?P<path>[^:]+?)(?::(?P<part>.*))?\1\s*""")
_SNIPPET_MARK = re.compile(r"(?<!-)-+8<-+\s+\[(?:start|end):")
_BRACED = re.compile(r"\s*\{(?P<mark>[*!])\+?>?\s*(?P<path>[^\s!*]++)(?P<options>.{0,300}?)(?P=mark)\}\s*")
_WHOLE_FILE = re.compile(
    r"""\s*(?: \{%-?\s*include(?:-markdown|_relative)?\s+
               (?:["'](?P<jinja>[^"']+)["']|(?P<liquid>[\w./-]+))(?P<options>\s[^{}%]{0,300}?)??\s*-?%\}
             | \{\{[<%]\s*(?:include|readfile)\s+(?:file=)?"(?P<hugo>[^"]+)"\s*[>%]\}\}
             | \{\{\#include\s+(?P<mdbook>[^\s}]+)\s*\}\}
             | <<<\s+(?:@/|(?=\.\.?/))(?P<vitepress>[^\s{]+).* )\s*""",
    re.VERBOSE,
)
_MARKS = re.compile(r"""\b(start|end)=(["'])(.*?)\2""")
_SCISSORS = re.compile(r"\s*-+8<-+\s*")
_LINE_RANGES = re.compile(r"(?:ln\[|\[ln:|lines=)([\d:, -]+)")


@dataclass(frozen=True)
class Include:
    path: str
    options: Mapping[str, str] = field(default_factory=dict)
    """The options, under Sphinx's names for them."""

    def load(self, page: PageBuilder) -> tuple[str, list[Line]]:
        source, lines = page.load(self.path)
        try:
            lines = _selected(lines, self.options)
        except (ValueError, SyntaxError, RecursionError) as error:
            raise PageError(self.path, "refused", f"the part to include cannot be found: {error}") from error
        return source, [line for line in lines if not _SNIPPET_MARK.search(line.text)]

    def as_code(self, page: PageBuilder, line: int, language: str = "", title: str = "") -> None:
        suffix = PurePosixPath(self.path).suffix
        language = language or _LANGUAGES.get(suffix, suffix.lstrip("."))
        try:
            source, lines = self.load(page)
        except PageError as error:
            page.code(line, [], language, title, why=str(error))
        else:
            page.code(line, lines, language, title, source=source)

    def as_document(self, page: PageBuilder, line: int, parse: Parse) -> None:
        try:
            source, lines = self.load(page)
            if any(scope.source == source for scope in page.scopes):
                raise PageError(self.path, "refused", "it includes itself")
        except PageError as error:
            page.code(line, [], why=str(error))
            return
        with page.included(source, line):
            parse(lines)


def markdown_include(text: str) -> Include | None:
    """Reads a line such as `--8<-- "app.py:3:9"`, `{* app.py ln[3:9] *}` or `{!app.py!}`."""
    if snippet := _SNIPPET.fullmatch(text):
        part = snippet["part"] or ""
        if part[:1].isalpha():
            return Include(snippet["path"], {"start-after": f"[start:{part}]", "end-before": f"[end:{part}]"})
        return Include(snippet["path"], {"lines": part.replace(":", "-") + ("-" if part.isdigit() else "")})
    if braced := _BRACED.fullmatch(text):
        ranges = _LINE_RANGES.search(braced["options"])
        return Include(braced["path"], {"lines": ranges[1].replace(":", "-")} if ranges else {})
    if whole := _WHOLE_FILE.fullmatch(text):
        path = next(filter(None, whole.group("jinja", "liquid", "hugo", "mdbook", "vitepress")))
        marks = {name: mark for name, _, mark in _MARKS.findall(whole["options"] or "")}
        return Include(path, {"start-after": marks.get("start", ""), "end-before": marks.get("end", "")})
    return None


def with_includes(page: PageBuilder, code: Sequence[Line]) -> tuple[list[Line], str]:
    """Expands the includes in a code block, giving their lines the include's number. Also returns any error."""
    lines = []
    between_scissors = False
    for line in code:
        if _SCISSORS.fullmatch(line.text):
            between_scissors = not between_scissors
            continue
        include = Include(line.text.strip()) if between_scissors and not line.blank else markdown_include(line.text)
        if include is None:
            lines.append(line)
            continue
        try:
            lines += [Line(line.number, " " * line.indent + each.text) for each in include.load(page)[1]]
        except PageError as error:
            return [], str(error)
    return lines, ""


def _selected(lines: list[Line], options: Mapping[str, str]) -> list[Line]:
    if "diff" in options:
        raise ValueError("it is shown as a diff")
    if name := options.get("pyobject"):
        lines = _python_object(lines, name)
    lines = lines[int(options.get("start-line") or 0) : int(options.get("end-line") or len(lines))]
    for option, past in (("start-at", 0), ("start-after", 1)):
        if marker := options.get(option):
            lines = lines[_index_of(marker, lines) + past :]
    for option, past in (("end-before", 0), ("end-at", 1)):
        if marker := options.get(option):
            lines = lines[: _index_of(marker, lines) + past]
    if ranges := options.get("lines"):
        wanted = {index for span in ranges.replace(",", " ").split() for index in _indices(span, len(lines))}
        lines = [line for index, line in enumerate(lines) if index in wanted]
    if "dedent" in options:
        lines = [line.outdented(int(options["dedent"])) for line in lines] if options["dedent"] else dedented(lines)
    if lines and (before := options.get("prepend")):
        lines = [Line(lines[0].number, before), *lines]
    if lines and (after := options.get("append")):
        lines = [*lines, Line(lines[-1].number, after)]
    return lines


def _indices(span: str, length: int) -> range:
    first, dash, last = span.partition("-")
    return range(int(first or 1) - 1, min(length, int(last or length) if dash else int(first)))


def _index_of(marker: str, lines: Sequence[Line]) -> int:
    for index, line in enumerate(lines):
        if marker in line.text:
            return index
    raise ValueError(f"no line holds {marker!r}")


def _python_object(lines: list[Line], dotted_name: str) -> list[Line]:
    body = ast.parse(joined(lines)).body
    for name in dotted_name.split("."):
        definitions = (node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef))
        found = next((node for node in definitions if node.name == name), None)
        if found is None:
            raise ValueError(f"{dotted_name} is not defined there")
        body = found.body
        first = min([found.lineno, *(decorator.lineno for decorator in found.decorator_list)])
        last = found.end_lineno
    return lines[first - 1 : last]
