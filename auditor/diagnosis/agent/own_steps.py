"""What the agent did to its sandbox that the replay had not, written as a page would give it."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from auditor import shell
from auditor.actions import Action, gists_of, is_code_file, plain, relative
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.stand_ins import is_a_stub
from auditor.diagnosis.agent.subjects import is_named_in, is_own_environment, makes_a_file, mentions, subjects_of
from auditor.diagnosis.agent.tracing import Tracer
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.journey_facts import pages_read, plans_of, start_of
from auditor.ecosystems import install_in, invocations_in
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.ecosystems.protocol import Role
from auditor.plan.alignment import likeness
from auditor.plan.main_path import is_program
from auditor.sandbox.contract import REPOSITORY

_A_VARIANT = 0.8
_WRITES_OR_PRINTS = ("open(", "write", "print(", "console.")
_ABOUT_SETTING_UP = ("install", "setup", "set up", "set-up", "prerequisite", "requirement")
_READERS_OWN_FILES = ("my", "your", "some", "data", "input", "file", "sample", "example", "image", "photo", "doc")


def own_steps(comparison: AgentComparison) -> list[Action]:
    """Each as small as it can be made, so that no more is asked of the page than it needs."""
    copies, success = comparison.copies, next(filter(comparison.is_faithful, reversed(comparison.successes)), None)
    replayed = [command for step in copies.replayed for command in gists_of(step)]
    actions = copies.before(success) if success else comparison.actions
    own_folders = _own_folders(actions, comparison.case, replayed)
    folders = [*(f"{REPOSITORY}/{folder}" for folder in own_folders), *own_folders, _folder_after(replayed)]
    steps: dict[str, Action] = {}
    for action in actions:
        for step in _parts_of(_as_written_from(folders, action), replayed):
            if _is_a_step(step, comparison) and (step.path or step.gist not in replayed):
                steps[step.path or step.gist] = step
    return list(steps.values())


def bears_on(case: FailureCase, step: Action) -> bool:
    """The error or the failing example names what the step is about. A package need not have its module's name."""
    is_missing = case.error.kind in (ErrorKind.MISSING_MODULE, ErrorKind.MISSING_PROGRAM)
    if step.install and is_missing and not case.error.name.startswith((".", "/")):
        return True
    return is_named_in(f"{case.failure.error}\n{case.holder.text}", step)


def excuse_for(step: Action, case: FailureCase) -> str:
    """A step is not missing if the docs give it in words or point to it, or if it is the reader's own part."""
    events, later = case.replay.events, case.replay.attempts[len(case.earlier) + 1 :]
    comes_too_late = not step.install and any(step.gist in gists_of(each.step) for each in later if not each.step.skip)
    if (trace := Tracer(events).trace(step)).origin in ("docs", "docs_changed") and not comes_too_late:
        return f"The docs give that step at {trace.page}:{trace.line}."
    if step.install:
        links = pages_read(events)[0].links
        pointer = next(
            (link for link in links if any(word in f"{link.text} {link.url}".lower() for word in _ABOUT_SETTING_UP)),
            None,
        )
        installs_nothing = not any(each.packages for each in plans_of(events)[0].steps)
        return f"The page points to its set-up at line {pointer.line}." if pointer and installs_nothing else ""
    target = start_of(events).audit.target
    if is_named_in(" ".join([target.task, *target.success_criteria]), step):
        return "That step is part of the task."
    names = set(subjects_of(step)) - {"__init__.py"} if makes_a_file(step) else set()
    if any(is_code_file(name) or (name.lower().startswith(_READERS_OWN_FILES) and "." in name) for name in names):
        return "The file's name stands for one of the reader's."
    return ""


def _own_folders(actions: Sequence[Action], case: FailureCase, replayed: Sequence[str]) -> list[str]:
    """Those that the agent made only to work in."""
    commands = [action for action in actions if action.is_command and action.gist not in replayed]
    paths = (word for action in commands if action.text.startswith("mkdir ") for word in action.gist.split())
    made = {path.partition("/")[0] for path in paths}
    entered = (action for action in commands if action.text.startswith("cd ") and not bears_on(case, action))
    return [name for action in entered for name in subjects_of(action) if name in made]


