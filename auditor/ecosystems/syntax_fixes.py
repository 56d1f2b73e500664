"""Finds the one bracket, mark or indent whose correction makes broken code parse, in any language."""

import re
from collections.abc import Callable, Iterator

from auditor.ecosystems.protocol import Example, Rewrite

_MAX_LINES_AWAY = 10
_MAX_LINES = 120


def syntax_fixes(
    example: Example, comment_mark: str, is_valid: Callable[[str], object], marks: str = ")]}:,"
) -> Iterator[Rewrite]:
    """Yields at most one. With no line of the error, each line is tried."""
    lines = dict(enumerate(example.source.split("\n"), 1))
    near = [number for number in lines if abs(number - example.line) <= _MAX_LINES_AWAY or not example.line]
    nearest_first = sorted(near[:_MAX_LINES], key=lambda number: abs(number - example.line))
    tries = (each for number in nearest_first for each in _changes_of(number, lines, comment_mark, marks))
    yield from filter(
        None, [next((each for each in tries if is_valid("\n".join({**lines, **each.lines}.values()))), None)]
    )


def _changes_of(number: int, lines: dict[int, str], comment_mark: str, marks: str) -> Iterator[Rewrite]:
    code = lines[number].partition(f" {comment_mark} ")[0].rstrip()
    if not code.strip() or code.lstrip().startswith(comment_mark):
        return
    if not code.strip(" \t)]};,"):
        yield Rewrite({number: ""}, f"Remove the extra `{code.strip()}`.")
    body = code.rstrip(":;")
    rest = lines[number].removeprefix(body)
    if not code.endswith((",", "(", "[", "{")):  # Otherwise more is missing than one mark.
        for mark in marks:
            yield Rewrite({number: body + mark + rest}, f"Add the missing `{mark}`.")
    if body.endswith((")", "]", "}")) and len(body.strip()) > 1:
        yield Rewrite({number: body[:-1] + rest}, f"Remove the extra `{body[-1]}`.")
    names = code.partition("import ")[2]  # Only there, since elsewhere two words in a row are pseudo-code.
    for gap in re.finditer(r"(?<=\w) (?=\w)", names):
        at = len(code) - len(names) + gap.start()
        yield Rewrite({number: f"{lines[number][:at]},{lines[number][at:]}"}, "Add the missing `,`.")
    if doubled := re.search(r"(,) *,", code):
        once = lines[number].replace(doubled[0], doubled[1], 1)
        yield Rewrite({number: once}, f"Remove the extra `{doubled[1]}`.")
    for beside in filter(str.strip, (lines.get(number + 1, ""), lines.get(number - 1, ""))):
        indent = beside.removesuffix(beside.lstrip())
        yield Rewrite({number: indent + lines[number].lstrip()}, "Indent it like the line beside it.")
