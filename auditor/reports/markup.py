"""Escapes untrusted text for Markdown, so that it never becomes a link, an image, a tag or a table border."""

import re
from collections.abc import Iterable, Sequence

from auditor.reports.wording import spans
from auditor.text import one_line, printable

_ACTIVE = re.compile(r"[\\`*_\[\]<>&|~$]|^[#+=-]|(?<=\d)[.)](?= |$)")
# GitHub links these even when their punctuation is escaped, so they go in code spans.
_AUTOLINK = re.compile(r"((?:\b(?:https?|ftp)://|\bwww\.|@(?=\w))\S*[\w/])", re.IGNORECASE)


def text(sentence: str) -> str:
    """Escapes a sentence, keeping its backticks as code spans."""
    pieces: list[tuple[str, bool]] = []
    for piece, is_code in spans(sentence):
        parts = ["", piece] if is_code else _AUTOLINK.split(piece)
        pieces += [(part, index % 2 == 1) for index, part in enumerate(parts) if part]
    written = ""
    for piece, is_code in pieces:
        # Two code spans that touch would read as one longer delimiter.
        gap = " " if is_code and written.endswith("`") else ""
        written += gap + (code(piece) if is_code else _ACTIVE.sub(r"\\\g<0>", piece))
    return written


def code(content: str) -> str:
    content = one_line(content)
    ticks = "`" * (_longest_run_of_backticks(content) + 1)
    padding = " " if "`" in content or not content else ""
    return f"{ticks}{padding}{content}{padding}{ticks}"


def block(content: str, language: str = "text") -> str:
    content = printable(content).rstrip("\n")
    fence = "`" * max(3, _longest_run_of_backticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Formats a table whose cells are already Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(re.sub(r"\\?\|", r"\\|", cell) for cell in line) + " |" for line in lines)


def _longest_run_of_backticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)
