"""Reads Cargo's command line and its manifest."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Any

import tomli_w

from auditor.ecosystems.install_words import parse_requirement
from auditor.ecosystems.protocol import Ecosystem, Invocation, Requirement, Role, SandboxQuery
from auditor.reasons import Reason, why
from auditor.shell import Command

_TAKES_A_VALUE = frozenset(
    """-F -j -o -p --bin --branch --config --crate-type --edition --example --features --git --index --jobs --name
    --package --path --profile --registry --rename --rev --root --tag --target --vcs --vers --version""".split()
)
_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
_VERSION = re.compile(r"(?:[\s,=<>^~]*(?:\d+|\*)(?:\.(?:\d+|[*x]))*(?:[-+][\w.]+)*)+")
_HELD_BACK = re.compile(r"ignoring \S+@(\S+) \(which requires rustc")


def parse_command(rust: Ecosystem, command: Command) -> Invocation | None:
    if command.program == "rustup" or (command.program in ("curl", "wget") and "rustup" in command.text):
        return Invocation(rust, Role.PREPARE, obstacle=why(Reason.NEEDS_TOOL, "rustup"))
    words = list(takewhile("--".__ne__, command.words))
    operands = [word for before, word in pairwise(words) if word[:1] not in "-+" and before not in _TAKES_A_VALUE]
    if command.program == "rustc":
        return Invocation(rust, Role.BUILD, operands[0]) if operands else Invocation(rust, Role.PREPARE)
    if command.program != "cargo":
        return None
    invocation = _of_cargo(rust, words, operands) if operands else Invocation(rust, Role.PREPARE)
    needs_rustup = invocation and words[1:] and words[1].startswith("+")
    return invocation._replace(obstacle=why(Reason.NEEDS_TOOL, "rustup")) if invocation and needs_rustup else invocation


def _of_cargo(rust: Ecosystem, words: list[str], operands: list[str]) -> Invocation | None:
    verb, *names = operands
    options = dict(pairwise(part for word in words for part in (word.split("=", 1) if word[:1] == "-" else [word])))
    match verb:
        case "add" | "install" | "binstall" if "--path" in options or "--git" in options:
            return Invocation(rust, Role.BUILD_FROM_SOURCE, is_global=verb != "add")
        case "add" | "install":
            features = options.get("--features") or options.get("-F")
            wanted = (
                each._replace(extras=f"[{features}]" * bool(features)) for each in map(parse_requirement, names) if each
            )
            is_plain = all(word == "--locked" for word in words if word.startswith("-"))
            return Invocation(
                rust, Role.INSTALL, requirements=tuple(wanted), is_global=verb == "install", is_plain=is_plain
            )
        case "binstall":
            return Invocation(rust, Role.PREPARE, obstacle=why(Reason.NEEDS_TOOL, "cargo-binstall"))
        case "new" | "init":
            return Invocation(rust, Role.MAKE_ENVIRONMENT, "".join(names[:1]).strip("."))
        case "run" | "r" | "build" | "b" | "check":
            named = [
                f"{folder}/{options[key]}.rs"
                for key, folder in (("--example", "examples"), ("--bin", "src/bin"))
                if key in options
            ]
            target = named[0] if named else "src/main.rs"
            build = shlex.join("build" if word == verb else word for word in words if word not in names)
            return (
                Invocation(rust, Role.RUN_PROJECT, target, build=build)
                if verb[0] == "r"
                else Invocation(rust, Role.BUILD, target)
            )
        case "test" | "t":
            return Invocation(rust, Role.FIND_FILES, build=shlex.join([*words, "--no-run"]))
        case "bench" | "clippy" | "doc" | "fmt":
            return Invocation(rust, Role.BUILD)
        case "fetch" | "update":
            return Invocation(rust, Role.INSTALL)
        case "uninstall":
            return Invocation(rust, Role.UNINSTALL)
        case "watch":
            return Invocation(rust, Role.WATCH)
    return None


def dependencies_in(text: str) -> Sequence[Requirement]:
    """A version that only stands for one is left as the requirement's `text`."""
    with suppress(ValueError, AttributeError):
        manifest = _parsed(text)
        wanted = [(name, _as_table(value)) for table in _TABLES for name, value in manifest.get(table, {}).items()]
        return [_requirement(name, keys) for name, keys in wanted]
    return ()


def merged_manifest(old: str, addition: str) -> str:
    """A dependency that is given again keeps the features that it had, since earlier examples may need them."""
    manifest = tomllib.loads(old)
    for table, keys in _parsed(addition).items():
        known: Any = manifest.get(table)
        for name in keys.keys() & known.keys() if table in _TABLES and isinstance(keys, dict) and known else ():
            if features := _as_table(known[name]).get("features"):
                keys[name] = _as_table(keys[name])
                keys[name]["features"] = list(dict.fromkeys([*features, *keys[name].get("features", ())]))
        manifest[table] = known | keys if isinstance(known, dict) and isinstance(keys, dict) else keys
    return tomli_w.dumps(manifest)


def held_back(package: str, ask: SandboxQuery) -> str:
    """`cargo add` passes over releases that need a later compiler."""
    probe = f"cd $(mktemp -d) && cargo init -q --name probe --vcs none && cargo add {shlex.quote(package)} 2>&1"
    return "".join(_HELD_BACK.findall(ask(probe, b""))[:1])


def _parsed(text: str) -> dict[str, Any]:
    """Pages often show only the lines to put under `[dependencies]`."""
    lines = [line for line in text.split("\n") if line.strip() not in ("...", "…")]
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    return tomllib.loads("\n".join(lines if first.startswith("[") else ["[dependencies]", *lines]))


def _as_table(dependency: Any) -> dict[str, Any]:
    return dependency if isinstance(dependency, dict) else {"version": dependency}


def _requirement(name: str, keys: dict[str, Any]) -> Requirement:
    version = str(keys.get("version", "*"))
    is_real = _VERSION.fullmatch(version) and not keys.keys() & {"path", "workspace"}
    return Requirement(
        name if is_real else str(keys.get("path", version)),
        name.lower().replace("_", "-"),
        version=f"@{version}" * bool(is_real),
    )
