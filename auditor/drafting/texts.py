"""Chooses the text that a check looks for. It must come from the page, and be the same on every run."""

import re
from collections.abc import Iterable

from auditor.outputs import VOLATILE
from auditor.text import one_line

_MAX_LENGTH = 80
_UNSTEADY = re.compile(r"\.\.\.|…|[\u2500-\u259f\ufffd`]")
"""Matches text that is abridged, drawn to the terminal's width, or unfit to quote."""
_STRING = re.compile(r"""(["'`])(.+?)\1""")
_PROMPT = re.compile(r"(?P<question>.*?[:?>]) (?P<answer>.+)")


def line_to_expect(shown: str, printed: str | None) -> str:
    """Returns the last stable line of the shown output that was really printed. `printed` is None if nothing ran."""
    real = None if printed is None else one_line(printed)
    parts = map(_without_volatile, shown.splitlines())
    lines = [line for line in parts if _is_steady(line) and (real is None or line in real)]
    return lines[-1] if lines else ""


def quoted_in(sources: Iterable[str], answer: str) -> str:
    """Returns the longest string literal of the page's programs that appears in a server's response."""
    real = one_line(answer)
    strings = (one_line(found[2]) for source in sources for found in _STRING.finditer(source))
    return max((text for text in strings if len(text) > 3 and _is_steady(text) and text in real), key=len, default="")


def typed_answers(shown: str, printed: str) -> list[str]:
    """Returns the answers typed in a transcript: text after a prompt that the real program did not print."""
    prompts = filter(None, map(_PROMPT.fullmatch, shown.splitlines()))
    return [prompt["answer"] for prompt in prompts if prompt["question"] in printed and prompt[0] not in printed]


def _without_volatile(line: str) -> str:
    """Returns the part of a line before its first varying value, such as the time in `2 passed in 0.1s`."""
    start, *rest = VOLATILE.split(line)
    return one_line(start).lstrip("=-* ") if len(start.split()) > 2 and rest else one_line(line)


def _is_steady(text: str) -> bool:
    return (
        len(text) <= _MAX_LENGTH
        and bool(re.search(r"\w", text))
        and not (VOLATILE.search(text) or _UNSTEADY.search(text))
    )
