"""All that is known about each language. A new one is a folder here and an entry in `ECOSYSTEMS`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from auditor.ecosystems.compiled import CompiledEcosystem
from auditor.ecosystems.go import Go
from auditor.ecosystems.node import Node
from auditor.ecosystems.parsed_error import ParsedError, parse_general_error
from auditor.ecosystems.protocol import Ecosystem, Invocation, Role, SourceInfo
from auditor.ecosystems.python import Python, ipython_source
from auditor.ecosystems.rust import Rust
from auditor.reasons import Reason, why
from auditor.shell import HOST_TOOLS, ORDINARY_TOOLS, SHELLS, SYSTEM_INSTALLERS, Command, commands_in
from auditor.text import printable

ECOSYSTEMS: tuple[Ecosystem, ...] = (Python(), Node(), Go(), Rust())
"""The first is the default for a page that shows no language."""
COMPILED = tuple(ecosystem for ecosystem in ECOSYSTEMS if isinstance(ecosystem, CompiledEcosystem))
KNOWN_PROGRAMS = (ORDINARY_TOOLS | SYSTEM_INSTALLERS | HOST_TOOLS | SHELLS | {"make", "sudo"}).union(
    *(ecosystem.programs for ecosystem in ECOSYSTEMS)
)
PROVIDED_PROGRAMS = {program: tool for ecosystem in ECOSYSTEMS for tool in ecosystem.tools for program in tool.programs}


def ecosystem_of(language: str) -> Ecosystem | None:
    return next((ecosystem for ecosystem in ECOSYSTEMS if language in ecosystem.extensions), None)


def compiled_ecosystem_of(language: str) -> CompiledEcosystem | None:
    return next((ecosystem for ecosystem in COMPILED if language == ecosystem.name), None)


def ecosystem_of_manifest(path: str) -> CompiledEcosystem | None:
    return next((each for each in COMPILED if each.manifest and path.rpartition("/")[2] == each.manifest), None)


def ecosystems_in_sandbox(runtime: str) -> list[Ecosystem]:
    """Returns those that a sandbox provides for a page with this runtime."""
    return [ecosystem for ecosystem in ECOSYSTEMS if ecosystem.in_every_sandbox or ecosystem.runtime == runtime]


def language_of_file(path: str) -> str:
    """Returns nothing for a file that is no program in a language that we know."""
    languages = (pair for ecosystem in ECOSYSTEMS for pair in ecosystem.extensions.items())
    return next((language for language, extensions in languages if path.rpartition(".")[2] in extensions), "")


@lru_cache(maxsize=4096)
def analyze(language: str, source: str) -> SourceInfo:
    if language == ipython_source.IPYTHON:
        return ipython_source.analyze(source)
    ecosystem = ecosystem_of(language)
    if not ecosystem:
        return SourceInfo(is_valid=False)
    info = ecosystem.analyze(source)
    is_mislabelled = info.has_types and language not in ecosystem.typed_languages
    return replace(info, obstacle=why(Reason.NEEDS_BUILD)) if is_mislabelled else info


@lru_cache(maxsize=4096)
def invocation_of(command: Command) -> Invocation | None:
    return next(filter(None, (ecosystem.parse_command(command) for ecosystem in ECOSYSTEMS)), None)


def invocations_in(line: str, *roles: Role) -> Iterator[Invocation]:
    invocations = filter(None, map(invocation_of, commands_in(line)))
    return (invocation for invocation in invocations if invocation.role in roles)


def compiled_invocations_in(line: str) -> list[Invocation]:
    return [invocation for invocation in invocations_in(line, *Role) if invocation.ecosystem in COMPILED]


def scaffolds(line: str) -> bool:
    return any(invocation.scaffolds for invocation in invocations_in(line, Role.FETCH_AND_RUN))


def install_in(line: str) -> Invocation | None:
    """Returns the first install on a command line, best one that names a package."""
    return max(invocations_in(line, Role.INSTALL), key=lambda install: bool(install.requirements), default=None)


@lru_cache(maxsize=256)
def parse_error(output: str) -> ParsedError:
    text = printable(output)
    return next(filter(None, (ecosystem.parse_error(text) for ecosystem in ECOSYSTEMS)), None) or parse_general_error(
        text
    )
