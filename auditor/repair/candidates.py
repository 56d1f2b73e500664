"""Changes that may cure a fault, as edits of the page. The surest come first."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from auditor import shell
from auditor.diagnosis.finding_words import Problem
from auditor.diagnosis.page_faults import page_cause
from auditor.ecosystems import analyze
from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.parsed_error import WORD
from auditor.ecosystems.protocol import AddImport, Install, Rename, Repair, Rewrite
from auditor.repair import install_fixes
from auditor.repair.edits import Edit
from auditor.repair.faults import Candidate, Fault, numbered_lines, swapped
from auditor.text import LOCAL_URL, retyped

_LISTED_COMMAND = re.compile(r"(?:^[\s│]+|[{,])([a-z][\w:-]*)(?=  |$|[,}]| [\[<])", re.M)
_DOES_NOTHING = frozenset(["help", "--help", "-h", "version", "--version", "-V", "--dry-run"])
_MAX_HELP_PAGES = 3
_WHY = {
    Problem.MISTYPED_PROGRAM: "that is the command which gets installed",
    Problem.MISTYPED_PATH: "the page creates it under that name",
    Problem.UNDEFINED_NAME: "the example defines that name",
}


def candidates_for(fault: Fault, from_the_agent: Iterable[Candidate]) -> Iterator[Candidate]:
    error, ecosystem = fault.case.error, fault.case.ecosystem
    is_an_error = fault.failure.symptom == "error"
    if is_an_error:
        yield from _from_the_cause(fault)
        yield from _as_candidates(ecosystem.repairs(error, fault.example, None), fault)
        yield from install_fixes.from_the_error(fault)
    yield from from_the_agent
    if is_an_error:
        yield from _from_help(fault)
        yield from _as_candidates(ecosystem.repairs(error, fault.example, fault.ask), fault)
        yield from _without_the_option(fault)


def with_imports(fault: Fault, statements: Sequence[str]) -> Iterator[Edit]:
    """Adds imports above the example's own, or else at its top."""
    marks = (fault.case.ecosystem.comment_mark, "%%", *fault.case.ecosystem.preamble)
    code = [
        line
        for line in fault.block
        if line.text[:1].strip() and not line.text.startswith(marks) and "__future__" not in line.text
    ]
    imports = [line for line in code if is_import(line.text, fault) and line.number <= fault.failure.line]
    yield from (line.under(statements) for line in (imports or code)[:1] if statements)


def is_import(line: str, fault: Fault) -> bool:
    return bool(analyze(fault.holder.language, line).imports)


def _from_the_cause(fault: Fault) -> Iterator[Candidate]:
    """Diagnosis has often found what was meant."""
    cause = page_cause(fault.case)
    if cause.problem is Problem.FORGOTTEN_IMPORT:
        yield from _as_candidates([AddImport(cause.offer)], fault)
    elif cause.problem is Problem.LOOKALIKE:
        edits = [
            Edit(line.page, line.number, line.text, retyped(line.text))
            for line in fault.block
            if retyped(line.text) != line.text
        ]
        yield Candidate("Type the plain character.", edits)
    elif cause.problem is Problem.REJECTED_WORD:
        yield from _other_words(fault, cause.name, fault.case.error.suggestions, "the program itself offers it")
    elif cause.problem is Problem.WRONG_PORT and (served := LOCAL_URL.search(cause.offer)):
        yield _renamed_in_step(fault, cause.name, served["port"], "the page's server listens on that port")
    elif cause.problem is Problem.UNDEFINED_NAME and not cause.offer and fault.case.may_have_a_wrong_name:
        infos = [analyze(step.language, step.text) for step in fault.steps if step.block_id == fault.holder.block_id]
        unused = {name for info in infos for name in info.defined} - {name for info in infos for name in info.used}
        if fault.step.cell:
            yield from _other_names_of_cells(fault, cause.name)
        for name in close_matches(cause.name, unused):
            yield Candidate(
                f"Write `{name}` in place of `{cause.name}`: the example defines it, and never uses it.",
                swapped(fault.block, cause.name, name, before="(?<![.'\"])"),
                True,
            )
    elif cause.problem in _WHY and cause.offer:
        yield _renamed_in_step(fault, cause.name, cause.offer, _WHY[cause.problem])


def _other_names_of_cells(fault: Fault, wrong: str) -> Iterator[Candidate]:
    defined = {name for step in fault.steps if step.cell for name in analyze(step.language, step.text).defined}
    for name in close_matches(wrong, defined - {wrong}):
        edits = swapped(fault.block, wrong, name, before="(?<![.'\"])")
        yield Candidate(f"Write `{name}` in place of `{wrong}`: a cell defines that name.", edits, by_likeness=True)


