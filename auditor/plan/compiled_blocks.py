"""Whether a page is about a compiled language, and which of its blocks are then programs, files or fragments."""

import posixpath
from collections.abc import Iterator, Sequence

from auditor import shell
from auditor.ecosystems import COMPILED, compiled_ecosystem_of, ecosystem_of, invocation_of
from auditor.ecosystems.compiled import CompiledEcosystem, Shape
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Invocation, Role
from auditor.plan import file_names, placeholders, transcripts
from auditor.plan.blocks import Block
from auditor.reasons import Guess, Reason, Why, why

_LABELS = frozenset(label for ecosystem in COMPILED for label in ecosystem.labels)
_DATA = ("toml", "ini", "output")
_RUSTDOC_FLAGS = frozenset(["compile_fail", "ignore", "no_run", "should_panic"])
_MIN_EXCERPT_LENGTH = 10


def adopt_toolchain(blocks: list[Block]) -> None:
    """On any other page, such a language's blocks and commands stay what we cannot run."""
    toolchain = next((each for each in COMPILED if _is_about(each, blocks)), None)
    for block in blocks[:]:
        block.toolchain = toolchain
        if toolchain and _is_code_in(toolchain, block):
            block.language = toolchain.name
        elif _only_mentions_another(block, toolchain):
            blocks.remove(block)
            block.lines = []
        elif toolchain and ecosystem_of(block.language) and not (block.path or block.info.imports):
            block.set_aside(why(Reason.FRAGMENT, "which imports nothing"))  # Labels are borrowed for their colours.
    if toolchain:
        file_names.name_from_block(blocks)
        file_names.name_from_prose(blocks)
        installs = [block for block in blocks if _installs(toolchain, block)]
        if installs and all(block.skip for block in installs) and installs[0].skip == why(Reason.ASIDE):
            installs[0].skip = None


def read_manifests(blocks: list[Block]) -> None:
    """A block that only gives the same dependencies in another way is for the example under it, if there is one."""
    known: dict[str, int] = {}
    for at, block in enumerate(blocks):
        if not (toolchain := block.toolchain) or not _is_a_manifest(toolchain, block):
            continue
        wanted = toolchain.dependencies_in(block.text)
        block.path, block.edit, block.guess = block.path or toolchain.manifest, "merge", None
        following = [each for each in blocks[at + 1 : at + 2] if each.headings == block.headings]
        if (
            wanted
            and all(each.name in known for each in wanted)
            and not any(_is_code_in(toolchain, each) for each in following)
        ):
            block.set_aside(why(Reason.ALTERNATIVE, known[wanted[0].name]))
        for each in wanted:
            if not each.version:
                block.set_aside(why(Reason.PLACEHOLDER, each.text))
        known |= {} if block.skip else {each.name: block.lines[0].number for each in wanted}


def place_files(blocks: list[Block]) -> None:
    written: dict[str, Block] = {}
    built = {each.target for block in blocks if block.toolchain for each in _invocations(block)}
    for block, toolchain in _code_in(blocks):
        if block.path and not block.skip:
            if not (block.told and block.told.file):
                block.path = block.path if block.path in built else toolchain.place(block.path)
                _fit_into_file(block, toolchain, written.get(block.path))
            written |= {} if block.skip else {block.path: block}


def name_programs(blocks: list[Block]) -> None:
    """A program with no name is the file that the page's next command builds."""
    if not blocks or not (toolchain := blocks[0].toolchain):
        return
    has_project = any(
        each.role is Role.MAKE_ENVIRONMENT for block in blocks if not block.skip for each in _invocations(block)
    )
    unnamed: list[Block] = []
    entry = toolchain.entry_file
    for block in (block for block in blocks if not block.skip):
        if block.language == toolchain.name:
            unnamed = [] if block.path else [*unnamed, block]
            entry = block.path if block.path and toolchain.shape_of(block.text) is Shape.PROGRAM else entry
        for run in (
            each for each in _invocations(block) if each.role in (Role.RUN_PROJECT, Role.BUILD) and each.target
        ):
            # In another section, only a page that has made the project can mean that program.
            is_the_projects = has_project and posixpath.dirname(run.target) == posixpath.dirname(toolchain.entry_file)
            meant = [each for each in unnamed if is_the_projects or each.headings == block.headings]
            for program in [each for each in meant if toolchain.shape_of(each.text) is Shape.PROGRAM][-1:]:
                program.path = entry = entry if run.target == toolchain.entry_file else run.target
            if meant and not meant[-1].path:
                block.guess = block.guess or Guess.UNMADE_CHANGE
            unnamed = []


def skip_fragments(blocks: list[Block]) -> None:
    code = _code_in(blocks)
    for block, toolchain in code:
        if reason := None if block.path else _why_not_run(block, toolchain):
            block.set_aside(reason)
    whole = [(block, set(_squeezed(block))) for block, _ in code if not block.skip]
    for block, _ in code:
        lines = _squeezed(block) if block.skip and block.skip.reason is Reason.FRAGMENT else []
        holder = next((each for each, its_lines in whole if its_lines.issuperset(lines)), None)
        if holder and len("".join(lines)) >= _MIN_EXCERPT_LENGTH:
            block.skip = why(Reason.EXCERPT, holder.lines[0].number)


