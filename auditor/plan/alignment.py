"""Lines up a block of a page with an agent's copy of it, in any language, and finds where the two differ."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from auditor.actions import PRINTS, line_gist, without_comment, without_print
from auditor.plan.placeholders import placeholder_in_text
from auditor.steps import Line

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|<[^<>]+>|[\w./~@$-]+|.""")
_IS_A_COPY = 0.6
_ALIKE = 0.6
_A_TYPO_APART = 0.85
_MAX_LINES = 400
_MAX_LINES_REWRITTEN = 6


class Hunk(NamedTuple):
    old: Sequence[Line]
    new: Sequence[str]
    """Indented as they would be in the page."""
    above: Line | None = None
    """For added lines: the page's line that follows them, unless they come last."""


class Alignment(NamedTuple):
    share: float
    """How much of the block the copy has, changed or not."""
    close_share: float
    """The same, without lines that are only roughly alike."""
    hunks: list[Hunk]
    indented_otherwise: list[Hunk]

    @property
    def is_copy(self) -> bool:
        return self.share >= _IS_A_COPY and self.close_share >= _IS_A_COPY / 2


def align(block: Sequence[Line], copy: str, on_the_page: Collection[str] = ()) -> Alignment:
    """`on_the_page` has the gist of every line of the docs. Such a line is no change, wherever the agent put it."""
    ours = [line for line in block[:_MAX_LINES] if line_gist(line.text)]
    gists = [line_gist(line.text) for line in ours]
    theirs = [_unprinted(without_comment(text), gists) for text in copy.split("\n")[:_MAX_LINES] if line_gist(text)]
    pairs = list(_pairs(ours, theirs, on_the_page))
    if not pairs:
        return Alignment(0, 0, [], [])
    # The agent may have put it all inside a function.
    extra = Counter(len(_indent(text)) - len(_indent(ours[at].text)) for at, _, text in pairs).most_common(1)[0][0]

    def as_in_the_page(text: str) -> str:
        return _indent(text)[extra:] + text.lstrip() if extra >= 0 else " " * -extra + text

    hunks: list[Hunk] = []
    indented, start, their_start = [], 0, 0
    for at, their_at, text in [*pairs, (len(ours), len(theirs), "")]:
        own = [as_in_the_page(each) for each in theirs[their_start:their_at] if _is_own(each, on_the_page)]
        if not own and at - start == 1 == their_at - their_start and gists[start].startswith(PRINTS):
            own = [as_in_the_page(theirs[their_start])]  # One print for another is a change.
        hunks += _between(ours[start:at], own, ours[at] if text else None)
        if text and line_gist(text) != gists[at]:
            hunks.append(Hunk([ours[at]], [_indent(ours[at].text) + text.lstrip()]))
        elif text and _indent(as_in_the_page(text)) != _indent(ours[at].text):
            indented.append(Hunk([ours[at]], [_indent(as_in_the_page(text)) + ours[at].text.strip()]))
        start, their_start = at + 1, their_at + 1
    close = [pair for pair in pairs if _likeness_once_filled(ours[pair[0]].text, pair[2]) >= _A_TYPO_APART]
    shares = (sum(len(gists[at]) for at, *_ in some) / sum(map(len, gists)) for some in (pairs, close))
    return Alignment(next(shares), next(shares), hunks, indented)


def is_closer_to_another(block: Sequence[Line], copy: str, others: Sequence[Sequence[Line]]) -> bool:
    """True if it is rather a copy of a like block, as when a page shows one program in several versions."""
    own = {line_gist(line.text) for line in block} - {""}
    gists = (({line_gist(line.text) for line in other} - {""}, other) for other in others)
    rivals = (other for lines, other in gists if lines != own and 2 * len(lines & own) >= len(own))
    theirs = {line_gist(form) for text in copy.split("\n") for form in without_print(text)}
    found = [({line_gist(line.text) for line in other} - {""}) & theirs for other in rivals]
    return not own <= theirs and any(lines > own & theirs for lines in found)


def replaced_parts(old: str, new: str, wanted: Callable[[str], object] = bool) -> dict[str, str]:
    """Returns each word or quoted text of a line that is `wanted`, with what stands in its place."""
    ours, theirs = (_TOKEN.findall(text.strip()) for text in (old, new))
    parts = {}
    for tag, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        part, value = "".join(ours[start:end]), "".join(theirs[their_start:their_end])
        if tag == "replace" and wanted(part) and part.replace("'", '"') != value.replace("'", '"'):
            parts[part] = value
    return parts


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, line_gist(one)[:_MAX_LINES], line_gist(other)[:_MAX_LINES], False).ratio()


def _pairs(ours: list[Line], theirs: list[str], on_the_page: Collection[str]) -> Iterator[tuple[int, int, str]]:
    """Yields, in order, the positions of each two lines that are the same or alike, and the copy's text."""
    matcher = SequenceMatcher(None, [line_gist(line.text) for line in ours], list(map(line_gist, theirs)), False)
    for tag, start, end, their_start, their_end in matcher.get_opcodes():
        for at in range(start, end) if tag in ("equal", "replace") else ():
            later = range(their_start, their_start + 1 if tag == "equal" else min(their_end, their_start + 40))
            forms = ((each, form) for each in later for form in without_print(theirs[each]))
            scored = [(_likeness_once_filled(ours[at].text, form), -each, form) for each, form in forms]
            score, position, form = max(scored, default=(0, 0, ""))
            if score >= (_A_TYPO_APART if line_gist(form) in on_the_page else _ALIKE):
                their_start = 1 - position
                yield at, -position, _indent(theirs[-position]) + form


def _likeness_once_filled(line: str, copy: str) -> float:
    """A reader's value is nothing like the placeholder that it replaces."""
    for part, value in replaced_parts(line, copy, placeholder_in_text).items() if placeholder_in_text(line) else ():
        line = line.replace(part, value) if _TOKEN.fullmatch(value) else line
    return likeness(line, copy)


def _between(old: list[Line], new: list[str], following: Line | None) -> Iterator[Hunk]:
    if old and len(old) <= _MAX_LINES_REWRITTEN >= len(new):
        yield Hunk(old, new)
    statements: list[list[str]] = []
    for text in new:
        so_far = "".join(statements[-1]) if statements else ""
        is_open = sum(map(so_far.count, "([{")) > sum(map(so_far.count, ")]}"))
        if statements and (is_open or len(_indent(text)) > len(_indent(statements[-1][0]))):
            statements[-1].append(text)
        else:
            statements.append([text])
    yield from (Hunk((), lines, old[0] if old else following) for lines in statements)


def _is_own(text: str, on_the_page: Collection[str]) -> bool:
    """A closing bracket is on every page, and belongs to the lines before it."""
    gist = line_gist(text)
    is_an_import = gist.startswith(("import", "from")) or "require(" in gist
    return not gist.startswith(PRINTS) and (gist not in on_the_page or is_an_import or not any(map(str.isalnum, gist)))


def _unprinted(text: str, gists: Sequence[str]) -> str:
    return next((_indent(text) + form for form in without_print(text) if line_gist(form) in gists), text)


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]
