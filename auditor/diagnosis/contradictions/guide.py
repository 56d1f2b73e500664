"""llms.txt against the page. Agents read the one and people the other, so they must tell the same story."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditor.diagnosis.contradictions.statements import Statement, sentences
from auditor.diagnosis.contradictions.versions import is_below, runtime_floors
from auditor.docs.parsing.inline import CODE_SPAN
from auditor.ecosystems import ECOSYSTEMS, install_in
from auditor.ecosystems.protocol import Ecosystem
from auditor.journey.event import Event, first
from auditor.journey.inspection_events import LlmsTxtRead
from auditor.page import Code, Page, Prose
from auditor.scorecard import Finding

_PIN = re.compile(r"(?:==|.@)(\d+(?:\.\d+)*)")
_BASIS = (
    "Both belong to the same docs, and an agent that starts from llms.txt is told something else than the page says."
)


class _Wanted(NamedTuple):
    ecosystem: Ecosystem
    name: str
    pin: str
    where: Statement


def guide_findings(entry: Page, events: Sequence[Event]) -> Iterator[Finding]:
    read = first(LlmsTxtRead, events)
    if read is None or read.page.url == entry.url:
        return
    # A list of links describes other pages, which may be about other packages and versions.
    own_words = [block for block in read.page.blocks if not (isinstance(block, Prose) and _is_listing(block))]
    guide = read.page.model_copy(update={"blocks": tuple(own_words)})
    for ecosystem in ECOSYSTEMS:
        theirs, ours = ([each for each in _installs(page) if each.ecosystem is ecosystem] for page in (guide, entry))
        differences = [*_other_package(theirs, ours, read.page), *_other_pin(theirs, ours)]
        if not theirs or not ours or {each.name for each in theirs} <= {each.name for each in ours}:
            differences += _other_floor(guide, entry, ecosystem)
        for what, there, here in differences:
            yield there.finding(
                "version_mismatch",
                [read.id],
                summary=f"llms.txt and the page disagree on {what}.",
                error=f"{here.page}:{here.line} says: {here.text}",
                suggestion="Correct whichever is out of date, or generate llms.txt from the pages.",
                basis=_BASIS,
            )


_Difference = tuple[str, Statement, Statement]


def _other_package(theirs: list[_Wanted], ours: list[_Wanted], guide: Page) -> Iterator[_Difference]:
    """Only where llms.txt knows of one package, and the page installs a namesake of it that llms.txt never names."""
    if len({each.name for each in theirs}) != 1 or theirs[0].name in {each.name for each in ours}:
        return
    listed = " ".join(link.url + " " + link.text for link in guide.links).lower()
    for wanted in ours:
        is_namesake = _words(wanted.name)[0] == _words(theirs[0].name)[0]
        is_companion = len(_words(wanted.name)) > 1 and _words(wanted.name)[-1] in _words(listed)
        if is_namesake and not is_companion:
            yield f"what to install: `{theirs[0].name}` or `{wanted.name}`", theirs[0].where, wanted.where
            return


def _other_pin(theirs: list[_Wanted], ours: list[_Wanted]) -> Iterator[_Difference]:
    for name in sorted({each.name for each in theirs} & {each.name for each in ours}):
        pairs = [(there, here) for there in theirs for here in ours if there.name == name == here.name]
        if all(_differ(there.pin, here.pin) for there, here in pairs):
            there, here = pairs[0]
            yield f"the version of {name}: {there.pin} or {here.pin}", there.where, here.where


def _other_floor(guide: Page, entry: Page, ecosystem: Ecosystem) -> Iterator[_Difference]:
    pairs = [(there, here) for there in runtime_floors(guide, ecosystem) for here in runtime_floors(entry, ecosystem)]
    if pairs and all(_differ(there.number, here.number) for there, here in pairs):
        there, here = pairs[0]
        yield f"the oldest {ecosystem.title} that will do: {there.number} or {here.number}", there.where, here.where


def _installs(page: Page) -> Iterator[_Wanted]:
    commands = [
        (span[0].strip("` "), sentence.at(span.start()))
        for sentence in sentences(page)
        for span in CODE_SPAN.finditer(sentence.text)
    ]
    for block in page.blocks:
        if isinstance(block, Code):
            lines = zip(block.lines, block.text.split("\n"), strict=False)
            commands += ((text, Statement(block.source, line, text.strip())) for line, text in lines)
    for command, where in commands:
        if install := install_in(command.strip().removeprefix("$ ")):
            for each in install.requirements:
                yield _Wanted(install.ecosystem, each.name, "".join(_PIN.findall(each.text)[:1]), where)


def _is_listing(prose: Prose) -> bool:
    return bool(re.match(r"[-*+\s]*\[", prose.text))


def _differ(one: str, other: str) -> bool:
    return is_below(one, other) or is_below(other, one)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text) or [""]
