"""Install steps: pages offer several ways to the same end, and not always before the example."""

from auditor import shell
from auditor.ecosystems import (
    COMPILED,
    ECOSYSTEMS,
    KNOWN_PROGRAMS,
    PROVIDED_PROGRAMS,
    install_in,
    invocation_of,
    invocations_in,
    scaffolds,
)
from auditor.ecosystems.protocol import Invocation, Role
from auditor.reasons import Reason, why
from auditor.steps import Step
from auditor.text import words_in

_GET_AN_ARCHIVE = ("curl", "tar", "unzip", "wget")
_MANIFESTS = {name for each in ECOSYSTEMS if each.packager for name in each.packager.manifests}


def choose_among_alternatives(steps: list[Step]) -> list[Step]:
    """Installs each package once: with the tool that the page goes on to use, else with the language's own."""
    commands = {at: step for at, step in enumerate(steps) if step.kind == "command" and not step.skip}
    offers = [(at, install) for at, step in commands.items() if (install := install_in(step.text)) and install.packages]
    programs = {command.program for step in commands.values() for command in shell.commands_in(step.text)}
    chosen = [_without_sudo(step) if at in commands else step for at, step in enumerate(steps)]
    installed_at: dict[tuple[str, bool], int] = {}
    runs_a_package = any(program.isidentifier() or "-" in program for program in programs - KNOWN_PROGRAMS)
    runners = {shell.first_command(step.text).program for step in commands.values() if " run " in step.text[:12]}

    def rank(offer: tuple[int, Invocation]) -> tuple[bool, bool]:
        return shell.first_command(steps[offer[0]].text).program not in runners, not offer[1].is_native

    for at, install in sorted(offers, key=rank):
        # A package's command is on the path only after a global install, and its module only after a local one.
        is_apart = install.is_global and install.is_native and runs_a_package
        is_apart |= install.is_global and install.ecosystem in COMPILED
        wanted = [(requirement.name + requirement.extras, is_apart) for requirement in install.requirements]
        does_more = any(invocation_of(command) != install for command in shell.commands_in(steps[at].text))
        if all(name in installed_at for name in wanted) and not does_more and not _follows_new_environment(steps, at):
            chosen[at] = steps[at].but(skip=why(Reason.ALTERNATIVE, installed_at[wanted[0]]))
        else:
            installed_at |= dict.fromkeys([*wanted, *((name, is_apart) for name in install.packages)], steps[at].line)
            every = invocations_in(steps[at].text, Role.INSTALL)
            chosen[at] = chosen[at].but(packages=tuple(name for each in every for name in each.packages))
    return chosen


def skip_other_ways(steps: list[Step]) -> list[Step]:
    """Where a release is on offer, another installer or a build from source is an alternative."""
    release = next((step for step in steps if step.packages), None)
    if release is None:
        return steps
    packages = {package for step in steps for package in step.packages}
    built = {step.block_id for step in steps if step.kind == "command" and _is_from_source(step)}
    revised, source_block, has_own_project = [], None, False
    for step in steps:
        has_own_project |= step.path in _MANIFESTS and not step.skip
        installs_it = has_own_project and step.kind == "command" and "." in shell.first_command(step.text).operands
        if step.kind == "command" and not (step.packages or step.is_side_track or step.from_plan or installs_it):
            gets_it = step.block_id in built and shell.first_command(step.text).program in _GET_AN_ARCHIVE
            if step.block_id == source_block or gets_it or _is_from_source(step):
                source_block, step = step.block_id, step.but(skip=why(Reason.FROM_SOURCE, release.line))
            elif not _is_the_toolchains(step) and _is_another_installer(shell.first_command(step.text), packages):
                step = step.but(skip=why(Reason.ALTERNATIVE, release.line))
        revised.append(step)
    return revised