def _is_about(toolchain: CompiledEcosystem, blocks: Sequence[Block]) -> bool:
    """A page that installs with an interpreted language's tool has to lead with this one, and show more code in it."""
    taken = [block for block in blocks if not block.skip]
    code = sum(_is_code_in(toolchain, block) for block in taken)
    rest = [block for block in taken if not _is_code_in(toolchain, block)]
    other_code = sum(bool(ecosystem_of(each.language)) or each.language in _LABELS for each in rest)
    offers = [block for block in blocks if not block.skip or block.skip == why(Reason.ASIDE)]
    other_installs = [
        at
        for at, block in enumerate(offers)
        if any(each.packages and each.ecosystem not in COMPILED for each in _invocations(block))
    ]
    if other_installs:
        return code > other_code and any(_installs(toolchain, block) for block in offers[: other_installs[0]])
    users = [{each.ecosystem for each in _invocations(block) if not each.obstacle} for block in offers]
    commands, other_commands = sum(toolchain in each for each in users), sum(bool(each - {toolchain}) for each in users)
    commands += any(block.path and _is_a_manifest(toolchain, block) for block in taken)
    return code + commands > other_code + other_commands and (code > 0 or not other_code)


def _is_code_in(toolchain: CompiledEcosystem, block: Block) -> bool:
    is_unlabelled = block.code.language in ("", "text", *_RUSTDOC_FLAGS) and not (block.told and block.told.language)
    return block.language in (toolchain.name, *toolchain.labels) or (
        is_unlabelled and not block.is_commands and toolchain.recognizes(block.text)
    )


def _only_mentions_another(block: Block, toolchain: CompiledEcosystem | None) -> bool:
    users = (each.ecosystem for each in _invocations(block)) if block.is_sentence and not block.is_forced else ()
    return any(each in COMPILED and each is not toolchain for each in users)


def _is_a_manifest(toolchain: CompiledEcosystem, block: Block) -> bool:
    if not toolchain.manifest or block.language not in _DATA or (block.told and block.told.edit):
        return False
    if block.path:
        return posixpath.basename(block.path) == toolchain.manifest
    is_announced = "dependencies]" in block.text or toolchain.manifest in block.lead_in
    return is_announced and bool(toolchain.dependencies_in(block.text))


def _installs(toolchain: CompiledEcosystem, block: Block) -> bool:
    return _is_a_manifest(toolchain, block) or any(
        each.ecosystem is toolchain and each.packages for each in _invocations(block)
    )


def _invocations(block: Block) -> Iterator[Invocation]:
    steps = transcripts.commands_in(block) if block.is_commands else ()
    return filter(None, (invocation_of(command) for step in steps for command in shell.commands_in(step.text)))


def _code_in(blocks: Sequence[Block]) -> list[tuple[Block, CompiledEcosystem]]:
    return [(block, toolchain) for block in blocks if (toolchain := compiled_ecosystem_of(block.language))]


def _fit_into_file(block: Block, toolchain: CompiledEcosystem, old: Block | None) -> None:
    """A compiler takes only whole files, so a part is added to its file, or else left out."""
    shape = toolchain.shape_of(block.text, is_named=True)
    is_whole = shape in (Shape.PROGRAM, Shape.FILE)
    is_added = old is not None and shape is Shape.DECLARATIONS
    if old and is_whole and not any(line.text.startswith(toolchain.preamble) for line in block.lines):
        loses_main = shape is Shape.FILE and toolchain.shape_of(old.text, is_named=True) is Shape.PROGRAM
        is_added = block.edit == "update" or loses_main or bool(old.info.imports and not block.info.imports)
    block.edit, block.guess = ("update", Guess.ADDED_TO_FILE) if is_added else ("replace", None)
    if not (is_whole or is_added):
        block.set_aside(why(Reason.FRAGMENT, f"and the page does not say where in `{block.path}` it goes"))


def _why_not_run(block: Block, toolchain: CompiledEcosystem) -> Why | None:
    shape = toolchain.shape_of(block.text)
    if "compile_fail" in block.flags:
        return why(Reason.COUNTER_EXAMPLE)
    if any(flag.startswith("ignore") for flag in block.flags):
        return why(Reason.FRAGMENT, "which the page marks `ignore`")
    if block.info.has_gap:
        return placeholders.PARTS_LEFT_OUT
    if not block.info.is_valid:  # One mark away from valid code, it is a slip and no pseudo-code.
        fixes = toolchain.repairs(ParsedError(ErrorKind.SYNTAX, ""), Example("", 0, block.text, (), {}, ()), None)
        return None if shape is Shape.PROGRAM and any(fixes) else why(Reason.FRAGMENT, "and not valid code")
    return None if shape in (Shape.PROGRAM, Shape.SNIPPET) else why(Reason.FRAGMENT, "and no whole program")


def _squeezed(block: Block) -> list[str]:
    lines = ("".join(line.text.partition("//")[0].split()) for line in block.lines)
    return [line for line in lines if line.strip(".…")]
