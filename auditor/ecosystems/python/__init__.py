"""Python, with pip and the tools that stand in for it."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from types import MappingProxyType

from auditor.ecosystems.parsed_error import ParsedError
from auditor.ecosystems.protocol import (
    Ecosystem,
    Entry,
    Example,
    InstallCheck,
    Invocation,
    Releases,
    Repair,
    SandboxQuery,
    Session,
    SourceInfo,
)
from auditor.ecosystems.python import pip, python_repairs, python_source, python_tools, tracebacks
from auditor.ecosystems.python.ipython_setup import for_the_kernel
from auditor.ecosystems.python.ipython_source import IPYTHON
from auditor.ecosystems.python.pip_registry import PipRegistry
from auditor.ecosystems.python.wheels import Wheels
from auditor.ecosystems.registry import Registry
from auditor.shell import Command


class Python(Ecosystem):
    name = "python"
    title = "Python"
    runtime = "python"
    installer = "pip install"
    labels: Mapping[str, str] = MappingProxyType(
        dict.fromkeys(["python", "py", "python3", "py3", "pycon", "ipython", "ipython3"], "python")
    )
    extensions: Mapping[str, tuple[str, ...]] = MappingProxyType({"python": ("py",), IPYTHON: ("ipy",)})
    programs = pip.PROGRAMS
    comment_mark = "#"
    runs_statements_alone = True
    image = "python:3.12-bookworm"
    runtime_pattern = r"c?python(?=\D{1,16}[23]\.\d)"
    runners: tuple[str, ...] = ("uvx", "uv run", "poetry run", "python -m", "python3 -m")
    may_have_packages = "true"
    registry: Registry = PipRegistry()
    packager = Wheels()
    tools = python_tools.TOOLS

    def parse_command(self, command: Command) -> Invocation | None:
        return pip.parse_command(self, command)

    def usual_spelling(self, words: Sequence[str]) -> Sequence[str]:
        return pip.usual_spelling(words)

    def analyze(self, source: str) -> SourceInfo:
        return python_source.analyze(source)

    def recognizes(self, text: str) -> bool:
        return python_source.is_python(text)

    def read_session(self, lines: Sequence[str]) -> Session | None:
        return python_source.read_session(lines)

    def is_standard(self, module: str) -> bool:
        return self.package_of(module) in sys.stdlib_module_names

    def package_of(self, module: str) -> str:
        return module.partition(".")[0]

    def file_for(self, module: str) -> str:
        return f"{module.lstrip('.').replace('.', '/')}.py"

    def scratch_name(self, stem: str, source: str) -> str:
        return f"{stem}.py"

    def enter(self, entry: Entry, earlier: Sequence[Entry] | None = None) -> tuple[str, bytes]:
        if entry.in_kernel:
            entry, earlier = for_the_kernel(entry), earlier and list(map(for_the_kernel, earlier))
        request = entry._asdict() | (
            {} if earlier is None else {"earlier": [(each.name, each.source) for each in earlier]}
        )
        return _command_for("python_session.py"), json.dumps(request).encode()

    def parse_error(self, output: str) -> ParsedError | None:
        return tracebacks.parse_error(output) or pip.parse_error(output)

    def find_import(self, name: str, example: Example, ask: SandboxQuery) -> str:
        return python_repairs.find_import(name, example, ask)

    def held_back(self, package: str, error: ParsedError, ask: SandboxQuery) -> str:
        return "" if error.is_in_the_text and not error.names_a_symbol else pip.held_back(package, ask)

    def registry_question(self, package: str) -> str:
        return pip.registry_question(package)

    def repairs(self, error: ParsedError, example: Example, ask: SandboxQuery | None) -> Iterator[Repair]:
        return python_repairs.by_looking(error, example, ask) if ask else python_repairs.from_the_error(error, example)

    def install_check(self, package: str) -> InstallCheck:
        # Not `pip show`: an environment that uv made has no pip.
        command = f"python -c 'from importlib.metadata import version; version(\"{package}\")'"
        return InstallCheck(command, "Python package", is_per_folder=False)

    def one_liner(self, source: str) -> Sequence[str]:
        program = python_source.on_one_line(source)
        return ["python", "-c", program] if program else []

    def stub(self, source: str, words: str) -> str:
        # Only the top of a file may import from `__future__`.
        return f"print({words!r})\nraise SystemExit\n" + source.replace("from __future__ ", "from _ ")

    def package_probe(self) -> str:
        return _command_for("python_packages.py")

    def resolve_name(self, dotted: Sequence[str], page_code: str) -> tuple[str, ...]:
        return () if dotted[0] in python_source.names_rebound(page_code) else tuple(dotted)

    def names_taken(self, source: str, page_code: str) -> Iterator[tuple[str, ...]]:
        return python_source.names_taken(source, page_code)

    def releases(self, name: str, ask: SandboxQuery) -> Releases | None:
        return pip.releases(name, ask)

    def install_release(self, package: str, version: str) -> str:
        return f"PIP_CONSTRAINT= {pip.PIP} install --quiet --retries 1 {shlex.quote(f'{package}=={version}')}"

    def requirement_up_to(self, package: str, version: str) -> str:
        return f"{package}<={version}"


@cache
def _command_for(script: str) -> str:
    # The page's own modules must not shadow the ones that the program imports.
    program = "import sys; del sys.path[0]\n" + files(__package__).joinpath(script).read_text()
    return f"python3 -c {shlex.quote(program)}"
