"""Python blocks that are no file: they are entered one after another, as in a notebook."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from auditor.instruction import Instruction, Shown
from auditor.readers.literal.outputs import is_value
from auditor.readers.literal.python_source import has_imports, names_in, parse, span_of
from auditor.readers.literal.reading.placeholders import reason_to_skip_code
from auditor.readers.literal.reading.programs import starts_a_server
from auditor.readers.literal.reading.snippet import Line, Snippet, shown_in, text_of
from auditor.reasons import Reason, Why, why

_RUNS_FOR_EVER = re.compile(r"^while (True|1):(?!.*\bbreak\b)|\.(run_forever|mainloop)\(", re.S)
_OUTPUT_MARK = re.compile(
    r"\s*(?:[=-]+>|→|>>>?|(?:outputs?|out|prints?|returns?|result):|(?:prints|returns) (?=['\"\d]))", re.I
)


def cells_in(snippet: Snippet) -> Iterator[Instruction]:
    """Statements run together, except those whose output is shown and those that cannot be run."""
    lines, whole = snippet.lines, has_imports(snippet.text)
    tree = parse(snippet.text)
    if tree is None:
        reason = reason_to_skip_code(snippet.text) or (None if whole else why(Reason.FRAGMENT, "and not valid Python"))
        yield snippet.instruction("code", lines, whole=whole, skip=reason)
        return
    start = done = 0
    for statement in tree.body:
        first, last = span_of(statement)
        if first <= done:
            continue
        own, done = lines[first - 1 : last], last
        shown, reason = shown_in_comments(statement, own, lines[last:]), reason_to_skip(text_of(own))
        if shown or reason:
            yield from _cell(snippet, lines[start : first - 1], whole=whole)
            yield snippet.instruction("code", own, whole=whole, shown=shown, skip=reason)
            start = last
    yield from _cell(snippet, lines[start:], whole=whole, shown=None if start else snippet.shown)


def reason_to_skip(statement: str) -> Why | None:
    only_defines = statement.startswith(("def ", "async def ", "class ", "@"))
    if not only_defines and (starts_a_server(statement) or _RUNS_FOR_EVER.search(statement)):
        return why(Reason.NEVER_ENDS)
    if statement.startswith(("%", "!")) or statement.endswith("?"):
        return why(Reason.LANGUAGE, "IPython")
    return reason_to_skip_code(statement)


def shown_in_comments(statement: ast.stmt, own: list[Line], following: list[Line]) -> Shown | None:
    """A comment beside or under an expression is its output only if it is a value, or is marked as output."""
    if not isinstance(statement, ast.Expr):
        return None
    last = own[-1]
    beside = Line(last.number, last.text.encode()[statement.end_col_offset :].decode(errors="replace").strip())
    under = list(takewhile(lambda line: line.text.startswith("#"), following))
    for comments in ([beside] if beside.text.startswith("#") else [], under):
        lines = [Line(number, text.lstrip("#").removeprefix(" ")) for number, text in comments]
        mark = _OUTPUT_MARK.match(lines[0].text) if lines else None
        if mark:
            lines[0] = Line(lines[0].number, lines[0].text[mark.end() :].strip())
        if mark or is_value(text_of(lines)):
            return shown_in(lines)
    return None


def mark_fresh_starts(instructions: list[Instruction]) -> list[Instruction]:
    """Examples that stand alone must not be changed by what earlier ones set or registered."""
    code = [(index, step) for index, step in enumerate(instructions) if step.kind == "code" and not step.skip]
    blocks = [list(steps) for _, steps in groupby(code, key=lambda pair: pair[1].block)]
    names = [names_in("\n".join(step.text for _, step in block)) for block in blocks]
    first_defined = {name: at for at in reversed(range(len(blocks))) for name in names[at].defined}
    starred = any("*" in block.imported for block in names)
    marked = list(instructions)
    needed: frozenset[str] = frozenset()
    for at in reversed(range(1, len(blocks))):
        needed = (needed - names[at].defined) | names[at].free
        index, step = blocks[at][0]
        new_section = step.section != blocks[at - 1][0][1].section
        looks_back = any(first_defined.get(name, 0 if starred else at) < at for name in needed)
        if names[at].imported and new_section and not looks_back:
            marked[index] = step.model_copy(update={"fresh": True})
    return marked


def _cell(snippet: Snippet, lines: list[Line], *, whole: bool, shown: Shown | None = None) -> Iterator[Instruction]:
    code = [at for at, line in enumerate(lines) if line.text.strip() and not line.text.startswith("#")]
    if code and (tree := parse(text_of(lines))) and tree.body:
        yield snippet.instruction("code", lines[code[0] : code[-1] + 1], whole=whole, shown=shown)
