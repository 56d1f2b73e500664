"""Changes that may cure a Python error. Every name comes from the error, the page or what is installed."""

import json
import re
import shlex
from collections.abc import Iterator
from importlib.resources import files

from auditor.ecosystems.close_matches import close_matches, marked_names
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Install, Rename, Repair, Rewrite, SandboxQuery
from auditor.ecosystems.python.python_source import analyze, parse
from auditor.ecosystems.syntax_fixes import syntax_fixes

_NEAREST = "it is the nearest name that the installed release has"
_OLD_PRINT = re.compile(r"(\s*print) (?![(>])([^#]*[^#,])")
_KEYWORD = re.compile(r"(\w+)=(?!=)")
_MAX_EXTRAS = 2


def find_import(name: str, example: Example, ask: SandboxQuery) -> str:
    for path, text in example.files.items():
        other = analyze(text)
        defines_it = any(name in each.defines for each in other.statements if each.kind == "definition")
        if path.endswith(".py") and text != example.source and defines_it and name not in other.used:
            return f"from {path.removesuffix('.py').replace('/', '.')} import {name}"
    member = re.search(rf"(?<![\w.]){re.escape(name)}\.(\w+)", example.statement)
    is_called = f"@{name}" in example.statement or f"{name}(" in example.statement
    for module in _ask(ask, example, "providers", name, member[1] if member else "", is_called, example.packages)[:1]:
        return f"import {name}" if module == name else f"from {module} import {name}"
    return ""


def from_the_error(error: ParsedError, example: Example) -> Iterator[Repair]:
    if error.kind is ErrorKind.SYNTAX:
        yield from _syntax_repairs(example)
    elif error.kind is ErrorKind.WRONG_ARGUMENTS and error.name:
        # A function that takes any keyword does not refuse a misspelt one. It only misses the right one.
        for given in close_matches(error.name, _KEYWORD.findall(example.statement)):
            yield Rename(given, error.name, "the call needs it", "keyword")
    elif error.is_in_the_text:
        yield from (_renaming(error, offer, "Python itself suggests it") for offer in error.suggestions[:1])


def by_looking(error: ParsedError, example: Example, ask: SandboxQuery) -> Iterator[Repair]:
    package, _, leaf = error.name.rpartition(".")
    if error.names_a_symbol and leaf in example.statement:
        if error.kind is ErrorKind.MISSING_EXPORT:
            for home in _ask(ask, example, "homes", error.owner.partition(".")[0], leaf)[:1]:
                yield Rename(error.owner, home, f"the installed release keeps `{leaf}` there", "module")
        if error.kind is ErrorKind.MISSING_MODULE:
            yield from (
                Rename(leaf, name, "that is the module's real name")
                for name in _modules_like(package, leaf, example, ask)
            )
        else:
            real = _ask(ask, example, "keywords" if error.kind is ErrorKind.WRONG_KEYWORD else "members", error.owner)
            yield from (_renaming(error, name, _NEAREST) for name in close_matches(leaf, real))
    yield from _installs(error, example, ask)


def _installs(error: ParsedError, example: Example, ask: SandboxQuery) -> Iterator[Install]:
    is_missing = error.kind is ErrorKind.MISSING_MODULE
    if is_missing or (error.exception in ("ImportError", "ModuleNotFoundError") and not error.names_a_symbol):
        for package in example.packages:
            for extra in _ask(ask, example, "extras", package, error.name.partition(".")[0])[:_MAX_EXTRAS]:
                yield Install(f"{package}[{extra}]", f"Install `{package}` with its `{extra}` extra.")


def _modules_like(package: str, name: str, example: Example, ask: SandboxQuery) -> list[str]:
    if package:
        return close_matches(name, _ask(ask, example, "submodules", package))
    installed = {each: _ask(ask, example, "modules_of", each) for each in example.packages}
    # A distribution is often imported under quite another name.
    own = (module for each in installed if close_matches(name, [f"{each} "]) for module in installed[each])
    return [
        *close_matches(name, (module for modules in installed.values() for module in modules)),
        *(module for module in own if not module.startswith("_")),
        *close_matches(name, (path.removesuffix(".py") for path in example.files if path.endswith(".py"))),
    ]


def _renaming(error: ParsedError, new: str, why: str) -> Rename:
    return Rename(error.name, new, why, "keyword" if error.kind is ErrorKind.WRONG_KEYWORD else "name")


def _syntax_repairs(example: Example) -> Iterator[Rewrite]:
    lines = dict(enumerate(example.source.split("\n"), 1))
    prints = {number: f"{old[1]}({old[2]})" for number, line in lines.items() if (old := _OLD_PRINT.fullmatch(line))}
    if prints and parse("\n".join((lines | prints).values())):
        yield Rewrite(prints, "Call `print` as Python 3 does.")
    else:
        yield from syntax_fixes(example, "#", parse)


def _ask(ask: SandboxQuery, example: Example, question: str, *arguments: object) -> list[str]:
    """`question` names a function of the probe."""
    sources = [*example.earlier, example.source]
    modules = dict.fromkeys(each.module for source in sources for each in analyze(source).imports if not each.is_local)
    probe = files(__package__).joinpath("python_probe.py").read_text(encoding="utf-8")
    return marked_names(
        ask(f"python3 -c {shlex.quote(probe)}", json.dumps([list(modules), question, arguments]).encode())
    )
