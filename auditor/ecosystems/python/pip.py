"""Python's command-line tools: what a command does, and what the installer's errors mean."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from auditor.ecosystems.install_words import parse_install
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError, error_summary, facility_lacked
from auditor.ecosystems.protocol import Ecosystem, Invocation, Releases, Role, SandboxQuery
from auditor.ecosystems.python.python_tools import PROJECTS
from auditor.shell import Command

PROGRAMS = frozenset(
    "ipython jupyter pdm pip pip3 pipenv pipx poetry pytest python python3 tox uv uvx virtualenv".split()
)

PIP = '$(python3 -c "import pip" 2>/dev/null && echo python3 -m pip || echo pip --python "$(type -P python3)")'
"""Bash for pip in the active environment, which has none of its own if uv made it."""
_TAKES_A_VALUE = frozenset(
    """-r --requirement -c --constraint -i --index-url --extra-index-url -f --find-links -t --target
    --python --group --no-binary --only-binary --prefix --index --retries""".split()
)
_PLAIN_OPTIONS = ("-U", "--upgrade")
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_MODULE_AND_OBJECT = re.compile(r"([A-Za-z_]\w*):[A-Za-z_]\w*(\(\))?")
_FAILURES = {
    ErrorKind.REGISTRY_DOWN: re.compile(
        r"Retrying \(Retry|Could not fetch URL \S+ (?!404)|ReadTimeout|HTTP error (5\d\d|429|40[13])"
        r"|cause: Failed to fetch|All attempts to connect"
    ),
    ErrorKind.OTHER_RUNTIME: re.compile(
        r"requires a different Python|Requires-Python(?s:.*)from versions: none"
        r"|does not satisfy Python|supported Python range|No interpreter found"
    ),
    ErrorKind.CONFLICT: re.compile(r"ResolutionImpossible"),
    ErrorKind.NO_RELEASE: re.compile(
        r"(?:No matching distribution found for|Because there is no version of|Because(?= \S+ was not found in)"
        r"|Could not find a matching version of package) (?P<name>\S+)"
    ),
    ErrorKind.BAD_REQUIREMENT: re.compile(r"Invalid requirement"),
}
_FAILED_BUILD = re.compile(r"subprocess-exited-with-error|Failed (to build|building wheel)|externally-managed-env")
_SCRIPT_AT_FAULT = re.compile(r"setup command: |SyntaxError: |FileNotFoundError: ")
_PUBLISHED = re.compile(r"from versions: ([^)]*)\)")
_INSTALLED_AND_LATEST = re.compile(r"INSTALLED:\s*(\S+)\s+LATEST:\s*(\S+)")
_DESCRIBE = """
import sys
from importlib import metadata
wanted = sys.argv[1].lower().replace("-", "_")
for each in metadata.distributions():
    files = each.files or ()
    modules = {file.parts[0].partition(".")[0].lower() for file in files}
    if wanted in modules or wanted == each.metadata["Name"].lower().replace("-", "_"):
        print(each.metadata["Name"], each.version)
        for file in files:
            if file.name == "METADATA" or file.stem.upper() in ("CHANGELOG", "CHANGES", "HISTORY", "NEWS"):
                print(file.read_binary().decode(errors="replace")[:20000])
        break
