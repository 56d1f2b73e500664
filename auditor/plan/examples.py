"""Turns each block into its steps: commands, a file, or statements for a live interpreter."""

import posixpath
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import takewhile

from auditor.actions import PRINTS
from auditor.ecosystems import analyze, ecosystem_of
from auditor.ecosystems.compiled import CompiledEcosystem
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Ecosystem, Example, Statement
from auditor.ecosystems.python.ipython_source import IPYTHON
from auditor.outputs import is_value
from auditor.plan import placeholders, transcripts
from auditor.plan.blocks import Block, shown_in, text_of, trimmed
from auditor.plan.file_changes import without_gap_lines
from auditor.plan.languages import OTHER_LANGUAGES
from auditor.plan.notebook_cells import steps_of_cell
from auditor.reasons import Guess, Reason, Why, why
from auditor.steps import Line, Shown, Step

_OUTPUT_MARK = re.compile(
    r"""\s* (?: [=-]+> | [→↦⇒⇨➔➜➞➡⟶⟹] | >>>?
              | (?:outputs?|out|prints?|logs|returns?|result): | (?:prints|logs|returns)\ (?=['"\d]) )""",
    re.I | re.X,
)
_LEADS_TO_OUTPUT = re.compile(r"\s*(?:(?:this|it|will|should) )*(?:return|print|output|log|yield)s?\b.*:\s*", re.I)
_COMMENT_STARS = re.compile(r"\*/.*|^\s*/?\*(?!/)")
_SESSION_MARK = "=> "
_Cell = tuple[list[Line], Shown | None, Why | None]
"""Lines to enter at once, their output, and why not to."""


def drop_alternatives(blocks: list[Block]) -> None:
    """Keeps one style where a block shows the same lines in two."""
    for block in blocks:
        if dropped := block.info.alternatives if ecosystem_of(block.language) and not block.entries else ():
            block.lines = trimmed([line for at, line in enumerate(block.lines, 1) if at not in dropped]) or block.lines


def steps_in(blocks: list[Block]) -> list[Step]:
    own_names = {posixpath.basename(block.path).partition(".")[0] for block in blocks}
    steps: list[Step] = []
    for block in blocks:
        told, line = block.told, block.lines[0]
        own = list(_steps_of(block, own_names))
        if told and told.before:
            steps.append(_added(block, "command", told.before, line).but(implied=True))
        steps += (step.but(ends_block=step is own[-1]) if step.kind == "code" or step.cell else step for step in own)
        if told and told.run and (block.path or block.language != "shell"):
            steps.append(
                _added(block, "command", told.run, line).but(
                    is_server=told.server, should_fail=told.fails, answers=told.answers, shown=block.shown
                )
            )
        if told and told.url:
            steps.append(_added(block, "visit", told.url, block.lines[-1]))
    return steps


def _added(block: Block, kind: str, text: str, line: Line) -> Step:
    """Makes a step that an entry of the plan gives."""
    step = block.step("command", [Line(line.number, row) for row in text.split("\n")], language="shell", guess=None)
    return step.but(kind=kind, answers=(), is_server=False, should_fail=False, from_plan=True)


def _steps_of(block: Block, own_names: set[str]) -> Iterable[Step]:
    ecosystem = ecosystem_of(block.language)
    if block.code.unresolved:
        return [block.step("code", block.lines).but(skip=block.skip or why(Reason.NOT_INCLUDED, block.code.unresolved))]
    if block.path:
        return [_file(block, block.path)]
    if block.cell and block.language == IPYTHON:
        return steps_of_cell(block, block.cell)
    if isinstance(ecosystem, CompiledEcosystem):
        scratch = ecosystem.scratch_name(f"example_{block.code.line}", block.text)
        return [block.step("code", block.lines) if block.skip else _file(block, scratch).but(guess=None)]
    if ecosystem:
        return _example(block, ecosystem, own_names)
    match block.language:
        case "shell" | "windows":
            return list(transcripts.commands_in(block)) or ([block.step("command", block.lines)] if block.skip else [])
        case "visit":
            return [block.step("visit", block.lines)]
        case "words":
            return [block.step("words", block.lines, skip=why(Reason.IN_WORDS))]
        case language if language in OTHER_LANGUAGES:
            return [block.step("code", block.lines).but(skip=block.skip or why(Reason.LANGUAGE, language))]
    return []


