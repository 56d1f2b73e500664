"""What a failure says is wrong with the page, and whether it says so plainly. Each kind of error has a rule."""

import re
from collections.abc import Callable
from dataclasses import replace

from auditor import shell
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.code_faults import bad_syntax, other_exception, undefined_name, wrong_name
from auditor.diagnosis.command_faults import failed_install, missing_file, missing_program, no_answer, rejected_word
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.diagnosis.import_faults import missing_module
from auditor.ecosystems import ECOSYSTEMS, analyze, compiled_ecosystem_of, ecosystem_of
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.ecosystems.python.ipython_setup import KERNEL_MODULES
from auditor.page import Prose
from auditor.plan.blocks import with_headings
from auditor.text import name_lookalike, words_in

_QUOTED_WORD = re.compile(r"[`\"]([a-z][\w-]*)[`\"]")
_TAKEN_AS_GIVEN = (Problem.MISSING_FILE, Problem.NEVER_INSTALLED, Problem.UNDECLARED_DEPENDENCY)


def page_cause(case: FailureCase) -> Cause:
    if case.failure.symptom == "wrong_output":
        return _wrong_output(case)
    # The error may come from a character that only looks right, whatever it says.
    lookalike = (
        name_lookalike(case.failure.quote)
        if case.holder.kind == "command" or case.error.kind is ErrorKind.SYNTAX
        else ""
    )
    if lookalike and _has_a_lookalike(case):
        return Cause(Problem.LOOKALIKE, name=lookalike)
    if case.step.checks_types and case.error.is_in_the_text:
        offer = "".join(case.error.suggestions[:1])
        return Cause(Problem.WRONG_TYPE, name=case.error.name, offer=offer, is_decisive=True)
    rule = _RULES.get(case.error.kind, other_exception)
    cause = rule(case) or other_exception(case)
    if extra := "" if cause.untested else _extra_that_is_off(case):
        return replace(cause, doubt=Doubt.IN_AN_EXTRA, detail=extra)
    return replace(cause, doubt=_doubt_in_a_notebook(cause, case)) if case.step.cell else cause


def _doubt_in_a_notebook(cause: Cause, case: FailureCase) -> Doubt | None:
    """A notebook is opened among the files of its folder, and where its readers have their usual packages."""
    module = (case.error.owner or case.error.name).partition(".")[0]
    if module in KERNEL_MODULES and module.lower() not in case.installed:
        return Doubt.OUR_IPYTHON
    if cause.problem in _TAKEN_AS_GIVEN or (cause.problem is Problem.EXCEPTION and "Import" in cause.name):
        return cause.doubt if cause.untested else Doubt.READERS_OWN
    if case.is_about_a_value and cause.owner.lower() not in case.replay.source.lower() and not cause.offer:
        return cause.doubt or Doubt.OPTIONAL_PART  # Libraries hand out another class where a package is missing.
    is_all_run = all(each.outcome == "passed" for each in case.earlier if each.step.cell)
    if cause.problem is Problem.UNDEFINED_NAME and cause.doubt and is_all_run and not case.prose_mentions(cause.name):
        return Doubt.HIDDEN_STATE
    return cause.doubt


def _extra_that_is_off(case: FailureCase) -> str:
    """Returns an optional part of a package that the page speaks of beside the example, or that the error names."""
    toolchain, error = compiled_ecosystem_of(case.error.language), case.error
    if (
        not (toolchain and toolchain.word_for_extras and error.is_in_the_text)
        or error.suggestions
        or error.kind is ErrorKind.SYNTAX
    ):
        return ""
    parts = (pair for page in case.replay.pages for pair in with_headings(page))
    texts = [
        (headings[-1:] == (case.holder.section,), part.text) for headings, part in parts if isinstance(part, Prose)
    ]
    texts += ((True, comment) for _, comment in analyze(case.holder.language, case.holder.text).comments)
    switched_on = words_in(" ".join(step.text for step in case.done if not ecosystem_of(step.language)))
    for is_beside, text in texts:
        named = _QUOTED_WORD.findall(text) if toolchain.word_for_extras in text.lower() else []
        for name in (name for name in named if not words_in(name) <= switched_on):
            if is_beside or f"`{name}`" in error.text:
                return str(name)
    return ""


def _does_not_compile(case: FailureCase) -> Cause:
    return Cause(Problem.DOES_NOT_COMPILE, None if case.holder.kind == "file" else Doubt.NO_CAUSE)


def _has_a_lookalike(case: FailureCase) -> bool:
    """Inside quotes or a comment it is only text."""
    if case.holder.kind == "command":
        return bool(name_lookalike(shell.parse(case.step.text).unquoted))
    return "U+" in case.error.text or (case.error.exception == "SyntaxError" and case.ecosystem is not ECOSYSTEMS[0])


def _wrong_output(case: FailureCase) -> Cause:
    if case.failure.unlike:
        return Cause(Problem.WRONG_OUTPUT, Doubt.UNLIKE)
    runs_the_pages_code = case.step.must_match or any(step.kind != "command" for step in case.code)
    return Cause(Problem.WRONG_OUTPUT, None if runs_the_pages_code or _spells_out_its_input(case) else Doubt.VARIES)


def _spells_out_its_input(case: FailureCase) -> bool:
    """True for a short answer to text that is in the command, as in `acme shout "hi"`."""
    script = shell.parse(case.step.text)
    reads_more = any(sign in script.code for sign in "$`*~/<") or any(
        "." in word.strip(".") for word in script.unquoted.split()
    )
    return script.unquoted != script.code and not reads_more and case.failure.error.count("\n") < 3


_RULES: dict[ErrorKind, Callable[[FailureCase], Cause | None]] = {
    ErrorKind.CONFLICT: failed_install,
    ErrorKind.NO_RELEASE: failed_install,
    ErrorKind.BAD_REQUIREMENT: failed_install,
    ErrorKind.BROKEN_BUILD: failed_install,
    ErrorKind.MISSING_PROGRAM: missing_program,
    ErrorKind.REJECTED_WORD: rejected_word,
    ErrorKind.NO_ANSWER: no_answer,
    ErrorKind.MISSING_FILE: missing_file,
    ErrorKind.MISSING_MODULE: missing_module,
    ErrorKind.MISSING_EXPORT: wrong_name,
    ErrorKind.MISSING_MEMBER: wrong_name,
    ErrorKind.WRONG_KEYWORD: wrong_name,
    ErrorKind.UNDEFINED_NAME: undefined_name,
    ErrorKind.SYNTAX: bad_syntax,
    ErrorKind.WRONG_ARGUMENTS: lambda case: (
        _does_not_compile(case) if compiled_ecosystem_of(case.error.language) else None
    ),
    ErrorKind.DOES_NOT_COMPILE: _does_not_compile,
    ErrorKind.MODULE_SYSTEM: lambda case: Cause(Problem.MODULE_SYSTEM, Doubt.FOR_A_BUNDLER),
}
