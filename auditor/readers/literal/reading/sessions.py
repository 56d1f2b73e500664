"""Python sessions: statements at `>>>` or `In [1]:`, each with the output under it."""

import re
import textwrap
from collections.abc import Iterator

from auditor.instruction import Instruction
from auditor.readers.literal.python_source import has_imports, parse
from auditor.readers.literal.reading.python import reason_to_skip, shown_in_comments
from auditor.readers.literal.reading.snippet import Line, Snippet, shown_in, text_of, trimmed
from auditor.reasons import Reason, why

PROMPT = re.compile(r"\s*(?:>>>(?!>)|In \[\d+\]:) ?")
_SHORT_PROMPT = re.compile(r"^>> ")
_CONTINUATION = re.compile(r"\s*(?:\.\.\.:?|…)(?: |$)")
_RESULT = re.compile(r"Out\[\d+\]: ?")
_CLAUSE = re.compile(r"\s+\S|(else|elif|except|finally)\b")
_LONGEST_STATEMENT = 200


def with_usual_prompts(lines: list[Line]) -> list[Line]:
    """Authors write `>>` for Python's prompt, if the block opens with one, and else to point at a result."""
    if not has_imports("\n".join(_SHORT_PROMPT.sub("", line.text) for line in lines)):
        return lines
    meant = ">>> " if _SHORT_PROMPT.match(lines[0].text) else "# => "
    if meant != ">>> " and any(PROMPT.match(line.text) for line in lines):
        return lines
    return [Line(number, _SHORT_PROMPT.sub(meant, text)) for number, text in lines]


def statements_in(snippet: Snippet) -> Iterator[Instruction]:
    entries = _entries(snippet.lines)
    whole = any(has_imports(text_of(source)) for source, _ in entries)
    for source, output in entries:
        lines = list(map(Line, (line.number for line in source), textwrap.dedent(text_of(source)).split("\n")))
        tree = parse(text := text_of(lines))
        if tree and not tree.body:
            continue
        remarks = [line for line in output if line.text.startswith("#")]
        shown = shown_in([line for line in output if line not in remarks])
        if tree and not shown:
            shown = shown_in_comments(tree.body[-1], lines, remarks)
        reason = why(Reason.OWNER_SKIP, "the page") if "doctest: +SKIP" in text else reason_to_skip(text)
        yield snippet.instruction("code", trimmed(lines), language="python", shown=shown, whole=whole, skip=reason)


def _entries(lines: list[Line]) -> list[tuple[list[Line], list[Line]]]:
    entries: list[tuple[list[Line], list[Line]]] = []
    for number, text in lines:
        source, output = entries[-1] if entries else ([], [])
        still_open = 0 < len(source) < _LONGEST_STATEMENT and not output
        if prompt := PROMPT.match(text):
            line = Line(number, text[prompt.end() :])
            if still_open and _continues(text_of(source), line.text):
                source.append(line)
            else:
                entries.append(([line], []))
        elif still_open and (dots := _CONTINUATION.match(text)):
            source.append(Line(number, text[dots.end() :]))
        elif still_open and (_is_unfinished(text_of(source)) or _is_body(source, text)):
            source.append(Line(number, text))
        else:
            output.append(Line(number, _RESULT.sub("", text).replace("<BLANKLINE>", "")))
    return entries


def _continues(source: str, text: str) -> bool:
    """Some authors put `>>>` before every line."""
    in_suite = bool(re.search(r":\s*(#.*)?$", source, re.M))
    return _is_unfinished(source) or (in_suite and bool(_CLAUSE.match(text)))


def _is_body(source: list[Line], text: str) -> bool:
    """Others put no prompt before the lines of a function or a class."""
    return source[0].text.startswith(("def ", "async def ", "class ", "@")) and text.startswith((" ", "\t"))


def _is_unfinished(source: str) -> bool:
    if parse(textwrap.dedent(source)):
        return False
    unclosed = sum(map(source.count, "([{")) > sum(map(source.count, ")]}"))
    in_string = any(source.count(quotes) % 2 for quotes in ('"""', "'''"))
    last = source.rstrip().rpartition("\n")[2]
    return unclosed or in_string or last.startswith("@") or last.endswith((":", "\\"))