def _file(block: Block, path: str) -> Step:
    # Gaps on lines of their own are filled by the file that is there.
    text = without_gap_lines(block.text) if block.edit in ("insert", "merge") else block.text
    info = analyze(block.language, text)
    has_gap = (
        info.has_gap
        if ecosystem_of(block.language) and not path.endswith(".json")
        else placeholders.has_gap_in_data(text)
    )
    placeholder = placeholders.placeholder_in_text(text) or placeholders.placeholder_comment(text, info)
    is_a_manifest = block.toolchain and block.edit == "merge" and not block.skip
    wanted = block.toolchain.dependencies_in(text) if block.toolchain and is_a_manifest else ()
    return block.step(
        "file",
        block.lines,
        path=path,
        edit=block.edit,
        replacing=block.told.replacing or "" if block.told else "",
        shown=block.shown,
        whole=bool(info.imports),
        guess=block.guess or (Guess.PARTS_LEFT_OUT if placeholders.says_it_omits(info) else None),
        placeholder=placeholder,
        skip=placeholders.PARTS_LEFT_OUT if has_gap and not wanted else None,
        scratch=not block.path,
        packages=tuple(each.name for each in wanted),
        flags=block.flags if isinstance(ecosystem_of(block.language), CompiledEcosystem) else (),
    )


def _example(block: Block, ecosystem: Ecosystem, own_names: set[str]) -> Iterator[Step]:
    """A server, a dialogue, and code that does not parse are saved and run. The rest is entered."""
    info = block.info
    serves = (info.starts_a_server and info.stands_alone) or (block.told and block.told.server)
    is_broken = not info.is_valid and info.imports and not placeholders.gap_in_code(block.text, info)
    asks = block.told and block.told.answers and info.stands_alone
    if (
        not block.entries
        and not info.obstacle
        and (serves or is_broken or asks or (info.depends_on_its_file and info.stands_alone))
    ):
        yield _file(block, ecosystem.scratch_name(f"example_{block.code.line}", block.text))
    elif (
        not block.entries
        and not info.imports
        and not info.free
        and "(" not in block.text
        and info.defined <= {"exports"}
    ):
        yield block.step("code", block.lines, skip=why(Reason.FRAGMENT, "which imports nothing"))
    else:
        pieces = list(filter(None, map(trimmed, block.entries or [block.lines])))
        whole = any(analyze(block.language, text_of(piece)).imports for piece in pieces)
        cells = [cell for piece in pieces for cell in _cells(block, piece, ecosystem, own_names)]
        for lines, shown, skip in _with_the_blocks_output(cells, block):
            placeholder = placeholders.placeholder_comment(text_of(lines), analyze(block.language, text_of(lines)))
            yield block.step("code", lines, whole=whole, shown=shown, skip=skip, placeholder=placeholder)


def _with_the_blocks_output(cells: list[_Cell], block: Block) -> list[_Cell]:
    """Gives the output that is shown under a block to its last cell."""
    if not block.shown or not cells or cells[-1][1]:
        return cells
    *earlier, (lines, _, skip) = cells
    statements = (each for cell in earlier for each in analyze(block.language, text_of(cell[0])).statements)
    of_several = any(each.kind not in ("import", "definition") for each in statements)
    return [*earlier, (lines, block.shown.model_copy(update={"of_several": of_several}), skip)]


def _cells(block: Block, lines: list[Line], ecosystem: Ecosystem, own_names: set[str]) -> Iterator[_Cell]:
    """Splits code where a statement shows its output, cannot be run, or declares a name again."""
    info = analyze(block.language, text_of(lines))
    if not info.is_valid or info.obstacle:
        code = list(takewhile(lambda line: not line.text.startswith(ecosystem.comment_mark + _SESSION_MARK), lines))
        cell = analyze(block.language, text_of(code))
        skip = cell.obstacle or placeholders.gap_in_code(text_of(code), cell, own_names)
        is_meant_to_run = bool(block.entries) or (not skip and _has_one_typo(text_of(code), ecosystem))
        if code:
            yield code, None, skip or (None if is_meant_to_run else why(Reason.FRAGMENT, "and not valid code"))
        return
    runs_alone = ecosystem.runs_statements_alone and not block.shown and not (block.told and block.told.answers)
    looks_ahead = not block.entries and any(_is_used_above(each, lines, block.language) for each in info.statements)
    hoisted = [each for each in info.statements if looks_ahead and each.is_hoisted]
    for own in (lines[each.first - 1 : each.last] for each in hoisted):
        yield own, None, placeholders.gap_in_code(text_of(own), analyze(block.language, text_of(own)), own_names)
    group: list[Statement] = []
    done = 0
    for statement in info.statements:
        if statement.first <= done or statement in hoisted:
            continue
        own, done = lines[statement.first - 1 : statement.last], statement.last
        shown = _shown_for(statement, lines, ecosystem.comment_mark, in_session=bool(block.entries))
        skip = _obstacle(statement, text_of(own), block.language, own_names)
        is_singled_out = any(line.number in block.split_at for line in own)
        is_apart = bool(shown or skip or is_singled_out) or runs_alone or statement.kind == "import"
        declares_again = not ecosystem.runs_statements_alone and any(statement.defines & each.defines for each in group)
        if group and (is_apart or declares_again):
            yield lines[group[0].first - 1 : group[-1].last], None, None
            group = []
        if is_apart:
            yield own, shown, skip
        else:
            group.append(statement)
    if group:
        yield lines[group[0].first - 1 : group[-1].last], None, None


