"""Files that are programs, and the interpreter that examples share."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from auditor.ecosystems import COMPILED, analyze, ecosystem_of, invocations_in, scaffolds
from auditor.ecosystems.protocol import Role
from auditor.shell import commands_in
from auditor.steps import Step
from auditor.text import words_in

_CALLED_NAME = re.compile(r"(?<![\w.@])(\w+)\(")
_LOADED_BY_A_TOOL = frozenset(
    ["admin", "conf", "config", "conftest", "models", "settings", "setup", "spec", "test", "tests", "urls", "views"]
)
"""A file with such a word in its name does nothing, or fails, when it is run by itself."""


def run_unrun_programs(steps: list[Step]) -> list[Step]:
    """Runs every version of a program that no step of the page uses before it is replaced."""
    revised = []
    for at, step in enumerate(steps):
        revised.append(step)
        ecosystem = ecosystem_of(step.language)
        if (
            ecosystem
            and ecosystem not in COMPILED
            and _is_program(step)
            and not _is_run(step, until_replaced(step, steps[at + 1 :]), steps)
        ):
            command = ecosystem.run_command(step.path)
            revised.append(step.but(kind="command", language="shell", text=command, lines=(step.line,), implied=True))
    return revised


def mark_endless_runs(steps: list[Step]) -> list[Step]:
    """A command that runs a program with an endless loop is not waited for."""
    endless: dict[str, bool] = {}
    marked = []
    for step in steps:
        if step.kind == "file":
            info = analyze(step.language, step.text)
            endless[posixpath.basename(step.path)] = not info.starts_a_server and any(
                each.never_ends for each in info.statements
            )
        files = (each.target for each in invocations_in(step.text, Role.RUN_FILE)) if step.kind == "command" else ()
        marked.append(
            step.but(is_server=True, never_ends=True)
            if any(endless.get(posixpath.basename(file)) for file in files)
            else step
        )
    return marked


def mark_scaffolders(steps: list[Step]) -> list[Step]:
    """Where the page itself goes on into the new project, its own steps are the ones to test."""
    commands = [step for step in steps if step.kind == "command" and not step.is_side_track]
    left = [
        step
        for step, following in pairwise([*commands, None])
        if step and scaffolds(step.text) and not (_moves(step) or (following and _goes_on(step, following)))
    ]
    return [step.but(leaves_next_steps=True) if step in left else step for step in steps]


def _goes_on(scaffolder: Step, following: Step) -> bool:
    return _moves(following) or (following.section == scaffolder.section and not scaffolds(following.text))


def _moves(step: Step) -> bool:
    return any(command.program == "cd" for command in commands_in(step.text))


def save_imported_files_first(steps: list[Step]) -> list[Step]:
    """A page may show the main program, and only then the module that it imports."""
    ordered: list[Step] = []
    waiting = [step for step in steps if step.kind == "file" and not step.skip]
    saved: set[str] = set()  # In this section. Another may have its own version of a file.
    for previous, step in zip([None, *steps], steps, strict=False):
        saved = saved if previous and previous.section == step.section else set()
        if step.kind == "file" and not step.skip:
            if step not in waiting:
                continue
            waiting.remove(step)
            saved.add(step.path)
        for file in [file for file in waiting if file.section == step.section and _needs(step, file)]:
            if file.path not in saved:
                waiting.remove(file)
                saved.add(file.path)
                ordered.append(file)
        ordered.append(step)
    return ordered


def load_files_for_fragments(steps: list[Step]) -> list[Step]:
    """Gives the interpreter a file's definitions before a fragment that leans on them."""
    revised: list[Step] = []
    in_file: dict[str, Step] = {}
    for step in steps:
        info = analyze(step.language, step.text)
        if step.kind == "code" and not step.skip:
            for file in dict.fromkeys(in_file[name] for name in sorted(info.free) if name in in_file):
                if ecosystem_of(file.language) is ecosystem_of(step.language):
                    revised += _definitions_of(file)
                    in_file = {name: holder for name, holder in in_file.items() if holder is not file}
            in_file = {name: holder for name, holder in in_file.items() if name not in info.defined - info.free}
        elif step.kind == "file" and not step.skip and not info.obstacle:
            in_file |= {name: step for statement in info.statements for name in statement.defines}
        revised.append(step)
    return revised


