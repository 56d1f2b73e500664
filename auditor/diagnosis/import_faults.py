"""What a missing module says is wrong with the page."""

import difflib
import posixpath
from dataclasses import replace

from auditor.diagnosis.blame import Cause
from auditor.diagnosis.command_faults import made_by
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.ecosystems import analyze, compiled_ecosystem_of, invocations_in
from auditor.ecosystems.protocol import Role
from auditor.plan.placeholders import is_stand_in
from auditor.reasons import Reason

_COMMON_MODULES = frozenset(
    ["app", "apps", "config", "lib", "main", "model", "models", "settings", "src", "test", "tests", "util", "utils"]
)


def missing_module(case: FailureCase) -> Cause:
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
        is_optional = _is_spoken_of(package, case) or is_readers_own(package, case)
        is_optional = is_optional or (is_on_demand and package == name and case.holder.kind != "command")
        doubt = Doubt.READERS_OWN if is_optional else None if case.in_first_example else Doubt.OPTIONAL_PART
        problem = Problem.UNDECLARED_DEPENDENCY if package == name else Problem.DRIFTED_DEPENDENCY
        return Cause(problem, doubt, name=name, owner=error.package)
    is_there = (case.is_product(package) or ecosystem.is_standard(package)) and not is_readers_own(package, case)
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
    is_illustration = _follows_an_example(case) or _is_spoken_of(package, case) or is_readers_own(package, case)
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


def _is_an_es_import(case: FailureCase) -> bool:
    return any(not frame.line for frame in case.error.frames[:1]) and "require(" not in case.failure.quote


def _unless_for_a_bundler(cause: Cause, case: FailureCase) -> Cause:
    """A bundler accepts imports that a runtime refuses, and the page may not say which it means."""
    is_run_by_the_page = case.step.kind == "command" and not case.step.implied
    is_a_server = analyze(case.holder.language, case.holder.text).starts_a_server
    is_in_doubt = _is_an_es_import(case) and not is_run_by_the_page and not is_a_server
    return replace(cause, doubt=Doubt.FOR_A_BUNDLER) if is_in_doubt else cause


def _follows_an_example(case: FailureCase) -> bool:
    """True if code has run before this import, which is then more like an illustration than a need."""
    infos = (analyze(step.language, step.text) for step in case.done if step.kind == "code")
    return any(statement.kind != "import" for info in infos for statement in info.statements)


def is_readers_own(module: str, case: FailureCase) -> bool:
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
