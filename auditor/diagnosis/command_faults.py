"""What a command's error says is wrong with the page: an install, a program, an option, a port or a path."""

import difflib
import posixpath
from dataclasses import replace

from auditor import shell
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.ecosystems import ECOSYSTEMS, install_in, invocation_of
from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.parsed_error import WORD, ErrorKind
from auditor.ecosystems.protocol import Role
from auditor.plan.placeholders import is_stand_in
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Step
from auditor.text import LOCAL_URL, without_digits, words_in

_CHECKOUT_FOLDERS = frozenset(
    ["dataset", "datasets", "demo", "demos", "example", "examples", "fixtures", "samples", "test", "testdata", "tests"]
)
_WRITES = frozenset("-o --out --out-file --output --outfile w wb a writeFile writeFileSync write_text save".split())
_NEARLY_THE_SAME = 0.85


def made_by(steps: list[Step]) -> list[str]:
    """Returns the files and folders that these steps create by name."""
    commands = [command for step in steps if step.kind == "command" for command in shell.commands_in(step.text)]
    made = [step.path for step in steps if step.path and not step.scratch]
    made += (operand for command in commands if command.program == "mkdir" for operand in command.operands)
    invocations = filter(None, map(invocation_of, commands))
    return made + [invocation.target for invocation in invocations if invocation.role is Role.MAKE_ENVIRONMENT]


def failed_install(case: FailureCase) -> Cause:
    error = case.error
    if error.kind is ErrorKind.CONFLICT:
        is_pinned = "(constraint)" in case.output or case.installed
        return Cause(Problem.CONFLICT, Doubt.PINNED_BEFORE if is_pinned else None)
    if error.kind is not ErrorKind.NO_RELEASE:
        return Cause(Problem.BAD_REQUIREMENT if error.kind is ErrorKind.BAD_REQUIREMENT else Problem.BROKEN_BUILD)
    wanted, install = parse_requirement(error.name), install_in(case.step.text)
    is_a_version = bool(wanted and wanted.version)
    offer = error.suggestions[-1] if error.suggestions and is_a_version else ""
    cause = Cause(Problem.NO_SUCH_VERSION if is_a_version else Problem.NO_SUCH_PACKAGE, name=error.name, offer=offer)
    if "(constraint)" in case.output:
        return replace(cause, doubt=Doubt.PINNED_BEFORE)
    version = wanted.version.strip("=") if wanted else ""
    is_elsewhere = "://" in case.step.text or any(
        version in line for line in case.output.splitlines() if "different python" in line
    )
    return (
        replace(cause, doubt=Doubt.OTHER_REGISTRY) if is_elsewhere or not install else replace(cause, is_decisive=True)
    )


def missing_program(case: FailureCase) -> Cause:
    name, similar = case.error.name, case.failure.similar_program
    # Without arguments, a line that starts with the product's name may be output.
    is_a_command = any(command.program == name and command.words[1:] for command in shell.commands_in(case.step.text))
    if (
        similar
        and is_a_command
        and difflib.get_close_matches(similar, map(posixpath.basename, case.installed), cutoff=0.5)
    ):
        return Cause(Problem.MISTYPED_PROGRAM, name=name, offer=similar)
    tools = [program for ecosystem in ECOSYSTEMS for program in ecosystem.programs]
    is_the_pages = is_a_command and difflib.get_close_matches(name, [*case.installed, *tools], cutoff=0.8)
    return Cause(Problem.MISSING_PROGRAM, Doubt.MAY_BE_A_TYPO if is_the_pages else Doubt.READERS_OWN, name=name)


