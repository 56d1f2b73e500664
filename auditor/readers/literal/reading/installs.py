"""Install steps: pages offer several ways to the same end, and not always before the example."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from auditor.instruction import Instruction
from auditor.journey.run_events import CommandRan
from auditor.readers.literal.reading.snippet import skipped
from auditor.readers.literal.shell_source import (
    PACKAGE_MANAGERS,
    SYSTEM_INSTALLERS,
    program_of,
    steps_of,
    word_set,
    words_of,
)
from auditor.reasons import Reason, why

_INSTALLERS = {
    "python": r"(?P<native>(?:python[\d.]* -m )?pip[\d.]*) install"
    r"|(?:uv pip|uv tool|pipx|pipenv) install|(?:uv|poetry|pdm) add",
    "javascript": r"(?P<native>npm) (?:-g )?(?:install|i|add)|(?:yarn(?: global)?|pnpm|bun) (?:add|install|i)",
}
_TAKES_A_VALUE = word_set(
    "-r --requirement -c --constraint -i --index-url --extra-index-url -f --find-links -t --target --python --group "
    "--no-binary --only-binary --registry --prefix --tag --index"
)
_TOOLING = PACKAGE_MANAGERS | {"setuptools", "wheel", "virtualenv"}
_PLAIN_OPTIONS = word_set("-D --save-dev -S --save -U --upgrade")
_REQUIREMENT = re.compile(r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?P<extras>\[[\w, .-]+\])?(?:\s*[=<>~!@][^/:]*)?")
_ARCHIVE = re.compile(r".*\.(whl|zip|tgz|gz|txt)")
_SOURCE_STEP = re.compile(r"git clone |python[\d.]* setup\.py |(poetry|pdm) install|uv sync|make install")
_PREPARES = re.compile(r"\b(venv|virtualenv|activate|mkdir|cd|init)\b")


class Install(NamedTuple):
    language: str
    native: bool
    """By pip or npm, which every sandbox has."""
    requirements: tuple[str, ...]
    """From a registry, as the page wrote them. Installers and build tools are left out."""
    from_source: bool

    @property
    def packages(self) -> tuple[str, ...]:
        return tuple(map(_name_of, self.requirements))


def install_in(command: str) -> Install | None:
    for step in steps_of(command) if re.search(r"\b(install|add|i)\b", command) else []:
        words = words_of(step)
        for language, pattern in _INSTALLERS.items():
            if installer := re.match(rf"(?:{pattern})(?: |$)", " ".join(words)):
                rest = words[len(installer[0].split()) :]
                targets = [
                    word
                    for previous, word in zip(["", *rest], rest, strict=False)
                    if not word.startswith("-") and previous not in _TAKES_A_VALUE
                ]
                named = tuple(word for word in targets if _REQUIREMENT.fullmatch(word) and not _ARCHIVE.fullmatch(word))
                wanted = tuple(word for word in named if _name_of(word) not in _TOOLING)
                return Install(language, bool(installer["native"]), wanted, from_source=len(named) < len(targets))
    return None


def packages_fetched_by(command: str) -> tuple[str, ...]:
    """What it would take from a registry, to install or to run on the spot."""
    if install := install_in(command):
        return install.packages
    match [word for word in words_of(command) if not word.startswith("-")]:
        case ["npx" | "uvx" | "bunx", name, *_] | ["pipx", "run", name, *_] | [_, "dlx", name, *_]:
            return (_name_of(name),) if _REQUIREMENT.fullmatch(name) and "." not in _name_of(name) else ()
    return ()


def installed_by_setup(commands: Iterable[CommandRan]) -> list[str]:
    installs = (install_in(ran.command) for ran in commands if ran.actor == "setup")
    return [package for install in installs if install for package in install.packages]


def only_asks_for(step: Instruction, packages: list[str]) -> bool:
    """It names no version, extra or option that could be wrong, so all it could do is replace what is there."""
    named = [word for word in words_of(step.text)[2:] if word not in _PLAIN_OPTIONS]
    return bool(step.packages) and all(word.lower() in packages for word in named)


def use_venv_for_virtualenv(instructions: list[Instruction]) -> list[Instruction]:
    """Pages take `virtualenv` for granted. What comes with Python makes the same folder."""
    revised = []
    for step in instructions:
        match words_of(step.text) if step.kind == "command" else []:
            case ["virtualenv", folder] if re.fullmatch(r"[\w.~][\w./-]*", folder):
                step = step.model_copy(update={"text": f"python3 -m venv {folder}"})
        revised.append(step)
    return revised


def choose_among_alternatives(instructions: list[Instruction]) -> list[Instruction]:
    """Each package is installed once: by the first pip or npm command that names it, else by the first of any kind."""
    offers = [
        (index, install)
        for index, step in enumerate(instructions)
        if step.kind == "command" and not step.skip and (install := install_in(step.text)) and install.packages
    ]
    chosen = list(instructions)
    installed_at: dict[str, int] = {}
    for index, install in sorted(offers, key=lambda offer: not offer[1].native):
        step = instructions[index]
        wanted = [_name_of(requirement, extras=True) for requirement in install.requirements]
        if all(name in installed_at for name in wanted) and not _follows_new_environment(instructions, index):
            chosen[index] = skipped(step, why(Reason.ALTERNATIVE, installed_at[wanted[0]]))
        else:
            installed_at |= dict.fromkeys([*wanted, *install.packages], step.line)
            chosen[index] = _as_the_sandbox_can(step, install)
    return chosen


def skip_unknown_installers(instructions: list[Instruction]) -> list[Instruction]:
    """`anytool install acme` is one more way to get what `pip install acme` has got."""
    lines = {package: step.line for step in instructions for package in step.packages}
    revised = []
    for step in instructions:
        match words_of(step.text) if step.kind == "command" and not step.packages else []:
            case [_, "install" | "add", package] if package in lines:
                step = skipped(step, why(Reason.ALTERNATIVE, lines[package]))
        revised.append(step)
    return revised


def skip_other_installers(instructions: list[Instruction]) -> list[Instruction]:
    """`brew install acme` is an alternative too. What `apt` installs may be a prerequisite instead."""
    release = next((step for step in instructions if step.packages), None)
    revised = []
    for step in instructions:
        tool = step.skip.detail if step.skip and step.skip.reason is Reason.NEEDS_TOOL else ""
        names_it = release and any(name in step.text.lower() for name in release.packages)
        if release and tool in SYSTEM_INSTALLERS and (names_it or not tool.startswith("apt")):
            step = step.model_copy(update={"skip": why(Reason.ALTERNATIVE, release.line)})
        revised.append(step)
    return revised


def skip_source_installs(instructions: list[Instruction]) -> list[Instruction]:
    """Where a release is on offer, building from source is the other way, and so is the rest of that block."""
    release = next((step for step in instructions if step.packages), None)
    if release is None:
        return instructions
    revised, source_block = [], None
    for step in instructions:
        if step.kind == "command" and not step.packages and (step.block == source_block or _is_from_source(step.text)):
            source_block = step.block
            step = skipped(step, why(Reason.FROM_SOURCE, release.line))
        revised.append(step)
    return revised


def install_first(instructions: list[Instruction]) -> list[Instruction]:
    """A README often shows off first. The install moves up, with the steps of its section that prepare for it."""
    install = next((step for step in instructions if step.packages), None)
    if install is None:
        return instructions
    at = instructions.index(install)
    early = instructions[:at]
    if all(step.skip or _prepares(step) or step.section == install.section != "" for step in early):
        return instructions
    moved = [*(step for step in early if _prepares(step) and step.section == install.section), install]
    moved += (step for step in instructions[at + 1 :] if step.packages and step.block == install.block)
    if any(_prepares(step) and not step.skip and step not in moved for step in early):
        return instructions
    return [*moved, *(step for step in instructions if step not in moved)]


def _as_the_sandbox_can(step: Instruction, install: Install) -> Instruction:
    """The names are the page's own; only the installer changes, or `sudo` goes."""
    change: dict[str, object] = {"packages": install.packages}
    if not install.native or step.text.startswith("sudo "):
        installer = "pip install" if install.language == "python" else "npm install"
        is_global = install.language == "javascript" and re.search(r"\s(-g|--global|global)\b", step.text)
        words = [installer, *(["-g"] if is_global else []), *(f"'{wanted}'" for wanted in install.requirements)]
        guess = f"We ran `{installer}` in place of the page's `{step.text.split()[0]}`."
        change |= {"text": " ".join(words), "lines": (step.line,), "guess": guess}
    return step.model_copy(update=change)


def _follows_new_environment(instructions: list[Instruction], index: int) -> bool:
    for step in reversed(instructions[:index]):
        if step.kind == "command" and not step.skip:
            if install_in(step.text):
                return False
            if "/activate" in step.text:
                return True
    return False


def _is_from_source(command: str) -> bool:
    install = install_in(command)
    return bool(_SOURCE_STEP.match(" ".join(words_of(command)))) or bool(install and install.from_source)


def _prepares(step: Instruction) -> bool:
    return step.kind == "command" and bool(_PREPARES.search(step.text)) and program_of(step.text) != "echo"


def _name_of(requirement: str, *, extras: bool = False) -> str:
    parts = _REQUIREMENT.fullmatch(requirement)
    assert parts
    return parts["name"].lower().replace("_", "-") + ((parts["extras"] or "") if extras else "")
