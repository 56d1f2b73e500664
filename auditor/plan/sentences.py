"""Steps that a page gives in its prose: commands to run, addresses to open, and edits that only a person can make."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from auditor import shell
from auditor.ecosystems import ECOSYSTEMS, analyze, compiled_invocations_in, ecosystem_of, install_in, invocations_in
from auditor.ecosystems.protocol import Role
from auditor.page import Code, Page, Prose
from auditor.plan import transcripts
from auditor.plan.blocks import SENTENCE_END, Block, sentence_block, with_headings
from auditor.plan.languages import language_named
from auditor.plan.placeholders import is_stand_in, placeholder_in_text
from auditor.reasons import Guess, Reason, why
from auditor.text import LOCAL_URL, words_in

_CODE_SPAN = re.compile(r"(`+)(?:\$ )?(?P<code>[^`\n]+)\1")
_UNMARKED_INSTALL = re.compile(
    rf"(^|\*)(?:\$ )?(?P<code>(?:{'|'.join(each.installer for each in ECOSYSTEMS)}) [\w@/.-]*\w)(?:\*|\Z)"
)
_NAMES_TO_INSTALL = re.compile(r"\b[Ii]nstall(?:ing)?\s(?:the\s)?(?P<names>(?:`[\w@/.-]+`(?:,|\s|and\s)*)+)")
_TOLD_TO_RUN = re.compile(r"\b(run|execute|type):?\s+(`[^`]+`,? or )?$", re.I)
_TOLD_TO_INSTALL = re.compile(
    r"\b(install\w*|run(ning)?|execute|type|get it|just|simply|available|needs?|requires?)\b", re.I
)
_SUPPOSES = re.compile(r"\b(would|could|might|e\.g|such as|for (example|instance)|never|not|don't|instead of)\b", re.I)
_ASKS_FOR_AN_EDIT = re.compile(
    r"""(?: ^\W* | [,:;]\ | \b(?:now|then|next|and|just|let's|try|you|we|after|once\ you've)\ )
        (?: chang(?:e|ed|ing) | edit(?:ed|ing)? | modify(?:ing)? | replac(?:e|ing) | renam(?:e|ing) | remov(?:e|ing)
          | delet(?:e|ing) | updat(?:e|ing) | (?:un)?comment(?:ing)? | add(?:ing)?
          | insert | append | swap | set | fix )
        \ \S""",
    re.I | re.X,
)
_FILE_NAME = re.compile(r"`([\w./-]*\.[a-z]{2,5})`")
_OPENS = frozenset(["browse", "go", "head", "load", "navigate", "open", "opening", "point", "see", "visit", "visiting"])
_INSTALL_HEADINGS = ("install", "installing", "installation", "how to install")
_RUNS = (Role.RUN_FILE, Role.LOAD_FILE, Role.FIND_FILES, Role.FETCH_AND_RUN, Role.RUN_PROJECT)
_MAX_VISITS = 20


def with_commands(blocks: list[Block], pages: Sequence[Page]) -> list[Block]:
    """Adds the installs, and the commands to run, that stand in sentences and in no block."""
    in_blocks = "\n".join(block.text for block in blocks)
    found = (each for page, headings, prose in _paragraphs(pages) for each in _commands_in(prose, page, headings))
    blocks = [*blocks, *(each for each in found if each.text not in in_blocks)]
    return in_page_order([*blocks, *_installs_in_words(blocks, pages)], pages)


def with_edits_and_visits(blocks: list[Block], pages: Sequence[Page]) -> list[Block]:
    """Adds each edit that the prose asks for just before some commands, and each address on localhost."""
    paragraphs = [
        sentence_block(prose.text, prose.line, prose, page.url, headings, "prose")
        for page, headings, prose in _paragraphs(pages)
    ]
    revised: list[Block] = []
    waiting: list[Block] = []
    saved: set[str] = set()
    typed: set[str] = set()
    visits = 0
    for block in in_page_order([*blocks, *paragraphs], pages):
        if block.language == "prose":
            waiting.append(block)
            found = list(_visits_in(block))[: _MAX_VISITS - visits] if revised and not revised[-1].skip else []
            revised, visits = revised + found, visits + len(found)
            continue
        if revised and block.is_commands and not block.skip:
            commands = {step.text for step in transcripts.commands_in(block)}
            tries_a_file = bool(commands & typed or saved & words_in(" ".join(commands)))
            typed |= commands
            edits = (edit for prose in waiting for edit in _edit_in(prose, block, must_name_a_file=not tries_a_file))
            revised += (edit for edit in edits if not _is_shown_below(edit, blocks))
        saved.add(posixpath.basename(block.path).partition(".")[0])
        revised.append(block)
        waiting = []
    return revised


def in_page_order(blocks: list[Block], pages: Sequence[Page]) -> list[Block]:
    order = {page.url: at for at, page in enumerate(pages)}
    return sorted(blocks, key=lambda block: (order[block.page], block.code.line))


def _paragraphs(pages: Sequence[Page]) -> Iterator[tuple[Page, tuple[str, ...], Prose]]:
    return (
        (page, headings, part) for page in pages for headings, part in with_headings(page) if isinstance(part, Prose)
    )


def _commands_in(prose: Prose, page: Page, headings: tuple[str, ...]) -> Iterator[Block]:
    for span in chain(_CODE_SPAN.finditer(prose.text), _UNMARKED_INSTALL.finditer(prose.text)):
        command, lead_in = span["code"].strip(), prose.text[: span.start()]
        if " " not in command:
            continue
        install = install_in(command)
        under_install = (
            bool(headings)
            and " ".join(sorted(words_in(headings[-1].lower()), key=headings[-1].lower().find)) in _INSTALL_HEADINGS
        )
        if install and install.packages:
            is_told = _is_told_to_install(SENTENCE_END.split(lead_in[-300:])[-1], under_install=under_install)
        elif _is_runnable(command) and _TOLD_TO_RUN.search(lead_in[-200:]):
            is_told, under_install = True, False
        else:
            continue
        block = sentence_block(command, prose.line + lead_in.count("\n"), prose, page.url, headings, "shell")
        block.guess = None if install else Guess.FROM_SENTENCE
        fetched = transcripts.packages_fetched_by(shell.first_command(command))[:1]
        if not is_told or not (under_install or all(_is_named_elsewhere(name, page, prose) for name in fetched)):
            block.set_aside(why(Reason.MENTIONED))
        yield block


def _installs_in_words(blocks: list[Block], pages: Sequence[Page]) -> Iterator[Block]:
    """With no command for it, "install `acme`" is an install, if `acme` is also what the page's code imports."""
    lines = (transcripts.without_prompt(line.text) for block in blocks if not block.code.aside for line in block.lines)
    if any(install and install.packages for install in map(install_in, lines)):
        return
    imported = {
        ecosystem.package_of(each.module): ecosystem
        for block in blocks
        if (ecosystem := ecosystem_of(language := language_named(block.code.language)))
        for each in analyze(language, block.text).imports
        if not (each.is_local or ecosystem.is_standard(each.module) or is_stand_in(each.module))
    }
    for page, headings, prose in _paragraphs(pages):
        told = _NAMES_TO_INSTALL.search(prose.text)
        names = [name for name in told["names"].split("`")[1::2] if name in imported] if told else []
        if told and names and not _SUPPOSES.search(SENTENCE_END.split(prose.text[: told.start()])[-1]):
            command = " ".join([imported[names[0]].installer, *names])
            line = prose.line + prose.text.count("\n", 0, told.start())
            yield sentence_block(command, line, prose, page.url, headings, "shell")


