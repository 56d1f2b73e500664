"""What each kind of error says is wrong with the page, and whether it says so plainly."""

import difflib
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from auditor import shell
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import LATEST, OFFER, Doubt, Problem
from auditor.ecosystems import (
    ECOSYSTEMS,
    analyze,
    compiled_ecosystem_of,
    ecosystem_of,
    install_in,
    invocation_of,
    invocations_in,
)
from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.parsed_error import WORD, ErrorKind
from auditor.ecosystems.protocol import Role
from auditor.ecosystems.python.ipython_setup import KERNEL_MODULES
from auditor.journey.experiment_events import Change
from auditor.page import Prose
from auditor.plan.blocks import with_headings
from auditor.plan.placeholders import is_stand_in
from auditor.reasons import Reason
from auditor.sandbox.contract import REPOSITORY
from auditor.scorecard import Blame
from auditor.steps import Step
from auditor.text import LOCAL_URL, name_lookalike, words_in

_QUOTED_WORD = re.compile(r"[`\"]([a-z][\w-]*)[`\"]")
_NEARLY_THE_SAME = 0.85
_MAX_FORGOTTEN_IMPORTS = 2
_COMMON_MODULES = frozenset(
    ["app", "apps", "config", "lib", "main", "model", "models", "settings", "src", "test", "tests", "util", "utils"]
)
_CHECKOUT_FOLDERS = frozenset(
    ["dataset", "datasets", "demo", "demos", "example", "examples", "fixtures", "samples", "test", "testdata", "tests"]
)
_WRITES = frozenset("-o --out --out-file --output --outfile w wb a writeFile writeFileSync write_text save".split())
_TAKEN_AS_GIVEN = (Problem.MISSING_FILE, Problem.NEVER_INSTALLED, Problem.UNDECLARED_DEPENDENCY)
_READS_ITS_INPUT = frozenset(["argv", "stdin", "environ", "getenv", "env"])


@dataclass(frozen=True)
class Cause:
    problem: Problem
    doubt: Doubt | None = None
    name: str = ""
    owner: str = ""
    offer: str = ""
    """What was most likely meant."""
    detail: object = ""
    """For the doubt's sentence."""
    is_decisive: bool = False
    """No guess of ours, and no step left out, could have caused it."""
    cure: tuple[Change, ...] = ()
    """The changes that prove it, where the error did not."""

    @property
    def blame(self) -> Blame:
        return "undetermined" if self.doubt else "environment" if self.problem.kind == "blocked" else "docs"

    @property
    def untested(self) -> Reason | None:
        return self.doubt.untested if self.doubt else Reason.ENVIRONMENT if self.blame == "environment" else None

    def in_words(self, *, for_check: bool) -> tuple[str, str]:
        """Returns the summary and the suggestion."""
        suggestion = (for_check and self.problem.suggestion_for_check) or self.problem.suggestion
        if self.offer and "{offer}" not in suggestion + self.problem.summary:
            suggestion = LATEST if self.problem is Problem.NO_SUCH_VERSION else OFFER
        return self.problem.summary.format_map(vars(self)), suggestion.format_map(vars(self))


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
    rule = _RULES.get(case.error.kind, _other_exception)
    cause = rule(case) or _other_exception(case)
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


def made_by(steps: list[Step]) -> list[str]:
    """Returns the files and folders that these steps create by name."""
    commands = [command for step in steps if step.kind == "command" for command in shell.commands_in(step.text)]
    made = [step.path for step in steps if step.path and not step.scratch]
    made += (operand for command in commands if command.program == "mkdir" for operand in command.operands)
    invocations = filter(None, map(invocation_of, commands))
    return made + [invocation.target for invocation in invocations if invocation.role is Role.MAKE_ENVIRONMENT]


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


def _failed_install(case: FailureCase) -> Cause:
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


def _missing_program(case: FailureCase) -> Cause:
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


def _rejected_word(case: FailureCase) -> Cause | None:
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


