"""Renders a page as the text that a model is shown."""

import html
import re
from collections.abc import Iterator

from auditor.docs import page_limits
from auditor.docs.parsing.inline import LINK, code_span, longest_backtick_run, replace_markup
from auditor.page import Block, Cell, Code, Comment, Heading, Page, Tab

# Sites that animate a terminal colour its text with HTML, and draw a progress bar in place of this line.
_COLOURED = re.compile(r"<(?:font color|span style)=")
_STYLE_TAG = re.compile(r"</?(?:font|span|b|i|u)(?: [^<>]{0,200})?>")
_PROGRESS_BAR = re.compile(r"^---> 100%$\n?", re.MULTILINE)
_ABOUT_CELLS = (
    "(This page is a notebook. Its cells run in order in one session, and each shows the value of its last expression. "
    "A line that starts with `!` or `%pip` is a shell command, and `%` starts one of IPython's magics.)\n\n"
)
_MAX_OUTPUT_LENGTH = 1500
# Sphinx and MyST put docstrings here when the site is built.
_AUTODOC = re.compile(r"^[ \t]*(?:\.\. auto\w+::|[`:]{3,}\{auto\w+\})", re.MULTILINE)
_COLONS = re.compile(r"^:::+ *(\S*)", re.MULTILINE)


def to_markdown(page: Page) -> str:
    return "\n\n".join(text for _, text in _rendered(page))


def parts(page: Page) -> list[str]:
    """Returns the page's text, split into parts. There is always at least one."""
    texts: dict[int, list[str]] = {}
    for part, _, text in pieces(page):
        texts.setdefault(part, []).append(text)
    return ["\n\n".join(part) for part in texts.values()] or [""]


def pieces(page: Page) -> Iterator[tuple[int, Block, str]]:
    """Yields each block's text, with the 1-based part that it falls in. Only a block longer than a part is split."""
    part, size = 1, 0
    for block, text in _rendered(page):
        for piece in _cut(text):
            if size and size + len(piece) > page_limits.PART_CHARACTERS:
                part, size = part + 1, 0
            size += len(piece) + len("\n\n")
            yield part, block, piece


def _rendered(page: Page) -> Iterator[tuple[Block, str]]:
    tab, cells = None, {cell.number: cell for cell in page.cells}
    first_cell = next((block for block in page.blocks if isinstance(block, Code) and block.cell), None)
    for block in page.blocks:
        if isinstance(block, Code) and block.cell:
            yield block, _ABOUT_CELLS * (block is first_cell) + _with_output(block, cells[block.cell])
            continue
        if isinstance(block, Comment):
            continue
        if isinstance(block, Heading):
            yield block, f"{'#' * min(block.level, 6)} {block.text}"
            continue
        text = _fenced(block) if isinstance(block, Code) else _without_pictures(block.text)
        if not text.strip():
            continue
        if block.tab != tab:
            text = f"**Tab: {_path_to(block.tab)}**\n\n{text}" if block.tab else f"(End of tabs.)\n\n{text}"
            tab = block.tab
        yield block, text


def _with_output(code: Code, cell: Cell) -> str:
    text = _fenced(code.model_copy(update={"title": f"cell {cell.number}"}))
    output = cell.output.strip("\n")
    output = output if len(output) <= _MAX_OUTPUT_LENGTH else f"{output[:_MAX_OUTPUT_LENGTH]}…"
    return (
        f"{text}\n\nOutput:\n\n{_fenced(code.model_copy(update={'text': output, 'language': ''}))}" if output else text
    )


def _path_to(tab: Tab) -> str:
    label = tab.label.strip() or "(no label)"
    return f"{_path_to(tab.parent)} > {label}" if tab.parent else label


def _fenced(code: Code) -> str:
    if code.unresolved:
        why = code_span(code.unresolved)
        advice = "Do not write it from memory: skip what needs it, and say so in your final answer."
        return f"(An included file cannot be shown here: {why}. That is a limit of this audit, not a finding. {advice})"
    text = _as_on_screen(code.text) if code.language == "console" else code.text
    fence = "`" * max(3, longest_backtick_run(text) + 1)
    title = f' title="{code.title}"' if code.title else ""
    return f"{fence}{code.language or ('text' if title else '')}{title}\n{text}\n{fence}"


def _as_on_screen(session: str) -> str:
    session = _PROGRESS_BAR.sub("", session)
    return html.unescape(_STYLE_TAG.sub("", session)) if _COLOURED.search(session) else session


def _without_pictures(text: str) -> str:
    """Replaces each picture with its description, and removes badges, which are pictures inside links."""

    def replace(link: re.Match[str]) -> str:
        if link["image"]:
            return f"(Picture: {link['text']})" if link["text"] else "(Picture)"
        inner = LINK.fullmatch(link["text"])
        return "" if inner and inner["image"] else link[0]

    return replace_markup(LINK, replace, text) if "![" in text else text


def _cut(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > page_limits.PART_CHARACTERS:
        limit = start + page_limits.PART_CHARACTERS
        line_end = text.rfind("\n", start + 1, limit)
        yield text[start : line_end if line_end > 0 else limit]
        start = line_end + 1 if line_end > 0 else limit
    yield text[start:]


def has_generated_text(page: Page) -> bool:
    """True if some of the page is made from docstrings when the site is built, so that its source lacks it."""
    # mkdocstrings' `::: name`, unlike a note's, is never closed.
    names = _COLONS.findall(page.source)
    return page.format != "html" and (bool(_AUTODOC.search(page.source)) or len(names) > 2 * names.count(""))