def import_ahead(steps: list[Step]) -> list[Step]:
    """A block of nothing but imports says how to load the product for the fragments above it too."""
    code = [step for step in steps if step.kind == "code" and not step.skip]
    mixed = {step.block_id for step in code if not only_imports(step)}
    imports = [step for step in code if step.block_id not in mixed and not _takes_a_common_name(step)]
    revised: list[Step] = []
    known: set[str] = set()
    for step in steps:
        info = analyze(step.language, step.text)
        for later in imports if step.kind == "code" and not (step.skip or step.whole) else ():
            names = analyze(later.language, later.text).imported
            if later.language == step.language and names & (info.free - known):
                revised.append(later.but(implied=True))
                known |= names
        known |= info.defined
        revised.append(step)
    return revised


def _takes_a_common_name(step: Step) -> bool:
    """The language's own modules share names such as `parse`, so another section may mean another."""
    ecosystem, imports = ecosystem_of(step.language), analyze(step.language, step.text).imports
    return any(each.member and ecosystem.is_standard(each.module) for each in imports if ecosystem)


def only_imports(step: Step) -> bool:
    statements = analyze(step.language, step.text).statements
    return bool(statements) and all(each.kind == "import" for each in statements)


def mark_fresh_starts(steps: list[Step]) -> list[Step]:
    """Examples that stand alone must not be changed by what earlier ones set or registered."""
    code = [(at, step) for at, step in enumerate(steps) if step.kind == "code" and not step.skip]
    blocks = [list(group) for _, group in groupby(code, key=lambda pair: pair[1].block_id)]
    infos = [[analyze(step.language, step.text) for _, step in block] for block in blocks]
    defined = [frozenset().union(*(info.defined for info in block)) for block in infos]
    first_defined = {name: at for at in reversed(range(len(blocks))) for name in defined[at]}
    marked = list(steps)
    needed: frozenset[str] = frozenset()
    for at in reversed(range(1, len(blocks))):
        for info in reversed(infos[at]):
            needed = (needed - info.defined) | info.free
        index, step = blocks[at][0]
        is_new_section = step.section != blocks[at - 1][0][1].section or step.implied
        looks_back = any(first_defined.get(name, first_defined.get("*", at)) < at for name in needed)
        if any(info.imports for info in infos[at]) and is_new_section and not looks_back:
            marked[index] = step.but(fresh=True)
    return marked


def check_names_in_functions(steps: list[Step]) -> list[Step]:
    """No step need call a function, so a name that it lacks is looked up once its example has run."""
    known = set().union(*(analyze(step.language, step.text).defined for step in steps))
    if "*" in known:
        return steps
    revised: list[Step] = []
    for _, group in groupby(steps, key=lambda step: step.block_id):
        revised += (own := list(group))
        for step in (step for step in own if not (step.skip or step.implied or step.cell)):
            for name, line in _called_in_functions(step):
                if name not in known:
                    place = {"line": line, "end_line": line, "lines": (line,), "path": "", "shown": None}
                    revised.append(
                        step.but(kind="code", text=name, implied=True, checks_name=True, fresh=False, **place)
                    )
                    known.add(name)
    return revised


def _called_in_functions(step: Step) -> Iterator[tuple[str, int]]:
    info = analyze(step.language, step.text)
    if info.obstacle or ecosystem_of(step.language) in COMPILED:
        return
    for statement in (each for each in info.statements if each.kind == "definition"):
        for number, text in step.numbered_lines[statement.first - 1 : statement.last]:
            yield from ((name, number) for name in _CALLED_NAME.findall(text) if name in info.free)


