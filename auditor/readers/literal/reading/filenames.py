"""Which blocks are files, and under what name. Pages say so in the block, in prose, or only by running the file."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from auditor.readers.literal import python_source
from auditor.readers.literal.reading import javascript
from auditor.readers.literal.reading.snippet import Snippet
from auditor.readers.literal.reading.transcripts import commands_in

_EXTENSIONS = {
    "python": "py",
    "javascript": "js mjs cjs jsx",
    "typescript": "ts mts cts tsx",
    "yaml": "yaml yml",
    "yml": "yaml yml",
    "ini": "ini cfg",
    "markdown": "md",
    "csharp": "cs",
    "elixir": "ex exs",
    "golang": "go",
    "haskell": "hs",
    "julia": "jl",
    "kotlin": "kt",
    "perl": "pl pm",
    "ruby": "rb",
    "rust": "rs",
    "gherkin": "feature",
    "dotenv": "env",
    **dict.fromkeys(["jinja", "jinja2", "html+jinja", "django", "html+django"], "html j2 jinja"),
    "output": "json txt csv toml yaml yml ini cfg env html md xml sql css",
}
_PATH = r"(?:\./)?(?:[\w.-]+/)*[\w.-]*\.[a-z]{1,7}"
_IN_COMMENT = re.compile(
    rf"""(?:\#|//|/\*|<!--|--|;) [\s-]* (?: (?:contents?\ of|file(?:name)?|in|save\ as) :? \s+ )?
         `?(?P<path>{_PATH})`? :? \s* (?:\*/|-->)?""",
    re.I | re.X,
)
_MENTION = re.compile(rf"(?<![\w/.:@~-])(?P<path>{_PATH})(?![\w/(-]|\.\w)")
_SAYS_WHERE = re.compile(
    r"""\b( (create|make|write|edit|open|modify|update|change|replace)(\ (up|an?|the|your|new|file|script|module))*
          | called | named
          | (save\w*|put|paste|copy|add|place|write|following)\b[^.]*\ (as|in|into|to)(\ (an?|the|your|file))*
          | in(\ (an?|the|your)(\ \w+)?)? | on\ to | contents?\ of ) [\s:`*"']* $""",
    re.I | re.X,
)
_SAVE_THE_ABOVE = re.compile(
    r"\b(sav\w+|put|copy|paste|name|call) (it|this|that|the (above|code|file|script))\b|\babove\b", re.I
)
_ADDS = re.compile(r"\b(add|adding|append|insert|include|extend)\b", re.I)
_IS_CAPTION = re.compile(r"[`*)]*( file)?[`*]*:[`*]*")
_HOLDS_IT = re.compile(r"[`*]* (file )?(with|containing|contains|looks like|like)\b")
_LEFT_TO_READER = re.compile(r"[`*]* yourself")
_RUNS_FILE = re.compile(
    r"""^(?:\w+=\S+\ )* (?:\S+\ run\ )?                         # after any variables, and `uv run`:
            (?: (?:python[\d.]*|node)\ (?:-[^mce\s]\S*\ )*      # an interpreter and its options,
              | \./ | \S+\ (?:run|dev)\ )                       # the file itself, or a tool that runs one
            (?P<file>[\w./-]+\.(?:py|[cm]?js))\b
        | (?:--app[ =]|FLASK_APP=)(?P<app>\w+)
        | corn\ (?:\S+\ )*?(?P<module>\w+):\w                   # a WSGI or ASGI server
    """,
    re.X,
)
_NOT_FILES = re.compile(r"(node|next|vue|express|nuxt|react|d3|three)\.js", re.I)


def name_from_block(snippets: list[Snippet]) -> None:
    """By its title, its tab's label, or a comment at its top."""
    for snippet in _unnamed(snippets):
        labels = [snippet.code.title, snippet.code.tab.label if snippet.code.tab else ""]
        titles = [label for label in labels if re.fullmatch(_PATH, label)]
        comments = [found["path"] for line in snippet.lines[:2] if (found := _IN_COMMENT.fullmatch(line.text.strip()))]
        snippet.path = next((path for path in [*titles, *comments] if _suits(path, snippet)), "")


def name_from_prose(snippets: list[Snippet]) -> None:
    for snippet in _unnamed(snippets):
        snippet.path = next(_names_in_prose(snippet), "")


def name_from_commands(snippets: list[Snippet]) -> None:
    """`python hello.py` names the program shown before it, unless a block was given that name since."""
    programs: list[Snippet] = []
    run: set[str] = set()
    for snippet in snippets:
        if snippet.skip:
            continue
        if snippet.language in ("python", "javascript"):
            programs.append(snippet)
        elif snippet.language == "shell":
            for path in _files_run_by(snippet):
                _name_program(path, [p for p in programs if _suits(path, p)], snippet, run_before=path in run)
                run.add(path)
            # The next program in a tutorial is a new version of the file; one from before this command is not.
            programs = [program for program in programs if program.path] if run else programs


