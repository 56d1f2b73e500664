"""Which steps must work for a page to pass: those from its install through its first example."""

import re
import sys
from collections.abc import Sequence

from auditor.instruction import Instruction
from auditor.page import Heading, Page
from auditor.readers.literal.python_source import imports_in
from auditor.readers.literal.reading.installs import install_in
from auditor.readers.literal.reading.languages import OTHER_LANGUAGES
from auditor.readers.literal.shell_source import LOCAL_URL, ORDINARY_TOOLS, program_of, steps_of
from auditor.reasons import Reason

_PROGRAM_LANGUAGES = {"python", "javascript", "typescript", "shell", "jsx", "tsx", "vue", "svelte", *OTHER_LANGUAGES}
_PREPARES = re.compile(
    r"""(python[\d.]*\ -m\ (venv|pip|ensurepip)|pip[\d.]*|uv\ (venv|init|sync|pip)|(poetry|pdm)\ (init|new|install))\b
        | (npm|yarn|pnpm)(\ init(\ -\S+)*$|\ (ci|ls|list|link|pkg|config)\b|$)
        | (python[\d.]*|node|npm)\ --?[vV](ersion)?$""",
    re.X,
)
_ASKS_ABOUT_ITSELF = re.compile(r"\s(--help|--version|-[hvV]|help|version)$|__version__")
_ONLY_IMPORTS = re.compile(
    r"""\s*($|#|//|(from|import)\b|(const|let|var) [^=]+= require\([^()]+\)[\w.]*;?\s*(//.*)?$)"""
)
_NUMBERED_STEP = re.compile(r"\W*step \d", re.I)
_LAST_RESORTS = (Reason.ASIDE, Reason.SYNOPSIS, Reason.LANGUAGE)


def is_program(step: Instruction) -> bool:
    return step.kind == "file" and step.language in _PROGRAM_LANGUAGES


def is_example(step: Instruction) -> bool:
    """True if it uses the product. Saving a file, making a folder and installing do not."""
    if step.kind != "command":
        return step.kind == "code"
    if step.skip and step.skip.reason in (Reason.NEEDS_TOOL, Reason.SIGNS_IN):
        return False
    return not all(map(_only_prepares, steps_of(step.text)))


def main_path(steps: Sequence[Instruction], unrun: set[int], page: Page) -> set[int]:
    """Indices into `steps`. `unrun` are the programs among them that were saved and never run."""
    applicable = [at for at, step in enumerate(steps) if not (step.skip and step.skip.outcome == "not_applicable")]
    examples = [at for at in applicable if is_example(steps[at]) or at in unrun]
    if not examples:
        return {at for at in applicable if steps[at].kind != "words"}
    end = applicable[-1] if _is_a_tutorial(page) else _end_of(_first_example(steps, examples), steps)
    path = {at for at in applicable if at <= end and not _is_beside_the_path(steps[at], steps)}
    # An example that comes before the first is a teaser or an aside, unless it only shows that the install worked.
    passed_over = set() if _is_a_tutorial(page) else {at for at in examples if steps[at].block != steps[end].block}
    return path - {at for at in passed_over if not _is_trivial(steps[at], steps)} | {end}


def _first_example(steps: Sequence[Instruction], examples: list[int]) -> int:
    install = next((step for step in steps if step.packages), None)

    def rank(at: int) -> tuple[bool, ...]:
        step = steps[at]
        is_last_resort = bool(step.skip and step.skip.reason in _LAST_RESORTS)
        is_teaser = bool(install and step.skip and step.page == install.page and step.block < install.block)
        return is_last_resort and install is not None, _is_trivial(step, steps), is_teaser

    return min(examples, key=rank)


def _end_of(first: int, steps: Sequence[Instruction]) -> int:
    """A block of code is one example. A block of commands is often a list of several."""
    example = steps[first]
    same_block = (at for at, step in enumerate(steps) if (step.page, step.block) == (example.page, example.block))
    return (
        max(at for at in same_block if not steps[at].is_side_track or at == first) if example.kind == "code" else first
    )


def _is_beside_the_path(step: Instruction, steps: Sequence[Instruction]) -> bool:
    """True for what the first example shows to be needless by working without it."""
    if not step.skip:
        return False
    is_another_way = step.skip.reason is Reason.NEEDS_TOOL or (step.kind == "command" and install_in(step.text))
    has_install = any(other.packages for other in steps)
    return step.kind == "words" or step.is_side_track or bool(is_another_way and has_install)


def _is_trivial(step: Instruction, steps: Sequence[Instruction]) -> bool:
    """True if it only shows that the product is there, or does not use it at all."""
    if step.kind == "command" and not step.implied:
        return bool(_ASKS_ABOUT_ITSELF.search(steps_of(step.text)[-1]))
    block = [other for other in steps if (other.page, other.block) == (step.page, step.block)]
    lines = [line for other in block if not other.implied for line in other.text.split("\n")]
    if step.text and all(_ONLY_IMPORTS.match(line) or _ASKS_ABOUT_ITSELF.search(line) for line in lines):
        return True
    so_far = steps[: steps.index(block[-1]) + 1]
    is_plain_python = step.language == "python" and _modules(so_far) and not _modules(so_far) - sys.stdlib_module_names
    return bool(is_plain_python and _modules(steps) - sys.stdlib_module_names)


def _modules(steps: Sequence[Instruction]) -> set[str]:
    sources = (step.text for step in steps if step.language == "python" and "import" in step.text)
    return {module.partition(".")[0] for source in sources for module, _ in imports_in(source)}


def _only_prepares(command: str) -> bool:
    if LOCAL_URL.search(command) and program_of(command) in ("curl", "wget"):
        return False
    return program_of(command) in {"", *ORDINARY_TOOLS} or bool(install_in(command) or _PREPARES.match(command))


def _is_a_tutorial(page: Page) -> bool:
    numbered = [block for block in page.blocks if isinstance(block, Heading) and _NUMBERED_STEP.match(block.text)]
    return "tutorial" in page.title.lower() or len(numbered) > 1
