"""The last resort for output that differs: showing what was really printed."""

import json
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress

from auditor.config import Target
from auditor.outputs import compare
from auditor.redaction import HIDDEN
from auditor.repair.edits import Edit
from auditor.repair.faults import Candidate, Fault
from auditor.text import printable

_SIGN_OF_A_BUG = re.compile(
    r"\b(None|null|undefined|NaN|nan|\w*Error|Traceback|Promise|coroutine)\b|\[object |\[\]|\{\}"
)
# An ellipsis would switch the comparison off, and a fence would end the block.
_CANNOT_BE_SHOWN = ("...", "…", "```", HIDDEN)
_MAX_LENGTH = 500


def corrected_output(fault: Fault, target: Target) -> Iterator[Candidate]:
    failure = fault.failure
    shown, real = failure.quote, failure.error
    if failure.symptom != "wrong_output" or len(real) > _MAX_LENGTH or printable(real) != real:
        return
    if fault.step.cell:  # Jupyter writes a notebook's outputs, when it is run again.
        return
    looks_broken = any(sign[0] not in shown for sign in _SIGN_OF_A_BUG.finditer(real))
    if looks_broken or any(text in real for text in _CANNOT_BE_SHOWN) or _is_the_goal(shown, real, target):
        return
    real = _laid_out_like(shown, real)
    summary = "Update the shown output. If it is right, fix the code instead."
    # The code may be in an included file while its output is in the page.
    for page in dict.fromkeys([failure.page, *(page.url for page in fault.pages)]):
        yield Candidate(summary, list(_edits(page, failure.line, shown, real)), kind="output")


def _laid_out_like(shown: str, real: str) -> str:
    """Spreads JSON over several lines if the page does."""
    with suppress(ValueError):
        if "\n" in shown and "\n" not in real:
            indent = shown.removesuffix(shown.lstrip())
            return textwrap.indent(json.dumps(json.loads(real), indent=2, ensure_ascii=False), indent)
    return real


def _is_the_goal(shown: str, real: str, target: Target) -> bool:
    """The audit asks for the very value that would go, so it is the example that is wrong."""
    goal = " ".join([target.task, *target.success_criteria, *map(str, target.validation_commands)])
    shown_values, real_values, wanted = (set(re.findall(r"\w+(?:[.,]\d+)*", text)) for text in (shown, real, goal))
    return bool(target.validation_commands and (shown_values - real_values) & wanted)


def _edits(page: str, first: int, shown: str, real: str) -> Iterator[Edit]:
    old = [(number, text.rstrip()) for number, text in enumerate(shown.split("\n"), first) if text.strip()]
    new = [text.rstrip() for text in real.split("\n") if text.strip()]
    if len(old) == len(new):
        # Times and paths that merely vary stay as the author had them.
        wrong = [
            (at, text, right)
            for (at, text), right in zip(old, new, strict=True)
            if compare(text, right) in ("differs", "unlike")
        ]
        if wrong:
            yield from (Edit(page, *change) for change in wrong)
            return
    new[len(old) - 1 :] = ["\n".join(new[len(old) - 1 :])]
    new += [""] * (len(old) - len(new))
    for (number, text), right in zip(old, new, strict=True):
        if text != right:
            yield Edit(page, number, text, right)
