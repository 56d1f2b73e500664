"""Shortens long output without losing the line that says what went wrong."""

import re

_ERROR = re.compile(
    r"(error|exception)s?\b|\b(traceback|fatal|panic\w*|fail\w*|cannot|denied|not found|no such)\b|ERR!", re.I
)
_MAX_LINE = 300
_MAX_ODD_LINES = 8


def excerpt(text: str, limit: int) -> str:
    """Shortens text to about `limit` characters, keeping its start, end and notable lines. Each gap is marked."""
    if len(text) <= limit:
        return text
    part = limit // 3
    # Cut between lines, unless that would lose the whole part.
    start = text.rfind("\n", 0, part) + 1 or part
    end = text.find("\n", len(text) - part, len(text) - 1) + 1 or len(text) - part
    pieces, position = [], 0
    for first, last in [(0, start), *_notable_spans(text, start, end, part), (end, len(text))]:
        if gap := text[position:first].strip("\n"):
            pieces.append(f"[{len(gap):,} characters left out]")
        pieces.append(text[first:last].removesuffix("\n"))
        position = last
    return "\n".join(pieces)


def _notable_spans(text: str, start: int, end: int, limit: int) -> list[tuple[int, int]]:
    """Returns the spans of lines that mention an error, or that stand out from otherwise repetitive output."""
    by_shape: dict[str, re.Match[str]] = {}
    for line in re.compile(".+").finditer(text, start, end):
        by_shape.setdefault(re.sub(r"\d+", "0", line[0]), line)
    errors = [(line, error.start()) for line in by_shape.values() if (error := _ERROR.search(line[0]))]
    # A build log may mention many files named `errors`. A line that starts with the word is likelier to be one.
    wanted = sorted(errors, key=lambda found: found[1])
    if len(by_shape) <= _MAX_ODD_LINES:
        wanted += [(line, 0) for line in by_shape.values() if not _ERROR.search(line[0])]
    spans = []
    for line, column in wanted:
        first = line.start() + max(0, min(column - _MAX_LINE // 3, len(line[0]) - _MAX_LINE))
        last = min(line.end(), first + _MAX_LINE)
        limit -= last - first + len("[1,000 characters left out]")
        if limit < 0:
            break
        spans.append((first, last))
    return sorted(spans)
