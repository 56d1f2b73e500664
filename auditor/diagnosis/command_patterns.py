"""Whether a command line holds a command that fits a pattern, by executable, arguments and flags."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from auditor import shell
from auditor.ecosystems import ECOSYSTEMS

_RUN_ANOTHER = frozenset(["sudo", "env", "time", "nohup", "timeout", "exec", "command", "xargs", "npx"])


def fits(pattern: str, command_line: str) -> bool:
    executable, *wanted = shlex.split(pattern)
    return any(
        fnmatchcase(_name(words[0]), _name(executable)) and _has_all(wanted, words[1:])
        for words in invocations(command_line)
    )


def invocations(command_line: str) -> Iterator[list[str]]:
    """Yields each program that the line starts, with its arguments: in lists and pipelines, and behind wrappers."""
    script = shell.parse(command_line)
    for command in [*script.commands, *script.substitutions]:
        yield from _unwrapped([*command.launchers, *command.words])
        yield from invocations(command.inner_script) if command.inner_script else ()


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    while words:
        if words[0].startswith("-") or words[0][:1].isdigit() or "=" in words[0]:
            words = words[1:]
            continue
        yield words
        words = (
            words[1:] if _name(words[0]) in _RUN_ANOTHER or (words[1:2] == ["-m"] and _name(words[0]) != "git") else []
        )


def _name(executable: str) -> str:
    words: Sequence[str] = [posixpath.basename(executable)]
    for ecosystem in ECOSYSTEMS:
        words = ecosystem.usual_spelling(words)
    return words[0]


def _has_all(wanted: list[str], given: list[str]) -> bool:
    wanted_flags, wanted_arguments = _sorted_out(wanted)
    flags, arguments = _sorted_out(given)
    remaining = iter(arguments)
    in_order = all(any(fnmatchcase(argument, pattern) for argument in remaining) for pattern in wanted_arguments)
    return in_order and all(any(fnmatchcase(flag, pattern) for flag in flags) for pattern in wanted_flags)


def _sorted_out(words: list[str]) -> tuple[list[str], list[str]]:
    """Flags and arguments. `-rf` is two flags, and `--name=value` is a flag and an argument."""
    flags: list[str] = []
    arguments: list[str] = []
    for word in words:
        if word.startswith("--"):
            flag, has_value, value = word.partition("=")
            flags.append(flag)
            arguments += [value] if has_value else []
        elif re.fullmatch(r"-[A-Za-z]+", word):
            flags += [f"-{letter}" for letter in word[1:]]
        else:
            arguments.append(word)
    return flags, arguments