def skip_getting_tools(steps: list[Step]) -> list[Step]:
    """A page may first have its reader get an installer that the sandbox provides, in a way that only works outside."""
    revised = []
    for step in steps:
        commands = shell.commands_in(step.text) if step.kind == "command" and not step.from_plan else ()
        is_a_download = len(commands) == 2 and commands[0].program in ("curl", "wget") and commands[1].is_fed
        is_a_getter = len(commands) == 1 and commands[0].program in {"corepack", *shell.SYSTEM_INSTALLERS}
        named = words_in(step.text.replace("-", " ")) & PROVIDED_PROGRAMS.keys()
        # On the tool's own page, getting it is what is to be tested.
        is_a_means = step.text == "corepack enable" or (named and any(each.packages for each in steps))
        is_provided = (is_a_download or is_a_getter) and is_a_means and not step.is_side_track
        revised.append(step.but(skip=why(Reason.TOOL_PROVIDED)) if is_provided else step)
    return revised


def install_first(steps: list[Step]) -> list[Step]:
    """A README often shows off first. The install moves up, with the steps of its section that prepare for it."""
    install = next((step for step in steps if step.packages), None)
    if install is None:
        return steps
    at = steps.index(install)
    early = steps[:at]
    if any(step.kind == "command" and not step.skip and scaffolds(step.text) for step in early):
        return steps
    if all(step.skip or _prepares(step) or step.section == install.section != "" for step in early):
        return steps
    moved = [*(step for step in early if _prepares(step) and step.section == install.section), install]
    moved += (step for step in steps[at + 1 :] if step.packages and step.block_id == install.block_id)
    if any(_prepares(step) and not step.skip and step not in moved for step in early):
        return steps
    return [*moved, *(step for step in steps if step not in moved)]


def activates(command: shell.Command) -> bool:
    return command.program in ("source", ".") and command.words[-1].endswith("/activate")


def makes_a_project(step: Step) -> bool:
    commands = shell.commands_in(step.text) if step.kind == "command" and not step.skip else ()
    return any(invocation_of(each) and each.words[1:2] in (("init",), ("new",), ("venv",)) for each in commands)


def _without_sudo(step: Step) -> Step:
    """A sandbox has no root, and its installers need none."""
    for command in shell.commands_in(step.text):
        if command.launchers[:1] == ("sudo",) and invocation_of(command):
            launched = command.text[: command.text.find(command.program, len("sudo"))]
            step = step.but(text=step.text.replace(command.text, command.text.removeprefix(launched), 1))
    return step


def _is_another_installer(command: shell.Command, packages: set[str]) -> bool:
    """What `apt` installs may be a prerequisite instead, unless it is the same package."""
    names_it = any(package in word.lower() for word in command.operands[1:] for package in packages)
    if command.program in shell.SYSTEM_INSTALLERS:
        return names_it or not command.program.startswith("apt")
    return command.words[1:2] in (("install",), ("add",)) and command.operands[-1] in packages


def _follows_new_environment(steps: list[Step], at: int) -> bool:
    for step in reversed(steps[:at]):
        if step.kind == "command" and not step.skip:
            if install_in(step.text):
                return False
            if any(command.program == "cd" or activates(command) for command in shell.commands_in(step.text)):
                return True
    return False


def _is_the_toolchains(step: Step) -> bool:
    """True for a command of the compiled language that the page is about. Any other's is skipped by now."""
    is_lacking = step.skip is not None and step.skip.reason is Reason.NEEDS_TOOL
    return not is_lacking and any(shell.first_command(step.text).program in each.programs for each in COMPILED)


def _is_from_source(step: Step) -> bool:
    line = step.text
    builds = (
        each for each in invocations_in(line, Role.BUILD_FROM_SOURCE) if each.ecosystem not in COMPILED or not step.skip
    )
    clones = any(command.words[:2] == ("git", "clone") for command in shell.commands_in(line))
    return clones or line.endswith("make install") or any(builds)


def _prepares(step: Step) -> bool:
    commands = shell.commands_in(step.text) if step.kind == "command" else ()
    moves = any(
        command.program in ("mkdir", "cd") or activates(command) or "init" in command.words for command in commands
    )
    return moves or makes_a_project(step) or bool(commands and any(invocations_in(step.text, Role.MAKE_ENVIRONMENT)))