def until_replaced(file: Step, later: Iterable[Step]) -> list[Step]:
    def keeps_it(step: Step) -> bool:
        return bool(step.skip) or (step.kind, step.path, step.edit) != ("file", file.path, "replace")

    return list(takewhile(keeps_it, later))


def imports_file(step: Step, file: Step) -> bool:
    ecosystem = ecosystem_of(step.language)
    if not ecosystem or step.path == file.path or stem_of(file) not in step.text:
        return False
    imports = analyze(step.language, step.text).imports
    modules = {name for each in imports for name in (each.module, f"{each.module}.{each.member}")}
    return any(posixpath.basename(ecosystem.file_for(module)).partition(".")[0] == stem_of(file) for module in modules)


def stem_of(file: Step) -> str:
    """Returns the word by which commands and imports name the file."""
    folder, name = posixpath.split(file.path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index") and folder.strip("./") else stem


def _is_program(step: Step) -> bool:
    if step.kind != "file" or step.skip or step.edit != "replace":
        return False
    info, ecosystem = analyze(step.language, step.text), ecosystem_of(step.language)
    if "/" in step.path.removeprefix("./") and not _runs_from_its_folder(step):
        return False
    words = posixpath.basename(step.path).replace("_", ".").split(".")
    is_for_a_tool = not _LOADED_BY_A_TOOL.isdisjoint(words) or not words[0] or words[0].endswith(("file", "rc"))
    is_plain = ecosystem is not None and not info.obstacle and words[-1] != "json"
    does_something = any(statement.kind in ("expression", "entry_point") for statement in info.statements)
    return step.scratch or (is_plain and (step.whole or does_something) and not is_for_a_tool)


def _runs_from_its_folder(file: Step) -> bool:
    """A file in a folder is most likely a part of something, unless it starts itself and needs no package around it."""
    info, folder = analyze(file.language, file.text), file.path.removeprefix("./").partition("/")[0]
    is_named_so = posixpath.basename(file.path).partition(".")[0] in ("index", "main")
    starts = is_named_so or info.starts_a_server or any(each.kind == "entry_point" for each in info.statements)
    is_in_a_package = any(
        each.module.partition(".")[0] in ("", folder) and "/" not in each.module for each in info.imports
    )
    return starts and info.stands_alone and not is_in_a_package


def _is_run(file: Step, later: Sequence[Step], steps: Sequence[Step]) -> bool:
    """A tool that loads a file does not run the part that is there for running it as a program."""
    commands = [
        step for step in later if step.kind == "command" and not step.skip and stem_of(file) in words_in(step.text)
    ]
    if any(statement.kind == "entry_point" for statement in analyze(file.language, file.text).statements):
        commands = [step for step in commands if not any(invocations_in(step.text, Role.LOAD_FILE))]
    is_last = not any(
        step.kind == "file" and step.path == file.path for step in steps[steps.index(file) + 1 + len(later) :]
    )
    return bool(commands) or any(imports_file(step, file) for step in (steps if is_last else later) if not step.skip)


def _needs(step: Step, file: Step) -> bool:
    if step.kind == "command":
        return False
    strings = analyze(step.language, step.text).strings
    return imports_file(step, file) or any(text == file.path or text.endswith(f"/{file.path}") for text in strings)


def _definitions_of(file: Step) -> Iterator[Step]:
    """Yields the file without the statements that run it."""
    statements = analyze(file.language, file.text).statements
    kept = (each for each in statements if each.kind not in ("expression", "entry_point") and not each.never_ends)
    numbers = {number for statement in kept for number in range(statement.first, statement.last + 1)}
    text = "\n".join(line if number in numbers else "" for number, line in enumerate(file.text.split("\n"), 1))
    if text.strip():
        yield file.but(kind="code", text=text, path="", shown=None, implied=True, scratch=False, is_server=False)
