"""What a page promises, as criteria with their checks.

A reader sees only the criteria and the page. So each criterion spells out every command, file, address and text that
its check uses, and all of those are the page's own.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from auditor.config.checks import ShortCheck, Validation
from auditor.drafting.sessions import program_for
from auditor.drafting.texts import quoted_in, telling_line, typed_answers
from auditor.drafting.trial import Step
from auditor.ecosystems import install_in
from auditor.page import Page
from auditor.plan.main_path import is_program
from auditor.readers.literal.reading.programs import starts_a_server
from auditor.readers.literal.shell_source import (
    LOCAL_URL,
    ORDINARY_TOOLS,
    program_of,
    steps_of,
    without_comments,
    words_of,
)
from auditor.steps import Step

Kind = Literal["install", "file", "session", "command", "output", "server"]

_PREPARES = re.compile(r"^(\S+ +){0,3}(install|add|ci|sync|init|create|new|start(project|app)|venv|pip3?)(\s|$)")
_ASKS_ABOUT_ITSELF = re.compile(r"\s--(help|version)$")
_LONGEST_COMMAND = 200


class Promise(NamedTuple):
    kind: Kind
    line: int
    criterion: str
    check: Validation
    subject: str = ""
    """The package or file that it is about."""


def promises_of(page: Page, steps: Sequence[Step], files: Sequence[str]) -> list[Promise]:
    """`files` are those that the replay made."""
    meant = [step for step in steps if not step.step.skip]
    promises = [*_installs(meant), *_files(page, meant, files), *_sessions(meant)]
    for index, step in enumerate(meant):
        if _is_worth_repeating(step, meant):
            later = list(takewhile(lambda other: not other.attempt.urls, meant[index + 1 :]))
            promises += _served(page, step, later, meant) if _is_server(step, later, meant) else _printed(step)
    return list({promise.criterion: promise for promise in promises}.values())


def _installs(steps: Sequence[Step]) -> Iterator[Promise]:
    for step in steps:
        install, line = install_in(step.step.text), step.step.line
        if not install or not step.step.packages:
            continue
        package = step.step.packages[0]
        if install.language == "python":
            # Not `pip show`: an environment that uv made has no pip.
            check = f"python -c 'from importlib.metadata import version; version(\"{package}\")'"
            yield Promise("install", line, f"The Python package {package} is installed", check, package)
        else:
            where = "" if step.folder == "." else f" in `{step.folder}`"
            check = step.in_folder(f"npm ls {package}") + f" || npm ls -g {package}"
            yield Promise("install", line, f"The npm package {package} is installed{where}", check, package)


def _files(page: Page, steps: Sequence[Step], files: Sequence[str]) -> Iterator[Promise]:
    # That a program exists says nothing. It earns a check only by being run.
    saved = (step.step for step in steps)
    left_out = {posixpath.basename(file.path) for file in saved if file.scratch or is_program(file)}
    for path in files:
        name = posixpath.basename(path)
        named = re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", page.source)
        if named and "." in name and name not in left_out:
            line = page.source.count("\n", 0, named.start()) + 1
            yield Promise("file", line, f"The file `{path}` exists", f"test -f {shlex.quote(path)}", path)


def _sessions(steps: Sequence[Step]) -> list[Promise]:
    promises = []
    for index, step in enumerate(steps):
        shown = step.step.shown
        text = telling_line(shown.text, step.printed) if shown and step.step.kind == "code" else ""
        if text and (program := program_for(step, steps[:index])):
            promises.append(_prints("session", step, step.in_place(f"python -c {_quoted(program)}"), text))
    if promises:
        return promises
    # With no value to ask for, an example can still be run.
    calls = ((at, step) for at, step in enumerate(steps) if step.step.kind == "code" and "(" in step.step.text)
    programs = ((step, program_for(step, steps[:at])) for at, step in calls)
    commands = ((step, step.in_place(f"python -c {_quoted(program)}")) for step, program in programs if program)
    return [Promise("session", step.step.line, f"`{command}` succeeds", command) for step, command in commands]


def _is_worth_repeating(step: Step, steps: Sequence[Step]) -> bool:
    command = step.step
    if command.kind != "command" or command.scratch or "\n" in command.text or len(command.text) > _LONGEST_COMMAND:
        return False
    parts = steps_of(command.text)
    if any(map(_PREPARES.search, parts)) or install_in(command.text) or LOCAL_URL.search(command.text):
        return bool(step.attempt.urls)
    if all(program_of(part) in {"", *ORDINARY_TOOLS} for part in parts):
        return False
    if step.passed:
        return bool(step.attempt.urls) or all(ran.ok for ran in step.runs[-1:])  # Some are shown in order to fail.
    # A reader can mend a program of its own, but no reader can make a wrong command pass.
    failure = step.attempt.failure
    is_at_fault = failure and failure.symptom == "error" and failure.line in command.lines and not command.implied
    return not is_at_fault and bool(failure or step.attempt.blocked_by) and bool(_programs_run_by(step, steps))


def _programs_run_by(step: Step, steps: Sequence[Step]) -> list[Step]:
    files = (other.step for other in steps if other.step.kind == "file")
    words = {re.split(r"[.:]", posixpath.basename(word))[0] for word in words_of(step.step.text)}
    return [file for file in files if not file.scratch and posixpath.basename(file.path).partition(".")[0] in words]


def _is_server(step: Step, later: Sequence[Step], steps: Sequence[Step]) -> bool:
    if step.passed or step.attempt.urls:
        return bool(step.attempt.urls)
    # It never got to listen, so only the page can tell.
    is_asked = step.step.visits or any(map(_plain_request, later[:1]))
    return bool(is_asked) or any(starts_a_server(file.text) for file in _programs_run_by(step, steps))


def _printed(step: Step) -> Iterator[Promise]:
    command, shown = without_comments(step.step.text), step.step.shown
    if shown and len(step.runs) > 1 and (answers := typed_answers(shown.text, step.printed)):
        command = f"printf '%s\\n' {shlex.join(answers)} | {command}"
    command = step.in_place(command)
    has_run = bool(step.runs) and step.runs[-1].ok
    comment = step.step.text.removeprefix(without_comments(step.step.text)).lstrip("# \t")
    text = telling_line(shown.text, step.printed if has_run else None) if shown else ""
    if text := text or telling_line(comment, step.printed):
        yield _prints("output", step, command, text)
    elif not _ASKS_ABOUT_ITSELF.search(command):
        yield Promise("command", step.step.line, f"`{command}` succeeds", command)


def _prints(kind: Kind, step: Step, command: str, text: str) -> Promise:
    criterion = f"`{command}` prints `{text}`"
    return Promise(kind, step.step.line, criterion, ShortCheck(run=command, contains=text))


def _served(page: Page, step: Step, later: Sequence[Step], steps: Sequence[Step]) -> Iterator[Promise]:
    command = step.in_place(without_comments(step.step.text).removesuffix(" &"))
    written = [other.step.text for other in steps if other.step.kind == "file"]
    requests = {url: request for request in later if (url := _plain_request(request))}
    urls = list(step.answers)
    if not urls and (named := LOCAL_URL.search(page.source)):
        urls = [f"http://localhost:{named['port']}{path}" for path in step.step.visits]
    if requests and not step.step.visits:
        urls = []  # The replay tried the root, of which the page says nothing.
    texts = {url: quoted_in(written, step.answers[url]) if step.passed else "" for url in urls}
    for url, request in requests.items():
        answer, shown = request.printed if request.passed else None, request.step.shown
        promised = telling_line(shown.text, answer) if shown else ""
        texts[url] = promised or quoted_in(written, answer or "") or texts.get(url, "")
    for url, text in texts.items():
        criterion = f"`{command}` starts a server that answers at {url}" + (f" with `{text}`" if text else "")
        yield Promise("server", step.step.line, criterion, ShortCheck(start=command, url=url, contains=text or None))


def _plain_request(step: Step) -> str:
    """The URL of a `curl` that sends nothing and shows only the answer."""
    match [word for word in words_of(step.step.text) if word not in ("-s", "-sS", "-L")]:
        case ["curl", address] if step.step.kind == "command" and (url := LOCAL_URL.fullmatch(address)):
            return f"http://localhost:{url['port']}{url['path'] or '/'}"
    return ""


def _quoted(program: str) -> str:
    """For the shell, in whichever quotes leave it readable."""
    return f'"{program}"' if "'" in program and not re.search(r'["$`\\!]', program) else shlex.quote(program)
