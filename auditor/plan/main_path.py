"""Which steps must work for a page to pass: those from its install through its first example."""

from collections.abc import Sequence
from itertools import chain

from auditor import shell
from auditor.ecosystems import (
    COMPILED,
    analyze,
    compiled_ecosystem_of,
    ecosystem_of,
    install_in,
    invocation_of,
    invocations_in,
    scaffolds,
)
from auditor.ecosystems.protocol import Role
from auditor.page import Heading, Page
from auditor.plan.languages import OTHER_LANGUAGES
from auditor.plan.programs import only_imports, stem_of, until_replaced
from auditor.reasons import Reason
from auditor.steps import Step
from auditor.text import LOCAL_URL, words_in

_PREPARING = (Role.INSTALL, Role.BUILD_FROM_SOURCE, Role.MAKE_ENVIRONMENT, Role.PREPARE)
_ASKS_ABOUT_ITSELF = frozenset(["--help", "--version", "-h", "-v", "-V", "help", "version"])
_LAST_RESORTS = (Reason.ASIDE, Reason.SYNOPSIS, Reason.LANGUAGE)


def is_program(step: Step) -> bool:
    is_code = ecosystem_of(step.language) or step.language in {"shell", *OTHER_LANGUAGES}
    return step.kind == "file" and bool(is_code) and not step.path.endswith(".json")


def is_example(step: Step) -> bool:
    """True if it uses the product. Saving a file, making a folder and installing do not."""
    if step.kind != "command":
        return step.kind == "code" and not step.implied
    if (step.skip and step.skip.reason in (Reason.NEEDS_TOOL, Reason.SIGNS_IN)) or (step.from_plan and step.implied):
        return False
    return not all(map(_only_prepares, shell.commands_in(step.text)))


def installs_before_its_examples(steps: Sequence[Step]) -> bool:
    """False for a page that takes it for granted that its product is there."""
    for step in (step for step in steps if not step.skip):
        fetches = step.kind == "command" and any(invocations_in(step.text, Role.FETCH_AND_RUN))
        if step.packages or fetches or is_example(step):
            return bool(step.packages or fetches)
    return False


def users_of(at: int, steps: Sequence[Step]) -> list[Step]:
    """Returns the later examples that name a file or one that names it, and the tools that find their own files."""
    file = steps[at]
    files = [step for step in steps if step.kind == "file"]
    names = {stem_of(file)}
    for _ in range(2):
        names |= {stem_of(other) for other in files if names & words_in(other.text)}

    def uses_it(step: Step) -> bool:
        is_a_tool = step.kind == "command" and not any(invocations_in(step.text, Role.RUN_FILE, Role.RUN_CODE))
        return (is_a_tool and not file.scratch and not step.scratch) or bool(names & words_in(step.text))

    later = until_replaced(file, steps[at + 1 :])
    return [step for step in later if is_example(step) and not step.is_side_track and uses_it(step)]


def with_main_path(steps: Sequence[Step], pages: Sequence[Page]) -> list[Step]:
    applicable = [at for at, step in enumerate(steps) if not (step.skip and step.skip.outcome == "not_applicable")]
    applicable = [at for at in applicable if not _is_a_draft(at, steps)]
    examples = [at for at in applicable if is_example(steps[at]) or (is_program(steps[at]) and not users_of(at, steps))]
    path = {at for at in applicable if not _is_beside_the_path(steps[at], steps)}
    if notebooks := {step.shown_on for step in steps if step.cell}:
        # Every cell counts. In the prose between them, only an install does.
        path -= {at for at in path if steps[at].shown_on in notebooks and not (steps[at].cell or steps[at].packages)}
    elif examples and len(pages) == 1 and not _is_a_tutorial(pages[0]):
        trivial = _trivial_ones(steps, examples)
        first = min(examples, key=lambda at: _rank(steps[at], steps, is_trivial=at in trivial))
        own = [at for at in path if steps[at].block_id == steps[first].block_id]
        # A block of code is one example. A block of commands is often a list of several.
        end = max([first, *own]) if steps[first].kind == "code" else first
        # An example that comes before the first is a teaser or an aside.
        passed_over = {at for at in examples if at not in own and (at not in trivial or steps[at].skip)}
        path = {at for at in path if at <= end} - passed_over | {first}
    return [step.but(main_path=at in path) for at, step in enumerate(steps)]


def _is_a_draft(at: int, steps: Sequence[Step]) -> bool:
    """True for a version of a file that the page replaces before anything has used it."""
    later = steps[at + 1 :]
    return is_program(steps[at]) and len(until_replaced(steps[at], later)) < len(later) and not users_of(at, steps)