def _no_answer(case: FailureCase) -> Cause | None:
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


def _missing_file(case: FailureCase) -> Cause:
    path, quote = case.error.name.removeprefix(f"{REPOSITORY}/"), case.failure.quote
    steps = (attempt.step for attempt in case.replay.attempts)
    commands = " ".join(step.text for step in steps if step.kind == "command" and not step.implied)
    first_part = path.partition("/")[0]
    for made in difflib.get_close_matches(first_part, set(made_by(case.done)) - {first_part}, 1, _NEARLY_THE_SAME):
        is_a_sibling = made.translate(_NO_DIGITS) == first_part.translate(_NO_DIGITS)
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


def _missing_module(case: FailureCase) -> Cause:
    error, ecosystem = case.error, case.ecosystem
    name, package = error.name, ecosystem.package_of(error.name)
    if name == ecosystem.installer.split()[-1] and case.holder.kind == "command":
        meant = case.failure.quote.replace(name, ecosystem.installer, 1)
        return Cause(Problem.NO_INSTALLER, offer=meant, is_decisive=True)
    if not name or name.startswith((".", "/")):
        return _missing_local_module(case)
    if error.package and name not in case.step.text + case.failure.quote:
        # What a dependency loads only once it is called, such as a driver, depends on what the reader asks of it.
        is_on_demand = not (case.is_product(error.package) or analyze(case.holder.language, case.failure.quote).imports)
        is_optional = _is_spoken_of(package, case) or _is_readers_own(package, case)
        is_optional = is_optional or (is_on_demand and package == name and case.holder.kind != "command")
        doubt = Doubt.READERS_OWN if is_optional else None if case.in_first_example else Doubt.OPTIONAL_PART
        problem = Problem.UNDECLARED_DEPENDENCY if package == name else Problem.DRIFTED_DEPENDENCY
        return Cause(problem, doubt, name=name, owner=error.package)
    is_there = (case.is_product(package) or ecosystem.is_standard(package)) and not _is_readers_own(package, case)
    if package != name and is_there and not is_stand_in(name.removeprefix(package)[1:]):
        cause = Cause(Problem.NO_SUCH_MODULE, name=name, owner=package, is_decisive=True)
        return cause if posixpath.splitext(name)[1] else _unless_for_a_bundler(cause, case)
    toolchain = compiled_ecosystem_of(error.language)
    if (
        toolchain
        and toolchain.fetch_dependencies in case.replay.source
        and not any(toolchain.fetch_dependencies in step.text for step in case.done)
    ):
        return Cause(Problem.NEVER_INSTALLED, Doubt.READERS_OWN, name=name)
    # A page that makes the project itself leaves its reader nothing to bring.
    given = (step.text for step in case.done if toolchain and step.kind == "command" and not step.implied)
    if not case.installed and not any(any(invocations_in(text, Role.MAKE_ENVIRONMENT)) for text in given):
        return Cause(Problem.NO_INSTALL_STEP, Doubt.NO_INSTALL, name=name, offer=ecosystem.first_install)
    is_whole_and_first = case.in_first_example and case.in_whole_example
    if is_there:
        return Cause(Problem.OTHER_MODULE_NAME, None if is_whole_and_first else Doubt.OPTIONAL_PART, name=name)
    is_illustration = _follows_an_example(case) or _is_spoken_of(package, case) or _is_readers_own(package, case)
    return Cause(
        Problem.NEVER_INSTALLED, None if is_whole_and_first and not is_illustration else Doubt.READERS_OWN, name=name
    )


def _missing_local_module(case: FailureCase) -> Cause:
    name = posixpath.basename(case.error.name)
    files = {posixpath.splitext(posixpath.basename(path))[0]: posixpath.basename(path) for path in made_by(case.done)}
    if name in files and _is_an_es_import(case):
        return _unless_for_a_bundler(Cause(Problem.NO_EXTENSION, name=name, offer=files[name], is_decisive=True), case)
    for similar in difflib.get_close_matches(
        posixpath.splitext(name)[0], files.keys() - {posixpath.splitext(name)[0]}, 1, 0.8
    ):
        return Cause(Problem.MISTYPED_PATH, name=name, offer=files[similar])
    return Cause(Problem.MISSING_FILE, Doubt.READERS_OWN, name=name or "./")


