"""Steps for a language whose types are checked apart from running it."""

from itertools import groupby

from auditor.ecosystems import analyze, ecosystem_of
from auditor.plan.blocks import Block, calls_it_wrong, warnings_in_comments
from auditor.plan.placeholders import says_it_omits
from auditor.steps import Step


def mark_imported_types(steps: list[Step]) -> list[Step]:
    """What no code of the page reads may be a type, which is not there to import when the code runs."""
    read = frozenset().union(*(analyze(step.language, step.text).used for step in steps if step.kind == "code"))
    return [
        step.but(only_types=tuple(sorted(analyze(step.language, step.text).imported - read)))
        if step.kind == "code" and _is_typed(step)
        else step
        for step in steps
    ]


def add_type_checks(steps: list[Step], blocks: list[Block]) -> list[Step]:
    """Has the compiler check each whole example after it has run."""
    as_steps = (each.step("code", each.lines, path=each.path) for each in blocks if each.edit == "replace")
    examples = {step.block_id: step for step in as_steps if _is_typed(step)}
    if any(analyze(each.language, each.text).extends_types for each in examples.values()):
        return steps  # The compiler would have to see all the examples together.
    revised = []
    for block_id, group in groupby(steps, key=lambda step: step.block_id):
        own, example = list(group), examples.get(block_id)
        revised += own
        if example and not (example.skip or any(step.should_fail for step in own)) and _is_whole(example):
            revised.append(example.but(implied=True, checks_types=True, whole=True))
            del examples[block_id]
    return revised


def _is_typed(step: Step) -> bool:
    ecosystem = ecosystem_of(step.language)
    return ecosystem is not None and step.language in ecosystem.typed_languages


def _is_whole(example: Step) -> bool:
    """True if it is meant to compile as it stands."""
    info = analyze(example.language, example.text)
    comments = [text for _, text in info.comments]
    is_marked = calls_it_wrong(example.warning) or warnings_in_comments(comments) or "// @noErrors" in comments
    is_complete = info.is_valid and info.stands_alone and not (info.has_gap or says_it_omits(info))
    return is_complete and not (is_marked or info.obstacle)
