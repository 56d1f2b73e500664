"""Steps that a page gives in its prose: commands to run, and edits that only a person can make."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain

from auditor.page import Code, Page, Prose
from auditor.readers.literal.reading import transcripts
from auditor.readers.literal.reading.installs import install_in, packages_fetched_by
from auditor.readers.literal.reading.snippet import Line, Snippet
from auditor.readers.literal.shell_source import words_of
from auditor.reasons import Reason, why

_CODE_SPAN = re.compile(r"(`+)(?:\$ )?(?P<code>[^`\n]+)\1")
_UNMARKED_INSTALL = re.compile(r"(^|\*)(?:\$ )?(?P<code>(?:pip3?|npm) install [\w@/.-]*\w)(?:\*|\Z)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_TOLD_TO_RUN = re.compile(r"\b(run|execute|type):?\s+(`[^`]+`,? or )?$", re.I)
_TOLD_TO_INSTALL = re.compile(
    r"\b(install\w*|run(ning)?|execute|type|get it|just|simply|available|needs?|requires?)\b", re.I
)
_SUPPOSES = re.compile(r"\b(would|could|might|e\.g|such as|for (example|instance)|never|not|don't|instead of)\b", re.I)
_RUN_FROM_PROSE = {"python", "python3", "node", "npm", "npx"}
_FILE_NAME = re.compile(r"`[\w./-]*\.[a-z]{2,5}`")
_ASKS_FOR_AN_EDIT = re.compile(
    r"""(?: ^\W* | [,:;]\ | \b(?:now|then|next|and|just|let's|try|you|we|after|once\ you've)\ )
        (?: chang(?:e|ed|ing) | edit(?:ed|ing)? | modify(?:ing)? | replac(?:e|ing) | renam(?:e|ing) | remov(?:e|ing)
          | delet(?:e|ing) | updat(?:e|ing) | (?:un)?comment(?:ing)? | add(?:ing)? | insert | append
          | swap | set | fix )
        \ \S""",
    re.I | re.X,
)


def commands_in(prose: Prose, page: Page, headings: tuple[str, ...]) -> Iterator[Snippet]:
    for span in chain(_CODE_SPAN.finditer(prose.text), _UNMARKED_INSTALL.finditer(prose.text)):
        command, lead_in = span["code"].strip(), prose.text[: span.start()]
        words, install = words_of(command), install_in(command)
        if install and install.packages:
            guess, is_told = "", _is_told_to_install(_SENTENCE_END.split(lead_in[-300:])[-1], headings)
        elif len(words) > 1 and words[0] in _RUN_FROM_PROSE and _TOLD_TO_RUN.search(lead_in[-200:]):
            guess, is_told = "We took the command from a sentence, which may only mention it.", True
        else:
            continue
        snippet = _snippet(command, prose.line + lead_in.count("\n"), prose, page, headings, "shell")
        snippet.guess = guess
        is_known = all(_is_named_elsewhere(name, page, prose) for name in packages_fetched_by(command)[:1])
        if not is_told or not (is_known or (install and _is_about_installing(headings))):
            snippet.set_aside(why(Reason.MENTIONED))
        yield snippet


def with_edits(snippets: list[Snippet], page: Page) -> list[Snippet]:
    """Adds a step for each edit that the prose asks for between a block and the commands that follow it."""
    paragraphs = [block for block in page.blocks if isinstance(block, Prose) and not block.aside]
    lines = [prose.line for prose in paragraphs]
    revised: list[Snippet] = []
    saved: set[str] = set()
    commands: set[str] = set()
    for snippet in snippets:
        if revised and snippet.language == "shell" and not snippet.path and not snippet.skip:
            typed = {step.text for step in transcripts.commands_in(snippet)}
            tries_a_file = bool(typed & commands or saved.intersection(re.findall(r"[\w-]+", " ".join(typed))))
            commands |= typed
            start, end = (bisect_right(lines, each.code.line) for each in (revised[-1], snippet))
            for prose in paragraphs[start:end]:
                revised += _edit_in(prose, page, snippet, must_name_a_file=not tries_a_file)
        if snippet.path:
            saved.add(posixpath.basename(snippet.path).partition(".")[0])
        revised.append(snippet)
    return revised


def _edit_in(prose: Prose, page: Page, following: Snippet, *, must_name_a_file: bool) -> list[Snippet]:
    """A sentence that names the very file which the commands write only describes them."""
    for sentence in filter(_ASKS_FOR_AN_EDIT.search, _SENTENCE_END.split(prose.text)):
        if not must_name_a_file or any(name.strip("`") not in following.text for name in _FILE_NAME.findall(sentence)):
            line = prose.line + prose.text.count("\n", 0, prose.text.index(sentence))
            return [_snippet(" ".join(sentence.split()), line, prose, page, following.headings, "words")]
    return []


def _snippet(text: str, line: int, prose: Prose, page: Page, headings: tuple[str, ...], language: str) -> Snippet:
    code = Code(text=text, source=page.url, lines=(line,), line=line, tab=prose.tab, aside=prose.aside)
    return Snippet(code, [Line(line, text)], headings, language=language)


def _is_told_to_install(lead_in: str, headings: tuple[str, ...]) -> bool:
    words = _CODE_SPAN.sub("", lead_in)
    is_bare = len(words.split()) <= 2
    is_told = is_bare or _is_about_installing(headings) or bool(_TOLD_TO_INSTALL.search(words))
    return is_told and not _SUPPOSES.search(words)


def _is_about_installing(headings: tuple[str, ...]) -> bool:
    return bool(headings and re.fullmatch(r"\W*(how to )?install(ing|ation)?\W*", headings[-1], re.I))


def _is_named_elsewhere(package: str, page: Page, prose: Prose) -> bool:
    """True if the page's title or code has the name, or its longest part. A sentence alone may have made it up."""
    texts = [page.title, *(block.text for block in page.blocks if isinstance(block, Code))]
    texts += (link.url for link in page.links if link.line != prose.line)
    squeezed = re.sub(r"[\s_.-]", "", "".join(texts).lower())
    parts = [part for part in re.split(r"[@/_.-]", package) if part not in ("python", "py", "node", "js")]
    return max(parts, key=len, default=package).rstrip("0123456789") in squeezed
