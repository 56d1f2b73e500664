"""Which folder a file goes in. Prose calls it by its last name alone, once a drawing or `touch` has given the rest."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from auditor.readers.literal.reading.snippet import Snippet
from auditor.readers.literal.reading.transcripts import commands_in
from auditor.readers.literal.shell_source import steps_of, words_of

_BRANCH = re.compile(r"(?P<indent>[│\s]*[├└]─+\s*)(?P<name>[\w.-]+)")


def place_files(snippets: list[Snippet]) -> None:
    known: set[str] = set()
    run_by_name: set[str] = set()
    for snippet in snippets:
        if snippet.language == "drawing":
            known.update(_paths_drawn_in(snippet))
        for program, *arguments in _commands_of(snippet):
            if program == "cd":
                known.clear()  # They were paths from another folder.
            (known if program == "touch" else run_by_name).update(arguments)
    by_name = defaultdict(list)
    for path in known:
        by_name[posixpath.basename(path)].append(path)
    for snippet in snippets:
        places = by_name[snippet.path]
        if len(places) == 1 and snippet.path not in places and snippet.path not in run_by_name:
            snippet.path = places[0]
            snippet.guess = snippet.guess or f"We took the block at line {snippet.code.line} to be `{places[0]}`."


def _commands_of(snippet: Snippet) -> Iterator[list[str]]:
    if snippet.language == "shell" and not snippet.skip:
        yield from filter(None, (words_of(step) for command in commands_in(snippet) for step in steps_of(command.text)))


def _paths_drawn_in(drawing: Snippet) -> Iterator[str]:
    """The drawing's root is taken to be the working folder."""
    folders: list[tuple[int, str]] = []
    for branch in filter(None, (_BRANCH.match(line.text) for line in drawing.lines)):
        depth = len(branch["indent"])
        folders = [*(outer for outer in folders if outer[0] < depth), (depth, branch["name"])]
        yield "/".join(name for _, name in folders)
