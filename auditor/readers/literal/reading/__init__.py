"""From a page to its instructions. Pure: each convention that pages follow is one rule in one of two lists."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from auditor.config.tables import BlockRule
from auditor.docs.parsing import parse_page
from auditor.instruction import Instruction
from auditor.page import Page
from auditor.readers.literal.reading import (
    filenames,
    folders,
    installs,
    javascript,
    languages,
    programs,
    python,
    sentences,
    side_tracks,
    steering,
    unrunnable,
)
from auditor.readers.literal.reading.gathering import gather
from auditor.readers.literal.reading.snippet import Snippet
from auditor.readers.literal.reading.splitting import instructions_in
from auditor.sandbox.protocol import Language

_SNIPPET_RULES: list[Callable[[list[Snippet]], None]] = [
    languages.recognise,
    javascript.unfold_sessions,
    side_tracks.skip_sections,
    side_tracks.skip_other_tabs,
    side_tracks.skip_asides,
    javascript.choose_one_module_system,
    filenames.name_from_block,
    filenames.name_from_prose,
    filenames.name_from_commands,
    folders.place_files,
    filenames.choose_edits,
    filenames.extend_last_program,
    javascript.borrow_imports,
    languages.attach_outputs,
]
_INSTRUCTION_RULES: list[Callable[[list[Instruction]], list[Instruction]]] = [
    unrunnable.skip_commands,
    installs.use_venv_for_virtualenv,
    installs.choose_among_alternatives,
    installs.skip_unknown_installers,
    installs.skip_other_installers,
    installs.skip_source_installs,
    installs.install_first,
    programs.run_unrun_programs,
    programs.write_imported_files_first,
    python.mark_fresh_starts,
]


def read_instructions(page: Page, rules: Sequence[BlockRule] = ()) -> list[Instruction]:
    """In the order in which to carry them out, with those to skip among them."""
    instructions = _read(page, rules)
    if any(installs.install_in(step.text) for step in instructions if step.kind == "command" and not step.skip):
        return instructions
    # `page` may be one section, with its install in another.
    elsewhere = (step for step in _read(parse_page(page.source, page.url, format=page.format), rules) if step.packages)
    return [*islice(elsewhere, 1), *instructions]


def _read(page: Page, rules: Sequence[BlockRule]) -> list[Instruction]:
    snippets = gather(page)
    steering.steer(snippets, rules)
    for annotate in _SNIPPET_RULES:
        annotate(snippets)
    instructions = [
        instruction for snippet in sentences.with_edits(snippets, page) for instruction in instructions_in(snippet)
    ]
    for revise in _INSTRUCTION_RULES:
        instructions = revise(instructions)
    return instructions


def language_of(page: Page) -> Language:
    """What the page installs counts for more than what its examples are written in."""
    votes: Counter[str] = Counter()
    for instruction in read_instructions(page):
        if not instruction.is_side_track:
            install = installs.install_in(instruction.text) if instruction.kind == "command" else None
            votes[install.language if install else instruction.language] += 100 if install else 1
    return "node" if votes["javascript"] + votes["typescript"] > votes["python"] else "python"