def _from_help(fault: Fault) -> Iterator[Candidate]:
    cause = page_cause(fault.case)
    for command in shell.commands_in(fault.step.text) if cause.problem is Problem.REJECTED_WORD else ():
        if cause.name in command.text:
            words = list(takewhile(lambda word: word.partition("=")[0] != cause.name, command.words))
            # Which words are subcommands and which operands is unknown, so each longer start of the command is asked.
            starts = (words[:length] for length in range(len(words), 0, -1) if not words[length - 1].startswith("-"))
            usage = "\n".join(
                fault.ask(f"{shlex.join(start)} --help 2>&1; true", b"") for start in islice(starts, _MAX_HELP_PAGES)
            )
            listed = (WORD if cause.name.startswith("-") else _LISTED_COMMAND).findall(usage)
            yield from _other_words(fault, cause.name, listed, "it is the nearest that `--help` lists")


def _without_the_option(fault: Fault) -> Iterator[Candidate]:
    cause = page_cause(fault.case)
    is_an_option = cause.problem is Problem.REJECTED_WORD and cause.name.startswith("-")
    for line in fault.statement if is_an_option and _DOES_NOTHING.isdisjoint(fault.case.error.suggestions) else ():
        if f" {cause.name} " in f"{line.text} ":
            text = f"{line.text} ".replace(f" {cause.name} ", " ", 1)
            yield Candidate(f"Leave out `{cause.name}`, or write the option that was meant.", [line.changed_to(text)])


def _other_words(fault: Fault, word: str, real: Iterable[str], why: str) -> Iterator[Candidate]:
    of_its_kind = {each for each in real if each.startswith("-") == word.startswith("-")} - _DOES_NOTHING
    return (_renamed_in_step(fault, word, other, why) for other in close_matches(word, of_its_kind))


def _renamed_in_step(fault: Fault, old: str, new: str, why: str) -> Candidate:
    # A program fails where it opens a file, though it was the command that named it.
    edits = swapped(fault.statement, old, new) or swapped(numbered_lines(fault.step), old, new)
    return Candidate(f"Write `{new}` in place of `{old}`: {why}.", edits, by_likeness=True)


def _as_candidates(repairs: Iterable[Repair], fault: Fault) -> Iterator[Candidate]:
    for repair in repairs:
        match repair:
            case AddImport(statement):
                yield Candidate(f"Add `{statement}`.", list(with_imports(fault, [statement])), kind="import")
            case Install(requirement, summary):
                yield Candidate(
                    summary, list(install_fixes.installing(fault, [requirement], fault.case.ecosystem)), kind="install"
                )
            case Rewrite(lines, summary):
                old = numbered_lines(fault.holder)
                yield Candidate(
                    summary,
                    [Edit(old[at - 1].page, old[at - 1].number, old[at - 1].text, new) for at, new in lines.items()],
                )
            case Rename(old_name, new_name, why):
                summary = f"Write `{new_name}` in place of `{old_name}`: {why}."
                is_a_guess = repair.part in ("name", "keyword")
                yield from (Candidate(summary, edits, is_a_guess) for edits in _renamings(repair, fault))


def _renamings(rename: Rename, fault: Fault) -> Iterator[list[Edit]]:
    old, new, quote = rename.old, rename.new, fault.failure.quote
    if rename.part == "program":
        # Further down, a page may count on the global install that it has offered as an alternative.
        yield from (
            [line.changed_to(line.text.replace(old, new, 1))] for line in fault.statement[:1] if fault.step.main_path
        )
        return
    if rename.part == "keyword":
        # Another call in the statement may be right to use it, so they are tried one by one.
        for line in fault.statement:
            for found in re.finditer(rf"\b{re.escape(old)}(?=\s*=(?!=))", line.text):
                yield [line.changed_to(line.text[: found.start()] + new + line.text[found.end() :])]
        return
    imports = analyze(fault.holder.language, quote).imports
    member = re.search(rf"[\w$]*\.(?={re.escape(old)}\b)", quote)
    if rename.part != "name" or (imports and all(each.name != old for each in imports)):
        yield swapped(fault.statement, old, new)
    elif member and not imports:
        lines = numbered_lines(fault.holder) if len(member[0]) > 1 else fault.statement
        yield swapped(lines, old, new, before=f"(?<={re.escape(member[0])})")
    else:
        yield swapped(fault.uses_of(old), old, new, before="(?<![.'\"/])")
