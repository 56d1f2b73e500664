"""Turns what a page promises into success criteria, each with its check.

A reader sees only the criteria and the page. So each criterion spells out every command, file, address and text that
its check uses, and all of those come from the page.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from auditor import shell
from auditor.config.validation_commands import ShortCheck, Validation
from auditor.drafting.texts import line_to_expect, quoted_in, typed_answers
from auditor.drafting.watched_replay import WatchedStep
from auditor.ecosystems import analyze, ecosystem_of, install_in, invocations_in
from auditor.ecosystems.protocol import Role
from auditor.page import Page
from auditor.plan.main_path import is_program
from auditor.steps import Step
from auditor.text import LOCAL_URL

Kind = Literal["install", "file", "session", "command", "output", "server"]

_PREPARING_ROLES = (Role.INSTALL, Role.UNINSTALL, Role.BUILD_FROM_SOURCE, Role.MAKE_ENVIRONMENT, Role.PREPARE)
_PREPARING_WORDS = frozenset(["install", "add", "ci", "sync", "init", "create", "new", "startproject", "startapp"])
_QUIET_CURL_OPTIONS = frozenset(["-s", "-S", "-sS", "-L", "-f", "--silent", "--show-error", "--location", "--fail"])
_MAX_COMMAND_LENGTH = 200
_MAX_PROGRAM_LENGTH = 260


class Promise(NamedTuple):
    kind: Kind
    line: int
    criterion: str
    check: Validation
    subject: str = ""
    """The package or file that it is about."""


def promises_of(pages: Sequence[Page], replayed: Sequence[WatchedStep], files: Sequence[str]) -> list[Promise]:
    """Returns every check worth trying. `files` are those that the replay made."""
    meant = [each for each in replayed if not each.step.skip]
    promises = [*_installs(meant), *(each for page in pages for each in _files(page, meant, files)), *_sessions(meant)]
    for index, each in enumerate(meant):
        if _is_worth_repeating(each, meant):
            later = list(takewhile(lambda other: not other.attempt.urls, meant[index + 1 :]))
            promises += _served(each, later, meant) if _is_server(each, later, meant) else _printed(each)
    return list({promise.criterion: promise for promise in promises}.values())


def _installs(replayed: Sequence[WatchedStep]) -> Iterator[Promise]:
    for each in replayed:
        if each.step.packages and (install := install_in(each.step.text)):
            package = each.step.packages[0]
            if not (check := install.ecosystem.install_check(package)):
                continue
            is_in_folder = check.is_per_folder and not install.is_global and each.folder != "."
            criterion = f"The {check.noun} {package} is installed" + (f" in `{each.folder}`" if is_in_folder else "")
            command = each.in_folder(check.command) if is_in_folder else check.command
            yield Promise("install", each.step.line, criterion, command, package)


def _files(page: Page, replayed: Sequence[WatchedStep], files: Sequence[str]) -> Iterator[Promise]:
    # That a program exists says nothing. It earns a check only by being run.
    steps = (each.step for each in replayed)
    left_out = {posixpath.basename(step.path) for step in steps if step.scratch or is_program(step)}
    for path in files:
        name = posixpath.basename(path)
        named = re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", page.source)
        if named and "." in name and name not in left_out:
            line = page.source.count("\n", 0, named.start()) + 1
            yield Promise("file", line, f"The file `{path}` exists", f"test -f {shlex.quote(path)}", path)


def _sessions(replayed: Sequence[WatchedStep]) -> list[Promise]:
    """Returns checks for code that was entered in an interpreter, and so left no file to run."""
    code = [each for each in replayed if each.step.kind == "code"]
    commands = [(each, command) for at, each in enumerate(code) if (command := _command_for(each, code[:at]))]
    with_results = [
        _prints("session", each, command, text)
        for each, command in commands
        if each.step.shown and (text := line_to_expect(each.step.shown.text, each.printed))
    ]
    # With no result to ask for, a call can still be run.
    return with_results or [
        Promise("session", each.step.line, f"`{command}` succeeds", command)
        for each, command in commands
        if "(" in each.step.text and not each.step.implied
    ]


def _command_for(last: WatchedStep, earlier: Sequence[WatchedStep]) -> str:
    """Returns a one-line command that runs the code and the earlier code that it needs, or "" if there is none."""
    ecosystem = ecosystem_of(last.step.language)
    needed, wanted = [last], analyze(last.step.language, last.step.text).used
    for other in reversed([each for each in earlier if ecosystem_of(each.step.language) is ecosystem]):
        if (info := analyze(other.step.language, other.step.text)).defined & wanted:
            needed.insert(0, other)
            wanted = (wanted - info.defined) | info.used
    if not ecosystem or not all(each.passed for each in needed):
        return ""
    command = " ".join(map(_quoted, ecosystem.one_liner("\n".join(each.step.text for each in needed))))
    return last.in_place(command) if 0 < len(command) <= _MAX_PROGRAM_LENGTH and "\n" not in command else ""


def _is_worth_repeating(watched: WatchedStep, replayed: Sequence[WatchedStep]) -> bool:
    step, attempt = watched.step, watched.attempt
    if step.kind != "command" or step.scratch or "\n" in step.text or len(step.text) > _MAX_COMMAND_LENGTH:
        return False
    if _prepares(step.text) or LOCAL_URL.search(step.text):
        return bool(attempt.urls)
    if all(command.program in {"", *shell.ORDINARY_TOOLS} for command in shell.commands_in(step.text)):
        return False
    if watched.passed:
        return bool(attempt.urls) or all(ran.ok for ran in watched.runs[-1:])  # Some are shown in order to fail.
    # A reader can fix a program of its own, but no reader can make a wrong command pass.
    failure = attempt.failure
    is_at_fault = failure and failure.symptom == "error" and failure.line in step.lines and not step.implied
    return not is_at_fault and watched.is_broken and bool(_programs_run_by(step, replayed))


def _prepares(line: str) -> bool:
    has_word = any(not _PREPARING_WORDS.isdisjoint(command.words[:4]) for command in shell.commands_in(line))
    return has_word or any(invocations_in(line, *_PREPARING_ROLES))


def _programs_run_by(step: Step, replayed: Sequence[WatchedStep]) -> list[Step]:
    files = (each.step for each in replayed if each.step.kind == "file")
    words = (word for command in shell.commands_in(step.text) for word in command.words)
    stems = {re.split(r"[.:]", posixpath.basename(word))[0] for word in words}
    return [file for file in files if not file.scratch and posixpath.basename(file.path).partition(".")[0] in stems]


def _is_server(watched: WatchedStep, later: Sequence[WatchedStep], replayed: Sequence[WatchedStep]) -> bool:
    if watched.passed or watched.attempt.urls:
        return bool(watched.attempt.urls)
    # It never got to listen, so only the page can tell.
    programs = _programs_run_by(watched.step, replayed)
    is_asked = any(_url_requested(each.step) for each in later[:1])
    return is_asked or watched.step.is_server or any(analyze(f.language, f.text).starts_a_server for f in programs)


def _printed(watched: WatchedStep) -> Iterator[Promise]:
    script, shown = shell.parse(watched.step.text), watched.step.shown
    command = script.code
    if shown and len(watched.runs) > 1 and (answers := typed_answers(shown.text, watched.printed)):
        command = f"printf '%s\\n' {shlex.join(answers)} | {command}"
    command = watched.in_place(command)
    has_run = bool(watched.runs) and watched.runs[-1].ok
    text = line_to_expect(shown.text, watched.printed if has_run else None) if shown else ""
    if text := text or line_to_expect(script.comment, watched.printed):
        yield _prints("output", watched, command, text)
    elif not command.endswith((" --help", " --version")):
        yield Promise("command", watched.step.line, f"`{command}` succeeds", command)


def _prints(kind: Kind, watched: WatchedStep, command: str, text: str) -> Promise:
    return Promise(kind, watched.step.line, f"`{command}` prints `{text}`", ShortCheck(run=command, contains=text))


def _served(server: WatchedStep, later: Sequence[WatchedStep], replayed: Sequence[WatchedStep]) -> Iterator[Promise]:
    command = server.in_place(shell.parse(server.step.text).code.removesuffix(" &"))
    written = [each.step.text for each in replayed if each.step.kind == "file"]
    requests = [each for each in later if _url_requested(each.step) and _can_be_answered(each, server)]
    # The replay always tries the root. That counts only if the page names no address.
    roots = {} if requests else server.answers
    checks = {
        url: (server.step.line, quoted_in(written, answer if server.passed else "")) for url, answer in roots.items()
    }
    for request in requests:
        url, shown = _url_requested(request.step), request.step.shown
        answer = request.answers.get(request.step.text, request.printed) if request.passed else None
        text = (line_to_expect(shown.text, answer) if shown else "") or quoted_in(written, answer or "")
        if text or url not in checks:
            checks[url] = (request if request.attempt.failure and server.passed else server).step.line, text
    for url, (line, text) in checks.items():
        criterion = f"`{command}` starts a server that answers at {url}" + (f" with `{text}`" if text else "")
        yield Promise("server", line, criterion, ShortCheck(start=command, url=url, contains=text or None))


def _can_be_answered(request: WatchedStep, server: WatchedStep) -> bool:
    """False for an address that the page only mentions, or that is itself wrong."""
    if not server.passed:
        return request.step.kind != "visit" or not request.step.guess
    failure = request.attempt.failure
    return request.passed or bool(failure and (failure.symptom != "error" or failure.line not in request.step.lines))


def _url_requested(step: Step) -> str:
    """Returns the local URL of a visit, or of a `curl` that sends nothing and shows only the answer."""
    address = step.text if step.kind == "visit" else ""
    if step.kind == "command" and len(commands := shell.commands_in(step.text)) == 1:
        match [word for word in commands[0].words if word not in _QUIET_CURL_OPTIONS]:
            case ["curl", argument]:
                address = argument
    url = LOCAL_URL.fullmatch(address)
    return f"http://localhost:{url['port']}{url['path'] or '/'}" if url else ""


def _quoted(word: str) -> str:
    """Quotes a word for the shell, in whichever quotes keep it readable."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`\\!]', word) else shlex.quote(word)