def _is_runnable(command: str) -> bool:
    """True for a command that runs something with a tool that every sandbox of its language has."""
    program = shell.first_command(command).name.rstrip("0123456789.")
    preparing = (each for each in compiled_invocations_in(command) if each.role is Role.INSTALL)
    invocation = next(chain(invocations_in(command, *_RUNS), preparing), None)
    own = (invocation.ecosystem.runtime, invocation.ecosystem.installer.split()[0], "npx") if invocation else ()
    return program in own


def _is_told_to_install(lead_in: str, *, under_install: bool) -> bool:
    words = _CODE_SPAN.sub("", lead_in)
    return (len(words.split()) <= 2 or under_install or bool(_TOLD_TO_INSTALL.search(words))) and not _SUPPOSES.search(
        words
    )


def _is_named_elsewhere(package: str, page: Page, prose: Prose) -> bool:
    """True if the page's title, code or links have the name's longest part. A sentence alone may have made it up."""
    texts = [page.title, *(block.text for block in page.blocks if isinstance(block, Code))]
    texts += (link.url for link in page.links if link.line != prose.line)
    squeezed = "".join(filter(str.isalnum, "".join(texts).lower()))
    parts = "".join(letter if letter.isalnum() else " " for letter in package).split()
    telling = [part for part in parts if part not in ("python", "py", "node", "js")]
    return max(telling, key=len, default=package).rstrip("0123456789") in squeezed


def _visits_in(prose: Block) -> Iterator[Block]:
    urls = {found[0].rstrip(".,:;!"): found.start() for found in reversed(list(LOCAL_URL.finditer(prose.text)))}
    for url, start in sorted(urls.items(), key=lambda pair: pair[1]):
        if not prose.code.aside and not placeholder_in_text(url) and "{" not in url:
            visit = _part_of(prose, url, start, "visit")
            is_told = not _OPENS.isdisjoint(words_in(SENTENCE_END.split(prose.text[:start])[-1].lower()))
            visit.guess = None if is_told else Guess.FROM_SENTENCE
            yield visit


def _edit_in(prose: Block, following: Block, *, must_name_a_file: bool) -> list[Block]:
    """A sentence that names the very file which the commands write only describes them."""
    for sentence in filter(_ASKS_FOR_AN_EDIT.search, [] if prose.code.aside else SENTENCE_END.split(prose.text)):
        if not must_name_a_file or any(name not in following.text for name in _FILE_NAME.findall(sentence)):
            return [_part_of(prose, " ".join(sentence.split()), prose.text.index(sentence), "words")]
    return []


def _is_shown_below(edit: Block, blocks: list[Block]) -> bool:
    """True if it only announces files that later blocks of its section give."""
    later = (each for each in blocks if (each.page, each.headings) == (edit.page, edit.headings))
    given = {posixpath.basename(each.path) for each in later if each.code.line > edit.code.line}
    named = set(map(posixpath.basename, _FILE_NAME.findall(edit.text)))
    return bool(named) and named <= given


def _part_of(prose: Block, text: str, offset: int, language: str) -> Block:
    line = prose.code.line + prose.text.count("\n", 0, offset)
    return sentence_block(
        text, line, Prose(line=line, text=text, tab=prose.code.tab), prose.page, prose.headings, language
    )
