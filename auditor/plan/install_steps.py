"""Install steps: pages offer several ways to the same end, and not always before the example."""

import shlex

from auditor import shell
from auditor.ecosystems import install_in, invocation_of, invocations_in
from auditor.ecosystems.protocol import Invocation, Role
from auditor.reasons import Guess, Reason, why
from auditor.steps import Step


def choose_among_alternatives(steps: list[Step]) -> list[Step]:
    """Installs each package once: with the sandbox's own installer if the page offers that, else as it first says."""
    commands = {at: step for at, step in enumerate(steps) if step.kind == "command" and not step.skip}
    offers = [(at, install) for at, step in commands.items() if (install := install_in(step.text)) and install.packages]
    programs = {command.program for step in commands.values() for command in shell.commands_in(step.text)}
    chosen = [_with_stand_ins(step) if at in commands else step for at, step in enumerate(steps)]
    installed_at: dict[tuple[str, bool], int] = {}
    for at, install in sorted(offers, key=lambda offer: not offer[1].is_native):
        # A package's command is on the path only after a global install, and its module only after a local one.
        is_apart = install.is_global and not programs.isdisjoint(install.packages)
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
    revised, source_block = [], None
    for step in steps:
        if step.kind == "command" and not step.packages and not step.is_side_track and not step.from_plan:
            if step.block_id == source_block or _is_from_source(step.text):
                source_block, step = step.block_id, step.but(skip=why(Reason.FROM_SOURCE, release.line))
            elif _is_another_installer(shell.first_command(step.text), packages):
                step = step.but(skip=why(Reason.ALTERNATIVE, release.line))
        revised.append(step)
    return revised


def install_first(steps: list[Step]) -> list[Step]:
    """A README often shows off first. The install moves up, with the steps of its section that prepare for it."""
    install = next((step for step in steps if step.packages), None)
    if install is None:
        return steps
    at = steps.index(install)
    early = steps[:at]
    if all(step.skip or _prepares(step) or step.section == install.section != "" for step in early):
        return steps
    moved = [*(step for step in early if _prepares(step) and step.section == install.section), install]
    moved += (step for step in steps[at + 1 :] if step.packages and step.block_id == install.block_id)
    if any(_prepares(step) and not step.skip and step not in moved for step in early):
        return steps
    return [*moved, *(step for step in steps if step not in moved)]


def activates(command: shell.Command) -> bool:
    return command.program in ("source", ".") and command.words[-1].endswith("/activate")


def _with_stand_ins(step: Step) -> Step:
    """The names are the page's own. Only the tool changes, or `sudo` goes, and the rest of the line stays."""
    for command in shell.commands_in(step.text):
        invocation = invocation_of(command)
        is_foreign = invocation and invocation.packages and (not invocation.is_native or "sudo" in command.launchers)
        if invocation and (is_foreign or invocation.stand_in) and command.text in step.text:
            text = step.text.replace(command.text, invocation.stand_in or _with_our_installer(invocation), 1)
            guess = Guess.OTHER_INSTALLER if is_foreign else step.guess
            step = step.but(text=text, lines=step.lines[: text.count("\n") + 1], guess=guess)
    return step


def _with_our_installer(install: Invocation) -> str:
    wanted = shlex.join(requirement.text for requirement in install.requirements)
    return f"{install.ecosystem.installer}{' -g' * install.is_global} {wanted}"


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


def _is_from_source(line: str) -> bool:
    clones = any(command.words[:2] == ("git", "clone") for command in shell.commands_in(line))
    return clones or line.endswith("make install") or any(invocations_in(line, Role.BUILD_FROM_SOURCE))


def _prepares(step: Step) -> bool:
    commands = shell.commands_in(step.text) if step.kind == "command" else ()
    moves = any(
        command.program in ("mkdir", "cd") or activates(command) or "init" in command.words for command in commands
    )
    return moves or bool(commands and any(invocations_in(step.text, Role.MAKE_ENVIRONMENT)))
