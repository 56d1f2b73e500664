"""What the agent did to its sandbox that the replay had not, written as a page would give it."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from auditor.evidence.blame.actions import (
    INSTALLED_CODE,
    Action,
    gist,
    gists_of,
    is_code_file,
    plain,
    relative,
    without_settings,
)
from auditor.evidence.blame.encounter import Encounter
from auditor.evidence.blame.subjects import is_named_in, makes_a_file, subjects_of
from auditor.evidence.blame.tracing import Tracer
from auditor.evidence.facts import pages_read, start_of
from auditor.evidence.replay.case import Case, Replay
from auditor.journey.event import Event
from auditor.readers.literal.reading.installs import install_in
from auditor.readers.literal.shell_source import words_of
from auditor.redaction import names_a_credential
from auditor.sandbox.protocol import REPOSITORY

_WRITES_OR_PRINTS = re.compile(r"open\(|write|print\(|console\.")
_OWN_ENVIRONMENT = re.compile(r"(python -m venv|virtualenv|uv venv) |source \S*activate$")
_STAYS_IN_PLACE = re.compile(r"(mkdir( -p)?|cd) \.")
_NOT_INSTALLED = r"No module named|Cannot find (module|package)|command not found"
_ABOUT_SETTING_UP = re.compile(r"install|set[ -]?up|prerequisite|requirement", re.I)
_READERS_OWN_FILE = re.compile(r"(my|your|some|data|input|file|sample|example|image|photo|doc)\w*\.\w+", re.I)


def own_steps(encounter: Encounter) -> list[Action]:
    """Each as small as it can be made, so that no more is asked of the page than it needs."""
    copies, success = encounter.copies, encounter.faithful_success
    replayed = [command for step in copies.replayed for command in gists_of(step)]
    actions = copies.before(success) if success else encounter.actions
    own_folders = _own_folders(actions, encounter.case, replayed)
    folders = [*(f"{REPOSITORY}/{folder}" for folder in own_folders), *own_folders, _folder_after(replayed)]
    steps: dict[str, Action] = {}
    for action in actions:
        for step in _parts_of(_as_written_from(folders, action), replayed):
            if _is_a_step(step, encounter) and (step.path or step.gist not in replayed):
                steps[step.path or step.gist] = step
    return list(steps.values())


def plain_settings(steps: Iterable[Action], case: Case) -> list[Action]:
    """Those that set a variable which the error names. A key or an account is the reader's to bring."""
    exports = (step for step in steps if step.is_command and step.text.startswith("export "))
    return [
        step
        for step in exports
        if is_named_in(case.failure.error, step) and not any(map(names_a_credential, subjects_of(step)))
    ]


def bears_on(case: Case, step: Action) -> bool:
    """The error or the failing example names what the step is about. A package need not have its module's name."""
    if step.is_command and install_in(step.text) and case.error_says(_NOT_INSTALLED):
        return True
    return is_named_in(f"{case.failure.error}\n{case.failing_example.text}", step)


def excuse_for(step: Action, events: Sequence[Event]) -> str:
    """A step is not missing if the docs give it in words or point to it, or if it is the reader's own part."""
    if (trace := Tracer(events).trace(step)).origin in ("docs", "docs_changed"):
        return f"The docs give that step at {trace.page}:{trace.line}."
    if step.is_command and install_in(step.text):
        links = pages_read(events)[0].links
        pointer = next((link for link in links if _ABOUT_SETTING_UP.search(f"{link.text} {link.url}")), None)
        installs_nothing = not any(attempt.instruction.packages for attempt in Replay(events).attempts)
        return f"The page points to its set-up at line {pointer.line}." if pointer and installs_nothing else ""
    target = start_of(events).audit.target
    if is_named_in(" ".join([target.task, *target.success_criteria]), step):
        return "That step is part of the task."
    if makes_a_file(step) and any(map(_READERS_OWN_FILE.fullmatch, subjects_of(step))):
        return "The file's name stands for one of the reader's."
    return ""


def _own_folders(actions: Sequence[Action], case: Case, replayed: Sequence[str]) -> list[str]:
    """Those that the agent made only to work in."""
    commands = [action for action in actions if action.is_command and action.gist not in replayed]
    paths = (word for action in commands if action.text.startswith("mkdir ") for word in words_of(action.gist))
    made = {path.partition("/")[0] for path in paths}
    entered = (action for action in commands if action.text.startswith("cd ") and not bears_on(case, action))
    return [name for action in entered for name in subjects_of(action) if name in made]


def _folder_after(commands: Sequence[str]) -> str:
    moves = (command.removeprefix("cd ") for command in commands if command.startswith("cd "))
    return posixpath.normpath(posixpath.join(REPOSITORY, *moves))


def _as_written_from(folders: Sequence[str], action: Action) -> Action:
    place = action.path or plain(action.text)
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
    command = without_settings(action.text)
    if install := install_in(command):
        installs = filter(None, map(install_in, replayed))
        offered = {wanted for known in installs for wanted in known.requirements}
        installer = [word for word in words_of(gist(command)) if word not in install.requirements]
        for wanted in install.requirements:
            if wanted not in offered:
                yield replace(action, text=shlex.join([*installer, wanted]))
        if install.requirements:
            return
    elif settings := action.text.removesuffix(command).strip():
        yield replace(action, text=f"export {settings}", ran=None)
    yield replace(action, text=command)


def _is_a_step(action: Action, encounter: Encounter) -> bool:
    """Code that the agent writes, and changes to the page's files or to the product, are no prerequisites."""
    page_files, own_failure = encounter.copies.page_files, encounter.own_failure
    if INSTALLED_CODE.search(action.path or action.text):
        return False
    if action.path:
        return not action.is_code and action.name not in page_files
    if action.is_code:
        # A line of code that is run once to get past the error is a step, such as making a database's tables.
        is_a_response = own_failure is not None and action.event > own_failure.event
        return is_a_response and not action.failed and not _WRITES_OR_PRINTS.search(action.code)
    if _STAYS_IN_PLACE.fullmatch(action.text):
        return False
    if _OWN_ENVIRONMENT.match(action.gist):
        return words_of(action.text)[-1].partition("/")[0] in encounter.case.failure.error
    writes_code = makes_a_file(action) and any(map(is_code_file, set(subjects_of(action)) - {"__init__.py"}))
    own_files = {other.name for other in encounter.actions if other.path and other.is_code} - page_files.keys()
    runs_own_code = any(map(action.names, own_files))
    is_last_of_a_failure = action.failed and action.ran is not None and plain(action.ran.command).endswith(action.text)
    edits_the_page = any(map(action.edits, page_files))
    return not (action.only_looks or writes_code or runs_own_code or is_last_of_a_failure or edits_the_page)
