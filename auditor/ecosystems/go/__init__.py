"""Go, with its modules."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from auditor.ecosystems.compiled import CompiledEcosystem, Row, Shape, rows_of
from auditor.ecosystems.go import go_command, go_errors, go_repairs, go_source
from auditor.ecosystems.go.module_proxy import ModuleProxy
from auditor.ecosystems.parsed_error import ParsedError
from auditor.ecosystems.protocol import (
    Example,
    Installation,
    InstallCheck,
    Invocation,
    Needs,
    Repair,
    SandboxQuery,
    SourceInfo,
)
from auditor.ecosystems.registry import Registry, ask_tool
from auditor.shell import Command


class Go(CompiledEcosystem):
    name = title = "Go"
    runtime = "go"
    installer = "go get"
    labels: Mapping[str, str] = MappingProxyType({"go": name, "golang": name})
    extensions: Mapping[str, tuple[str, ...]] = MappingProxyType({name: ("go",)})
    programs = frozenset(["go"])
    comment_mark = "//"
    preamble = ("package ",)
    image = "golang:1-bookworm"
    runtime_pattern = r"go(?:lang)?(?=\D{1,16}1\.\d)"
    registry: Registry = ModuleProxy()
    needs = Needs(
        tools=("go",),
        version_command="go version",
        folders=("{home}/go/bin",),
        # Go makes its cache read-only, and a checkpoint could not be put back over that.
        variables={"GOPATH": "{home}/go", "GOFLAGS": "-modcacherw"},
    )
    entry_file = "main.go"
    # Those who bring their own module run `go mod tidy` unasked, and `-mod=mod` does that for them.
    start_project = 'test -f go.mod || { go mod init "example/${PWD##*/}" && export GOFLAGS="$GOFLAGS -mod=mod"; }'
    fetch_dependencies = "go mod tidy"
    reads_arguments = re.compile(r"\bos\.Args\b|\bp?flag\.")
    reads_input = re.compile(r"\bos\.(?:Stdin|Getenv|LookupEnv)\b|\bfmt\.Scan")
    chatter = re.compile(r"^go: (?:downloading|finding|found|added|upgraded) .*\n?", re.M)

    @property
    def first_install(self) -> str:
        return "go mod init example && go get"

    def installation(self) -> Installation:
        root = ask_tool("go", "env", "GOROOT")
        return Installation([Path(root, "bin/go"), Path(root, "bin/gofmt")], [Path(root)]) if root else Installation()

    def parse_command(self, command: Command) -> Invocation | None:
        return go_command.parse_command(self, command)

    def analyze(self, source: str) -> SourceInfo:
        return go_source.analyze(source)

    def recognizes(self, text: str) -> bool:
        return bool(re.search(r'^(?:package \w+$|func main\(\)|import (?:\($|"\S+"$))', text, re.M))

    def shape_of(self, source: str, *, is_named: bool = False) -> Shape:
        return go_source.shape_of(source, is_named=is_named)

    def as_saved(self, source: str, *, by_itself: bool) -> Sequence[Row]:
        return [("package main", 0)] * (by_itself and not go_source.PACKAGE.search(source)) + rows_of(source)

    def scratch_name(self, stem: str, source: str) -> str:
        return f"_examples/{stem}.go"  # The page's own commands pass over a folder with such a name.

    def command_for(self, path: str, source: str, flags: Collection[str]) -> str:
        # A folder may hold several programs, so a file runs with only those beside it that are none.
        others = f"$(grep -L '^func main(' {shlex.quote(str(Path(path).parent))}/*.go | grep -v '_test.go$')"
        is_alone = path.startswith("_examples/")
        return f"go run -mod=mod ./{shlex.quote(path.removeprefix('./'))}" + ("" if is_alone else f" {others}")

    def is_standard(self, module: str) -> bool:
        return go_source.is_standard(module)

    def package_of(self, module: str) -> str:
        return go_source.module_of(module)

    def parse_error(self, output: str) -> ParsedError | None:
        return go_errors.parse_error(output)

    def find_import(self, name: str, example: Example, ask: SandboxQuery) -> str:
        return go_repairs.find_import(name, example, ask)

    def held_back(self, package: str, error: ParsedError, ask: SandboxQuery) -> str:
        return "" if package else go_repairs.later_library(error, ask)

    def repairs(self, error: ParsedError, example: Example, ask: SandboxQuery | None) -> Iterator[Repair]:
        return go_repairs.by_looking(error, example, ask) if ask else go_repairs.from_the_error(error, example)

    def stub(self, source: str, words: str) -> str:
        printing = f"stub.Stdout.WriteString({json.dumps(words, ensure_ascii=False)}); stub.Exit(0)"
        importing = re.sub(r"^package \w+", r'\g<0>; import stub "os"', source, count=1, flags=re.M)
        return f"{importing}\nfunc init() {{ {printing} }}\n"

    def install_check(self, package: str) -> InstallCheck:
        is_a_program = f"go version -m $(go env GOPATH)/bin | grep -Fi {shlex.quote(package)}"
        return InstallCheck(
            f"grep -Fi {shlex.quote(self.package_of(package))} go.mod || {is_a_program}",
            "Go package",
            is_per_folder=True,
        )
