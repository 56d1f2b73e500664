"""Teaches markdown-it the blocks that site generators add to CommonMark. Each becomes one token of its raw lines."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from auditor.docs import page_limits
from auditor.docs.parsing.includes import markdown_include
from auditor.docs.parsing.tags import TAG, starts_with_markup

INDENTED_CONTAINER = re.compile(r"""(?P<mark>!!!|\?\?\?\+?|===[!+]{0,2}(?= +["'])) *(?P<rest>["'\w].*)""")
_MARKER = re.compile(r":{3,}|::(?:[a-z]|$)|/{3,}(?: |$)|\{% *(?:end)?(?:tabs?|hint|raw)\b")
SHORTCODE = re.compile(r"\{\{[<%] *(?P<close>/?) *(?P<kind>tabs?|tabpane)\b(?P<rest>[^{}]*)[>%]\}\}\s*$")
"""Hugo's tabs."""
_ESM = re.compile(r"""import\s.*(?:\bfrom\s+["']|\{\s*$)|import\s+["']|export\s+(?:const|default|function|let)\b""")
_COLON_DIRECTIVE = re.compile(r"(:{3,}) *\{[\w:-]+\}")
_PRE = re.compile(r"(?:<[^<>]*>\s*)*?<(pre|PRE|CodeBlock)(?:[\s>]|$)(?!.*/>$)")
_UNSEEN = re.compile(r"<(script|style|svg)[\s>](?!.*/>$)")
DEFINITION = re.compile(r":\s+(?=\S)|\[\^[\w-]+\]:\s*")

Extent = Callable[[StateBlock, int, int], int | None]
"""Returns the line after the block that starts at the given line, or None if no block starts there."""


def make_parser(*, mdx: bool) -> MarkdownIt:
    # Each level of a list costs markdown-it two of its own.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * page_limits.NESTING + 4}).enable("table")
    parser.disable(["html_block", "inline", "text_join", *(["code"] if mdx else [])])
    extents: dict[str, Extent] = {
        "comment": _comment,
        "pre": _pre,
        "unseen": _unseen,
        "indented_container": _indented_container,
        "colon_directive": _colon_directive,
        "definition": _definition,
        "marker": _marker,
        "include": _include,
        "tag": _tag,
    }
    for name, extent in extents.items():
        parser.block.ruler.before("table", name, _rule(name, extent), {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.before("table", "esm", _rule("esm", _esm if mdx else _component_import))
    return parser


def _rule(name: str, extent: Extent) -> Callable[[StateBlock, int, int, bool], bool]:
    def rule(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
        # In silent mode we are only asked whether a paragraph ends here, so one line is enough.
        end = None if state.is_code_block(start) else extent(state, start, start + 1 if silent else limit)
        if end is not None and not silent:
            token = state.push(name, "", 0)
            token.map = [start, end]
            token.content = state.getLines(start, end, state.sCount[start], True)
            state.line = end
        return end is not None

    return rule


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _through(closer: str, state: StateBlock, start: int, limit: int) -> int:
    return next((line + 1 for line in range(start, limit) if closer in _text(state, line).lower()), limit)


def _comment(state: StateBlock, start: int, limit: int) -> int | None:
    for opener, closer in (("<!--", "-->"), ("{/*", "*/}")):
        if _text(state, start).startswith(opener):
            return _through(closer, state, start, limit)
    return None


def _pre(state: StateBlock, start: int, limit: int) -> int | None:
    tag = _PRE.match(_text(state, start))
    return _through(f"</{tag[1].lower()}>", state, start, limit) if tag else None


def _unseen(state: StateBlock, start: int, limit: int) -> int | None:
    tag = _UNSEEN.match(_text(state, start))
    return _through(f"</{tag[1].lower()}>", state, start, limit) if tag else None


def _indented_container(state: StateBlock, start: int, limit: int) -> int | None:
    return _end_of_indented(state, start, limit) if INDENTED_CONTAINER.match(_text(state, start)) else None


def _definition(state: StateBlock, start: int, limit: int) -> int | None:
    """Finds the end of a term's or footnote's definition, whose indented paragraphs would otherwise read as code."""
    return _end_of_indented(state, start, limit) if DEFINITION.match(_text(state, start)) else None


def _end_of_indented(state: StateBlock, start: int, limit: int) -> int:
    end = start + 1
    while end < limit and (state.isEmpty(end) or state.sCount[end] > state.sCount[start]):
        end += 1
    return end


def _colon_directive(state: StateBlock, start: int, limit: int) -> int | None:
    opener = _COLON_DIRECTIVE.match(_text(state, start))
    if not opener:
        return None
    closers = (line for line in range(start + 1, limit) if _text(state, line).rstrip() == opener[1])
    return next((line + 1 for line in closers if state.sCount[line] <= state.sCount[start]), limit)


def _marker(state: StateBlock, start: int, limit: int) -> int | None:
    text = _text(state, start)
    return start + 1 if _MARKER.match(text) or SHORTCODE.match(text) else None


def _include(state: StateBlock, start: int, limit: int) -> int | None:
    return start + 1 if markdown_include(_text(state, start)) else None


def _tag(state: StateBlock, start: int, limit: int) -> int | None:
    if not starts_with_markup(_text(state, start)):
        return None
    tag = TAG.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[limit - 1])
    return start + 1 + (tag[0].count("\n") if tag else 0)


def _esm(state: StateBlock, start: int, limit: int) -> int | None:
    if state.sCount[start] or not _ESM.match(_text(state, start)):
        return None
    return next((line for line in range(start, limit) if state.isEmpty(line)), limit)


def _component_import(state: StateBlock, start: int, limit: int) -> int | None:
    """Finds the end of a component import. Docusaurus allows them in .md files too."""
    return _esm(state, start, limit) if re.search(r"""from ["'](?:@|.*\.mdx?["'])""", _text(state, start)) else None
