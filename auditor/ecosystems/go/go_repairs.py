"""Changes that may cure a Go error. Every name comes from the error, the page or what is installed."""

import re
import shlex
from collections.abc import Iterator

from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.go.go_source import analyze, is_standard, module_of, name_of
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Install, Rename, Repair, Rewrite, SandboxQuery
from auditor.ecosystems.syntax_fixes import syntax_fixes

_EXPORTED = re.compile(r"(?<![\w.])[A-Z]\w*")
_ONLY_DECLARATIONS = r"grep -E $'^(func|type|var|const|\t)' | sed 's|//.*||' | grep -oE '[.a-zA-Z0-9_]+' | sort -u"
_LACKING = (ErrorKind.MISSING_EXPORT, ErrorKind.MISSING_MEMBER)


def find_import(name: str, example: Example, ask: SandboxQuery) -> str:
    """Finds the package of that name, among the page's and Go's own, which has what the statement takes from it."""
    taken = re.search(rf"\b{re.escape(name)}\.([A-Z]\w*)", example.statement)
    paths = (
        [path for path in [*example.packages, *sorted(_library(ask), key=len)] if name_of(path) == name]
        if taken
        else []
    )
    return next((f'import "{path}"' for path in paths if taken and taken[1] in _names_in(path, ask)), "")


def later_library(error: ParsedError, ask: SandboxQuery) -> str:
    """What Go's own library lacks may have come with a later release."""
    owner = error.owner.rpartition(".")[0] or error.owner
    is_a_name = error.kind in _LACKING and (error.kind is ErrorKind.MISSING_EXPORT or "." in error.owner)
    is_in_it = is_a_name and owner.strip('"').rpartition("/")[2] in map(name_of, _library(ask))
    is_a_package = error.kind is ErrorKind.MISSING_MODULE and is_standard(error.name)
    return "a later standard library" if is_in_it or is_a_package else ""


def from_the_error(error: ParsedError, example: Example) -> Iterator[Repair]:
    if error.kind is ErrorKind.SYNTAX:
        yield from syntax_fixes(example, "//", lambda source: analyze(source).is_valid)
    elif error.kind in _LACKING:
        yield from (Rename(error.name, name, "the compiler offers it") for name in error.suggestions)
    elif re.search("imported (?:as \\w+ )?(?:and|but) not used", error.text):
        yield Rewrite({example.line: ""}, "Remove the import that is not used.")
    elif error.kind is ErrorKind.MISSING_MODULE and not error.name.startswith("."):
        for module in close_matches(module_of(error.name), example.packages, 0.9):
            yield Rename(module_of(error.name), module, "that is the module which the page gets", "module")
        if "to add" in error.text:
            yield Install(error.name, f"Get `{error.name}`, as the error says to.")
    elif error.kind in (ErrorKind.BAD_REQUIREMENT, ErrorKind.NO_RELEASE):
        yield from _other_requirements(error, example.statement)


def by_looking(error: ParsedError, example: Example, ask: SandboxQuery) -> Iterator[Repair]:
    if error.kind in _LACKING:
        info = analyze(example.source)
        owners = [each for each in info.imports if each.name == error.owner.partition(".")[0]]
        names = {name for each in owners or info.imports for name in _names_in(each.module, ask)}
        for name in close_matches(error.name, names if owners else names | info.identifiers):
            yield Rename(error.name, name, "it is the nearest name that the installed release has")
    elif error.kind is ErrorKind.MISSING_MODULE and not error.name.startswith("."):
        pattern = "std" if is_standard(error.name) else f"{module_of(error.name)}/..."
        for path in close_matches(error.name, ask(f"go list -e {shlex.quote(pattern)}", b"").split(), 0.9):
            yield Rename(error.name, path, "it is the nearest package that is there", "module")


def _other_requirements(error: ParsedError, command: str) -> Iterator[Repair]:
    text = command.split()[-1] if command.strip() else ""
    path, _, version = text.partition("@")
    for declared in error.suggestions:
        yield Rename(text, text.replace(module_of(path), declared), "the module calls itself that", "module")
    if "requires a version" in error.text or (error.kind is ErrorKind.NO_RELEASE and version not in ("", "latest")):
        yield Rename(text, f"{path}@latest", "it needs a published version", "module")


def _library(ask: SandboxQuery) -> list[str]:
    return [path for path in ask("go list std", b"").split() if is_standard(path) and "internal" not in path]


def _names_in(path: str, ask: SandboxQuery) -> list[str]:
    return _EXPORTED.findall(ask(f"go doc -all {shlex.quote(path)} | {_ONLY_DECLARATIONS}", b""))
