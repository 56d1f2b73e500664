"""What follows from steps that failed or were left out, so that one cause is not reported as many."""

import difflib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from auditor.diagnosis.finding_words import Doubt
from auditor.ecosystems import analyze, compiled_ecosystem_of, ecosystem_of, install_in, scaffolds
from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import SourceInfo
from auditor.reasons import Reason, Why, why
from auditor.steps import Attempt, Failure, Step
from auditor.text import words_in

_NOT_INSTALLED = (ErrorKind.MISSING_MODULE, ErrorKind.MISSING_PROGRAM)
_NEARLY_THE_SAME = 0.8
_PRINTS = ("print(", "console.log(")
_MAX_BLOCKS_BETWEEN_MENTIONS = 3


class Suspicion(NamedTuple):
    doubt: Doubt
    detail: object = ""


@dataclass
class _Variable:
    section: str
    last_block: int
    """Which of the page's blocks, by count, last mentioned it."""
    defined_in: set[int] = field(default_factory=set)

    def may_be_another(self, section: str, block: int) -> bool:
        """Long pages use one name for many things, and fragments count on the reader to know which."""
        elsewhere = section != self.section
        if len(self.defined_in) > 1:
            return elsewhere or max(self.defined_in) < block - 1
        return elsewhere and block - self.last_block > _MAX_BLOCKS_BETWEEN_MENTIONS