"""


def usual_spelling(words: Sequence[str]) -> list[str]:
    name = posixpath.basename(words[0]) if words else ""
    if versioned := _VERSIONED.fullmatch(name):
        name = versioned[1]
    match [name, *words[1:]]:
        case ["python", "-u", *rest]:
            return usual_spelling(["python", *rest])
        case ["python", "-m", "pip" | "pytest" | "virtualenv" as tool, *rest]:
            return [tool, *rest]
    return [name, *words[1:]] if name in PROGRAMS else list(words)


def parse_command(python: Ecosystem, command: Command) -> Invocation | None:
    words = usual_spelling(command.words)
    match words:
        case ["pip", "install", *arguments]:
            return parse_install(python, arguments, takes_a_value=_TAKES_A_VALUE, plain=_PLAIN_OPTIONS)
        case (
            ["uv", "pip" | "tool", "install", *arguments]
            | ["pipx" | "pipenv", "install", *arguments]
            | ["pipx", "inject", _, *arguments]
            | ["uv" | "poetry" | "pdm", "add", *arguments]
        ):
            install = parse_install(python, arguments, takes_a_value=_TAKES_A_VALUE, plain=("--dev",))
            if is_global := words[0] == "pipx" or words[1] == "tool":
                return install._replace(is_native=False, is_global=is_global)
            return install._replace(is_native=False, project=PROJECTS["uv pip" if words[1] == "pip" else words[0]])
        case ["uv" | "poetry" | "pdm" | "pipenv", "run", *inner] if inner:
            inner = ["python", *inner] if inner[0].endswith(".py") else inner
            return parse_command(python, replace(command, words=tuple(inner)))
        case ["python"] | ["python", "-"] if command.here_document is not None:
            return Invocation(python, Role.RUN_CODE, command.here_document)
        case ["python"] if command.is_fed:
            return None
    role, target = _role_of(words) or _file_loaded_by(command) or (None, "")
    return role and Invocation(python, role, target)


def _role_of(words: list[str]) -> tuple[Role, str] | None:
    operands = [word for word in words[1:] if not word.startswith("-")]
    match words:
        case ["pip" | "pipx", "uninstall", *_]:
            return Role.UNINSTALL, ""
        case ["python", "-m", "venv", *_, folder] | ["virtualenv", *_, folder] | ["uv", "venv", *_, folder]:
            return Role.MAKE_ENVIRONMENT, folder
        case ["uv", "venv"]:
            return Role.MAKE_ENVIRONMENT, ".venv"
        case ["python", "setup.py", *_] | ["poetry" | "pdm", "install", *_] | ["uv", "sync", *_]:
            return Role.BUILD_FROM_SOURCE, ""
        case (
            ["pip", *_]
            | ["python", "--version" | "-V"]
            | ["uv" | "poetry" | "pdm", "init" | "new" | "venv" | "pip", *_]
        ):
            return Role.PREPARE, ""
        case ["python" | "ipython"] | ["jupyter", *_] | [_, "shell"] if words[0] in PROGRAMS:
            return Role.OPEN_PROMPT, ""
        case ["python", "-c", code, *_]:
            return Role.RUN_CODE, code
        case ["pytest" | "tox", *_] | ["python", "-m", "unittest", *_]:
            return Role.FIND_FILES, ""
        case ["uvx", *_] | ["pipx", "run", _, *_] if operands:
            return Role.FETCH_AND_RUN, operands[words[0] == "pipx" and len(operands) > 1]
        case ["python", *_] if (
            operands and operands[0].endswith(".py") and "-m" not in words[: words.index(operands[0])]
        ):
            return Role.RUN_FILE, operands[0]
    return (Role.RUN_FILE, words[0]) if words and words[0].endswith(".py") else None


def _file_loaded_by(command: Command) -> tuple[Role, str] | None:
    """For a tool that is given a program: as `run FILE`, as `--app MODULE`, or as `MODULE:OBJECT`."""
    words = [part for word in (*command.variables, *command.words) for part in word.split("=", 1)]
    for previous, word in zip(["", *words], words, strict=False):
        if previous in ("run", "dev") and word.endswith(".py"):
            return Role.LOAD_FILE, word
        if previous == "--app" or previous.endswith("_APP"):
            return Role.LOAD_FILE, f"{word.partition(':')[0].removesuffix('.py')}.py"
        if (found := _MODULE_AND_OBJECT.fullmatch(word)) and any(each.endswith("corn") for each in words):
            return Role.LOAD_FILE, f"{found[1]}.py"
    return None


def parse_error(output: str) -> ParsedError | None:
    error = ParsedError(ErrorKind.UNKNOWN, error_summary(output), language="python")
    for kind, pattern in _FAILURES.items():
        if found := pattern.search(output):
            published = [version for listed in _PUBLISHED.findall(output) for version in listed.split(", ")]
            releases = tuple(version for version in published if version.replace(".", "").isdigit())
            return replace(error, kind=kind, name=found.groupdict().get("name", ""), suggestions=releases)
    if not _FAILED_BUILD.search(output):
        return None
    if _SCRIPT_AT_FAULT.search(output) and not facility_lacked(output):
        return replace(error, kind=ErrorKind.BROKEN_BUILD)
    return replace(error, kind=ErrorKind.LACKS_FACILITY, name=facility_lacked(output) or "what its build needs")


def registry_question(package: str) -> str:
    """pip says the same of a name that does not exist as of an index that is down, unless it is asked for more."""
    question = f"{PIP} index versions -vv {shlex.quote(package)}"
    return f"{question} 2>&1 | grep -i -m 3 -e 'could not fetch' -e 'different python'"


def held_back(package: str, ask: SandboxQuery) -> str:
    """pip takes an older release without a word when the latest needs a newer Python."""

    def versions(*options: str) -> tuple[str, ...]:
        answer = ask(f"{PIP} index versions {shlex.join([*options, package])}", b"")
        found = _INSTALLED_AND_LATEST.search(answer)
        return found.groups() if found else ("", "")

    installed, latest = versions("--ignore-requires-python")
    return latest if installed != latest and versions() == (installed, installed) else ""


def releases(name: str, ask: SandboxQuery) -> Releases | None:
    first, _, notes = ask(shlex.join(["python3", "-c", _DESCRIBE, name]), b"").partition("\n")
    if len(first.split()) != 2:
        return None
    package, installed = first.split()
    listed = ask(f"PIP_CONSTRAINT= {PIP} index versions {shlex.quote(package)}", b"").partition("Available versions: ")[
        2
    ]
    published = listed.partition("\n")[0].split(", ")[::-1]
    earlier = published[: published.index(installed)] if installed in published else []
    return Releases(package.lower().replace("_", "-"), installed, earlier, notes)
