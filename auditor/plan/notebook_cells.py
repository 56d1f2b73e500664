"""A notebook's code cells are one story: each is run, in its order, whatever the prose around it says."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

from auditor.ecosystems import analyze, invocations_in, language_of_file
from auditor.ecosystems.protocol import Role
from auditor.ecosystems.python.ipython_source import IPYTHON, Escape, escape_of
from auditor.page import Cell
from auditor.plan import placeholders, transcripts
from auditor.plan.blocks import Block, text_of, trimmed
from auditor.reasons import Reason, why
from auditor.steps import ANY_ERROR, Line, Shown, Step

_EXPRESSION = re.compile(r"\{[^{}]*\}")
_INTERRUPTED = "KeyboardInterrupt"
_FOR_A_BROWSER = ("%%javascript", "%%js")


def with_copies_of_cells(blocks: list[Block]) -> list[Block]:
    """For the rules about blocks, which may look at a cell but not change it."""
    return [replace(block) if block.cell else block for block in blocks]


def around_cells(revise: Callable[[list[Step]], list[Step]], steps: list[Step]) -> list[Step]:
    """Applies a rule about steps to those between the cells."""
    runs = groupby(steps, key=lambda step: bool(step.cell))
    return [step for is_cell, run in runs for step in (run if is_cell else revise(list(run)))]


def skip_what_leans_on_cells(steps: list[Step]) -> list[Step]:
    """An example in the prose is not entered in the kernel, so it cannot have the cells' names."""
    in_cells = {name for step in steps if step.cell for name in analyze(step.language, step.text).defined}
    defined: set[str] = set()
    revised = []
    for step in steps:
        if in_cells and step.kind == "code" and not (step.cell or step.skip):
            info = analyze(step.language, step.text)
            if name := min(info.free & in_cells - defined, default=""):
                step = step.but(skip=why(Reason.FRAGMENT, f"in the prose, which uses `{name}` of the cells"))
            else:
                defined |= info.defined
        revised.append(step)
    return revised


def steps_of_cell(block: Block, cell: Cell) -> list[Step]:
    if cell.language != "python":
        skip = block.skip or why(Reason.LANGUAGE, cell.language)
        return [block.step("code", block.lines, language=cell.language.lower(), cell=cell.number).but(skip=skip)]
    if "skip-execution" in cell.tags:
        block.set_aside(why(Reason.OWNER_SKIP, "the cell's tag"))
    raises = ANY_ERROR if "raises-exception" in cell.tags else cell.error
    pieces = list(_pieces(block, is_whole=bool(raises)))
    steps = [_step(block, lines, cell).but(cell=cell.number, raises=raises) for lines in pieces]
    if cell.was_run and not raises:  # It worked for its author, whatever the prose says about errors.
        steps = [step.but(warning="") for step in steps]
    if steps and cell.output.strip() and not steps[-1].packages and steps[-1].kind != "file":
        earlier = (each for lines in pieces[:-1] for each in analyze(IPYTHON, text_of(lines)).statements)
        of_several = any(each.kind not in ("import", "definition") for each in earlier)
        # The file has the output above the source. A finding about it stands under the code, as Jupyter shows it.
        line = steps[-1].end_line
        shown = Shown(text=cell.output.strip("\n"), line=line, end_line=line, of_several=of_several)
        steps[-1] = steps[-1].but(shown=shown)
    return steps


def _pieces(block: Block, *, is_whole: bool) -> Iterator[list[Line]]:
    """Sets apart the imports at the top of a cell, its shell commands, and the lines that an entry singles out."""
    lines = block.lines
    if lines[0].text.rstrip() == "%%capture":  # It only hides the output, most often that of an install.
        lines = trimmed(lines[1:])
    info = analyze(IPYTHON, text_of(lines))
    if is_whole or not info.is_valid:
        yield from filter(None, [lines])
        return
    spans: list[tuple[int, int, bool]] = []
    for statement in info.statements:
        own = lines[statement.first - 1 : statement.last]
        is_singled_out = any(line.number in block.split_at for line in own) or escape_of(text_of(own))
        is_apart = bool(is_singled_out or (statement.kind == "import" and all(s[2] for s in spans)))
        # After a semicolon, a statement shares its line with the one before.
        if spans and (statement.first <= spans[-1][1] or not (is_apart or spans[-1][2])):
            spans[-1] = (spans[-1][0], statement.last, spans[-1][2] and is_apart)
        else:
            spans.append((statement.first, statement.last, is_apart))
    yield from (lines[first - 1 : last] for first, last, _ in spans)


def _step(block: Block, lines: list[Line], cell: Cell) -> Step:
    text = text_of(lines)
    if escape := escape_of(text):
        return _escaped(block, lines, escape)
    info = analyze(IPYTHON, text)
    skip = why(Reason.NEEDS_BROWSER) if text.startswith(_FOR_A_BROWSER) else None
    if cell.error == _INTERRUPTED or (not cell.was_run and any(each.never_ends for each in info.statements)):
        skip = why(Reason.NEVER_ENDS)
    elif info.has_gap and info.is_valid and not cell.was_run:
        skip = placeholders.PARTS_LEFT_OUT
    # "Run all" runs a cell with a placeholder too. If it fails, that may be why.
    placeholder = placeholders.placeholder_in_code(info) or placeholders.placeholder_comment(text, info)
    return block.step("code", lines, whole=True, skip=skip, placeholder=placeholder)


def _escaped(block: Block, lines: list[Line], escape: Escape) -> Step:
    rows = text_of(lines).removeprefix(escape.prefix).split("\n")
    lines = [Line(line.number, row) for line, row in zip(lines[-len(rows) :], rows, strict=True)]
    if escape.path:
        edit = "append" if escape.appends else "replace"
        language = language_of_file(escape.path)
        return block.step(
            "file", lines, path=escape.path, edit=edit, language=language, whole=True, magic=escape.prefix
        )
    text = text_of(lines)
    # IPython fills in `{name}`, so that is no placeholder.
    skip = transcripts.obstacle_to(_EXPRESSION.sub("0", text))
    packages = tuple(name for install in invocations_in(text, Role.INSTALL) for name in install.packages)
    return block.step("command", lines, language="shell", skip=skip, packages=packages, magic=escape.prefix)
