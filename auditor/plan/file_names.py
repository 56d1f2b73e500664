"""Which blocks are files, under what name, and how each changes its file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from auditor import shell
from auditor.ecosystems import COMPILED, ecosystem_of, invocation_of
from auditor.ecosystems.protocol import Role
from auditor.plan.blocks import Block
from auditor.plan.file_changes import has_gap_lines
from auditor.plan.languages import TREE_BRANCH
from auditor.plan.transcripts import commands_in
from auditor.reasons import Guess

_EXTENSIONS = {
    **dict.fromkeys(["yaml", "yml"], "yaml yml"),
    **dict.fromkeys(["jinja", "jinja2", "html+jinja", "django", "html+django"], "html j2 jinja"),
    **{label: " ".join(each.extensions[each.name]) for each in COMPILED for label in each.labels},
    "csharp": "cs",
    "dotenv": "env",
    "elixir": "ex exs",
    "gherkin": "feature",
    "haskell": "hs",
    "ini": "ini cfg",
    "julia": "jl",
    "kotlin": "kt",
    "markdown": "md",
    "perl": "pl pm",
    "ruby": "rb",
    "shell": "sh",
    "output": "json txt csv toml yaml yml ini cfg env html md xml sql css",
}
_PATH = r"(?:\./)?(?:[\w.-]+/)*(?:[\w.-]*\.[a-z]{1,7}|\.[a-z][\w-]+)"
_ONLY_A_PATH = re.compile(_PATH)
_IN_COMMENT = re.compile(
    rf"""(?:\#|//|/\*|<!--|--|;) [\s-]* (?: (?:contents?\ of|file(?:name)?|in|save\ as) :? \s+ )?
         `?(?P<path>{_PATH})`? :? \s* (?:\*/|-->)?""",
    re.I | re.X,
)
_MENTION = re.compile(rf"(?<![\w/.:@~-])(?P<path>{_PATH})(?![\w/(-]|\.\w)")
_BEFORE_A_NAME = re.compile(
    r"""\b( (create|make|write|edit|open|modify|update|change|replace)(\ (up|an?|the|your|new|file|script|module))*
          | called | named | filename
          | (save\w*|put|paste|copy|add|place|write|following)\b[^.]*\ (as|in|into|to)(\ (an?|the|your|file))*
          | in(\ (an?|the|your)(\ \w+)?)? | on\ to | contents?\ of ) [\s:`*"']* $""",
    re.I | re.X,
)
_AFTER_A_NAME = re.compile(r"[`*)]*( file)?[`*]*:[`*]*$|[`*]* (file )?(with|containing|contains|looks like|like)\b")
_SAVE_THE_ABOVE = re.compile(
    r"\b(sav\w+|put|copy|paste|name|call) (it|this|that|the (above|code|file|script))\b|\babove\b", re.I
)
_ADDS = frozenset(["add", "adding", "append", "insert", "include", "extend"])
_NAMES_A_FILE = frozenset(["called", "named", "create", "modify", "edit", "update"])
_NOT_FILES = frozenset(f"{name}.js" for name in ["d3", "express", "next", "node", "nuxt", "react", "three", "vue"])
_COME_WITH_A_PROJECT = ("setup.py", "manage.py")


def name_from_block(blocks: list[Block]) -> None:
    """Names a block by its title, its tab's label, or a comment at its top."""
    for block in _unnamed(blocks):
        labels = [block.code.title, block.code.tab.label if block.code.tab else ""]
        comments = [found["path"] for line in block.lines[:2] if (found := _IN_COMMENT.fullmatch(line.text.strip()))]
        block.path = next(
            (path for path in [*filter(_ONLY_A_PATH.fullmatch, labels), *comments] if _suits(path, block)), ""
        )


def name_from_prose(blocks: list[Block]) -> None:
    for block in _unnamed(blocks):
        block.path = next(_names_in_prose(block), "")
        suited = {each["path"] for each in _MENTION.finditer(block.lead_in) if _suits(each["path"], block)}
        # A project's manifest is never shown as output, however the sentence is put.
        if not block.path and suited == {"package.json"} and block.text.lstrip().startswith(("{", '"')):
            block.path = suited.pop()


def name_from_commands(blocks: list[Block]) -> None:
    """`python hello.py` names the program shown before it, unless a block was given that name since."""
    programs: list[Block] = []
    run: set[str] = set()
    for block in blocks:
        if block.skip or block.entries:
            continue
        if ecosystem_of(block.language):
            programs.append(block)
        elif block.is_commands:
            for path in _files_run_by(block):
                _name_program(path, [each for each in programs if _suits(path, each)], block, run_before=path in run)
                run.add(path)
            # The next program in a tutorial is a new version of the file; one from before this command is not.
            programs = [program for program in programs if program.path] if run else programs


def name_from_imports(blocks: list[Block]) -> None:
    """An import of names that an earlier block defines gives that block its name."""
    earlier: list[Block] = []
    known: set[str] = set()
    for block in blocks:
        if block.skip or not (ecosystem := ecosystem_of(block.language)):
            continue
        for module in dict.fromkeys(each.module for each in block.info.imports if each.module not in known):
            imports = [each for each in block.info.imports if each.module == module]
            path, wanted = ecosystem.file_for(module), {each.member or each.name for each in imports}
            is_a_file = imports[0].is_local or (
                all(each.member for each in imports) and not ecosystem.is_standard(module)
            )
            if is_a_file and _suits(path, block) and not any(_is_same_file(other.path, path) for other in blocks):
                holders = (each for each in reversed(earlier) if not each.path and wanted <= _own_names(each))
                if holder := next(holders, None):
                    holder.path, holder.guess = path, Guess.FILE_NAME
        known.update(each.module for each in block.info.imports)
        earlier += [] if block.entries else [block]


def place_in_folders(blocks: list[Block]) -> None:
    """Prose calls a file by its last name alone, once a drawing or `touch` has given the rest."""
    known: set[str] = set()
    run_by_name: set[str] = set()
    for block in blocks:
        if block.language == "drawing":
            known.update(_paths_drawn_in(block))
        for command in _commands_of(block):
            if command.program == "cd":
                known.clear()  # They were paths from another folder.
            (known if command.program == "touch" else run_by_name).update(command.words[1:])
    by_name = defaultdict(list)
    for path in known:
        by_name[posixpath.basename(path)].append(path)
    for block in blocks:
        places = by_name[block.path]
        if len(places) == 1 and block.path not in {*places, *run_by_name} and not block.told:
            block.path, block.guess = places[0], Guess.FILE_NAME


def choose_edits(blocks: list[Block]) -> None:
    """A later block for a file may replace it, or only add to it."""
    written: dict[str, Block] = {}
    for block in blocks:
        if not block.path or block.skip:
            continue
        adds, earlier = not _ADDS.isdisjoint(_words_of(block.lead_in)), written.get(block.path)
        if block.told and block.told.file:
            block.edit = block.told.edit or ("merge" if block.path.endswith("package.json") else "replace")
        elif block.path.endswith(".json"):
            block.edit = "merge" if adds or block.path.endswith("package.json") else "replace"
        elif block.path.endswith("pyproject.toml") and not re.search(r"^name *=|^\W*\.\.\.", block.text, re.M):
            block.edit = "append"  # It is a part of the project's file, which a tool may have made.
        elif has_gap_lines(block.text) and (earlier or not (block.info.imports or block.toolchain)):
            block.edit, block.guess = "insert", Guess.ADDED_TO_FILE
        elif not _is_program(block) and (adds or (earlier and (_is_partial(block) or _goes_on_from(earlier, block)))):
            _add_to_file(block)
        written.setdefault(block.path, block)


def _goes_on_from(first: Block, block: Block) -> bool:
    """True if it has nothing of the file's first block, and so is no new version of it."""
    if ecosystem_of(block.language):
        only_defines = all(each.kind == "definition" for each in block.info.statements)
        return bool(first.info.imports) and only_defines and not _own_names(first) & _own_names(block)
    return block.text.startswith("[") and block.lines[0].text not in first.text and first.text.startswith("[")


def join_fragments(blocks: list[Block]) -> None:
    """Code that leans on a file's names or gives them anew, and that a command then tries, belongs in that file."""
    program = None
    for block, following in pairwise(block for block in blocks if not block.skip and block.language != "output"):
        if block.path and _is_program(block):
            program = block
        elif (
            program
            and not (block.path or block.entries)
            and block.language == program.language
            and following.is_commands
        ):
            info = block.info
            only_defines = all(each.kind in ("definition", "import") for each in info.statements)
            is_tried = only_defines or any(_is_same_file(path, program.path) for path in _files_run_by(following))
            goes_on = info.free or (only_defines and _own_names(block) & _own_names(program))
            if info.is_valid and goes_on and info.free <= program.info.defined and is_tried:
                block.path, following.guess = program.path, None
                _add_to_file(block)


def _add_to_file(block: Block) -> None:
    block.edit, block.guess = "update" if ecosystem_of(block.language) else "append", Guess.ADDED_TO_FILE


def _unnamed(blocks: list[Block]) -> Iterator[Block]:
    return (
        each for each in blocks if not (each.path or each.entries or each.is_commands or each.language == "windows")
    )


def _names_in_prose(block: Block) -> Iterator[str]:
    """Yields the best first: the lead-in, a later "save it as", then an earlier paragraph's "a file called"."""
    yield from _names_in(block.lead_in, block)
    for paragraph in block.after:
        if _SAVE_THE_ABOVE.search(paragraph) and not paragraph.endswith(":"):
            yield from _names_in(paragraph, block)
    for paragraph in reversed(block.before[-3:-1]):
        if not _NAMES_A_FILE.isdisjoint(_words_of(paragraph)):
            yield from _names_in(paragraph, block)
    heading = block.headings[-1].strip("` ") if len(block.headings) > 1 else ""
    if _ONLY_A_PATH.fullmatch(heading) and _suits(heading, block):
        yield heading


def _names_in(paragraph: str, block: Block) -> Iterator[str]:
    mentions = sorted(_MENTION.finditer(paragraph), key=lambda each: not _AFTER_A_NAME.match(paragraph, each.end()))
    for mention in mentions:
        left, right = paragraph[max(0, mention.start() - 200) : mention.start()], paragraph[mention.end() :]
        stands_alone = not any(map(str.isalnum, left + right))
        is_left_to_the_reader = right.lstrip("`* ").startswith("yourself")
        names_the_block = stands_alone or _AFTER_A_NAME.match(right) or _BEFORE_A_NAME.search(left)
        if names_the_block and not is_left_to_the_reader and _suits(mention["path"], block):
            yield mention["path"]


def _commands_of(block: Block) -> Iterator[shell.Command]:
    if block.is_commands and not block.skip:
        yield from (command for step in commands_in(block) for command in shell.commands_in(step.text))


def _files_run_by(block: Block) -> Iterator[str]:
    for invocation in filter(None, map(invocation_of, _commands_of(block))):
        path = posixpath.normpath(invocation.target)
        if invocation.role in (Role.RUN_FILE, Role.LOAD_FILE) and path not in _COME_WITH_A_PROJECT:
            yield path


def _name_program(path: str, programs: list[Block], command: Block, *, run_before: bool) -> None:
    named = [index for index, program in enumerate(programs) if _is_same_file(program.path, path)]
    if named and not run_before:
        return
    since = [program for program in programs[named[-1] + 1 if named else 0 :] if not program.path]
    program = next((each for each in reversed(since) if _is_program(each) or path in each.lead_in), None)
    if program and (program.headings == command.headings or "/" not in path):
        program.path = path
        program.guess = Guess.FILE_NAME if len(since) > 1 else None
    elif since and named:
        command.guess = Guess.UNMADE_CHANGE


def _paths_drawn_in(drawing: Block) -> Iterator[str]:
    """The drawing's root is taken to be the working folder."""
    folders: list[tuple[int, str]] = []
    for branch in TREE_BRANCH.finditer(drawing.text):
        depth = len(branch["indent"])
        folders = [*(outer for outer in folders if outer[0] < depth), (depth, branch["name"])]
        yield "/".join(name for _, name in folders)


def _suits(path: str, block: Block) -> bool:
    ecosystem = ecosystem_of(block.language)
    extensions = (
        list(ecosystem.extensions[block.language])
        if ecosystem
        else _EXTENSIONS.get(block.language, block.language).split()
    )
    if block.code.language == "json":
        extensions = ["json"]
    elif ecosystem and block.text.startswith(("{", '"')):
        extensions.append("json")
    elif ecosystem and not block.info.has_types:  # Plain JavaScript is often labelled as TypeScript.
        extensions += ecosystem.extensions[ecosystem.name]
    # A tool's own dotfile has no extension to go by.
    is_a_dotfile = re.fullmatch(r"\.[\w-]{5,}", posixpath.basename(path)) and not (ecosystem or block.is_commands)
    return (
        (path.rpartition(".")[2] in extensions or bool(is_a_dotfile))
        and ".." not in path
        and path.lower() not in _NOT_FILES
    )


def _is_program(block: Block) -> bool:
    return bool(block.info.imports) and not _is_partial(block)


def _is_partial(block: Block) -> bool:
    """One undefined name in a script with imports is more likely a forgotten import than a sign of a fragment."""
    info = block.info
    is_a_script = bool(info.imports) and any(each.kind in ("entry_point", "expression") for each in info.statements)
    return "*" not in info.imported and len(info.free) > is_a_script


def _own_names(block: Block) -> set[str]:
    return {name for statement in block.info.statements if statement.kind != "import" for name in statement.defines}


def _is_same_file(one: str, other: str) -> bool:
    return bool(one) and posixpath.basename(one).partition(".")[0] == posixpath.basename(other).partition(".")[0]


def _words_of(paragraph: str) -> list[str]:
    return [word.strip(".,:;*_`") for word in paragraph.lower().split()]
