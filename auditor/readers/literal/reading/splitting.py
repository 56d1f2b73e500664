"""Turns each snippet into the instructions that it holds."""

from collections.abc import Iterable

from auditor.instruction import Instruction
from auditor.readers.literal import python_source
from auditor.readers.literal.reading import javascript, placeholders, python, sessions, transcripts
from auditor.readers.literal.reading.languages import OTHER_LANGUAGES
from auditor.readers.literal.reading.programs import starts_a_server
from auditor.readers.literal.reading.snippet import Snippet
from auditor.reasons import Reason, Why, why


def instructions_in(snippet: Snippet) -> Iterable[Instruction]:
    code = snippet.code
    if code.unresolved:
        skip = snippet.skip or why(Reason.NOT_INCLUDED, code.unresolved)
        line = code.line
        return [Instruction(kind="code", page=code.source, line=line, end_line=line, block=line, text="", skip=skip)]
    if snippet.path:
        return [_file(snippet, snippet.path)]
    match snippet.language:
        case "shell" | "windows":
            return transcripts.commands_in(snippet)
        case "session":
            return sessions.statements_in(snippet)
        case "python" if starts_a_server(snippet.text) and python_source.stands_alone(snippet.text):
            return [_file(snippet, f"example_{code.line}.py")]
        case "python":
            return python.cells_in(snippet)
        case "javascript" | "typescript":
            extension = "mjs" if javascript.is_module(snippet.text) else "cjs"
            return [_file(snippet, f"example_{code.line}.{extension}", javascript.reason_node_cannot_run(snippet.text))]
        case "words":
            return [snippet.instruction("words", snippet.lines, skip=why(Reason.IN_WORDS))]
        case "jsx" | "tsx" | "vue" | "svelte" | "astro":
            return [snippet.instruction("code", snippet.lines, skip=why(Reason.NEEDS_BUILD))]
        case language if language in OTHER_LANGUAGES:
            return [snippet.instruction("code", snippet.lines, skip=why(Reason.LANGUAGE, language))]
    return []


def _file(snippet: Snippet, path: str, skip: Why | None = None) -> Instruction:
    text = snippet.text
    imports = python_source.has_imports(text) or javascript.has_imports(text)
    return snippet.instruction(
        "file",
        snippet.lines,
        path=path,
        edit=snippet.edit,
        shown=snippet.shown,
        whole=imports and snippet.lines[0].number >= snippet.code.lines[0],
        guess=snippet.guess or placeholders.omission_in(text),
        placeholder=placeholders.placeholder_in(text),
        skip=skip or placeholders.reason_to_skip_file(text, snippet.language),
        scratch=not snippet.path,
    )
