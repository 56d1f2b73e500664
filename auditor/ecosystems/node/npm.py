"""Node's command-line tools: what a command does, and what the installer's errors mean."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from auditor.ecosystems.install_words import parse_install
from auditor.ecosystems.node import typescript
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError, error_summary
from auditor.ecosystems.protocol import Ecosystem, Invocation, Releases, Role, SandboxQuery
from auditor.shell import Command

PROGRAMS = frozenset(["bun", "bunx", "node", "npm", "npx", "pnpm", "pnpx", "yarn"])

_TAKES_A_VALUE = ("--registry", "--prefix", "--tag")
_PLAIN_OPTIONS = ("-D", "--dev", "--save-dev", "-S", "--save")
_GLOBAL = frozenset(["-g", "--global", "global"])
_SCRIPTS = (".js", ".mjs", ".cjs")
_FAILURE = re.compile(r"^npm (?:ERR!|error) code (\w+)", re.M)
_KINDS = {
    "E404": ErrorKind.NO_RELEASE,
    "ETARGET": ErrorKind.NO_RELEASE,
    "ERESOLVE": ErrorKind.CONFLICT,
    "EINVALIDTAGNAME": ErrorKind.BAD_REQUIREMENT,
    "EINVALIDPACKAGENAME": ErrorKind.BAD_REQUIREMENT,
    "EBADENGINE": ErrorKind.OTHER_RUNTIME,
    "EBADPLATFORM": ErrorKind.OTHER_RUNTIME,
} | dict.fromkeys(
    "E401 E403 E429 E500 E502 E503 E504 EAI_AGAIN ECONNREFUSED ECONNRESET ENOTFOUND ETIMEDOUT".split(),
    ErrorKind.REGISTRY_DOWN,
)
_WANTED = re.compile(
    r"No matching version found for (\S+?)\.?(?:$| while)|404 +(?:The requested resource )?'(\S+?)(?:@\*)?'", re.M
)
_NOT_FOUND_BY_OTHERS = re.compile(
    r"""ERR_PNPM_(?:NO_MATCHING_VERSION|FETCH_404)(?:(?s:.*?)(?:found\ for\ (\S+)|(\S+)\ is\ not\ in\ the))?
        | Couldn't\ find\ any\ versions\ for\ "(\S+)"\ that\ matches\ "(\S+)"
        | ^error\ .*/([^/\s]+):\ Not\ found""",
    re.M | re.X,
)


def usual_spelling(words: Sequence[str]) -> list[str]:
    name = posixpath.basename(words[0]) if words else ""
    match [name, *words[1:]]:
        case ["npm", "i" | "add", *rest]:
            return ["npm", "install", *rest]
        case ["npm", "-g", *rest] if rest:
            return usual_spelling(["npm", *rest, "-g"])
    return [name, *words[1:]] if name in PROGRAMS else list(words)


def parse_command(node: Ecosystem, command: Command) -> Invocation | None:
    words = usual_spelling(command.words)
    match [word for word in words if word != "global"]:
        case ["npm" | "yarn" | "pnpm" | "bun", "install" | "add" | "i", *arguments]:
            install = parse_install(node, arguments, takes_a_value=_TAKES_A_VALUE, plain=_PLAIN_OPTIONS)
            return install._replace(is_native=words[0] == "npm", is_global=not _GLOBAL.isdisjoint(words))
        case ["node"] | ["node", "-"] if command.here_document is not None:
            return Invocation(node, Role.RUN_CODE, command.here_document)
        case ["node"] if command.is_fed:
            return None
        case ["npm" | "yarn" | "pnpm" | "bun", "create" | "init", kit, *_] if not kit.startswith("-"):
            return Invocation(node, Role.FETCH_AND_RUN, kit, scaffolds=True)
    role, target = _role_of(words) or (None, "")
    scaffolds = role is Role.FETCH_AND_RUN and target.rpartition("/")[2].startswith("create")
    return role and Invocation(node, role, target, scaffolds=scaffolds)


def _role_of(words: list[str]) -> tuple[Role, str] | None:
    operands = [word for word in words[1:] if not word.startswith("-")]
    if words and words[0].endswith(_SCRIPTS):
        return Role.RUN_FILE, words[0]
    if "watch" not in words and (file := _typescript_run_by(words)):
        return Role.RUN_FILE, file
    if not words or words[0] not in PROGRAMS:
        return None
    if words[-1] in ("--watch", "--watchAll") and "serve" not in " ".join(words):
        return Role.WATCH, ""
    match [words[0], *operands]:
        case ["node", code, *_] if {"-e", "-p", "--eval"}.intersection(words):
            return Role.RUN_CODE, code
        case ["node", file, *_] if "--test" not in words:
            return Role.RUN_FILE, file if posixpath.splitext(file)[1] or file == "." else f"{file}.js"
        case ["node"] if len(words) == 1:
            return Role.OPEN_PROMPT, ""
        case [_, "uninstall" | "remove", *_] if words[0] != "npx":
            return Role.UNINSTALL, ""
        case ["npx" | "pnpx" | "bunx", package, *_] | [_, "dlx", package, *_]:
            return Role.FETCH_AND_RUN, package
        case [_] | [_, "init"] | [_, "ci" | "ls" | "list" | "link" | "pkg" | "config", *_] if "--test" not in words:
            return Role.PREPARE, ""
    return Role.FIND_FILES, ""


def _typescript_run_by(words: list[str]) -> str:
    match [word for word in words if word not in ("npx", "pnpm", "yarn", "exec", "run") and word[:1] != "-"]:
        case ["tsx" | "ts-node" | "bun" | typescript.RUNNER, file, *_] if file.endswith((".ts", ".mts", ".cts")):
            return file
    return ""


def parse_error(output: str) -> ParsedError | None:
    error = ParsedError(ErrorKind.UNKNOWN, error_summary(output), language="javascript")
    if "gyp ERR" in output:
        return replace(error, kind=ErrorKind.LACKS_FACILITY, name="what its build needs")
    if missing := _NOT_FOUND_BY_OTHERS.search(output):
        return replace(error, kind=ErrorKind.NO_RELEASE, name=unquote("@".join(filter(None, missing.groups()))))
    if 'The engine "node" is incompatible' in output:
        return replace(error, kind=ErrorKind.OTHER_RUNTIME)
    code = _FAILURE.search(output)
    if not code or code[1] not in _KINDS:
        return None
    wanted = _WANTED.search(output)
    return replace(error, kind=_KINDS[code[1]], name=wanted[1] or wanted[2] if wanted else "")


def held_back(package: str, ask: SandboxQuery) -> str:
    """npm installs a release that needs a newer Node with no more than a warning."""
    manifest = shlex.quote(f"node_modules/{package}/package.json")
    running, _, text = ask(f"node --version && cat {manifest}", b"").partition("\n")
    with suppress(ValueError, KeyError, TypeError):
        installed = json.loads(text)
        lowest = min(int(found) for found in re.findall(r"(?<![\d.<])\d+", installed["engines"]["node"]))
        if lowest > int(running.removeprefix("v").partition(".")[0]):
            return str(installed["version"])
    return ""


def releases(package: str, ask: SandboxQuery) -> Releases | None:
    folder = shlex.quote(f"node_modules/{package}")
    with suppress(ValueError, KeyError, TypeError):
        installed = json.loads(ask(f"cat {folder}/package.json", b""))["version"]
        listed = json.loads(ask(shlex.join(["npm", "view", package, "versions", "--json"]), b""))
        stable = [version for version in listed if "-" not in version]
        notes = ask(
            f"cat {folder}/[Cc][Hh][Aa][Nn][Gg][Ee]*.md {folder}/[Hh][Ii][Ss][Tt]*.md 2>/dev/null | head -c 30000", b""
        )
        return Releases(package, installed, stable[: stable.index(installed)], notes)
    return None
