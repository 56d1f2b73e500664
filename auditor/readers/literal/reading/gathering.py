"""Walks a page and gives each code block, and each command in a sentence, its surroundings."""

import textwrap

from auditor.page import Code, Comment, Heading, Page, Prose
from auditor.readers.literal.reading import sentences
from auditor.readers.literal.reading.sessions import PROMPT, with_usual_prompts
from auditor.readers.literal.reading.snippet import Line, Snippet, text_of, trimmed


def gather(page: Page) -> list[Snippet]:
    snippets: list[Snippet] = []
    headings: list[Heading] = []
    paragraphs: list[str] = []
    comments: list[str] = []
    in_blocks = "\n".join(block.text for block in page.blocks if isinstance(block, Code))
    for block in page.blocks:
        titles = tuple(heading.text for heading in headings)
        if isinstance(block, Heading):
            headings = [*(outer for outer in headings if outer.level < block.level), block]
            paragraphs = []
        elif isinstance(block, Comment):
            comments.append(block.text)
        elif isinstance(block, Prose):
            paragraphs.append(" ".join(block.text.split()))
            snippets += (s for s in sentences.commands_in(block, page, titles) if s.text not in in_blocks)
        else:
            # The paragraphs that follow this block are the ones that lead to the next.
            before, paragraphs = paragraphs, []
            snippets += (Snippet(block, part, titles, before, paragraphs, comments) for part in _parts_of(block))
            comments = []
    return snippets


def _parts_of(code: Code) -> list[list[Line]]:
    """A block that opens in the shell, or with a script, and goes on at a Python prompt is two snippets."""
    if code.unresolved:
        return [[Line(code.line, "")]]
    lines = trimmed(list(map(Line, code.lines, textwrap.dedent(code.text).split("\n"))))
    lines = with_usual_prompts(lines)
    session = next((index for index, line in enumerate(lines) if PROMPT.match(line.text)), 0)
    in_docstring = any(quotes in text_of(lines[:session]) for quotes in ('"""', "'''"))
    parts = [lines] if in_docstring else [trimmed(lines[:session]), lines[session:]]
    return [part for part in parts if part]
