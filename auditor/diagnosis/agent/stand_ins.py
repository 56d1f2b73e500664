"""Finds where an agent wrote its own stub for a program or a module that a step lacks."""

import re

from auditor.actions import Action
from auditor.diagnosis.agent.subjects import makes_a_file, subjects_of
from auditor.diagnosis.agent.tracing import Tracer
from auditor.diagnosis.failure_cases import FailureCase
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.plan.placeholders import is_stand_in, placeholder_in_text


def is_stubbed(case: FailureCase) -> bool:
    """If so, the agent's success with the step says nothing about the page."""
    return any(is_a_stub(action, case) for action in case.replay.actions)


def is_a_stub(action: Action, case: FailureCase) -> bool:
    name, files = case.error.name.partition(".")[0], subjects_of(action) if makes_a_file(action) else []
    if case.error.kind is ErrorKind.MISSING_PROGRAM:
        defined = re.compile(rf"(?:function|alias) {re.escape(name)}\b|\b{re.escape(name)} *\(\) *{{")
        return name in files or bool(action.ran and defined.search(action.ran.command))
    if case.error.kind is not ErrorKind.MISSING_MODULE or is_stand_in(name) or placeholder_in_text(name):
        return False
    # The page may ask its reader to write that file, or show its code without naming it.
    is_unasked = any(file.partition(".")[0] == name and file not in case.replay.source for file in files)
    return is_unasked and not Tracer(case.replay.events).trace(action).page