def _is_used_above(statement: Statement, lines: list[Line], language: str) -> bool:
    return statement.is_hoisted and bool(
        statement.defines & analyze(language, text_of(lines[: statement.first - 1])).free
    )


def _has_one_typo(source: str, ecosystem: Ecosystem) -> bool:
    """True if a single mark keeps it from being valid code, so that it is no pseudo-code."""
    fixes = ecosystem.repairs(ParsedError(ErrorKind.SYNTAX, ""), Example("", 0, source, (), {}, ()), None)
    return ("(" in source or "import " in source) and any(fixes)


def _obstacle(statement: Statement, source: str, language: str, own_names: set[str]) -> Why | None:
    if "doctest: +SKIP" in source:
        return why(Reason.OWNER_SKIP, "the page")
    if statement.never_ends:
        return why(Reason.NEVER_ENDS)
    return placeholders.gap_in_code(source, analyze(language, source), own_names)


def _shown_for(statement: Statement, lines: list[Line], mark: str, *, in_session: bool) -> Shown | None:
    """A comment beside or under an expression is its output only if it is a value, or is marked as output."""
    under = list(takewhile(lambda line: line.text.startswith(mark), lines[statement.last :]))
    printed = [line for line in under if line.text.startswith(mark + _SESSION_MARK.strip())]
    if in_session and text_of(printed).replace(mark + _SESSION_MARK.strip(), "").strip():
        return shown_in([Line(number, text[len(mark + _SESSION_MARK) :]) for number, text in printed])
    if statement.kind != "expression":
        return None
    beside = [Line(lines[statement.last - 1].number, statement.comment)] if statement.comment.startswith(mark) else []
    enclosed = _block_comment_after(statement, lines)
    for comments in (beside, under, enclosed):
        texts = [Line(number, text.lstrip(mark).removeprefix(" ").removesuffix(";")) for number, text in comments]
        leads_in = _LEADS_TO_OUTPUT.fullmatch(text_of(texts[:1]))
        marked = _OUTPUT_MARK.match(texts[0].text) if texts else None
        if marked:
            texts[0] = Line(texts[0].number, texts[0].text[marked.end() :].strip())
        if comments is enclosed and not (marked or leads_in or lines[statement.first - 1].text.startswith(PRINTS)):
            break  # It may as well show what the statement has made of something else.
        # The next statement's own comment may follow without a gap.
        for candidate in (texts, texts[:1], texts[1:] if leads_in else []):
            if is_value(textwrap.dedent(text_of(candidate))):
                return shown_in(candidate)
        if marked and comments is not enclosed and not _names_a_variable(texts[0].text, lines[: statement.first - 1]):
            return shown_in(texts)
    return None


def _names_a_variable(text: str, above: list[Line]) -> bool:
    """As in `// => expected`, where the example has set `expected` to the result."""
    return text.isidentifier() and any(f" {text} = " in f" {line.text}" for line in above)


def _block_comment_after(statement: Statement, lines: list[Line]) -> list[Line]:
    """Returns what is between `/*` and `*/` beside or right under it, with the space that follows a comment's mark."""
    beside = [Line(lines[statement.last - 1].number, statement.comment.partition("\n")[0])] if statement.comment else []
    rest = [*beside, *lines[statement.last :]]
    opening = text_of(rest[:1]).lstrip()
    if not opening.startswith("/*") or opening.startswith("/**"):
        return []
    end = next((at + 1 for at, line in enumerate(rest) if "*/" in line.text), 0)
    return trimmed([Line(number, f" {_COMMENT_STARS.sub('', text).rstrip()}") for number, text in rest[:end]])