def _wrong_name(case: FailureCase) -> Cause | None:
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
        return replace(cause, is_decisive=not error.owner.startswith(".") and not _is_readers_own(error.owner, case))
    if case.is_about_a_value and error.owner.islower() and not (case.in_whole_example or _makes_its_own_object(case)):
        return replace(cause, doubt=Doubt.OTHER_OBJECT)
    # A function that is called by its own name, in an example with its own imports, is the one that the page means.
    is_direct = error.kind is ErrorKind.WRONG_KEYWORD and case.in_whole_example and f".{error.owner}(" not in quote
    return replace(cause, is_decisive=is_direct and f"{error.owner}(" in quote and not case.holder.warning)


def _undefined_name(case: FailureCase) -> Cause | None:
    name, statement = case.error.name, case.failure.missing_import
    if case.error.package:
        return None
    if not statement:
        infos = [
            analyze(step.language, step.text)
            for step in [*case.done, case.step]
            if step.block_id == case.holder.block_id
        ]
        unused = frozenset().union(*(info.defined for info in infos)) - frozenset().union(
            *(info.used for info in infos)
        )
        unused -= {other for other in unused if other.translate(_NO_DIGITS) == name.translate(_NO_DIGITS)}
        offer = "".join(close_matches(name, unused, _NEARLY_THE_SAME)[:1])
        return Cause(Problem.UNDEFINED_NAME, None if offer else Doubt.READERS_OWN, name=name, offer=offer)
    steps = [attempt.step for attempt in case.replay.attempts]
    imports = [each for step in steps for each in analyze(step.language, step.text).imports]
    module = analyze(case.holder.language, statement).imports[0].module
    is_shown = any(each.name == name for each in imports)
    forgotten = {attempt.failure.missing_import for attempt in case.replay.attempts if attempt.failure} - {""}
    # A page that imports from a module, and forgets a name or two, has slipped. More than that is its style.
    is_a_typo = len(forgotten) <= _MAX_FORGOTTEN_IMPORTS and any(
        each.module == module and each.member for each in imports
    )
    # A page that starts from the install owes its readers the import, once.
    by_page = [package for step in case.done for package in step.packages]
    is_owed = (
        case.in_first_example
        and module.lower().replace("_", "-") in by_page
        and not any(each.module == module for each in imports)
    )
    is_needed = (
        case.in_whole_example or is_a_typo or is_owed or (case.holder.kind == "file" and case.step is not case.holder)
    )
    is_complete = case.in_whole_example or case.holder.kind == "file"
    is_as_read = not is_needed or (is_shown and not (case.in_first_example and is_complete))
    return Cause(Problem.FORGOTTEN_IMPORT, Doubt.IMPORT_AS_READ if is_as_read else None, name=name, offer=statement)


def _bad_syntax(case: FailureCase) -> Cause:
    quote, language = case.failure.quote.strip(), case.holder.language
    is_abridged = "..." in quote or quote.endswith((",", "(", "[", "{"))
    lacks_a_bracket = not is_abridged and any(analyze(language, quote + bracket).is_valid for bracket in ")]}")
    is_old = "Missing parentheses" in case.error.text and "python 2" not in case.replay.source.lower()
    is_plain = case.error.is_typo and not case.error.package and (case.in_whole_example or lacks_a_bracket or is_old)
    return Cause(Problem.BAD_SYNTAX, None if is_plain else Doubt.PSEUDO_CODE)


def _other_exception(case: FailureCase) -> Cause:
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


def _is_an_es_import(case: FailureCase) -> bool:
    return any(not frame.line for frame in case.error.frames[:1]) and "require(" not in case.failure.quote


