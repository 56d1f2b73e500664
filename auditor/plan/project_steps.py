"""The steps that a page in a compiled language takes for granted: making a project, and running what it shows."""

import posixpath
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile

from auditor import shell
from auditor.ecosystems import (
    COMPILED,
    analyze,
    compiled_ecosystem_of,
    compiled_invocations_in,
    ecosystem_of,
    ecosystem_of_manifest,
    invocations_in,
)
from auditor.ecosystems.compiled import CompiledEcosystem, Shape
from auditor.ecosystems.protocol import Role
from auditor.plan.main_path import is_example
from auditor.plan.placeholders import says_it_omits
from auditor.plan.programs import until_replaced
from auditor.reasons import Reason, why
from auditor.steps import Step

_USES_THE_CODE = (Role.RUN_PROJECT, Role.BUILD, Role.FIND_FILES)
_ABOUT_ITS_RUN = ("shown", "answers", "is_server", "should_fail", "must_match", "warning")
_NOT_TO_RUN = frozenset(["compile_fail", "ignore"])
_SCAFFOLDS = frozenset(["clone", "create", "gen", "generate", "init", "new"])


def toolchain_of(steps: Sequence[Step]) -> CompiledEcosystem | None:
    """Returns the compiled language whose page these steps are from."""
    if toolchain := next(filter(None, (compiled_ecosystem_of(step.language) for step in steps)), None):
        return toolchain
    taken = [step for step in steps if not step.skip]
    lines = [step.text for step in taken if step.kind == "command"]
    # An entry of the plan may have any page run one of its commands.
    installs = (each for line in lines for each in invocations_in(line, Role.INSTALL) if each.packages)
    if any(each.ecosystem not in COMPILED for each in installs) or any(ecosystem_of(step.language) for step in taken):
        return None
    names = (each.ecosystem.name for line in lines for each in compiled_invocations_in(line))
    manifests = (ecosystem_of_manifest(step.path) for step in taken if step.packages)
    return next(filter(None, chain(map(compiled_ecosystem_of, names), manifests)), None)


def complete_project(steps: list[Step]) -> list[Step]:
    if not (toolchain := toolchain_of(steps)):
        return steps
    steps = _skip_runs_of_nothing(steps, toolchain)
    needing = [step for step in steps if _needs_a_project(step)]
    if making := next((step for step in steps if Role.MAKE_ENVIRONMENT in _roles(step)), None):
        steps = _after_making(steps, making, needing)
    elif needing:
        at = steps.index(needing[0])
        steps = [*steps[:at], _implied(needing[0], toolchain.start_project, path="", scratch=False), *steps[at:]]
    return _with_runs(list(_with_fetches(_in_their_folders(steps), toolchain)), toolchain)


def _roles(step: Step) -> set[Role]:
    is_run = step.kind == "command" and not step.skip
    return {each.role for each in compiled_invocations_in(step.text) if not each.is_global} if is_run else set()


def _needs_a_project(step: Step) -> bool:
    is_a_file = (
        step.kind == "file"
        and not step.skip
        and (compiled_ecosystem_of(step.language) or ecosystem_of_manifest(step.path))
    )
    return bool(is_a_file or _roles(step) & {Role.INSTALL, *_USES_THE_CODE})


def _implied(origin: Step, text: str, **keys: object) -> Step:
    same = {"path": origin.path, "scratch": origin.scratch, "section": origin.section, "block": origin.block}
    place = {"page": origin.page, "shown_on": origin.shown_on, "line": origin.line, "end_line": origin.end_line}
    return Step.model_validate(
        {"kind": "command", "text": text, "lines": (origin.line,), "implied": True} | same | place | keys
    )


def _skip_runs_of_nothing(steps: list[Step], toolchain: CompiledEcosystem) -> list[Step]:
    """With no code of the page's to build, a command that builds is for those who have the product's source."""
    release = next((step for step in steps if step.packages), None)
    if not release and not any(step.scratch and not step.skip for step in steps):
        return steps
    reason = why(Reason.FROM_SOURCE, release.line) if release else why(Reason.CONTRIBUTORS)
    before = list(takewhile(lambda step: not _brings_code(step, toolchain), steps))
    idle = (step.but(skip=reason) if _roles(step).intersection(_USES_THE_CODE) else step for step in before)
    return [*idle, *steps[len(before) :]]


def _brings_code(step: Step, toolchain: CompiledEcosystem) -> bool:
    if step.kind != "command":
        return step.kind == "file" and not step.scratch and step.language == toolchain.name
    endings = tuple(f".{extension}" for extension in toolchain.extensions[toolchain.name])
    commands = () if step.is_side_track else shell.commands_in(step.text)
    others = (command for command in commands if command.program not in toolchain.programs)
    writes = any(word.endswith(endings) for each in others for word in [*each.words, each.output_file])
    return step.from_plan or writes or any(_SCAFFOLDS.intersection(each.words[1:3]) for each in commands)


