"""What an error in an example says is wrong with it: a name, its syntax, or an exception."""

from dataclasses import replace

from auditor.diagnosis.blame import Cause
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.diagnosis.import_faults import is_readers_own
from auditor.ecosystems import analyze, compiled_ecosystem_of
from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.plan.placeholders import is_stand_in
from auditor.text import without_digits, words_in

_NEARLY_THE_SAME = 0.85
_MAX_FORGOTTEN_IMPORTS = 2
_READS_ITS_INPUT = frozenset(["argv", "stdin", "environ", "getenv", "env"])


def wrong_name(case: FailureCase) -> Cause | None:
    error, quote = case.error, case.failure.quote
    if error.name not in words_in(quote):
        # The page's line is not at fault, but what it loads does not work with what gets installed.
        has_drifted = error.package and (case.in_whole_example or error.kind is ErrorKind.MISSING_EXPORT)
        name, is_decisive = f"{error.owner}.{error.name}", error.kind is ErrorKind.MISSING_EXPORT
        return (
            Cause(Problem.DRIFTED_DEPENDENCY, name=name, owner=error.package, is_decisive=is_decisive)
            if has_drifted
            else None
        )
    problems = {ErrorKind.MISSING_EXPORT: Problem.MISSING_EXPORT, ErrorKind.WRONG_KEYWORD: Problem.WRONG_KEYWORD}
    problem = problems.get(error.kind, Problem.MISSING_MEMBER if error.owner else Problem.NOT_CALLABLE)
    cause = Cause(problem, name=error.name, owner=error.owner, offer="".join(error.suggestions[:1]))
    # Real arguments and members are often called `name` or `x`.
    if is_stand_in(error.name) and error.name != "name" and len(error.name) > 1:
        return replace(cause, doubt=Doubt.READERS_OWN)
    if error.kind is ErrorKind.MISSING_EXPORT:
        return replace(cause, is_decisive=not error.owner.startswith(".") and not is_readers_own(error.owner, case))
    if case.is_about_a_value and error.owner.islower() and not (case.in_whole_example or _makes_its_own_object(case)):
        return replace(cause, doubt=Doubt.OTHER_OBJECT)
    # A function that is called by its own name, in an example with its own imports, is the one that the page means.
    is_direct = error.kind is ErrorKind.WRONG_KEYWORD and case.in_whole_example and f".{error.owner}(" not in quote
    return replace(cause, is_decisive=is_direct and f"{error.owner}(" in quote and not case.holder.warning)


def undefined_name(case: FailureCase) -> Cause | None:
    name, statement = case.error.name, case.failure.missing_import
    if case.error.package:
        return None
    if line := _line_that_defines_it_later(case):
        doubt = None if case.in_whole_example else Doubt.ONLY_A_FRAGMENT
        return Cause(Problem.DEFINED_TOO_LATE, doubt, name=name, offer=str(line))
    if not statement:
        infos = [
            analyze(step.language, step.text)
            for step in [*case.done, case.step]
            if step.block_id == case.holder.block_id
        ]
        unused = frozenset().union(*(info.defined for info in infos)) - frozenset().union(
            *(info.used for info in infos)
        )
        unused -= {other for other in unused if without_digits(other) == without_digits(name)}
        unused -= analyze(case.holder.language, case.failure.quote).defined
        is_explained = case.prose_mentions(name) and not case.in_whole_example
        offer = "" if is_explained else "".join(close_matches(name, unused, _NEARLY_THE_SAME)[:1])
        return Cause(Problem.UNDEFINED_NAME, None if offer else Doubt.READERS_OWN, name=name, offer=offer)
    steps = [attempt.step for attempt in case.replay.attempts]
    imports = [each for step in steps for each in analyze(step.language, step.text).imports]
    module = analyze(case.holder.language, statement).imports[0].module
    is_shown = any(each.name == name for each in imports)
    missing = {attempt.failure.missing_import for attempt in case.replay.attempts if attempt.failure} - {""}
    forgotten = [each for each in missing if module in each]
    # A page that imports from a module, and forgets a name or two, has slipped. More than that is its style.
    is_a_typo = len(forgotten) <= _MAX_FORGOTTEN_IMPORTS and any(
        each.module == module and each.member for each in imports
    )
    # A page that starts from the install owes its readers the import, once.
    by_page = [package for step in case.done for package in step.packages]
    is_owed = (
        (case.in_first_example or case.step.main_path)
        and module.lower().replace("_", "-") in by_page
        and not any(each.module == module for each in imports)
    )
    is_run_by_the_page = case.holder.kind == "file" and case.step is not case.holder and not case.step.from_plan
    is_needed = case.in_whole_example or (not case.step.checks_name and (is_a_typo or is_owed or is_run_by_the_page))
    is_complete = case.in_whole_example or case.holder.kind == "file"
    is_as_read = not is_needed or (is_shown and not (case.in_first_example and is_complete))
    return Cause(Problem.FORGOTTEN_IMPORT, Doubt.IMPORT_AS_READ if is_as_read else None, name=name, offer=statement)