def _folder_after(commands: Sequence[str]) -> str:
    moves = (command.removeprefix("cd ") for command in commands if command.startswith("cd "))
    return posixpath.normpath(posixpath.join(REPOSITORY, *moves))


def _as_written_from(folders: Sequence[str], action: Action) -> Action:
    place = action.path or plain(action.command)
    for folder in folders:
        # In other commands, a bare word may be a package or a subcommand of the same name.
        if folder.startswith("/") or place.startswith(("mkdir ", "cd ")):
            place = relative(place, folder)
    return replace(action, path=place) if action.path else replace(action, text=place)


def _parts_of(action: Action, replayed: Sequence[str]) -> Iterator[Action]:
    if action.path:
        yield action
        return
    if action.gist in replayed:
        return
    if action.install and action.install.requirements:
        offered = {each.text for known in filter(None, map(install_in, replayed)) for each in known.requirements}
        wanted = [each.text for each in action.install.requirements]
        installer = [*action.install.ecosystem.installer.split(), *["-g"] * action.install.is_global]
        yield from (replace(action, text=shlex.join([*installer, each])) for each in wanted if each not in offered)
        return
    if (settings := action.text.removesuffix(action.command.bare).strip()) and (
        action.command.bare or "$" not in settings
    ):
        yield replace(action, text=f"export {settings}", ran=None)
    if action.command.bare:
        yield replace(action, text=action.command.bare)


def _is_a_step(action: Action, comparison: AgentComparison) -> bool:
    """Code that the agent writes, and changes to the page's files or to the product, are no prerequisites."""
    page_files, own_failure = comparison.copies.page_files, comparison.own_failure
    if action.touches_installed_code or is_a_stub(action, comparison.case):
        return False
    if action.path:
        return action.name not in page_files and (not action.is_code or _is_asked_for(action.name, comparison.case))
    if action.is_code:
        # A line of code that is run once to get past the error is a step, such as making a database's tables.
        is_a_response = own_failure is not None and action.event > own_failure.event
        return is_a_response and not action.failed and not any(sign in action.code for sign in _WRITES_OR_PRINTS)
    if "$" in action.command.program:
        return False  # A variable of the agent's shell would be empty in a replay.
    if action.command.program in ("mkdir", "cd") and action.command.operands == ["."]:
        return False
    if is_own_environment(action):
        return action.command.words[-1].partition("/")[0] in comparison.case.failure.error
    names = set(subjects_of(action)) - {"__init__.py"} if makes_a_file(action) else set()
    writes_code = any(is_code_file(name) and not _is_asked_for(name, comparison.case) for name in names)
    own_files = {other.name for other in comparison.actions if other.path and other.is_code} - page_files.keys()
    runs_own_code = any(map(action.names, own_files))
    is_last_of_a_failure = (
        action.failed
        and action.decides
        and action.ran is not None
        and action.ran.command.rstrip().endswith(action.command.words[-1:])
    )
    is_the_step_again = (
        action.command.program == shell.first_command(comparison.case.step.text).program
        and likeness(" ".join(action.command.words), comparison.case.step.text) > _A_VARIANT
    )
    edits_the_page = is_the_step_again or any(map(action.edits, page_files))
    return not (action.only_looks or writes_code or runs_own_code or is_last_of_a_failure or edits_the_page)


def _is_asked_for(program: str, case: FailureCase) -> bool:
    """True for a program that the failing step is given by its file's name, and that the page does not show."""
    shows_code = any(is_program(each.step) for each in case.earlier if posixpath.basename(each.step.path) == program)
    is_run = any(posixpath.basename(each.target) == program for each in invocations_in(case.step.text, Role.RUN_FILE))
    has_example = any(each.step.kind in ("file", "code") for each in case.earlier)
    return mentions(case.holder.text, program) and not shows_code and not (is_run and has_example)
