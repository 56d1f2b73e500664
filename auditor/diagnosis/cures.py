"""What it shows when a change makes a step pass: a fault of the docs, or only something that the reader is to bring."""

import posixpath
from collections.abc import Sequence

from auditor.actions import Action, is_code_file
from auditor.diagnosis.agent.own_steps import excuse_for
from auditor.diagnosis.agent.subjects import is_named_in, subjects_of
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.ecosystems import analyze
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.experiment_events import STEP_KINDS, Change
from auditor.plan.alignment import likeness, replaced_parts
from auditor.plan.placeholders import placeholder_in_text
from auditor.reasons import Reason
from auditor.redaction import names_a_credential
from auditor.steps import Failure
from auditor.text import words_in

UNCLEAR_ERRORS = (
    Doubt.NO_CAUSE,
    Doubt.UNLIKE,
    Doubt.ONLY_A_FRAGMENT,
    Doubt.LATER_EXAMPLE,
    Doubt.PSEUDO_CODE,
    Doubt.OPTIONAL_PART,
)
SETTLED_BY_A_READER = (
    *UNCLEAR_ERRORS[1:-1],
    Doubt.GUESS,
    Doubt.GAP,
    Doubt.OTHER_OBJECT,
    Doubt.SHARED_STATE,
    Doubt.MAY_BE_MEANT,
    Doubt.IMPORT_AS_READ,
)
"""Doubts about what the page means, as against doubts about the cause."""

_BEYOND_ANY_CURE = (Doubt.PINNED_BEFORE, Doubt.OTHER_REGISTRY, Doubt.NO_ARGUMENTS)
_A_TYPO_APART = 0.7
_OF_A_PLAIN_OPEN = ("", "Error", "FileNotFoundError", "OSError")
"""As against the product's own exception for a part of the project, such as a template."""


def is_readers_part(change: Change, case: FailureCase, cause: Cause) -> bool:
    """True for what the page asks its reader to do, bring or fill in."""
    if change.kind in STEP_KINDS and change.event and excuse_for(as_action(change), case):
        return True
    if cause.blame == "docs":
        return False
    if cause.untested is Reason.ENVIRONMENT and cause.doubt is not Doubt.THIS_MACHINE:
        return not _is_a_plain_setting(change, case)
    if change.kind in STEP_KINDS:
        return _brings_something(change, case, cause)
    if change.kind == "import":
        return _takes_the_import_as_read(change, case)
    if change.kind == "code" and _makes_the_readers_file(change, case):
        return True
    if change.kind == "code":
        is_needed = case.in_whole_example or (case.in_first_example and case.error.kind is not ErrorKind.UNDEFINED_NAME)
        return (
            not (is_needed and case.is_reported)
            if case.error.kind is ErrorKind.UNDEFINED_NAME
            else not (is_needed or case.is_reported)
        )
    return change.kind != "output" and (_suits_a_fragment(change, case) or _fills_something_in(change, case, cause))


def dispels(change: Change, doubt: Doubt, case: FailureCase) -> bool:
    """True if no such doubt is left once the step has passed with a change that is not the reader's part."""
    if doubt in _BEYOND_ANY_CURE:
        return doubt is Doubt.NO_ARGUMENTS and case.is_reported
    if doubt is Doubt.READERS_COMMAND and case.lacks_what_the_plan_names:
        return False
    if doubt.untested in (None, Reason.READERS_OWN) and doubt not in (Doubt.LEANS_ON_A_GAP, Doubt.LEANS_ON_A_NAME):
        return True
    # However we have read the rest of the page, the failing line was wrong. A missing mark is noticed further down.
    is_there = _is_in(change, case.failure) or (
        case.error.kind is ErrorKind.SYNTAX and change.line in case.holder.lines
    )
    corrects_it = change.kind == "correction" and is_there and doubt in (Doubt.GUESS, Doubt.GAP)
    only_takes_out = words_in(change.new) < words_in(change.old)  # What we missed may have provided it.
    return (
        (corrects_it and not only_takes_out)
        or case.is_reported
        or (case.is_met_by_agent and doubt is not Doubt.MAY_BE_MEANT and change.kind == "correction")
    )


def problem_cured_by(changes: Sequence[Change], cause: Cause) -> Problem:
    """Keeps what the error says, unless that is nothing or the cure says better."""
    is_vague = cause.problem in (Problem.UNKNOWN, Problem.EXCEPTION) or cause.problem.kind == "blocked"
    if all(change.kind in STEP_KINDS for change in changes):
        return Problem.MISSING_STEP if is_vague or cause.problem.kind != "missing_prerequisite" else cause.problem
    is_misleading = cause.problem.kind in ("missing_prerequisite", "blocked")
    return Problem.CURED_BY_AN_EDIT if is_misleading or cause.problem is Problem.UNKNOWN else cause.problem


def line_at_fault(changes: Sequence[Change], case: FailureCase) -> Failure | None:
    """Returns the line that had to change, if that is not where the error showed."""
    failure, error = case.failure, case.error
    # A command shows no line of the program that it ran, so then even an added line is nearer to the fault.
    kinds = ("correction", "value", *(("code", "import") if case.holder.kind in ("command", "visit") else ()))
    edits = sorted((change for change in changes if change.kind in kinds and change.line), key=lambda edit: edit.line)
    # An error that names something on its own line is in the right place, unless that name is mended elsewhere.
    is_in_place = error.is_in_the_text and error.name in failure.quote and case.holder.kind != "command"
    edits = [edit for edit in edits if not is_in_place or (error.name and error.name in edit.old + edit.new)]
    if not edits or any(_is_in(change, failure) for change in changes):
        return None
    place = {"page": edits[0].page, "line": edits[0].line, "end_line": edits[0].line + edits[0].old.count("\n")}
    lines = (line for step in case.done if step.page == edits[0].page for line in step.numbered_lines)
    quote = edits[0].old or next((text for number, text in lines if number == edits[0].line), "")
    return failure.model_copy(update=place | {"quote": quote.strip()})