class Dependencies:
    def __init__(self, *, tries_fragments: bool = False) -> None:
        """With `tries_fragments`, a fragment that lacks a name counts as failed, since an agent may supply it."""
        self._tries_fragments = tries_fragments
        self._lost: dict[str, Attempt] = {}
        """Names that a step would have defined."""
        self._disturbed: dict[str, Attempt] = {}
        """Names of things that a step would perhaps have changed."""
        self._gaps: list[Attempt] = []
        """Commands, files and edits that the page counts on, and that did not happen."""
        self._wrong_names: set[str] = set()
        """The ids of the steps that failed on a name which is not there."""
        self._mistyped: set[tuple[str, int]] = set()
        """The pages and lines at which the compiler has found an error."""
        self._variables: dict[str, _Variable] = {}
        self._imported_from: dict[str, set[tuple[str, str]]] = {}
        self._names: dict[str, tuple[dict[str, Attempt], dict[str, Attempt], dict[str, _Variable]]] = defaultdict(
            lambda: ({}, {}, {})
        )
        """Those three for each notebook's kernel, and for all other code."""
        self._blocks: dict[tuple[str, int], int] = {}
        self._unused: dict[tuple[str, int], frozenset[str]] = defaultdict(frozenset)
        """For each block, the names that it has defined and not yet used."""

    def record(self, attempt: Attempt, error: ParsedError | None) -> tuple[Attempt, Suspicion | None]:
        """Takes the attempts in order. One that was no test comes back as skipped."""
        step, failure, suspicion = attempt.step, attempt.failure, None
        self._blocks.setdefault(step.block_id, len(self._blocks))
        self._lost, self._disturbed, self._variables = self._names[step.shown_on if step.cell else ""]
        if step.checks_types:
            self._mistyped.update([(failure.page, failure.line)] if failure else ())
            return attempt, None  # It stands alone, and changes nothing.
        self._unused[step.block_id] = (self._unused[step.block_id] | _info(step).defined) - _info(step).used
        if failure and (failure.page, failure.line) in self._mistyped:
            attempt = Attempt(step=step, outcome="skipped", why=why(Reason.NEEDS_STEP, failure.line))
        elif failure and error:
            if reason := self._why_no_test(step, failure, error):
                reason = why(Reason.TIMED_OUT) if failure.symptom == "timeout" else reason
                attempt = Attempt(step=step, outcome="skipped", why=reason, events=attempt.events)
            else:
                suspicion = self._suspicion(step, failure, error)
                self._wrong_names |= {step.id} if _has_a_wrong_name(failure, error) else set()
        if not step.is_side_track and not (attempt.why and attempt.why.reason is Reason.SERVICE):
            self._remember(attempt, failure)
        return attempt, suspicion

    def _why_no_test(self, step: Step, failure: Failure, error: ParsedError) -> Why | None:
        is_undefined = error.kind is ErrorKind.UNDEFINED_NAME and not error.package
        used = _names_used(step, failure)
        causes = [self._lost[name] for name in ([error.name, "*"] if is_undefined else used) if name in self._lost]
        # What an import failed to bind may be misspelt there, or leave a built-in of the same name in its place.
        words = words_in(failure.quote) if step.kind == "code" else set()
        unbound = (name for name, cause in self._lost.items() if cause.failure and name in _info(cause.step).imported)
        causes += (
            self._lost[name] for name in unbound if difflib.get_close_matches(name, words, cutoff=_NEARLY_THE_SAME)
        )
        if error.kind in _NOT_INSTALLED:
            causes += (gap for gap in self._gaps if gap.step.packages or _would_install(gap.step, error.name))
        if error.kind is ErrorKind.MISSING_FILE and step.kind == "command":
            causes += (gap for gap in self._gaps if gap.failure and _would_make(gap.step, error.name))
        if error.kind is ErrorKind.NO_ANSWER:
            causes += [gap for gap in self._gaps if gap.step.kind == "command"][-1:]
        if not error.is_in_the_text or failure.symptom == "wrong_output":
            # A step that failed may have been meant to change what this one uses.
            causes += (cause for name in used if (cause := self._disturbed.get(name)) and _comes_of_a_failure(cause))
        if causes:
            return _needs(causes[0])
        if step.checks_name:  # Unless a package has the name, it stands for a function of the reader's.
            return (
                None
                if failure.missing_import
                else why(Reason.FRAGMENT, f"which uses `{step.text}` without defining it")
            )
        if step.kind == "code" and step.implied:
            return why(Reason.FRAGMENT, "and the file that it leans on could not be loaded")
        if step.implied and step.packages and error.kind is ErrorKind.UNKNOWN:
            return why(Reason.FRAGMENT, f"which does not work in a new `{step.path}`")
        # A snippet may lack anything, but what it takes from a package must be there.
        is_a_snippet = step.implied and step.path and not step.whole and compiled_ecosystem_of(error.language)
        if is_a_snippet and error.is_in_the_text and not _is_wrong_anywhere(failure, error):
            return why(Reason.FRAGMENT, "which does not compile by itself")
        is_a_typo = failure.missing_import or close_matches(error.name, self._unused[step.block_id])
        if is_undefined and step.kind == "code" and not (step.whole or is_a_typo or self._tries_fragments):
            return why(Reason.FRAGMENT, f"which uses `{error.name}` without defining it")
        return None

    def _suspicion(self, step: Step, failure: Failure, error: ParsedError) -> Suspicion | None:
        used = _names_used(step, failure)
        is_symbolic = error.names_a_symbol and failure.symptom == "error"
        # A class of the product lacks the method whatever was done to the object.
        lacks_a_method = is_symbolic and error.owner_is_value and error.owner[:1].isupper()
        for name in used if not lacks_a_method and (error.owner_is_value or not is_symbolic) else ():
            if name in self._disturbed:
                gap = self._disturbed[name].step
                return self._after(gap, failure, error) if is_symbolic else Suspicion(Doubt.LEANS_ON_A_GAP, gap.line)
        if gaps := [self._after(each.step, failure, error) for each in self._gaps if _may_need(step, error, each.step)]:
            return min(gaps, key=lambda each: each.doubt is not Doubt.GAP)
        for name in () if step.cell else used:  # In a notebook, a name means what the last cell made it.
            variable = self._variables.get(name)
            is_imported_twice = len(self._imported_from.get(name, ())) > 1 and not step.whole
            if is_imported_twice or (variable and variable.may_be_another(step.section, self._blocks[step.block_id])):
                return Suspicion(Doubt.OTHER_OBJECT) if is_symbolic else Suspicion(Doubt.LEANS_ON_A_NAME, name)
        return None

    def _after(self, gap: Step, failure: Failure, error: ParsedError) -> Suspicion:
        """Of two wrong names in a row, the second fails as written too, although it may have no cause of its own."""
        are_both_wrong = gap.id in self._wrong_names and _has_a_wrong_name(failure, error)
        return Suspicion(Doubt.AFTER_A_FAULT if are_both_wrong else Doubt.GAP, gap.line)

    def _remember(self, attempt: Attempt, failure: Failure | None) -> None:
        step = attempt.step
        # The replay supplies a forgotten import, and goes on.
        was_supplied = failure is not None and bool(failure.missing_import) and failure.line == step.line
        happened = (
            attempt.outcome == "passed" or was_supplied or (failure is not None and failure.symptom == "wrong_output")
        )
        if step.kind == "code" and step.text:
            self._remember_names(attempt, happened=happened)
        elif not (
            happened
            or (step.implied and not step.packages)
            or step.scratch
            or step.kind == "visit"
            or attempt.why == why(Reason.PROVIDED)
        ):
            self._gaps.append(attempt)

    def _remember_names(self, attempt: Attempt, *, happened: bool) -> None:
        step = attempt.step
        info = _info(step)
        if step.fresh:
            self._lost, self._disturbed, self._variables = self._names[""] = {}, {}, {}
        declared = (
            {name for statement in info.statements for name in statement.defines} if info.is_valid else info.defined
        )
        tainted = [self._lost.get(name) or self._disturbed.get(name) for name in sorted(info.free)]
        for name in declared:
            self._lost.pop(name, None)
            self._disturbed.pop(name, None)
        if not happened:
            self._lost |= dict.fromkeys(declared, attempt)
            # `lib.configure(...)` changes `lib`; a call whose value is kept or shown most likely does not.
            is_for_its_value = declared - info.imported or step.shown or step.text.startswith(_PRINTS)
            changed = info.used & self._variables.keys() if is_for_its_value else info.used
            self._disturbed |= dict.fromkeys(changed, attempt)
        elif cause := attempt if step.placeholder else next(filter(None, tainted), None):
            self._disturbed |= dict.fromkeys(declared - info.imported, cause)
        block = self._blocks[step.block_id]
        for each in info.imports:
            self._imported_from.setdefault(each.name, set()).add(
                (each.module, each.member) if each.member else ("", "")
            )
        for name in declared - info.imported:
            variable = self._variables.setdefault(name, _Variable(step.section, block))
            variable.section = step.section
            variable.defined_in.add(block)
        for name in (declared | info.used) & self._variables.keys():
            self._variables[name].last_block = block


