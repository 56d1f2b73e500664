"""JavaScript on Node, with npm and the tools that stand in for it."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from types import MappingProxyType

from auditor.ecosystems.node import javascript_source, node_repairs, node_tools, npm, stack_traces, typescript
from auditor.ecosystems.node.npm_registry import NpmRegistry
from auditor.ecosystems.node.tarballs import Tarballs
from auditor.ecosystems.parsed_error import ParsedError
from auditor.ecosystems.protocol import (
    Ecosystem,
    Entry,
    Example,
    InstallCheck,
    Invocation,
    Needs,
    Releases,
    Repair,
    SandboxQuery,
    Session,
    SourceInfo,
)
from auditor.ecosystems.registry import Registry
from auditor.shell import Command

_PLAIN_IMPORT = re.compile(
    r"\b(?:import|const|let|var)\s+(?:\* as )?(?:(?P<whole>\w+)|\{(?P<parts>[\w\s,:]+)\})\s*"
    r"(?:from\s*|=\s*require\()['\"](?P<package>[^'\"]+)['\"](?!\)[.(])"
)
"""An import of the package itself, as against one of something that it holds or returns."""


class Node(Ecosystem):
    name = "javascript"
    title = "Node"
    runtime = "node"
    installer = "npm install"
    labels: Mapping[str, str] = MappingProxyType(
        dict.fromkeys(["javascript", "js", "mjs", "cjs", "node", "nodejs", "es6", "jsx"], "javascript")
        | dict.fromkeys(["typescript", "ts", "mts", "tsx"], "typescript")
    )
    extensions: Mapping[str, tuple[str, ...]] = MappingProxyType(
        {"javascript": ("js", "mjs", "cjs", "jsx"), "typescript": ("ts", "mts", "cts", "tsx")}
    )
    typed_languages = MappingProxyType({"typescript": typescript.TOOL})
    programs = npm.PROGRAMS
    comment_mark = "//"
    closes_servers = "for (const each of process._getActiveHandles()) if (each.address?.()?.port) each.close?.();"
    image = "node:24-bookworm"
    runtime_pattern = r"node(?:\.?js)?"
    runners: tuple[str, ...] = ("npx",)
    may_have_packages = "test -f package.json"
    registry: Registry = NpmRegistry()
    local_programs = "node_modules/.bin"
    packager = Tarballs()
    needs = Needs(
        tools=("node", "npm", "npx"),
        version_command="node --version",
        folders=("{own}/node/bin", "{own}/node/lib"),
        variables={
            "npm_config_prefix": "{own}/node",
            "npm_config_update_notifier": "false",
            "npm_config_fund": "false",
            "npm_config_audit": "false",
        },
    )
    tools = (*node_tools.TOOLS, typescript.TOOL)

    def parse_command(self, command: Command) -> Invocation | None:
        return npm.parse_command(self, command)

    def usual_spelling(self, words: Sequence[str]) -> Sequence[str]:
        return npm.usual_spelling(words)

    def analyze(self, source: str) -> SourceInfo:
        return javascript_source.analyze(source)

    def recognizes(self, text: str) -> bool:
        return ("require(" in text or "import " in text) and bool(self.analyze(text).imports)

    def read_session(self, lines: Sequence[str]) -> Session | None:
        return javascript_source.read_session(lines)

    def is_standard(self, module: str) -> bool:
        return module.startswith("node:") or self.package_of(module) in node_repairs.BUILT_IN_MODULES

    def package_of(self, module: str) -> str:
        return "/".join(module.split("/")[: 2 if module.startswith("@") else 1])

    def file_for(self, module: str) -> str:
        if not module.startswith("."):
            return ""
        path = posixpath.normpath(module)
        return path if posixpath.splitext(path)[1] else f"{path}.js"

    def scratch_name(self, stem: str, source: str) -> str:
        if self.analyze(source).has_types:
            return f"{stem}.ts"
        return f"{stem}.{'mjs' if javascript_source.is_module(source) else 'cjs'}"

    def enter(self, entry: Entry, earlier: Sequence[Entry] | None = None) -> tuple[str, bytes]:
        cells = [javascript_source.as_cell(each) for each in [*(earlier or ()), entry]]
        request = {"server": _program("node_session.cjs"), "cells": cells, "alone": earlier is not None}
        request["loader"] = f"{typescript.TOOL.folder}/loader.mjs"
        command = f"node -e {shlex.quote(_program('node_client.cjs'))}"
        if entry.language in self.typed_languages:
            command = f"{typescript.TOOL.ensure}; {command}"
        return command, json.dumps(entry._asdict() | request).encode()

    def check_types(self, entry: Entry, folder: str) -> tuple[str, bytes]:
        request = {"folder": folder, "codes": typescript.CODES_THAT_COUNT, "tools": typescript.TOOL.folder}
        command = f"{typescript.TOOL.ensure}; node -e {shlex.quote(_program('node_types.cjs'))}"
        return command, json.dumps(entry._asdict() | request).encode()

    def run_command(self, path: str) -> str:
        return shlex.join([typescript.RUNNER if path.endswith("ts") else "node", path])

    def parse_error(self, output: str) -> ParsedError | None:
        return npm.parse_error(output) or typescript.parse_error(output) or stack_traces.parse_error(output)

    def find_import(self, name: str, example: Example, ask: SandboxQuery) -> str:
        return node_repairs.find_import(name, example, ask)

    def held_back(self, package: str, error: ParsedError, ask: SandboxQuery) -> str:
        return "" if error.is_in_the_text and not error.package else npm.held_back(package, ask)

    def repairs(self, error: ParsedError, example: Example, ask: SandboxQuery | None) -> Iterator[Repair]:
        return node_repairs.by_looking(error, example, ask) if ask else node_repairs.from_the_error(error, example)

    def install_check(self, package: str) -> InstallCheck:
        return InstallCheck(f"npm ls {package} || npm ls -g {package}", "npm package", is_per_folder=True)

    def one_liner(self, source: str) -> Sequence[str]:
        info = self.analyze(source)
        if not info.is_valid or any(each.first != each.last for each in info.statements):
            return []
        lines, comments = source.split("\n"), {each.last: each.comment for each in info.statements}
        code = (lines[number - 1].rstrip().removesuffix(comment).strip(" \t;") for number, comment in comments.items())
        # `-p` prints the last value, but cannot run a module.
        options = ["--input-type=module", "-e"] if javascript_source.is_module(source) else ["-p"]
        return ["node", *options, "; ".join(code)] if comments else []

    def stub(self, source: str, words: str) -> str:
        return f"console.log({json.dumps(words)});\nprocess.exit(0);\n{source}"

    def package_probe(self) -> str:
        return f"node -e {shlex.quote(_program('node_packages.cjs'))}"

    def resolve_name(self, dotted: Sequence[str], page_code: str) -> tuple[str, ...]:
        packages = {found["whole"]: found["package"] for found in _PLAIN_IMPORT.finditer(page_code)}
        return (packages[dotted[0]], *dotted[1:]) if dotted[0] in packages else ()

    def names_taken(self, source: str, page_code: str) -> Iterator[tuple[str, ...]]:
        for found in _PLAIN_IMPORT.finditer(source):
            yield from ((found["package"], name) for name in re.findall(r"(?:^|,)\s*(\w+)", found["parts"] or ""))

    def releases(self, name: str, ask: SandboxQuery) -> Releases | None:
        return npm.releases(name, ask)

    def install_release(self, package: str, version: str) -> str:
        return f"npm install --no-save --no-audit --no-fund {shlex.quote(f'{package}@{version}')}"


@cache
def _program(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
