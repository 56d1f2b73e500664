"""From pages to a plan. Each convention that pages follow is one rule in one of two lists."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from auditor.config.plan_entry import PlanEntry
from auditor.docs.parsing import whole_page
from auditor.ecosystems import COMPILED, ECOSYSTEMS, ecosystem_of, install_in
from auditor.ecosystems.protocol import Ecosystem
from auditor.page import Page
from auditor.plan import (
    compiled_blocks,
    entries,
    examples,
    file_names,
    install_steps,
    languages,
    notebook_cells,
    programs,
    project_steps,
    sentences,
    side_tracks,
    typed_code,
)
from auditor.plan.blocks import Block, blocks_of
from auditor.plan.keys import fill_keys
from auditor.plan.main_path import with_main_path
from auditor.plan.service_steps import stand_in_for_containers
from auditor.steps import Plan, Step

_BLOCK_RULES: list[Callable[[list[Block]], None]] = [
    languages.recognize,
    file_names.name_from_block,
    file_names.name_from_prose,
    side_tracks.skip_sections,
    side_tracks.skip_other_tabs,
    side_tracks.skip_asides,
    side_tracks.skip_counter_examples,
    compiled_blocks.adopt_toolchain,
    examples.drop_alternatives,
    file_names.name_from_commands,
    file_names.name_from_imports,
    file_names.place_in_folders,
    file_names.choose_edits,
    file_names.join_fragments,
    compiled_blocks.read_manifests,
    compiled_blocks.place_files,
    compiled_blocks.name_programs,
    compiled_blocks.skip_fragments,
    languages.attach_outputs,
]
_STEP_RULES: list[Callable[[list[Step]], list[Step]]] = [
    install_steps.choose_among_alternatives,
    install_steps.skip_other_ways,
    install_steps.skip_getting_tools,
    install_steps.install_first,
    project_steps.complete_project,
    programs.run_unrun_programs,
    programs.mark_endless_runs,
    programs.mark_scaffolders,
    programs.save_imported_files_first,
    programs.load_files_for_fragments,
    programs.import_ahead,
    programs.mark_fresh_starts,
    typed_code.mark_imported_types,
    programs.check_names_in_functions,
]
_WEIGHT_OF_AN_INSTALL = 100


def draft_plan(
    pages: Sequence[Page],
    given: Sequence[PlanEntry] = (),
    *,
    keys: Mapping[str, str] | None = None,
    strict: bool = False,
) -> Plan:
    """`keys` fill placeholders for them. With `strict`, an entry that finds no block raises `UsageError`."""
    matches = entries.match_entries(given, pages, strict=strict)
    steps = _steps_of(pages, matches, keys or {})
    if not any(step.kind == "command" and not step.skip and install_in(step.text) for step in steps):
        steps = [*_install_from_the_rest_of(pages[0], given), *steps]
    counts: Counter[str] = Counter()
    for at, step in enumerate(steps):
        counts[step.shown_on] += 1
        steps[at] = step.but(id=f"{step.shown_on}#{counts[step.shown_on]}")
    return Plan(
        pages=tuple(page.url for page in pages),
        steps=tuple(entries.with_chosen_main_path(with_main_path(steps, pages), matches)),
        accepted=entries.accepted_faults(matches),
        loose_entries=tuple(match.entry.containing for match in matches if match.is_loose and not match.entry.accepted),
    )


def ecosystem_for(plan: Plan) -> Ecosystem:
    """Returns the one that the sandbox must provide. What a page installs counts for more than its examples."""
    if toolchain := project_steps.toolchain_of(plan.steps):
        return toolchain
    votes: Counter[Ecosystem | None] = Counter()
    for step in plan.steps:
        if not step.is_side_track:
            install = install_in(step.text) if step.kind == "command" else None
            votes[install.ecosystem if install else ecosystem_of(step.language)] += (
                _WEIGHT_OF_AN_INSTALL if install else 1
            )
    return max((each for each in ECOSYSTEMS if each not in COMPILED), key=votes.__getitem__)


def _steps_of(pages: Sequence[Page], matches: Sequence[entries.Match], keys: Mapping[str, str]) -> list[Step]:
    blocks = [block for page in pages for block in blocks_of(page)]
    blocks = entries.apply_entries(sentences.with_commands(blocks, pages), matches)
    seen_by_rules = notebook_cells.with_copies_of_cells(blocks)
    for annotate in _BLOCK_RULES:
        annotate(seen_by_rules)
    blocks = [block for block in blocks if block.lines]
    fill_keys(blocks, keys)
    blocks = entries.apply_to_sentences(sentences.with_edits_and_visits(blocks, pages), matches)
    steps = stand_in_for_containers(notebook_cells.skip_what_leans_on_cells(examples.steps_in(blocks)))
    for revise in _STEP_RULES:
        steps = notebook_cells.around_cells(revise, steps)
    return typed_code.add_type_checks(steps, blocks)


def _install_from_the_rest_of(page: Page, given: Sequence[PlanEntry]) -> list[Step]:
    """A page that is narrowed to one section may have its install in another."""
    if not page.is_narrowed:
        return []
    whole = whole_page(page)
    steps = _steps_of([whole], entries.match_entries(given, [whole], strict=False), {})
    return [step for step in steps if step.packages][:1]
