"""Rust, with Cargo."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from auditor.ecosystems.compiled import CompiledEcosystem, Row, Shape
from auditor.ecosystems.parsed_error import ParsedError
from auditor.ecosystems.protocol import (
    Example,
    Installation,
    InstallCheck,
    Invocation,
    Needs,
    Repair,
    Requirement,
    SandboxQuery,
    SourceInfo,
)
from auditor.ecosystems.registry import Registry, ask_tool
from auditor.ecosystems.rust import cargo, rust_errors, rust_repairs, rust_source
from auditor.ecosystems.rust.cargo_registry import CargoRegistry
from auditor.shell import Command

_PROGRAMS = ("cargo", "rustc", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver")


class Rust(CompiledEcosystem):
    name = title = "Rust"
    runtime = "cargo"
    installer = "cargo add"
    labels: Mapping[str, str] = MappingProxyType({"rust": name, "rs": name})
    extensions: Mapping[str, tuple[str, ...]] = MappingProxyType({name: ("rs",)})
    programs = frozenset(["cargo", "rustc"])
    comment_mark = "//"
    preamble = ("#!",)
    image = "rust:1-bookworm"
    runtime_pattern = r"rustc?(?=\D{1,16}1\.\d)"
    registry: Registry = CargoRegistry()
    needs = Needs(
        tools=("cargo", "rustc"),
        version_command="cargo --version",
        folders=("{home}/.cargo/bin",),
        variables={
            "CARGO_HOME": "{home}/.cargo",
            # The workspace is held in memory.
            "CARGO_INCREMENTAL": "0",
            "CARGO_PROFILE_DEV_DEBUG": "false",
            "CARGO_NET_RETRY": "1",
            # Otherwise an old compiler gets an old release, which may lack what the page shows.
            "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "allow",
        },
    )
    entry_file = "src/main.rs"
    manifest = "Cargo.toml"
    # The page's reader may have a project of any age. This edition accepts the most of what pages show.
    start_project = "test -f Cargo.toml || cargo init --edition 2021 --vcs none"
    fetch_dependencies = "cargo fetch"
    chatter = re.compile(
        r"""^\ *(?:Compiling|Checking|Finished|Running|Downloading|Downloaded|Updating|Locking|Adding|Blocking)
            \ (?:\S+\ v\d|`|\S+\ .*\b(?:target\(s\)|index|crates?|packages?)\b|crates|waiting\ for\ file).*\n?
          | ^warning:.*\n(?:\ *(?:-->|\d*\ [|+~=-]|\.\.\.).*\n|help:.*\n|note:.*\n)+\n?
          | ^warning:\ `.*generated.*\n?""",
        re.M | re.X,
    )
    reads_arguments = re.compile(r"\bargs(?:_os)?\(|derive\(.*Parser")
    reads_input = re.compile(r"\bstdin\(|\benv::var|\benv!")
    word_for_extras = "feature"

    @property
    def first_install(self) -> str:
        return "cargo init && cargo add"

    def installation(self) -> Installation:
        if not (answer := ask_tool("rustc", "--print", "sysroot")):
            return Installation()
        root = Path(answer)  # It may be a prefix that other programs share.
        libraries = [
            path for name in ("rustlib", "librustc*", "libstd-*", "libLLVM*") for path in root.glob(f"lib/{name}")
        ]
        return Installation([root / "bin" / name for name in _PROGRAMS], libraries)

    def parse_command(self, command: Command) -> Invocation | None:
        return cargo.parse_command(self, command)

    def analyze(self, source: str) -> SourceInfo:
        return rust_source.analyze(source)

    def recognizes(self, text: str) -> bool:
        return bool(re.search(r"^(?:# )?(?:(?:async )?fn main\(|use \w+::.*[;{]$|extern crate \w+;)", text, re.M))

    def shape_of(self, source: str, *, is_named: bool = False) -> Shape:
        return rust_source.shape_of(source, is_named=is_named)

    def as_saved(self, source: str, *, by_itself: bool) -> Sequence[Row]:
        return rust_source.as_saved(source, by_itself=by_itself)

    def place(self, path: str) -> str:
        return path if "/" in path or path == "build.rs" else f"src/{path}"

    def scratch_name(self, stem: str, source: str) -> str:
        return f"examples/{stem}.rs"

    def command_for(self, path: str, source: str, flags: Collection[str]) -> str:
        folder, file = posixpath.split(path)
        option = {"examples": "--example", "bin": "--bin"}.get(posixpath.basename(folder))
        target = f"--quiet {option} {shlex.quote(file.removesuffix('.rs'))}" if option else "--quiet"
        if "should_panic" in flags:
            complaint = "echo 'It does not panic, although its label says that it should.' >&2; false"
            return f"cargo build {target} && if cargo run {target} 2>/dev/null; then {complaint}; fi"
        return f"cargo {'build' if 'no_run' in flags else 'run'} {target}"

    def dependencies_in(self, text: str) -> Sequence[Requirement]:
        return cargo.dependencies_in(text)

    def merged_manifest(self, old: str, addition: str) -> str:
        return cargo.merged_manifest(old, addition)

    def is_standard(self, module: str) -> bool:
        return self.package_of(module) in rust_source.STANDARD

    def package_of(self, module: str) -> str:
        return module.partition("::")[0]

    def parse_error(self, output: str) -> ParsedError | None:
        return rust_errors.parse_error(output)

    def find_import(self, name: str, example: Example, ask: SandboxQuery) -> str:
        return rust_repairs.find_import(example, ask)

    def held_back(self, package: str, error: ParsedError, ask: SandboxQuery) -> str:
        return cargo.held_back(package, ask) if package else ""

    def repairs(self, error: ParsedError, example: Example, ask: SandboxQuery | None) -> Iterator[Repair]:
        return rust_repairs.by_looking(error, example, ask) if ask else rust_repairs.from_the_error(error, example)

    def stub(self, source: str, words: str) -> str:
        printing = f'print!("{{}}", r###"{words}"###); std::process::exit(0);'
        return re.sub(r"\bfn main\(\)[^{]*\{", lambda start: start[0] + printing, source, count=1)

    def install_check(self, package: str) -> InstallCheck:
        name = shlex.quote(package.replace("-", "."))
        return InstallCheck(
            f"grep -w {name} Cargo.toml || cargo install --list | grep -w {name}", "crate", is_per_folder=True
        )