def is_a_typo(change: Change) -> bool:
    """True if the line differs by no more than a typing mistake."""
    parts = replaced_parts(change.old, change.new).items()
    return (
        all(_is_nearly(old, new) for old, new in parts) if parts else likeness(change.old, change.new) >= _A_TYPO_APART
    )


def as_action(change: Change) -> Action:
    return Action(change.event or 0, change.new, change.path)


def _is_nearly(old: str, new: str) -> bool:
    """Only what differs counts, so `client.get` is not nearly `client.list`."""
    ours, theirs = (text.lower().replace("/", ".").split(".") for text in (old, new))
    lost, gained = ([part for part in one if part not in other] for one, other in ((ours, theirs), (theirs, ours)))
    return not lost or not gained or likeness("".join(lost).strip("'\""), "".join(gained).strip("'\"")) >= _A_TYPO_APART


def _fills_something_in(change: Change, case: FailureCase, cause: Cause) -> bool:
    replaced = replaced_parts(change.old, change.new)
    if any(placeholder_in_text(part) or part == "..." for part in replaced) or (
        cause.doubt is Doubt.PLACEHOLDER and not is_a_typo(change)
    ):
        return True
    if change.kind == "value" and case.error.kind is ErrorKind.MISSING_FILE:
        # The agent's own file may well have a name like the page's.
        pairs = [(old.strip("'\"./"), new.strip("'\"./")) for old, new in replaced.items()]
        swapped = (old for old, new in pairs if is_code_file(new) or new in (step.path for step in case.code))
        takes_code_for_data = any("." in old and not is_code_file(old) for old in swapped)
        return takes_code_for_data or not all(new in case.replay.source for _, new in pairs)
    brought = words_in(change.new) - words_in(change.old)
    if (
        change.kind == "correction"
        and brought
        and brought <= words_in(case.holder.text) | words_in(" ".join(step.text for step in case.done))
    ):
        return False  # The page has that name, so the reader need not bring it.
    may_be_the_readers = change.kind == "value" or cause.untested in (Reason.READERS_OWN, Reason.NEEDS_ARGUMENTS)
    return may_be_the_readers and not (is_a_typo(change) or case.is_reported)


def _suits_a_fragment(change: Change, case: FailureCase) -> bool:
    """Past the first example, a page may leave unsaid what a name stands for, and how a program is started."""
    if case.is_reported or case.step.main_path:
        return False
    if case.error.kind is ErrorKind.MISSING_PROGRAM:
        return any(f"{runner} {case.error.name}" in change.new for runner in case.ecosystem.runners)
    is_in_a_fragment = case.holder.kind == "code" and not (case.in_whole_example or case.step.cell)
    return case.error.kind is ErrorKind.UNDEFINED_NAME and is_in_a_fragment and bool(change.event)


def _makes_the_readers_file(change: Change, case: FailureCase) -> bool:
    name = posixpath.basename(case.error.name) if case.error.kind is ErrorKind.MISSING_FILE else ""
    return bool(name) and name in change.new and case.prose_mentions(name)


def _takes_the_import_as_read(change: Change, case: FailureCase) -> bool:
    """A fragment may lean on an import that the page shows elsewhere, or on the usual ones once it is under way."""
    names = analyze(case.holder.language, change.new.strip()).imported
    steps = [each.step for each in case.replay.attempts]
    is_shown = any(names & analyze(step.language, step.text).imported for step in steps)
    # A page that gives neither an install nor any import takes both for granted.
    shows_its_set_up = any(step.packages or analyze(step.language, step.text).imports for step in steps)
    is_owed = case.in_first_example and shows_its_set_up and not (is_shown or case.step.checks_name)
    return not (case.in_whole_example or case.is_reported or is_owed)


def _brings_something(change: Change, case: FailureCase, cause: Cause) -> bool:
    if (
        change.kind == "file"
        and case.error.exception in _OF_A_PLAIN_OPEN
        and is_named_in(case.holder.text, as_action(change))
    ):
        return True
    if case.error.kind is ErrorKind.MODULE_SYSTEM:
        return True  # A project's settings are the reader's, and a later runtime needs none.
    if case.is_reported:
        return False
    step = as_action(change)
    is_spoken_of = step.command.program != "cd" and any(map(case.prose_mentions, subjects_of(step)))
    is_needed = case.in_first_example or (case.step.kind == "command" and case.step.main_path)
    # A later example may lean on files and packages of the reader's, but not on a step that only the product knows.
    is_needed = is_needed or (change.kind == "step" and cause.untested is not Reason.READERS_OWN)
    may_be_the_readers = cause.untested is Reason.READERS_OWN and (not change.event or is_spoken_of)
    return change.kind == "file" or may_be_the_readers or not is_needed


def _is_a_plain_setting(change: Change, case: FailureCase) -> bool:
    """True for a variable that the error names. A key or an account is the reader's to bring."""
    step = as_action(change)
    is_named = step.command.program == "export" and is_named_in(case.failure.error, step)
    return change.kind == "step" and is_named and not any(map(names_a_credential, subjects_of(step)))


def _is_in(change: Change, failure: Failure) -> bool:
    return change.page == failure.page and failure.line <= change.line <= failure.end_line
