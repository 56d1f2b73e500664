"""Finds commands in an audit that cannot work as typed. Such a check would fail every reader, and blame the docs."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from auditor.config.tables import Runtime, Target
from auditor.text import LOOKALIKE, name_lookalike, one_line

Bash = Callable[[str, bytes], str]
"""Runs a script of ours with this input, and returns its output."""

_PARSE = '(( BASH_VERSINFO[0] < 4 )) || "$BASH" {}O extglob -n 2>&1 || true'
"""macOS has Bash 3, which knows less syntax than any sandbox's."""
_ERROR = re.compile(r"^[^:]*: line \d+: (?!warning)(.*)", re.MULTILINE)
_VALID_ONLY_IN_QUOTES = "(;)"
_PARSING_SECONDS = 10
_MAX_TRIES = 50


def faults_in_checks(target: Target, bash: Bash) -> Iterator[str]:
    for index, check in enumerate(target.validation_commands):
        if isinstance(check, str):
            key, command = "", check
        else:
            key, command = (".run", check.run) if check.run else (".start", check.start or "")
        if fault := _fault_in(command, bash, extglob="extglob" in command):
            yield f"target.validation_commands[{index}]{key}: {fault}"


def faults_in_runtime(runtime: Runtime, bash: Bash) -> Iterator[str]:
    commands = {f"setup_commands[{index}]": command for index, command in enumerate(runtime.setup_commands)}
    commands |= {"reader_command": runtime.reader_command} if runtime.reader_command else {}
    commands |= {f"services[{at}].command": each.command for at, each in enumerate(runtime.services) if each.command}
    # The commands share a terminal, so one may turn extglob on for the rest.
    extglob = any("extglob" in command for command in commands.values())
    for key, command in commands.items():
        if fault := _fault_in(command, bash, extglob=extglob):
            yield f"runtime.{key}: {fault}"


@lru_cache(maxsize=256)
def host_bash(script: str, stdin: bytes) -> str:
    """Runs a script with this machine's Bash. Returns "" if there is none; the sandbox's Bash checks again later."""
    if not (bash := shutil.which("bash")):
        return ""
    arguments = [bash, "--norc", "-c", script]
    try:
        done = subprocess.run(arguments, input=stdin, capture_output=True, env={}, timeout=_PARSING_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _fault_in(command: str, bash: Bash, *, extglob: bool) -> str:
    """Describes a syntax error or lookalike character in the command, or returns "". The command is never run."""

    def error_in(text: str) -> str:
        found = _ERROR.search(bash(_PARSE.format("-" if extglob else "+"), text.encode(errors="replace")))
        return one_line(found[1], 200) if found else ""

    if "\0" in command:
        return "holds a NUL character, which Bash cannot take"
    if error := error_in(command):
        lookalike = name_lookalike(command)
        return f"Bash cannot parse it: {error}" + (f". It holds {lookalike}" if lookalike else "")
    # A lookalike may be intended inside quotes, a comment or a here-document. Bash tells us which are outside them.
    if LOOKALIKE.search(command) and error_in(LOOKALIKE.sub(_VALID_ONLY_IN_QUOTES, command)):
        places = (found.start() for found in LOOKALIKE.finditer(command))
        bare = next(
            (
                at
                for at in islice(places, _MAX_TRIES)
                if error_in(command[:at] + _VALID_ONLY_IN_QUOTES + command[at + 1 :])
            ),
            0,
        )
        return f"holds {name_lookalike(command, bare)}; retype it, or put it in straight quotes if it is meant"
    return ""
