"""Chooses the text that a check looks for: the page's own, and the same on every run."""

import re
from collections.abc import Iterable

from auditor.outputs import VOLATILE
from auditor.text import one_line

_MAX_LENGTH = 80
_UNSTEADY = re.compile(r"\.\.\.|…|[\u2500-\u259f\ufffd`]")
"""Abridged, drawn to the terminal's width, or unfit to quote."""
_STRING = re.compile(r"""(["'`])(.+?)\1""")
_PROMPT = re.compile(r"(?P<question>.*?[:?>]) (?P<answer>.+)")


def line_to_expect(shown: str, printed: str | None) -> str:
    """The last line of the shown output that was really printed, if the command got to run. Results come last."""
    real = None if printed is None else one_line(printed)
    parts = map(_without_volatile, shown.splitlines())
    lines = [line for line in parts if _is_steady(line) and (real is None or line in real)]
    return lines[-1] if lines else ""


def quoted_in(sources: Iterable[str], answer: str) -> str:
    """The longest string of the page's programs that a server's answer holds."""
    real = one_line(answer)
    strings = (one_line(found[2]) for source in sources for found in _STRING.finditer(source))
    return max((text for text in strings if len(text) > 3 and _is_steady(text) and text in real), key=len, default="")


def typed_answers(shown: str, printed: str) -> list[str]:
    """A transcript shows answers beside their questions, but a program that reads a pipe prints only the latter."""
    prompts = filter(None, map(_PROMPT.fullmatch, shown.splitlines()))
    return [prompt["answer"] for prompt in prompts if prompt["question"] in printed and prompt[0] not in printed]


def _without_volatile(line: str) -> str:
    """Of `2 passed in 0.1s`, the words before the time."""
    start, *rest = VOLATILE.split(line)
    return one_line(start).lstrip("=-* ") if len(start.split()) > 2 and rest else one_line(line)


def _is_steady(text: str) -> bool:
    return (
        len(text) <= _MAX_LENGTH
        and bool(re.search(r"\w", text))
        and not (VOLATILE.search(text) or _UNSTEADY.search(text))
    )