def line_needed(reason: Why) -> int:
    """Returns the line that a `NEEDS_STEP` names. Format 1 has words after it."""
    return int(reason.detail.partition(",")[0])


def _has_a_wrong_name(failure: Failure, error: ParsedError) -> bool:
    return failure.symptom == "error" and error.names_a_symbol and error.kind is not ErrorKind.MISSING_MODULE


def _is_wrong_anywhere(failure: Failure, error: ParsedError) -> bool:
    """True for an error that no code around a snippet could cure."""
    return _has_a_wrong_name(failure, error) or error.kind is ErrorKind.WRONG_ARGUMENTS


def _comes_of_a_failure(attempt: Attempt) -> bool:
    return bool(attempt.failure or (attempt.why and attempt.why.reason is Reason.NEEDS_STEP))


def _needs(cause: Attempt) -> Why:
    if cause.why and cause.why.reason is Reason.NEEDS_STEP:
        return cause.why
    return why(Reason.NEEDS_STEP, (cause.failure or cause.step).line)


def _info(step: Step) -> SourceInfo:
    return analyze(step.language, step.text)


def _names_used(step: Step, failure: Failure) -> list[str]:
    if step.kind != "code":
        return []
    is_here = failure.symptom == "error" and failure.line in step.lines
    return sorted(_info(step).free & words_in(failure.quote) if is_here else _info(step).free)


def _would_install(gap: Step, name: str) -> bool:
    installs_it = "install" in gap.text and (bool(install_in(gap.text)) or name.lower() in gap.text.lower())
    return gap.kind == "command" and (installs_it or scaffolds(gap.text))


def _would_make(gap: Step, path: str) -> bool:
    """True if it names the path, or a folder on the way to it."""
    return any(f"{path}/".startswith(f"{word.rstrip('/')}/") for word in gap.text.split() if word != "/")


def _may_need(step: Step, error: ParsedError, gap: Step) -> bool:
    """True if the step that was left out could have prevented this failure."""
    if not gap.text:
        return True  # A block that we could not read may have held anything.
    if error.is_in_the_text and not error.package and error.kind is not ErrorKind.MISSING_MODULE:
        # Signing in or starting a service gives no module a new name. An install, or an edit that names it, may.
        is_about_it = not words_in(f"{error.name} {error.owner}").isdisjoint(words_in(gap.text + " " + gap.path))
        return (
            is_about_it
            or bool(gap.packages)
            or (gap.kind == "file" and bool(ecosystem_of(gap.language)) and step.kind != "code")
        )
    if error.kind is ErrorKind.REJECTED_WORD and gap.kind == "command" and not gap.packages:
        return False  # A program reads its options before it does anything else.
    return step.kind != "code" or gap.section == step.section