def _line_that_defines_it_later(case: FailureCase) -> int:
    """Returns the line of a function or class of that name, further down in the failing block."""
    own = (each.step for each in case.replay.attempts if each.step.block_id == case.holder.block_id)
    for step in (step for step in own if not step.implied and step.kind != "command"):
        for statement in analyze(step.language, step.text).statements:
            is_it = statement.kind == "definition" and case.error.name in statement.defines
            if is_it and (line := step.lines[statement.first - 1]) > case.failure.end_line:
                return line
    return 0


def bad_syntax(case: FailureCase) -> Cause:
    quote, language = case.failure.quote.strip(), case.holder.language
    is_abridged = "..." in quote or quote.endswith((",", "(", "[", "{"))
    lacks_a_bracket = not is_abridged and any(analyze(language, quote + bracket).is_valid for bracket in ")]}")
    is_old = "Missing parentheses" in case.error.text and "python 2" not in case.replay.source.lower()
    is_plain = case.error.is_typo and not case.error.package and (case.in_whole_example or lacks_a_bracket or is_old)
    return Cause(Problem.BAD_SYNTAX, None if is_plain else Doubt.PSEUDO_CODE)


def other_exception(case: FailureCase) -> Cause:
    error = case.error
    has_given_up = not error.exception and case.step.kind == "code"
    if _lacks_its_input(case) or (
        has_given_up and any(not _READS_ITS_INPUT.isdisjoint(words_in(step.text)) for step in case.code)
    ):
        return Cause(Problem.UNKNOWN, Doubt.NO_ARGUMENTS)
    if not error.exception or case.holder.kind in ("command", "visit"):
        return Cause(Problem.UNKNOWN, Doubt.NO_CAUSE)
    cause = Cause(Problem.EXCEPTION, name=error.exception)
    if error.kind is ErrorKind.SHARED_STATE:
        return replace(cause, doubt=Doubt.SHARED_STATE)
    if not _READS_ITS_INPUT.isdisjoint(words_in(case.failure.quote)):
        return replace(cause, doubt=Doubt.NO_ARGUMENTS)
    if "[Errno " in error.text or error.exception in ("OSError", "TimeoutError"):
        return replace(cause, doubt=Doubt.THIS_MACHINE)
    if case.step.shown or error.kind is ErrorKind.WRONG_ARGUMENTS:
        return cause
    if not case.in_whole_example:
        return replace(cause, doubt=Doubt.ONLY_A_FRAGMENT)
    return cause if case.in_first_example else replace(cause, doubt=Doubt.LATER_EXAMPLE)


def _lacks_its_input(case: FailureCase) -> bool:
    """True if a compiled program has stopped, and reads what we did not give it."""
    if case.error.kind not in (ErrorKind.EXCEPTION, ErrorKind.UNKNOWN) or case.step.answers:
        return False
    is_unasked = case.step.implied and not case.step.from_plan
    programs = ((each, step.text) for step in case.code if (each := compiled_ecosystem_of(step.language)))
    return any(
        each.reads_input.search(text) or (is_unasked and each.reads_arguments.search(text)) for each, text in programs
    )


def _makes_its_own_object(case: FailureCase) -> bool:
    """True if the block of the failing statement defines every name that the statement uses."""
    own = (
        analyze(step.language, step.text) for step in [*case.done, case.step] if step.block_id == case.holder.block_id
    )
    statement = analyze(case.holder.language, case.failure.quote)
    is_near = all(step.section == case.step.section for step in case.code) and statement.free
    return bool(is_near) or statement.free <= frozenset().union(*(info.defined for info in own))