def rejected_word(case: FailureCase) -> Cause | None:
    word, commands = case.error.name, shell.commands_in(case.step.text) if case.step.kind == "command" else ()
    command = next((each for each in commands if word in each.text.replace("=", " ").split()[1:]), None)
    if command is None:
        return None
    offers = difflib.get_close_matches(
        word, sorted(set(WORD.findall(f"{case.output} {case.replay.source}")) - {word}), 1, 0.8
    )
    cause = Cause(Problem.REJECTED_WORD, name=word, owner=_program_run_by(command), offer="".join(offers))
    invocation = invocation_of(command)
    # Such a tool takes its options and commands from a project or a plug-in too.
    is_extended = invocation is not None and invocation.role is Role.FIND_FILES and not made_by(case.done)
    if is_stand_in(word.lstrip("-")) or is_extended:
        return replace(cause, doubt=Doubt.READERS_OWN)
    if not case.installed and not invocation:
        return replace(cause, doubt=Doubt.OTHER_PROGRAM)
    if not word.startswith("-"):
        return cause if offers or "command" in case.error.text.lower() else replace(cause, doubt=Doubt.LATER_EXAMPLE)
    # A program that the page wrote takes what we made of the page; an installed one answers for itself.
    return replace(cause, is_decisive=not (invocation or case.step.guess or case.step.warning or len(case.code) > 2))


def _program_run_by(command: shell.Command) -> str:
    """Returns `acme` for `npx acme`, and `app.py` for `uv run python app.py`."""
    invocation = invocation_of(command)
    if invocation and invocation.role is Role.RUN_FILE:
        return invocation.target
    runners = (runner.split() for each in ECOSYSTEMS for runner in each.runners)
    skipped = next((len(words) for words in runners if list(command.words[: len(words)]) == words), 0)
    return next((word for word in command.words[skipped:] if not word.startswith("-")), command.program)


def no_answer(case: FailureCase) -> Cause | None:
    wanted = LOCAL_URL.search(case.step.text)
    served = [attempt for attempt in case.earlier if attempt.urls]
    if not wanted:
        return None
    if (
        served
        and served[-1].step.section == case.step.section
        and not (served[-1].step.implied and case.step.kind != "visit")
    ):
        return Cause(Problem.WRONG_PORT, name=wanted["port"], offer=served[-1].urls[0])
    return Cause(Problem.NO_SERVER, Doubt.NO_CAUSE if served else Doubt.READERS_OWN, name=wanted["port"])


def missing_file(case: FailureCase) -> Cause:
    path, quote = case.error.name.removeprefix(f"{REPOSITORY}/"), case.failure.quote
    steps = (attempt.step for attempt in case.replay.attempts)
    commands = " ".join(step.text for step in steps if step.kind == "command" and not step.implied)
    first_part = path.partition("/")[0]
    for made in difflib.get_close_matches(first_part, set(made_by(case.done)) - {first_part}, 1, _NEARLY_THE_SAME):
        is_a_sibling = without_digits(made) == without_digits(first_part)
        is_used = commands.split().count(made) > ("." not in made[1:])
        if first_part in case.step.text and not is_a_sibling and not is_used:
            return Cause(Problem.MISTYPED_PATH, name=first_part, offer=made)
    cause = Cause(Problem.MISSING_FILE, name=path or "a file")
    if case.error.package and case.error.package in path.split("/"):
        return replace(cause, doubt=Doubt.OPTIONAL_PART)
    is_spelt_out = "/" in path and path in quote and not path.startswith(("/", "~"))
    is_explained = (
        path in case.replay.source.replace(quote, "") or case.replay.has_repository or "clone" in case.replay.source
    )
    # A bare name such as `data.csv` is understood to be the reader's. A path into the authors' checkout is not.
    if is_spelt_out and not is_explained and _CHECKOUT_FOLDERS.intersection(path.split("/")) and case.in_first_example:
        return cause
    is_its_own_output = is_spelt_out and not _WRITES.isdisjoint(words_in(quote)) and not case.prose_mentions(first_part)
    return replace(cause, doubt=Doubt.NO_CAUSE if is_its_own_output else Doubt.READERS_OWN)