def _unless_for_a_bundler(cause: Cause, case: FailureCase) -> Cause:
    """A bundler accepts imports that a runtime refuses, and the page may not say which it means."""
    is_run_by_the_page = case.step.kind == "command" and not case.step.implied
    is_a_server = analyze(case.holder.language, case.holder.text).starts_a_server
    is_in_doubt = _is_an_es_import(case) and not is_run_by_the_page and not is_a_server
    return replace(cause, doubt=Doubt.FOR_A_BUNDLER) if is_in_doubt else cause


def _makes_its_own_object(case: FailureCase) -> bool:
    """True if the block of the failing statement defines every name that the statement uses."""
    own = (
        analyze(step.language, step.text) for step in [*case.done, case.step] if step.block_id == case.holder.block_id
    )
    statement = analyze(case.holder.language, case.failure.quote)
    is_near = all(step.section == case.step.section for step in case.code) and statement.free
    return bool(is_near) or statement.free <= frozenset().union(*(info.defined for info in own))


def _follows_an_example(case: FailureCase) -> bool:
    """True if code has run before this import, which is then more like an illustration than a need."""
    infos = (analyze(step.language, step.text) for step in case.done if step.kind == "code")
    return any(statement.kind != "import" for info in infos for statement in info.statements)


def _is_readers_own(module: str, case: FailureCase) -> bool:
    name = module.partition(".")[0]
    is_on_the_page = (
        any(f"{name}{ending}" in case.replay.source for ending in (".py", "/__init__"))
        or f"startproject {name}" in case.replay.source
    )
    looks_made_up = (
        name in _COMMON_MODULES or is_stand_in(name) or name.startswith(("my", "your")) or name.endswith("_pb2")
    )
    return name.lower().replace("_", "-") not in case.installed and (is_on_the_page or looks_made_up)


def _is_spoken_of(package: str, case: FailureCase) -> bool:
    """True if the prose names it, or an install that has not run does: by name, or perhaps as an extra."""
    not_run = [
        *(each for each in case.earlier if each.outcome == "skipped"),
        *case.replay.attempts[len(case.earlier) :],
    ]
    # What another tab installs is no help to those who follow this one.
    installs = [
        each.step.text
        for each in not_run
        if "install" in each.step.text and not (each.why and each.why.reason is Reason.OTHER_TAB)
    ]
    return any(package in text or "[" in text for text in installs) or case.prose_mentions(package)


_NO_DIGITS = str.maketrans("", "", "0123456789")
_RULES: dict[ErrorKind, Callable[[FailureCase], Cause | None]] = {
    ErrorKind.CONFLICT: _failed_install,
    ErrorKind.NO_RELEASE: _failed_install,
    ErrorKind.BAD_REQUIREMENT: _failed_install,
    ErrorKind.BROKEN_BUILD: _failed_install,
    ErrorKind.MISSING_PROGRAM: _missing_program,
    ErrorKind.REJECTED_WORD: _rejected_word,
    ErrorKind.NO_ANSWER: _no_answer,
    ErrorKind.MISSING_FILE: _missing_file,
    ErrorKind.MISSING_MODULE: _missing_module,
    ErrorKind.MISSING_EXPORT: _wrong_name,
    ErrorKind.MISSING_MEMBER: _wrong_name,
    ErrorKind.WRONG_KEYWORD: _wrong_name,
    ErrorKind.UNDEFINED_NAME: _undefined_name,
    ErrorKind.SYNTAX: _bad_syntax,
    ErrorKind.WRONG_ARGUMENTS: lambda case: (
        _does_not_compile(case) if compiled_ecosystem_of(case.error.language) else None
    ),
    ErrorKind.DOES_NOT_COMPILE: _does_not_compile,
    ErrorKind.MODULE_SYSTEM: lambda case: Cause(Problem.MODULE_SYSTEM, Doubt.FOR_A_BUNDLER),
}