def _rank(step: Step, steps: Sequence[Step], *, is_trivial: bool) -> tuple[bool, ...]:
    install = next((each for each in steps if each.packages), None)
    reason = step.skip.reason if step.skip else None
    is_last_resort = reason in _LAST_RESORTS and (install is not None or reason is not Reason.LANGUAGE)
    is_teaser = bool(install and step.shown_on == install.shown_on and step.block < install.block)
    return is_trivial, is_last_resort, is_teaser and not (step.kind == "command" and scaffolds(step.text))


def _is_beside_the_path(step: Step, steps: Sequence[Step]) -> bool:
    """True for what the first example shows to be needless by working without it."""
    if step.kind in ("words", "visit") or (step.kind == "code" and step.implied):
        return True
    if not step.skip:
        return False
    if step.cell and step.skip.reason is Reason.NEEDS_BROWSER:
        return True
    is_another_way = step.skip.reason is Reason.NEEDS_TOOL or (step.kind == "command" and install_in(step.text))
    return step.is_side_track or bool(is_another_way and any(other.packages for other in steps))


def _trivial_ones(steps: Sequence[Step], examples: list[int]) -> set[int]:
    """Returns the examples that only show that the product is there, or that come before it is imported."""
    installed = words_in(" ".join(package for step in steps for package in step.packages))
    naming = (at for at, step in enumerate(steps) if installed & analyze(step.language, step.text).free)
    first_use = next(chain((at for at, step in enumerate(steps) if _imports_a_package(step)), naming), 0)
    telling = {step.block_id for step in steps if step.kind != "command" and not _only_loads(step)}
    trivial = set()
    for at in examples:
        step = steps[at]
        if step.kind == "command" and not step.implied:
            words = [word for command in shell.commands_in(step.text)[-1:] for word in command.words]
            is_trivial = (bool(words) and words[-1] in _ASKS_ABOUT_ITSELF) or _only_sets_up(step, installed)
        else:
            is_early = (
                at < first_use and step.block_id != steps[first_use].block_id and bool(ecosystem_of(step.language))
            )
            is_early = is_early and (not step.skip or _is_pseudo_code(step))
            is_trivial = step.block_id not in telling or is_early or _only_illustrates(step, steps)
        if is_trivial:
            trivial.add(at)
    return trivial


def _only_illustrates(step: Step, steps: Sequence[Step]) -> bool:
    """True for a fragment on a compiled language's page that names nothing which the page installs."""
    if not (
        step.skip
        and step.skip.reason is Reason.FRAGMENT
        and any(compiled_ecosystem_of(each.language) for each in steps)
    ):
        return False
    names = {part.replace("-", "_") for each in steps for package in each.packages for part in package.split("/")[-2:]}
    return bool(names) and not analyze(step.language, step.text).imports and names.isdisjoint(words_in(step.text))


def _is_pseudo_code(step: Step) -> bool:
    return ecosystem_of(step.language) not in COMPILED and not analyze(step.language, step.text).is_valid


def _imports_a_package(step: Step) -> bool:
    ecosystem = ecosystem_of(step.language)
    imports = analyze(step.language, step.text).imports
    return bool(ecosystem) and any(
        not (each.is_local or ecosystem.is_standard(each.module)) for each in imports if ecosystem
    )


def _only_loads(step: Step) -> bool:
    return only_imports(step) or "__version__" in analyze(step.language, step.text).identifiers


def _only_sets_up(command: Step, installed: set[str]) -> bool:
    """True for a scaffolder that the page goes on from, and for a helper that is fetched beside the product."""
    if scaffolds(command.text):
        return not command.leaves_next_steps
    fetched = [words_in(each.target) for each in invocations_in(command.text, Role.FETCH_AND_RUN)]
    return bool(fetched and installed) and all(installed.isdisjoint(words) for words in fetched)


def _only_prepares(command: shell.Command) -> bool:
    if command.program in ("curl", "wget") and LOCAL_URL.search(command.text):
        return False
    invocation = invocation_of(command)
    return command.program in {"", *shell.ORDINARY_TOOLS} or bool(invocation and invocation.role in _PREPARING)


def _is_a_tutorial(page: Page) -> bool:
    headings = (block.text.lower().split() for block in page.blocks if isinstance(block, Heading))
    numbered = [words for words in headings if words[:1] == ["step"]]
    return "tutorial" in page.title.lower() or len(numbered) > 1