def choose_edits(snippets: list[Snippet]) -> None:
    """A later block for a file may replace it, or only add to it."""
    written: set[str] = set()
    for snippet in snippets:
        if not snippet.path or snippet.skip:
            continue
        adds = bool(_ADDS.search(snippet.lead_in))
        if snippet.path.endswith(".json"):
            snippet.edit = "merge" if adds or snippet.path.endswith("package.json") else "replace"
        elif not _is_program(snippet) and (adds or (snippet.path in written and _is_partial(snippet))):
            _append(snippet)
        written.add(snippet.path)


def extend_last_program(snippets: list[Snippet]) -> None:
    """Definitions that lean on a file's imports, and that a command then tries, belong in that file."""
    program = None
    for snippet, following in pairwise(snippet for snippet in snippets if not snippet.skip):
        if snippet.language != "python":
            continue
        if snippet.path:
            program = snippet if _is_program(snippet) else program
        elif program and _is_commands(following) and _adds_definitions(snippet, program):
            snippet.path = program.path
            _append(snippet)


def _adds_definitions(snippet: Snippet, program: Snippet) -> bool:
    needed = python_source.names_in(snippet.text).free
    return snippet.text.startswith("@") and bool(needed) and needed <= python_source.names_in(program.text).defined


def _append(snippet: Snippet) -> None:
    snippet.edit = "append"
    snippet.guess = f"We put the block at line {snippet.code.line} at the end of `{snippet.path}`."


def _unnamed(snippets: list[Snippet]) -> Iterator[Snippet]:
    return (s for s in snippets if not s.path and s.language not in ("session", "windows") and not _is_commands(s))


def _is_commands(snippet: Snippet) -> bool:
    return snippet.language == "shell" and not snippet.text.startswith("#!")


def _names_in_prose(snippet: Snippet) -> Iterator[str]:
    """Best first: the lead-in, a later "save it as", then an earlier paragraph's "a file called"."""
    yield from _places_in(snippet.lead_in, snippet)
    for paragraph in snippet.after:
        if _SAVE_THE_ABOVE.search(paragraph) and not paragraph.endswith(":"):
            yield from _places_in(paragraph, snippet)
    for paragraph in reversed(snippet.before[-3:-1]):
        if re.search(r"\b(called|named|create|modify|edit|update)\b", paragraph, re.I):
            yield from _places_in(paragraph, snippet)
    heading = snippet.headings[-1].strip("` ") if snippet.headings else ""
    if re.fullmatch(_PATH, heading) and _suits(heading, snippet) and len(snippet.headings) > 1:
        yield heading


def _places_in(paragraph: str, snippet: Snippet) -> Iterator[str]:
    for mention in _MENTION.finditer(paragraph):
        left, right = paragraph[max(0, mention.start() - 200) : mention.start()], paragraph[mention.end() :]
        stands_alone = not re.search(r"\w", left + right)
        names_the_block = (
            stands_alone or _IS_CAPTION.fullmatch(right) or _HOLDS_IT.match(right) or _SAYS_WHERE.search(left)
        )
        if names_the_block and not _LEFT_TO_READER.match(right) and _suits(mention["path"], snippet):
            yield mention["path"]


def _files_run_by(snippet: Snippet) -> Iterator[str]:
    for command in commands_in(snippet):
        if found := _RUNS_FILE.search(command.text):
            path = posixpath.normpath(found["file"] or f"{found['app'] or found['module']}.py")
            # These come with a project, and never from the page.
            if path not in ("setup.py", "manage.py"):
                yield path


def _name_program(path: str, programs: list[Snippet], command: Snippet, *, run_before: bool) -> None:
    named = [
        index for index, program in enumerate(programs) if posixpath.basename(program.path) == posixpath.basename(path)
    ]
    if named and not run_before:
        return
    since = [program for program in programs[named[-1] + 1 if named else 0 :] if not program.path]
    program = next(filter(_is_program, reversed(since)), None)
    if program and (program.headings == command.headings or "/" not in path):
        program.path = path
        if len(since) > 1:
            program.guess = f"We took the block at line {program.code.line} to be `{path}`."
    elif since and named:
        command.guess = f"The block at line {since[-1].code.line} may be a change to `{path}`, which we did not make."


def _suits(path: str, snippet: Snippet) -> bool:
    extensions = _EXTENSIONS.get(snippet.language, "sh" if snippet.language == "shell" else snippet.language).split()
    if snippet.code.language == "json":
        extensions = ["json"]
    elif snippet.language == "javascript" and snippet.text.startswith(("{", '"')):
        extensions.append("json")
    return path.rpartition(".")[2] in extensions and ".." not in path and not _NOT_FILES.fullmatch(path)


def _is_program(snippet: Snippet) -> bool:
    if snippet.language == "python":
        return python_source.has_imports(snippet.text) and not _is_partial(snippet)
    return javascript.has_imports(snippet.text)


def _is_partial(snippet: Snippet) -> bool:
    if snippet.language != "python":
        return snippet.language == "javascript"
    names = python_source.names_in(snippet.text)
    # One undefined name beside imports is more likely a forgotten import than a sign of a fragment.
    return "*" not in names.imported and len(names.free) > (1 if names.imported and "__main__" in snippet.text else 0)
