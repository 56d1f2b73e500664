"""Writes a plan file: the options, the entries, and a comment wherever a rule guessed or left a step untested."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain

import tomli_w

from auditor.config.plan_entry import PlanEntry
from auditor.config.plan_file import PlanFile
from auditor.page import Page
from auditor.plan.entries import Pointers
from auditor.plan.suggested_entries import as_toml, entry_that_confirms, entry_that_settles
from auditor.steps import Plan, Step
from auditor.text import one_line

_HEADER = """\
# How to follow these pages. `readiness-audit check --plan FILE` replays it.
# Each entry points at a block by a few of its words. Blocks with no entry are read by rule.
"""
_WIDTH = 110


def plan_text(file: PlanFile, plans: Sequence[tuple[Plan, Sequence[Page]]]) -> str:
    """`plans` has one plan with its pages, or for a site one for each page."""
    options = tomli_w.dumps(file.model_dump(exclude_defaults=True, exclude={"blocks"}))
    questions = (_open_questions(plan, Pointers(pages, names_pages=len(plans) > 1)) for plan, pages in plans)
    return "\n".join([_HEADER + options, *map(entry_text, file.blocks), *chain.from_iterable(questions)])


def entry_text(entry: PlanEntry) -> str:
    return as_toml(entry.model_dump(exclude_defaults=True)) + "\n"


def _open_questions(plan: Plan, pointers: Pointers) -> Iterator[str]:
    """Yields one comment for each question that a rule could not settle, with the entry that would."""
    asked = set()
    for step in plan.steps:
        remark, entry = _question_about(step, pointers)
        if remark and (question := (step.block_id, step.skip)) not in asked:
            asked.add(question)
            yield "".join(f"# {line}\n" for line in [*textwrap.wrap(one_line(remark), _WIDTH), *entry.splitlines()])


def _place(step: Step) -> str:
    return f"Cell {step.cell} of {step.page}" if step.cell else f"{step.page}:{step.line}"


def _question_about(step: Step, pointers: Pointers) -> tuple[str, str]:
    if step.skip and step.skip.outcome == "not_tested":
        entry = entry_that_settles(step, step.skip, pointers)
        advice = " This entry would settle it:" if entry else ""
        return f"{_place(step)} will not be tested: {step.skip}.{advice}", entry
    if step.guess and not step.skip:
        entry = entry_that_confirms(step, pointers)
        advice = " If that is right, say so:" if entry else ""
        return f"Guessed in {step.page}: {step.guess_sentence}{advice}", entry
    return "", ""