def _with_fetches(steps: Iterable[Step], toolchain: CompiledEcosystem) -> Iterator[Step]:
    """What a manifest names is installed by a command, which may fail."""
    for step in steps:
        if step.kind == "file" and step.packages:
            folder = posixpath.dirname(step.path)
            fetch = (
                f"(cd {shlex.quote(folder)} && {toolchain.fetch_dependencies})"
                if folder
                else toolchain.fetch_dependencies
            )
            yield from (step.but(packages=()), _implied(step, fetch, packages=step.packages))
        else:
            yield step


def _with_runs(steps: list[Step], toolchain: CompiledEcosystem) -> list[Step]:
    """Runs each program that the page does not, once the files and installs that follow it are there."""

    def is_program(step: Step) -> bool:
        is_saved = step.kind == "file" and not step.skip and step.language == toolchain.name
        return is_saved and (step.scratch or toolchain.shape_of(step.text, is_named=True) is Shape.PROGRAM)

    def adds_to_it(step: Step) -> bool:
        return not (is_example(step) or is_program(step) or step.text.startswith("cd "))

    revised = list(steps)
    for at, file in enumerate(steps):
        later = until_replaced(file, steps[at + 1 :]) if is_program(file) and not file.scratch else []
        if is_program(file) and not _is_run(later) and (file.scratch or _NOT_TO_RUN.isdisjoint(file.flags)):
            info, done = analyze(file.language, file.text), (step for step in later if not step.skip)
            # Only a program that is meant to be whole answers for all that the compiler says.
            is_whole = toolchain.shape_of(file.text) is Shape.PROGRAM and bool(info.imports) and not says_it_omits(info)
            told = {key: getattr(file, key) for key in _ABOUT_ITS_RUN}
            run = _implied(file, toolchain.command_for(file.path, file.text, file.flags), whole=is_whole, **told)
            revised.insert(revised.index([file, *takewhile(adds_to_it, done)][-1]) + 1, run)
    return revised


def _is_run(later: Sequence[Step]) -> bool:
    """A build does not run it, but what follows the build may."""
    commands = [step for step in later if step.kind == "command" and not step.is_side_track]
    built = next((at for at, step in enumerate(commands) if Role.BUILD in _roles(step)), len(commands))
    is_started = any(
        is_example(step) and _roles(step) <= {Role.BUILD} and len(shell.commands_in(step.text)) > len(_roles(step))
        for step in commands[built:]
    )
    return is_started or any(
        Role.RUN_PROJECT in _roles(step) or (step.from_plan and not step.implied) for step in commands
    )


def _after_making(steps: list[Step], making: Step, needing: Sequence[Step]) -> list[Step]:
    """What the page shows before it makes its project waits for that, and the reader goes into the project."""
    at = steps.index(making)
    early = [step for step in needing if steps.index(step) < at and step.block_id != making.block_id]
    later = [step for step in needing if steps.index(step) > at]
    end = (
        steps.index(later[0])
        if later
        else len(list(takewhile(lambda step: step.block_id == making.block_id, steps[at:]))) + at
    )
    folder = next(
        (each.target for each in compiled_invocations_in(making.text) if each.role is Role.MAKE_ENVIRONMENT), ""
    )
    moves = any(
        command.program == "cd"
        for step in steps[at:end]
        if step.kind == "command" and not step.skip
        for command in shell.commands_in(step.text)
    )
    goes_in_later = any(step.text.startswith(f"cd {folder}") for step in steps[end:])
    # Within one block, a `cd` that is left out is the page's fault.
    is_left_unsaid = folder and not (moves or goes_in_later) and not (later and later[0].block_id == making.block_id)
    entering = [_implied(making, f"cd {shlex.quote(folder)}")] if is_left_unsaid else []
    return [*(step for step in steps[:end] if step not in early), *entering, *early, *steps[end:]]


def _in_their_folders(steps: Sequence[Step]) -> Iterator[Step]:
    """A page that is in `hello` still calls a file `hello/main.go`."""
    folder = ""
    for step in steps:
        for command in shell.commands_in(step.text) if step.kind == "command" and not step.skip else ():
            if command.program == "cd" and not step.text.startswith("("):
                folder = posixpath.basename(command.words[-1].rstrip("/"))
        yield step if step.scratch else step.but(path=step.path.removeprefix(f"{folder}/" * bool(folder)))
