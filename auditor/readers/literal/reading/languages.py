"""What a block really holds. Labels are often missing or wrong, so its text and its lead-in count too."""

import ast
import re
from itertools import pairwise

from auditor.readers.literal.python_source import has_imports, parse
from auditor.readers.literal.reading import javascript, sessions, transcripts
from auditor.readers.literal.reading.installs import install_in
from auditor.readers.literal.reading.snippet import Snippet, shown_in
from auditor.readers.literal.shell_source import KNOWN_PROGRAMS, program_of, word_set

_LABELS = {
    "python": "python py python3 py3 pycon ipython ipython3",
    "javascript": "javascript js mjs cjs node nodejs es6",
    "typescript": "typescript ts mts",
    "shell": "shell sh bash zsh console shell-session sh-session shellsession terminal shell-script",
    "windows": "powershell pwsh ps1 ps ps1con bat batch cmd doscon",
    "": "text txt plain plaintext none default",
}
OTHER_LANGUAGES = word_set(
    """ada bas c c# c++ cc clj clojure cobol coffee coffeescript cpp crystal cs csharp cuda cython d dart elisp elixir
    elm erl erlang ex exs f# fortran fsharp gdscript gleam go golang groovy haskell hcl hs hy java jl julia kotlin kt
    lean lisp lua matlab mojo nim objc objective-c objectivec ocaml octave pascal perl php pl prolog purescript r racket
    raku rb rescript rs ruby rust sas scala scheme sol solidity stata swift tcl terraform vb vbnet zig"""
)
"""Labels of programs that we cannot run, as against data, markup and output."""
_MEANING_OF_LABEL = {label: language for language, labels in _LABELS.items() for label in labels.split()}
_ANNOUNCES_OUTPUT = re.compile(
    r"\b(outputs?|prints?|printed|results?|produces?|yields?|displays?|(should|will|you'll) (see|get))\b[^.]{0,40}$",
    re.I,
)


def recognise(snippets: list[Snippet]) -> None:
    installs = (install_in(transcripts.without_prompt(line.text)) for snippet in snippets for line in snippet.lines)
    programs = KNOWN_PROGRAMS | {package for install in installs if install for package in install.packages}
    for snippet in snippets:
        snippet.language = snippet.language or _language_of(snippet, programs)


def attach_outputs(snippets: list[Snippet]) -> None:
    """A block of output, announced as such, belongs to the block before it."""
    for source, output in pairwise(snippets):
        announced = len(output.before) == 1 and _ANNOUNCES_OUTPUT.search(output.lead_in)
        if output.language == "output" and not output.path and announced:
            source.shown = shown_in(output.lines, apart=True)


def _language_of(snippet: Snippet, programs: frozenset[str]) -> str:
    label = _MEANING_OF_LABEL.get(snippet.code.language, snippet.code.language)
    first = next((line.text for line in snippet.lines if not transcripts.is_remark(line.text)), "")
    command = transcripts.without_prompt(first)
    if label == "windows" or transcripts.WINDOWS_PROMPT.match(first):
        return "shell" if install_in(command) else "windows"
    if re.search(r"^[│ ]*[├└]─", snippet.text, re.M) and not transcripts.has_prompt(first) and label in ("", "shell"):
        return "drawing"
    if sessions.PROMPT.match(first):
        return "shell" if install_in(sessions.PROMPT.sub("", first)) else "session"
    if install_in(command) or (first.startswith("$ ") and label != "javascript"):
        return "shell"
    if label == "python":
        return "output" if _is_announced_output(snippet) and not _is_python(snippet.text) else label
    if label in ("", "shell"):
        return _language_of_plain_text(snippet, first, known=program_of(command) in programs, label=label)
    return "output" if label in ("json", "output") else label


def _language_of_plain_text(snippet: Snippet, first: str, *, known: bool, label: str) -> str:
    if javascript.has_imports(snippet.text) and not known:
        return "javascript"
    if (has_imports(snippet.text) and not known) or (not label and _is_python(snippet.text)):
        return "python"
    if known or (transcripts.has_prompt(first) and not first.startswith(">")):
        return "shell"
    if _is_announced_output(snippet):
        return "output"
    plausible = transcripts.looks_like_command(transcripts.without_prompt(first))
    return "shell" if plausible and (label or transcripts.has_prompt(first) or " --" in first) else "output"


def _is_announced_output(snippet: Snippet) -> bool:
    return bool(_ANNOUNCES_OUTPUT.search(snippet.lead_in))


def _is_python(text: str) -> bool:
    """Output and commands often parse as Python too, but only as bare expressions or as `NAME=value`."""
    tree = parse(text)
    if tree is None or re.match(r"\w+=", text):
        return bool(re.match(r"[\w.]+ = [\[({]|(def|class) \w+[(:]", text))
    return any(
        re.search(r"\w\.\w+\(|print\(", text) if isinstance(node, ast.Expr) else not isinstance(node, ast.AnnAssign)
        for node in tree.body
    )
